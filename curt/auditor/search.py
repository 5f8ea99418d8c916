"""`curt grep`: the lines of a session that match a pattern, as a person would read them."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from curt.errors import CurtError
from curt.model.events import Activity
from curt.model.session import Session
from curt.model.summary import moment
from curt.model.timeline import RecordedCall, RecordedMessage
from curt.support import regexes
from curt.support.codec import any_to_json

# Where a line can be, and what `--in` calls all such places.
PLACES = {
    "prompt": "prompts",
    "reply": "replies",
    "input": "inputs",
    "output": "outputs",
    "system": "system",
}
_PLACE_OF_ROLE = {"user": "prompt", "assistant": "reply"}
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_EXCERPT_CHARS = 200
_LEAD_CHARS = 60  # of an excerpt, before its first match


class Hit(Struct, frozen=True):
    """A line that matches."""

    session: str
    n: int | None  # the call's number. This and `tool` are None for a message
    ts: datetime | None
    place: str
    tool: str | None
    field: str | None
    subagent: str | None
    line: int  # from 1, within its message, output or input `field`
    text: str  # a long line is cut around its first match, with `…` at the cuts
    spans: list[tuple[int, int]]  # the matches in `text`, in characters


class SessionHits(Struct, frozen=True):
    """How many lines of a session match. `n` is that of the first."""

    session: str
    n: int | None
    count: int


Source = RecordedCall | RecordedMessage


class Passage(NamedTuple):
    """One text of a call or a message."""

    source: Source
    event: Activity
    place: str
    text: str
    field: str | None = None


class TextSearch(Struct, frozen=True):
    """What to look for. `limit` is the most hits to take from one session."""

    pattern: str
    ignore_case: bool = False
    is_fixed: bool = False
    places: Collection[str] = tuple(PLACES)
    limit: int | None = None

    def __post_init__(self) -> None:
        if "\n" in self.pattern:
            raise CurtError("the pattern has a line break", "a match lies within one line")
        regexes.check(self._regex)

    @property
    def _regex(self) -> regexes.Regex:
        pattern = re.escape(self.pattern) if self.is_fixed else self.pattern
        return regexes.Regex(pattern, re.IGNORECASE if self.ignore_case else 0)

    def hits(self, session: Session) -> list[Hit]:
        """The matching lines in order of time, with each output after its call."""
        return regexes.sharing_one_limit(list, islice(self._hits(session), self.limit))

    def count(self, session: Session) -> SessionHits | None:
        hits = self.hits(session)
        return SessionHits(session.id, hits[0].n, len(hits)) if hits else None

    def _hits(self, session: Session) -> Iterator[Hit]:
        regex = self._regex
        for source, event, place, text, field in passages_of(session):
            if place not in self.places:
                continue
            n = source.n if isinstance(source, RecordedCall) else None
            tool = source.tool if isinstance(source, RecordedCall) else None
            for number, line, spans in regexes.matching_lines(regex, text, _EXCERPT_CHARS):
                where = session.id, n, moment(event.ts), place, tool, field, event.subagent
                yield Hit(*where, number, *excerpt_of(line, spans))


def place_named(name: str) -> str:
    for place, plural in PLACES.items():
        if name in (place, plural):
            return place
    raise CurtError(f"`{name}` is no place to search", f"choose from {', '.join(PLACES.values())}")


def passages_of(session: Session) -> Iterator[Passage]:
    """Each text, without its colours, and without the history that a fork copied."""
    for item in session.numbered_timeline:
        if isinstance(item, RecordedMessage) and not item.event.inherited:
            place = _PLACE_OF_ROLE.get(item.event.role, "system")
            yield Passage(item, item.event, place, uncoloured(item.event.text))
        elif isinstance(item, RecordedCall) and not item.event.inherited:
            for field, value in (item.input or {}).items():
                text = uncoloured("\n".join(_texts(value)))
                yield Passage(item, item.event, "input", text, field)
            if item.result:
                yield Passage(item, item.result, "output", uncoloured(item.output))
                yield Passage(item, item.result, "output", item.exit_status, "status")


def uncoloured(text: str) -> str:
    return _COLOUR.sub("", text)


def _texts(value: object) -> Iterator[str]:
    """The values inside a JSON value, with neither quotes nor escapes."""
    pending = [value]
    while pending:
        match pending.pop():
            case dict(fields):
                pending += reversed(fields.values())
            case list(items):
                pending += reversed(items)
            case str(text):
                yield text
            case other:
                yield any_to_json(other)


def excerpt_of(line: str, spans: list[tuple[int, int]]) -> tuple[str, list[tuple[int, int]]]:
    """The part of a line around its first match, and the matches in that part."""
    start = max(spans[0][0] - _LEAD_CHARS, 0) if len(line) > _EXCERPT_CHARS else 0
    end = start + _EXCERPT_CHARS
    before = "…" if start else ""
    after = "…" if end < len(line) else ""
    shift = len(before) - start
    cut = ((left + shift, min(right, end) + shift) for left, right in spans)
    return before + line[start:end] + after, [(left, right) for left, right in cut if left < right]
