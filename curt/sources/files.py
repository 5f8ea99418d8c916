"""One file of any kind that curt reads, told by its content."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from curt.agents import jsonl
from curt.agents.protocol import LineFormat
from curt.agents.registry import AGENTS, transcripts_of
from curt.errors import CurtError, describe
from curt.log import frames
from curt.log.read import is_log_data, open_log, parse_lines
from curt.model.session import Session
from curt.sources import payload_file
from curt.sources.conversation.read import read_conversation
from curt.sources.conversation.standard import MAGIC
from curt.support import limits
from curt.support.codec import Json
from curt.support.files import read_settled

_LINES_TO_RECOGNISE = 200


class ForeignFileError(CurtError):
    """The file is no kind of session."""


class Contents(Struct):
    """`problems` are the file's own, and cost at most part of it."""

    sessions: list[Session]
    problems: list[str] = []


def read_file(path: str) -> Contents:
    """Only a log's sessions are redacted already."""
    try:
        data = read_settled(path)
    except OSError as error:
        raise CurtError(describe(error)) from None
    if data.startswith(b"PK"):
        return _read_zip(data, path)
    return _read(data, path)


def _read(data: bytes, path: str) -> Contents:
    if not data:
        raise ForeignFileError(f"{path} is empty")
    if is_log_data(data, path):
        return Contents([open_log(data, path)])
    problems = []
    if data.startswith(frames.ZSTD_MAGIC):
        data, damage = limits.unpack(data, path)
        problems += [damage] if damage else []
    text = jsonl.as_utf8(data)
    first = [
        record
        for _, record in islice(jsonl.records(text[: 1 << 20], _never, []), _LINES_TO_RECOGNISE)
    ]
    if first and first[0].get("type") == "header" and "format" in first[0]:
        return Contents([*_plain_events(text, path)], problems)
    formats: list[LineFormat] = [payload_file, *map(transcripts_of, AGENTS)]
    kind = next((each for each in formats if any(map(each.recognises, first))), None)
    if kind is None and (MAGIC.encode() in text or b'"conversation"' in text[:200]):
        if len(text) > limits.UNPACKED_BYTES:
            raise limits.too_large(path, limits.UNPACKED_BYTES)
        return Contents([read_conversation(data if data[:1] == b"\xef" else text, path)])
    kind = kind or next((each for each in formats if _has_record(text, each)), None)
    if kind is None:
        raise ForeignFileError(
            f"{path} is not a session" + "".join(f": {problem}" for problem in problems),
            "curt reads its own logs, conversation files, transcripts and hook payloads",
        )
    return Contents(kind.read(jsonl.records(text, kind.recognises, problems), path), problems)


def _never(_: Json) -> bool:
    return False


def _has_record(text: bytes, kind: LineFormat) -> bool:
    """The slow way to tell, for a file whose first lines are huge or damaged."""
    found = islice(jsonl.records(text, kind.recognises, []), _LINES_TO_RECOGNISE)
    return text.lstrip(b"\0 \r\n")[:2] == b'{"' and any(kind.recognises(each) for _, each in found)


def _plain_events(text: bytes, path: str) -> Iterator[Session]:
    """What `zstdcat` or `curt export` makes of one or more logs."""
    sessions: list[list[bytes]] = []
    for line in filter(None, (line.strip() for line in text.split(b"\n"))):
        if not sessions or line.startswith(b'{"type":"header"'):
            sessions.append([])
        sessions[-1].append(line)
    return (parse_lines(lines, path) for lines in sessions)


def _read_zip(data: bytes, path: str) -> Contents:
    """Entries are read in memory, so their names never reach the file system."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise CurtError(f"{path} is a damaged zip: {error}") from None
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
    if len(entries) > limits.ZIP_ENTRIES:
        raise CurtError(f"{path} has more than the limit of {limits.ZIP_ENTRIES:,} entries")
    if sum(entry.file_size for entry in entries) > limits.UNPACKED_BYTES:
        raise limits.too_large(f"{path}, unpacked,", limits.UNPACKED_BYTES)
    contents = Contents([])
    for entry in entries:
        try:
            with archive.open(entry) as file:
                session = read_conversation(file.read(entry.file_size), entry.filename)
        except CurtError as error:
            contents.problems.append(f"skipped: {error.message}")
        except (
            zipfile.BadZipFile,
            zlib.error,
            RuntimeError,
            EOFError,
            OSError,
            ValueError,
        ) as error:
            contents.problems.append(f"skipped: {entry.filename}: {error}")
        else:
            session.path = path
            contents.sessions.append(session)
    return contents
