"""`curt run` when the agent is missing or misbehaves. tests/clients has the real agents."""

import psutil
import pytest


@pytest.fixture
def impostor(home):
    """A `claude` that runs no hooks."""

    def install(script):
        path = home / "claude"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return {"CLAUDE_PATH": str(path)}

    return install


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["claude-code"], "Missing argument"),
        (["hal", "hello"], "hal"),
        (["claude-code", "hello", "--scop", "x"], "--scop"),
        (["codex", "hello"], "`codex` is not on PATH"),
        (["claude-code", "hello", "--workdir", "gone"], "no such folder"),
        (["claude-code", "hello", "--rules", "gone.pr"], "no such policy"),
        (["claude-code", "hello", "--", "--bare"], "switches hooks off"),
    ],
)
def test_a_mistake_in_setting_up_exits_1(cli, impostor, arguments, cause):
    environment = impostor("touch ran") | {"CODEX_PATH": "/gone/codex"}
    assert cause in cli("run", *arguments, status=1, env=environment).stderr


def test_an_agent_whose_hook_does_not_fire_is_stopped_with_all_it_started(cli, impostor, project):
    begun = '{"type": "system", "subtype": "init"}'
    script = f"(setsid sleep 300 & echo $! > pid); echo '{begun}'; sleep 30; touch late"
    done = cli("run", "claude-code", "hello", status=1, env=impostor(script))
    assert "hook did not fire" in done.stderr and not (project / "late").exists()
    assert not psutil.pid_exists(int((project / "pid").read_text()))


def test_the_agents_own_status_2_is_no_denial(cli, impostor):
    assert (
        "exited with status 2"
        in cli("run", "claude-code", "hi", status=1, env=impostor("exit 2")).stderr
    )


def test_a_timeout_stops_an_agent_that_ignores_being_asked(cli, impostor):
    done = cli(
        "run",
        "claude-code",
        "hi",
        "--timeout",
        "0.2",
        status=1,
        env=impostor("trap '' TERM; sleep 300"),
    )
    assert "timeout of 0.2 s" in done.stdout
