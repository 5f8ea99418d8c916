"""Text that fits a pattern. It is a guess: only a real match says what it is."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import islice, product, zip_longest
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from curt.policy.pr.commands import Choice, RunPattern

_MOST_TEXTS = 8  # for one regex
_MOST_REPEATS = 200
_CHARACTERS = "x0 -X_./"
_CLASSES = {
    f"CATEGORY_{name}": re.compile(pattern)
    for name, pattern in [
        *[("DIGIT", r"\d"), ("SPACE", r"\s"), ("WORD", r"\w")],
        *[("NOT_DIGIT", r"\D"), ("NOT_SPACE", r"\S"), ("NOT_WORD", r"\W")],
    ]
}


def fitting_glob(glob: str, filler: str = "x") -> str:
    """A text that fits a glob with no braces."""

    def fill(found: re.Match[str]) -> str:
        escaped, negation, listed = found.groups()
        if listed:
            return "_" if negation else listed[0]
        return escaped or (filler[0] if found[0] == "?" else filler)

    return re.sub(r"\\(.)|\[([!^]?)(.+?)\]|\*+|\?", fill, re.sub(r"(^|/)\*\*/", r"\1", glob))


def paths_in_both(one: str, other: str) -> Iterator[str]:
    """One glob's folder with the other's name, as in `src/x.py` for `src/**` and `**/*.py`."""
    folder, _, name = one.rpartition("/")
    if "*" in name:
        theirs = fitting_glob(other.removeprefix("**/"))
        for ending in (theirs, fitting_glob(name, theirs.rpartition("/")[2])):
            yield fitting_glob(f"{folder}/").removeprefix("" if folder else "/") + ending


def command_fitting(*patterns: RunPattern) -> str | None:
    """A command line for all of the patterns, if their words can agree."""
    rows = [[pattern.program, *filter(None, pattern.operands)] for pattern in patterns]
    words = [_word_fitting([*filter(None, column)]) for column in zip_longest(*rows)]
    words += dict.fromkeys(
        _word_fitting([option]) for pattern in patterns for option in pattern.options
    )
    if None in words:
        return None
    parts = (part for word in words if word for part in _as_typed(word))
    return shlex.join(parts)


def _word_fitting(choices: list[Choice]) -> str | None:
    plain = (word for choice in choices for word in sorted(choice.plain))
    filled = (fitting_glob(glob) for choice in choices for glob in choice.wild)
    return next((w for w in (*plain, *filled) if all(choice.fits(w) for choice in choices)), None)


def _as_typed(word: str) -> list[str]:
    return word.split("=", 1) if re.match(r"-\w=", word) else [word]


def fitting_regex(pattern: str) -> list[str]:
    """Texts made to fit a regex. Lookarounds and references are ignored, so some may not."""
    try:
        return _sequence(_parser.parse(pattern))
    except re.error:  # it is JavaScript's, or uses an extension
        return []


def _sequence(nodes: Iterable[tuple[Any, Any]]) -> list[str]:
    parts = [_node(str(kind), value) for kind, value in nodes]
    return ["".join(combination) for combination in islice(product(*parts), _MOST_TEXTS)]


def _node(kind: str, value: Any) -> list[str]:
    match kind:
        case "LITERAL":
            return [chr(value)]
        case "ANY":
            return ["x", " "]
        case "NOT_LITERAL":
            return [_character([("NEGATE", None), ("LITERAL", value)])]
        case "IN":
            return [_character([(str(own), branch) for own, branch in value])]
        case "BRANCH":
            return [text for branch in value[1] for text in _sequence(branch)]
        case "SUBPATTERN":
            return _sequence(value[-1])
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT" if value[0] <= _MOST_REPEATS:
            counts = (value[0], max(value[0], 1))
            texts = [text for text in _sequence(value[2]) if len(text) <= _MOST_REPEATS]
            return list(dict.fromkeys(text * count for count in counts for text in texts))
    return [""]


def _character(items: list[tuple[str, Any]]) -> str:
    ranges = [
        (v, v) if kind == "LITERAL" else v for kind, v in items if kind in ("LITERAL", "RANGE")
    ]
    classes = [_CLASSES[str(value)] for kind, value in items if kind == "CATEGORY"]
    for character in [*(chr(low) for low, _ in ranges), *_CHARACTERS]:
        is_listed = any(low <= ord(character) <= high for low, high in ranges)
        if (is_listed or any(category.match(character) for category in classes)) != (
            items[0][0] == "NEGATE"
        ):
            return character
    return ""
