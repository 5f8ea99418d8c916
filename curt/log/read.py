"""Read a log as a session, reporting whatever is damaged."""

import os
from collections.abc import Sequence

from curt.errors import CurtError, LimitError
from curt.log import frames
from curt.log.repeats import with_texts
from curt.model import events
from curt.model.corrections import corrected
from curt.model.events import FORMAT, REPAIRED, Event, Header, Note
from curt.model.session import Session
from curt.support.codec import integer_of, object_of, parse_json

ZIP_MAGIC = b"PK\x03\x04"
_MOST_PROBLEMS = 1000
_REPAIRED_COPY = "this is a repaired copy of a damaged log, so events may be missing"


def is_log(path: str) -> bool:
    """Whether a file is a log, judged by its two ends alone."""
    if not os.path.isfile(path):
        return False  # a pipe can be read only once
    try:
        with open(path, "rb") as file:
            start = file.read(4096)
            file.seek(max(file.seek(0, os.SEEK_END) - frames.SEAL_BYTES, 0))
            return frames.has_seal(file.read()) or is_log_data(start, path)
    except OSError:
        return False


def is_log_data(data: bytes, path: str) -> bool:
    """Whether the bytes hold a seal, or are zstd in a `.curt` file whose only seal is lost."""
    if data.startswith(ZIP_MAGIC):
        return False  # the seals of the logs in it may show through
    is_zstd = bool(data) and frames.ZSTD_MAGIC.startswith(data[:4])
    return (is_zstd and path.endswith(".curt")) or frames.has_seal(data)


def open_log(data: bytes, path: str) -> Session:
    """Like `parse_log`, but a file that is no log, or has no event left, is an error."""
    if not is_log_data(data, path):
        raise CurtError(f"{path} is not a curt log")
    session = parse_log(data, path)
    if not session.lines and not session.events and not frames.has_seal(data):
        raise CurtError(f"{path} is not a session, or is cut short before its first event")
    return session


def parse_log(data: bytes, path: str) -> Session:
    """Whatever survives of a log, with its `damage`, which `problems` puts in words."""
    try:
        found = frames.scan(data)
    except LimitError as error:
        raise LimitError(f"{path}: {error}") from None
    session = parse_lines(found.lines, path, [str(damage) for damage in found.damage])
    session.damage = found.damage
    if any(isinstance(event, Note) and event.name == REPAIRED for event in session.events):
        session.problems.append(_REPAIRED_COPY)
    return session


def parse_lines(lines: Sequence[bytes], path: str, damage: Sequence[str] = ()) -> Session:
    log, problems = decode_lines(lines, path, damage)
    return session_from(log, path, problems, lines)


def decode_lines(
    lines: Sequence[bytes], path: str, damage: Sequence[str] = ()
) -> tuple[list[Event], list[str]]:
    """The events as written, and the problems: `damage`, then each line that is no event."""
    check_format(lines, path)
    log: list[Event] = []
    problems = list(damage)
    for number, line in enumerate(lines, 1):
        try:
            log.append(events.decode(line))
        except (ValueError, RecursionError) as error:
            problems.append(f"line {number} is not an event: {error}")
            if len(problems) > _MOST_PROBLEMS and len(problems) > len(log):
                raise CurtError(
                    f"{path} is not a curt log: most of its lines are not events"
                ) from None
    return log, problems


def session_from(
    log: list[Event], path: str, problems: Sequence[str] = (), lines: Sequence[bytes] = ()
) -> Session:
    """A session from decoded events, with their corrections applied."""
    log = corrected(with_texts(log))
    if log and isinstance(log[0], Header):
        return Session(log[0], log[1:], path, list(problems), lines=lines)
    name = os.path.splitext(os.path.basename(path))[0]
    lost = "its header is lost, so its project and agent are unknown"
    return Session(Header(0, FORMAT, name), log, path, [*problems, lost])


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
