"""Carry the fields that a later curt wrote, and this one does not know, through an import."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from curt.model import events
from curt.model.events import Activity, Event, Header, Unknown
from curt.support.codec import Json, fingerprint, object_of, parse_json

UnknownFields = dict[str, Json]  # by the `name_of` their event


def with_unknown_fields(lines: Sequence[bytes]) -> Iterator[tuple[Event, Json]]:
    for line in lines:
        with suppress(ValueError, RecursionError):  # reading the log has reported it
            event = events.decode(line)
            known = ("type", *event.__struct_fields__)
            fields = {k: v for k, v in object_of(parse_json(line)).items() if k not in known}
            if fields and not isinstance(event, Unknown):
                yield event, fields


def name_of(event: Event) -> str:
    """A hash of what an import leaves unchanged in a redacted event."""
    if isinstance(event, Header):
        return "header"
    return fingerprint(replace(event, inherited=False) if isinstance(event, Activity) else event)


def encode(event: Event, unknown: UnknownFields) -> bytes:
    if unknown and (fields := unknown.get(name_of(event))):
        return msgspec.json.encode(msgspec.to_builtins(event) | fields)
    return events.encode(event)
