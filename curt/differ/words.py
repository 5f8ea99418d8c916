"""Two texts as the stretches that they share, and those that only one has."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from curt.differ.align import common

Kind = Literal["same", "removed", "added"]
_MOST_WORDS = 20_000  # beyond this, whole lines are compared


class Piece(NamedTuple):
    kind: Kind
    text: str


def by_word(a: str, b: str) -> list[Piece]:
    left, right = (re.findall(r"\w+|\s+|.", text) for text in (a, b))
    if max(len(left), len(right)) > _MOST_WORDS:
        return by_line(a, b)
    return _pieces(left, right)


def by_line(a: str, b: str) -> list[Piece]:
    left, right = (re.findall(r".*\n|.+", text) for text in (a, b))
    if len(left) * len(right) > _MOST_WORDS**2:
        return [Piece("removed", a), Piece("added", b)]
    return _pieces(left, right)


def _pieces(a: Sequence[str], b: Sequence[str]) -> list[Piece]:
    pieces: list[Piece] = []
    i = j = 0
    for start_a, start_b, length in [*_shared_runs(a, b), (len(a), len(b), 0)]:
        pieces.append(Piece("removed", "".join(a[i:start_a])))
        pieces.append(Piece("added", "".join(b[j:start_b])))
        i, j = start_a + length, start_b + length
        pieces.append(Piece("same", "".join(a[start_a:i])))
    return [piece for piece in pieces if piece.text]


def _shared_runs(a: Sequence[str], b: Sequence[str]) -> list[tuple[int, int, int]]:
    """A space or a comma that is shared by chance between two changes would only split them."""
    runs: list[tuple[int, int, int]] = []
    for i, j in common(a, b):
        if runs and (runs[-1][0] + runs[-1][2], runs[-1][1] + runs[-1][2]) == (i, j):
            runs[-1] = (*runs[-1][:2], runs[-1][2] + 1)
        else:
            runs.append((i, j, 1))
    return [
        (i, j, length)
        for i, j, length in runs
        if i == j == 0
        or (i + length, j + length) == (len(a), len(b))
        or re.search(r"[\w\n]", "".join(a[i : i + length]))
    ]
