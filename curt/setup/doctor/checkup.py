"""`curt doctor`: is recording working, and if not, what puts it right."""

import os
from collections.abc import Iterator, Mapping, Sequence
from tempfile import TemporaryFile

from curt.agents.registry import AGENTS, settings_of
from curt.errors import CurtError, describe
from curt.model.events import Activity
from curt.model.summary import moment
from curt.setup.doctor.findings import SetupFinding
from curt.setup.doctor.gaps import missed_calls
from curt.setup.doctor.hooks import InstalledHook, examine, installed_hooks
from curt.sources.locate import Found
from curt.sources.selection import read_log
from curt.store.store import Store
from curt.support.files import StrPath

_LOGS_SEARCHED = 50


def doctor(
    project: str, store: StrPath | None, environment: Mapping[str, str]
) -> list[SetupFinding]:
    findings: list[SetupFinding] = []
    hooks: list[InstalledHook] = []
    for agent in AGENTS:
        own = list(installed_hooks(agent, project, environment, findings.append))
        hooks += own
        for hook in own:
            findings += examine(hook, project, environment)
        if own:
            files = [hook.file for hook in own]
            obstacles = [*settings_of(agent).obstacles(project, files, environment)]
            findings += [
                SetupFinding.problem(check, f"{agent}: {what}", fix)
                for check, what, fix in obstacles
            ]
            if not obstacles:
                what = f"{agent}: nothing keeps its hooks from running"
                findings.append(SetupFinding("enabled", "ok", what))
    if not hooks and (above := _project_above(project, environment)):
        what = f"the hook is in {above}, so that project was checked"
        return [
            *findings,
            SetupFinding("installed", "note", what, "start the agent there"),
            *doctor(above, store, environment),
        ]
    if not hooks:
        fix = "run `curt init`, or `curt init --agent codex`"
        findings.append(
            SetupFinding.problem("installed", f"no agent has curt's hook for {project}", fix)
        )
    used = Store(store)
    for root in dict.fromkeys([Store(hook.store).root for hook in hooks] or [used.root]):
        findings += _in_store(Store(root), used)
    for hook in {
        (hook.agent, hook.store): hook for hook in hooks
    }.values():  # the widest comes last
        findings += missed_calls(hook, project, environment)
    return findings


def _project_above(folder: str, environment: Mapping[str, str]) -> str | None:
    """No further up than the repository's root, or the home folder."""
    stops = os.path.exists(os.path.join(folder, ".git")) or folder == environment.get("HOME")
    if stops or (parent := os.path.dirname(folder)) == folder:
        return None
    found = (installed_hooks(agent, parent, environment, lambda finding: None) for agent in AGENTS)
    return parent if any(map(list, found)) else _project_above(parent, environment)


def _in_store(store: Store, used: Store) -> Iterator[SetupFinding]:
    if store.root != used.root:
        what = f"the hook writes to {store.root}, but commands here read {used.root}"
        yield SetupFinding.problem("store", what, f"set CURT_HOME to {store.root}")
    try:
        settings = store.redaction()
        with TemporaryFile(dir=_nearest_folder(store.sessions)) as file:
            file.write(b"x")
    except (CurtError, OSError) as error:
        what = f"{store.root} cannot be used: {describe(error)}"
        yield SetupFinding.problem("store", what, "put that right, or run `curt init --store DIR`")
        return
    yield SetupFinding("store", "ok", f"{store.root} can be written")
    if not settings.enabled:
        yield SetupFinding("store", "note", "redaction is off", "run `curt redaction --on`")
    yield _last_event(store.logs())


def _nearest_folder(path: str) -> str:
    return path if os.path.lexists(path) else _nearest_folder(os.path.dirname(path))


def _last_event(logs: Sequence[str]) -> SetupFinding:
    for path in sorted(logs, key=os.path.getmtime, reverse=True)[:_LOGS_SEARCHED]:
        session = read_log(Found(path, "listed"), lambda remark: None)
        heard = (e for e in (session.events if session else ()) if isinstance(e, Activity))
        if when := moment(max((e.ts for e in heard if e.origin == "hook"), default=0)):
            at = f"{when.astimezone():%Y-%m-%d %H:%M}"
            return SetupFinding(
                "last-event", "ok", f"the hook last recorded at {at}, in {os.path.basename(path)}"
            )
    fix = "start a new session of the agent, and run `curt doctor` again"
    return SetupFinding("last-event", "note", "the hook has recorded nothing lately", fix)
