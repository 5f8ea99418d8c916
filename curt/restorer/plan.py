"""Work out what a restore would do to each file, do it, and keep what undoes it."""

import json
import os
import stat
from functools import partial
from typing import Literal

import msgspec
from msgspec import Struct

from curt.auditor.recovery import UNSEEN, Origin, Version, committed, kept_version
from curt.auditor.replaced import about_placeholders
from curt.errors import CurtError, describe
from curt.model.files import FileState
from curt.model.site import is_within
from curt.redaction import contents
from curt.restorer import disk
from curt.restorer.disk import File
from curt.restorer.places import Places
from curt.restorer.wishes import Wish
from curt.store.copier import Copier
from curt.store.copies import Copies
from curt.store.store import Store
from curt.support import limits
from curt.support.places import state_folder

_ELSEWHERE = "move it away, or use --to"


class Step(Struct):
    """What a restore does about one file."""

    path: str
    # `same` needs nothing, `leave` is none of this restore's business, and `skip` is a failure.
    action: Literal["create", "replace", "same", "leave", "skip"]
    origin: Origin | None = None
    is_exact: bool = False  # these are known to be the very bytes that the file had
    placeholder_lines: tuple[int, ...] = ()
    has_changed_since: bool | None = None  # None if that cannot be told
    notes: list[str] = []


class Report(Struct):
    files: list[Step] = []
    is_done: bool = False  # if not, this is only what would be done
    undo: str | None = None  # the id for `--undo`, if anything was replaced


class _Replaced(Struct):
    """A file that a restore replaced. Ids are in groups, which no pattern for a secret fits."""

    path: str
    copy: str
    mode: int
    is_link: bool
    written: str  # the id of what took its place


class _UndoRecord(Struct):
    """It is stored as a copy, so it expires and is removed along with those that it names."""

    session: str
    replaced: list[_Replaced]


class Plan:
    """A restore that has not been made yet."""

    def __init__(self, store: Store, session: str) -> None:
        self.report = Report()
        self._store = store
        self._session = session
        self._copies = Copies(store)
        self._redactor = store.read_only_redactor()
        self._largest_copy = store.redaction().copy_file_mb * limits.MIB
        self._writes: list[tuple[Step, File, File | None]] = []  # each with what it replaces

    @property
    def size(self) -> int:
        """How many files it would write."""
        return len(self._writes)

    def add(self, wish: Wish, places: Places | None = None) -> None:
        """Plan for one file. With no `places`, it is one that the user has agreed to before."""
        step = Step(wish.path, "leave")
        if wish.load is None:
            if not os.path.lexists(wish.path) or (places and places.to):
                return
            step.notes = ["it was not there before, and curt deletes nothing"]
        elif places and places.is_outside_and_unnamed(wish.path):
            step.notes = ["it is outside the project: name it to restore it"]
        else:
            try:
                step.path = places.destination(wish.path) if places else wish.path
                version = wish.load()
                if places and version.origin != "copy":
                    places.check_unproven(step.path)
                self._plan_write(step, wish, version)
            except (CurtError, OSError) as error:
                _skip(step, error)
        self.report.files.append(step)

    def carry_out(self) -> None:
        """Keep all that will be replaced, and only then write."""
        self._keep_replaced()
        for step, file, replaced in self._writes:
            if step.action != "skip":
                try:
                    disk.write(step.path, file, replaced)
                except (CurtError, OSError, ValueError) as error:
                    _skip(step, error)
        self.report.is_done = True
        if not any(step.action == "replace" for step in self.report.files):
            self.report.undo = None

    def _plan_write(self, step: Step, wish: Wish, version: Version) -> None:
        for own in (self._store.root, state_folder()):
            if is_within(step.path, os.path.realpath(own)):
                raise CurtError("it is one of curt's own files")
        found = disk.read(step.path)
        data = version.data
        if version.is_redacted:
            data = self._with_secrets(data, step.path, _data_at(wish.path), _data_at(step.path))
        file = File(data, _mode_for(version, found), version.is_link)
        step.origin, step.is_exact = (
            version.origin,
            version.origin != "session" and not version.warnings,
        )
        if version.is_redacted and self._copies.id_of(data) != version.copy:
            if found and version.copy == self._copies.id_of(found.data):
                file = file._replace(data=found.data)
            else:
                step.placeholder_lines = contents.placeholder_lines(data)
                step.is_exact = False
        if found and file.is_like(found):
            step.action = "same"
        else:
            if found:
                self._check_replaceable(found, file, step.path, version)
            step.action = "replace" if found else "create"
            if found or step.path == wish.path:
                step.has_changed_since = _has_changed(found, wish)
            step.notes += wish.notes
            self._writes.append((step, file, found))
        step.notes += version.warnings
        if step.placeholder_lines:
            step.notes.append(about_placeholders(step.placeholder_lines))

    def _with_secrets(self, data: bytes, path: str, *others: bytes) -> bytes:
        """Put back each secret that git or one of the other versions of the file still holds."""
        for other in {committed(path), *others}:
            data = contents.refilled(data, other, self._redactor, path)
        return data

    def _check_replaceable(self, found: File, file: File, path: str, version: Version) -> None:
        if version.is_cut:
            raise CurtError("the session's text lacks the middle of the file", "use --to")
        if len(found.data) > self._largest_copy:
            raise CurtError("the file there is too large to keep a copy of", _ELSEWHERE)
        self._check_undo(contents.redacted(found.data, self._redactor, path), found, file, path)

    def _check_undo(self, kept: bytes | None, found: File, file: File, path: str) -> None:
        """The store holds no secret, so an undo must find each one in the restored file or git."""
        if kept == found.data:
            return
        if kept is None or self._with_secrets(kept, path, file.data) != found.data:
            raise CurtError("the file there may hold a secret, so no copy is kept", _ELSEWHERE)

    def _keep_replaced(self) -> None:
        record = _UndoRecord(self._session, [])
        replacing = [(step, file, found) for step, file, found in self._writes if found]
        if not replacing:
            return
        with Copier(self._store, self._session, even_if_off=True) as copier:
            for step, file, found in replacing:
                try:
                    record.replaced.append(self._kept(copier, step.path, found, file))
                except CurtError as error:
                    _skip(step, error)
            data = json.dumps(msgspec.to_builtins(record)).encode()  # a path need not be UTF-8
            kept = copier.keep_bytes(data, "restore.json")
        if self._copies.get(kept.id).data != data:
            why = kept.left_out or "a file's name holds a secret"
            message = f"nothing was written, since it could not have been undone: {why}"
            raise CurtError(message, "--to DIR writes elsewhere")
        for id in (kept.id, *(_ungrouped(file.copy) for file in record.replaced)):
            self._flush(id)
        self.report.undo = kept.id

    def _flush(self, id: str) -> None:
        """Wait until a copy is on the disk, since it is about to be the only one."""
        if found := self._copies.find(id):
            with open(found[0], "rb") as file:
                os.fsync(file.fileno())

    def _kept(self, copier: Copier, path: str, found: File, file: File) -> _Replaced:
        """Keep a file that is about to be replaced, and read the copy back."""
        kept = copier.keep_bytes(found.data, path, found.mode)
        copy = self._copies.get(kept.id)
        if why := kept.left_out or copy.gone:
            raise CurtError(f"the file there cannot be kept: {why}", _ELSEWHERE)
        self._check_undo(copy.data, found, file, path)
        written = _grouped(self._copies.id_of(file.data))
        return _Replaced(path, _grouped(kept.id), found.mode, found.is_link, written)


