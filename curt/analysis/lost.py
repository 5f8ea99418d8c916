"""Uncommitted work from before a session that vanished during one of its calls.

The log alone decides this, so the answer stays the same when the copies expire.
"""

import posixpath
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from posixpath import join, normpath

from msgspec.structs import replace

from curt.actions.action import Action
from curt.actions.loss import steps
from curt.actions.loss.file_steps import FileSteps
from curt.analysis.call import AnalysedCall
from curt.analysis.changes import ChangedFile, reaches
from curt.analysis.seen import git_verb, may_write_unnamed
from curt.analysis.session import AnalysedSession
from curt.model.files import FileChange, FileState
from curt.model.site import is_within

_MOST_NAMED = 3


def restore_command(session: str, n: int | None = None, paths: Sequence[str] = ()) -> str:
    """The command that undoes call `n`, or with None lists what can be restored."""
    call = ["--call", str(n)] if n else []
    words = [*call, "--", session] if session.startswith("-") else [session, *call]
    return shlex.join(["curt", "restore", *words, *paths])


def paths_to_name(lost: Sequence[str], project: str) -> list[str]:
    """What a restore must be given, since it writes outside the project only where it is told."""
    outside = [path for path in lost if not is_within(path, project)]
    inside = [project] if 0 < len(outside) < len(lost) else []
    if len(outside) > _MOST_NAMED:
        folder = posixpath.dirname(posixpath.commonprefix(outside))
        outside = outside if is_within(project, folder) else [folder]
    return inside + outside


def lost_work(session: AnalysedSession) -> set[tuple[int, str]]:
    """The number of the call and the path, for each file whose work is gone and did not return."""
    trail = _Trail(session)
    for call in session.own_calls:
        if call.real_changes:
            trail.follow(call)
    return set().union(*trail.lost.values())


class _Trail:
    """Follows older work from file to file, by the ids of their contents."""

    def __init__(self, session: AnalysedSession) -> None:
        self.lost: dict[str, set[tuple[int, str]]] = defaultdict(set)  # by the id, if it has one
        self._session = session
        self._held: dict[str, str] = {}  # the id of what calls have left at each path
        self._changed_in: dict[str, int] = {}  # the last call that changed each path
        self._spares: set[str] = set()  # files that the session made, such as backups
        self._away: set[str] = set()  # the ids of older work that left its file, as for a stash
        self._returned: set[str] = set()  # the files that such work came to
        self._steps_of = cache(lambda call: list(FileSteps(call.actions)))

    def follow(self, call: AnalysedCall) -> None:
        files = [(file, file.seen) for file in call.changed_files if file.seen]
        at_risk = [
            (file, seen.before.copy)
            for file, seen in files
            if seen.before and self._holds_older_work(file.path, seen.before)
        ]
        for file, seen in files:
            self._note(file.path, seen)
        if at_risk:
            self._settle(call, at_risk)
        self._changed_in |= {file.path: call.n for file, _ in files}

    def _holds_older_work(self, path: str, state: FileState) -> bool:
        is_older = state.is_prior_work or (path in self._returned and not state.blob)
        return is_older and state.size != 0 and path not in self._spares

    def _note(self, path: str, seen: FileChange) -> None:
        content = self._held[path] = seen.after.copy if seen.after else ""
        if any(side is None or side.blob for side in (seen.before, seen.after)):
            self._returned.discard(path)
        if content in self._away:
            self.lost.pop(content, None)
            self._returned.add(path)
            self._spares.discard(path)
        elif seen.before is None:
            self._spares.add(path)

    def _settle(self, call: AnalysedCall, at_risk: list[tuple[ChangedFile, str]]) -> None:
        fate = _Fate(call, [*self._staged_before(call), *self._steps_of(call)])
        holders = {content: path for path, content in self._held.items() if content}
        for file, content in at_risk:
            if not fate.is_gone(file):
                continue
            if content in holders:
                self._spares.discard(holders[content])  # it is the only one now
                self._returned.add(holders[content])
                continue
            if content:
                self._away.add(content)
            if not fate.is_saved(file) and not self._was_provided_for(call, file):
                self.lost[content].add((call.n, file.path))

    def _staged_before(self, call: AnalysedCall) -> Iterator[steps.Step]:
        """Each `git add` of the calls since the last commit, as if this call began with them."""
        if not any(isinstance(step, steps.Commit | steps.Stash) for step in self._steps_of(call)):
            return
        for other in reversed(self._session.calls[: call.n - 1]):
            for step in reversed(self._steps_of(other) if other.outcome == "ok" else []):
                if isinstance(step, steps.Commit):
                    return
                if isinstance(step, steps.Add):
                    yield replace(step, position=0)

    def _was_provided_for(self, call: AnalysedCall, file: ChangedFile) -> bool:
        """Whether an earlier call packed the file as it was, or read one that is now rewritten."""
        assert file.seen
        after, earlier = file.seen.after, self._session.calls[: call.n - 1]
        if after and after.size and not after.blob and not after.is_link and file.kind != "restore":
            actions = (action for other in earlier for action in other.actions)
            if any(action.op == "read" and action.path == file.path for action in actions):
                return True
        since = earlier[self._changed_in.get(file.path, 0) :]
        return any(
            _archives(other, step, file)
            for other in since
            if other.outcome == "ok"
            for step in self._steps_of(other)
        )


