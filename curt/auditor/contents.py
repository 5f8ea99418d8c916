"""What the files of a seen change held, from the store's copies or from git, to be looked at.

Only the terminal and the local viewer use this. An export is made from the log alone.
"""

from typing import NamedTuple

from curt.analysis.changes import ChangedFile, diff_of
from curt.auditor.recovery import PastFiles
from curt.errors import CurtError
from curt.model.files import FileState
from curt.model.session import Session
from curt.redaction.contents import redacted
from curt.store.store import Store
from curt.support.codec import decode_text

_MOST_BYTES = 1 << 20


class FileDiff(NamedTuple):
    """The hunks of one change, or why there are none."""

    hunks: str | None
    why_not: str | None = None


def diff_in_log(file: ChangedFile) -> FileDiff:
    hunks = diff_of(file)
    return FileDiff(hunks, None if hunks else "the call does not show the text")


class Contents:
    """Reads the sides of one session's changes. All that it gives is redacted."""

    def __init__(self, session: Session, store: Store) -> None:
        self._store = store
        self._past = PastFiles(session, store)

    def diff(self, file: ChangedFile) -> FileDiff:
        """The real diff if both sides are still there, and else what the call shows."""
        if not (seen := file.seen):
            return diff_in_log(file)
        try:
            before, after = (self.text(side, seen.path) for side in (seen.before, seen.after))
        except CurtError as error:
            hunks = diff_of(file)
            return FileDiff(hunks, None if hunks else error.message)
        if hunks := diff_of(ChangedFile(file.path, file.kind, before, after)):
            return FileDiff(hunks)
        if seen.before and seen.after and seen.before.mode != seen.after.mode:
            return FileDiff(None, f"its mode went from {seen.before.mode:o} to {seen.after.mode:o}")
        return FileDiff(None, "no line differs" if before else "it is empty")

    def text(self, state: FileState | None, path: str) -> str:
        """One side as text, which is empty if there was no file. An error says why it is not."""
        if state is None:
            return ""
        if not state.copy and not state.blob:
            raise CurtError(f"not kept: {state.not_kept}")
        try:
            data = self._past.version(state, path).data
        except (CurtError, OSError):
            where = "git does not have it here" if state.blob else self._why_gone(state)
            raise CurtError(f"not kept: {where}") from None
        if len(data) > _MOST_BYTES:
            raise CurtError("it is too large to compare")
        # A copy was redacted when it was made.
        clean = redacted(data, self._store.read_only_redactor(), path) if state.blob else data
        if clean is None or "\0" in (text := decode_text(clean, "replace")):
            raise CurtError("it is a binary file")
        return text

    def _why_gone(self, state: FileState) -> str:
        return self._past.copies.get(state.copy).gone or "its copy cannot be read"
