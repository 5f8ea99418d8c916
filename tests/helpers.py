"""Short ways to write sessions and policies."""

import io
import json
import os
import random
import string
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pytest
from hypothesis import settings
from msgspec.structs import replace

import curt
from curt.log import frames
from curt.recorder.handler import record
from curt.recorder.options import Context, HookOptions
from curt.recorder.reply import Reply
from curt.store.store import Store
from curt_cli import command_first
from curt_cli.app import run_app
from curt_cli.hook import run_hook

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
SAMPLES = ROOT / "samples"
PUBLIC = ROOT.parent / "shared" / "public"
PROJECT = "/home/dev/shop"


class Curt:
    """Runs `curt` as a real process, and checks its exit status."""

    def __init__(self, program):
        self.program = str(program)

    def __call__(self, *arguments, stdin=b"", status=0, **options):
        data = stdin if isinstance(stdin, bytes) else json.dumps(stdin).encode()
        done = self.execute([*map(str, arguments)], data, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr + done.stdout
        return done

    def execute(self, arguments, stdin, env=None, cwd=None, before=None):
        return subprocess.run(
            [self.program, *arguments],
            input=stdin,
            capture_output=True,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            preexec_fn=before,
            timeout=120,
        )

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--format", "json", **options).stdout)

    def error(self, *arguments, **options):
        done = self(*arguments, status=2, **options)
        assert done.stdout == ""
        return done.stderr


class InProcessCurt(Curt):
    """Runs `curt` in the test's own process, which saves loading Python and its libraries.

    The hook, `curt run`, worker pools, calls from a thread, calls with `cwd` or `before`, and
    variables that Python reads at its start still get a real process. `cli.process` always does.
    `cli.warm` runs the hook here too, for a test to which its process does not matter.
    """

    NEED_A_PROCESS = ("record", "run", "--jobs", "-j", "--scheduler")
    READ_AT_START = ("LC_", "LANG", "PYTHON")

    @property
    def process(self):
        return Curt(self.program)

    @property
    def warm(self):
        return WarmHook(self.program)

    def main(self, arguments):
        return run_app(arguments)

    def execute(self, arguments, stdin, env=None, **options):
        env = env or {}
        if (
            options
            or threading.current_thread() is not threading.main_thread()
            or any(word in self.NEED_A_PROCESS for word in arguments)
            or any(name.startswith(self.READ_AT_START) for name in env)
        ):
            return super().execute(arguments, stdin, env, **options)
        stdout, stderr = io.BytesIO(), io.BytesIO()
        streams = {"stdin": io.BytesIO(stdin), "stdout": stdout, "stderr": stderr}
        with ExitStack() as stack:
            stack.callback(time.tzset)  # once the environment is as it was
            patch = stack.enter_context(pytest.MonkeyPatch.context())
            for name, stream in streams.items():
                patch.setattr(sys, name, io.TextIOWrapper(stream, "utf-8", write_through=True))
            for name, value in env.items():
                patch.setenv(name, str(value))
            time.tzset()
            patch.setattr(sys, "argv", [self.program, *arguments])
            patch.setattr("curt_cli.progress.all_cores", lambda: 1)  # never fork pytest
            status = self.main(command_first(arguments))
            return subprocess.CompletedProcess(
                arguments, status, stdout.getvalue(), stderr.getvalue()
            )


class WarmHook(InProcessCurt):
    NEED_A_PROCESS = ()

    def main(self, arguments):
        assert arguments[0] == "record"
        return run_hook(arguments[1:])


def examples(quick):
    """Hypothesis settings with this many examples, or under --long with that profile's."""
    return (
        settings()
        if settings.get_current_profile_name() == "long"
        else settings(max_examples=quick)
    )


def long(*values):
    """Parameters that only `make test-long` runs."""
    return pytest.param(*values, marks=pytest.mark.long)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().split(b"\n") if line]


def capture(name):
    return read_jsonl(DATA / "claude" / name / "hooks.jsonl")


def hook(payload, *rules, mode="enforce", agent="claude-code", store=None):
    options = HookOptions(agent, [os.path.abspath(r) if "." in r else r for r in rules], mode)
    stream = io.BytesIO(payload if isinstance(payload, bytes) else json.dumps(payload).encode())
    return record(
        stream, replace(options, store=(store or Store()).root), Context({"HOME": "/home/dev"})
    )


def feed(payloads, store=None, agent="claude-code"):
    for each in payloads:
        assert hook(each, mode="shadow", agent=agent, store=store) == Reply()


def payload(event, session="s1", **fields):
    return {"session_id": session, "cwd": PROJECT, "hook_event_name": event, **fields}


def bash(command, outcome="ok"):
    return "Bash", {"command": command}, outcome


def tool(name, path="a.py", outcome="ok"):
    return name, {"file_path": f"{PROJECT}/{path}"}, outcome


def payloads_of(calls, session="s1", project=PROJECT):
    """What Claude Code would send for calls given as (tool, input, outcome)."""
    for n, (name, tool_input, outcome) in enumerate(calls, 1):
        call = {"tool_name": name, "tool_input": tool_input, "tool_use_id": f"{session}-{n}"}
        call["cwd"] = project
        if outcome != "rejected":
            yield payload("PreToolUse", session, **call)
        if outcome == "ok":
            yield payload("PostToolUse", session, **call, tool_response={"stdout": "done"})
        elif outcome == "failed":
            yield payload("PostToolUseFailure", session, **call, error="Exit code 1\nno")
        if outcome != "unknown":
            yield payload("PostToolBatch", session, cwd=project, tool_calls=[call])


def session_of(*calls, id="s1", project=PROJECT):
    feed(payloads_of(calls, id, project))
    return curt.read(id)


def policy_file(text, name="team.pr"):
    Path(name).write_text(text, encoding="utf-8", newline="")
    return name


def policy(text, name="team.pr"):
    return curt.load_policy(policy_file(text, name))


def noise(length, seed=0, alphabet=string.ascii_letters + string.digits):
    """The random part of a secret. Secrets are built at run time, so that none is committed."""
    return "".join(random.Random(seed).choices(alphabet, k=length))


def decision(response):
    """The permission decision in a hook's reply, if there is one."""
    reply = json.loads(response.stdout or "{}")
    return reply.get("hookSpecificOutput", {}).get("permissionDecision")


def pre(command, session="s1", id="c1"):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": id}
    return payload("PreToolUse", session, **call)


def everything_in(folder):
    """Every byte under a folder, with logs and Parquet files unpacked."""
    found = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        found += [data := path.read_bytes(), *frames.scan(data).lines]
        if path.suffix == ".parquet":
            found.append(str(duckdb.connect().read_parquet(str(path)).fetchall()).encode())
    return b"".join(found).decode(errors="replace")
