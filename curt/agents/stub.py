"""The identifying fields of a hook payload that is too large or too deep to parse."""

import re
from collections.abc import Iterable

from curt.support.codec import Json, parse_json

_FIELDS = (
    "session_id|hook_event_name|tool_name|tool_use_id|agent_id|cwd|transcript_path"
    "|turn_id|prompt_id|cursor_version|timestamp"  # these tell which client sent it
)
_OVERLAP = 8192


def skim(chunks: Iterable[bytes]) -> tuple[Json, int]:
    """The fields and the payload's size, in constant memory.

    A tool's input may have keys of the same names, so a field that comes before the input wins.
    Otherwise the last occurrence does.
    """
    field = re.compile(
        rf'"(?:({_FIELDS})"\s*:\s*("(?:[^"\\]|\\.){{1,4096}}+")|tool_(?:input|calls)")'.encode()
    )
    fields: dict[str, bytes] = {}
    before_input: dict[str, bytes] | None = None
    size = 0
    carried = b""
    for chunk in chunks:
        size += len(chunk)
        window = carried + chunk
        for match in field.finditer(window):
            if match[1]:
                fields[match[1].decode()] = match[2]
            elif before_input is None:
                before_input = dict(fields)
        carried = window[-_OVERLAP:]
    return {name: _text(value) for name, value in (fields | (before_input or {})).items()}, size


def _text(quoted: bytes) -> str:
    try:
        return str(parse_json(quoted))
    except ValueError:
        return ""
