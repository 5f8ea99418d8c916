"""Find the cookies that look generated, whatever their names: any of them may hold a session."""

import re
from collections.abc import Iterator

from curt.redaction.names import Hint
from curt.redaction.values import Place, is_secret

NEEDLES = ("cookie",)

_PAIR = r"[\w.-]++=([\w.%+/=:~-]*+)"
_HEADER = rf"""(?i:cookies?)\\?["']?(?: ?[:=,] ?| )\\?["']?(?:({_PAIR}(?:; ?{_PAIR})*+)|[\w.-]*+)"""


def cookie_values(text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each secret. `hits` are the places, in order, of the needle."""
    resume_at = 0
    for hit in hits:
        if hit >= resume_at and (header := re.compile(_HEADER).match(text, hit)):
            resume_at = header.end()
            for pair in re.compile(_PAIR).finditer(text, *header.span(1)):
                if is_secret(pair[1], Hint.MAYBE, Place.DATA):
                    yield *pair.span(1), "cookie"
