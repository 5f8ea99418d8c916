"""What the hook adds to each call of the real clients. It needs what `make test-clients` needs."""

import json
import statistics
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

from timing import CURT, command, environment, heading, row

sys.path.append(str(Path(__file__).parents[1]))
from tests.clients import sandbox

CALLS = 30
ROUNDS = 3
STAMP = "date +%s%N >> stamps"
ENFORCE = ["--rules", "recommended", "--mode", "enforce"]
HOOKS = ("No hook", "An empty hook", "`curt init`", "`curt init --no-resident`")


def install(home: Path, agent: str, hook: str) -> None:
    """In the user's settings, which need no trust in the project."""
    path = home / (".codex/hooks.json" if agent == "codex" else ".claude/settings.json")
    flags = ["--no-resident"] if "no-resident" in hook else []
    command(home, CURT, "init", "--user", "--agent", agent, *ENFORCE, *flags)()
    events = json.loads(path.read_text())["hooks"]
    if hook == "An empty hook":
        empty = [{"hooks": [{"type": "command", "command": "cat >/dev/null"}]}]
        path.write_text(json.dumps({"hooks": dict.fromkeys(events, empty)}))
    elif hook == "No hook":
        path.unlink()


def time_of_a_call(home: Path, agent: str) -> float:
    """Each call notes the time. This is the median gap, in milliseconds."""
    calls = [f"{STAMP} # {n}" for n in range(CALLS)]
    if agent == "codex":
        script = sandbox.codex_script(calls, "-s", "workspace-write")
        client = [sandbox.codex_binary(), "exec", *script["runs"][0]]
    else:
        script = sandbox.claude_script(calls)
        client = [sandbox.claude_binary(), "-p", sandbox.PROMPT, "--allowedTools", "Bash"]
    inside = [*sandbox.UNSHARE, sys.executable, sandbox.HERE / "inside.py"]
    subprocess.run(
        [*inside, agent, json.dumps(script), *client],
        env=environment(home) | {"PATH": sandbox.SYSTEM_PATH},
        cwd=home / "shop",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    stamps = [int(line) for line in (home / "shop/stamps").read_text().split()]
    (home / "shop/stamps").unlink()
    assert len(stamps) == CALLS
    return statistics.median(b - a for a, b in pairwise(stamps)) / 1e6


def clients(home: Path) -> None:
    if reason := sandbox.obstacle() or ("" if sandbox.MODULES.exists() else "no client installed"):
        print(f"\nThe real clients were not timed: {reason}")
        return
    (home / "shop").mkdir()
    heading("Client", "A call with no hook", *(f"Added by: {hook}" for hook in HOOKS[1:]))
    for agent in ("claude-code", "codex"):
        times: dict[str, list[float]] = {hook: [] for hook in HOOKS}
        for hook in HOOKS * ROUNDS:
            install(home, agent, hook)
            times[hook].append(time_of_a_call(home, agent))
        command(home, CURT, "init", "--user", "--agent", agent, "--remove")()
        bare, *hooked = map(statistics.median, times.values())
        row(agent, f"{bare:.0f} ms", *(f"{each - bare:.0f} ms" for each in hooked))
