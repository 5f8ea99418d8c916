"""Pair the calls of two sessions.

Each call is first reduced to what counts as a difference. Calls are then aligned agent by agent,
since subagents interleave in any order.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from curt.differ.align import Likeness, align
from curt.differ.compared import ComparedCall
from curt.model.calls import OnOneFile, Patch

Thread = list[ComparedCall]  # calls in the order in which they were made
CallPair = tuple[ComparedCall | None, ComparedCall | None]  # None on the side that lacks it

_ALIKE = 0.5  # the share of their text that two targets must have in common, in whole words
_LONGEST = 4000  # only the start of a longer target is compared
_PREAMBLE = re.compile(r"(?:cd \S+ *(?:&&|;|\n)\s*|\w+=\S* +)*")
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")
_OPERATOR = re.compile(r"[|;&\n]")


def pair_calls(a: Thread, b: Thread) -> list[CallPair]:
    """Pair every call, in the order of `a`. One that only `b` has goes before b's next pair."""
    partners: dict[int, ComparedCall] = {}  # by the number of the call in `a`
    for ours, theirs in _pair_threads(a, b):
        our_items = [compared.item for compared in ours]
        their_items = [compared.item for compared in theirs]
        found = align(our_items, their_items, _likeness(ours, theirs))
        partners |= {ours[i].call.n: theirs[j] for i, j in found.items()}
    paired = {compared.call.n for compared in partners.values()}
    added_before: dict[int, list[CallPair]] = {}  # by the number of the next paired call in `b`
    added: list[CallPair] = []
    for compared in b:
        if compared.call.n in paired:
            added_before[compared.call.n] = added
            added = []
        else:
            added.append((None, compared))
    pairs: list[CallPair] = []
    for compared in a:
        if partner := partners.get(compared.call.n):
            pairs += added_before[partner.call.n]
        pairs.append((compared, partner))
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
    for compared in calls:
        threads.setdefault(compared.call.subagent, []).append(compared)
    return threads


def _keys(thread: Thread) -> Counter[int]:
    return Counter(hash(key) for compared in thread for key in compared.item.keys)


class _Shape(NamedTuple):
    """What the score looks at in a call's target."""

    words: frozenset[str]
    size: int  # the total length of those words
    start: Sequence[str] = ()  # of a command: its first words
    is_simple: bool = False  # one command, and no list or pipeline


def _likeness(a: Sequence[ComparedCall], b: Sequence[ComparedCall]) -> Likeness:
    """A score for whether two calls with different targets are versions of one call.

    A file tool's calls score 0: they are alike only on the same file, and those are paired already.
    """
    ours = cache(lambda i: _shape(a[i]))
    theirs = cache(lambda j: _shape(b[j]))
    tools_a = [compared.call.tool for compared in a]
    tools_b = [compared.call.tool for compared in b]
    is_on_file = [isinstance(compared.call.decoded, OnOneFile) for compared in a]

    def score(i: int, j: int) -> float:
        if tools_a[i] != tools_b[j] or is_on_file[i]:
            return 0
        return _score(ours(i), theirs(j))

    return score


def _shape(compared: ComparedCall) -> _Shape:
    text = compared.target[:_LONGEST]
    if compared.call.command is None:
        is_patch = isinstance(compared.call.decoded, Patch)
        words = text.split(", ") if is_patch else re.findall(r"\w+", text)
        return _Shape(frozenset(words), sum(map(len, set(words))))
    text = _PREAMBLE.sub("", text, count=1)
    words = text.split()
    return _Shape(
        frozenset(words), sum(map(len, set(words))), words[:3], not _OPERATOR.search(text)
    )


def _score(one: _Shape, other: _Shape) -> float:
    if one.start and other.start and not _may_run_the_same(one.start, other.start):
        return 0
    shared = 2 * sum(map(len, one.words & other.words)) / (one.size + other.size or 1)
    if shared >= _ALIKE:
        return shared
    # `git commit -m ...` is the same step whatever its message, and `pytest` whatever is added.
    shorter, longer = sorted((one.start[:2], other.start[:2]), key=len)
    is_same_step = one.is_simple and other.is_simple and shorter == longer[: len(shorter)]
    return shared if is_same_step and (len(shorter) < 2 or _has_subcommand(shorter)) else 0


def _may_run_the_same(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether two commands may run the same program, as `uv run pytest` and `pytest` do."""
    if one[0] != other[0]:
        return one[0] in other or other[0] in one
    # `git add` is not a version of `git diff`.
    if one[0] == "git" and _has_subcommand(one) and _has_subcommand(other):
        return one[1] == other[1]
    return True


def _has_subcommand(start: Sequence[str]) -> bool:
    return len(start) > 1 and _SUBCOMMAND.fullmatch(start[1]) is not None
