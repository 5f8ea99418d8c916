"""Pair the calls of two sessions, agent by agent, since subagents interleave in any order."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from curt.differ.align import align
from curt.differ.compared import ComparedCall
from curt.differ.likeness import likeness

Thread = list[ComparedCall]
CallPair = tuple[ComparedCall | None, ComparedCall | None]


def pair_calls(a: Thread, b: Thread) -> list[CallPair]:
    """Every call once, in the order of `a`. One that only `b` has precedes its successor."""
    partners: dict[int, ComparedCall] = {}  # by the number of the call in `a`
    for ours, theirs in _pair_threads(a, b):
        found = align(
            [each.item for each in ours], [each.item for each in theirs], likeness(ours, theirs)
        )
        partners |= {ours[i].call.n: theirs[j] for i, j in found.items()}
    paired = {each.call.n for each in partners.values()}
    added_before: dict[int, list[CallPair]] = {}  # by the number of the next paired call in `b`
    added: list[CallPair] = []
    for each in b:
        if each.call.n in paired:
            added_before[each.call.n] = added
            added = []
        else:
            added.append((None, each))
    pairs: list[CallPair] = []
    for each in a:
        if partner := partners.get(each.call.n):
            pairs += added_before[partner.call.n]
        pairs.append((each, partner))
    return pairs + added


def _pair_threads(a: Thread, b: Thread) -> Iterator[tuple[Thread, Thread]]:
    """The two main agents, then the subagents that have most in common."""
    ours = _by_agent(a)
    theirs = _by_agent(b)
    yield ours.pop(None, []), theirs.pop(None, [])
    keys_a = {agent: _keys(thread) for agent, thread in ours.items()}
    keys_b = {agent: _keys(thread) for agent, thread in theirs.items()}
    similarity = {
        (x, y): (keys_a[x] & keys_b[y]).total() / (keys_a[x] | keys_b[y]).total()
        for x, y in product(ours, theirs)
    }
    for x, y in sorted(similarity, key=lambda pair: -similarity[pair]):
        if x in ours and y in theirs:
            yield ours.pop(x), theirs.pop(y)


def _by_agent(calls: Thread) -> dict[str | None, Thread]:
    threads: dict[str | None, Thread] = {}
    for each in calls:
        threads.setdefault(each.call.subagent, []).append(each)
    return threads


def _keys(thread: Thread) -> Counter[int]:
    return Counter(hash(key) for each in thread for key in each.item.keys)
