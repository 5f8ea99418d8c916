"""One session as the rows of each table, without the history that a fork copied."""

import re
from collections.abc import Iterator

from curt.actions.action import Action, Trait, as_written
from curt.actions.nesting import circumstances, outer_positions, place_of
from curt.analysis.call import AnalysedCall
from curt.analysis.commits import commits_of
from curt.analysis.effects import Effects
from curt.analysis.lost import lost_work, paths_to_name, restore_command
from curt.analysis.session import AnalysedSession
from curt.analysis.testing import runs_in
from curt.auditor import weakened
from curt.auditor.coverage import guarding, person_of, was_missed
from curt.auditor.sightings import sightings
from curt.model.events import PolicyEvent
from curt.model.prices import priced_requests
from curt.model.profiles import DEFAULT, PROFILES
from curt.model.session import Session
from curt.model.site import Site
from curt.model.timeline import RecordedMessage
from curt.policy.exceptions import calls_let_through
from curt.support.codec import to_json

Row = tuple[object, ...]

_TEXT_CHARS = 500
_PROMPT_CHARS = 200
_REFUSALS = "|".join(note for profile in PROFILES.values() for note in profile.refusals)


def sessions(session: AnalysedSession) -> Iterator[Row]:
    yield (
        session.id,
        session.agent,
        session.project,
        session.started or None,
        session.ended or None,
        len(session.own_calls),
        session.path,
        session.title,
        session.site.project or None,
        session.site.home or None,
        session.site.platform,
        session.facts.branch,
        session.facts.commit,
        session.facts.repo,
        session.facts.user,
        session.facts.machine,
        dict(session.site.moved).get(DEFAULT.folder),
        session.facts.email,
        person_of(session),
    )


def calls(session: AnalysedSession) -> Iterator[Row]:
    turns, guarded = _turns(session), guarding(session)
    for call in session.own_calls:
        verdict = call.verdict
        judged = (verdict.action, verdict.rule, verdict.reason) if verdict else (None, None, None)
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
            *judged,
            call.subagent,
            call.event.cwd or None,
            call.result.exit_code if call.result else None,
            call.event.rejected,
            call.target_in(session.site.shorten)[:_TEXT_CHARS],
            *turns[call.n],
            _run_ms(call),
            call.event.branch,
            _refusal(call),
            call.event.origin,
            was_missed(call, session.agent),
            *guarded[call.n],
        )


def verdicts(session: AnalysedSession) -> Iterator[Row]:
    names = {
        event.hash: ", ".join(source.name.rpartition("/")[2] for source in event.sources)
        for event in session.events
        if isinstance(event, PolicyEvent)
    }
    for call in session.own_calls:
        for verdict in call.verdicts:
            policy = verdict.policy, names.get(verdict.policy), verdict.mode
            yield session.id, call.n, *policy, verdict.action, verdict.rule, verdict.reason


def _refusal(call: AnalysedCall) -> str | None:
    """What a person said in refusing the call, which may be nothing. None if no person did."""
    notice = re.search(_REFUSALS, call.output) if call.outcome == "refused" else None
    return call.output[notice.end() :].strip()[:_TEXT_CHARS] if notice else None


def _turns(session: Session) -> dict[int, tuple[int, str | None]]:
    """By a call's number: how many prompts came before it, and the last of them."""
    turns: dict[int, tuple[int, str | None]] = {}
    prompts, latest = 0, None
    for item in session.numbered_timeline:
        if isinstance(item, AnalysedCall):
            turns[item.n] = prompts, latest
        elif isinstance(item, RecordedMessage) and item.is_prompt:
            prompts, latest = prompts + 1, item.event.text[:_PROMPT_CHARS]
    return turns


def _run_ms(call: AnalysedCall) -> int | None:
    """How long the tool ran. The gap between a transcript's lines includes any waiting too."""
    result = call.result
    if result is None:
        return None
    if result.origin == "hook" or result.duration_ms != result.ts - call.ts:
        return result.duration_ms
    return call.reported_ms


def _actions(session: AnalysedSession) -> Iterator[tuple[int, int, Action]]:
    """The call's number, the step and the action, for every action of the session."""
    for call in session.own_calls:
        for step, action in enumerate(call.actions):
            yield call.n, step, action


def actions(session: AnalysedSession) -> Iterator[Row]:
    for call in session.own_calls:
        target = call.target_in(session.site.shorten)
        effects = Effects(call)
        tests = {step: run.state for step, run in runs_in(call) if call.outcome != "refused"}
        for step, action in enumerate(call.actions):
            doer = call.doer_of(action)
            text = str(as_written(doer, call.actions)) if doer.kind == "command" else target
            folder = doer.folder or call.event.cwd or session.site.project or None
            is_shown = Trait.SHOWN in action.traits
            host, effect = action.host or None, effects.of(step)
            outer = next(iter(outer_positions(call.as_run, step)), None)
            note = circumstances(call.actions, action, session.site) or None
            rest = place_of(action, session.site), outer, note, tests.get(step)
            yield (
                session.id,
                call.n,
                step,
                text[:_TEXT_CHARS],
                folder,
                host,
                is_shown,
                effect,
                *rest,
            )