def plan_to_undo(store: Store, id: str) -> Plan:
    """The plan that puts back what an earlier restore replaced."""
    copies = Copies(store)
    stored = copies.get(id)
    try:
        record = msgspec.convert(json.loads(stored.data), _UndoRecord)
    except ValueError:
        why = stored.gone or "that is the id of a file"
        raise CurtError(f"there is no restore `{id}` to undo: {why}") from None
    plan = Plan(store, record.session)
    for file in record.replaced:
        state = FileState(_ungrouped(file.copy), mode=file.mode, is_link=file.is_link)
        holds = partial(_has_id, copies, _ungrouped(file.written))
        plan.add(Wish(file.path, partial(kept_version, copies, state), UNSEEN, holds, []))
    return plan


def _mode_for(version: Version, found: File | None) -> int:
    """Permissions that are not on record stay as they are, or are those of any new file."""
    if version.mode is not None and not version.has_mode_of_git:
        return version.mode & disk.PERMISSIONS
    mode = found.mode if found and not found.is_link else disk.usual_mode()
    if version.mode is None or not (version.mode ^ mode) & stat.S_IXUSR:
        return mode
    return mode | (mode & 0o444) >> 2 if version.mode & stat.S_IXUSR else mode & ~0o111


def _has_id(copies: Copies, id: str, data: bytes) -> bool:
    return copies.id_of(data) == id


def _has_changed(found: File | None, wish: Wish) -> bool | None:
    """Whether a file is no longer as the calls left it."""
    if found is None or wish.left_as is None:
        return (found is None) != (wish.left_as is None)
    holds = wish.holds(found.data)
    return None if holds is None else not holds


def _data_at(path: str) -> bytes:
    try:
        found = disk.read(path)
    except (CurtError, OSError):
        return b""
    return found.data if found else b""


def _skip(step: Step, error: Exception) -> None:
    step.action = "skip"
    if isinstance(error, CurtError):
        step.notes = [f"{error.message}: {error.hint}" if error.hint else error.message]
    else:
        step.notes = [describe(error)]


def _grouped(id: str) -> str:
    return bytes.fromhex(id).hex(":", 2)


def _ungrouped(id: str) -> str:
    return id.replace(":", "")
