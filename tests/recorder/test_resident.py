"""The default entry, with real shells and workers. The `home` fixture stops every worker."""

import json
import os
import resource
import shutil
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import psutil
import pytest

import curt
from curt.log.write import locked
from curt.model import events
from curt.recorder.handler import record
from curt.recorder.options import Context, HookOptions
from curt.recorder.resident import lifecycle
from curt.recorder.resident.script import script_path, workers_folder
from curt.support.places import state_folder
from tests.helpers import (
    DATA,
    ROOT,
    capture,
    decision,
    everything_in,
    feed,
    hook,
    long,
    noise,
    payload,
    policy_file,
    pre,
)
from tests.recorder.entries import (
    another_installation,
    begin,
    free_workers,
    has_ended,
    send,
    served,
    shells,
    start_worker,
    until,
)
from tests.recorder.repositories import wait_for_completion

harms = pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])


@pytest.fixture
def enforce(cli, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    return lambda rules: cli("init", "--rules", policy_file(rules), "--mode", "enforce")


def count(kind):
    return sum(type(event) is kind for event in curt.read("s1").events)


def in_workers(home, *lines):
    """Link a curt whose workers first run these lines, for as long as the returned file exists."""
    other, packages = another_installation(home / "venv")
    Path(script_path()).unlink()
    other("init", "--print")
    start = "import os, sys\nif 'curt.recorder.resident.server' in sys.orig_argv:"
    (packages / "sitecustomize.py").write_text("\n    ".join([start, *lines]))
    return packages / "sitecustomize.py"


def test_the_worker_gives_the_same_replies_and_the_same_log(enforce, home):
    enforce("limit shell to 2 per session")
    start_worker()
    options = HookOptions("claude-code", ["team.pr"], "enforce", store=str(home / "b"))
    for each in capture("bugfix"):
        own = served(each)
        plain = record(BytesIO(json.dumps(each).encode()), options, Context(os.environ))
        plain = plain._replace(stdout=plain.stdout.replace(f" --store {options.store}", ""))
        assert (own.stdout, own.stderr, own.returncode) == plain
    a, b = (curt.read(each["session_id"], store) for store in (None, home / "b"))
    assert curt.diff(a, b, outputs=True).same
    assert "deny" in [call.verdict.action for call in a.calls]
    assert [type(event) for event in a.events] == [type(event) for event in b.events]
    broken = served({"hook_event_name": "PreToolUse"})
    assert "no `session_id`" in broken.stderr and decision(broken) == "deny"


@shells
def test_odd_and_large_payloads_pass_through_the_shell_unchanged(enforce, shell):
    enforce('rewrite Bash.command /^old/ to "new"')
    start_worker()
    every_byte = "".join(map(chr, [*range(1, 0x250), 0x2028, 0x1F600]))
    for n, text in enumerate([every_byte, "%s %n \\c * $(x) `y`\n\x1eend\n", "é " * 50_000]):
        fields = pre("old", id=str(n)) | {"tool_input": {"command": "old", "description": text}}
        reply = json.loads(served(fields, shell=shell, LC_ALL="C.UTF-8").stdout)
        assert reply["hookSpecificOutput"]["updatedInput"] == {
            "command": "new",
            "description": text,
        }
    send(payload("UserPromptSubmit", prompt="x" * 5_000_000), shell=shell)  # too large for a worker
    assert [len(message.text) for message in curt.read("s1").messages] == [5_000_000]


def test_each_request_has_its_own_project_and_the_policy_as_it_is_now(enforce, home):
    enforce("block Read")
    start_worker()
    (home / "other").mkdir()
    policy_file("block Bash", home / "other" / "team.pr")
    assert decision(served(pre("ls", "a"))) is None
    assert decision(served(pre("ls", "b"), CLAUDE_PROJECT_DIR=str(home / "other"))) == "deny"
    policy_file("block Bash")
    assert decision(served(pre("ls", "c"))) == "deny"


def test_a_stop_is_judged_and_an_ended_session_completed(enforce, home, store):
    enforce("block stop")
    start_worker()
    assert json.loads(served(payload("Stop")).stdout)["decision"] == "block"
    message = {"id": "m1", "content": [], "usage": {"input_tokens": 7, "output_tokens": 3}}
    line = {"type": "assistant", "sessionId": "s1", "message": message}
    (home / "s1.jsonl").write_text(json.dumps(line) + "\n")
    served(payload("SessionEnd", transcript_path=str(home / "s1.jsonl")))
    assert wait_for_completion(store) == []
    assert curt.read("s1").tokens == (7, 3)


@pytest.mark.parametrize("harm", ["kill", long("suspend"), long("replace")])
def test_32_hooks_let_5_through_whatever_becomes_of_the_worker(enforce, harm):
    enforce("limit Bash to 5 per session")
    worker = start_worker()
    ways = {"kill": worker.kill, "suspend": worker.suspend, "replace": lifecycle.stop_all}

    def call(n):
        if n == 4:
            ways[harm]()
        done = send(pre("ls", id=str(n)))
        assert done.returncode == 0, done.stderr
        return decision(done)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, range(32))).count(None) == 5
    assert (count(events.Call), count(events.VerdictEvent)) == (32, 32)


