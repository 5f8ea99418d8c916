"""The hunks of a unified diff. difflib's own search takes seconds on a long, much edited file."""

import re
from collections.abc import Iterator
from difflib import Match, SequenceMatcher

from rapidfuzz.distance import Indel, Postfix, Prefix

_MOST_PAIRS = 20_000**2  # of lines to search. Past that, only the two ends count as the same


class _Lines(SequenceMatcher[str]):
    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        start = Prefix.similarity(old, new)
        end = Postfix.similarity(old[start:], new[start:])
        if (len(old) - start - end) * (len(new) - start - end) <= _MOST_PAIRS:
            return [Match(*block) for block in Indel.editops(old, new).as_matching_blocks()]
        tail = Match(len(old) - end, len(new) - end, end)
        return [Match(0, 0, start), tail, Match(len(old), len(new), 0)]


def hunk_lines(old: str, new: str, heading: str | None = None) -> Iterator[str]:
    """The lines, without their ends. A `heading` takes the place of each hunk's line numbers."""
    old_lines, new_lines = (re.findall(r".*\n|.+", text) for text in (old, new))
    for hunk in _Lines(old_lines, new_lines).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        yield heading or f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@"
        for tag, old_from, old_to, new_from, new_to in hunk:
            sign = " " if tag == "equal" else "-"
            yield from (sign + line.removesuffix("\n") for line in old_lines[old_from:old_to])
            if tag != "equal":
                yield from ("+" + line.removesuffix("\n") for line in new_lines[new_from:new_to])


def _span(start: int, end: int) -> str:
    length = end - start
    return str(start + 1) if length == 1 else f"{start + 1 if length else start},{length}"
