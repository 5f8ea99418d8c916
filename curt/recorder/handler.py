"""The hook: one payload in, its events appended to the session's log, and perhaps a reply."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO, TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from curt.agents.identify import join_main_session, with_call_ids
from curt.agents.payload import Answer, Payload
from curt.agents.receive import receive
from curt.agents.registry import AGENTS, DEFAULT_AGENT, agent_behind, effect_of, hooks_of
from curt.agents.unsupported import UnsupportedEvent
from curt.errors import CurtError, LimitError, describe
from curt.model.events import FORMAT, Call, Header, Message, Note, Result, Start
from curt.model.observations import UNCOMMITTED, Observation
from curt.model.profiles import PROFILES, decode, moved_folders
from curt.recorder import facts
from curt.recorder.options import Context, HookOptions, Supervisor
from curt.recorder.plain import needs_no_observation, only_reads, plainly_only_reads
from curt.recorder.project import project_of, remembered_store
from curt.recorder.reply import Reply, Response, failure
from curt.store.ledger import HOOK_KEPT
from curt.store.recording import FarBehindError, Recording, recording
from curt.store.store import Store
from curt.store.subagents import SubagentLinks
from curt.support.checkouts import branch_at, top_of
from curt.support.places import store_root
from curt.version import __version__

if TYPE_CHECKING:
    from curt.recorder.judge import Judge
    from curt.recorder.observe import MachineObserver

_NO_RULES = "`--mode enforce` has no rules, so nothing is enforced: add `--rules FILE`"
_HOOK_KEPT = (
    "the settings changed, and would drop or weaken curt's hook. This session keeps the ones that"
    " it had: start a new one to use the new settings"
)


class _Appended(Struct):
    """What a payload brought that calls for a look at the disk, once the log is unlocked."""

    results: list[Result] = []
    call: Call | None = None  # if it is about to run
    observer: "MachineObserver | None" = None  # if it has looked at that call


def record(
    stream: IO[bytes], options: HookOptions, context: Context, supervisor: Supervisor | None = None
) -> Reply:
    """Read a payload and handle it. Never raises: not even a bug may let a call through."""
    agent = options.agent if options.agent in AGENTS else DEFAULT_AGENT
    payload = None
    try:
        received = receive(stream)
        sender = agent_behind([received.fields], options.agent)
        if unsupported := UnsupportedEvent.of(received.fields, sender):
            from curt.recorder.unsupported import answer_unsupported

            return answer_unsupported(unsupported, options, context, is_whole=not received.excess)
        hooks, agent = hooks_of(sender), sender
        payload = received.payload(hooks, context.first_tried or context.now)
        # A second try is like another entry's copy: what the first one stored does not count again.
        payload.entry = repr([options, payload.event, context.first_tried is None])
        hooks.situate(payload, context.environment)
        response = _handle(payload, agent, options, context, supervisor)
        if payload.kind == "call" and options.mode == "enforce" and not options.rules:
            response = response.with_warning(_NO_RULES)
    except Exception as error:
        may_be_a_call = payload is None or payload.kind == "call"
        response = failure(error, denies=options.enforces and may_be_a_call)
    return response.for_agent(agent, payload)


def _handle(
    payload: Payload,
    agent: str,
    options: HookOptions,
    context: Context,
    supervisor: Supervisor | None,
) -> Response:
    chosen = options.store or remembered_store(context.folder, context.environment)
    store = Store(store_root(chosen, context.environment, context.folder))
    if PROFILES[agent].subagents_have_sessions:
        join_main_session(payload, SubagentLinks(store))
    header = _header(payload, agent, options, context)
    if supervisor and payload.subagent is None:
        supervisor.register_session(payload.session, payload.transcript)
    if payload.kind == "settings":
        return _keep_hook(store, header, payload, options, context)
    judge = None
    needs_policy = ("call",) if payload.stub else ("start", "call", "stop")
    if options.rules and payload.kind in needs_policy:
        from curt.recorder.judge import Judge  # other events do not pay for loading the gate

        judge = Judge(payload, options, context, hooks_of(agent), store, supervisor)
        judge.load(header)
    try:
        try:
            return _store(store, header, payload, context, judge)
        except FarBehindError:
            assert judge
            judge.catch_up()  # with the log unlocked, so that other events are not held up
            return _store(store, header, payload, context, judge)
    except (CurtError, OSError) as error:
        if judge and options.enforces and payload.kind == "call" and not payload.stub:
            return judge.decide_without_log(header, error)
        raise


def _store(
    store: Store, header: Header, payload: Payload, context: Context, judge: "Judge | None"
) -> Response:
    """Add the payload's events to the log. The reply leaves only once they are there."""
    with recording(store, header) as log:
        if context.first_tried:
            log.retry(payload.ts)
        if _needs_facts(log, payload, header.project):
            log.add(facts.of_session(payload.ts, header.project, context.environment))
        is_hook_kept = log.ledger.is_hook_kept
        appended = _Appended()
        response = _append(store, log, payload, context, judge, header.agent, appended)
        log.flush()
        if log.has_ended:
            _finish(store, log, payload, context)
        elif payload.kind == "stop" and not PROFILES[header.agent].has_end:
            _start_completion(store, payload, context)
    if judge:
        response = judge.with_way_out(response)
    if effect_of(response.answer.decision, hooks_of(header.agent), payload) == "deny":
        appended.call = None
    try:
        recorded = replace(log.header, ts=payload.ts, session=header.session)
        for warning in filter(None, _keep_copies(store, recorded, payload, context, appended)):
            response = response.with_warning(warning)
    except Exception as error:  # the verdict stands
        response = response.with_warning(f"no copies were kept for this call: {describe(error)}")
    if is_hook_kept and payload.kind == "call":
        return response.with_warning(_HOOK_KEPT)
    return response


