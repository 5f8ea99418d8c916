"""Find the secrets of web requests that no name gives away: keys in URLs' paths, and cookies."""

import re
from collections.abc import Iterator
from itertools import pairwise

from curt.redaction.names import Hint
from curt.redaction.values import Place, is_literal, is_secret, looks_generated

SLASH = r"\\{0,3}+/"  # JSON may escape it, and may be inside JSON itself
AFTER_SCHEME = ("://", ":\\/", ":\\\\/", ":\\\\\\/")

# Services that take their key in the path, as the end of the host's name and the path's start.
_KEYED_SERVICES = """
    infura.io/v3 infura.io/ws/v3 g.alchemy.com alchemyapi.io quiknode.pro rpc.ankr.com p2pify.com
    core.chainstack.com go.getblock.io blastapi.io gateway.tenderly.co v6.exchangerate-api.com
    api.darksky.net api.pirateweather.net hc-ping.com hooks.zapier.com gateway.thegraph.com/api
    hook.eu1.make.com hook.eu2.make.com hook.us1.make.com hook.us2.make.com
""".split()  # noqa: SIM905
_KEYED = rf"(?:^|\.)(?:{'|'.join(_KEYED_SERVICES).replace('.', '[.]')})/"

# The name of such a service begins a URL even without a scheme.
URL_NEEDLES = (*AFTER_SCHEME, *dict.fromkeys(name.partition("/")[0] for name in _KEYED_SERVICES))
_URL = (
    rf"(?::{SLASH}{SLASH}(?:[\w.%:~-]{{1,300}}+@)?|(?<![\w-]))(?P<host>[\w.-]{{1,253}}+)(?::\d++)?"
    rf"(?P<path>(?:{SLASH}[\w.%~+=:@-]*+)++)"
)
_LONG_AND_MIXED = r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z]{3})[A-Za-z\d]{32,}"  # even if it reads as words
_MOST_SEGMENTS_TO_KEY = 3  # at such a service; what comes later is the request
_NAMES_A_KEY = (
    r"(?i)(?:(?:api|access|auth|secret|private)[_-]?)?(?:key|token)|secret|webhook"
    r"|(?:build_|deploy_)?hooks?|reset[_-]?password|password[_-]?reset|magic[_-]?link"
)
_CHANNEL = rf"{SLASH}[A-Za-z]"  # follows conda's `/t/TOKEN`; a number follows a forum's `/t/TITLE`
# A UUID, an id that names its type, or the address of a wallet or a coin.
_ID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[a-z]{2,8}_[A-Za-z\d]+|0x[\da-fA-F]+"
_COIN = r"[1-9A-HJ-NP-Za-km-z]{43,44}"

COOKIE_NEEDLES = ("cookie",)

_PAIR = r"[\w.-]++=([\w.%+/=:~-]*+)"
_HEADER = rf"""(?i:cookies?)\\?["']?(?: ?[:=,] ?| )\\?["']?(?:({_PAIR}(?:; ?{_PAIR})*+)|[\w.-]*+)"""


def keys_in_paths(text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each key in a URL's path.

    A key looks like an id, so the host or the segment before it must show that it is one. `hits`
    are the places of `URL_NEEDLES`, in order.
    """
    resume_at = 0
    for hit in hits:
        if hit >= resume_at and (url := re.compile(_URL).match(text, hit)):
            resume_at = url.end() - 1  # the path may end at the colon of another URL
            yield from _keys_in(url)


def _keys_in(url: re.Match[str]) -> Iterator[tuple[int, int, str]]:
    path = url["path"].rstrip(".:")
    address = url["host"][-60:].lower() + path[:20].replace("\\", "")
    is_keyed = bool(re.search(_KEYED, address))
    for number, (previous, current) in enumerate(pairwise(re.finditer(r"^|(?<=/)[^/\\]*", path))):
        before, segment = previous[0], current[0]
        start = url.start("path") + current.start()
        if not re.fullmatch(r"[\w-]{20,}+=*", segment) or not is_literal(segment):
            continue
        is_vouched_for = is_keyed and number <= _MOST_SEGMENTS_TO_KEY
        is_random = looks_generated(segment) or re.fullmatch(_LONG_AND_MIXED, segment)
        if before == "t" and re.compile(_CHANNEL).match(path, current.end()):
            before = "token"
        if is_random and (is_vouched_for or _follows_as_key(before, segment)):
            yield start, start + len(segment), "secret"
            if is_vouched_for:
                return


def _follows_as_key(before: str, segment: str) -> bool:
    """Whether the segment before this one shows that it is a key, and not an id."""
    if re.fullmatch(_ID, segment) or (before == "token" and re.fullmatch(_COIN, segment)):
        return False
    if not re.search(r"[A-Za-z\d]{12}", segment):
        return False  # the title of a page
    if re.fullmatch(r"v\d", before):  # an id would follow the name of its collection instead
        return not segment.islower() and not segment.isupper()
    return bool(re.fullmatch(_NAMES_A_KEY, before))


def cookie_values(text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each cookie that looks generated, since it may hold a session.

    `hits` are the places of `COOKIE_NEEDLES`, in order.
    """
    resume_at = 0
    for hit in hits:
        if hit >= resume_at and (header := re.compile(_HEADER).match(text, hit)):
            resume_at = header.end()
            for pair in re.compile(_PAIR).finditer(text, *header.span(1)):
                if is_secret(pair[1], Hint.MAYBE, Place.DATA):
                    yield *pair.span(1), "cookie"
