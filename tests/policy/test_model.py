"""The compiled nets against a naive interpreter that reads each statement off the history."""

from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

import curt
from tests.helpers import policy

PROGRAMS = ["a", "b", "c"]
MAPS = "".join(f'map run "{p}" as {p}\n' for p in PROGRAMS) + 'map run "a|b" as ab\n'
RANK = ["allow", "warn", "ask", "deny"]


@dataclass
class Act:
    names: set
    counts: bool  # as a success
    outcome: str | None = None


def names_of(program):
    return {program, "shell"} | ({"ab"} if program in "ab" else set())


def since_last(history, name):
    last = max((at for at, act in enumerate(history) if name(act)), default=-1)
    return history[last + 1 :]


def judge(rule, names, history):
    """`history` holds the earlier actions of calls that were neither denied nor refused."""
    kind, a, b, c = rule
    if kind in ("block", "warn", "ask"):
        is_armed = c is None or any(c in act.names for act in history)
        applies = a in names and b not in names and is_armed
        return {"block": "deny"}.get(kind, kind) if applies else "allow"
    if kind == "limit":
        spent = [act for act in since_last(history, lambda act: c in act.names) if a in act.names]
        return "deny" if a in names and c not in names and len(spent) >= b else "allow"
    if b not in names or a in names:
        return "allow"
    if kind == "each":
        history = since_last(
            history, lambda x: b in x.names and a not in x.names and x.outcome != "failed"
        )
    elif kind == "since":  # an action that is both C and A is a C first
        last = max((at for at, act in enumerate(history) if c in act.names), default=0)
        history = history[last:]
    return "allow" if any(a in act.names and act.counts for act in history) else "deny"


def as_text(rule):
    kind, a, b, c = rule
    tail = (f" except {b}" if b else "") + (f" after {c}" if c else "")
    return {
        "block": f"block {a}{tail}",
        "warn": f"warn {a}{tail}",
        "ask": f"require human-approval before {a}{tail}",
        "limit": f"limit {a} to {b} per {c or 'session'}",
        "each": f"require {a} before {b}",
        "once": f"require {a} once before {b}",
        "since": f"require {a} since {c} before {b}",
    }[kind]


name = st.sampled_from([*PROGRAMS, "ab"])
rules = st.one_of(
    st.tuples(st.sampled_from(["block", "warn", "ask"]), name, st.none() | name, st.none() | name),
    st.tuples(st.just("limit"), name, st.integers(1, 3), st.none() | name),
    st.tuples(st.sampled_from(["each", "once", "since"]), name, name, name),
)
calls = st.tuples(
    st.lists(st.sampled_from(PROGRAMS), min_size=1, max_size=3), st.sampled_from(["&&", ";"])
)
outcomes = st.sampled_from(["ok", "ok", "ok", "failed", "refused", "unknown"])
# After each call, any of the calls that are still open may end.
steps = st.tuples(calls, st.lists(st.tuples(st.integers(0, 2), outcomes), max_size=2))


@settings(max_examples=600)
@given(st.lists(rules, min_size=1, max_size=3), st.lists(steps, min_size=3, max_size=14))
def test_the_nets_agree_with_the_statements(statements, script):
    gate = curt.Gate(policy(MAPS + "\n".join(map(as_text, statements))))
    history, still_open = [], []
    for id, ((programs, joint), endings) in enumerate(script):
        past, verdicts, acts = [act for act in history if act.outcome != "refused"], [], []
        for program in programs:
            earlier = [Act(act.names, counts=joint == "&&") for act in acts]
            verdicts += [judge(rule, names_of(program), past + earlier) for rule in statements]
            acts.append(Act(names_of(program), counts=False))
        expected = max(verdicts, key=RANK.index)
        assert (
            gate.call(str(id), "Bash", {"command": f" {joint} ".join(programs)}).action == expected
        )
        if expected != "deny":
            history += acts
            still_open.append((str(id), acts, joint))
        for position, outcome in endings:
            if still_open:
                ended, acts, joint = still_open.pop(position % len(still_open))
                gate.result(ended, outcome)
                for act in acts:
                    act.outcome = outcome
                    act.counts = outcome == "ok" and (joint == "&&" or act is acts[-1])
