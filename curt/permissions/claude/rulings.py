"""A `Ruling` is the client's answer for one part of a call, with the reason for it."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from curt.permissions.claude.settings import ANSWERS, Answer, ListEntry


class Ground(Enum):
    """The kinds of reason. Each value words the cause in a report, with `{}` for the subject."""

    RULE = "{}"
    BUILT_IN = "needs no rule"
    MODE = "{} mode"
    HOOK = "a hook decides"
    UNCOVERED = "no rule for {}"
    READ_OUTSIDE = "a read outside the project"
    WRITE_OUTSIDE = "a write outside the project"
    EDIT = "an edit in the project"
    PROTECTED = "a protected path"
    SYNTAX = "syntax that no rule allows: {}"
    PERSON = "{}, which always asks"


_REMOVABLE = (Ground.UNCOVERED, Ground.READ_OUTSIDE, Ground.WRITE_OUTSIDE, Ground.EDIT)


class Ruling(NamedTuple):
    """The client's answer for one part of a call, such as one command or one path."""

    answer: Answer
    ground: Ground
    reason: str
    subject: str = ""  # a short name for reports, such as `npm install`
    part: str = ""  # the command or path that was judged
    entry: ListEntry | None = None
    doubt: str = ""  # why the client may give another answer

    @property
    def cause(self) -> str:
        return self.ground.value.format(self.subject)

    @property
    def is_removable(self) -> bool:
        """Whether an allow entry could lift it, short of a bare `Bash` or the whole exact line."""
        return self.ground in _REMOVABLE


def by_entry(entry: ListEntry, part: str) -> Ruling:
    """The ruling that an entry gives on a command or path that it covers."""
    verb = {"allow": "allows", "ask": "asks about", "deny": "denies"}[entry.answer]
    reason = f"`{entry.rule.name}` {verb} `{brief(part)}`."
    return Ruling(entry.answer, Ground.RULE, reason, entry.rule.text, part, entry)


def deciding(rulings: Iterable[Ruling]) -> Ruling:
    """The ruling that gives a call its verdict: the strictest.

    Among equals it prefers one that is certain, then a rule's, then one that no entry could lift.
    """
    return min(rulings, key=_rank)


def _rank(ruling: Ruling) -> tuple[int, bool, bool, bool]:
    is_certain = not ruling.doubt
    # Among allows a doubtful one goes first, since one doubt puts the whole call in doubt.
    goes_later = is_certain if ruling.answer == "allow" else not is_certain
    return ANSWERS.index(ruling.answer), goes_later, ruling.entry is None, ruling.is_removable


def brief(text: str) -> str:
    """The text on one line of at most 60 characters."""
    line = " ".join(text[:400].split())
    return line if len(line) <= 60 else f"{line[:59]}…"