def commands(session: AnalysedSession) -> Iterator[Row]:
    for n, step, action in _actions(session):
        source = place_of(action, session.site)
        if command := action.command:
            argv = [word.text for word in command.words]
            operands = [word.text for word in command.operands]
            options = sorted(command.options)
            yield session.id, n, command.program, argv, operands, options, step, False, source
        elif action.kind == "command" and action.text:
            is_piped = "piped-shell" in action.names
            yield session.id, n, None, [action.text], [], [], step, is_piped, source


def files(session: AnalysedSession) -> Iterator[Row]:
    for n, step, action in _actions(session):
        if action.kind == "file" and not action.remote_op:
            path, source = action.real or action.path, place_of(action, session.site)
            yield session.id, n, action.names[0], path, "delete" in action.names, step, source


def changes(session: AnalysedSession) -> Iterator[Row]:
    lost = lost_work(session)
    for call in session.own_calls:
        site = call.request.site
        gone = [file.path for file in call.changed_files if (call.n, file.path) in lost]
        remedy = restore_command(session.id, call.n, paths_to_name(gone, site.project))
        for file in call.changed_files:
            seen = file.seen
            before = seen.before if seen else None
            kept = before and ("git" if before.blob else "copy" if before.copy else None)
            yield (
                session.id,
                call.n,
                file.kind,
                file.path,
                _checkout(site, file.path),
                seen is not None,
                seen.also_by if seen else None,
                file.is_by_git,
                kept,
                before.not_kept if before and not kept else None,
                (call.n, file.path) in lost,
                remedy if kept else None,
            )


def commits(session: AnalysedSession) -> Iterator[Row]:
    for commit in commits_of(session):
        site = session.calls[commit.n - 1].request.site
        checkout = commit.folder and (_checkout(site, commit.folder) or commit.folder)
        yield (
            session.id,
            commit.n,
            commit.kind,
            commit.hash,
            commit.subject,
            commit.branch,
            checkout,
        )


def _checkout(site: Site, path: str) -> str | None:
    """The project or its worktree, if one of them holds the path."""
    checkout = site.checkout_of(path)
    return checkout if checkout and site.holds(checkout, path) else None


def hosts(session: AnalysedSession) -> Iterator[Row]:
    for n, step, action in _actions(session):
        if action.kind == "host":
            address, source = action.text[:_TEXT_CHARS], place_of(action, session.site)
            yield session.id, n, step, action.destination, address, source


def tags(session: AnalysedSession) -> Iterator[Row]:
    """A name that the outer command has too is listed once: `npm test` is one `test`."""
    for call in session.own_calls:
        for step, names in enumerate(call.tags):
            outer = {name for at in outer_positions(call.as_run, step) for name in call.tags[at]}
            yield from ((session.id, call.n, step, name) for name in names if name not in outer)


def objections(session: AnalysedSession) -> Iterator[Row]:
    for call in session.own_calls:
        for objection in session.objections.get(call.n, ()):
            yield session.id, call.n, *objection


def exceptions(session: AnalysedSession) -> Iterator[Row]:
    for call in session.own_calls:
        for event in call.exceptions:
            used = calls_let_through(event, session.own_calls)
            who = event.user, event.reason
            yield session.id, call.n, event.ts, *who, event.rules, event.until, len(used)


def weakenings(session: AnalysedSession) -> Iterator[Row]:
    for one in weakened.weakenings(session):
        yield session.id, one.n, one.kind, one.path or None, one.what, one.failed_n, one.failed


def messages(session: AnalysedSession) -> Iterator[Row]:
    for message in session.messages:
        if not message.inherited:
            yield session.id, message.ts or None, message.role, message.text, message.subagent


def usage(session: AnalysedSession) -> Iterator[Row]:
    for used, usd in priced_requests(session):
        counts = used.input_tokens, used.output_tokens
        cached = used.cache_read_tokens, used.cache_write_tokens
        when = used.ts or None
        yield session.id, when, used.model, *counts, *cached, used.subagent, usd, used.speed


def secrets(session: AnalysedSession) -> Iterator[Row]:
    return ((session.id, *sighting) for sighting in sightings(session))


def outputs(session: AnalysedSession) -> Iterator[Row]:
    return ((session.id, call.n, call.output) for call in session.own_calls if call.result)
