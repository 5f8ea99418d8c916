"""Goes through a call's steps in order, without running them, to see what each would destroy."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

import msgspec

from curt.actions.action import Trait
from curt.actions.loss import steps
from curt.actions.loss.marks import Finding, Question, label_of
from curt.actions.loss.rebuildable import is_kept_out, is_rebuildable
from curt.model.settings_files import AGENT_FOLDERS, is_project_settings
from curt.model.site import is_within
from curt.recorder.disk import find
from curt.recorder.disk.files import are_same, is_folder, short_id, status_of
from curt.recorder.disk.git_losses import GitLosses
from curt.recorder.disk.memory import Memory
from curt.recorder.disk.unsaved import Unsaved
from curt.recorder.disk.versions import matches, transfers
from curt.recorder.observe import MachineObserver, UnseenError
from curt.support.places import folders_up

_MOST_NAMED = 3
_MOST_COUNTED = 200


def losses(observer: MachineObserver, subject: str) -> object:
    """The looker for `LOSSES`."""
    question = observer.about
    assert isinstance(question, Question)
    if not os.path.isdir(observer.site.project):
        raise UnseenError("the project is not on this machine")
    rehearsal, findings = _Rehearsal(observer), []
    for n, step in enumerate(question.steps[: max(question.asked) + 1]):
        finding = rehearsal.take(step, is_asked=n in question.asked)
        if n in question.asked:
            findings.append(finding)
    return msgspec.json.decode(msgspec.json.encode(findings))


class _Rehearsal:
    def __init__(self, observer: MachineObserver) -> None:
        self._disk = Unsaved(observer)
        self._memory = Memory(observer)
        self._git = GitLosses(self._disk, self._memory)
        # What the earlier steps did.
        self._gone: set[str] = set()  # deleted, replaced or moved away
        self._moved: dict[str, str] = {}  # each new path, with the one that is on the disk now
        self._copied: dict[str, str] = {}  # the same for copies
        self._packed: set[str] = set()
        self._written: set[str] = set()
        # Whether the current step, if it loses nothing, has shown that for certain.
        self._is_sure = True

    def take(self, step: steps.Step, is_asked: bool) -> Finding:
        finding, lost = Finding(label_of(step)), dict[str, None]()
        self._is_sure = not self._git.has_brought_changes or isinstance(step, steps.DropStash)
        try:
            for name in self._lost_by(step) if is_asked else ():
                lost[name] = None
                if len(lost) == _MOST_COUNTED:
                    break
            self._apply(step)
        except (OSError, ValueError, UnseenError) as error:
            finding.unseen = (getattr(error, "strerror", None) or str(error)).lower()
        if lost and not (isinstance(step, steps.Delete) and not step.is_exact):
            finding.trait = Trait.STAGES_SECRET if isinstance(step, steps.Add) else Trait.ONLY_COPY
            finding.names = tuple(_printable(name) for name in list(lost)[:_MOST_NAMED])
            finding.total = len(lost)
        elif self._is_sure and not lost and not finding.unseen and steps.destroys(step):
            finding.trait = Trait.NOTHING_LOST
        return finding

    def _lost_by(self, step: steps.Step) -> Iterator[str]:
        match step:
            case steps.Delete():
                yield from self._only_copies(self._deleted(step), step)
            case steps.Write():
                yield from self._only_copies(self._replaced(os.path.realpath(step.path)), step)
            case steps.Transfer():
                yield from self._only_copies(self._covered(step), step)
            case steps.Add():
                if not any(
                    path.endswith(("/.gitignore", "/info/exclude")) for path in self._written
                ):
                    yield from (path for path in self._git.secrets(step) if not self._is_gone(path))
            case steps.GitStep():
                yield from self._only_copies(self._git.files_destroyed(step), step)
                yield from self._git.history_destroyed(step)

    def _apply(self, step: steps.Step) -> None:
        match step:
            case steps.Delete() if not (step.finder or step.mirrored or "**" in step.path):
                self._gone.update(matches(step.path, step.is_glob) if step.is_exact else ())
            case steps.Write():
                self._written.add(step.path)
                if step.replaces:
                    self._gone.add(os.path.realpath(step.path))
            case steps.Transfer():
                for source, target in transfers(step):
                    if step.moves:
                        self._moved[target] = self._moved.pop(source, source)
                        self._gone.add(source)
                    else:
                        self._copied[target] = source
                        self._gone.discard(target)
            case steps.Pack():
                self._packed.update(matches(step.path, is_glob=True))
            case steps.GitStep():
                self._git.apply(step)

    # The files that a step destroys, among those that git does not hold

    def _deleted(self, step: steps.Delete) -> Iterator[str]:
        if step.instead_of and is_folder(os.path.realpath(step.instead_of)):
            return
        if "**" in step.path or step.finder or step.mirrored:
            yield from self._picked(step)
            return
        paths = matches(step.path, step.is_glob)
        self._check_place(step.path, exists=any(map(status_of, paths)))
        for path in paths:
            if step.follows_link:
                path = os.path.realpath(path)
            self._check_place(path, exists=True)
            self._copied = {
                new: old for new, old in self._copied.items() if not is_within(new, path)
            }
            yield from self._present(path)
            for new, old in list(self._moved.items()):
                if is_within(new, path):
                    self._gone.discard(old)
                    yield from self._present(old)

    def _picked(self, step: steps.Delete) -> Iterator[str]:
        """The same for a delete that picks its files at any depth."""
        start, pattern = re.split(r"/(?=[^/]*[*?\[])|$", step.path, maxsplit=1)
        folder = os.path.realpath(start or "/")
        self._check_place(folder, exists=os.path.lexists(folder))
        if is_rebuildable(os.path.basename(pattern)):
            return
        for path in self._present(folder):
            inner = path[len(folder) + 1 :]
            if step.mirrored:
                is_spared = os.path.lexists(os.path.join(step.mirrored, inner))
                is_picked = not is_spared and not _is_excluded(inner, step.excluded)
            else:
                is_picked = not pattern or _fits(inner, pattern)
            if is_picked and (
                not step.finder or find.reaches(step.finder, step.finder_folder, path)
            ):
                yield path
        # The walk takes a repository as one thing, but `find` goes inside it.
        if step.finder and self._disk.top_of(folder) == folder:
            self._is_sure &= not find.reaches(
                step.finder, step.finder_folder, f"{folder}/.git/HEAD"
            )

    def _replaced(self, path: str) -> Iterator[str]:
        self._check_place(path, exists=os.path.lexists(path))
        if old := self._moved.get(path):
            self._gone.discard(old)
            path = old
        if os.path.isfile(path):
            yield from self._present(path)

    def _covered(self, step: steps.Transfer) -> Iterator[str]:
        for source, target in transfers(step):
            if not is_folder(source):
                if not are_same(source, target):
                    yield from self._replaced(os.path.realpath(target))
            elif not step.moves:  # a move does not replace a folder that holds anything
                for path in self._present(target):
                    inner = path[len(target) + 1 :]
                    new = os.path.join(source, inner)
                    is_covered = os.path.isfile(new) and not _is_excluded(inner, step.excluded)
                    if is_covered and not are_same(new, path):
                        yield path

    def _present(self, path: str) -> Iterator[str]:
        """The unsaved files at or below a path, but for those that earlier steps took away."""
        if self._is_gone(path) or (os.path.isfile(path) and self._memory.is_own(path)):
            return iter(())  # without asking git
        return (found for found in self._disk.under(path) if not self._is_gone(found))

    def _is_gone(self, path: str) -> bool:
        return not self._gone.isdisjoint(folders_up(path))

    def _check_place(self, path: str, exists: bool) -> None:
        """In some places, finding no work does not show that a change is harmless."""
        disk, path = self._disk, os.path.realpath(path)
        if is_within(disk.project, path) or "/.git/" in f"{path}/":
            self._is_sure &= path == disk.project and not exists
        if not is_within(path, disk.project):
            # Beyond the home folder are the system's files, and disks that may not be mounted.
            is_unknown = not exists and not is_within(path, disk.home)
            self._is_sure &= not is_unknown and not disk.is_output_by_name(path)

    # Whether anything else holds them

    def _only_copies(self, paths: Iterable[str], step: steps.Step) -> Iterator[str]:
        for path in paths:
            if isinstance(step, steps.Clean) and (
                is_project_settings(path) or not AGENT_FOLDERS.isdisjoint(path.split("/"))
            ):
                self._is_sure = False  # whoever made it, the hook may depend on it
            if path.endswith("/.git"):
                if self._git.has_own_history(path):
                    yield path
            elif self._is_gone(path) or self._is_held(path, step):
                continue
            elif self._is_known(path, step):
                self._is_sure = False  # a transcript is a poor copy
            else:
                yield path

    def _is_held(self, path: str, step: steps.Step) -> bool:
        if not {*self._packed, *self._copied.values()}.isdisjoint(folders_up(path)):
            return True
        if self._git.is_put_aside(path, step):
            return True
        entry = self._disk.entry(path)
        is_expected = entry.standing == "ignored" and self._is_routine(step)
        if is_expected and not is_kept_out(os.path.relpath(path, self._disk.project)):
            return True
        in_git = {short_id(blob) for blob in self._git.texts_kept(path, step)}
        if self._memory.is_own(path, in_git, is_tracked=bool(entry.committed.strip("0"))):
            return True
        return any(
            not self._is_gone(copy) and not _takes(step, copy)
            for copy in self._memory.copies_of(path)
        )

    def _is_routine(self, step: steps.Step) -> bool:
        """Whether a step is the project's own, in a task or a committed script."""
        if step.is_in_task or not step.script:
            return step.is_in_task
        script = os.path.realpath(step.script)
        return os.path.isfile(script) and self._disk.entry(script).standing == "committed"

    def _is_known(self, path: str, step: steps.Step) -> bool:
        is_rewrite = isinstance(step, steps.Write) and step.is_rewrite
        return self._memory.has_read(path) or (is_rewrite and self._memory.has_followed(path))


def _takes(step: steps.Step, copy: str) -> bool:
    """Whether a step may destroy the copy along with the original."""
    is_sweeping = isinstance(step, steps.Delete | steps.Clean)
    return is_sweeping and (is_within(copy, step.path) or fnmatchcase(copy, step.path))


def _fits(path: str, pattern: str) -> bool:
    """Whether a glob may match a relative path or one of its folders."""
    patterns = {pattern, pattern.replace("**/", "")}
    return any(fnmatchcase(path, one) or fnmatchcase(path, f"{one}/*") for one in patterns)


def _is_excluded(path: str, patterns: tuple[str, ...]) -> bool:
    trimmed = (pattern.strip("/") for pattern in patterns)
    return any(_fits(path, f"**/{pattern}") for pattern in trimmed)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
