"""OTLP's JSON encoding: spans, in requests of a bounded size."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from curt.support import limits
from curt.support.codec import Json
from curt.version import __version__

INTERNAL, CLIENT = 1, 3  # kinds of span
_ERROR = 2  # a span's status
_LARGEST = 2**63 - 1  # a receiver refuses the whole request for one number that is out of range

Attributes = dict[str, str | int | None]  # None and the empty text are left out


class Span(NamedTuple):
    trace: str  # ids are in hex
    id: str
    parent: str
    name: str
    kind: int
    start: int  # Unix milliseconds
    end: int
    attributes: Attributes


class Batch(NamedTuple):
    body: bytes  # an `ExportTraceServiceRequest`, on one line
    spans: int


def batches(spans: Iterable[Span], resource: Attributes) -> Iterator[Batch]:
    waiting: list[bytes] = []
    size = 0
    for span in map(_encode, spans):
        is_full = len(waiting) == limits.OTLP_SPANS or size + len(span) > limits.OTLP_BYTES
        if waiting and is_full:
            yield _batch(waiting, resource)
            waiting, size = [], 0
        waiting.append(span)
        size += len(span) + 1
    if waiting:
        yield _batch(waiting, resource)


def _batch(spans: list[bytes], resource: Attributes) -> Batch:
    scope = {"scope": {"name": "curt", "version": __version__}, "spans": [*map(msgspec.Raw, spans)]}
    group = {"resource": {"attributes": _attributes(resource)}, "scopeSpans": [scope]}
    return Batch(msgspec.json.encode({"resourceSpans": [group]}), len(spans))


def _encode(span: Span) -> bytes:
    fields: Json = {
        "traceId": span.trace,
        "spanId": span.id,
        "name": _cut(span.name),
        "kind": span.kind,
        "startTimeUnixNano": _nanoseconds(span.start),
        "endTimeUnixNano": _nanoseconds(span.end),
        "attributes": _attributes(span.attributes),
    }
    if span.parent:
        fields["parentSpanId"] = span.parent
    if span.attributes.get("error.type"):
        fields["status"] = {"code": _ERROR}
    return msgspec.json.encode(fields)


def _attributes(attributes: Attributes) -> list[Json]:
    return [
        {"key": key, "value": _value(value)}
        for key, value in attributes.items()
        if value is not None and value != ""
    ]


def _value(value: str | int) -> Json:
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(max(-_LARGEST, min(value, _LARGEST)))}
    return {"stringValue": _cut(value)}


def _nanoseconds(milliseconds: int) -> str:
    return str(max(0, min(milliseconds * 1_000_000, _LARGEST)))


def _cut(text: str) -> str:
    extra = len(text) - limits.OTLP_CHARACTERS
    return f"{text[:-extra]}\n[curt cut {extra} characters]" if extra > 0 else text
