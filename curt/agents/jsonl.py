"""A reader for JSON lines that may be cut short, spliced, or padded with NULs."""

import io
import json
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from curt.support.codec import Json, parse_json

Record = tuple[int, Json]  # with its line number

_MAX_SALVAGE_ATTEMPTS = 10_000
_MAX_PROBLEMS = 10_000


def records(
    data: bytes, is_record: Callable[[Json], bool], problems: list[str]
) -> Iterator[Record]:
    """Every whole JSON object, with its line number. Damage is reported in `problems`.

    In a damaged line, `is_record` tells a whole record from an object that was nested in one.
    """
    if data.find(b"\n", 0, len(data) - 1) < 0:  # the lines may end in a bare CR
        data = data.replace(b"\r", b"\n")
    for number, line in enumerate(io.BytesIO(data), 1):
        if line.isspace():
            continue
        if isinstance(value := parse_or_none(line), dict):
            yield number, value
            continue
        found = [value for value in _salvage(line) if is_record(value)]
        if found:
            noun = "record" if len(found) == 1 else "records"
            problems.append(f"line {number} is damaged: {len(found)} whole {noun} kept")
        else:
            damage = "damaged" if line.endswith(b"\n") else "cut short"
            problems.append(f"line {number} is {damage}: skipped")
        for record in found:
            yield number, record
        if len(problems) > max(_MAX_PROBLEMS, number // 2):
            problems.append(f"most lines are damaged, so those after line {number} were not read")
            return


def parse_or_none(line: bytes) -> object:
    try:
        return parse_json(line)
    except ValueError:
        return None


def _salvage(line: bytes) -> Iterator[Json]:
    """The whole objects in a damaged line, except those that are followed by `,`, `}` or `]`."""
    text = line.decode(errors="replace")
    decoder = json.JSONDecoder()
    position = 0
    for _ in range(_MAX_SALVAGE_ATTEMPTS):
        start = text.find('{"', position)
        if start < 0:
            return
        try:
            _, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            position = start + 1
            continue
        value = parse_or_none(text[start:position].encode())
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
