"""What can be kept of a hook payload that is past the limits: the fields that say what it was."""

import re
from collections.abc import Iterable

from curt.support.codec import Json, parse_json

_FIELDS = "session_id|hook_event_name|tool_name|tool_use_id|agent_id|cwd|transcript_path|turn_id"
_OVERLAP = 8192


def skim(chunks: Iterable[bytes]) -> tuple[Json, int]:
    """The fields and the payload's size, in constant memory.

    A tool's input may have keys of the same names. So a field that comes before the input
    stands, and after that the last one counts.
    """
    field = re.compile(
        rf'"(?:({_FIELDS})"\s*:\s*("(?:[^"\\]|\\.){{1,4096}}+")|tool_(?:input|calls)")'.encode()
    )
    fields: dict[str, bytes] = {}
    leading: dict[str, bytes] | None = None
    size, carried = 0, b""
    for chunk in chunks:
        size, window = size + len(chunk), carried + chunk
        for match in field.finditer(window):
            if match[1]:
                fields[match[1].decode()] = match[2]
            elif leading is None:
                leading = dict(fields)
        carried = window[-_OVERLAP:]
    return {name: _text(value) for name, value in (fields | (leading or {})).items()}, size


def _text(quoted: bytes) -> str:
    try:
        return str(parse_json(quoted))
    except ValueError:
        return ""