@shells
@harms
def test_the_hook_does_the_work_of_a_worker_that_does_not(enforce, shell, harm):
    enforce("block Bash")
    worker = start_worker()
    worker.send_signal(harm)
    done = send(pre(f"ls {'x' * 100_000}"), shell=shell)  # more than a pipe holds
    assert (decision(done), done.stderr, count(events.Call)) == ("deny", "", 1)
    until(lambda: has_ended(worker.pid))  # so it cannot store the event late


@pytest.mark.parametrize(
    ("event", "harm"),
    [
        ("UserPromptSubmit", signal.SIGKILL),
        ("Stop", signal.SIGKILL),
        long("UserPromptSubmit", signal.SIGSTOP),
        long("Stop", signal.SIGSTOP),
    ],
)
def test_an_event_that_was_stored_but_not_answered_is_stored_once(enforce, home, event, harm):
    enforce("block stop")
    in_workers(
        home,
        "from curt.recorder.resident.channel import Slot",
        f"Slot.answer = lambda *_: os.kill(os.getpid(), {signal.SIGSTOP:d})",
    )
    worker = start_worker()
    with ThreadPoolExecutor() as pool:
        done = pool.submit(send, payload(event, prompt="once", last_assistant_message="once"))
        until(lambda: done.done() or worker.status() == psutil.STATUS_STOPPED)
        feed([payload("PreCompact")])  # the second copy will not directly follow the first
        if harm == signal.SIGKILL:
            lifecycle.stop_all()
    assert [message.text for message in curt.read("s1").messages] == ["once"]
    assert count(events.VerdictEvent) == done.result().stdout.count('"block"') == (event == "Stop")


def test_a_hook_that_dies_does_not_keep_its_worker(enforce):
    enforce("block Bash")
    start_worker()
    [request] = Path(workers_folder()).glob("*/request")
    request.with_name("taken").touch()
    request.write_bytes(b"20\0half a requ")
    until(free_workers)
    assert decision(served(pre("ls"))) == "deny"


def test_one_locked_log_stalls_no_other_session(enforce, store):
    enforce("block Bash")
    start_worker()
    with ThreadPoolExecutor() as pool, locked(store.log_path("stuck")):
        stuck = pool.submit(send, pre("ls", "stuck"))
        until(lambda: not free_workers())
        assert decision(send(pre("ls"))) == "deny" and not stuck.done()
    assert decision(stuck.result()) == "deny"


def test_a_worker_that_cannot_start_costs_nothing_and_is_reported(enforce, home):
    enforce("block Bash")
    broken = in_workers(home, "sys.modules['select'] = None")
    assert decision(send(pre("ls"))) == "deny"
    assert "select" in until(lambda: lifecycle.health().problem)
    broken.unlink()
    start_worker()
    assert lifecycle.health() == (1, None)


