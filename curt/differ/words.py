"""Compare two texts by word or by line, to show what was removed and what was added."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from curt.differ.align import matching_blocks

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
    for block in matching_blocks(a, b):
        shared = "".join(a[block.a : block.a + block.size])
        end = (block.a + block.size, block.b + block.size)
        is_at_edge = block.a == block.b == 0 or end == (len(a), len(b))
        # A space or a comma that two changes share by chance would only split them.
        if is_at_edge or re.search(r"[\w\n]", shared):
            pieces.append(Piece("removed", "".join(a[i : block.a])))
            pieces.append(Piece("added", "".join(b[j : block.b])))
            pieces.append(Piece("same", shared))
            i, j = end
    return [piece for piece in pieces if piece.text]
