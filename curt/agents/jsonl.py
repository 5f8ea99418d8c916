"""JSON lines as other programs leave them: cut, spliced, or padded with NULs."""

import io
import json
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

import msgspec

from curt.support.codec import Json, parse_json

Record = tuple[int, Json]  # with its line number

_DEEPEST_CUT = 10_000
_MOST_DAMAGE = 10_000


def records(
    data: bytes, is_record: Callable[[Json], bool], problems: list[str]
) -> Iterator[Record]:
    """Every object that is whole. `is_record` tells one from a part of one in a damaged line."""
    has_only_cr = data.find(b"\n", 0, len(data) - 1) < 0
    for number, line in enumerate(
        io.BytesIO(data.replace(b"\r", b"\n") if has_only_cr else data), 1
    ):
        if line.isspace():
            continue
        try:
            value = msgspec.json.decode(line)
        except (ValueError, RecursionError):
            value = _parse_or_none(line)
        if isinstance(value, dict):
            yield number, value
            continue
        found = [each for each in _salvage(line) if is_record(each)]
        what = "is cut short" if not line.endswith(b"\n") and not found else "is damaged"
        fate = f"{len(found)} whole record{'s' * (len(found) > 1)} kept" if found else "skipped"
        problems.append(f"line {number} {what}: {fate}")
        yield from ((number, each) for each in found)
        if len(problems) > max(_MOST_DAMAGE, number // 2):
            problems.append(f"most lines are damaged, so those after line {number} were not read")
            return


def _parse_or_none(line: bytes) -> object:
    try:
        return parse_json(line)
    except ValueError:
        return None


def _salvage(line: bytes) -> Iterator[Json]:
    """The objects in a damaged line that are not followed by more of an enclosing one."""
    text, decoder, position = line.decode(errors="replace"), json.JSONDecoder(), 0
    for _ in range(_DEEPEST_CUT):
        start = text.find('{"', position)
        if start < 0:
            return
        try:
            _, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            position = start + 1
            continue
        value = _parse_or_none(text[start:position].encode())
        if isinstance(value, dict) and not re.match(r"\s*[,}\]]", text[position : position + 9]):
            yield value


def milliseconds(timestamp: object) -> int:
    """An ISO 8601 time in Unix milliseconds, or 0."""
    if not isinstance(timestamp, str):
        return 0
    try:
        moment = datetime.fromisoformat(timestamp)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    except (ValueError, OverflowError):
        return 0