def test_a_worker_does_not_keep_the_ulimit_of_its_hook(enforce):
    def limit(hard):
        return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, hard))

    enforce("block Bash")
    assert decision(send(pre("ls"), before=limit(200_000))) == "deny"
    assert "ulimit -f" in lifecycle.health().problem
    start_worker(before=limit(resource.RLIM_INFINITY))
    served(payload("UserPromptSubmit", prompt=noise(500_000, alphabet="abcdefghijklmnop ")))
    assert len(curt.read("s1").messages) == 1


@shells
def test_a_raw_payload_is_in_no_file_argument_or_variable(enforce, home, store, shell):
    enforce("block Bash")
    worker, secret = start_worker(), f"ghp_{noise(36)}"
    fields = pre(f"echo {secret} {'x ' * 50_000}")
    options = {"shell": shell, "TMPDIR": str(home), "curt_payload": "exported"}

    def no_writing():  # even a file that is deleted at once, as a here-document's is
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    assert decision(served(fields, before=no_writing, **options)) == "deny"
    worker.suspend()
    with locked(store.log_path("s1")):  # keeps the hook's own Python alive
        with_secret = begin("PreToolUse", **options)
        with_secret.stdin.write(json.dumps(fields).encode())
        with_secret.stdin.close()
        until(lambda: has_ended(worker.pid))
        for process in with_secret.children(recursive=True):
            seen = process.as_dict(["cmdline", "environ", "open_files"])
            assert secret not in str(seen)
            assert all(file.fd > 2 for file in seen["open_files"] or ())  # stdin is no file
    with with_secret:
        assert b"deny" in with_secret.stdout.read()
    assert secret not in everything_in(home)


def test_it_is_private_and_opens_no_port(cli):
    cli("init")
    os.chmod(state_folder(), 0o777)
    worker = start_worker(before=lambda: os.umask(0))
    own = [Path(state_folder()), *Path(state_folder()).rglob("*")]
    assert {stat.S_IMODE(p.stat().st_mode) for p in own if not p.is_symlink()} == {0o700, 0o600}
    assert worker.net_connections("all") == []


def test_an_idle_worker_leaves(cli):
    cli("init")
    send(pre("ls"), CURT_RESIDENT_IDLE="0.2")
    until(lambda: has_ended(int(Path(workers_folder(), "0").read_text())))
    assert lifecycle.health() == (0, None) and not list(Path(workers_folder()).glob("*/"))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_slot_or_script_is_not_used(enforce):
    enforce("block Bash")
    start_worker()
    [request] = Path(workers_folder()).glob("*/request")
    os.chown(request.parent, 65534, 65534)
    assert decision(send(pre("ls"))) == "deny" and not request.with_name("taken").exists()
    Path(script_path()).write_text("exit 0")
    os.chown(script_path(), 65534, 65534)
    assert send(pre("ls")).returncode == 2


@pytest.mark.parametrize(
    "command", ["echo >> {}/hook.sh", "rm -r {}", "echo > {}/workers/0/request", "rm {}/*.json"]
)
def test_the_agent_needs_approval_to_change_the_script_or_a_channel(command):
    reply = hook(pre(command.format("~/.local/state/curt")), policy_file("block WebFetch"))
    assert decision(reply) == "ask"


def test_an_upgrade_that_keeps_the_version_takes_effect_at_once(home, monkeypatch):
    code = shutil.copytree(ROOT / "curt", home / "lib" / "curt")
    other, _ = another_installation(home / "venv", home / "lib")
    other("init", "--rules", policy_file("block Bash"), "--mode", "enforce")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", os.getcwd())
    old = start_worker()
    judge, script = code / "recorder/judge.py", code / "recorder/resident/hook.sh"
    judge.write_text(judge.read_text().replace("curt: {answer", "upgraded: {answer"))
    script.write_text(script.read_text() + "# upgraded\n")
    assert "upgraded" in send(pre("ls")).stdout
    until(lambda: has_ended(old.pid))
    assert Path(script_path()).read_text().endswith("# upgraded\n")
    if not lifecycle.health().running:  # the old one had not left yet
        start_worker()
    until(free_workers)
    assert "upgraded" in served(pre("ls", id="c2")).stdout


