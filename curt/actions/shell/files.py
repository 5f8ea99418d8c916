"""The text of files as one command would find it: on disk, or as its own call has left it."""

import posixpath
import re

from curt.actions.action import Action, Trait, Word
from curt.actions.shell.action_list import ActionList
from curt.actions.shell.code import TextFile
from curt.actions.shell.flow import Flow
from curt.actions.shell.state import State, unknown
from curt.errors import LimitError
from curt.model.observations import MATCHES, TEXT
from curt.model.site import Site
from curt.support import limits

_COPYING = frozenset({"cp", "gcp", "mv", "gmv", "install", "ln", "cat"})
_MOST_WRITES = 500
_LEAVING_THE_TEXT = frozenset({"chmod", "chown", "chgrp", "touch", "dos2unix"})

# Programs that were installed or generated do what their names say, and many are large.
_SYSTEM_FOLDERS = r"/(usr|s?bin|lib\w*|opt|nix|snap|etc|Applications|Library|System)/"
_INSTALLED = (
    r"(?i)(^|/)("
    r"(node_modules|(site|dist)-packages|\.?venv[^/]*|\.?env/(bin|scripts)|\w*conda\d?|\.tox|\.nox"
    r"|\.(nvm|cargo|pyenv|rbenv|asdf|sdkman|volta|bun|deno|yarn|local/bin)|target/(debug|release))/"
    r"|((gradlew|mvnw|activate)(\.\w+)?|configure|config\.status|libtool|.*\.exe)$)"
)


class CommandFiles:
    """The files as the command at `position` would find them.

    If one that is asked for cannot be known, the command is marked `unseen`.
    """

    def __init__(self, action_list: ActionList, position: int, state: State, flow: Flow) -> None:
        self._action_list = action_list
        self._position = position
        self._command = action_list.actions[position]
        self._state = state
        self._flow = flow
        self._copies_followed = 0
        self._doubt = ""  # why the last `read` may be wrong

    @property
    def folder(self) -> str | None:
        return self._path_of(".")

    def variable(self, name: str) -> Word | None:
        if name not in self._state.exported and name != "HOME":
            return None
        items, *others = self._state.get(name).choices
        return unknown(f"${name}") if others or len(items) != 1 else items[0]

    def read(self, *names: Word | str) -> TextFile | None:
        self._doubt = ""
        for name in names:
            path = self._path_of(name)
            if path is None:
                break
            first_doubt, self._doubt = self._doubt, ""
            if (text := self._text(path, before=self._position)) is not None:
                self._command.unseen = self._command.unseen or self._doubt
                return TextFile(path, text)
            self._doubt = first_doubt or self._doubt
        self._command.unseen = self._command.unseen or self._doubt
        return None

    def script(self, name: Word | str) -> TextFile | None:
        path = self._path_of(name)
        if path is None or _is_installed(path, self._action_list.site):
            return None
        return self.read(path)

    def matching(self, pattern: str) -> list[str]:
        path = self._path_of(pattern)
        if path is None:
            return []
        found = self._action_list.observer.ask(MATCHES, path)
        if found.unseen:
            self._command.unseen = f"{path} could not be listed: {found.unseen}"
        return list(found.value or ())

    def nearest(self, *names: str) -> TextFile | None:
        folder = self.folder
        while folder:
            if found := self.read(*(posixpath.join(folder, name) for name in names)):
                return found
            if self._doubt or folder in (self._action_list.site.project, posixpath.dirname(folder)):
                break
            folder = posixpath.dirname(folder)
        return None

    def _path_of(self, name: Word | str) -> str | None:
        word = Word(name) if isinstance(name, str) else name
        path, *others = self._action_list.paths(word, self._state, self._flow)
        if others or path.computed or path.is_glob or self._flow.machine:
            return None
        return path.text

    def _text(self, path: str, before: int) -> str | None:
        """The text of a file just before the action at a position."""
        actions = self._action_list.actions
        if len(self._action_list.writes_to(path)) > _MOST_WRITES:
            raise LimitError(f"a script is written more than the limit of {_MOST_WRITES} times")
        writes = [at for at in self._action_list.writes_to(path) if at < before]
        overwrites = [at for at in writes if Trait.OVERWRITE in actions[at].traits]
        text = None if overwrites else self._on_disk(path)
        for at in writes:
            if not overwrites or at >= overwrites[-1]:
                text = self._after_write(at, text)
        return text

    def _on_disk(self, path: str) -> str | None:
        found = self._action_list.observer.ask(TEXT, path)
        if found.unseen:
            self._doubt = f"{path} could not be read: {found.unseen}"
        text: str | None = found.value
        return text

    def _after_write(self, position: int, text: str | None) -> str | None:
        """The text of a file after a write, given the text before it."""
        write = self._action_list.actions[position]
        program = self._program_of(write)
        if program in _LEAVING_THE_TEXT:
            return text
        if write.removed:
            return _patched(text or "", write)
        added = "".join(write.added) or self._copied(write)
        if added is None:
            self._doubt = f"{write.path} is changed by the call, in a way that is not known"
            return text
        return (text or "") + added

    def _copied(self, write: Action) -> str | None:
        """The text of the file that a write copies, if it is a copy."""
        self._copies_followed += 1
        if write.by is None or self._copies_followed > limits.SHELL_NESTING:
            return None
        if self._program_of(write) not in _COPYING:
            return None
        sources = [
            action.path
            for action in self._action_list.actions
            if action.by == write.by and action.op in ("read", "delete") and action.path
        ]
        if len(sources) > 1:
            name = posixpath.basename(write.path or "")
            sources = [path for path in sources if posixpath.basename(path) == name]
        return self._text(sources[0], before=write.by) if sources else None

    def _program_of(self, write: Action) -> str:
        command = None if write.by is None else self._action_list.actions[write.by].command
        return command.program if command else ""


def _is_installed(path: str, site: Site) -> bool:
    """Whether a file belongs to an installed program, and so is not worth following."""
    checkout = site.checkout_of(path)
    if checkout and site.holds(checkout, path):
        return re.search(_INSTALLED, path[len(checkout) :]) is not None
    return bool(re.match(_SYSTEM_FOLDERS, path) or re.search(_INSTALLED, path))


def _patched(text: str, write: Action) -> str:
    """The text without the lines that a patch removes. Those that it adds stand for the first."""
    for number, removed in enumerate(write.removed):
        text = text.replace(removed, "" if number else "".join(write.added), 1)
    return text
