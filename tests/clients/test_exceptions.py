"""A person runs `curt allow` while a real client is at work."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import curt
from tests.clients.sandbox import claude_script, codex_script, play_claude, play_codex
from tests.helpers import policy_file
from tests.recorder.repositories import wait_for_completion

pytestmark = pytest.mark.clients

WAIT = "touch waiting; for i in $(seq 100); do test -e answered && break; sleep 0.3; done"
COMMANDS = ["echo x >> tally", "curt allow last --call 1 --reason mine", WAIT]
COMMANDS += ["echo x >> tally"] * 2


def say_yes(cli, project):
    for _ in range(600):
        if (project / "waiting").exists():
            break
        time.sleep(0.1)
    cli("allow", curt.read("last").id, "--call", 1, "--reason", "Just this once")
    (project / "answered").touch()


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_the_call_runs_once_after_a_person_allows_it(cli, home, project, store, agent):
    rule = "block" if agent == "claude-code" else "require human-approval before"
    policy_file(f'map write "tally" as tallying\n{rule} tallying')
    cli("init", "--agent", agent, "--rules", "team.pr", "--mode", "enforce")
    with ThreadPoolExecutor() as pool:
        person = pool.submit(say_yes, cli, project)
        if agent == "codex":
            commands = [{"cmd": each, "yield_time_ms": 30_000} for each in COMMANDS]
            out = play_codex(codex_script(commands, "-s", "workspace-write"), home, project)
            wait_for_completion(store)
        else:
            out = play_claude(claude_script(COMMANDS, "--allowedTools", "Bash"), home, project)
        person.result()
    assert (project / "tally").read_text() == "x\n"
    cli("import")
    session = curt.read("last")
    judged = [call for call in session.calls if call.verdict]
    assert [call.outcome for call in judged] == ["refused", "refused", "ok", "ok", "refused"]
    assert [event.reason for event in judged[0].exceptions] == ["Just this once"]
    seen = "".join(path.read_text(errors="replace") for path in out.rglob("*.json*"))
    assert f"curt allow {session.id} --call {judged[-1].n} " in seen
    replayed = curt.replay(session, "team.pr", all_calls=True)
    assert [call.now for call in replayed.calls] == [call.was for call in replayed.calls]
    assert replayed.summary.unsure == 0
