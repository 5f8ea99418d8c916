"""Read the sessions in one file, whose kind is recognised from its content."""

import io
import os
import zipfile
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from curt.agents import jsonl
from curt.agents.protocol import LineFormat
from curt.agents.registry import all_transcripts, database_of
from curt.errors import CurtError, describe
from curt.log import frames
from curt.log.read import is_log_data, open_log, parse_lines
from curt.model.profiles import moved_folders
from curt.model.session import Session
from curt.model.site import is_within
from curt.sources import payload_file
from curt.sources.bundle import ZIP_ERRORS, read_bytes
from curt.sources.conversation.read import read_conversation
from curt.sources.conversation.standard import MAGIC
from curt.support import limits
from curt.support.codec import decode_text
from curt.support.compression import unpack

_LINES_TO_RECOGNISE = 200


class Contents(Struct):
    """The sessions in a file, and the problems of the file as a whole."""

    sessions: list[Session]
    problems: list[str] = []
    is_transcript: bool = False  # whether an agent wrote it


def read_file(path: str, only: str = "") -> Contents:
    """The sessions in a file. They are not redacted: the caller must do that.

    Of an agent's database, `only` picks one session.
    """
    problems: list[str] = []
    try:
        if database := database_of(path):
            sessions = _with_moved_folders([*database.read(path, problems, only)], path)
            return Contents(sessions, problems, is_transcript=True)
        data = read_bytes(path)
    except OSError as error:
        raise CurtError(describe(error)) from None
    if data.startswith(b"PK"):
        return _read_zip(data, path)
    if not data:
        raise CurtError(f"{path} is empty")
    if is_log_data(data, path):
        return Contents([open_log(data, path)])
    if data.startswith(frames.ZSTD_MAGIC):
        data, _, damage = unpack(data, path)
        if damage:
            problems.append(damage)
    return _read_text(data, path, problems)


def _read_text(data: bytes, path: str, problems: list[str]) -> Contents:
    """Read exported log lines, a transcript, hook payloads or a conversation file."""
    # A transcript can be huge, so one that is plain JSON already is not copied.
    text = data if data.startswith(b"{") else decode_text(data, errors="replace").encode()
    whole_lines = jsonl.records(text[: limits.MIB], lambda fragment: False, [])
    first = [record for _, record in islice(whole_lines, _LINES_TO_RECOGNISE)]
    if first and first[0].get("type") == "header" and "format" in first[0]:
        return Contents([*_plain_events(text, path)], problems)
    formats: list[LineFormat] = [payload_file, *all_transcripts()]
    kind = next((form for form in formats if any(map(form.recognises, first))), None)
    if kind is None and (MAGIC.encode() in text or b'"conversation"' in text[:200]):
        if len(text) > limits.UNPACKED_BYTES:
            raise limits.too_large(path, limits.UNPACKED_BYTES)
        return Contents([read_conversation(data, path)])
    kind = kind or next((form for form in formats if _has_record(text, form)), None)
    if kind is None:
        raise CurtError(
            f"{path} is not a session" + "".join(f": {problem}" for problem in problems),
            "curt reads its own logs, conversation files, transcripts and hook payloads",
        )
    sessions = kind.read(jsonl.records(text, kind.recognises, problems), path)
    sessions = _with_moved_folders(sessions, path)
    return Contents(sessions, problems, is_transcript=kind is not payload_file)


def _with_moved_folders(sessions: list[Session], path: str) -> list[Session]:
    moved = moved_folders(os.environ)
    if any(is_within(os.path.abspath(path), folder) for folder in moved.values()):
        for session in sessions:  # it was written on this machine, whose folders we know
            session.header.moved = moved
    return sessions


def _has_record(text: bytes, kind: LineFormat) -> bool:
    """Whether the file is of this kind: the slow test, for huge or damaged first lines."""
    if not text.lstrip(b"\0 \r\n").startswith(b'{"'):
        return False
    records = islice(jsonl.records(text, kind.recognises, []), _LINES_TO_RECOGNISE)
    return any(kind.recognises(record) for _, record in records)


def _plain_events(text: bytes, path: str) -> Iterator[Session]:
    """The sessions in uncompressed log lines, as `zstdcat` or `curt export` writes them."""
    sessions: list[list[bytes]] = []
    for line in filter(None, (line.strip() for line in text.split(b"\n"))):
        if not sessions or line.startswith(b'{"type":"header"'):
            sessions.append([])
        sessions[-1].append(line)
    return (parse_lines(lines, path) for lines in sessions)


def _read_zip(data: bytes, path: str) -> Contents:
    """Read a zip of conversation files, in memory, so that no entry's name reaches the disk."""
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
        except ZIP_ERRORS as error:
            contents.problems.append(f"skipped: {entry.filename}: {error}")
        else:
            session.path = path
            contents.sessions.append(session)
    return contents
