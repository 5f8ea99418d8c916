"""Which sessions are subagents'. Often only a subagent's first event names its parent."""

import os

from curt.store.store import Store, file_stem
from curt.support.files import make_private_folder, write_atomically


class SubagentLinks:
    """A small file for each subagent's session, which holds the id of the main agent's."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.subagents

    def get(self, child: str, /) -> str | None:
        try:
            with open(self._path(child), encoding="utf-8") as file:
                return file.read() or None
        except OSError:
            return None

    def __setitem__(self, child: str, main: str, /) -> None:
        self._store.create()
        make_private_folder(self._folder)
        write_atomically(self._path(child), main.encode())

    def _path(self, child: str) -> str:
        return os.path.join(self._folder, file_stem(child))
