"""Find the files behind a user's name for a session: a path, the start of an id, or `last`.

A bundle stands for the logs in it.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from curt.agents.registry import AGENTS, all_transcripts, database_of, hooks_of
from curt.errors import CurtError
from curt.log import frames
from curt.log.read import is_log
from curt.sources.bundle import as_member, is_bundle, open_bundle, read_bytes
from curt.store.store import SUFFIX, Store, stem_of
from curt.support.files import StrPath, files_under

Value = TypeVar("Value")

_SESSION_ENDINGS = (".curt", ".jsonl", ".jsonl.zst", ".wranglebot")
_SET_ASIDE = (f"{SUFFIX}.torn-", f"{SUFFIX}.damaged-")
_NO_SESSIONS = ("journal.jsonl", "session_index.jsonl")  # a workflow's notes; Codex's names
_START_OF_AN_ID = re.compile(r"[0-9a-f]{4}[0-9a-f-]*|[a-z]{3}_[0-9a-f]{4}\w*")  # a UUID, or typed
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
    only: str = ""  # the one session that is wanted, if it is a database

    @property
    def is_expected(self) -> bool:
        """Whether the file ought to hold a session."""
        return self.kind in ("named", "listed")


class _Copy(NamedTuple):
    """One of a session's logs. The greatest is the longest and, of equals, the latest."""

    events: int
    bundled: float
    head: str
    path: str


def locate(
    names: Sequence[StrPath], store: Store, report: Callable[[str], None] | None = None
) -> list[Found]:
    """Like `locate_files`, with each bundle replaced by its logs."""
    found = locate_files(names, store)
    return _with_members(found, report) if names else found


def is_log_or_member(path: str) -> bool:
    return as_member(path) is not None or is_log(path)


def _with_members(files: list[Found], report: Callable[[str], None] | None) -> list[Found]:
    """Open the bundles. Of a session that is in one, only the longest log is kept."""
    found: list[Found] = []
    copies: dict[str, list[_Copy]] = {}  # by session
    for file in files:
        if not is_bundle(file.path):
            found.append(file)
            continue
        try:
            bundle = open_bundle(file.path)
            manifest = bundle.manifest
        except CurtError as error:
            if file.kind == "named":
                raise CurtError(f"{file.path}: {error.message}", error.hint) from None
            if report:
                report(f"skipped: {file.path}: {error.message}")
            continue
        if report and (added := bundle.added()):
            report(f"skipped: {file.path}: files that are not in its manifest, such as {added[0]}")
        for log in manifest.logs:
            path = f"{file.path}/{log.file}"
            found.append(Found(path, "listed"))
            copy = _Copy(log.events, manifest.created.timestamp(), log.head, path)
            copies.setdefault(log.session, []).append(copy)
    if not copies:
        return found
    for path, *_ in found:
        if stem_of(path) in copies and is_log(path):  # a loose log of a bundled session
            with suppress(CurtError, OSError):
                log_now = frames.scan(read_bytes(path))
                copy = _Copy(len(log_now.lines), float("inf"), log_now.head.hash.hex(), path)
                copies[stem_of(path)].append(copy)
    shorter = {path for logs in copies.values() for path in _all_but_the_longest(logs, report)}
    return distinct(file for file in found if file.path not in shorter)


def _all_but_the_longest(copies: list[_Copy], report: Callable[[str], None] | None) -> list[str]:
    """The logs of one session that another makes needless. One that it does not is reported."""
    longest, *rest = sorted(copies, reverse=True)
    if not rest:
        return []
    try:
        data = read_bytes(longest.path)
        lines = frames.scan(data).lines if report else []
    except (CurtError, OSError):  # reading it will say so, and the next best stands in
        return _all_but_the_longest(rest, report)
    for copy in rest:
        is_same = copy.head == longest.head
        if report and not is_same and _head_of(lines[: copy.events]) != copy.head:
            report(f"{longest.path} is read in place of {copy.path}, but does not continue it")
    return [copy.path for copy in rest]


def _head_of(lines: list[bytes]) -> str:
    return frames.Head().after(lines).hash.hex()


def locate_files(names: Sequence[StrPath], store: Store) -> list[Found]:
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
    if os.path.exists(name) or as_member(name):
        return [Found(name, "named")]
    return [Found(_log_inside(name, store) or _stored_log(name, store), "named")]


def _log_inside(name: str, store: Store) -> str | None:
    """The log that `PLACE/ID` means, where the place is a bundle or a folder."""
    place, id = os.path.split(name)
    # Only what looks like an id is searched for, or any mistyped path would search its folder.
    is_in_folder = os.path.isdir(place) and _START_OF_AN_ID.fullmatch(id)
    if not is_in_folder and not is_bundle(place):
        return None
    logs = {stem_of(path): path for path, *_ in locate([place], store) if path.endswith(SUFFIX)}
    if match := logs.get(id) or starting_with(id, logs):
        return match
    hint = f"`curt ls {place} --format json` gives each session's path"
    raise CurtError(f"no log in {place} has a name that starts with `{id}`", hint)


def _walk(top: str) -> Iterator[Found]:
    for path in files_under(top, _SKIPPED_FOLDERS):
        name = os.path.basename(path)
        if os.path.isdir(path):
            yield Found(path, "listed")  # it cannot be opened, and reading it will say so
        elif not os.path.isfile(path) or any(mark in name for mark in _SET_ASIDE):
            continue
        elif (name.endswith(_SESSION_ENDINGS) and name not in _NO_SESSIONS) or is_bundle(path):
            yield Found(path, "listed")
        elif _may_be_a_session(path):
            yield Found(path, "possible")


def _may_be_a_session(path: str) -> bool:
    """Whether a file starts like JSON or a zip, and soon shows a sign of some known format."""
    signs = [b"curtis-conversation", b".curt"]
    signs += [sign for transcripts in all_transcripts() for sign in transcripts.SIGNS]
    signs += [f'"{hooks_of(agent).IDENTIFYING_FIELDS[0]}"'.encode() for agent in AGENTS]
    if database_of(path):
        return True
    try:
        with open(path, "rb") as file:
            head = file.read(4096)
    except OSError:
        return False
    return head.lstrip(b"\xef\xbb\xbf")[:1] in b"{P" and any(sign in head for sign in signs)


def _companions(found: list[Found]) -> Iterator[Found]:
    for file in found:
        if file.kind == "named" and file.path.endswith((".json", ".jsonl", ".jsonl.zst")):
            for transcripts in all_transcripts():
                paths = transcripts.companions(Path(file.path))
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
    if match := starting_with(name, {stem_of(path): path for path in logs}):
        return match
    raise CurtError(
        f"{name}: no such file, and no session id in {store.root} starts like that",
        "`curt ls` lists the sessions",
    )


def starting_with(name: str, by_id: Mapping[str, Value]) -> Value | None:
    """The value for the one session whose id starts with `name`."""
    matches = [id for id in by_id if name and id.startswith(name.removesuffix(SUFFIX))]
    if len(matches) > 1:
        shown = ", ".join(matches[:3]) + (", ..." if len(matches) > 3 else "")
        raise CurtError(f"`{name}` is the start of {len(matches)} session ids: {shown}")
    return by_id[matches[0]] if matches else None
