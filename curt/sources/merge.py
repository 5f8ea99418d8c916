"""Merge several records of one session, with nothing counted twice. No I/O."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence

import msgspec

from curt.model import events
from curt.model.corrections import with_whole_outputs
from curt.model.events import (
    CERTAINTY,
    PLACEHOLDER_PREFIX,
    Activity,
    Call,
    Event,
    Message,
    Permissions,
    Result,
    Usage,
)
from curt.model.profiles import PROFILES
from curt.model.session import Session
from curt.model.timeline import RecordedCall, in_time_order
from curt.support.codec import fingerprint, to_json


def combine(parts: Sequence[Session]) -> Session:
    """Merge a session's parts: the logs' and payloads' events, then what only transcripts have."""
    if len(parts) == 1:
        return parts[0]
    main = min(parts, key=lambda part: (_is_subagent(part), not part.project, _has_copy(part)))
    transcribed: list[Event] = []
    transcripts = filter(_is_transcript, parts)
    for part in sorted(transcripts, key=lambda part: (_is_subagent(part), _has_copy(part))):
        # A copy may lack the line that gave a call its id.
        transcribed += additions(Session(main.header, transcribed), part, _has_copy(part))
    recorded = [part for part in parts if not _is_transcript(part)]
    whole: list[Event] = []
    for part in [*recorded, Session(main.header, in_time_order(transcribed))]:
        whole += additions(Session(main.header, whole), part)
    problems = [problem for part in parts for problem in part.problems]
    return Session(main.header, with_whole_outputs(whole), main.path, problems)


def additions(known: Session, news: Session, match_inputs: bool = True) -> list[Event]:
    """The events of `news` that `known` lacks."""
    if not known.events:
        return list(news.events)
    same = _same_calls(known, news, match_inputs)
    results = {call.id: call.result for call in known.calls}
    unmatched = Counter(map(_identity, known.events))
    added: list[Event] = []
    for event in news.events:
        if isinstance(event, Call):
            if event.id not in same:
                added.append(event)
            elif permissions := _more_permissions(event, same[event.id], known.agent):
                added.append(permissions)
            continue
        if (call := getattr(event, "call", None)) in same:
            event = msgspec.structs.replace(event, call=same[call].id)
        if isinstance(event, Result):
            if _tells_more(event, results.get(event.call)):
                added.append(event)
        elif unmatched[identity := _identity(event)] > 0:
            unmatched[identity] -= 1
        else:
            added.append(event)
    return added


def _tells_more(new: Result, known: Result | None) -> bool:
    """Whether a result is more certain than the known one, or has the rest of its output."""
    if known is None or CERTAINTY[new.outcome] > CERTAINTY[known.outcome]:
        return True
    is_fuller = new.whole and not known.whole and new.output != known.output
    return is_fuller and new.outcome == known.outcome


def _more_permissions(new: Call, known: RecordedCall, agent: str) -> Permissions | None:
    """The call's permissions, if a second record of it tells more of them than the first."""
    old = known.permissions
    vague = (None, *PROFILES[agent].vague_modes) if agent in PROFILES else (None,)
    is_clearer = new.permission_mode not in vague and old.permission_mode in vague
    if not is_clearer and (old.escalated or not new.escalated):
        return None
    modes = new if is_clearer else old
    return Permissions(
        new.ts,
        known.id,
        permission_mode=modes.permission_mode,
        approval_policy=modes.approval_policy,
        escalated=old.escalated or new.escalated,
        justification=old.justification or new.justification,
        subagent=new.subagent,
        origin=new.origin,
        inherited=new.inherited,
    )


def with_known_ids(known: Session, news: Session) -> Session:
    """`news`, with the ids that `known` has for the same calls."""
    same = _same_calls(known, news, match_inputs=True)
    ids = {id: call.id for id, call in same.items() if id != call.id}

    def renamed(event: Event) -> Event:
        field = "id" if isinstance(event, Call) else "call"
        id = getattr(event, field, None)
        return msgspec.structs.replace(event, **{field: ids[id]}) if id in ids else event

    return Session(news.header, [*map(renamed, news.events)]) if ids else news


def _same_calls(known: Session, news: Session, match_inputs: bool) -> dict[str, RecordedCall]:
    """For each call of `news` that is known, the known call.

    A Codex call that leaves no item has one id at the hook and another in the rollout. Two
    ids that both came from hooks are two calls.
    """
    by_id = {call.id: call for call in known.calls}
    same = {call.id: by_id.pop(call.id) for call in news.calls if call.id in by_id}
    if not match_inputs or not by_id or len(same) == len(news.calls):
        return same
    new_calls = [call for call in news.calls if call.id not in same and not call.event.inherited]
    same |= _same_attachments(by_id.values(), new_calls)
    same |= _same_without_ids([call for call in by_id.values() if call.event.arrival], new_calls)
    unmatched: dict[str, list[RecordedCall]] = {}
    for call in by_id.values():
        if not (call.event.is_attachment or call.event.arrival):
            unmatched.setdefault(_request(call), []).append(call)
    for call in new_calls:
        if call.event.is_attachment or call.id in same:
            continue
        alike = unmatched.get(_request(call), [])
        at = next((at for at, old in enumerate(alike) if not _differ(old, call)), None)
        if at is not None and not alike[at].event.origin == call.event.origin == "hook":
            same[call.id] = alike.pop(at)
    return same


