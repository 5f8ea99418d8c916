"""What deleting a log involves besides the log itself.

The store lists the logs that `curt rm` deleted, so that an import leaves them out. And a log may
have leftovers beside it, which `curt rm` and `curt scrub` must delete too.
"""

import os
import re
from collections.abc import Iterable

from msgspec import Struct

from curt.support.files import Stamp, append_to, stamp

_FILE = "removed"  # a line for each change: the log's name, then the time, or 0 if it came back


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
    append_to(os.path.join(root, _FILE), os.fsencode(f"{os.path.basename(log)} {time}\n"))


def forget_removal(root: str, log: str) -> None:
    note_removal(root, log, 0)


class Leftovers(Struct):
    """The files beside a log that hold parts of it: set-aside bytes, and a crash's drafts."""

    log: str
    stamp: Stamp  # the log's, when its folder was listed
    paths: list[str] = []

    def now(self) -> list[str]:
        """The paths, listed again if the log has changed. Call this under the log's lock."""
        current = self if stamp(self.log) == self.stamp else leftovers_of([self.log])[0]
        return current.paths


def leftovers_of(logs: Iterable[str]) -> list[Leftovers]:
    """The leftovers of each log. A folder is listed once, however many logs it holds."""
    found = {os.path.split(log): Leftovers(log, stamp(log)) for log in logs}
    for folder in {folder for folder, _ in found}:
        for name in os.listdir(folder or "."):
            if leftovers := found.get((folder, _log_behind(name))):
                leftovers.paths.append(os.path.join(folder, name))
    return [*found.values()]


def _log_behind(name: str) -> str:
    """The name of the log that left this file. Empty if it is no leftover."""
    draft = re.fullmatch(r"\.(.+)\.[^.]+\.tmp", name)
    drafted = draft[1] if draft else ""
    aside = re.fullmatch(r"(.+)\.(?:torn|damaged)-.*", drafted or name)
    return aside[1] if aside else drafted
