"""`curt doctor`: check that recording works, and name the fix where it does not."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from curt.agents.registry import agents_with, events_of, hooks_of, settings_of, transcripts_of
from curt.errors import CurtError, describe
from curt.model.events import Activity, Call
from curt.model.profiles import PROFILES
from curt.model.session import Session
from curt.model.summary import moment
from curt.recorder import completion, hookfile
from curt.redaction.redactor import Redaction
from curt.setup.doctor.findings import SetupFinding, note, ok, problem
from curt.setup.doctor.hooks import InstalledHook, check_hook, installed_hooks
from curt.setup.obstacles import client_version, is_before, malformed, too_old
from curt.setup.settings_file import read_settings
from curt.sources.locate import Found
from curt.sources.merge import additions
from curt.sources.selection import Filter, Selection, read_log
from curt.store.copier import NO_ROOM
from curt.store.copies import Copies
from curt.store.store import Store
from curt.support.checkouts import Checkout, tops_above
from curt.support.files import StrPath
from curt.support.limits import MIB

_LOGS_SEARCHED = 50
_RECENT_SECONDS = 7 * 24 * 3600
_MOST_FILES = 200


def doctor(
    project: str, store: StrPath | None, environment: Mapping[str, str]
) -> list[SetupFinding]:
    findings: list[SetupFinding] = []
    hooks: list[InstalledHook] = []
    for agent in agents_with("settings"):
        hooks += installed_hooks(agent, project, environment, findings.append)
    for agent in dict.fromkeys(hook.agent for hook in hooks):
        findings += _check_agent(agent, hooks, project, environment)
    if not hooks:
        if above := _project_above(project, environment):
            what = f"the hook is in {above}, so that project was checked"
            fix = "a session begun here has no hook: start it there, or run `curt init --local`"
            findings.append(note("installed", what, fix))
            return findings + doctor(above, store, environment)
        others = "|".join(agents_with("settings")[1:])
        fix = f"run `curt init`, or `curt init --agent {others}`"
        findings.append(problem("installed", f"no agent has curt's hook for {project}", fix))
    if hooks:
        findings += _unread_at_top(hooks, project, environment)
    used = Store(store)
    for root in dict.fromkeys([Store(hook.store).root for hook in hooks] or [used.root]):
        findings += _check_store(Store(root), used)
    widest = {(hook.agent, hook.store): hook for hook in hooks}  # scopes come narrowest first
    for hook in widest.values():
        if hook.agent in agents_with("transcript"):
            findings += _missed_calls(hook, project, environment)
    return findings


def _check_agent(
    agent: str, all_hooks: Sequence[InstalledHook], project: str, environment: Mapping[str, str]
) -> Iterator[SetupFinding]:
    hooks = [hook for hook in all_hooks if hook.agent == agent]
    for hook in hooks:
        yield from check_hook(hook, project, environment)
    version = client_version(agent, project, environment)
    if settings_of(agent).VERSIONS.program:
        yield _check_version(agent, version)
    yield from _check_neighbours(agent, hooks, project, environment)
    found = list(settings_of(agent).findings(project, [hook.file for hook in hooks], environment))
    # A team commits hooks for agents that some of its people never start, and so never trust.
    is_here = version or os.path.isdir(PROFILES[agent].user_folder(environment))
    is_used = is_here or hooks == all_hooks
    for check, cause, fix in found:
        if check == "trusted" and not is_used:
            yield note(check, f"{agent}: {cause}", f"if you use {PROFILES[agent].title}, {fix}")
        else:
            yield problem(check, f"{agent}: {cause}", fix)
    if not found:
        yield ok("enabled", f"{agent}: no setting was found that switches its hooks off")


def _unread_at_top(
    hooks: Sequence[InstalledHook], folder: str, environment: Mapping[str, str]
) -> Iterator[SetupFinding]:
    """The repository's own hooks that a session begun in `folder` goes without."""
    checkout = Checkout.of(folder, environment)
    read = {(hook.agent, hook.command.arguments) for hook in hooks}
    for agent in agents_with("settings"):
        for hook in installed_hooks(agent, checkout.main, environment, lambda finding: None):
            if (agent, hook.command.arguments) not in read:
                what = f"{agent}: a session begun here does not read {hook.file}"
                fix = f"start it in {checkout.main}, or run `curt init` here"
                yield note("installed", what, fix)


