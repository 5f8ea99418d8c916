"""The folders that a `cd` can count on: those that always exist, and those that a call made."""

import posixpath
from collections.abc import Iterator, Sequence

from curt.actions.action import Action, Word
from curt.actions.shell.paths import locate
from curt.actions.traits import TEMPORARY_FOLDERS
from curt.model.site import Site

# Any other program that names a folder may have made it, as `git clone` and `cargo new` do.
_MAKING_NOTHING = frozenset(
    {"cd", "pushd", "rm", "rmdir", "ls", "du", "stat", "find", "echo", "printf", "test", "["}
)
_MADE_BY_MKTEMP = "XXX"
_LONGEST_PATH = 4096


class KnownFolders:
    """Reads each of a growing list of actions once, and only if a `cd` comes after it."""

    def __init__(self, actions: Sequence[Action]) -> None:
        self._actions = actions
        self._count_read = 0
        self._made: set[str] = set()

    def holds(self, path: Word, site: Site) -> bool:
        usual = (site.resolve(folder) for folder in (".", "~", *TEMPORARY_FOLDERS))
        if any(site.holds(path.text, folder) for folder in usual):
            return True
        for action in self._actions[self._count_read :]:
            for made in _paths_made_by(action, site):
                while made not in self._made and len(made) < _LONGEST_PATH:
                    self._made.add(made)
                    made = posixpath.dirname(made)
        self._count_read = len(self._actions)
        return path.text in self._made or _MADE_BY_MKTEMP in posixpath.basename(path.text)

    def rewind(self, count: int) -> None:
        self._count_read = min(self._count_read, count)


def _paths_made_by(action: Action, site: Site) -> Iterator[str]:
    if action.op == "write" and action.path:
        yield action.path
    command = action.command
    if command is None or command.program in _MAKING_NOTHING:
        return
    folder = Word(action.folder or site.project)
    for word in command.operands:
        yield locate(word, folder, site).text.rstrip("/")
    if any(word.text == "clone" for word in command.operands[:2]):
        name = posixpath.basename(command.operands[-1].text).removesuffix(".git")
        yield site.resolve(name, folder.text)
