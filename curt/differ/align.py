"""Pair up the items of two sequences, first by exact keys and then by looser ones."""

from bisect import bisect
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

Pair = tuple[int, int]


class Item(NamedTuple):
    """Neighbours with the same `batch` happened at once, so their order means nothing."""

    keys: Sequence[Hashable]  # from the most exact to the loosest
    batch: int


def align(a: Sequence[Item], b: Sequence[Item]) -> dict[int, int]:
    """For each position in `a` that has a partner, the partner's position in `b`."""
    alignment = _Alignment(a, b)
    alignment.pair_batches()
    for level in range(len(a[0].keys) if a else 0):
        alignment.pair_in_order(level)
        alignment.pair_moved(level)
    return alignment.partners


def common(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[Pair]:
    """The positions of a longest common subsequence."""
    numbers: dict[Hashable, int] = {}
    left, right = ([numbers.setdefault(key, len(numbers)) for key in side] for side in (a, b))
    for block in LCSseq.editops(left, right).as_matching_blocks():
        yield from ((block.a + step, block.b + step) for step in range(block.size))


class _Alignment:
    def __init__(self, a: Sequence[Item], b: Sequence[Item]) -> None:
        self.partners: dict[int, int] = {}
        self._a, self._b = a, b
        self._anchors: list[Pair] = []  # they ascend on both sides, and part the rest into gaps

    def pair_batches(self) -> None:
        """Whole batches that hold the same items, in whatever order."""
        left, right = _batches(self._a), _batches(self._b)
        for i, j in common([*map(_contents, left)], [*map(_contents, right)]):
            ours, theirs = ([at for _, at in batch] for batch in (left[i], right[j]))
            self.partners.update(zip(ours, theirs, strict=True))
            self._anchors += zip(sorted(ours), sorted(theirs), strict=True)

    def pair_in_order(self, level: int) -> None:
        taken, found = set(self.partners.values()), []
        for (i0, j0), (i1, j1) in pairwise(
            [(-1, -1), *self._anchors, (len(self._a), len(self._b))]
        ):
            if i1 - i0 > 1 and j1 - j0 > 1:
                left = [i for i in range(i0 + 1, i1) if i not in self.partners]
                right = [j for j in range(j0 + 1, j1) if j not in taken]
                keys = (
                    [self._a[i].keys[level] for i in left],
                    [self._b[j].keys[level] for j in right],
                )
                found += [(left[i], right[j]) for i, j in common(*keys)]
        self.partners.update(found)
        self._anchors = sorted(self._anchors + found)

    def pair_moved(self, level: int) -> None:
        """Items that changed places only with others of their batch, on either side."""
        taken, waiting = set(self.partners.values()), dict[Hashable, list[int]]()
        for j, item in enumerate(self._b):
            if j not in taken:
                waiting.setdefault(item.keys[level], []).append(j)
        ours, theirs = [i for i, _ in self._anchors], [j for _, j in self._anchors]
        for i, item in enumerate(self._a):
            if i in self.partners or not (candidates := waiting.get(item.keys[level])):
                continue
            gap = bisect(ours, i)
            nearest = bisect(candidates, theirs[gap - 1] if gap else -1)
            for j in candidates[max(nearest - 1, 0) : nearest + 1]:
                crossed = (self._anchors[at] for at in range(*sorted((gap, bisect(theirs, j)))))
                if all(
                    self._a[x].batch == item.batch or self._b[y].batch == self._b[j].batch
                    for x, y in crossed
                ):
                    self.partners[i] = j
                    candidates.remove(j)
                    break


def _batches(items: Sequence[Item]) -> list[list[tuple[int, int]]]:
    """Each batch as the hashes of its exact keys, with their positions, in a standard order."""
    runs = groupby(enumerate(items), key=lambda pair: pair[1].batch)
    return [sorted((hash(item.keys[0]), at) for at, item in run) for _, run in runs]


def _contents(batch: list[tuple[int, int]]) -> tuple[int, ...]:
    return tuple(key for key, _ in batch)
