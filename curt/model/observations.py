"""Facts about the machine that a call's text does not show, and the source that is asked for them.

Reading a call does no I/O. It puts questions to an `Observer`. The hook's observer looks at the
machine, and its answers are stored with the call. In replay those answers are all there is.
"""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

TEXT = "text"  # the subject is a path, and the value is that file's text, or None if there is none


class Observation(Struct, omit_defaults=True):
    """The answer to one question about the machine, just before a call."""

    kind: str
    subject: str
    value: Any = None  # JSON, in the shape that the kind defines
    unseen: str = ""  # why there is no answer


class Observer:
    """Answers from what was observed before. A subclass can find out more."""

    def __init__(self, known: Iterable[Observation] = ()) -> None:
        self._known = {(found.kind, found.subject): found for found in known}

    @property
    def observations(self) -> list[Observation]:
        return list(self._known.values())

    def ask(self, kind: str, subject: str) -> Observation:
        if (kind, subject) not in self._known:
            self._known[kind, subject] = self._find_out(kind, subject)
        return self._known[kind, subject]

    def _find_out(self, kind: str, subject: str) -> Observation:
        return Observation(kind, subject, unseen="it was not recorded")
