"""A file of hook payloads, one a line, as the sessions that the hook would have recorded."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PureWindowsPath

from curt.agents.identify import join_main_session, with_call_ids
from curt.agents.jsonl import Record
from curt.agents.payload import Payload
from curt.agents.registry import AGENTS, agent_behind, hooks_of
from curt.agents.unsupported import CLIENT, UnsupportedEvent
from curt.errors import CurtError
from curt.model.events import FORMAT, Call, Header, Result
from curt.model.profiles import PROFILES
from curt.model.session import Session
from curt.model.site import home_above
from curt.store.ledger import Ledger
from curt.support.codec import Json


def recognises(record: Json) -> bool:
    return any(hooks_of(agent).recognises(record) for agent in AGENTS)


def read(records: Iterable[Record], path: str) -> list[Session]:
    """The sessions in the file. Payloads have no times, so the file's mtime dates them."""
    by_session: dict[str, list[tuple[int, Payload]]] = {}
    problems = []
    is_unsupported = False
    links: dict[str, str] = {}
    for number, fields in records:
        sender = agent_behind([fields])
        if UnsupportedEvent.of(fields, sender):
            is_unsupported = True
            problems.append(f"line {number} skipped: curt cannot read {CLIENT}'s payloads")
            continue
        try:
            payload = hooks_of(sender).payload_of(fields, ts=0)
        except CurtError as error:
            problems.append(f"line {number} skipped: {error.message}")
        else:
            payload.entry = payload.event
            if PROFILES[sender].subagents_have_sessions:
                join_main_session(payload, links)
            by_session.setdefault(payload.session, []).append((number, payload))
    if is_unsupported and not by_session:
        raise CurtError(f"{path} holds {CLIENT}'s hook payloads, which curt cannot read")
    sessions = [_session(payloads, path, problems) for payloads in by_session.values()]
    if sessions:
        sessions[0].problems = problems
    return sessions


def _session(payloads: list[tuple[int, Payload]], path: str, problems: list[str]) -> Session:
    first = payloads[0][1]
    agent = agent_behind(payload.fields for _, payload in payloads)
    hooks = hooks_of(agent)
    ledger = Ledger()
    ts = os.stat(path).st_mtime_ns // 1_000_000
    project = hooks.project_root(first, {}, "")
    home = home_above(first.transcript)
    session = Session(Header(ts, FORMAT, first.session, agent, project, home), [], path)

    @cache
    def beside(transcript: str) -> str:
        """The transcript's copy beside this file. The payload's path itself is not trusted."""
        name = PureWindowsPath(transcript).name
        folder = Path(path).parent
        nearby = [folder / name, *(project / name for project in folder.glob("projects/*"))]
        return next((str(copy) for copy in nearby if os.path.isfile(copy)), "")

    for number, payload in payloads:
        payload.transcript = beside(payload.transcript)
        try:
            events = hooks.translate(payload, ledger)
            events = with_call_ids(events, payload, ledger, redact=lambda call: call)
            session.events += filter(None, map(ledger.admit, events))
        except CurtError as error:
            problems.append(f"line {number} skipped: {error.message}")
    for event in session.events:
        if isinstance(event, Call | Result) and event.arrival:
            event.arrival = "file"  # it had a hash of an input that is not redacted yet
    return session
