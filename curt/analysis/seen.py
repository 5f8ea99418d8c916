"""The changes that the hook saw on the disk, set against those that a call's text suggests.

Where the hook looked, what it saw is the truth. The text still says which step made a change,
and it is all there is for build output, temporary files and whatever else the hook passes over.
"""

from collections.abc import Iterator
from functools import cached_property
from posixpath import dirname
from typing import TYPE_CHECKING

from msgspec.structs import replace

from curt.actions.action import FILE_NAMES, Action
from curt.actions.loss.rebuildable import is_rebuildable
from curt.actions.nesting import outer_positions
from curt.analysis.changes import Change, is_glob, reaches
from curt.model.files import FileChange
from curt.model.site import is_within

if TYPE_CHECKING:
    from curt.analysis.call import AnalysedCall

# Subcommands of git that put committed files in the checkout.
_CHECKS_OUT = {
    *("checkout", "switch", "pull", "merge", "rebase", "reset", "stash", "cherry-pick"),
    *("revert", "am", "bisect", "sparse-checkout", "worktree", "submodule"),
}
_ALSO_WRITES = {"apply", "clean", "restore", "rm", "mv"}
# Programs that change no file unless the command line shows which.
_NAMES_ITS_FILES_TEXT = """
    cd pushd popd echo printf true false : test [ [[ set export exit sleep pwd date which
    cat ls head tail wc grep rg sort uniq cut tr tee diff jq mkdir touch chmod
    sed awk rm cp mv ln
"""
_NAMES_ITS_FILES = set(_NAMES_ITS_FILES_TEXT.split())


class SeenChanges:
    """One call's changes, for a call that the hook looked before and after."""

    def __init__(self, call: "AnalysedCall") -> None:
        self._call = call
        self._request = call.as_run
        self._by_path = {self._path_of(change): change for change in call.suggested}
        self._globs = [path for path in self._by_path if is_glob(path)]

    def merged(self) -> list[Change]:
        """What the hook saw, and what the text suggests of other places, in order of step."""
        changes, confirmed = [], set()
        for seen in self._call.real_changes or ():
            path = self._in_project(seen.path)
            suggestions = [*self._reaching(path)]
            confirmed |= set(map(self._path_of, suggestions))
            last = max(suggestions, key=lambda change: change.step, default=None)
            changes.append(self._change(seen, path, last))
        for change in self._call.suggested:
            path = self._path_of(change)
            if not (path and path in confirmed) and not self._was_looked_for(change):
                changes.append(change)
        return sorted(changes, key=lambda change: change.step)

    def _change(self, seen: FileChange, path: str, suggested: Change | None) -> Change:
        names = FILE_NAMES["write" if seen.after else "delete"]
        if suggested is None:
            action = Action("file", names, path, by=self._likely_step)
            return Change(self._likely_step, action, seen=seen, is_by_git=self._is_by_git(seen))
        action = replace(suggested.action, names=names, path=path, real=None, is_glob=False)
        if suggested.op != action.op or self._path_of(suggested) != path:
            action = replace(action, added=(), removed=(), traits=frozenset())
        return Change(suggested.step, action, suggested.is_restore, seen)

    def _reaching(self, path: str) -> Iterator[Change]:
        """The suggested changes to a file, to a folder above it, or to a glob that fits either."""
        yield from (self._by_path[glob] for glob in self._globs if reaches(glob, path, True))
        while path != dirname(path):
            if path in self._by_path:
                yield self._by_path[path]
            path = dirname(path)

    def _was_looked_for(self, change: Change) -> bool:
        """Whether the hook would have seen this change, had it been made."""
        call = self._call
        if not call.kept or not call.changed or call.kept.gap or call.changed.gap:
            return False
        if call.went_to_background or "background" in change.action.unproven:
            return False
        folder = call.doer_of(change.action).folder or self._request.cwd
        path = self._path_of(change) or change.action.outline or folder
        if not call.site.is_absolute(path):
            path = folder
        holding = [root for root in self._roots if is_within(path, root)]
        if not holding:
            return False
        names = path[len(dirname(min(holding, key=len))) + 1 :].split("/")
        return not any(is_rebuildable(name, "untracked") for name in names[1:])

    @cached_property
    def _roots(self) -> list[str]:
        return [*map(self._in_project, self._call.kept.roots)] if self._call.kept else []

    @cached_property
    def _likely_step(self) -> int:
        """The step that made the changes which no step names: the last one that could have.

        A test run is blamed only if nothing else could be.
        """
        call = self._call
        able = [step for step, action in enumerate(call.actions) if may_write_unnamed(action)]
        able = sorted(able + [change.step for change in call.suggested if not change.action.path])
        wrappers = {call.actions[step].by for step in able}
        others = [step for step in able if step not in wrappers and not self._is_testing(step)]
        tests = [step for step in able if "test" in call.tags[step]]
        return (others or tests or able or [0])[-1]

    def _is_testing(self, step: int) -> bool:
        way = (step, *outer_positions(self._request, step))
        return any("test" in self._call.tags[at] for at in way)

    @cached_property
    def _checks_out(self) -> bool:
        return any(git_verb(action) in _CHECKS_OUT for action in self._call.actions)

    def _is_by_git(self, seen: FileChange) -> bool:
        return self._checks_out and all(side.blob for side in (seen.before, seen.after) if side)

    def _path_of(self, change: Change) -> str:
        return self._request.real_path(change.action.path) if change.action.path else ""

    def _in_project(self, real: str) -> str:
        """A real path, in which the project keeps its own name, even if that is a link."""
        kept = self._call.kept
        if kept and kept.project and is_within(real, kept.project):
            return self._call.site.project + real[len(kept.project) :]
        return real


def git_verb(action: Action) -> str | None:
    command = action.command
    if command and command.program == "git":
        return command.operands[0].text if command.operands else ""
    return None


def may_write_unnamed(action: Action) -> bool:
    """Whether a command may change files that its command line does not show."""
    if action.kind != "command":
        return False
    if (verb := git_verb(action)) is not None:
        return verb in _CHECKS_OUT | _ALSO_WRITES
    if action.command and action.command.program == "gh":
        return any(word.text == "checkout" for word in action.command.operands[:2])
    return not action.command or action.command.program not in _NAMES_ITS_FILES
