"""Tell a quoted value from the commands between two strings, which redaction must not hide."""

import re

from curt.redaction.values import is_scrambled

_LOOK_BACK = 2000
_CLOSED_QUOTES = r"""(?:#[^\n]*+|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|[^"'\\])*+"""
_SETTING = r"""(?:\s*\d+[\t→:])?[\s+-]*(?:export )?(?:[\w.-]+|"[\w.-]+") ?[:=] ?["']"""


def is_between_strings(text: str, start: int, end: int) -> bool:
    """In `grep "password=" a | tee "b"`, what seems to be a quoted value is code."""
    value, before = text[start:end], text[max(start - _LOOK_BACK, 0) : start]
    if not re.search(r"""[\s;|&()<>"']""", value):
        return False
    line = re.sub(r"\\.|(?<=[A-Za-z])'(?=[a-z].)", "", before.rpartition("\n")[2])
    if line.count(before[-1:]) % 2 == 0 and before[-2:-1] != "\\":
        return True  # the quote closes a string
    # Even a true string is run in `ssh host PASSWORD='a; reboot'`.
    is_suspect = bool(re.search("[;|&] ", value)) and may_hold_command(value)
    return is_suspect and not is_leading_setting(text, start, end)


def may_hold_command(value: str) -> bool:
    """Whether a shell could find the end of a string, a redirection or another program in it."""
    if re.search(r"""["'<>]""", value):
        return True
    firsts = [part.split()[0] for part in re.split("[;|&]", value)[1:] if part.strip()]
    return any(re.search(r"[/$({\\]|=.|^[!.]$", word) or not is_scrambled(word) for word in firsts)


def is_leading_setting(text: str, start: int, end: int) -> bool:
    """Whether this quoted value's name begins its line outside any string, so that it is data."""
    earlier, _, line = text[max(start - _LOOK_BACK, 0) : start].rpartition("\n")
    return bool(
        re.compile(r"""["'][,;]?(?!\S)(?![\s\S]{0,200}?\beval )""").match(text, end)
        and len(line) < 200
        and re.fullmatch(_SETTING, line)
        and not earlier.endswith("\\")
        and re.fullmatch(_CLOSED_QUOTES, earlier, re.DOTALL)
    )
