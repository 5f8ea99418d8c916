"""Find secrets in text, in one quick pass for the literals that they begin at: the needles."""

import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from curt.model.events import PLACEHOLDER, PLACEHOLDER_PREFIX
from curt.redaction import keys, kubernetes, names, web
from curt.redaction.assignments import assigned_secrets, compiled
from curt.redaction.detectors import DETECTORS, Detector
from curt.redaction.names import Hint, hint_of, kind_of
from curt.redaction.values import Place, is_secret

Finder = Callable[[str, list[int]], Iterator[tuple[int, int, str]]]
Hit = tuple[int, int, int]  # a needle's index, and its start and end


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def searcher(needles: Sequence[str]) -> Callable[[str], Iterable[Hit]]:
    """A function that finds every place of every needle in a text."""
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


def _detected(detector: Detector, text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    pattern, resume_at = compiled(detector.pattern), 0
    for hit in hits:
        if hit < resume_at:
            continue
        if detector.behind:
            end = hit + max(map(len, detector.needles))
            match = pattern.search(text, max(hit - detector.behind, resume_at), end)
        else:
            match = pattern.match(text, hit)
        if match:
            resume_at = match.end()
            if detector.confirm(match):
                yield *match.span(match.lastindex or 0), detector.kind


# Each finder is given the places of its needles. Where two find the same, the earlier names it.
_FINDERS: list[tuple[tuple[str, ...], Finder]] = [
    (keys.NEEDLES, keys.private_keys),
    *((detector.needles, partial(_detected, detector)) for detector in DETECTORS),
    (web.COOKIE_NEEDLES, web.cookie_values),
    (names.NEEDLES, assigned_secrets),
    (web.URL_NEEDLES, web.keys_in_paths),
    (kubernetes.NEEDLES, kubernetes.secret_values),
    (kubernetes.PATCH_NEEDLES, kubernetes.patched_values),
]
_FINDER_OF_NEEDLE = [index for index, (needles, _) in enumerate(_FINDERS) for _ in needles]
_find_needles = searcher([needle for needles, _ in _FINDERS for needle in needles])


def placeholders_in(text: str) -> list[tuple[str, str]]:
    """The kind and the keyed hash of each distinct secret that was redacted from `text`."""
    return [*dict.fromkeys(re.findall(PLACEHOLDER, text))] if PLACEHOLDER_PREFIX in text else []


def outside_placeholders(secrets: list[Secret], text: str) -> Iterator[Secret]:
    """The parts of these secrets that are not placeholders already."""
    placeholders = [match.span() for match in re.finditer(PLACEHOLDER, text)]
    for start, end, kind in secrets:
        first = bisect_right(placeholders, start, key=lambda span: span[1])
        last = bisect_left(placeholders, end, key=lambda span: span[0])
        for low, high in placeholders[first:last]:
            if start < low:
                yield Secret(start, low, kind)
            start = high
        if start < end:
            yield Secret(start, end, kind)


def is_redacted(text: str) -> bool:
    return bool(placeholders_in(text))


def find_secrets(text: str, label: str = "") -> list[Secret]:
    """The secrets in `text`, in order and without overlap.

    In `{"password": "..."}` only the key shows that the value is a secret. That is the `label`.
    """
    found = _search(text) or _labelled(text, label)
    if label == kubernetes.VALUE_LABEL and kubernetes.is_value(text):
        found.append(Secret(0, len(text), kubernetes.KIND))
    return merged(found) if found else found


def _labelled(text: str, label: str) -> list[Secret]:
    """The secrets that only the name of the text's field gives away."""
    hint = hint_of(label)
    is_header = label.lower().endswith(("authorization", "cookie"))
    if not hint and not is_header:
        return []
    value = text.rstrip()
    if "\n" in value:
        return []
    if is_header:
        opening = f"{label}: "
        found = _search(opening + value)
        skip = len(opening)
        return [
            Secret(start - skip, end - skip, kind) for start, end, kind in found if start >= skip
        ]
    if hint and hint is not Hint.PARAMETER and is_secret(value, hint, Place.DATA):
        return [Secret(0, len(value), kind_of(label))]
    return []


def _search(text: str) -> list[Secret]:
    lowered = text.replace("İ", "I").lower()  # that one letter grows when it is lowered
    hits: dict[int, list[int]] = {}
    for needle, start, _ in _find_needles(lowered):
        hits.setdefault(_FINDER_OF_NEEDLE[needle], []).append(start)
    if not hits:
        return []
    secrets = []
    for index in sorted(hits):
        _, finder = _FINDERS[index]
        secrets += [Secret(*found) for found in finder(text, sorted(hits[index]))]
    return secrets


def merged(found: list[Secret]) -> list[Secret]:
    """The secrets in order, with those that overlap joined into one."""
    kept: list[Secret] = []
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if not kept or secret.start >= kept[-1].end:
            kept.append(secret)
        elif secret.end > kept[-1].end:
            kept[-1] = kept[-1]._replace(end=secret.end)
    return kept
