"""The files that two sessions treated differently."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec import Struct

from curt.actions.action import Action, Trait
from curt.analysis.call import AnalysedCall
from curt.analysis.changes import Change
from curt.analysis.session import AnalysedSession
from curt.differ.pairing import PROJECT, CallPair, normaliser
from curt.model.calls import FileOp, Read, Search
from curt.model.files import FileState
from curt.model.site import Site
from curt.support.codec import to_json

_SEVERITY: list[FileOp] = ["read", "write", "delete"]
_NAME = re.compile(r"\\.|([\w.-]+)")


class FileDifference(Struct):
    """A file, and the most that each side did to it."""

    path: str
    a: FileOp | None
    b: FileOp | None


class FinalEdit(Struct):
    """A side's last edit of a file that the other did not make, or else simply its last."""

    n: int
    op: FileOp
    text: str  # what it wrote or, if the call does not show that, the command that wrote it
    edits: int  # how many there were since the file was last replaced whole


class EditDifference(Struct):
    """A file whose edits differ. A side that left it alone is None."""

    path: str
    a: FinalEdit | None
    b: FinalEdit | None


class _Edit(NamedTuple):
    """A change as it is compared: without the paths and ids that differ between any two runs."""

    op: FileOp
    text: str
    replaced: str


_Edits = dict[_Edit, int]  # each with the number of its call, in order


def compare_files(
    a: AnalysedSession, b: AnalysedSession, unequal: Sequence[CallPair]
) -> tuple[list[FileDifference], list[EditDifference]]:
    """The files that the sessions as a whole treat differently.

    It starts from the unequal calls, and from those that were seen to change files: the same
    script need not do the same thing twice.
    """
    ours = _FileUse(a, {side.call.n for side, _ in unequal if side} | _seen_to_change(a))
    theirs = _FileUse(b, {side.call.n for _, side in unequal if side} | _seen_to_change(b))
    paths = sorted({*ours.ops, *theirs.ops, *ours.writes, *theirs.writes})
    if not paths:
        return [], []
    names = {(_NAME.findall(path) or [""])[-1] for path in paths}
    ours.add_calls_naming(names)
    theirs.add_calls_naming(names)
    files = (FileDifference(path, ours.ops.get(path), theirs.ops.get(path)) for path in paths)
    by_git = {path for path in paths if ours.is_only_gits(path) and theirs.is_only_gits(path)}
    edits = (
        _edit_difference(path, ours, theirs) for path in sorted(paths, key=by_git.__contains__)
    )
    return [file for file in files if file.a != file.b], list(filter(None, edits))


def _seen_to_change(session: AnalysedSession) -> set[int]:
    return {call.n for call in session.calls if call.real_changes}


def _edit_difference(path: str, a: "_FileUse", b: "_FileUse") -> EditDifference | None:
    ours, theirs = a.edits_of(path), b.edits_of(path)
    is_same = _is_same_content(a.last_state(path), b.last_state(path), a.account == b.account)
    if is_same or (is_same is None and ours.keys() == theirs.keys()):
        return None
    return EditDifference(path, _final(ours, theirs), _final(theirs, ours))


def _is_same_content(a: FileState | None, b: FileState | None, is_one_store: bool) -> bool | None:
    """None if that cannot be told. The same content has another id in another store."""
    if a is None or b is None:
        return None
    if a.blob and b.blob:
        return a.blob == b.blob
    if a.copy and b.copy and (is_one_store or a.copy == b.copy):
        return a.copy == b.copy
    return False if None not in (a.size, b.size) and a.size != b.size else None


def _final(edits: _Edits, others: _Edits) -> FinalEdit | None:
    last = max(edits, key=lambda edit: (edit not in others, edits[edit]), default=None)
    return FinalEdit(edits[last], last.op, last.text, len(edits)) if last else None


def _may_name(call: AnalysedCall, names: set[str]) -> bool:
    return call.command is None or not names.isdisjoint(_NAME.findall(to_json(call.command)))


class _FileUse:
    """What some of a session's calls did to files. The rest need never be parsed."""

    def __init__(self, session: AnalysedSession, numbers: Iterable[int]) -> None:
        self.ops: dict[str, FileOp] = {}
        self._session = session
        self._normalise = normaliser(session)
        self._path = cache(partial(_shared_path, session.site, self._normalise))
        self.writes: dict[str, list[tuple[AnalysedCall, Change]]] = defaultdict(list)
        self.account = session.facts.machine, session.facts.user, session.header.home
        self._added: set[int] = set()
        self._reads: set[tuple[str, str, str]] = set()
        for n in sorted(numbers):
            self._add(session.calls[n - 1])

    def add_calls_naming(self, names: set[str]) -> None:
        """Add the other calls that may touch a file with one of these names."""
        for call in self._session.calls:
            if call.n not in self._added and _may_name(call, names):
                self._add(call)

    def edits_of(self, path: str) -> _Edits:
        """The edits of a file since it was last deleted or replaced whole."""
        edits: _Edits = {}
        for call, change in self._in_order(path):
            action = change.action
            is_whole = Trait.OVERWRITE in action.traits and bool(action.added)
            if is_whole or action.op == "delete":
                edits = {}
            edits[self._edit(call, action)] = call.n
        return edits

    def last_state(self, path: str) -> FileState | None:
        """What the last change left in a file, if the hook saw that."""
        changes = self._in_order(path)
        seen = changes[-1][1].seen if changes else None
        return seen.after if seen else None

    def is_only_gits(self, path: str) -> bool:
        return all(change.is_by_git for _, change in self.writes[path])

    def _in_order(self, path: str) -> list[tuple[AnalysedCall, Change]]:
        return sorted(self.writes[path], key=lambda write: write[0].n)

    def _edit(self, call: AnalysedCall, action: Action) -> _Edit:
        if action.op == "delete":
            return _Edit("delete", "", "")
        text = "\n".join(action.added)
        if not text and call.command:
            text = str(call.actions[action.by]) if action.by else call.command
        return _Edit("write", self._normalise(text), self._normalise("\n".join(action.removed)))

    def _add(self, call: AnalysedCall) -> None:
        self._added.add(call.n)
        if call.outcome == "refused" or self._is_read_again(call):
            return
        edits = call.edits
        edited = {edit.step for edit in edits}  # of a script's files, only these are worth listing
        for step, action in enumerate(call.actions):
            is_settled = call.changed is not None and action.op != "read"
            if (
                action.path
                and action.op
                and not is_settled
                and (step in edited or not action.source)
            ):
                self._note(self._path(action.path), action.op)
        for change in call.changes if call.changed else ():
            if change.action.path and (change.step in edited or not change.action.source):
                self._note(self._path(change.action.path), change.op)
        for edit in edits:
            if edit.action.path:
                self.writes[self._path(edit.action.path)].append((call, edit))

    def _note(self, path: str, op: FileOp) -> None:
        self.ops[path] = max(op, self.ops.get(path, "read"), key=_SEVERITY.index)

    def _is_read_again(self, call: AnalysedCall) -> bool:
        """Whether the call repeats an earlier read. Most calls do, and they add nothing."""
        read = call.as_run.decoded
        if not isinstance(read, Read | Search):
            return False
        key = call.event.cwd, read.path, read.globs if isinstance(read, Search) else ""
        is_known = key in self._reads
        self._reads.add(key)
        return is_known


def _shared_path(site: Site, normalise: Callable[[str], str], path: str) -> str:
    """A path as both sessions would write it."""
    return normalise(site.shorten(path)).replace(PROJECT, ".")
