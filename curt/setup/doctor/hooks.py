"""The hooks in an agent's settings: are they complete, do they start, do their policies load.

A cloned project can put anything in its settings. So no program and no Python net of the
project's own is run here.
"""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from tempfile import TemporaryDirectory
from typing import NamedTuple

from curt.agents.registry import settings_of
from curt.errors import CurtError, describe
from curt.model.site import is_within
from curt.policy.load import compile_source, read_source
from curt.recorder.entry import launcher
from curt.recorder.options import parse_flags
from curt.setup import hookfile
from curt.setup.doctor.findings import SetupFinding
from curt.setup.install import read_settings
from curt.store.store import Store
from curt.support.codec import to_json

_PATIENCE_SECONDS = 30


class InstalledHook(NamedTuple):
    agent: str
    scope: str
    file: str
    command: hookfile.Command
    events: set[str]

    @property
    def store(self) -> str | None:
        try:
            return parse_flags(self.command.arguments).store
        except CurtError:
            return None

    @property
    def reinstall(self) -> str:
        scope = [] if self.scope == "project" else [f"--{self.scope}"]
        try:
            parse_flags(arguments := [*self.command.arguments])
        except CurtError:
            arguments = ["--agent", self.agent]
        return f"run `{shlex.join(['curt', 'init', *scope, *arguments])}`"


def installed_hooks(
    agent: str, project: str, environment: Mapping[str, str], report: Callable[[SetupFinding], None]
) -> Iterator[InstalledHook]:
    settings = settings_of(agent)
    files = {
        settings.settings_path(project, scope, environment): scope for scope in settings.SCOPES
    }
    for file, scope in files.items():
        try:
            commands = hookfile.curt_commands(read_settings(file))
        except (CurtError, OSError) as error:
            what = error.message if isinstance(error, CurtError) else describe(error)
            report(
                SetupFinding.problem(
                    "installed", what, "the agent cannot read it either: correct it"
                )
            )
        else:
            yield from (InstalledHook(agent, scope, file, *pair) for pair in commands.items())


def examine(
    hook: InstalledHook, project: str, environment: Mapping[str, str]
) -> Iterator[SetupFinding]:
    if missing := sorted(set(settings_of(hook.agent).handlers("")) - hook.events):
        what = f"{hook.file} has no hook for {', '.join(missing)}"
        yield SetupFinding.problem("installed", what, hook.reinstall)
    else:
        yield SetupFinding("installed", "ok", f"{hook.agent}: the hook is in {hook.file}")
    try:
        flags = parse_flags(hook.command.arguments)
    except CurtError as error:
        yield SetupFinding.problem("command", f"the hook's flags: {error.message}", hook.reinstall)
        return
    yield _try_command(hook, project, environment)
    yield from (_try_policy(name, flags.mode, project) for name in flags.rules)


def _try_command(hook: InstalledHook, project: str, environment: Mapping[str, str]) -> SetupFinding:
    first, *rest = hook.command.launcher
    program = shutil.which(os.path.expanduser(first), path=environment.get("PATH"))
    if program is None:
        return SetupFinding.problem(
            "command", f"the hook's `{first}` cannot be found or run", hook.reinstall
        )
    is_plain = os.path.basename(first) == "curt" if not rest else rest == ["-P", "-m", "curt_cli"]
    is_plain &= bool(re.fullmatch(r"curt|python[\d.]*", os.path.basename(first)))
    if [program, *rest] != launcher() and (
        is_within(os.path.abspath(program), project) or not is_plain
    ):
        what = f"`{shlex.join(hook.command.launcher)}` is not this curt, so it was not tried"
        return SetupFinding("command", "note", what, hook.reinstall)
    if failure := _failure_of([program, *rest], environment):
        return SetupFinding.problem(
            "command", f"the hook's command fails: {failure}", hook.reinstall
        )
    return SetupFinding("command", "ok", f"`{first}` runs and records")


def _failure_of(launch: list[str], environment: Mapping[str, str]) -> str | None:
    payload = to_json({"session_id": "doctor", "hook_event_name": "SessionStart"})
    with TemporaryDirectory(prefix="curt-doctor-") as folder:
        try:
            done = subprocess.run(
                [*launch, "record", "--store", folder],
                input=payload.encode(),
                capture_output=True,
                env=environment,
                timeout=_PATIENCE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        if done.returncode == 0 and not Store(folder).is_empty():
            return None
    return done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it recorded nothing"


def _try_policy(name: str, mode: str, project: str) -> SetupFinding:
    try:
        source = read_source(name, project)
        if source.kind == "py":
            return SetupFinding(
                "policy", "note", f"{name} is code, so it was not run", f"run `curt check {name}`"
            )
        warnings = list(compile_source(source).warnings())
    except CurtError as error:
        effect = "every call is denied" if mode == "enforce" else "no call is judged"
        return SetupFinding.problem(
            "policy", str(error), f"correct the policy; until then {effect}"
        )
    if warnings:
        return SetupFinding("policy", "note", str(warnings[0]), f"run `curt check {name}`")
    return SetupFinding("policy", "ok", f"{name} loads, in {mode} mode")
