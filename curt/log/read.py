"""A log's lines as a session."""

import os
from collections.abc import Sequence

from curt import events
from curt.codec import integer_of, object_of, parse_json
from curt.errors import CurtError
from curt.events import FORMAT, Event, Header
from curt.log import frames
from curt.session import Session


def is_log(path: str) -> bool:
    """Tells from the file's two ends. A log that is damaged at both is found out by reading it."""
    if not os.path.isfile(path):
        return False  # a pipe can be read only once
    try:
        with open(path, "rb") as file:
            head = file.read(4096)
            file.seek(max(file.seek(0, os.SEEK_END) - frames.SEAL_BYTES, 0))
            return frames.has_seal(file.read()) or frames.has_seal(head)
    except OSError:
        return False


def parse_log(data: bytes, path: str) -> Session:
    found = frames.scan(data)
    return parse_lines(found.lines, path, [str(damage) for damage in found.damage])


def parse_lines(lines: Sequence[bytes], path: str, damage: Sequence[str] = ()) -> Session:
    check_format(lines, path)
    log: list[Event] = []
    problems = list(damage)
    for number, line in enumerate(lines, 1):
        try:
            log.append(events.decode(line))
        except (ValueError, RecursionError) as error:
            problems.append(f"line {number} is not an event: {error}")
    if log and isinstance(log[0], Header):
        return Session(log[0], log[1:], path, problems, lines=lines)
    name = os.path.splitext(os.path.basename(path))[0]
    problems.append("its header is lost, so its project and agent are unknown")
    return Session(Header(0, FORMAT, name), log, path, problems)


def check_format(lines: Sequence[bytes], path: str) -> None:
    """Refuse a log from a later curt, before any of it is misread or added to."""
    try:
        first = object_of(parse_json(lines[0])) if lines else {}
    except ValueError:
        return
    version = integer_of(first.get("format")) if first.get("type") == "header" else None
    if version is not None and version > FORMAT:
        raise CurtError(
            f"{path} is in log format {version}, and this curt reads formats up to {FORMAT}",
            "upgrade curt",
        )