def _check_version(agent: str, version: str | None) -> SetupFinding:
    versions = settings_of(agent).VERSIONS
    if version is None:
        what = f"{agent}: no program on the PATH tells its version"
        return note("client", what, f"check that yours is {versions.oldest} or later")
    if reason := too_old(agent, version):
        return problem("client", reason, "upgrade it, or run `curt init --remove`")
    if is_before(version, versions.tested):
        what = f"{agent} {version} may lack some events, or run a call whose hook timed out"
        return note("client", what, f"upgrade it: curt is tested with {versions.tested}")
    return ok("client", f"{agent} is {version}")


def _check_neighbours(
    agent: str, hooks: Sequence[InstalledHook], project: str, environment: Mapping[str, str]
) -> Iterator[SetupFinding]:
    for file in dict.fromkeys(hook.file for hook in hooks):
        for cause in malformed(agent, read_settings(agent, file)):
            what = f"{file}: {cause}, so {agent} may skip the whole file"
            yield problem("neighbours", what, "correct that, or remove it")
    flags = {word for hook in hooks for word in hook.command.arguments}
    if "--rules" not in flags:
        return
    asks = "enforce" in flags and hooks_of(agent).ANSWERS["ask"] == "ask"
    approvals = events_of(agent, "approval") if asks else []
    for file in settings_of(agent).files_read(project, environment):
        with suppress(CurtError, OSError):  # `installed` has reported it
            settings = read_settings(agent, file)
            for other in hookfile.other_hooks(agent, settings, events_of(agent, "call")[0]):
                what = f"`{other}` in {file} runs beside curt, which cannot see its rewrites"
                yield note("neighbours", what, "check that it changes no call's input")
            for event in approvals:
                for other in hookfile.other_hooks(agent, settings, event):
                    what = f"the {event} hook `{other}` in {file} can answer curt's `ask`"
                    yield note("neighbours", what, "check that it never returns `allow`")


def _project_above(folder: str, environment: Mapping[str, str]) -> str | None:
    """The nearest parent with a hook, no higher than the repository's root or the home folder."""
    stops = folder in (next(tops_above(folder), None), environment.get("HOME"))
    if stops or (parent := os.path.dirname(folder)) == folder:
        return None
    found = (
        installed_hooks(agent, parent, environment, lambda finding: None)
        for agent in agents_with("settings")
    )
    return parent if any(map(list, found)) else _project_above(parent, environment)


def _check_store(store: Store, used: Store) -> Iterator[SetupFinding]:
    if store.root != used.root:
        what = f"the hook writes to {store.root}, but commands here read {used.root}"
        yield problem("store", what, f"set CURT_HOME to {store.root}")
    try:
        settings = store.redaction()
        with TemporaryFile(dir=_nearest_folder(store.sessions)) as file:
            file.write(b"x")
    except (CurtError, OSError) as error:
        what = f"{store.root} cannot be used: {describe(error)}"
        yield problem("store", what, "put that right, or run `curt init --store DIR`")
        return
    yield ok("store", f"{store.root} can be written")
    if not settings.enabled:
        yield note("store", "redaction is off", "run `curt redaction --on`")
    yield from _check_copies(Copies(store), settings)
    yield _last_event(store.logs())
    for log, cause in completion.failures(store, time.time()):
        what = f"{os.path.basename(log)} may lack its transcript's tokens and replies: {cause}"
        yield note("session-end", what, "run `curt import`")


