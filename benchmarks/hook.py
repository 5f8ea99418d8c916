"""What one hook process costs, and the gate by itself."""

import itertools
import json
import random
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import made_up
from timing import CURT, Task, command, compare, heading, medians, python, row

import curt
from curt.agents.registry import agents_with, settings_of
from curt.model.events import Call
from curt.model.profiles import PROFILES, shell_call
from curt.recorder.entry import hook_groups
from curt.recorder.handler import record
from curt.recorder.options import Context, HookOptions
from curt.store.store import Store

IMPORTS = "import msgspec, zstandard"
ROUNDS = 200
LONG_SESSION = 10_000


def payloads(session: str, *events: str) -> Iterator[bytes]:
    """A compound shell command, under a new id each time."""
    for n in itertools.count():
        call = {"tool_name": "Bash", "tool_input": {"command": made_up.COMPOUND.format(n)}}
        call |= {"tool_use_id": f"toolu_{n:024}", "cwd": made_up.PROJECT, "session_id": session}
        for event in events:
            reply = {"tool_response": {"stdout": "1 passed"}} if event == "PostToolUse" else {}
            yield json.dumps(call | reply | {"hook_event_name": event}).encode()


def installed_entry(home: Path, *flags: object) -> str:
    command(home, CURT, "init", *flags)()
    [group] = json.loads((home / ".claude/settings.json").read_text())["hooks"]["PreToolUse"]
    return str(group["hooks"][0]["command"])


def hook(home: Path) -> None:
    rules = home / "fifty.pr"
    rules.write_text(made_up.policy(rules=50, maps=50))
    gated = [CURT, "record", "--agent", "claude-code", "--rules", rules, "--mode", "enforce"]
    options = HookOptions("claude-code", [str(rules)], "enforce", store=str(home / "store"))
    streams = {
        name: payloads(name, "PreToolUse", "PostToolUse") for name in ("short", "long", "resident")
    }

    def send(name: str, count: int = 1) -> None:
        for payload in itertools.islice(streams[name], count):
            assert record(BytesIO(payload), options, Context({})).status == 0

    def timed(name: str) -> Task:
        return command(home, *gated, stdin=streams[name])

    send("long", LONG_SESSION - 1)
    for name in ("short", "resident"):
        send(name)
    plain = command(home, CURT, "record", stdin=payloads("plain", "PreToolUse"))
    tasks = [python(home, IMPORTS), plain, timed("short"), timed("long")]
    entry = installed_entry(home, "--rules", rules, "--mode", "enforce")
    tasks.append(command(home, "/bin/sh", "-c", entry, stdin=streams["resident"]))
    recommended = [CURT, "record", "--rules", "recommended", "--mode", "enforce"]
    tasks.append(command(home, *recommended, stdin=payloads("built-in", "PreToolUse")))
    # Each timed call is followed by its result, which is not timed.
    base, plain, short, long, resident, built_in = medians(
        tasks, ROUNDS, prepare=lambda: [send(name) for name in streams]
    )
    command(home, CURT, "init", "--remove")()  # which stops the workers
    heading("Work", "Time", "Baseline", "Its time", "Ratio", "Target")
    compare("`curt record`, no rules", plain, f"`{IMPORTS}`", base, 1.35)
    compare("`curt record`, 50 rules, compound command", short, f"`{IMPORTS}`", base, 2.3)
    compare(f"The same after {LONG_SESSION:,} events", long, "The row above", short, 1.05)
    compare("The same through the entry that `init` writes", resident, "`curt record`", short, 0.2)
    compare("`curt record`, `recommended`, compound command", built_in, f"`{IMPORTS}`", base, 2.3)


def announcements(agent: str, label: str) -> Iterator[bytes]:
    """The same compound command in an agent's own format, in sessions of 20 calls."""
    for n in itertools.count():
        call = Call(n, f"call_{n}", *shell_call(made_up.COMPOUND.format(n)), cwd=made_up.PROJECT)
        *_, payload = settings_of(agent).trial_payloads(f"{agent}-{label}-{n // 20}", call).values()
        yield json.dumps(payload).encode()


def entry_for_calls(agent: str, *flags: str) -> str:
    settings, call = settings_of(agent), Call(0, "", *shell_call("ls"))
    *_, event = settings.trial_payloads("", call)
    [item] = hook_groups(agent, [*flags], fails_closed=True)[event]
    handler = item["hooks"][0] if settings.LAYOUT.has_groups else item
    return str(handler[settings.LAYOUT.command_fields[0]])


def agents(home: Path) -> None:
    """A judged call through each agent's entry, beside the first agent's."""
    names, tasks = agents_with("settings"), []
    command(home, CURT, "init")()  # which tells the entries where curt is
    for agent, speed in itertools.product(names, (["--resident"], [])):
        entry = entry_for_calls(agent, "--rules", "recommended", "--mode", "enforce", *speed)
        stdin = announcements(agent, "warm" if speed else "cold")
        tasks.append(command(home, "/bin/sh", "-c", entry, stdin=stdin))
    times = medians(tasks, rounds := 60)
    command(home, CURT, "init", "--remove")()
    stored = [curt.read(log).calls for log in Store(home / "store").logs()]
    assert sum(bool(call.verdict) for calls in stored for call in calls) == len(tasks) * (
        rounds + 1
    )
    heading("Agent", "With a worker", "Ratio", "Without", "Ratio", "Target")
    for agent, warm, cold in zip(names, times[::2], times[1::2], strict=True):
        pairs = ((warm, times[0]), (cold, times[1]))
        cells = (cell for t, base in pairs for cell in (f"{t * 1000:.0f} ms", f"{t / base:.2f}x"))
        row(PROFILES[agent].title, *cells, "1.5x")


def gate(home: Path) -> None:
    heading(
        "The gate alone, 56 nets and 83 maps", "Calls a second", "`json.loads` of each", "Target"
    )
    calls = list(itertools.islice(made_up.calls(random.Random(0)), 20_000))
    lines = [*map(json.dumps, calls)]
    for name, label in (
        ("big.rules", "A `.rules` file"),
        ("big.pr", "A `.pr` file"),
    ):
        (home / name).write_text(made_up.policy(56, 83, is_petriflow=name.endswith(".rules")))
        policy = curt.load_policy(home / name)

        def judge(policy: curt.Policy = policy) -> None:
            judging = curt.Gate(policy, made_up.PROJECT)
            for n, (tool, fields) in enumerate(calls):
                judging.call(id := str(n), tool, fields)
                judging.result(id, "ok")

        judged, parsed = medians([judge, lambda: [*map(json.loads, lines)]], 7)
        row(label, f"{len(calls) / judged:,.0f}", f"{len(calls) / parsed:,.0f}", "5,000")
