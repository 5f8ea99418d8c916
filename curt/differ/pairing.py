"""Which call of one session answers to which of another. Each agent's calls align by themselves,
since subagents run side by side and interleave as they please.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from curt.differ.align import align
from curt.differ.compared import Compared

Thread = list[Compared]
Couple = tuple[Compared | None, Compared | None]


def couples(a: Sequence[Compared], b: Sequence[Compared]) -> list[Couple]:
    """Every call once, in the order of `a`. One that only `b` has precedes its successor."""
    partners: dict[int, Compared] = {}
    for ours, theirs in _like_threads(a, b):
        found = align([each.item for each in ours], [each.item for each in theirs])
        partners |= {theirs[j].call.n: ours[i] for i, j in found.items()}
    paired = {each.call.n for each in partners.values()}
    placed: list[tuple[tuple[int, int, int], Couple]] = [
        ((each.call.n, 1, 0), (each, None)) for each in a if each.call.n not in paired
    ]
    following = len(a) + 1
    for each in reversed(b):
        partner = partners.get(each.call.n)
        following = partner.call.n if partner else following
        placed.append(((following, bool(partner), each.call.n), (partner, each)))
    return [couple for _, couple in sorted(placed, key=lambda pair: pair[0])]


def _like_threads(a: Sequence[Compared], b: Sequence[Compared]) -> Iterator[tuple[Thread, Thread]]:
    """The two main agents, then the subagents that have most in common."""
    ours, theirs = _threads(a), _threads(b)
    yield ours.pop(None, []), theirs.pop(None, [])
    left, right = [*ours.values()], [*theirs.values()]
    keys_a, keys_b = ([*map(_keys, side)] for side in (left, right))
    ranked = sorted(
        (-(x & y).total() / (x | y).total(), i, j)
        for i, x in enumerate(keys_a)
        for j, y in enumerate(keys_b)
    )
    free_a, free_b = set(range(len(left))), set(range(len(right)))
    for _, i, j in ranked:
        if i in free_a and j in free_b:
            free_a.remove(i)
            free_b.remove(j)
            yield left[i], right[j]


def _threads(calls: Sequence[Compared]) -> dict[str | None, Thread]:
    threads: dict[str | None, Thread] = {}
    for each in calls:
        threads.setdefault(each.call.subagent, []).append(each)
    return threads


def _keys(thread: Thread) -> Counter[int]:
    return Counter(hash(key) for each in thread for key in each.item.keys[:3])
