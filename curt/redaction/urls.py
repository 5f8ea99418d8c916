"""Find keys in a URL's path. They look like ids, so the host or the path must vouch for one."""

import re
from collections.abc import Iterator
from itertools import pairwise

from curt.redaction.values import is_literal, looks_generated

NEEDLES = ("://",)

_URL = r"://(?:[\w.%:~-]{1,300}+@)?(?P<host>[\w.-]++)(?::\d++)?(?P<path>/[\w.%~+=:@/-]*+)"

# Services that take their key in the path, as the end of the host's name and the path's start.
_KEYED_SERVICES = (
    r"(?:^|\.)(?:infura\.io/(?:ws/)?v3|g\.alchemy\.com|alchemyapi\.io|quiknode\.pro|rpc\.ankr\.com"
    r"|p2pify\.com|core\.chainstack\.com|go\.getblock\.io|blastapi\.io|gateway\.tenderly\.co"
    r"|v6\.exchangerate-api\.com|api\.darksky\.net|api\.pirateweather\.net|hc-ping\.com"
    r"|hooks\.zapier\.com|hook\.\w+\.make\.com|gateway\.thegraph\.com/api)/"
)
_LONG_AND_MIXED = r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z]{3})[A-Za-z\d]{32,}"  # even if it reads as words
_MOST_SEGMENTS_TO_KEY = 3  # at such a service; what comes later is the request
_NAMES_A_KEY = (
    r"(?i)(?:(?:api|access|auth|secret|private)[_-]?)?(?:key|token)|secret|webhook"
    r"|(?:build_|deploy_)?hooks?|reset[_-]?password|password[_-]?reset|magic[_-]?link"
)
# A UUID, an id that names its type, or the address of a wallet or a coin.
_ID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[a-z]{2,8}_[A-Za-z\d]+|0x[\da-fA-F]+"
_COIN = r"[1-9A-HJ-NP-Za-km-z]{43,44}"


def keys_in_paths(text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each key. `hits` are the places, in order, of the needle."""
    resume_at = 0
    for hit in hits:
        if hit >= resume_at and (url := re.compile(_URL).match(text, hit)):
            resume_at = url.end() - 1  # the path may end at the colon of another URL
            yield from _keys_in(url)


def _keys_in(url: re.Match[str]) -> Iterator[tuple[int, int, str]]:
    segments = url["path"].rstrip(".:").split("/")
    start = url.start("path")
    is_keyed = bool(re.search(_KEYED_SERVICES, url["host"][-60:].lower() + url["path"][:10]))
    for number, (before, segment) in enumerate(pairwise(segments)):
        start += len(before) + 1
        if not re.fullmatch(r"[\w-]{20,}+=*", segment) or not is_literal(segment):
            continue
        is_vouched_for = is_keyed and number <= _MOST_SEGMENTS_TO_KEY
        is_random = looks_generated(segment) or re.fullmatch(_LONG_AND_MIXED, segment)
        if is_random and (is_vouched_for or _follows_as_key(before, segment)):
            yield start, start + len(segment), "secret"
            if is_vouched_for:
                return


def _follows_as_key(before: str, segment: str) -> bool:
    if re.fullmatch(_ID, segment) or (before == "token" and re.fullmatch(_COIN, segment)):
        return False
    if not re.search(r"[A-Za-z\d]{12}", segment):
        return False  # the title of a page
    if re.fullmatch(r"v\d", before):  # an id would follow the name of its collection instead
        return not segment.islower() and not segment.isupper()
    return bool(re.fullmatch(_NAMES_A_KEY, before))
