"""From the bytes on a hook's stdin to a payload, even if they are past a limit."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import IO, TYPE_CHECKING, NamedTuple

from curt.agents import unsupported
from curt.agents.payload import Payload
from curt.agents.registry import AGENTS, hooks_of
from curt.errors import CurtError, LimitError
from curt.model.events import STUB, Note
from curt.model.profiles import PROFILES
from curt.support import limits
from curt.support.codec import Json, parse_json

if TYPE_CHECKING:
    from curt.agents.protocol import Hooks

_HINT = "`curt record` is a hook: `curt init` sets the agent up to run it"
_OVERLAP = 8192  # bytes, so that no field is split between two chunks


class Received(NamedTuple):
    """A JSON object. If it was past a limit, it has only the fields that identify it."""

    fields: Json
    excess: str = ""  # which limit
    size: int = 0

    def payload(self, hooks: "Hooks", ts: int) -> Payload:
        if not self.excess:
            return hooks.payload_of(self.fields, ts)
        try:
            payload = hooks.payload_of(self.fields, ts)
        except CurtError:
            raise LimitError(self.excess) from None
        facts = {"event": payload.event, "bytes": self.size, "why": self.excess}
        payload.stub = Note(ts, STUB, payload.call_id, facts, subagent=payload.subagent)
        return payload


def receive(stream: IO[bytes]) -> Received:
    data = stream.read(limits.PAYLOAD_BYTES + 1)
    if len(data) > limits.PAYLOAD_BYTES:
        excess = limits.too_large("the hook payload", limits.PAYLOAD_BYTES).message
    elif (fields := _parse(data)) is not None:
        return Received(fields)
    else:
        excess = f"the hook payload is nested deeper than the limit of {limits.NESTING} levels"
    fields, size = _skim(chain([data], iter(lambda: stream.read(limits.MIB), b"")))
    return Received(fields, excess, size)


def _parse(data: bytes) -> Json | None:
    """None if it is nested too deeply."""
    if not data.strip():
        raise CurtError("the hook payload is empty", _HINT)
    try:
        fields = parse_json(data)
    except ValueError as error:
        if isinstance(error.__cause__, RecursionError):
            return None
        raise CurtError(f"the hook payload is not JSON: {error}", _HINT) from None
    if limits.is_too_deep(fields):
        return None
    if not isinstance(fields, dict):
        raise CurtError("the hook payload is not a JSON object", _HINT)
    return fields


def _skim(chunks: Iterable[bytes]) -> tuple[Json, int]:
    """The identifying fields and the payload's size, in constant memory.

    A tool's input may have keys of the same names, so a field that comes before the input wins.
    Otherwise the last occurrence does.
    """
    pattern = _identifying_field()
    fields: dict[str, bytes] = {}
    before_input: dict[str, bytes] | None = None
    size = 0
    carried = b""
    for chunk in chunks:
        size += len(chunk)
        window = carried + chunk
        for match in pattern.finditer(window):
            if match[1]:
                fields[match[1].decode()] = match[2]
            elif before_input is None:
                before_input = dict(fields)
        carried = window[-_OVERLAP:]
    return {name: _text(value) for name, value in (fields | (before_input or {})).items()}, size


def _identifying_field() -> re.Pattern[bytes]:
    """Matches a field that any agent is told by, with its text, or else the start of an input."""
    names, inputs = {unsupported.SIGN}, set[str]()
    for agent in AGENTS:
        names.update(hooks_of(agent).IDENTIFYING_FIELDS, *PROFILES[agent].payload_signs)
        inputs.update(hooks_of(agent).INPUT_FIELDS)
    text = r'"(?:[^"\\]|\\.){1,4096}+"'
    return re.compile(rf'"(?:({"|".join(names)})"\s*:\s*({text})|(?:{"|".join(inputs)})")'.encode())


def _text(quoted: bytes) -> str:
    try:
        return str(parse_json(quoted))
    except ValueError:
        return ""
