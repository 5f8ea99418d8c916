"""Which files a restore is about, and the version of each that it should bring back."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from curt.analysis.call import AnalysedCall
from curt.auditor.recovery import UNSEEN, Origin, PastFiles, Version, kept_version
from curt.errors import CurtError
from curt.model.files import FileChange, FileState

_ALSO_BY = {
    "call": "another call ran at the same time, and may have made this change",
    "person": "you, or something other than this call, may have made this change",
}


class Wish(NamedTuple):
    """One file to bring back."""

    path: str
    load: Callable[[], Version] | None  # None if the file was not there. It may raise an error
    left_as: FileState | None  # how the calls left it
    holds: Callable[[bytes], bool | None]  # whether these are the bytes that they left
    notes: list[str]


class Restorable(Struct):
    """A file that a call changed or deleted, and where its earlier version is."""

    call: int
    path: str
    change: str  # `changed` or `deleted`
    origin: Origin | None
    problem: str | None = None  # why there is none


def wishes_for(
    files: PastFiles, calls: Sequence[AnalysedCall], is_wanted: Callable[[str], bool], staged: bool
) -> list[Wish]:
    """Each file as it was before the first of the calls to change it.

    With `staged`, it is the version that only git's index held then.
    """
    histories: dict[str, list[tuple[AnalysedCall, FileChange]]] = {}
    for call in calls:
        for change in files.changes(call):
            if is_wanted(change.path):
                histories.setdefault(change.path, []).append((call, change))
    files.fetch(history[0][1] for history in histories.values())
    wishes = []
    for path, history in sorted(histories.items()):
        changes = [change for _, change in history]
        before, after, notes = changes[0].before, changes[-1].after, _notes_on(changes)
        load = partial(files.before, history[0][0], path, before) if before else None
        if staged:
            if not (before and before.staged):
                continue
            load = partial(kept_version, files.copies, replace(before, copy=before.staged))
        elif before and before.staged:
            notes.append("git's index held another version, which --staged gives")
        wishes.append(Wish(path, load, after, partial(files.holds, after or UNSEEN, path), notes))
    return wishes


def _notes_on(changes: list[FileChange]) -> list[str]:
    notes = [note for doer, note in _ALSO_BY.items() if any(c.also_by == doer for c in changes)]
    for earlier, later in pairwise(changes):
        left, found = earlier.after or UNSEEN, later.before or UNSEEN
        if left.copy and found.copy and left.copy != found.copy:
            return [*notes, "it was also changed between the calls"]
    return notes


def restorable(files: PastFiles, is_wanted: Callable[[str], bool]) -> Iterator[Restorable]:
    for call in files.session.calls:
        for change in files.changes(call):
            if change.before is None or not is_wanted(change.path):
                continue
            row = Restorable(call.n, change.path, "changed" if change.after else "deleted", None)
            if files.copies.has(change.before.copy):
                row.origin = "copy"
            elif change.before.blob:
                row.origin = "git"
            else:
                try:
                    row.origin = files.before(call, change.path, change.before).origin
                except CurtError as error:
                    row.problem = error.message
            yield row
