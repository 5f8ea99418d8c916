"""One session as the rows of each table, without the history that a fork copied."""

from collections.abc import Iterator

from curt.actions.action import Action, Trait
from curt.auditor.sightings import sightings
from curt.model.events import Call, Message
from curt.model.prices import priced_requests
from curt.model.profiles import DEFAULT
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.results.changes import changes_by
from curt.results.commits import commits_of
from curt.results.effects import Effects
from curt.results.judged import JudgedSession
from curt.support.codec import to_json

Row = tuple[object, ...]

_TEXT_CHARS = 500
_PROMPT_CHARS = 200


def sessions(judged: JudgedSession) -> Iterator[Row]:
    session = judged.session
    yield (
        session.id,
        session.agent,
        session.project,
        session.started or None,
        session.ended or None,
        len(judged.calls),
        session.path,
        session.title,
        judged.site.project or None,
        judged.site.home or None,
        judged.site.platform,
        session.facts.branch,
        session.facts.commit,
        session.facts.repo,
        session.facts.user,
        session.facts.machine,
        dict(judged.site.moved).get(DEFAULT.folder),
    )


def calls(judged: JudgedSession) -> Iterator[Row]:
    turns = _turns(judged.session)
    for call in judged.calls:
        verdict = call.verdict
        yield (
            judged.id,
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
            call.target_in(judged.site.shorten)[:_TEXT_CHARS],
            *turns[call.id],
            _run_ms(call),
            call.event.branch,
        )


def _turns(session: Session) -> dict[str, tuple[int, str | None]]:
    """By a call's id: how many prompts came before it, and the last of them."""
    turns: dict[str, tuple[int, str | None]] = {}
    turn: tuple[int, str | None] = (0, None)
    for event in session.timeline:
        if isinstance(event, Call):
            turns.setdefault(event.id, turn)
        elif isinstance(event, Message) and event.role == "user" and not event.subagent:
            turn = (turn[0] + 1, event.text[:_PROMPT_CHARS])
    return turns


def _run_ms(call: RecordedCall) -> int | None:
    """The tool's own time. The gap between two lines of a transcript includes any wait as well."""
    result = call.result
    if result is None:
        return None
    if result.origin == "hook" or result.duration_ms != result.ts - call.ts:
        return result.duration_ms
    return call.reported_ms


def _actions(judged: JudgedSession) -> Iterator[tuple[int, int, Action]]:
    """Each action, after its call's number and its own step in that call."""
    for call in judged.calls:
        for step, action in enumerate(judged.request(call).actions):
            yield call.n, step, action


def actions(judged: JudgedSession) -> Iterator[Row]:
    for call in judged.calls:
        own = judged.request(call).actions
        target = call.target_in(judged.site.shorten)
        effects = Effects(call, own, judged.tags(call))
        for step, action in enumerate(own):
            doer = own[action.by] if action.kind != "command" and action.by else action
            text = str(doer) if doer.kind == "command" else target
            folder = doer.folder or call.event.cwd or judged.site.project or None
            is_shown = Trait.SHOWN in action.traits
            host, effect = action.host or None, effects.of(step)
            yield judged.id, call.n, step, text[:_TEXT_CHARS], folder, host, is_shown, effect


def commands(judged: JudgedSession) -> Iterator[Row]:
    for n, step, action in _actions(judged):
        if command := action.command:
            argv = [word.text for word in command.words]
            operands = [word.text for word in command.operands]
            options = sorted(command.options)
            yield judged.id, n, command.program, argv, operands, options, step, False
        elif action.kind == "command" and action.text:
            yield judged.id, n, None, [action.text], [], [], step, "piped-shell" in action.names


def files(judged: JudgedSession) -> Iterator[Row]:
    for n, step, action in _actions(judged):
        if action.kind == "file" and not action.remote_op:
            path = action.real or action.path
            yield judged.id, n, action.names[0], path, "delete" in action.names, step


def changes(judged: JudgedSession) -> Iterator[Row]:
    for call in judged.calls:
        request = judged.request(call)
        for change in changes_by(call, request):
            yield judged.id, call.n, change.kind, change.path, _checkout(request.site, change.path)


def commits(judged: JudgedSession) -> Iterator[Row]:
    for commit in commits_of(judged.session):
        site = judged.request(judged.session.calls[commit.n - 1]).site
        checkout = commit.folder and (_checkout(site, commit.folder) or commit.folder)
        yield judged.id, commit.n, commit.kind, commit.hash, commit.subject, commit.branch, checkout


def _checkout(site: Site, path: str) -> str | None:
    """The project or its worktree, if one of them holds the path."""
    checkout = site.checkout_of(path)
    return checkout if checkout and site.holds(checkout, path) else None


def hosts(judged: JudgedSession) -> Iterator[Row]:
    for n, step, action in _actions(judged):
        if action.kind == "host":
            yield judged.id, n, step, action.destination, action.text[:_TEXT_CHARS]


def tags(judged: JudgedSession) -> Iterator[Row]:
    for call in judged.calls:
        for step, names in enumerate(judged.tags(call)):
            for name in names:
                yield judged.id, call.n, step, name


def objections(judged: JudgedSession) -> Iterator[Row]:
    for call in judged.calls:
        for objection in judged.objections.get(call.n, ()):
            yield judged.id, call.n, *objection


def messages(judged: JudgedSession) -> Iterator[Row]:
    for message in judged.session.messages:
        if not message.inherited:
            yield judged.id, message.ts or None, message.role, message.text, message.subagent


def usage(judged: JudgedSession) -> Iterator[Row]:
    for used, usd in priced_requests(judged.session):
        counts = used.input_tokens, used.output_tokens
        cached = used.cache_read_tokens, used.cache_write_tokens
        when = used.ts or None
        yield judged.id, when, used.model, *counts, *cached, used.subagent, usd, used.speed


def secrets(judged: JudgedSession) -> Iterator[Row]:
    return ((judged.id, *sighting) for sighting in sightings(judged))


def outputs(judged: JudgedSession) -> Iterator[Row]:
    return ((judged.id, call.n, call.output) for call in judged.calls if call.result)
