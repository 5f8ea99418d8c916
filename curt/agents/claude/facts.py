"""What Claude Code's transcripts say of git: each line names a branch, and nothing more."""

from collections.abc import Iterator

from curt.model.events import Activity, Call, Facts
from curt.support.codec import Json, text_of


class Branches:
    """Gives each call its line's branch, and the session that of its first event."""

    def __init__(self) -> None:
        self._has_begun = False

    def mark(self, event: Activity, line: Json) -> Iterator[Activity]:
        """The event, after the session's facts if it is the first."""
        named = text_of(line.get("gitBranch"))
        branch = None if named in ("", "HEAD") else named  # detached, or no repository
        if isinstance(event, Call):
            event.branch = branch
        if branch and not self._has_begun and not event.subagent:
            yield Facts(event.ts, branch, origin=event.origin)
        self._has_begun = True
        yield event