def _check_copies(copies: Copies, settings: Redaction) -> Iterator[SetupFinding]:
    held = f"{len(copies.ids()):,} in {copies.size() / MIB:,.1f} of {settings.copy_total_mb:,} MiB"
    if settings.keeps_copies:
        yield ok("copies", f"copies of files are kept: {held}")
    else:
        fix = "to get lost work back, run `curt redaction --outputs --copies`"
        yield note("copies", f"copies of files are turned off: {held}", fix)
    if failure := copies.failure_within(_RECENT_SECONDS):
        when, cause = failure
        at = time.strftime("%Y-%m-%d %H:%M", time.localtime(when))
        fix = "put that right"
        if cause == NO_ROOM:
            fix = "free some of the disk, or raise `curt redaction --copy-total-mb`"
        yield note("copies", f"a file could not be copied at {at}: {cause}", fix)


def _nearest_folder(path: str) -> str:
    return path if os.path.lexists(path) else _nearest_folder(os.path.dirname(path))


def _last_event(logs: Sequence[str]) -> SetupFinding:
    for path in sorted(logs, key=os.path.getmtime, reverse=True)[:_LOGS_SEARCHED]:
        session = read_log(Found(path, "listed"), lambda _: None)
        events = session.events if session else []
        times = (e.ts for e in events if isinstance(e, Activity) and e.origin == "hook")
        if when := moment(max(times, default=0)):
            at = f"{when.astimezone():%Y-%m-%d %H:%M}"
            return ok("last-event", f"the hook last recorded at {at}, in {os.path.basename(path)}")
    fix = "start a new session of the agent, and run `curt doctor` again"
    return note("last-event", "the hook has recorded nothing lately", fix)


def _last_written(path: Path) -> float:
    """A database's newest rows may be only in its write-ahead log."""
    files = (path, Path(f"{path.resolve()}-wal"))
    return max(file.stat().st_mtime for file in files if file.exists())


def _missed_calls(
    hook: InstalledHook, project: str, environment: Mapping[str, str]
) -> Iterator[SetupFinding]:
    """Look for calls that the agent's own transcripts hold, and the store does not."""
    adapter = transcripts_of(hook.agent)
    store = Store(hook.store)
    dated = ((_last_written(path), path) for path in adapter.history(environment) if path.exists())
    recent = [path for when, path in sorted(dated) if when > time.time() - _RECENT_SECONDS]
    keep = Filter(project=None if hook.scope == "user" else project)
    installed = os.path.getmtime(hook.file) * 1000
    missed: dict[str, int] = {}
    earlier = 0
    selection = Selection(recent[-_MOST_FILES:], store, keep, is_lenient=True)
    # With no names, a selection would be the whole store.
    transcripts = selection.sessions(lambda _: None) if recent else []
    for transcript in transcripts:
        stored = read_log(Found(store.log_path(transcript.id), "listed"), lambda _: None)
        new = additions(stored or Session(transcript.header, []), transcript)
        calls = [e for e in new if isinstance(e, Call) and not e.inherited]
        calls = [call for call in calls if adapter.reaches_hooks(call)]
        if late := [call for call in calls if stored or call.ts >= installed]:
            missed[transcript.id] = len(late)
        earlier += len(calls) - len(late)
    if missed:
        where = ", ".join(f"{count:,} in {id[:13]}" for id, count in [*missed.items()][-3:])
        what = f"{hook.agent}: the hook missed {sum(missed.values()):,} recent calls ({where})"
        fix = "run `curt import` to add them, and restart any agent that began before `curt init`"
        yield problem("missed-calls", what, fix)
    else:
        yield ok("missed-calls", f"{hook.agent}: the hook missed no call in the last week")
    if earlier:
        what = f"{hook.agent}: {earlier:,} calls from before the hook are not in the store"
        yield note("missed-calls", what, "run `curt import`")
