"""One session from several accounts of it, with nothing counted twice. No I/O."""

from collections import Counter
from collections.abc import Hashable, Sequence

import msgspec

from curt.model import events
from curt.model.events import CERTAINTY, Activity, Call, Event, Message, Result, Usage
from curt.model.session import RecordedCall, Session, in_time_order
from curt.support.codec import fingerprint


def combine(parts: Sequence[Session]) -> Session:
    """The main agent's and the subagents' transcripts are interleaved, and added to the rest."""
    if len(parts) == 1:
        return parts[0]
    main = min(parts, key=lambda part: (_is_subagents(part), not part.project))
    written = [part for part in parts if _is_transcript(part)]
    accounts = [part for part in parts if not _is_transcript(part)]
    told: list[Event] = []
    for part in sorted(written, key=_is_subagents):
        told += additions(Session(main.header, told), part, match_inputs=False)
    accounts.append(Session(main.header, in_time_order(told)))
    whole: list[Event] = []
    for account in accounts:
        whole += additions(Session(main.header, whole), account)
    problems = [problem for part in parts for problem in part.problems]
    return Session(main.header, whole, main.path, problems)


def additions(known: Session, news: Session, match_inputs: bool = True) -> list[Event]:
    """The events of `news` that `known` lacks."""
    if not known.events:
        return list(news.events)
    same = _same_calls(known, news, match_inputs)
    outcomes = {call.id: call.result.outcome for call in known.calls if call.result}
    unmatched = Counter(map(_identity, known.events))
    added: list[Event] = []
    for event in news.events:
        if isinstance(event, Call):
            added += [] if event.id in same else [event]
            continue
        if (call := getattr(event, "call", None)) in same:
            event = msgspec.structs.replace(event, call=same[call].id)
        if isinstance(event, Result):
            added += (
                [event] if CERTAINTY[event.outcome] > CERTAINTY[outcomes.get(event.call)] else []
            )
        elif unmatched[identity := _identity(event)] > 0:
            unmatched[identity] -= 1
        else:
            added.append(event)
    return added


def _same_calls(known: Session, news: Session, match_inputs: bool) -> dict[str, RecordedCall]:
    """For each call of `news` that is known, the known call.

    A Codex call that leaves no item has one id at the hook and another in the rollout. Two
    ids that both came from hooks are two calls.
    """
    by_id = {call.id: call for call in known.calls}
    same = {call.id: by_id.pop(call.id) for call in news.calls if call.id in by_id}
    strays: dict[str, list[RecordedCall]] = {}
    for call in by_id.values() if match_inputs and len(same) < len(news.calls) else ():
        strays.setdefault(_request(call), []).append(call)
    for call in news.calls if strays else ():
        alike = (
            strays.get(_request(call)) if call.id not in same and not call.event.inherited else None
        )
        if alike and not alike[0].event.origin == call.event.origin == "hook":
            same[call.id] = alike.pop(0)
    return same


def _request(call: RecordedCall) -> str:
    return fingerprint([call.tool, call.input, call.subagent])


def _identity(event: Event) -> Hashable:
    """What two accounts of one event agree on. They have different clocks and message ids."""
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


def _is_subagents(part: Session) -> bool:
    return all(event.subagent for event in part.events if isinstance(event, Activity))
