"""The viewer's search. A call or a message matches if it has all the words and phrases.

`search.js` does the same within a page, so this looks at the texts as a page shows them.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from curt.auditor.search import Source, excerpt_of, passages_of
from curt.model.session import Session
from curt.model.timeline import RecordedCall, RecordedMessage
from curt.report.entries import blocks_of, place_of_message, said_in
from curt.report.frame import address, anchor

Terms = tuple[re.Pattern[str], ...]

_LINES_A_TERM = 3


class FoundLine(NamedTuple):
    """A line of a session that matches the search."""

    n: int  # the number of the latest call
    place: str  # of its call or message, as `anchor` takes it
    line: str  # `2:37` is line 37 of that row's second block. Empty for its heading
    label: str
    pieces: list[str]  # every second one is a match

    def link(self, session: str, search: str) -> str:
        page = address(
            "session", id=session, call=self.n or 1, whole=self.place, mark=search, line=self.line
        )
        return f"{page}#{anchor(session, self.place)}"


class _Text(NamedTuple):
    block: int  # counted from 1, or 0 for the row's heading
    label: str
    text: str


def terms_in(search: str) -> Terms:
    """A pattern for each word and each quoted phrase."""
    found = re.findall(r'["“”]([^"“”]*)["“”]?|(\S+)', search)
    patterns = (r"\s+".join(map(re.escape, (phrase or word).split())) for phrase, word in found)
    return tuple(re.compile(text, re.IGNORECASE) for text in dict.fromkeys(patterns) if text)


def lines_with(terms: Terms, session: Session) -> list[FoundLine]:
    """The first few matching lines, from the calls and messages that have all the terms."""
    lines = (line for row in _candidates(terms, session) for line in _lines_of(row, terms))
    return [*islice(lines, _LINES_A_TERM * len(terms))]


def _candidates(terms: Terms, session: Session) -> Iterator[Source]:
    """Those whose recorded text has the terms, which is quicker to tell than what a page shows."""
    for source, passages in groupby(passages_of(session), key=lambda passage: passage.source):
        text = "\n".join([_heading(source), *(passage.text for passage in passages)])
        if all(term.search(text) for term in terms):
            yield source


def _heading(source: Source) -> str:
    if isinstance(source, RecordedMessage):
        return ""
    return f"{source.tool} {source.verdict.reason or ''}" if source.verdict else source.tool


def _lines_of(source: Source, terms: Terms) -> list[FoundLine]:
    """Each term's first few lines in a call or a message, if it shows them all."""
    if isinstance(source, RecordedCall):
        n, place, texts = source.n, str(source.n), [*_texts_of(source)]
    else:
        n, place = source.after, place_of_message(source)
        label = {"user": "prompt", "assistant": "reply"}.get(source.event.role, "system")
        texts = [_Text(1, label, said_in(source))]
    heading = _Text(0, f"#{n}", _heading(source))
    found = [[*_first_matches(term, texts)] or [*_first_matches(term, [heading])] for term in terms]
    if not all(found):
        return []
    by_line = {(text.block, line): (text, match) for own in found for text, line, match in own}
    lines = sorted(by_line.keys())
    marked = re.compile(f"({'|'.join(term.pattern for term in terms)})", re.IGNORECASE)
    result = []
    for block, line in [key for key in lines if key[0]] or lines:
        text, match = by_line[block, line]
        where = f"{block}:{line}" if block else ""
        result.append(FoundLine(n, place, where, text.label, marked.split(_around(match))))
    return result


def _texts_of(call: RecordedCall) -> Iterator[_Text]:
    for number, block in enumerate(blocks_of(call, sys.maxsize), 1):
        side = "output" if block.title in ("output", "status") else "input"
        yield _Text(number, f"#{call.n} {side}", block.text)


def _first_matches(
    term: re.Pattern[str], texts: Sequence[_Text]
) -> Iterator[tuple[_Text, int, re.Match[str]]]:
    """In each text, the first match of the first few lines that have one, with their numbers."""
    for text in texts:
        start = 0
        for _ in range(_LINES_A_TERM):
            if not (match := term.search(text.text, start)):
                break
            yield text, text.text.count("\n", 0, match.start()) + 1, match
            start = _line_end(match)


def _line_end(match: re.Match[str]) -> int:
    end = match.string.find("\n", match.end())
    return len(match.string) if end < 0 else end


def _around(match: re.Match[str]) -> str:
    """The line of a match, or the part of a long one that has it."""
    start = match.string.rfind("\n", 0, match.start()) + 1
    line = match.string[start : _line_end(match)]
    return excerpt_of(line, [(match.start() - start, match.end() - start)])[0].strip()
