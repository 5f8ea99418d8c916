"""The hook: one payload in, its events appended to the session's log."""

import sys
import time
from collections.abc import Mapping

from curt.agents import agent_behind, hooks_of
from curt.agents.payload import Payload
from curt.events import FORMAT, Header
from curt.log.recording import recording
from curt.log.store import Store
from curt.version import __version__


def record(data: bytes, agent: str | None, store: Store, environment: Mapping[str, str]) -> None:
    payload = Payload.parse(data, ts=time.time_ns() // 1_000_000)
    agent = agent or agent_behind([payload.fields])
    hooks = hooks_of(agent)
    project = hooks.project_root(payload, environment)
    home = environment.get("HOME", "")
    header = Header(
        payload.ts,
        FORMAT,
        payload.session,
        agent,
        project,
        home,
        _platform(project),
        None,
        __version__,
    )
    with recording(store, header) as log:
        for event in hooks.translate(payload, log.ledger):
            log.add(event)


def _platform(project: str) -> str:
    if project and not project.startswith("/"):
        return ""  # the payload comes from another system, and its paths tell readers which
    return "macos" if sys.platform == "darwin" else "linux"