def _keep_copies(
    store: Store, header: Header, payload: Payload, context: Context, appended: _Appended
) -> Iterator[str]:
    """Note what the calls that ended changed, and copy what the next one may. Yields warnings."""
    if payload.kind == "start" and not store.redaction().keeps_copies:
        from curt.store.copier import Copier

        with Copier(store, header.session):  # its end lets the earlier copies expire
            return
    call, observer = appended.call, appended.observer
    if call and plainly_only_reads(decode(call.tool, call.input)):
        call = None
    if call and observer and only_reads(call.tool, observer.actions):
        call = None
    snapshot_of = partial(store.snapshot_path, header.session)
    ended = [result for result in appended.results if os.path.exists(snapshot_of(result.call))]
    if not (call or ended) or not store.redaction().keeps_copies:
        return
    from curt.recorder.keeper import Keeper

    keeper = Keeper(store, facts.unredacted(header, payload, context, store), context.environment)
    for result in ended:
        yield keeper.after(result, is_late=not result.arrival and result.call != payload.call_id)
    if call:
        yield keeper.before(call, observer)


def _finish(store: Store, log: Recording, payload: Payload, context: Context) -> None:
    """Tidy up after a session. The client allows little time, so slow work is detached."""
    store.drop_cache(payload.session)
    if not _start_completion(store, payload, context):
        log.repack()


def _start_completion(store: Store, payload: Payload, context: Context) -> bool:
    """Have the transcript imported by another process. False if that cannot be done."""
    if not (context.may_detach and os.path.isfile(payload.transcript)):
        return False
    from curt.recorder import completion

    completion.start(store, payload.session, os.path.abspath(payload.transcript))
    return True


def _keep_hook(
    store: Store, header: Header, payload: Payload, options: HookOptions, context: Context
) -> Response:
    """Refuse changed settings that would take this hook out of the running session."""
    from curt.recorder.hookfile import would_lose_hook

    start = hooks_of(header.agent).project_root(payload, context.environment, recorded="")
    if not would_lose_hook(header.agent, start, options, context.environment):
        return Response()
    # The hook matters more than the note.
    with suppress(CurtError, OSError), recording(store, header) as log:
        log.add(Note(payload.ts, HOOK_KEPT, data={"file": payload.settings_file}))
    return Response(Answer("deny", _HOOK_KEPT))