def test_remove_stops_the_workers(cli):
    cli("init")
    worker = start_worker()
    cli("init", "--remove")
    until(lambda: has_ended(worker.pid))


def test_no_resident_starts_no_worker(cli):
    cli("init", "--no-resident")
    assert send(pre("ls")).returncode == 0
    assert count(events.Call) == 1 and not os.path.exists(workers_folder())


def test_an_entry_that_names_curt_itself_uses_the_worker_too(cli):
    cli("record", "--resident", stdin=pre("ls", id="a"))
    until(free_workers)
    done = cli("record", "--resident", stdin=pre("ls"), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "msgspec" not in done.stderr and count(events.Call) == 2


def test_no_process_that_outlives_the_hook_has_the_agents_key(cli, home, store):
    cli("init", "--no-resident")
    (home / "s1.jsonl").touch()
    store.create()
    with store.removal_lock():  # keeps the process that reads the transcript alive
        send(payload("SessionEnd", transcript_path=str(home / "s1.jsonl")), API_KEY="canary")
        [reader] = (
            each
            for each in psutil.process_iter(["cmdline"])
            if store.root in (each.info["cmdline"] or ())
        )
        assert reader.environ()["HOME"] == str(home) and "API_KEY" not in reader.environ()
    wait_for_completion(store)
    cli("init")
    variables = start_worker(API_KEY="canary").environ()
    assert variables["HOME"] == str(home) and "API_KEY" not in variables


@pytest.mark.parametrize("how", [[], ["--no-resident"]])
def test_the_hook_runs_no_module_or_program_of_the_project(cli, project, run, how):
    cli("init", "--rules", "recommended", "--mode", "enforce", *how)
    run("git", "init")
    for name in ("sitecustomize", "resource", "msgspec", "re"):
        (project / f"{name}.py").write_text(f"open('{project}/ran', 'w')")
    (project / "git").write_text(f"#!/bin/sh\n: > {project}/ran")
    (project / "git").chmod(0o700)
    variables = {"PYTHONPATH": f":{project}", "PATH": f"{project}:/usr/bin:/bin"}
    done = send(pre("ls") | {"cwd": str(project)}, **variables)
    assert (done.returncode, done.stdout) == (0, "")
    assert count(events.VerdictEvent) == count(events.Facts) == 1
    assert not (project / "ran").exists()


def test_an_entry_that_names_curt_itself_imports_nothing_from_the_project(cli, project):
    (project / "msgspec.py").write_text("open('ran', 'w')")
    cli("record", stdin=pre("ls"), env={"PYTHONPATH": str(project)})
    assert count(events.Call) == 1 and not (project / "ran").exists()


@shells
def test_a_deleted_working_folder_blocks_nothing(enforce, project, shell):
    def enter_and_delete():
        os.mkdir(project / "build")
        os.chdir(project / "build")
        os.rmdir(project / "build")

    enforce("block WebFetch")
    for id in ("with no worker", "with one"):
        done = send(pre("ls", id=id), shell=shell, before=enter_and_delete)
        assert (done.returncode, done.stdout) == (0, "")
        until(free_workers)
    assert count(events.VerdictEvent) == 2


def test_a_worker_that_dies_once_it_has_stored_the_end_loses_nothing(cli, home, store):
    cli("init")
    dies = "completion.start = lambda *_: os._exit(1)"
    in_workers(home, "from curt.recorder import completion", dies)
    worker = start_worker()
    [transcript] = (DATA / "claude" / "bugfix").rglob("projects/*/*.jsonl")
    send(payload("SessionEnd", transcript.stem, transcript_path=str(transcript)))
    assert has_ended(worker.pid) and wait_for_completion(store) == []
    session = curt.read(transcript.stem)
    assert all(session.tokens) and sum(type(e) is events.End for e in session.events) == 1
