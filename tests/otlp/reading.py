"""Read what curt exports as a strict receiver would."""

import base64
import json
import re

from google.protobuf.json_format import MessageToDict, ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}


def spans_in(lines):
    """The spans, each with its attributes and its resource's as plain keys."""
    return [span for line in lines.split("\n") if line for span in spans_of_request(line)]


def spans_of_request(body):
    request = json.loads(body, object_hook=with_ids_in_base64)
    parsed = ParseDict(request, ExportTraceServiceRequest())
    assert MessageToDict(parsed, use_integers_for_enums=True) == request
    [group] = json.loads(body)["resourceSpans"]
    [scope] = group["scopeSpans"]
    resource = plain(group["resource"])
    return [resource | plain(span) | span for span in scope["spans"]]


def with_ids_in_base64(fields):
    """OTLP's JSON differs from protobuf's in having ids in hex."""
    for name in ID_DIGITS.keys() & fields.keys():
        assert re.fullmatch(f"[0-9a-f]{{{ID_DIGITS[name]}}}", fields[name])
        fields[name] = base64.b64encode(bytes.fromhex(fields[name])).decode()
    return fields


def plain(owner):
    values = ((item["key"], *item["value"].popitem()) for item in owner.pop("attributes"))
    return {key: int(value) if kind == "intValue" else value for key, kind, value in values}


def named(spans, start):
    return [span for span in spans if span["name"].startswith(start)]


def ids(spans):
    return {(span["traceId"], span["spanId"]) for span in spans}


def assert_they_form_trees(spans):
    parents = {(span["traceId"], span["spanId"]): span.get("parentSpanId") for span in spans}
    assert len(parents) == len(spans)
    roots = [trace for (trace, _), parent in parents.items() if parent is None]
    assert sorted(roots) == sorted({trace for trace, _ in parents})
    for trace, id in parents:
        above = set()
        while id := parents[trace, id]:
            assert id not in above
            above.add(id)
    assert all(int(span["startTimeUnixNano"]) <= int(span["endTimeUnixNano"]) for span in spans)
