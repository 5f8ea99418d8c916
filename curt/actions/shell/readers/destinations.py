"""The hosts that a command names, in the places that its row lists."""

import re
from collections.abc import Iterator

from curt.actions import hosts
from curt.actions.action import Word
from curt.actions.shell.invocation import Arguments

_OPERANDS = {
    "first": slice(1),
    "second": slice(1, 2),
    "last": slice(-1, None),
    "every": slice(None),
}
_METHOD = r"[A-Z]+|(?i:get|head|post|put|patch|delete|options)"


def destinations(given: Arguments) -> dict[str, str]:
    """Each host once, with the word that first names it."""
    found: dict[str, str] = {}
    if given.has(f"--help --version {given.program.offline}"):
        return found
    for places, form in given.program.hosts.items():
        for word in _words_at(places, given):
            for host in hosts.hosts_in(word, getattr(hosts, form)):
                found.setdefault(host, word.text)
    if not found and given.syntax.key == "scp":  # one end is remote, so it must be a computed word
        for word in given.operands:
            if word.is_unknown:
                found[hosts.UNKNOWN] = word.text
    return found


def _words_at(places: str, given: Arguments) -> Iterator[Word]:
    operands = given.operands
    place = places.partition(" ")[0]
    if place in _OPERANDS:
        yield from operands[_OPERANDS[place]]
    elif place == "after-method":
        has_method = len(operands) > 1 and re.fullmatch(_METHOD, operands[0].text)
        yield from operands[1:2] if has_method else operands[:1]
    yield from given.values(places)
