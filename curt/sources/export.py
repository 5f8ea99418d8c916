"""`curt export`: sessions in forms that other tools read."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain, count, islice
from pathlib import Path
from typing import IO

from curt.errors import CurtError
from curt.model import events
from curt.model.session import Session
from curt.sources.conversation import standard
from curt.sources.conversation.write import as_conversation
from curt.sources.output_file import open_output
from curt.store.store import file_stem
from curt.support.files import make_private_folder

File = tuple[str, bytes]  # its name and its content


def _jsonl(session: Session) -> File:
    lines = session.lines or map(events.encode, [session.header, *session.events])
    return f"{file_stem(session.id)}.jsonl", b"".join(line + b"\n" for line in lines)


def _conversation(session: Session) -> File:
    document = as_conversation(session)
    return standard.file_name(document["conversation"]), standard.serialise(document)


_WRITERS: dict[str, Callable[[Session], File]] = {"jsonl": _jsonl, "conversation": _conversation}


def export(sessions: Iterable[Session], form: str, target: Path | IO[bytes]) -> int:
    """Write to a stream, a file, a `.zip` or a folder. Returns the number of sessions."""
    files = _named_apart(map(_WRITERS[form], sessions))
    first = list(islice(files, 2))
    if not first:
        return 0
    files = chain(first, files)
    fits_one_file = form == "jsonl" or len(first) == 1
    if not isinstance(target, Path):
        if not fits_one_file:
            raise CurtError("a conversation file holds one session", "give -o a folder or a .zip")
        return _concatenate(files, target)
    if target.suffix == ".zip":
        with _create(target) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files:
                archive.writestr(name, data)
            return len(archive.namelist())
    if fits_one_file and target.suffix and not target.is_dir():
        with _create(target) as file:
            return _concatenate(files, file)
    if target.suffix in (".curt", ".json") and not target.is_dir():
        raise CurtError("a conversation file holds one session", "give -o a folder or a .zip")
    written = 0
    for name, data in files:
        with _create(target / name) as file:
            file.write(data)
        written += 1
    return written


def _concatenate(files: Iterable[File], stream: IO[bytes]) -> int:
    """Write the files one after another. Returns how many there were."""
    written = 0
    for _, data in files:
        stream.write(data)
        written += 1
    return written


def _named_apart(files: Iterable[File]) -> Iterator[File]:
    """The files, with a number added to any name that is taken already."""
    taken: set[str] = set()
    for name, data in files:
        stem, _, suffix = name.rpartition(".")
        names = chain([name], (f"{stem}-{number}.{suffix}" for number in count(2)))
        free = next(choice for choice in names if choice.lower() not in taken)
        taken.add(free.lower())
        yield free, data


def _create(path: Path) -> AbstractContextManager[IO[bytes]]:
    make_private_folder(str(path.parent))
    return open_output(path)
