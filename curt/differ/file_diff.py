"""The files that two sessions treated differently."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec import Struct

from curt.actions.action import Action, Trait
from curt.analysis.call import AnalysedCall
from curt.analysis.session import AnalysedSession
from curt.differ.pairing import PROJECT, CallPair, normaliser
from curt.model.calls import FileOp, Read, Search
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
    """The files that the unequal calls touch, if the sessions as a whole treat them differently."""
    ours = _FileUse(a, [side.call.n for side, _ in unequal if side])
    theirs = _FileUse(b, [side.call.n for _, side in unequal if side])
    paths = sorted({*ours.ops, *theirs.ops, *ours.writes, *theirs.writes})
    if not paths:
        return [], []
    names = {(_NAME.findall(path) or [""])[-1] for path in paths}
    ours.add_calls_naming(names)
    theirs.add_calls_naming(names)
    files = (FileDifference(path, ours.ops.get(path), theirs.ops.get(path)) for path in paths)
    edits = (_edit_difference(path, ours.edits_of(path), theirs.edits_of(path)) for path in paths)
    return [file for file in files if file.a != file.b], list(filter(None, edits))


def _edit_difference(path: str, ours: _Edits, theirs: _Edits) -> EditDifference | None:
    if ours.keys() == theirs.keys():
        return None
    return EditDifference(path, _final(ours, theirs), _final(theirs, ours))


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
        self.writes: dict[str, list[tuple[AnalysedCall, Action]]] = defaultdict(list)
        self._added: set[int] = set()
        self._reads: set[tuple[str, str, str]] = set()
        for n in numbers:
            self._add(session.calls[n - 1])

    def add_calls_naming(self, names: set[str]) -> None:
        """Add the other calls that may touch a file with one of these names."""
        for call in self._session.calls:
            if call.n not in self._added and _may_name(call, names):
                self._add(call)

    def edits_of(self, path: str) -> _Edits:
        """The edits of a file since it was last deleted or replaced whole."""
        edits: _Edits = {}
        for call, action in sorted(self.writes[path], key=lambda write: write[0].n):
            is_whole = Trait.OVERWRITE in action.traits and bool(action.added)
            if is_whole or action.op == "delete":
                edits = {}
            edits[self._edit(call, action)] = call.n
        return edits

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
            if action.path and (op := action.op) and (step in edited or not action.source):
                path = self._path(action.path)
                self.ops[path] = max(op, self.ops.get(path, "read"), key=_SEVERITY.index)
        for edit in edits:
            if edit.action.path:
                self.writes[self._path(edit.action.path)].append((call, edit.action))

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
