"""The files beside a log that hold parts of it: set-aside bytes, and a crash's drafts."""

import os
import re
from collections.abc import Iterable

from msgspec import Struct

from curt.support.files import Stamp, stamp


class Leftovers(Struct):
    """What lay beside a log when it had this stamp."""

    log: str
    stamp: Stamp
    paths: list[str] = []

    def now(self) -> list[str]:
        """Ask under the log's lock. If the log has changed since, it may have left more."""
        current = self if stamp(self.log) == self.stamp else leftovers_of([self.log])[0]
        return current.paths


def leftovers_of(logs: Iterable[str]) -> list[Leftovers]:
    """One for each log. A folder is listed once, however many of them it holds."""
    found = {os.path.split(log): Leftovers(log, stamp(log)) for log in logs}
    for folder in {folder for folder, _ in found}:
        for name in os.listdir(folder or "."):
            if own := found.get((folder, _log_behind(name))):
                own.paths.append(os.path.join(folder, name))
    return [*found.values()]


def _log_behind(name: str) -> str:
    """The name of the log that left this file. Empty if it is no leftover."""
    draft = re.fullmatch(r"\.(.+)\.[^.]+\.tmp", name)
    drafted = draft[1] if draft else ""
    aside = re.fullmatch(r"(.+)\.(?:torn|damaged)-.*", drafted or name)
    return aside[1] if aside else drafted
