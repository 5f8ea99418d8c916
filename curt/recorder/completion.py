"""When a session ends, a detached process adds what only its transcript has, such as tokens.

It also repacks the log. The hook leaves a marker, which that process deletes or fills with the
cause of its failure. `curt doctor` reports the markers that stay.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from curt.errors import CurtError, describe
from curt.log.write import locked
from curt.recorder.launch import background_environment, python_module
from curt.store.removals import removal_times
from curt.store.store import Store
from curt.support.files import make_private_folder, open_private, stamp

_QUIET_SECONDS = 0.5  # a client writes its last lines after the hook has run
_MOST_WAITS = 20
_OVERDUE_SECONDS = 300
_FORGOTTEN_SECONDS = 7 * 24 * 3600


def start(store: Store, session: str, transcript: str) -> None:
    """Start the detached process. It has no terminal, folder, pipe or key of the agent's."""
    import subprocess

    log = store.log_path(session)
    make_private_folder(_markers(store))
    open_private(_marker(store, log)).close()
    subprocess.Popen(
        [*python_module("curt.recorder.completion"), store.root, log, transcript, session],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=background_environment(),
        start_new_session=True,
    )


def complete(store: Store, log: str, transcript: str, session: str = "") -> None:
    """Import the transcript, and settle the marker. A log or store that is gone stays gone."""
    try:
        with store.removal_lock():
            if os.path.exists(log):
                _import_and_repack(store, log, transcript, session)
        os.unlink(_marker(store, log))
    except Exception as error:
        with suppress(OSError), open(_marker(store, log), "r+", encoding="utf-8") as marker:
            marker.write(store.read_only_redactor().text(describe(error)))


def failures(store: Store, now: float) -> Iterator[tuple[str, str]]:
    """Each log that was left incomplete in the last week and has not changed since, and why."""
    for log in store.logs():
        with suppress(OSError), open(_marker(store, log), errors="replace") as marker:
            marked = os.fstat(marker.fileno()).st_mtime
            cause = marker.read()
            has_failed = cause or now - marked > _OVERDUE_SECONDS
            if has_failed and now - marked < _FORGOTTEN_SECONDS and os.path.getctime(log) <= marked:
                yield log, cause or "the process that reads it did not finish"


def _import_and_repack(store: Store, log: str, transcript: str, session: str) -> None:
    from curt.sources.importing import import_files
    from curt.sources.locate import locate
    from curt.support.workers import Workers

    before = stamp(log)
    try:
        if os.path.basename(log) in removal_times(store.root):
            return  # importing a file by its name would undo `curt rm`
        found = [file._replace(only=session) for file in locate([transcript], store)]
        if problems := import_files(found, store, Workers()).problems:
            raise CurtError(problems[0])
    finally:
        if stamp(log) == before:  # an import that adds anything repacks the log itself
            with locked(log) as file:
                file.repack()


def _wait_until_quiet(transcript: str) -> None:
    from curt.sources.importing import version_of

    for _ in range(_MOST_WAITS):
        before = version_of(transcript)
        time.sleep(_QUIET_SECONDS)
        if version_of(transcript) == before:
            return


def _markers(store: Store) -> str:
    return os.path.join(store.cache, "ended")


def _marker(store: Store, log: str) -> str:
    return os.path.join(_markers(store), f"{os.path.basename(log)}.pending")


if __name__ == "__main__":
    _wait_until_quiet(sys.argv[3])
    complete(Store(sys.argv[1]), *sys.argv[2:5])
