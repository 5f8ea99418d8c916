"""Pair up the items of two sequences, by exact keys, then by looser ones, then by likeness."""

from bisect import bisect, insort
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from rapidfuzz.distance import LCSseq, MatchingBlock

Pair = tuple[int, int]
Likeness = Callable[[int, int], float]  # of a position on each side: 0 if they must not be paired

_in_a = itemgetter(0)
_in_b = itemgetter(1)
_REACH = 12  # how many unpaired items on each side of the expected place are tried for likeness


class Item(NamedTuple):
    """One element of a sequence."""

    keys: Sequence[Hashable]  # from the most exact to the loosest
    batch: int  # neighbours with the same number ran at once, in no fixed order


def align(a: Sequence[Item], b: Sequence[Item], likeness: Likeness | None = None) -> dict[int, int]:
    """For each position in `a` that has a partner, the partner's position in `b`."""
    alignment = _Alignment(a, b)
    alignment.pair_batches()
    for level in range(len(a[0].keys) if a else 0):
        alignment.pair_in_order(level)
        alignment.pair_moved(level)
    if likeness:
        alignment.pair_alike(likeness)
    return alignment.partners


def matching_blocks(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[MatchingBlock]:
    """The runs of a longest common subsequence, and then an empty one at the very end."""
    numbers: dict[Hashable, int] = {}
    left, right = ([numbers.setdefault(key, len(numbers)) for key in side] for side in (a, b))
    return LCSseq.editops(left, right).as_matching_blocks()


def _common(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[Pair]:
    for block in matching_blocks(a, b):
        yield from ((block.a + step, block.b + step) for step in range(block.size))


class _Alignment:
    """The pairs found so far. `i` is always a position in `a`, and `j` one in `b`."""

    def __init__(self, a: Sequence[Item], b: Sequence[Item]) -> None:
        self.partners: dict[int, int] = {}
        self._a = a
        self._b = b
        self._anchors: list[Pair] = []  # pairs that ascend on both sides

    def pair_batches(self) -> None:
        """Pair whole batches that hold the same items, in whatever order."""
        keys_a, positions_a = _batches(self._a)
        keys_b, positions_b = _batches(self._b)
        for i, j in _common(keys_a, keys_b):
            self.partners.update(zip(positions_a[i], positions_b[j], strict=True))
            self._anchors += zip(sorted(positions_a[i]), sorted(positions_b[j]), strict=True)

    def pair_in_order(self, level: int) -> None:
        """Pair items with equal keys in each gap between anchors, keeping their order."""
        taken = set(self.partners.values())
        found = []
        bounds = [(-1, -1), *self._anchors, (len(self._a), len(self._b))]
        for (i0, j0), (i1, j1) in pairwise(bounds):
            if i1 - i0 > 1 and j1 - j0 > 1:
                left = [i for i in range(i0 + 1, i1) if i not in self.partners]
                right = [j for j in range(j0 + 1, j1) if j not in taken]
                keys_a = [self._a[i].keys[level] for i in left]
                keys_b = [self._b[j].keys[level] for j in right]
                found += [(left[i], right[j]) for i, j in _common(keys_a, keys_b)]
        self.partners.update(found)
        self._anchors = sorted(self._anchors + found)

    def pair_moved(self, level: int) -> None:
        """Pair items that changed places only with others of their batch, on either side."""
        taken = set(self.partners.values())
        waiting: dict[Hashable, list[int]] = {}
        for j, item in enumerate(self._b):
            if j not in taken:
                waiting.setdefault(item.keys[level], []).append(j)
        anchors_a = [i for i, _ in self._anchors]
        anchors_b = [j for _, j in self._anchors]
        for i, item in enumerate(self._a):
            if i in self.partners or not (candidates := waiting.get(item.keys[level])):
                continue
            gap = bisect(anchors_a, i)
            nearest = bisect(candidates, anchors_b[gap - 1] if gap else -1)
            for j in candidates[max(nearest - 1, 0) : nearest + 1]:
                if self._may_cross(i, j, self._gaps(i, j)):
                    self.partners[i] = j
                    candidates.remove(j)
                    break

    def pair_alike(self, likeness: Likeness) -> None:
        """Pair what is left, the most alike first, as far as that keeps their order."""
        taken = set(self.partners.values())
        free = [j for j in range(len(self._b)) if j not in taken]
        scored = []
        for i in (i for i in range(len(self._a)) if i not in self.partners):
            gap = bisect(self._anchors, i, key=_in_a)
            x, y = self._anchors[gap - 1] if gap else (-1, -1)
            expected = y + i - x
            if gap < len(self._anchors):
                expected = min(expected, self._anchors[gap][1])
            middle = bisect(free, expected)
            for j in free[max(middle - _REACH, 0) : middle + _REACH]:
                if score := likeness(i, j):
                    scored.append((-score, abs(j - expected), i, j))
        for _, _, i, j in sorted(scored):
            if i in self.partners or j in taken:
                continue
            gaps = self._gaps(i, j)
            if self._may_cross(i, j, gaps):
                self.partners[i] = j
                taken.add(j)
                if gaps[0] == gaps[1]:
                    insort(self._anchors, (i, j))

    def _gaps(self, i: int, j: int) -> Pair:
        """How many anchors come before each of the two."""
        return bisect(self._anchors, i, key=_in_a), bisect(self._anchors, j, key=_in_b)

    def _may_cross(self, i: int, j: int, gaps: Pair) -> bool:
        """Whether each anchor that this pair would cross shares a batch with it."""
        crossed = (self._anchors[at] for at in range(*sorted(gaps)))
        return all(
            self._a[x].batch == self._a[i].batch or self._b[y].batch == self._b[j].batch
            for x, y in crossed
        )


def _batches(items: Sequence[Item]) -> tuple[list[tuple[int, ...]], list[list[int]]]:
    """For each batch, the sorted hashes of its exact keys, and its positions in that order."""
    hashes = [hash(item.keys[0]) for item in items]
    runs = groupby(range(len(items)), key=lambda at: items[at].batch)
    positions = [sorted(run, key=lambda at: hashes[at]) for _, run in runs]
    return [tuple(hashes[at] for at in batch) for batch in positions], positions