def _same_without_ids(
    known: Sequence[RecordedCall], news: Sequence[RecordedCall]
) -> dict[str, RecordedCall]:
    """Pair the calls whose payloads had no id with the transcript's, by tool and input.

    The hook may not have been told whose call it was, and the transcript may have the input as it
    was rewritten. Equal calls pair in order or, if one side lacks some, by how close in time.
    """
    groups: dict[str, tuple[list[RecordedCall], list[RecordedCall]]] = {}
    news = [call for call in news if known and call.event.origin != "hook"]
    for call in news:
        groups.setdefault(fingerprint([call.tool, call.input]), ([], []))[1].append(call)
    scrubbed = []
    for call in known:
        rewritten = [told.input for told in (call.result, *call.verdicts) if told and told.input]
        keys = (fingerprint([call.tool, input]) for input in (call.input, *rewritten))
        options = [groups[key] for key in keys if key in groups]
        if options:
            min(options, key=lambda group: len(group[0]) >= len(group[1]))[0].append(call)
        elif PLACEHOLDER_PREFIX in to_json(call.input):  # the transcript may still have the secret
            scrubbed.append(call)
    same = {new.id: old for group in groups.values() for old, new in _pairs_in_time(*group)}
    for tool in {call.tool for call in scrubbed}:
        spare = [call for call in news if call.tool == tool and call.id not in same]
        pairs = _pairs_in_time([call for call in scrubbed if call.tool == tool], spare)
        same |= {new.id: old for old, new in pairs}
    return same


def _pairs_in_time(
    known: list[RecordedCall], news: list[RecordedCall]
) -> Iterator[tuple[RecordedCall, RecordedCall]]:
    """Pair each call of the shorter list, in order. A spare call gives way to a closer one."""
    old, new = deque(known), deque(news)
    while old and new:
        longer, shorter = (old, new) if len(old) > len(new) else (new, old)
        time = shorter[0].ts
        if len(longer) > len(shorter) and abs(longer[1].ts - time) < abs(longer[0].ts - time):
            longer.popleft()
        else:
            yield old.popleft(), new.popleft()


def _same_attachments(
    known: Iterable[RecordedCall], news: Iterable[RecordedCall]
) -> dict[str, RecordedCall]:
    """Pair each file that the hook saw attached with its nearest attachment in the transcript."""
    unmatched: dict[str, list[RecordedCall]] = {}
    for call in news:
        if call.event.is_attachment and call.event.origin != "hook":
            unmatched.setdefault(_request(call), []).append(call)
    same = {}
    for call in known:
        is_attached = call.event.is_attachment and call.outcome != "refused"
        if is_attached and (alike := unmatched.get(_request(call))):
            distances = [abs(other.ts - call.ts) for other in alike]
            same[alike.pop(distances.index(min(distances))).id] = call
    return same


def _differ(known: RecordedCall, new: RecordedCall) -> bool:
    """Whether two calls that look alike are not the same: one was blocked, and the other ran."""
    is_blocked = any(v.action == "deny" and v.mode == "enforce" for v in known.verdicts)
    return is_blocked and new.outcome == "ok"


def _request(call: RecordedCall) -> str:
    """A hash of what a call asked for."""
    return fingerprint([call.tool, call.input, call.subagent])


def _identity(event: Event) -> Hashable:
    """A key that is equal for two records of one event, whose clocks and message ids differ."""
    match event:
        case Call() | Result():
            return None
        case Message():
            return event.role, event.text.strip(), event.subagent
        case Usage():
            return event.id, event.output_tokens
        case events.Start():
            return event.source
        case Activity():
            return fingerprint(msgspec.structs.replace(event, ts=0, origin="", inherited=False))
    return fingerprint(msgspec.structs.replace(event, ts=0))


def _is_transcript(part: Session) -> bool:
    return all(event.origin == "transcript" for event in part.events if isinstance(event, Activity))


def _is_subagent(part: Session) -> bool:
    return all(event.subagent for event in part.events if isinstance(event, Activity))


def _has_copy(part: Session) -> bool:
    """Whether this is a subagent's transcript, which begins with a copy of its parent's history."""
    last = part.events[-1] if part.events else None
    return _is_transcript(part) and bool(getattr(last, "subagent", None))
