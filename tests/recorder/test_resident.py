"""`curt record --resident`, with real workers."""

import json
import os
import shutil
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import curt
from curt.model import events
from curt.store.store import Store
from tests.helpers import ROOT, capture, decision, payload, policy_file, pre


def until(condition):
    for _ in range(1500):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def start(cli, store, project, monkeypatch):
    """Has a hook start a worker, and gives its process. All are stopped at the end."""
    monkeypatch.setenv("CURT_RESIDENT_IDLE", "20")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    folder, started = Path(store.root, "resident"), []

    def start(**environment):
        for old in folder.glob("*.sock"):
            old.unlink()
        cli("record", "--resident", stdin=payload("SessionStart", "other"), env=environment)
        until(lambda: list(folder.glob("*.sock")))
        started.append(psutil.Process(int(next(folder.glob("*.pid")).read_text())))
        return started[-1]

    yield start
    for worker in started:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def is_delegated(cli, **environment):
    traced = {"PYTHONPROFILEIMPORTTIME": "1", **environment}
    return "msgspec" not in cli("record", "--resident", stdin=pre("ls", "x"), env=traced).stderr


def test_the_worker_gives_the_same_replies_and_the_same_log(cli, start, home):
    start()
    assert is_delegated(cli)
    flags = ["record", "--rules", policy_file("limit shell to 2 per session"), "--mode", "enforce"]
    for each in capture("bugfix"):
        own, plain = (cli(*flags, way, stdin=each) for way in ("--resident", f"--store={home}/b"))
        assert (own.stdout, own.stderr) == (plain.stdout, plain.stderr)
    a, b = (curt.read(each["session_id"], store) for store in (None, home / "b"))
    assert curt.diff(a, b, outputs=True).same and "deny" in [
        call.verdict.action for call in a.calls
    ]
    assert [type(event) for event in a.events] == [type(event) for event in b.events]
    assert "not JSON" in cli("record", "--resident", stdin=b"{", status=1).stderr


def test_each_request_has_its_own_project_and_the_policy_as_it_is_now(cli, start, home):
    start()
    (home / "other").mkdir()
    policy_file("block Bash", home / "other" / "team.pr")
    flags = ["record", "--resident", "--rules", policy_file("block Read"), "--mode", "enforce"]
    elsewhere = {"CLAUDE_PROJECT_DIR": str(home / "other")}
    assert decision(cli(*flags, stdin=pre("ls", "a"))) is None
    assert decision(cli(*flags, stdin=pre("ls", "b"), env=elsewhere)) == "deny"
    policy_file("block Bash")
    assert decision(cli(*flags, stdin=pre("ls", "c"))) == "deny"


@pytest.mark.parametrize("harm", [None, signal.SIGKILL, signal.SIGSTOP])
def test_32_hooks_let_5_through_whatever_becomes_of_the_worker(cli, start, harm):
    worker, rules = start(), policy_file("limit Bash to 5 per session")

    def send(n):
        if n == 6 and harm:
            worker.send_signal(harm)
        flags = ["--resident", "--rules", rules, "--mode", "enforce"]
        return decision(
            cli("record", *flags, stdin=pre("ls", id=str(n)), env={"CURT_RESIDENT_IDLE": "1"})
        )

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(send, range(32))).count(None) == 5
    logged = curt.read("s1").events
    assert [
        sum(type(e) is kind for e in logged) for kind in (events.Call, events.VerdictEvent)
    ] == [
        32,
        32,
    ]


def test_a_hung_worker_cannot_store_an_event_late(cli, start):
    worker = start()
    worker.suspend()
    cli("record", "--resident", stdin=payload("UserPromptSubmit", prompt="once"))
    until(lambda: has_ended(worker))
    assert [message.text for message in curt.read("s1").messages] == ["once"]


def test_it_listens_in_private_and_leaves_when_idle(cli, start, store):
    worker = start(CURT_RESIDENT_IDLE="1.5")
    folder = Path(store.root, "resident")
    assert worker.net_connections("inet") == []
    assert [stat.S_IMODE(p.stat().st_mode) for p in (folder, *folder.glob("*.sock"))] == [
        0o700,
        0o600,
    ]
    until(lambda: has_ended(worker))
    assert list(folder.glob("*.sock")) == []


def test_a_folder_that_others_can_enter_is_not_used(cli, start, store):
    start()
    os.chmod(Path(store.root, "resident"), 0o755)
    assert not is_delegated(cli) and curt.read("x").calls


def test_it_leaves_when_curt_changes(cli, start, home):
    shutil.copytree(ROOT / "curt", home / "lib" / "curt")
    own = {"PYTHONPATH": str(home / "lib")}
    worker = start(**own)
    assert is_delegated(cli, **own)
    (home / "lib/curt/version.py").write_text('__version__ = "9.9.9.9"')
    until(lambda: has_ended(worker))


def test_a_store_too_deep_for_a_socket_path_and_a_payload_too_large_to_pass_on(cli, home):
    deep = Store(home / ("d" * 150))
    own = {"CURT_HOME": deep.root, "CURT_RESIDENT_IDLE": "3"}
    until(lambda: is_delegated(cli, **own))
    cli("record", "--resident", stdin=pre("x" * 5_000_000), env=own)
    assert len(curt.read("s1", deep.root).calls[0].command) == 5_000_000


def test_init_writes_it(cli):
    [group] = json.loads(cli("init", "--resident", "--print").stdout)["hooks"]["PreToolUse"]
    assert " --resident" in group["hooks"][0]["command"]
