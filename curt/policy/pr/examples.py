"""Examples of a map: beneath it, `# yes COMMAND` gets its name and `# no COMMAND` does not."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from curt.model.events import PolicySource
from curt.policy.file import is_built_in
from curt.policy.pr.parse import parse
from curt.policy.pr.syntax import Map

# Made up, so that examples give the same verdicts on every machine.
PROJECT, HOME = "/home/dev/shop", "/home/dev"

_EXAMPLE = re.compile(r"\s*#\s*(yes|no)\s+(.*\S)")


class MapExample(NamedTuple):
    at: str
    name: str
    answer: str  # `yes` or `no`
    command: str


def map_examples(source: PolicySource) -> Iterator[MapExample]:
    """The examples in a file and its includes.

    Those of a built-in policy are left out if a user's file includes it.
    """
    alone = replace(
        source,
        includes=tuple(replace(included, text="", includes=()) for included in source.includes),
    )
    names = {
        statement.line.number: statement.given
        for statement in parse(alone)
        if isinstance(statement, Map)
    }
    name = None
    for number, text in enumerate(re.split(r"\r\n?|\n", source.text), 1):
        if not text.lstrip().startswith("#"):
            name = names.get(number)
        elif name and (found := _EXAMPLE.match(text)):
            yield MapExample(f"{source.name}:{number}", name, found[1], found[2])
    for included in source.includes:
        if is_built_in(source.name) or not is_built_in(included.name):
            yield from map_examples(included)
