"""What Claude Code's transcripts say of git: each line names a branch, and nothing more.

It is the project's branch even after a `cd` into another checkout, and it lags behind a switch.
"""

from collections.abc import Iterator

from curt.agents.branches import may_switch
from curt.model.events import Activity, Call, Facts, Result
from curt.support.codec import Json, text_of

_LAG_MS = 2000


class BranchTracker:
    """Gives the session the branch of its first line, and a call that of its own if it is sure."""

    def __init__(self) -> None:
        self._project = ""
        self._switching: set[str] = set()  # calls under way
        self._settled_at = 0

    def mark(self, event: Activity, line: Json) -> Iterator[Activity]:
        """The event, after the session's facts if it is the first."""
        named = text_of(line.get("gitBranch"))
        branch = None if named in ("", "HEAD") else named  # detached, or no repository
        if not self._project and (cwd := text_of(line.get("cwd"))):
            self._project = cwd
            if branch and not event.subagent:
                yield Facts(event.ts, branch, origin=event.origin)
        if isinstance(event, Call):
            is_settled = not self._switching and event.ts >= self._settled_at
            # A subagent's file begins in its worktree, if it has one, and not in the project.
            is_apart = event.subagent and "worktrees" in event.cwd
            if is_settled and event.cwd == self._project and not is_apart:
                event.branch = branch
            if may_switch(event):
                self._switching.add(event.id)
        elif isinstance(event, Result) and event.call in self._switching:
            self._switching.remove(event.call)
            self._settled_at = event.ts + _LAG_MS
        yield event
