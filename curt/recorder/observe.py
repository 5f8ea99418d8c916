"""The hook's observer, which looks at the machine. It runs nothing that a project supplies."""

import os
from collections.abc import Callable
from pathlib import Path

from curt.model.observations import TEXT, Observation, Observer


class MachineObserver(Observer):
    def _find_out(self, kind: str, subject: str) -> Observation:
        try:
            return Observation(kind, subject, _LOOKERS[kind](self, subject))
        except (OSError, ValueError) as error:
            return Observation(kind, subject, unseen=str(error))


def _text_of(observer: MachineObserver, path: str) -> str | None:
    return Path(path).read_text(encoding="utf-8-sig") if os.path.isfile(path) else None


_LOOKERS: dict[str, Callable[[MachineObserver, str], object]] = {TEXT: _text_of}
