"""The ids that some agents' payloads lack: of a call, and of a subagent's main session."""

from collections.abc import Callable
from typing import Protocol

from curt.agents.payload import Payload
from curt.model.events import Call, Event, Message, Outcome, Result, Start
from curt.store.ledger import Arrival, Ledger
from curt.support.codec import fingerprint


class Links(Protocol):
    """For each session that is a subagent's, the main agent's session."""

    def get(self, child: str, /) -> str | None: ...

    def __setitem__(self, child: str, main: str, /) -> None: ...


def join_main_session(payload: Payload, links: Links) -> None:
    """Make a subagent's event part of the main agent's session, and note any link that it shows."""
    own = payload.session
    main = links.get(own)
    if main is None and payload.parent not in ("", own):
        main = links[own] = links.get(payload.parent) or payload.parent
    if payload.child not in ("", own, main):
        links[payload.child] = main or own
    if main:
        payload.session, payload.subagent = main, own
        if payload.kind in ("start", "stop", "end"):
            payload.kind = "other"


def with_call_ids(
    events: list[Event], payload: Payload, ledger: Ledger, redact: Callable[[Call], Call]
) -> list[Event]:
    """A payload's events, with an id for a call that has none, and for the result after it.

    Each entry that is in force gets the same payload, and so may one entry, for two equal calls of
    one turn. So a payload that is known counts again only if it comes by the same entry.
    """
    identified: list[Event] = [*_unanswered(events, payload, ledger)]
    for event, following in zip(events, [*events[1:], None], strict=False):
        if isinstance(event, Call) and not event.id:
            result = following if isinstance(following, Result) and not following.call else None
            # The hash is stored, so it must not be of a secret.
            _identify(event, redact(event), result, payload, ledger)
        elif isinstance(event, Start | Message) and payload.sent:
            # The client may run two events side by side, so a copy need not follow at once.
            length = len(event.text) if isinstance(event, Message) else None
            event.arrival = _short([payload.sent, event.subagent, length, len(identified)])
        identified.append(event)
    return identified


def _identify(
    call: Call, redacted: Call, result: Result | None, payload: Payload, ledger: Ledger
) -> None:
    key = _short([payload.sent, call.tool, redacted.input, result is None])
    entry = _short(payload.entry)
    earlier = ledger.arrivals.get(key)
    if earlier and earlier.entry != entry:
        call.id = earlier.call
    elif result:
        # With no time in the payload, a second one like it is no sign of a copy.
        copied = earlier.call if earlier and payload.sent else None
        pending = ledger.find_open(call.tool, call.subagent, redacted.input, is_exact=bool(copied))
        call.id = pending or copied or _unused_id(payload, ledger)
    elif rewritten := _rewritten_by_another(redacted, entry, payload, ledger):
        call.id = rewritten
    elif payload.call_ids:
        unused = (id for id in payload.call_ids if not ledger.knows(id))
        call.id = next(unused, payload.call_ids[-1])
    else:
        call.id = _unused_id(payload, ledger)
    call.arrival = f"{key}-{entry}"
    if result:
        result.call, result.arrival = call.id, call.arrival
        result.subagent = ledger.open.get(call.id, call).subagent


def _rewritten_by_another(call: Call, entry: str, payload: Payload, ledger: Ledger) -> str | None:
    """The call that an earlier entry has just rewritten to this. The next is sent the new input."""
    for id, pending in reversed(ledger.open.items()):
        is_of_this_turn = pending.rewritten_hash and id.startswith(f"call-{payload.sent}-")
        if is_of_this_turn and pending.rewritten_hash == fingerprint(call.input):
            return None if Arrival(entry, id) in ledger.arrivals.values() else id
    return None


def _unused_id(payload: Payload, ledger: Ledger) -> str:
    time, count = payload.sent or payload.ts, 1
    while ledger.knows(f"call-{time}-{count}"):
        count += 1
    return f"call-{time}-{count}"


def _unanswered(events: list[Event], payload: Payload, ledger: Ledger) -> list[Result]:
    """Results for the calls that will get none, so that they do not take a later call's.

    Nothing follows a call that the client refuses. A session that ends may have cut one short.
    """
    if payload.kind not in ("stop", "end"):
        return []
    outcome: Outcome = "refused" if payload.kind == "stop" else "unknown"
    answered = {event.call for event in events if isinstance(event, Result)}
    return [
        Result(payload.ts, id, outcome, subagent=call.subagent)
        for id, call in ledger.open.items()
        if call.came_without_id and id not in answered
        if payload.kind == "end" or not call.subagent
    ]


def _short(value: object) -> str:
    return fingerprint(value)[:12]
