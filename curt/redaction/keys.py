"""Find private keys: in PEM armour, in string literals, without their armour, or encoded again."""

import re
from binascii import a2b_base64
from collections.abc import Iterator

from curt.model.events import PLACEHOLDER_PREFIX
from curt.redaction.values import looks_generated

Span = tuple[int, int]

_HEADER = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# A key's lines may be indented, numbered, marked as a diff, or joined by escaped newlines.
_GAP = r"(?>(?:\\++[nr]|[\s→])++(?:\d{1,6}[\t→:-]|[+-](?!-))?)"
_LINE = r"(?>Proc-Type: [\w,]+|DEK-Info: [\w,-]+|Version: [\w. ]+|[A-Za-z0-9+/=]+)"
_ARMOURED = (
    rf"{_HEADER}(?:{_LINE}?+(?:{_GAP}{_LINE}?+)*+-----END [A-Z0-9 ]{{1,50}}-----"
    rf"|(?:{_GAP}++[A-Za-z0-9+/=]{{20,}}+)++)"
)
# Anything short may stand between the lines of a key in code: quotes, `echo`, markup, a comment.
_NEXT_LINE = (
    r"(?P<gap>(?>\\++[nr]|(?!-----)[\s\S]){0,80}?)(?<![A-Za-z0-9\\](?<!\\[nr]))"
    r"(?P<line>[A-Za-z0-9+/]{20,}+=*+|[A-Za-z0-9+/]{2,}+=++(?=[\s\\\"']))"
)
_JOINS_LINES = r"(?:\\++[nr]|[\s\"'+,.#*\\\d→]|<br/?>|&#\w+;)*+"
_URL_ENCODED = r"-----BEGIN(?:(?:%20|\+)[A-Z]+)?(?:%20|\+)PRIVATE(?:%20|\+)KEY-----[\w%+/=-]{40,}"

# How the base64 of a key begins: PKCS #1, PKCS #8 (RSA, EC, Ed25519), SEC 1 and OpenSSH.
_BODY = (
    r"MII\w{3}IBAAK|MII\w{3}IBADANBgkqhkiG9w0BAQEFAAS|MIGHAgEAMBMG|MC4CAQAwBQYDK2V|MH[cQ]CAQEEI"
    r"|b3BlbnNzaC1rZXktdjE"
)
_FULL_LINE = r"[A-Za-z0-9+/]{40,}+=*+"
_BASE64 = rf"{_FULL_LINE}(?:{_GAP}{_FULL_LINE})*+(?:{_GAP}[A-Za-z0-9+/]++=++(?!\S))?"
_ENCODED_MARKS = (b"PRIVATE KEY", b'"service_account"')
_ENCODED = "LS0tLS1CRUdJTi|ewogICJ0eXBlIjog|eyJ0eXBlIjo"  # `-----BEGIN` and `{"type":`

NEEDLES = (
    *("-----begin", "private-lines: ", *_ENCODED.lower().split("|")),
    *("mii", "mighag", "mc4caq", "mhccaq", "mhqcaq", "b3blbnnzac1"),
)


def private_keys(text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each key. `hits` are the places, in order, of the needles."""
    resume_at = 0
    for hit in hits:
        if hit >= resume_at:
            for start, end in _key_at(text, hit):
                resume_at = end
                yield start, end, "private-key"


def _key_at(text: str, start: int) -> list[Span]:
    opening = text[start : start + 80]
    if header := re.match(rf"{_HEADER}|Private-Lines: \d+", opening):
        whole = re.compile(_ARMOURED).match(text, start)
        if whole and re.search(r"[A-Za-z0-9+/]{20}", whole[0]):
            return [whole.span()]
        return _scattered_lines(text, start + header.end())
    is_key = re.match(_BODY, opening) or _decodes_to_key(opening)
    found = re.compile(_BASE64 if is_key else _URL_ENCODED).match(text, start)
    return [found.span()] if found else []


def _decodes_to_key(opening: str) -> bool:
    encoded = re.match(rf"(?={_ENCODED})[A-Za-z0-9+/]{{60}}", opening)
    return bool(encoded and any(mark in a2b_base64(encoded[0]) for mark in _ENCODED_MARKS))


def _scattered_lines(text: str, position: int) -> list[Span]:
    """The spans of a key's lines after its header. Code that stands between them is left out."""
    spans: list[Span] = []
    while found := re.compile(_NEXT_LINE).match(text, position):
        if PLACEHOLDER_PREFIX in found["gap"]:
            break
        if not looks_generated(found["line"]) and not (spans and found["line"].endswith("=")):
            break
        start, position = found.span("line")
        if spans and re.fullmatch(_JOINS_LINES, found["gap"]):
            start = spans.pop()[0]
        spans.append((start, position))
    return spans
