"""JavaScript regexes without flags, as PetriFlow runs them.

regress has JavaScript's syntax but matches code points, where JavaScript matches UTF-16 units.
So each surrogate is given a stand-in from the private use area, in pattern and text alike.
"""

import re
from collections.abc import Callable

from curt.support import regexes

_SURROGATES, _STAND_INS, _OTHER_PRIVATE = 0xD800, 0xE000, "\ue800"
_QUICK_STEPS = 5_000_000
_NEEDS_STAND_IN = "[\ud800-\ue7ff\U00010000-\U0010ffff]"
_CANNOT_MATCH_EXACTLY = r"\\u(?i:d[89a-f]|e[0-8])[0-9A-Fa-f]{2}|\\u\{|[\ue000-\ue800]"


def compile_regex(pattern: str) -> Callable[[str], bool]:
    """A test for whether `pattern` occurs in a text. Raises ValueError if it is no regex."""
    import regress  # only policies with regexes pay for loading it

    if unit := re.search(_CANNOT_MATCH_EXACTLY, pattern.replace("\\\\", "")):
        raise ValueError(f"curt cannot match `{unit[0]}` exactly as JavaScript does")
    try:
        regex = regress.Regex(units := _as_units(pattern))
    except regress.RegressError as error:
        raise ValueError(str(error).lower()) from None
    quick_length = _quick_length(units)

    def occurs_in(text: str) -> bool:
        text = _as_units(text)
        if len(text) <= quick_length:
            return regex.find(text) is not None
        from curt.policy.petriflow import searcher  # slow to load

        return regexes.timed(pattern, lambda seconds: searcher.search(units, text, seconds))

    return occurs_in


def compile_word(word: str) -> Callable[[str], bool]:
    """A test for literal text between JavaScript's word boundaries, which know only ASCII."""
    regex = re.compile(rf"\b{re.escape(word)}\b", re.ASCII)
    return lambda text: regex.search(text) is not None


def _quick_length(pattern: str) -> float:
    """The longest text on which a search is sure to be brief, and so needs no child process.

    Each repeat can multiply the steps by the text's length, each choice can double them, and a
    repeated group or a backreference has no bound.
    """
    shape = re.sub(r"\\[^1-9k]|\[\^?(?:\\.|[^\]\\])+\]|(?<=\()\?", "x", pattern, flags=re.DOTALL)
    if re.search(r"\)\s*[*+{]|\\", shape):
        return 0
    repeats = len(re.findall(r"[*+{]", shape))
    choices = min(len(re.findall(r"[?|]", shape)), 99)
    return float((_QUICK_STEPS / 2**choices) ** (1 / (repeats + 1)))


def _as_units(text: str) -> str:
    """The text with one character for each UTF-16 unit, and stand-ins for the surrogates."""
    return text if text.isascii() else re.sub(_NEEDS_STAND_IN, _stand_in, text)


def _stand_in(match: re.Match[str]) -> str:
    if _STAND_INS <= ord(match[0]) <= 0xFFFF:
        return _OTHER_PRIVATE
    data = match[0].encode("utf-16-be", "surrogatepass")
    units = (int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2))
    return "".join(chr(unit - _SURROGATES + _STAND_INS) for unit in units)
