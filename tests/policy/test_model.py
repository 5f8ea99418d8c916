"""The compiled nets against a naive interpreter that reads each statement off the history."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

import curt
from curt.model.events import Call
from curt.model.observations import TEXT, Observation
from tests.helpers import examples, policy

PROGRAMS = ["a", "b", "c"]
MAPS = "".join(f'map run "{p}" as {p}\n' for p in PROGRAMS) + 'map run "a|b" as ab\n'
MAPS += 'map host "*.a" as near\n'
HOSTS = {"curl x.a": {"host", "near"}, "curl x.b": {"host"}}
# `bash ab.sh` is itself an `a`, and runs `b`. One that starts with x has no name.
SCRIPTS = [f"bash {outer}{inner}.sh" for outer in "acx" for inner in PROGRAMS]
MAPS += 'map run "bash a*" as a\nmap run "bash a*" as ab\nmap run "bash c*" as c\n'
OBSERVED = [Observation(TEXT, f"/p/{script[5:]}", script[6]) for script in SCRIPTS]
RANK = ["allow", "warn", "ask", "deny"]


@dataclass
class Act:
    names: set
    branch: str | None
    subagent: str | None
    outer: frozenset = frozenset()  # the names of the script that it is in
    counts: bool = False  # as a success
    outcome: str | None = None


class Clauses(NamedTuple):
    on_main: bool
    in_subagent: bool
    otherwise: str | None


def names_of(program):
    return {program, "shell"} | ({"ab"} if program in "ab" else set())


def actions_of(command):
    """The names of each action, and of the script that it is in."""
    if command in SCRIPTS:
        outer = names_of(command[5])
        return [(outer, ()), (names_of(command[6]), outer)]
    return (
        [({"shell"}, ()), (HOSTS[command], ())] if command in HOSTS else [(names_of(command), ())]
    )


def as_seen_by(rule, act):
    """The action, without the names that the script around it has spoken for."""
    kind, a, _, c = rule
    if kind in ("block", "warn", "ask"):
        return act
    is_covered = (c if kind == "limit" else a) in act.outer
    return replace(act, names=set() if is_covered else act.names - act.outer)


def since_last(history, name):
    last = max((at for at, act in enumerate(history) if name(act)), default=-1)
    return history[last + 1 :]


def judge(rule, clauses, now, history):
    """`history` holds the earlier actions of calls that were neither denied nor refused."""

    def on_branch(act):
        return act.branch == "main" or not clauses.on_main

    if not on_branch(now) or (clauses.in_subagent and not now.subagent):
        return "allow"
    kind, a, b, c = rule
    now, history = as_seen_by(rule, now), [as_seen_by(rule, act) for act in history]
    names, stopped = now.names, clauses.otherwise or "deny"
    if kind in ("block", "warn", "ask"):
        is_armed = c is None or any(c in act.names for act in history)
        applies = a in names and b not in names | now.outer and is_armed
        return {"block": "deny"}.get(kind, kind) if applies else "allow"
    if kind == "limit":
        recent = since_last(history, lambda act: c in act.names)
        spent = [act for act in recent if a in act.names and on_branch(act)]
        return stopped if a in names and c not in names and len(spent) >= b else "allow"
    if b not in names or a in names:
        return "allow"
    if kind == "each":
        history = since_last(
            history,
            lambda x: b in x.names and a not in x.names and x.outcome != "failed" and on_branch(x),
        )
    elif kind in ("since", "between"):  # an action that is both C and A is a C first
        changes = [at for at, act in enumerate(history) if c in act.names]
        if kind == "between" and not changes:
            return "allow"
        history = history[max(changes, default=0) :]
    return "allow" if any(a in act.names and act.counts for act in history) else stopped


def as_text(rule, clauses):
    kind, a, b, c = rule
    tail = (f" except {b}" if b else "") + (f" after {c}" if c else "")
    text = {
        "block": f"block {a}{tail}",
        "warn": f"warn {a}{tail}",
        "ask": f"require human-approval before {a}{tail}",
        "limit": f"limit {a} to {b} per {c or 'session'}",
        "each": f"require {a} before {b}",
        "once": f"require {a} once before {b}",
        "since": f"require {a} since {c} before {b}",
        "between": f"require {a} between {c} and {b}",
    }[kind]
    text += ' on branch "ma*"' if clauses.on_main else ""
    text += " in subagent" if clauses.in_subagent else ""
    return text + (f" else {clauses.otherwise}" if clauses.otherwise else "")


def with_clauses(rules, otherwise):
    seldom = st.sampled_from([False, False, True])
    return st.tuples(rules, st.builds(Clauses, seldom, seldom, otherwise))


name = st.sampled_from([*PROGRAMS, "ab", "near"])
target = st.sampled_from([*PROGRAMS, "ab", "call", "host", "stop"])
bans = st.tuples(
    st.sampled_from(["block", "warn", "ask"]), target, st.none() | name, st.none() | name
)
stateful = st.one_of(
    st.tuples(st.just("limit"), name, st.integers(1, 3), st.none() | name),
    st.tuples(st.just("limit"), st.just("call"), st.integers(1, 5), st.none()),
    st.tuples(st.sampled_from(["each", "once", "since", "between"]), name, name, name),
    st.tuples(st.just("between"), name, target, name),
)
rules = st.one_of(
    with_clauses(bans, st.none()),
    with_clauses(stateful, st.none()),
    with_clauses(stateful, st.sampled_from([None, "ask", "warn"])),
)
calls = st.tuples(
    st.lists(st.sampled_from([*PROGRAMS * 4, *HOSTS, *HOSTS, *SCRIPTS]), min_size=1, max_size=3),
    st.sampled_from(["&&", ";"]),
    st.sampled_from(["main", "main", "fix", None]),
    st.sampled_from(["helper", None]),
)
outcomes = st.sampled_from(["ok", "ok", "ok", "failed", "refused", "unknown"])
# After each call, any of the calls that are still open may end.
steps = st.tuples(calls, st.lists(st.tuples(st.integers(0, 2), outcomes), max_size=2))
# And then the agent may try to stop, and the person may speak.
pauses = st.lists(st.sampled_from(["stop", "stop", "prompt"]), max_size=2)
turns = st.lists(pauses, min_size=14, max_size=14)


def judge_stop(statements, history, was_sent_back):
    past = [act for act in history if act.outcome != "refused"]
    verdicts = {judge(*each, Act({"stop"}, None, None), past) for each in statements}
    return max(verdicts - {"deny"} if was_sent_back else verdicts, key=RANK.index, default="allow")


@examples(200)
@given(st.lists(rules, min_size=1, max_size=3), st.lists(steps, min_size=3, max_size=14), turns)
def test_the_nets_agree_with_the_statements(statements, script, turns):
    gate = curt.Gate(policy(MAPS + "\n".join(as_text(*each) for each in statements)), "/p")
    history, still_open, was_sent_back = [], [], False
    for id, ((programs, joint, branch, subagent), endings) in enumerate(script):
        past, verdicts, acts = [act for act in history if act.outcome != "refused"], [], []
        for names, outer in [
            ({"call"}, ()),
            *(own for each in programs for own in actions_of(each)),
        ]:
            earlier = [replace(act, counts=joint == "&&") for act in acts]
            acts.append(Act(names, branch, subagent, frozenset(outer)))
            verdicts += [judge(*each, acts[-1], past + earlier) for each in statements]
        expected = max(verdicts, key=RANK.index)
        command = {"command": f" {joint} ".join(programs)}
        call = Call(
            0, str(id), "Bash", command, subagent=subagent, branch=branch, observed=OBSERVED
        )
        assert gate.feed(call).verdict.action == expected
        if expected != "deny":
            history += acts
            still_open.append((str(id), acts, joint))
        for position, outcome in endings:
            if still_open:
                ended, acts, joint = still_open.pop(position % len(still_open))
                gate.result(ended, outcome)
                last = acts[-2:] if acts[-1].outer else acts[-1:]
                for act in acts:
                    act.outcome = outcome
                    act.counts = outcome == "ok" and (
                        joint == "&&" or any(act is it for it in last)
                    )
        for event in turns[id]:
            if event == "prompt":
                gate.prompt()
                was_sent_back = False
            else:
                expected = judge_stop(statements, history, was_sent_back)
                assert gate.stop().action == expected
                was_sent_back |= expected == "deny"
