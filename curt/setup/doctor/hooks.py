"""Checks that an installed hook is complete, that it starts, and that its policies load.

A cloned project can put anything in its settings, so its own programs and Python nets are not run.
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
from curt.setup.doctor.findings import SetupFinding, note, ok, problem
from curt.setup.install import link_this_curt, read_settings
from curt.store.store import Store
from curt.support.codec import to_json

_TIMEOUT_SECONDS = 30


class InstalledHook(NamedTuple):
    agent: str
    scope: str
    file: str
    command: hookfile.HookCommand
    events: set[str]

    @property
    def store(self) -> str | None:
        try:
            return parse_flags(self.command.arguments).store
        except CurtError:
            return None

    @property
    def reinstall(self) -> str:
        """The advice to run `curt init` again, with the hook's own flags if they parse."""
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
    files = {settings.settings_path(project, each, environment): each for each in settings.SCOPES}
    for file, scope in files.items():
        try:
            commands = hookfile.curt_commands(read_settings(file))
        except (CurtError, OSError) as error:
            what = error.message if isinstance(error, CurtError) else describe(error)
            report(problem("installed", what, "the agent cannot read it either: correct it"))
        else:
            yield from (InstalledHook(agent, scope, file, *pair) for pair in commands.items())


def check_hook(
    hook: InstalledHook, project: str, environment: Mapping[str, str]
) -> Iterator[SetupFinding]:
    if missing := sorted(set(settings_of(hook.agent).handlers("")) - hook.events):
        what = f"{hook.file} has no hook for {', '.join(missing)}"
        yield problem("installed", what, hook.reinstall)
    else:
        yield ok("installed", f"{hook.agent}: the hook is in {hook.file}")
    try:
        flags = parse_flags(hook.command.arguments)
    except CurtError as error:
        yield problem("command", f"the hook's flags: {error.message}", hook.reinstall)
        return
    yield _try_command(hook, project, environment)
    yield from (_try_policy(name, flags.mode, project) for name in flags.rules)


def _try_command(hook: InstalledHook, project: str, environment: Mapping[str, str]) -> SetupFinding:
    if hook.command.is_portable:
        link_this_curt(unless_linked=True)
        if failure := _failure_reason([*hook.command.launcher], environment):
            return problem("command", f"the hook's command fails: {failure}", hook.reinstall)
        return ok("command", "the hook finds curt, which runs and records")
    first, *rest = hook.command.launcher
    program = shutil.which(os.path.expanduser(first), path=environment.get("PATH"))
    if program is None:
        return problem("command", f"the hook's `{first}` cannot be found or run", hook.reinstall)
    name = os.path.basename(first)
    is_module = re.fullmatch(r"curt|python[\d.]*", name) and rest == ["-P", "-m", "curt_cli"]
    is_standard = is_module or [name, *rest] == ["curt"]
    is_safe = is_standard and not is_within(os.path.abspath(program), project)
    if not is_safe and [program, *rest] != launcher():
        what = f"`{shlex.join(hook.command.launcher)}` is not this curt, so it was not tried"
        return note("command", what, hook.reinstall)
    if failure := _failure_reason([program, *rest], environment):
        return problem("command", f"the hook's command fails: {failure}", hook.reinstall)
    return ok("command", f"`{first}` runs and records")


def _failure_reason(launch: list[str], environment: Mapping[str, str]) -> str | None:
    payload = to_json({"session_id": "doctor", "hook_event_name": "SessionStart"})
    with TemporaryDirectory(prefix="curt-doctor-") as folder:
        try:
            done = subprocess.run(
                [*launch, "record", "--store", folder],
                input=payload.encode(),
                capture_output=True,
                env=environment,
                timeout=_TIMEOUT_SECONDS,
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
            return note("policy", f"{name} is code, so it was not run", f"run `curt check {name}`")
        warnings = list(compile_source(source).warnings())
    except CurtError as error:
        effect = "every call is denied" if mode == "enforce" else "no call is judged"
        return problem("policy", str(error), f"correct the policy; until then {effect}")
    if warnings:
        return note("policy", str(warnings[0]), f"run `curt check {name}`")
    return ok("policy", f"{name} loads, in {mode} mode")
