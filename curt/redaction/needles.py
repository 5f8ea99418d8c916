"""Find where each of many literals occurs in a text."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

Hit = tuple[int, int, int]  # the needle's index, and its start and end


def searcher(needles: Sequence[str]) -> Callable[[str], Iterable[Hit]]:
    if sys.version_info >= (3, 15):  # ahocorasick-rs has no wheel there, and building needs Rust
        return partial(one_by_one, needles)
    from ahocorasick_rs import AhoCorasick, Implementation

    automaton = AhoCorasick(needles, implementation=Implementation.DFA)
    return partial(automaton.find_matches_as_indexes, overlapping=True)


def one_by_one(needles: Sequence[str], text: str) -> Iterator[Hit]:
    for index, needle in enumerate(needles):
        start = -1
        while (start := text.find(needle, start + 1)) >= 0:
            yield index, start, start + len(needle)
