"""The store's list of the logs that `curt rm` deleted, so that an import leaves them out."""

import os

from curt.support.files import PRIVATE_FILE, write_all

_FILE = "removed"  # a line for each change: the log's name, then the time or 0 if it came back


def end_of_removals(root: str) -> int:
    """Where the list ends now. Given to `removal_times` later, it selects the removals since."""
    try:
        return os.path.getsize(os.path.join(root, _FILE))
    except FileNotFoundError:
        return 0


def removal_times(root: str, start: int = 0) -> dict[str, int]:
    """When each log was deleted, in Unix milliseconds, by its file name."""
    try:
        with open(os.path.join(root, _FILE), "rb") as file:
            file.seek(start)
            entries = [line.decode(errors="replace").rstrip().rpartition(" ") for line in file]
    except FileNotFoundError:
        return {}
    times = {name: int(time) for name, _, time in entries if time.isdecimal()}
    return {name: time for name, time in times.items() if time}


def note_removal(root: str, log: str, time: int) -> None:
    fd = os.open(os.path.join(root, _FILE), os.O_WRONLY | os.O_CREAT | os.O_APPEND, PRIVATE_FILE)
    try:
        write_all(fd, os.fsencode(f"{os.path.basename(log)} {time}\n"))
    finally:
        os.close(fd)


def forget_removal(root: str, log: str) -> None:
    note_removal(root, log, 0)
