"""Comparisons of seeded pairs of policies, held to brute force and to random sessions."""

import random

import curt
from curt.model.events import STRICTNESS
from curt.policy.comparison.compare import compare
from tests.helpers import policy

MAPS = {
    "a": ['run "a"', 'run "a|b"', 'run "a" except "a -f"'],
    "b": ['run "b"', 'run "a -f"', 'run "b go"'],
    "src": ['write "src/**"', 'write "**/*.py"', 'read "src/**"'],
    "site": ['host "*.example.com"', 'host "x.example.com"', 'write "src/x.py"'],
}
NAMES = [*MAPS, *MAPS, "a, b", "shell", "write", "read", "host", "call", "stop", "*", "Bash"]
FORMS = [
    "block {0}",
    "block {0} except {1}",
    "block {0} after {1}",
    "warn {0}",
    "warn {0} after {1}",
    "require human-approval before {0} except {1}",
    "require {1} before {0}",
    "require {1} once before {0}",
    "require read once before write per file",
    "require {1} since {2} before {0}",
    "require {1} between {2} and {0}",
    "limit {0} to {3} per session",
    "limit {0} to {3} per {1}",
]
COMMANDS = ["a", "a -f", "b", "b go", "true", "curl x.example.com", "curl y.example.com"]
CALLS = [
    *(("Bash", {"command": each}) for each in COMMANDS),
    *(
        (tool, {"file_path": f"/project/{path}"})
        for tool in ("Read", "Write")
        for path in ("src/x.py", "src/x", "x.py")
    ),
    ("stop", {}),
]
PARTS = [*COMMANDS, "touch src/x.py", "cat src/x", "rm x.py", "cp src/x src/y", "git switch main"]


def rule_parts(chance):
    form, names = chance.choice(FORMS), chance.choices(NAMES, k=3)
    clause = chance.choice(["", "", "", ' on branch "main"', " in subagent"])
    return [form, *names, chance.randint(1, 3), clause, chance.choice(["", "", "ask", "warn"])]


def as_text(maps, rules):
    lines = [f"map {pattern} as {name}" for name, pattern in maps.items()]
    for form, *parts, clause, otherwise in rules:
        can_soften = form.startswith(("require", "limit")) and "human" not in form
        lines.append(
            form.format(*parts) + clause + f" else {otherwise}" * bool(otherwise and can_soften)
        )
    return "\n".join(lines)


def pair(seed):
    """A policy, and a small change to it or else a policy of its own."""
    chance = random.Random(seed)
    maps = {name: chance.choice(patterns) for name, patterns in MAPS.items()}
    rules = [rule_parts(chance) for _ in range(chance.randint(1, 4))]
    old = as_text(maps, rules)
    change = chance.choice(["map", "part", "part", "add", "twin", "twin", "all"])
    if change == "map":
        name = chance.choice([*MAPS])
        maps[name] = chance.choice(MAPS[name])
    elif change in ("part", "twin"):
        rules += [list(rules[-1])] if change == "twin" else []
        at = chance.randrange(len(rules[-1]))
        rules[-1][at] = rule_parts(chance)[at]
    else:
        rules = [*(rules if change == "add" else []), rule_parts(chance)]
    chance.shuffle(rules)
    texts = chance.sample([old, as_text(maps, rules)], 2)
    return policy(texts[0], "old.pr"), policy(texts[1], "new.pr")


def verdicts(gates, id, tool, input, branch, subagent):
    if tool == "stop":
        return [gate.stop(branch) for gate in gates]
    return [gate.call(id, tool, input, branch=branch, subagent=subagent) for gate in gates]


def gates_of(*policies):
    return [curt.Gate(each, "/project", "/home/user") for each in policies]


def replayed(old, new, calls):
    gates, found = gates_of(old, new), []
    for id, call in enumerate(calls):
        assert "deny" not in found
        found = [v.action for v in verdicts(gates, str(id), *call)]
        for gate in gates:
            gate.result(str(id), "ok")
    return found


def by_brute_force(old, new, longest):
    """For each rule that decides a disagreement, the fewest calls that it takes."""
    calls = [(*call, on, by) for call in CALLS for on in ("main", "fix") for by in (None, "a1")]
    gates, shortest, seen = gates_of(old, new), {}, set()
    states = [[gate.save() for gate in gates]]
    for length in range(1, longest + 1):
        earlier, states = states, []
        for state, call in ((state, call) for state in earlier for call in calls):
            for gate, saved in zip(gates, state, strict=True):
                gate.restore(saved)
            mild, strict = sorted(verdicts(gates, "c", *call), key=lambda v: STRICTNESS[v.action])
            if mild.action != strict.action:
                shortest.setdefault(strict.at, length)
            for gate in gates:
                gate.result("c", "ok")
            key = repr([gate.markings() for gate in gates])
            if strict.action != "deny" and key not in seen:
                seen.add(key)
                states.append([gate.save() for gate in gates])
    return shortest


def disagreement(old, new, chance):
    """The first in a session whose calls do many things, overlap, and end in any way."""
    gates, still_open = gates_of(old, new), []
    for id in map(str, range(25)):
        line = chance.choice([" && ", "; ", " | "]).join(
            chance.choices(PARTS, k=chance.randint(1, 3))
        )
        call = chance.choice(
            [chance.choice(CALLS), (chance.choice(["Bash", "Monitor"]), {"command": line})]
        )
        setting = chance.choice(["main", "fix", None]), chance.choice([None, "a1"])
        before, after = (STRICTNESS[v.action] for v in verdicts(gates, id, *call, *setting))
        if before != after:
            return "looser" if after < before else "stricter"
        still_open.append(id)
        while still_open and chance.random() < 0.7:
            ended = still_open.pop(chance.randrange(len(still_open)))
            outcome = chance.choice(["ok", "ok", "ok", "failed", "refused", "unknown"])
            for gate in gates:
                gate.result(ended, outcome)
    return None


def test_sessions_are_real_and_as_short_as_brute_force_finds(scale):
    lengths = set()
    for seed in range(scale(40, 600)):
        old, new = pair(seed)
        report = compare(new, old)
        for each in report.looser + report.stricter:
            calls = [(c.tool, c.input, c.branch, c.subagent) for c in each.calls]
            assert replayed(old, new, calls) == [each.old, each.new], seed
            assert (STRICTNESS[each.new] < STRICTNESS[each.old]) == (each in report.looser), seed
        reported = {each.at: len(each.calls) for each in report.looser + report.stricter}
        for at, length in by_brute_force(old, new, longest=4).items():
            assert reported.get(at, 99) <= length, (seed, at)
        lengths |= {*reported.values()}
    assert {1, 2, 3} <= lengths


def test_no_session_contradicts_a_complete_comparison(scale):
    same, count = 0, scale(12, 1500)
    for seed in range(1000, 1000 + count):
        old, new = pair(seed)
        report, chance = compare(new, old), random.Random(seed)
        same += report.same
        if report.complete and not (report.looser and report.stricter):
            for _ in range(15):
                way = disagreement(old, new, chance)
                assert way is None or getattr(report, way), seed
    assert same > 0.15 * min(count, 100)