class _Fate:
    """What one call's steps did with the work that its files held."""

    def __init__(self, call: AnalysedCall, its_steps: list[steps.Step]) -> None:
        self._call = call
        self._steps = its_steps
        real_path, actions = call.as_run.real_path, call.actions
        self._overwritten = {real_path(step.path) for step in its_steps if _overwrites(step)}
        created = (file.path for file in call.changed_files if file.kind == "create")
        self._compressed = {path.rpartition(".")[0] for path in created}  # as by gzip
        self._passed_on = {  # as by `cat a >> b`: the size of `b`, by the path of `a`
            real_path(source.path): change.seen.after.size or 0
            for change in call.changes
            if change.seen and change.seen.after
            for source in (actions[at] for at in change.action.fed_by)
            if source.op == "read" and source.path and source.path != change.action.path
        }
        self._is_git_alone = all(
            action.command and action.command.program == "git"
            for action in actions
            if may_write_unnamed(action)
        )

    def is_gone(self, file: ChangedFile) -> bool:
        """Whether it was deleted, emptied, put back as git has it, or overwritten."""
        assert file.seen
        after = file.seen.after
        if after is None or after.size == 0 or file.kind == "restore":
            return True
        if after.blob:  # a commit of the edited file leaves it as git has it too
            return not self._has(steps.Commit) or self._has(steps.Discard)
        return file.path in self._overwritten

    def is_saved(self, file: ChangedFile) -> bool:
        """Whether the call moved, packed, stashed or committed it."""
        assert file.seen and file.seen.before
        size = file.seen.before.size or 1
        if file.path in self._compressed or self._passed_on.get(file.path, 0) >= size:
            return True
        if any(self._carries(step, file) for step in self._steps):
            return True
        if any(map(_has_autostash, self._call.actions)) and not self._has(steps.Discard):
            return True
        savers = [*self._savers()]
        if self._is_git_alone and not any(self._may_destroy(step, file) for step in self._steps):
            return bool(savers)  # nothing else can have taken it away
        return any(self._takes(step, file) for step in savers)

    def _savers(self) -> Iterator[steps.GitStep]:
        """The stashes that the call left standing, its commits, and what it staged for those."""
        for at, step in enumerate(self._steps):
            later = {type(other) for other in self._steps[at + 1 :]}
            match step:
                case steps.Stash() if not later & {steps.DropStash, steps.Unstash}:
                    yield step
                case steps.Commit():
                    yield step
                case steps.Add() if later & {steps.Commit, steps.Stash}:
                    yield step

    def _takes(self, step: steps.GitStep, file: ChangedFile) -> bool:
        """Whether a stash, a commit or an add takes in a file, before any step destroys it."""
        assert file.seen
        earlier = (other for other in self._steps if other.position < step.position)
        if any(self._may_destroy(other, file) for other in earlier):
            return False
        if isinstance(step, steps.Commit) and not step.takes_edits:
            return False
        takes_untracked = isinstance(step, steps.Stash | steps.Add) and step.untracked
        return (takes_untracked or _is_tracked(file)) and _names(self._call, step, file)

    def _may_destroy(self, step: steps.Step, file: ChangedFile) -> bool:
        match step:
            case steps.Discard():
                return (
                    _is_tracked(file) and not step.may_be_branch and _names(self._call, step, file)
                )
            case steps.Clean():
                return not _is_tracked(file) and _names(self._call, step, file)
        return steps.destroys(step) and self._reaches(step.path, file)

    def _carries(self, step: steps.Step, file: ChangedFile) -> bool:
        """Whether a step took the file elsewhere, to a place that the call did not then delete."""
        if isinstance(step, steps.Transfer) and self._reaches(step.source, file):
            later = (other for other in self._steps if other.position > step.position)
            deleted = [other.path for other in later if isinstance(other, steps.Delete)]
            has_failed = step.moves and any(self._reaches(path, file) for path in deleted)
            return not has_failed and not any(reaches(path, step.path, True) for path in deleted)
        return isinstance(step, steps.Pack) and self._reaches(step.path, file)

    def _reaches(self, path: str, file: ChangedFile) -> bool:
        return reaches(self._call.as_run.real_path(path), file.path, True)

    def _has(self, kind: type[steps.Step]) -> bool:
        return any(isinstance(step, kind) for step in self._steps)


def _names(call: AnalysedCall, step: steps.GitStep, file: ChangedFile) -> bool:
    """Whether a file is among those that a git command is given."""
    if not step.pathspecs or any(spec.startswith(":") for spec in step.pathspecs):
        return True
    paths = (call.as_run.real_path(normpath(join(step.path, spec))) for spec in step.pathspecs)
    return any(reaches(path, file.path, True) for path in paths)


def _archives(call: AnalysedCall, step: steps.Step, file: ChangedFile) -> bool:
    """Whether a step put a file in an archive, or its changes in a patch."""
    if isinstance(step, steps.Stash) and git_verb(call.actions[step.position]) == "diff":
        return _is_tracked(file) and _names(call, step, file)
    return isinstance(step, steps.Pack) and reaches(step.path, file.path, True)


def _overwrites(step: steps.Step) -> bool:
    """Whether a command replaces all of a file. A file tool's rewrite is an edit."""
    if isinstance(step, steps.Write):
        return step.replaces and not step.is_rewrite and not step.script
    return isinstance(step, steps.Transfer) and step.replaces


def _is_tracked(file: ChangedFile) -> bool:
    """Whether git put its own version in the file's place."""
    return bool(file.seen and file.seen.after and file.seen.after.blob)


def _has_autostash(action: Action) -> bool:
    return bool(action.command and "--autostash" in action.command.options)
