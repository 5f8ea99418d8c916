"""Find secrets in text, in one quick pass for the literals that they begin at."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from curt.model.placeholders import PLACEHOLDER, PLACEHOLDER_PREFIX
from curt.redaction.detectors import DETECTORS


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


_NEEDLES = [(needle, detector) for detector in DETECTORS for needle in detector.needles]
_FINDER = AhoCorasick([needle for needle, _ in _NEEDLES])
_compiled = cache(re.compile)


def placeholders_in(text: str) -> list[tuple[str, str]]:
    """The kind and the keyed hash of each distinct secret that was redacted from `text`."""
    return [*dict.fromkeys(re.findall(PLACEHOLDER, text))] if PLACEHOLDER_PREFIX in text else []


def outside_placeholders(secrets: list[Secret], text: str) -> Iterator[Secret]:
    """The parts of these secrets that are not placeholders already."""
    placeholders = [match.span() for match in re.finditer(PLACEHOLDER, text)]
    for start, end, kind in secrets:
        for low, high in placeholders:
            if low < end and high > start:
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
    found = _search(text)
    if not found and len(text) <= 500 and _FINDER.find_matches_as_indexes(label.lower()):
        found = _search_as_assignment(label, text.rstrip())
    return merged(found) if found else found


def _search_as_assignment(label: str, text: str) -> list[Secret]:
    if "\n" in text:
        return []
    quote = "'" if '"' in text else '"'
    opening = f"{label}: {quote}"
    found = _search(opening + text + quote)
    skip = len(opening)
    return [Secret(start - skip, end - skip, kind) for start, end, kind in found if start >= skip]


def _search(text: str) -> list[Secret]:
    lowered = text.replace("İ", "I").lower()  # that one letter grows when it is lowered
    hits = _FINDER.find_matches_as_indexes(lowered, overlapping=True)
    found = []
    resume_at: dict[int, int] = {}
    for needle, start, _ in sorted(hits):  # in the order of the detectors
        detector = _NEEDLES[needle][1]
        is_new = start >= resume_at.get(needle, 0)
        if is_new and (match := _compiled(detector.pattern).match(text, start)):
            resume_at[needle] = match.end()
            if detector.confirm is None or detector.confirm(match):
                found.append(Secret(*match.span(match.lastindex or 0), detector.kind))
    return found


def merged(found: list[Secret]) -> list[Secret]:
    """The secrets in order, with those that overlap joined into one."""
    kept: list[Secret] = []
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if not kept or secret.start >= kept[-1].end:
            kept.append(secret)
        elif secret.end > kept[-1].end:
            kept[-1] = kept[-1]._replace(end=secret.end)
    return kept
