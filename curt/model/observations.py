"""Facts about the machine that a call's text does not show, and the source that is asked for them.

Reading a call does no I/O. It puts questions to an `Observer`. The hook's observer looks at the
machine, and its answers are stored with the call. In replay those answers are all there is, apart
from the texts that the session itself wrote or read.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from msgspec import Struct

TEXT = "text"  # the subject is a path, and the value is that file's text, or None if there is none
MATCHES = "matches"  # the sorted paths that fit a pattern, such as `/shop/apps/*/package.json`
SETTING = "setting"  # a name in local configuration. `curt.actions.configuration` has the subjects
IS_NEW = "is-new"  # whether the file at this path was made or changed since the session began
STATEMENTS = "statements"  # those in the file of SQL at a path that change what exists
# These three are defined in `curt.recorder.disk`.
LOSSES = "losses"  # what each of a call's deletes, overwrites and discards would destroy
VERSIONS = "versions"  # each file that a call writes, as it was before
UNCOMMITTED = "uncommitted"  # at a start or a prompt: the files that git does not hold

# Why a log has no answer.
NOT_RECORDED = "it was not recorded"
TEXT_NOT_KEPT = "the store keeps no outputs"
TEXT_LOST = "it was recorded in a part of the log that is lost"

Key = TypeVar("Key")
Value = TypeVar("Value")


class Observation(Struct, omit_defaults=True):
    """The answer to one question about the machine, just before a call."""

    kind: str
    subject: str
    value: Any = None  # JSON, in the shape that the kind defines
    unseen: str = ""  # why there is no answer
    same_as: str = ""  # only in a log's lines: the id of the earlier call that has the value


class Observer:
    """Answers from what was observed before. A subclass can find out more."""

    def __init__(self, known: Iterable[Observation] = ()) -> None:
        self._known = {(found.kind, found.subject): found for found in known}
        self._given: list[Observation] = []  # every answer so far, in order
        self.about: object = None  # of the question that is being answered

    @property
    def observations(self) -> list[Observation]:
        return list(self._known.values())

    def ask(self, kind: str, subject: str, about: object = None) -> Observation:
        """`about` is for a looker that needs more than the subject. It is not stored."""
        if (kind, subject) not in self._known:
            self.about = about
            self._known[kind, subject] = self._find_out(kind, subject)
        self._given.append(self._known[kind, subject])
        return self._given[-1]

    def cached(
        self, cache: dict[Key, tuple[list[Observation], Value]], key: Key, work: Callable[[], Value]
    ) -> Value:
        """What `work` returns. An earlier result serves if its questions get the same answers."""
        if key in cache:
            answers, value = cache[key]
            if all(self.ask(answer.kind, answer.subject) == answer for answer in answers):
                return value
        first = len(self._given)
        value = work()
        cache[key] = self._given[first:], value
        return value

    def _find_out(self, kind: str, subject: str) -> Observation:
        return Observation(kind, subject, unseen=NOT_RECORDED)
