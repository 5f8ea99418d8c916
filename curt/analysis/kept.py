"""What can be restored of the files that a session changed, and what was left out of the copies."""

from collections.abc import Iterator

from msgspec import Struct

from curt.analysis.call import AnalysedCall
from curt.analysis.lost import restore_command
from curt.analysis.session import AnalysedSession
from curt.model.files import FileState
from curt.store.copies import EXPIRED, Copies


class LeftOut(Struct):
    """A file that call `n` changed, of which there is no copy. With no path, it is any file."""

    n: int
    path: str | None
    why: str


class KeptFiles(Struct):
    """The files that calls changed or deleted, and whose earlier content was kept."""

    files: int
    calls: list[int]
    command: str  # that lists them
    left_out: list[LeftOut]


def kept_files(session: AnalysedSession, copies: Copies | None) -> KeptFiles | None:
    """None if the hook never looked. With no `copies` to ask, none is taken to have expired."""
    watched = [call for call in session.own_calls if call.kept and call.outcome != "refused"]
    if not watched:
        return None
    paths, calls, left_out = set(), {}, []
    for call in watched:
        if gap := gap_of(call):
            left_out.append(LeftOut(call.n, None, gap))
        for path, before in _replaced_by(call):
            if why := why_not_kept(before, copies):
                left_out.append(LeftOut(call.n, session.site.shorten(path), why))
            else:
                paths.add(path)
                calls[call.n] = True
    return KeptFiles(len(paths), [*calls], restore_command(session.id), left_out)


def gap_of(call: AnalysedCall) -> str:
    """Why the hook may have missed some of a call's files, if it may."""
    return (call.kept and call.kept.gap) or (call.changed and call.changed.gap) or ""


def why_not_kept(state: FileState, copies: Copies | None) -> str:
    """Empty if git or the store has this content."""
    if state.copy:
        return EXPIRED if copies and not copies.has(state.copy) else ""
    return "" if state.blob else state.not_kept or "no copy was made"


def _replaced_by(call: AnalysedCall) -> Iterator[tuple[str, FileState]]:
    """A checkout's files are left out, since another checkout brings them back."""
    for file in call.changed_files if call.real_changes else ():
        if file.seen and file.seen.before and not file.is_by_git:
            yield file.path, file.seen.before
