"""Where a call may change files, going by its actions."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from curt.actions.action import Action, Trait
from curt.actions.loss import steps
from curt.actions.loss.file_steps import FileSteps
from curt.recorder.disk.files import is_folder, is_worktree
from curt.recorder.disk.versions import transfers, without_links
from curt.support.checkouts import top_of

_SYSTEM_FOLDERS = ("/dev/", "/proc/", "/sys/")
_DATABASE = r"(?:--[\w-]+=)?(?:file:|sqlite:///)?(.+\.(?:db|sqlite3?|duckdb))"
_DISCARDING = steps.Discard | steps.Clean | steps.Stash


class Named(NamedTuple):
    """A file, a folder or a glob that a call says it will change."""

    path: str
    is_glob: bool = False
    is_deleted: bool = False

    @property
    def root(self) -> str:
        """The path up to its first name with a wildcard."""
        return re.sub(r"/[^/]*[*?[].*", "", self.path, flags=re.S) if self.is_glob else self.path


class Reach(Struct):
    named: list[Named]
    folders: list[str]  # in which it runs programs, and so may change any file of the checkout
    discarded: list[str]  # where it tells git to throw changes away, or to put them aside
    cleaned: list[str]  # those of them where it tells git to delete untracked files

    @classmethod
    def of(cls, actions: Sequence[Action], folders: Sequence[str]) -> "Reach":
        """`folders` are those in which it runs programs even if no action says so."""
        local = [action for action in actions if Trait.REMOTE not in action.traits]
        found = list(FileSteps(actions))
        named = [*_in_actions(local), *_in_steps(found), *_databases(local)]
        named = [each for each in named if not each.path.startswith(_SYSTEM_FOLDERS)]
        running = [*folders, *(action.folder for action in local if action.folder)]
        discarded = (path for step in found for path in _discarded_by(step))
        cleaning = (step for step in found if isinstance(step, steps.Clean))
        return cls(
            list(dict.fromkeys(named)),
            [os.path.realpath(folder) for folder in dict.fromkeys(running) if _is_path(folder)],
            list(discarded),
            [path for step in cleaning for path in _discarded_by(step)],
        )


def _in_actions(actions: Sequence[Action]) -> Iterator[Named]:
    for action in actions:
        if action.op not in ("write", "delete") or not action.path or not _is_path(action.path):
            continue
        is_deleted = action.op == "delete"
        if action.is_glob and not os.path.lexists(action.path):
            yield Named(without_links(action.path), is_glob=True, is_deleted=is_deleted)
            continue
        path = without_links(action.path)
        if is_deleted or not is_folder(path):  # to write into a folder is not to replace its files
            yield Named(path, is_deleted=is_deleted)
        if os.path.islink(path) and (action.text.endswith("/") or not os.path.isdir(path)):
            yield Named(os.path.realpath(path))


def _databases(actions: Sequence[Action]) -> Iterator[Named]:
    """A database's file that a command is given, with the log that holds its latest rows."""
    for action in actions:
        for word in action.command.words if action.command else ():
            found = re.fullmatch(_DATABASE, word.text)
            path = os.path.join(action.folder or "", found[1]) if found else ""
            if _is_path(path) and os.path.isfile(path):
                yield from (Named(os.path.realpath(path) + end) for end in ("", "-wal"))


def _in_steps(found: Sequence[steps.Step]) -> Iterator[Named]:
    for step in found:
        if isinstance(step, steps.Transfer) and _is_path(step.path) and _is_path(step.source):
            yield from (Named(target) for _, target in transfers(step))
        elif isinstance(step, steps.Delete) and _is_path(step.path) and is_worktree(step.path):
            yield Named(without_links(step.path), is_deleted=True)
        elif isinstance(step, steps.Clean | steps.Stash) and step.ignored:
            yield from map(Named, _discarded_by(step))


def _discarded_by(step: steps.Step) -> Iterator[str]:
    if isinstance(step, _DISCARDING) and _is_path(step.path):
        for pathspec in step.pathspecs or (":/",):
            if pathspec.startswith(":"):
                yield top_of(step.path) or step.path
            elif _is_path(path := os.path.join(step.path, pathspec)):
                yield os.path.realpath(Named(path, is_glob=True).root)


def _is_path(text: str) -> bool:
    return text.startswith("/") and "\0" not in text
