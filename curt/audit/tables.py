"""The SQL tables: their columns, and the rows that one session adds to each."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from curt.codec import to_json
from curt.session import Session

Row = tuple[object, ...]


class Table(NamedTuple):
    """Rows give TIMESTAMP columns in Unix milliseconds, and JSON columns as text."""

    columns: dict[str, str]
    rows: Callable[[Session], Iterator[Row]]


def _columns(declarations: str) -> dict[str, str]:
    return dict(declaration.split() for declaration in declarations.split(","))


def _session_rows(session: Session) -> Iterator[Row]:
    yield (
        session.id,
        session.agent,
        session.project,
        session.started or None,
        session.ended or None,
        len(session.own_calls),
        session.path,
        session.title,
    )


def _call_rows(session: Session) -> Iterator[Row]:
    for call in session.own_calls:
        verdict = call.verdict
        yield (
            session.id,
            call.n,
            call.id,
            call.ts or None,
            call.tool,
            None if call.input is None else to_json(call.input),
            call.command,
            call.outcome,
            call.duration_ms,
            *((verdict.action, verdict.rule, verdict.reason) if verdict else (None, None, None)),
            call.subagent,
            call.event.cwd or None,
            call.result.exit_code if call.result else None,
            call.event.rejected,
        )


def _message_rows(session: Session) -> Iterator[Row]:
    for message in session.messages:
        if not message.inherited:
            yield session.id, message.ts or None, message.role, message.text, message.subagent


def _usage_rows(session: Session) -> Iterator[Row]:
    for used in session.usage:
        if not used.inherited:
            counts = used.input_tokens, used.output_tokens
            cached = used.cache_read_tokens, used.cache_write_tokens
            yield session.id, used.ts or None, used.model, *counts, *cached, used.subagent


TABLES = {
    "sessions": Table(
        _columns("""
            id VARCHAR, agent VARCHAR, project VARCHAR, started TIMESTAMP, ended TIMESTAMP,
            calls INTEGER, path VARCHAR, title VARCHAR"""),
        _session_rows,
    ),
    "calls": Table(
        _columns("""
            session VARCHAR, n INTEGER, id VARCHAR, ts TIMESTAMP, tool VARCHAR, input JSON,
            command VARCHAR, outcome VARCHAR, duration_ms BIGINT, verdict VARCHAR, rule VARCHAR,
            reason VARCHAR, subagent VARCHAR, cwd VARCHAR, exit_code BIGINT, rejected BOOLEAN"""),
        _call_rows,
    ),
    "messages": Table(
        _columns("session VARCHAR, ts TIMESTAMP, role VARCHAR, text VARCHAR, subagent VARCHAR"),
        _message_rows,
    ),
    "usage": Table(
        _columns("""
            session VARCHAR, ts TIMESTAMP, model VARCHAR, input_tokens BIGINT,
            output_tokens BIGINT, cache_read_tokens BIGINT, cache_write_tokens BIGINT,
            subagent VARCHAR"""),
        _usage_rows,
    ),
}
