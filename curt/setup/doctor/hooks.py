"""Checks that an installed hook is complete, that it works, and that its policies load.

A cloned project can put anything in its settings, so its own programs and Python nets are not run.
"""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from curt.agents.registry import settings_of
from curt.errors import CurtError, describe
from curt.policy.load import compile_source, read_source
from curt.recorder import hookfile
from curt.recorder.launch import managed_launcher
from curt.recorder.options import HookOptions, parse_flags
from curt.recorder.project import policy_root, project_of, remembered_store
from curt.setup.doctor.findings import SetupFinding, note, ok, problem
from curt.setup.doctor.trial import Trial, own_launcher, trial_payloads, worker_failure
from curt.setup.install import link_this_curt
from curt.setup.settings_file import read_settings, reason_to_rewrite
from curt.support.codec import read_text


class InstalledHook(NamedTuple):
    agent: str
    scope: str
    file: str
    command: hookfile.HookCommand
    events: set[str]
    usual_store: str | None  # where it writes if its flags do not say

    @property
    def store(self) -> str | None:
        try:
            return parse_flags(self.command.arguments).store or self.usual_store
        except CurtError:
            return None

    @property
    def reinstall(self) -> str:
        """The advice to run `curt init` again, with the hook's own flags if they parse."""
        if self.scope == "managed":
            return f"ask your administrator to renew {self.file} with `curt init --managed`"
        scope = [] if self.scope == "project" else [f"--{self.scope}"]
        try:
            parse_flags(arguments := [*self.command.arguments])
        except CurtError:
            arguments = ["--agent", self.agent]
        if "--agent" in arguments:  # the entry may be a copy of another agent's
            arguments[arguments.index("--agent") + 1] = self.agent
        if "--resident" not in self.command.arguments:
            arguments.append("--no-resident")
        return f"run `{shlex.join(['curt', 'init', *scope, *arguments])}`"


def installed_hooks(
    agent: str, project: str, environment: Mapping[str, str], report: Callable[[SetupFinding], None]
) -> Iterator[InstalledHook]:
    store = remembered_store(project, environment)
    for file, scope in settings_of(agent).files_read(project, environment).items():
        try:
            commands = hookfile.curt_commands(agent, read_settings(agent, file))
        except (CurtError, OSError) as error:
            what = error.message if isinstance(error, CurtError) else describe(error)
            finding = problem if _may_hold_hook(file) else note
            report(finding("installed", what, "the agent cannot read it either: correct it"))
        else:
            for command, events in commands.items():
                yield InstalledHook(agent, scope, file, command, events, store)


def _may_hold_hook(file: str) -> bool:
    try:
        return "curt" in read_text(file)
    except (CurtError, OSError):
        return True


def check_hook(
    hook: InstalledHook, project: str, environment: Mapping[str, str]
) -> Iterator[SetupFinding]:
    if missing := sorted(hook.command.events_needed(hook.agent) - hook.events):
        what = f"{hook.file} has no hook for {', '.join(missing)}"
        yield problem("installed", what, hook.reinstall)
    else:
        yield ok("installed", f"{hook.agent}: the hook is in {hook.file}")
    if reason := reason_to_rewrite(hook.agent, hook.file):
        yield problem("installed", f"{hook.file} {reason}", hook.reinstall)
    if hook.scope == "managed" and not _is_locked(hook.command):
        what = f"the hook in {hook.file} runs files that its user can change, so it locks nothing"
        yield problem("managed", what, hook.reinstall)
    for cause in hookfile.narrowed(hook.agent, read_settings(hook.agent, hook.file)):
        yield problem("installed", f"{hook.file}: {cause}, so calls escape it", hook.reinstall)
    try:
        flags = parse_flags(hook.command.arguments)
    except CurtError as error:
        yield problem("command", f"the hook's flags: {error.message}", hook.reinstall)
        return
    root = policy_root(project_of(project, flags.rules, environment), flags.rules, environment)
    policies = [_try_policy(name, flags.mode, root) for name in flags.rules]
    has_code = any(name.lower().endswith(".py") for name in flags.rules)
    is_sound = not has_code and all(finding.status != "problem" for finding in policies)
    try:
        yield from _try_entry(hook, flags, project, environment, with_policy=is_sound)
    except CurtError as error:
        yield problem("command", f"the hook's command fails: {error.message}", hook.reinstall)
    yield from policies


def _is_locked(command: hookfile.HookCommand) -> bool:
    program, *options = command.launcher
    is_isolated = os.path.isabs(program) and options == managed_launcher()[1:]
    return is_isolated and "--resident" not in command.arguments


def _try_entry(
    hook: InstalledHook,
    flags: HookOptions,
    project: str,
    environment: Mapping[str, str],
    with_policy: bool,
) -> Iterator[SetupFinding]:
    is_resident = "--resident" in hook.command.arguments
    arguments = hook.command.arguments
    if not with_policy:
        arguments = ("--agent", hook.agent, *(["--resident"] if is_resident else []))
    commands = {}
    for event in trial_payloads(hook.agent, project):
        start = own_launcher(_launcher_for(event, hook), project, environment)
        if start is None or flags.run:
            what = f"`{shlex.join(hook.command.launcher)}` is not this curt, so it was not tried"
            yield note("command", what, hook.reinstall)
            return
        commands[event] = [*start, "record", *arguments]
    try:
        link_this_curt(unless_linked=True)
    except OSError as error:
        what = f"the hook is slow, and finds curt only on the PATH: {describe(error)}"
        yield problem("worker", what, "put that right")
        is_resident = False
    judges, enforces = with_policy and bool(flags.rules), with_policy and flags.enforces
    trial = Trial(hook.agent, project, environment, commands)
    trial.run(judges, enforces)
    if is_resident and (cause := worker_failure()):
        what = f"no worker can start, so each hook is slow: {cause}"
        yield problem("worker", what, "put that right, or run `curt init` with --no-resident")
    elif is_resident:
        trial.run(judges, enforces)  # this time through the worker
        yield ok("worker", "a worker is ready")
    done = "recorded and stopped" if enforces else "recorded and judged" if judges else "recorded"
    yield ok("command", f"the hook ran, and {done} a test call")


def _launcher_for(event: str, hook: InstalledHook) -> tuple[str, ...]:
    """The words as they stand in the file, since an enforcing entry has others for a call."""
    for its_event, _, handler in hookfile.handlers_in(
        hook.agent, read_settings(hook.agent, hook.file)
    ):
        command = hookfile.curt_command(hook.agent, handler)
        if its_event == event and command and command.for_any_event(hook.agent) == hook.command:
            return command.launcher
    return hook.command.launcher


def _try_policy(name: str, mode: str, project: str) -> SetupFinding:
    try:
        source = read_source(name, project)
        if source.kind == "py":
            return note("policy", f"{name} is code, so it was not run", f"run `curt check {name}`")
        warnings = list(compile_source(source).warnings())
    except CurtError as error:
        effect = "are denied" if mode == "enforce" else "are not judged"
        return problem("policy", str(error), f"correct it; until then new sessions' calls {effect}")
    if warnings:
        return note("policy", str(warnings[0]), f"run `curt check {name}`")
    return ok("policy", f"{name} loads, in {mode} mode")
