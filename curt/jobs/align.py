"""Pair up the items of two sequences, first by exact keys and then by looser ones."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

Keys = Sequence[Hashable]  # one item's keys, from the most exact to the loosest
Pair = tuple[int | None, int | None]


def align(a: Sequence[Keys], b: Sequence[Keys]) -> list[Pair]:
    """Positions in `a` and `b`, in order. An item that has no partner is paired with None."""
    return list(_align(a, b, range(len(a)), range(len(b)), 0))


def _align(
    a: Sequence[Keys], b: Sequence[Keys], left: range, right: range, level: int
) -> Iterator[Pair]:
    if not left or not right or level == len(a[0]):
        yield from ((i, None) for i in left)
        yield from ((None, j) for j in right)
        return
    keys_a, keys_b = [a[i][level] for i in left], [b[j][level] for j in right]
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, keys_a, keys_b, autojunk=False).get_opcodes():
        if tag == "equal":
            yield from zip(left[i1:i2], right[j1:j2], strict=True)
        else:
            yield from _align(a, b, left[i1:i2], right[j1:j2], level + 1)
