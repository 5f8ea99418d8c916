"""Whether two calls with different targets are versions of one call, or unrelated."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from curt.differ.align import Likeness
from curt.differ.compared import ComparedCall
from curt.model.calls import OnOneFile, Patch

_ALIKE = 0.5  # the share of their text that two targets must have in common, in whole words
_LONGEST = 4000  # only the start of a longer target is compared
_PREAMBLE = re.compile(r"(?:cd \S+ *(?:&&|;|\n)\s*|\w+=\S* +)*")
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")
_OPERATOR = re.compile(r"[|;&\n]")


class _Shape(NamedTuple):
    words: frozenset[str]
    size: int
    start: Sequence[str] = ()  # of a command: its first words
    is_simple: bool = False  # one command, and no list or pipeline


def likeness(a: Sequence[ComparedCall], b: Sequence[ComparedCall]) -> Likeness:
    """A file tool's calls are alike only on the same file, and those are paired already."""
    ours = cache(lambda i: _shape(a[i]))
    theirs = cache(lambda j: _shape(b[j]))
    tools_a = [each.call.tool for each in a]
    tools_b = [each.call.tool for each in b]
    is_on_file = [isinstance(each.call.decoded, OnOneFile) for each in a]

    def score(i: int, j: int) -> float:
        if tools_a[i] != tools_b[j] or is_on_file[i]:
            return 0
        return _score(ours(i), theirs(j))

    return score


def _shape(each: ComparedCall) -> _Shape:
    text = each.target[:_LONGEST]
    if each.call.command is None:
        is_patch = isinstance(each.call.decoded, Patch)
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
    """`uv run pytest` may stand for `pytest`. `rm` is no `cat`, and `git add` no `git diff`."""
    if one[0] != other[0]:
        return one[0] in other or other[0] in one
    if one[0] == "git" and _has_subcommand(one) and _has_subcommand(other):
        return one[1] == other[1]
    return True


def _has_subcommand(start: Sequence[str]) -> bool:
    return len(start) > 1 and _SUBCOMMAND.fullmatch(start[1]) is not None
