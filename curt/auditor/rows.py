"""One session as the rows of each table, without the history that a fork copied."""

from collections.abc import Iterator

from curt.actions.action import Action
from curt.actions.request import actions_run
from curt.model.session import Session
from curt.model.site import Site
from curt.redaction.secrets import placeholders_in
from curt.support.codec import to_json

Row = tuple[object, ...]


def sessions(session: Session) -> Iterator[Row]:
    site = Site.recorded(session.header)
    yield (
        session.id,
        session.agent,
        session.project,
        session.started or None,
        session.ended or None,
        len(session.own_calls),
        session.path,
        session.title,
        site.project or None,
        site.home or None,
        site.platform,
    )


def calls(session: Session) -> Iterator[Row]:
    site = Site.recorded(session.header)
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
            call.target_in(site.shorten)[:500],
        )


def _actions(session: Session) -> Iterator[tuple[int, int, Action]]:
    """Each action, after its call's number and its own step in that call."""
    site = Site.recorded(session.header)
    for call in session.own_calls:
        for step, action in enumerate(actions_run(call, site)):
            yield call.n, step, action


def commands(session: Session) -> Iterator[Row]:
    for n, step, action in _actions(session):
        if command := action.command:
            argv = [word.text for word in command.words]
            operands = [word.text for word in command.operands]
            options = sorted(command.options)
            yield session.id, n, command.program, argv, operands, options, step, False
        elif action.kind == "command" and action.text:
            yield session.id, n, None, [action.text], [], [], step, "piped-shell" in action.names


def files(session: Session) -> Iterator[Row]:
    for n, step, action in _actions(session):
        if action.kind == "file" and not action.remote_op:
            path = action.real or action.path
            yield session.id, n, action.names[0], path, "delete" in action.names, step


def messages(session: Session) -> Iterator[Row]:
    for message in session.messages:
        if not message.inherited:
            yield session.id, message.ts or None, message.role, message.text, message.subagent


def usage(session: Session) -> Iterator[Row]:
    for used in session.usage:
        if not used.inherited:
            counts = used.input_tokens, used.output_tokens
            cached = used.cache_read_tokens, used.cache_write_tokens
            yield session.id, used.ts or None, used.model, *counts, *cached, used.subagent


def secrets(session: Session) -> Iterator[Row]:
    for call in session.own_calls:
        for place, text in (("input", to_json(call.input)), ("output", call.output)):
            for kind, mark in placeholders_in(text):
                yield session.id, call.n, call.ts or None, place, kind, mark
    for message in session.messages:
        if not message.inherited:
            for kind, mark in placeholders_in(message.text):
                yield session.id, None, message.ts or None, "message", kind, mark


def outputs(session: Session) -> Iterator[Row]:
    return ((session.id, call.n, call.output) for call in session.own_calls if call.result)
