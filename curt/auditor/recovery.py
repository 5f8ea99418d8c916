"""A file as it was before a call: from a copy, from git, or from the text that the session saw."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from curt.analysis.call import AnalysedCall
from curt.analysis.changes import ChangedFile, is_glob, reaches
from curt.analysis.session import analyse
from curt.analysis.texts import CUT_BY_CURT, KnownText, path_read_by, text_after, text_read_by
from curt.auditor.wanted import FOLDER_KINDS
from curt.errors import CurtError
from curt.model.calls import Write
from curt.model.events import PLACEHOLDER
from curt.model.files import FileChange, FileState
from curt.model.session import Session
from curt.model.site import is_within
from curt.store.copies import Copies
from curt.store.store import Store
from curt.support.checkouts import top_of
from curt.support.git import Git, GitError

Origin = Literal["copy", "git", "session"]

UNSEEN = FileState(not_kept="the hook did not look at it")
_GIT_SECONDS = 30
_GIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Version(Struct):
    """All that a file held at one moment, and how that is known."""

    data: bytes  # of a link, its target
    origin: Origin
    source: int  # the call that shows it
    mode: int | None = None  # None if it is not known
    is_link: bool = False
    is_redacted: bool = False
    is_cut: bool = False
    has_mode_of_git: bool = False  # which says only whether the file can be run
    copy: str = ""  # the id of the file's true bytes, if the hook saw them
    warnings: list[str] = []


class PastFiles:
    """The files that a session's calls changed. All paths are real ones, on this machine.

    If the project is not where it was, git is asked in the checkout that holds `moved_to`.
    """

    def __init__(self, session: Session, store: Store, moved_to: str = "") -> None:
        self.session = analyse(session)
        self.store = store
        self.copies = Copies(store)
        self._recorded_project = self.session.site.project
        self.project = self._real_project()
        self._moved_to = moved_to
        self._gits: dict[str, Git] = {}
        self._fetched: dict[tuple[str, str], bytes] = {}  # by path and id
        self._changed: dict[int, tuple[dict[str, ChangedFile], list[ChangedFile]]] = {}
        self._trees: dict[tuple[str, str], dict[str, FileState]] = {}

    def changes(self, call: AnalysedCall) -> list[FileChange]:
        """What a call did to each file. A side that the hook did not see is `UNSEEN`."""
        if call.changed and not call.changed.gap:
            return call.changed.changes
        if call.outcome == "refused" and not call.changed:
            return []
        kept = self.session.kept_before(call)
        found = {
            change.path: replace(change, before=kept.get(change.path, change.before))
            for change in self._suggested(call)
        }
        seen = call.changed.changes if call.changed else self._unreported(call, kept)
        return [*(found | {change.path: change for change in seen}).values()]

    def before(self, call: AnalysedCall, path: str, state: FileState) -> Version:
        """A file just before a call, where `state` is what the log says of it then.

        If that is not known, this raises an error that says why.
        """
        try:
            return self.version(state, path, call.n)
        except CurtError as error:
            why_not_kept = error.message
        try:
            found = self._from_session(call, path)
        except CurtError:
            if state != UNSEEN:
                raise CurtError(why_not_kept) from None
            if committed := self._last_committed(call, path):
                return committed
            raise
        if state != UNSEEN:
            found.mode = state.mode
            found.warnings.insert(0, why_not_kept)
        return found

    def version(self, state: FileState, path: str, n: int = 0) -> Version:
        """Either side of a change, from its copy or from git. Raises an error if it is gone."""
        if not (state.copy or state.blob):
            raise CurtError(f"no copy was kept: {state.not_kept}")
        if not state.blob:
            return kept_version(self.copies, state, n)
        kept = None
        with suppress(CurtError):
            kept = kept_version(self.copies, state, n) if state.copy else None
        if kept and not kept.is_redacted:
            return kept
        try:
            data = self._from_git(state, path)
        except CurtError:
            if kept:
                return kept
            raise
        found = Version(data, "git", n, state.mode, state.is_link)
        found.has_mode_of_git = state.size is None  # the hook never saw the file itself
        if state.size not in (None, len(data)):
            found.warnings.append("git gives it with other line endings than it had")
        return found

    def fetch(self, changes: Iterable[FileChange]) -> None:
        """Ask git for the versions of many files at once, which saves three processes for each."""
        wanted: dict[Git, list[tuple[str, str, str]]] = {}
        for change in changes:
            if change.before and _GIT_ID.fullmatch(change.before.blob):
                with suppress(GitError):
                    git, name = self._git_for(change.path)
                    wanted.setdefault(git, []).append((change.path, name, change.before.blob))
        for git, files in wanted.items():
            with suppress(GitError):
                plain = git.unconverted([name for _, name, _ in files])
                blobs = git.blobs([id for _, name, id in files if name in plain])
                for path, name, id in files:
                    if name in plain and id in blobs:
                        self._fetched[path, id] = blobs[id]

    def holds(self, state: FileState, path: str, data: bytes) -> bool | None:
        """Whether `data` is what a file held in this state. None if that cannot be told."""
        if state.copy:
            return self.copies.id_of(data) == state.copy
        if state.blob:
            if _blob_id(data, len(state.blob)) == state.blob:
                return True
            with suppress(CurtError):
                return data == self._from_git(state, path)
        return False if state.size not in (None, len(data)) else None

    def real(self, path: str) -> str:
        """A path that a call named, with the links above the project resolved."""
        if self.project and is_within(path, self._recorded_project):
            return self.project + path[len(self._recorded_project) :]
        return path

    def _real_project(self) -> str:
        """The project's path with no link in it, as the hook found that or as it is now."""
        for call in self.session.calls:
            if call.kept and call.kept.project:
                return call.kept.project
        project = self._recorded_project
        return os.path.realpath(project) if project[:1] == "/" and "\0" not in project else project

    def _suggested(self, call: AnalysedCall) -> Iterator[FileChange]:
        """The changes that the call's own text suggests. A folder or a glob gives its files."""
        for file in call.changed_files:
            if file.seen:
                continue
            path, is_recursive = self.real(file.path), file.kind in FOLDER_KINDS
            after = None if file.kind == "delete" else UNSEEN
            if file.after is not None:
                data = file.after.encode()
                after = FileState(blob=_blob_id(data, 40), size=len(data))  # only to compare with
            if file.kind == "create" and isinstance(call.decoded, Write):
                yield FileChange(path, None, after)
                continue
            inside = []
            if is_recursive or is_glob(path):
                seen = (path for path, n in self._first_seen.items() if n < call.n)
                known = {*seen, *self._tree_before(call, self.project + "/.")}
                inside = sorted(other for other in known if reaches(path, other, is_recursive))
            for name in inside or [path]:
                is_new = file.kind == "create" and self._first_seen.get(name, 0) >= call.n
                yield FileChange(name, None if is_new else UNSEEN, after)

    @cached_property
    def _first_seen(self) -> dict[str, int]:
        """For each file that a call read or wrote, the number of the first such call."""
        seen = {}
        for call in reversed(self.session.calls):
            paths = [file.path for file in call.changed_files if file.kind not in FOLDER_KINDS]
            for path in filter(None, [*paths, path_read_by(call)]):
                seen[self.real(path)] = call.n
        return seen

    def _unreported(self, call: AnalysedCall, kept: dict[str, FileState]) -> Iterator[FileChange]:
        """For a call whose end is not on record: the kept files that were different later."""
        open_files = dict(kept)
        unlisted: dict[str, FileState] = {}  # by the next look, so committed or gone by then
        for later in self.session.calls[call.n :]:
            if covered := [path for path in open_files if later.kept and later.kept.covers(path)]:
                then = self.session.kept_before(later)
                for path in filter(then.__contains__, covered):
                    was, now = open_files.pop(path), then[path]
                    if (was.copy, was.mode, was.size) != (now.copy, now.mode, now.size):
                        yield FileChange(path, was, now, also_by="person")
                unlisted |= {path: open_files.pop(path) for path in covered if path not in then}
        for path, state in (unlisted | open_files).items():
            if not self._is_still(state, path):
                after = UNSEEN if os.path.lexists(path) else None
                yield FileChange(path, state, after, also_by="person")

    def _is_still(self, state: FileState, path: str) -> bool:
        try:
            if os.path.islink(path):
                return bool(self.holds(state, path, os.readlink(os.fsencode(path))))
            if not os.path.isfile(path) or state.size not in (None, os.path.getsize(path)):
                return False
            if not (state.copy or state.blob):
                return True
            with open(path, "rb") as file:
                return bool(self.holds(state, path, file.read()))
        except (OSError, ValueError):
            return False

    def _from_git(self, state: FileState, path: str) -> bytes:
        """A blob as it lay on the disk. Its size then, if known, says whether git converted it."""
        if (path, state.blob) in self._fetched:
            return self._fetched[path, state.blob]
        try:
            if not _GIT_ID.fullmatch(state.blob):
                raise GitError
            git, name = self._git_for(path)
            stored = git.blob(state.blob)
            if state.is_link or state.size == len(stored):
                return stored
            if used := git.filter_of(name):
                hint = "`git restore` runs it"
                raise CurtError(
                    f"git keeps it through the filter `{used}`, which curt never runs", hint
                )
            return git.checked_out(state.blob, name)
        except GitError:
            raise CurtError("it was committed, but git does not have that version here") from None

    def _git_for(self, path: str) -> tuple[Git, str]:
        """The checkout that holds a path, and the path's name in it."""
        if self._moved_to and not os.path.isdir(self.project) and is_within(path, self.project):
            path = self._moved_to + path[len(self.project) :]
        top = top_of(os.path.dirname(path))
        if top is None or not is_within(path, top):
            raise GitError("it is in no checkout")
        if top not in self._gits:
            self._gits[top] = _git_in(top)
        return self._gits[top], os.path.relpath(path, top)

    def _tree_before(self, call: AnalysedCall, path: str) -> dict[str, FileState]:
        """The files of the last commit before a call, in the checkout that holds `path`."""
        try:
            git, name = self._git_for(path)
            commit = git.ask("rev-list", "-1", f"--before=@{call.ts // 1000}", "HEAD", "--")
            top = os.path.normpath(path + "/.." * (name.count("/") + (name != ".")))
            if (top, commit) not in self._trees:
                listing = git.ask("ls-tree", "-r", "-z", "--full-tree", commit)
                self._trees[top, commit] = {
                    f"{top}/{name}": FileState(
                        blob=blob, mode=int(mode, 8) & 0o777, is_link=mode == "120000"
                    )
                    for mode, blob, name in re.findall(r"(\d+) blob (\w+)\t([^\0]+)", listing)
                }
        except GitError:
            return {}
        return self._trees[top, commit]

    def _last_committed(self, call: AnalysedCall, path: str) -> Version | None:
        """The last resort. It is none if the committed text is known not to be what was lost."""
        changes = (
            (other, file)
            for other in self.session.calls[: call.n]
            for file in self._changes_reaching(other, path)
        )
        if any(other is not call or file.kind == "restore" for other, file in changes):
            return None
        if not (state := self._tree_before(call, path).get(path)):
            return None
        found = self.version(state, path, call.n)
        found.warnings = ["this is the last commit before the call, without any uncommitted work"]
        return found

    def _changes_reaching(self, call: AnalysedCall, path: str) -> list[ChangedFile]:
        if call.n not in self._changed:  # a call can be seen to change thousands of files
            seen = {self.real(file.path): file for file in call.changed_files if file.seen}
            self._changed[call.n] = seen, [file for file in call.changed_files if not file.seen]
        seen, suggested = self._changed[call.n]
        if path in seen:
            return [seen[path]]
        return [f for f in suggested if reaches(self.real(f.path), path, f.kind in FOLDER_KINDS)]

    def _from_session(self, call: AnalysedCall, path: str) -> Version:
        """What the client reported, or else the last whole read or write, with the edits since."""
        reported = [file.before for file in self._changes_reaching(call, path)]
        if reported and reported[0] is not None:
            text, source, warnings = reported[0], call.n, []
        else:
            known = self._known_before(call, path)
            text, source, warnings = known.text, known.source.n, _doubts_about(known, call)
        if cut := CUT_BY_CURT.search(text):
            warnings.append(f"the text was cut: {int(cut[1]):,} bytes of its middle are missing")
        found = Version(text.encode(), "session", source, is_cut=bool(cut), warnings=warnings)
        found.is_redacted = bool(re.search(PLACEHOLDER, text))
        return found

    def _known_before(self, call: AnalysedCall, path: str) -> KnownText:
        known: KnownText | None = None
        why = "no earlier call of this session read or wrote all of it"
        for earlier in self._calls_by_time:
            if earlier is call:
                break
            if (read := path_read_by(earlier)) and self.real(read) == path:
                known = text_read_by(earlier) or known
            for file in self._changes_reaching(earlier, path):
                if known:
                    why = f"call {earlier.n} changed it in a way that is not recorded"
                is_named = self.real(file.path) == path
                known = text_after(earlier, file, file.path if is_named else path, known)
        if known is None:
            raise CurtError(f"what it held before call {call.n} is not known: {why}")
        return known

    @cached_property
    def _calls_by_time(self) -> list[AnalysedCall]:
        return sorted(self.session.calls, key=lambda call: call.ts)


