"""Pair up the items of two sequences, first by exact keys and then by looser ones."""

from bisect import bisect
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from rapidfuzz.distance import LCSseq, MatchingBlock

Pair = tuple[int, int]


class Item(NamedTuple):
    """One element of a sequence. Neighbours of one `batch` ran at once, in no fixed order."""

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


def matching_blocks(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[MatchingBlock]:
    """The runs of a longest common subsequence, and then an empty one at the very end."""
    numbers: dict[Hashable, int] = {}
    left, right = ([numbers.setdefault(key, len(numbers)) for key in side] for side in (a, b))
    return LCSseq.editops(left, right).as_matching_blocks()


def _common(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[Pair]:
    for block in matching_blocks(a, b):
        yield from ((block.a + step, block.b + step) for step in range(block.size))


class _Alignment:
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
                crossed = (self._anchors[at] for at in range(*sorted((gap, bisect(anchors_b, j)))))
                if all(
                    self._a[x].batch == item.batch or self._b[y].batch == self._b[j].batch
                    for x, y in crossed
                ):
                    self.partners[i] = j
                    candidates.remove(j)
                    break


def _batches(items: Sequence[Item]) -> tuple[list[tuple[int, ...]], list[list[int]]]:
    """For each batch, the sorted hashes of its exact keys, and its positions in that order."""
    hashes = [hash(item.keys[0]) for item in items]
    runs = groupby(range(len(items)), key=lambda at: items[at].batch)
    positions = [sorted(run, key=lambda at: hashes[at]) for _, run in runs]
    return [tuple(hashes[at] for at in batch) for batch in positions], positions
