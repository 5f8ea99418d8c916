"""Search text as a terminal shows it, without the codes that colour it or move the cursor."""

import re
from bisect import bisect_right

# The escape character, as it is or as JSON, a program's source and `cat -v` spell it.
_ESCAPE = r"(?:\x1b|\\\\?(?:u001[bB]|x1[bB]|033|e)|\^\[)"
# A `;m` before a letter may be the start of `;make`, so it is not taken for a colour.
_COLOUR = r"\[[\d;:]{0,60}+(?:(?<!;)[mK]|m(?![a-z]))|\(B"
# Under tmux, screen and the Linux console, `tput sgr0` also shifts the character set back.
_SHIFT = r"(?:[\x00\x0e\x0f]|\\\\?(?:u000[eEfF]|x0[eEfF]|01[67])|\^[NO]){0,9}+"
_CODE = rf"{_ESCAPE}(?:(?P<colour>{_COLOUR})|\[[\d;?]{{0,60}}+[A-Za-z]){_SHIFT}"


class Uncoloured:
    """A text as a terminal shows it, without the codes that colour it or move the cursor.

    A colour's code leaves nothing, and any other code leaves a space.
    """

    def __init__(self, original: str) -> None:
        self._starts = [0]  # of each stretch of `text` that follows a code
        self._shifts = [0]  # how much further on that stretch is in the original
        self.text = re.sub(_CODE, self._remove, original) if "[" in original else original

    def _remove(self, code: re.Match[str]) -> str:
        left = "" if code["colour"] else " "
        shift = self._shifts[-1] + len(code[0]) - len(left)
        self._starts.append(code.end() - shift)
        self._shifts.append(shift)
        return left

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Where a part of `text` is in the original, without the codes on either side of it."""
        return self._original_place(start), self._original_place(end - 1) + 1

    def _original_place(self, place: int) -> int:
        return place + self._shifts[bisect_right(self._starts, place) - 1]


def codes_in(text: str) -> str:
    return "".join(code[0] for code in re.finditer(_CODE, text)) if "[" in text else ""
