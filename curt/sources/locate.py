"""Find the files behind a user's name for a session: a path, the start of an id, or `last`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from curt.agents.registry import AGENTS, hooks_of, transcripts_of
from curt.errors import CurtError
from curt.store.store import SUFFIX, Store
from curt.support.files import StrPath, files_under

_SESSION_ENDINGS = (".curt", ".jsonl", ".jsonl.zst", ".wranglebot")
_SET_ASIDE = (f"{SUFFIX}.torn-", f"{SUFFIX}.damaged-")
_NO_SESSIONS = ("journal.jsonl", "session_index.jsonl")  # a workflow's notes; Codex's names
_SKIPPED_FOLDERS = {".git", ".venv", "node_modules", "tool-results", "__pycache__"}


class Found(NamedTuple):
    """A file, and how it was found.

    named: the user gave it, so failing to read it is an error.
    listed: it is in the store, or has a session's file ending, so a failure is a warning.
    possible: it is in a folder that the user gave, and starts like a session.
    companion: it lies beside a named transcript, and may hold more of the same session.
    """

    path: str
    kind: Literal["named", "listed", "possible", "companion"]

    @property
    def is_expected(self) -> bool:
        """Whether the file ought to hold a session."""
        return self.kind in ("named", "listed")


def locate(names: Sequence[StrPath], store: Store) -> list[Found]:
    """The files that these names stand for or, with no names, the whole store."""
    if not names:
        return [Found(path, "listed") for path in store.logs()]
    found = [file for name in names for file in _locate(os.fspath(name), store)]
    return distinct([*found, *_companions(found)])


def distinct(found: Iterable[Found]) -> list[Found]:
    """Each file once, however many paths lead to it."""
    by_file: dict[str, Found] = {}
    for file in found:
        by_file.setdefault(os.path.realpath(file.path), file)
    return list(by_file.values())


def _locate(name: str, store: Store) -> list[Found]:
    if os.path.isdir(name):
        return list(_walk(name))
    return [Found(name if os.path.exists(name) else _stored_log(name, store), "named")]


def _walk(top: str) -> Iterator[Found]:
    for path in files_under(top, _SKIPPED_FOLDERS):
        name = os.path.basename(path)
        if os.path.isdir(path):
            yield Found(path, "listed")  # it cannot be opened, and reading it will say so
        elif not os.path.isfile(path) or any(mark in name for mark in _SET_ASIDE):
            continue
        elif name.endswith(_SESSION_ENDINGS) and name not in _NO_SESSIONS:
            yield Found(path, "listed")
        elif _may_be_a_session(path):
            yield Found(path, "possible")


def _may_be_a_session(path: str) -> bool:
    """Whether a file starts like JSON or a zip, and soon shows a sign of some known format."""
    signs = [b"curtis-conversation", b".curt"]
    for agent in AGENTS:  # its transcripts, and a file of its payloads
        signs += [
            *transcripts_of(agent).SIGNS,
            f'"{hooks_of(agent).IDENTIFYING_FIELDS[0]}"'.encode(),
        ]
    try:
        with open(path, "rb") as file:
            head = file.read(4096)
    except OSError:
        return False
    return head.lstrip(b"\xef\xbb\xbf")[:1] in b"{P" and any(sign in head for sign in signs)


def _companions(found: list[Found]) -> Iterator[Found]:
    for file in found:
        if file.kind == "named" and file.path.endswith((".jsonl", ".jsonl.zst")):
            for agent in AGENTS:
                paths = transcripts_of(agent).companions(Path(file.path))
                yield from (Found(str(path), "companion") for path in sorted(paths))


def _stored_log(name: str, store: Store) -> str:
    """The log in the store with this id or start of an id, or the `last` one."""
    exact = store.log_path(name)
    if name != "last" and os.path.isfile(exact) and os.path.getsize(exact):
        return exact  # without listing the store, since thousands of ids may be named
    logs = store.logs()
    if name == "last":
        if not logs:
            hint = "`curt import` brings in your history, and `curt init` sets up the hook"
            raise CurtError(f"there are no sessions in {store.root}", hint)
        return max(logs, key=lambda path: os.stat(path).st_mtime_ns)
    stems = {os.path.basename(path).removesuffix(SUFFIX): path for path in logs}
    matches = [stem for stem in stems if name and stem.startswith(name.removesuffix(SUFFIX))]
    if len(matches) > 1:
        shown = ", ".join(matches[:3]) + (", ..." if len(matches) > 3 else "")
        raise CurtError(f"`{name}` is the start of {len(matches)} session ids: {shown}")
    if not matches:
        raise CurtError(
            f"{name}: no such file, and no session id in {store.root} starts like that",
            "`curt ls` lists the sessions",
        )
    return stems[matches[0]]
