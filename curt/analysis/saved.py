"""Interpreted commands in temporary files, for work that reads many sessions more than once.

Holding the analysed sessions would make memory grow with the store, and analysing them again
would repeat the slowest step. So each pass leaves a session's actions on disk for the next.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from curt.analysis.session import AnalysedSession, analyse
from curt.model.session import Session
from curt.support.codec import fingerprint
from curt.support.workers import Done


class SavedActions(NamedTuple):
    """A folder with one file of interpreted commands for each session."""

    folder: Path  # new and private, so its pickles can only come from this command's workers

    def around(self, work: Callable[[AnalysedSession], Done]) -> Callable[[Session], Done]:
        """Wrap `work` so that it starts from the saved actions, and saves any new ones."""
        return partial(self._run, work)

    def _run(self, work: Callable[[AnalysedSession], Done], session: Session) -> Done:
        session = analyse(session)
        file = self.folder / fingerprint([session.id, session.path])
        if file.exists():
            session.interpreted.update(pickle.loads(file.read_bytes()))
        known = len(session.interpreted)
        done = work(session)
        if len(session.interpreted) > known:
            file.write_bytes(pickle.dumps(session.interpreted))
        return done


@contextmanager
def saved_actions() -> Iterator[SavedActions]:
    with TemporaryDirectory(prefix="curt-") as folder:
        yield SavedActions(Path(folder))
