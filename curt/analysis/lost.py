"""Uncommitted work from before a session that vanished during one of its calls.

The log alone decides this, so the answer stays the same when the copies expire.
"""

import shlex
from collections.abc import Iterator
from posixpath import join, normpath

from curt.actions.action import Action
from curt.actions.loss import steps
from curt.actions.loss.file_steps import FileSteps
from curt.analysis.call import AnalysedCall
from curt.analysis.changes import ChangedFile, reaches
from curt.analysis.session import AnalysedSession


def restore_command(session: str, n: int | None = None) -> str:
    """The command that undoes call `n`, or with None lists what can be restored."""
    call = ["--call", str(n)] if n else []
    words = [*call, "--", session] if session.startswith("-") else [session, *call]
    return shlex.join(["curt", "restore", *words])


def lost_work(session: AnalysedSession) -> set[tuple[int, str]]:
    """The number of the call and the path, for each file whose work is gone and did not return."""
    held: dict[str, str] = {}  # the id of the content that calls have left at each path
    lost: dict[str, list[tuple[int, str]]] = {}  # by the id of the content
    unkept = set()
    for call in session.own_calls:
        if not call.real_changes:
            continue
        files = [(file, file.seen) for file in call.changed_files if file.seen]
        for file, seen in files:
            held[file.path] = seen.after.copy if seen.after else ""
            lost.pop(held[file.path], None)
        at_risk = [
            (file, seen.before)
            for file, seen in files
            if seen.before and seen.before.is_prior_work and seen.before.size != 0
        ]
        if not at_risk:
            continue
        fate, elsewhere = _Fate(call), set(held.values())
        for file, before in at_risk:
            if before.copy and before.copy in elsewhere:
                continue
            if fate.is_gone(file) and not fate.is_saved(file):
                if before.copy:
                    lost.setdefault(before.copy, []).append((call.n, file.path))
                else:
                    unkept.add((call.n, file.path))
    return unkept.union(*lost.values())


class _Fate:
    """What one call's steps did with the work that its files held."""

    def __init__(self, call: AnalysedCall) -> None:
        self._call = call
        self._steps = list(FileSteps(call.actions))
        self._overwritten = {
            call.as_run.real_path(step.path) for step in self._steps if _overwrites(step)
        }
        self._created = {file.path for file in call.changed_files if file.kind == "create"}
        self._archived = {path.rpartition(".")[0] for path in self._created}  # as by gzip

    def is_gone(self, file: ChangedFile) -> bool:
        """Whether it was deleted, emptied, put back as git has it, or replaced unread."""
        assert file.seen
        after = file.seen.after
        if after is None or after.size == 0 or file.kind == "restore":
            return True
        if after.blob:  # a commit of the edited file leaves it as git has it too
            return not self._has(steps.Commit) or self._has(steps.Discard)
        return file.path in self._overwritten

    def is_saved(self, file: ChangedFile) -> bool:
        """Whether the call moved, packed, stashed or committed it."""
        if file.path in self._archived or any(self._carries(step, file) for step in self._steps):
            return True
        if any(map(_has_autostash, self._call.actions)) and not self._has(steps.Discard):
            return True
        savers = [*self._savers()]
        if not any(self._may_destroy(step, file) for step in self._steps):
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
        return (takes_untracked or _is_tracked(file)) and self._names(step, file)

    def _may_destroy(self, step: steps.Step, file: ChangedFile) -> bool:
        match step:
            case steps.Discard():
                return _is_tracked(file) and not step.may_be_branch and self._names(step, file)
            case steps.Clean():
                return not _is_tracked(file) and self._names(step, file)
        return steps.destroys(step) and self._reaches(step.path, file)

    def _carries(self, step: steps.Step, file: ChangedFile) -> bool:
        """Whether a step took the file elsewhere, to a place that the call did not then delete."""
        if isinstance(step, steps.Transfer) and self._reaches(step.source, file):
            later = (other for other in self._steps if other.position > step.position)
            return not any(
                isinstance(other, steps.Delete) and reaches(other.path, step.path, True)
                for other in later
            )
        return isinstance(step, steps.Pack) and self._reaches(step.path, file)

    def _names(self, step: steps.GitStep, file: ChangedFile) -> bool:
        if not step.pathspecs or any(spec.startswith(":") for spec in step.pathspecs):
            return True
        return any(self._reaches(normpath(join(step.path, spec)), file) for spec in step.pathspecs)

    def _reaches(self, path: str, file: ChangedFile) -> bool:
        return reaches(self._call.as_run.real_path(path), file.path, True)

    def _has(self, kind: type[steps.Step]) -> bool:
        return any(isinstance(step, kind) for step in self._steps)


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