def _needs_facts(log: Recording, payload: Payload, project: str) -> bool:
    """Whether to gather the session's facts: at each start, or else at the first chance.

    A project that is not here belongs to a session on another machine.
    """
    is_first_chance = not log.ledger.facts and not payload.subagent
    is_due = payload.kind == "start" or (is_first_chance and payload.kind != "end")
    return is_due and os.path.isdir(project)


def _header(payload: Payload, agent: str, options: HookOptions, context: Context) -> Header:
    start = hooks_of(agent).project_root(payload, context.environment, recorded="")
    project = project_of(start, options.rules, context.environment)
    platform = context.platform
    if project and not project.startswith("/"):
        platform = ""  # the payload comes from another system, and its paths tell readers which
    return Header(
        ts=payload.ts,
        format=FORMAT,
        session=payload.session,
        agent=agent,
        project=project,
        home=context.environment.get("HOME", ""),
        platform=platform,
        curt=__version__,
        moved=moved_folders(context.environment),
    )


def _append(
    store: Store,
    log: Recording,
    payload: Payload,
    context: Context,
    judge: "Judge | None",
    agent: str,
    appended: _Appended,
) -> Response:
    events = hooks_of(agent).translate(payload, log.ledger)
    events = with_call_ids(events, payload, log.ledger, log.redacted)
    appended.results = [event for event in events if isinstance(event, Result)]
    call = events.pop() if payload.kind == "call" and events else None
    for event in events:
        if isinstance(event, Start) or (isinstance(event, Message) and event.role == "user"):
            header = facts.unredacted(log.header, payload, context, store)
            event.observed = _uncommitted_work(event, header, context)
        log.add(event)
    if payload.stub:
        error = LimitError(f"{payload.stub.data['why']}, so only a stub of it is recorded")
        response = failure(error, denies=bool(judge and judge.options.enforces))
        if isinstance(call, Call):
            log.add(call)
            response = judge.give_up(log, call, error) if judge else response
        log.add(payload.stub)
        return response
    if judge and payload.kind == "start":
        judge.store_policy(log)
    if not isinstance(call, Call):
        return judge.decide_stop(log) if judge and payload.kind == "stop" else Response()
    call.branch = branch_at(call.cwd)
    appended.call = call
    if judge:
        response = judge.decide(log, call)
        appended.observer = judge.observer
        return response
    try:
        if not log.ledger.knows(call.id):
            header = facts.unredacted(log.header, payload, context, store)
            appended.observer = _observe(call, header, log, context)
    except Exception as error:  # the call is still worth recording
        return failure(error, denies=False)
    finally:
        log.add(call)
    return Response()


def _uncommitted_work(
    event: Start | Message, header: Header, context: Context
) -> list[Observation]:
    """Note the person's unsaved files, so that a later change does not make them the session's."""
    if not top_of(header.project):
        return []
    from curt.model.site import Site
    from curt.recorder.observe import MachineObserver

    since = 0 if isinstance(event, Start) else header.ts
    return [
        MachineObserver(Site.recorded(header), context.environment).ask(UNCOMMITTED, str(since))
    ]


def _observe(
    call: Call, header: Header, log: Recording, context: Context
) -> "MachineObserver | None":
    """Look up what any policy would need, so that the call can be replayed under one."""
    if needs_no_observation(decode(call.tool, call.input), call.cwd or header.project, header.home):
        call.worktrees = facts.worktrees(call, header.project)
        return None
    from curt.model.site import Site
    from curt.recorder.observe import MachineObserver, observe

    observer = MachineObserver(Site.recorded(header), context.environment, log)
    observe(call, observer)
    return observer