def kept_version(copies: Copies, state: FileState, n: int = 0) -> Version:
    """A file from its copy. Raises an error if that is gone."""
    copy = copies.get(state.copy)
    if copy.gone:
        raise CurtError(f"its copy is gone: {copy.gone}")
    return Version(
        copy.data, "copy", n, state.mode, state.is_link, copy.is_redacted, copy=state.copy
    )


def committed(path: str) -> bytes:
    """A file as it is in today's last commit, or nothing."""
    if top := top_of(os.path.dirname(path)):
        with suppress(GitError):
            return _git_in(top).blob(f"HEAD:{os.path.relpath(path, top)}")
    return b""


def _git_in(top: str) -> Git:
    return Git(top, top, os.environ, lambda: _GIT_SECONDS)


def _blob_id(data: bytes, digits: int) -> str:
    algorithm = "sha1" if digits == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest()


def _doubts_about(known: KnownText, call: AnalysedCall) -> list[str]:
    since = f", with the edits since then ({known.edits})" if known.edits else ""
    doubts = [
        f"call {call.n} did not record what it replaced. This is the file as of call"
        f" {known.source.n}{since}, and it may have changed in ways that no call shows"
    ]
    if known.source.command and not known.was_written:
        doubts.append("it is what `cat` printed, and the client may have trimmed its ends")
    elif known.source.command and re.search(r"[$`\\]", known.text):
        doubts.append("the shell may have expanded parts of it")
    return doubts
