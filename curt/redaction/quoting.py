"""Tell a quoted value from the commands between two strings, which redaction must not hide."""

import re

from curt.redaction.values import is_scrambled

_LOOK_BACK = 2000
_CLOSED_QUOTES = r"""(?:#[^\n]*+|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|[^"'\\])*+"""

# The lines on which a string is data: those whose first word runs no program with it.
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+')"""
_MARGIN = (  # a file's name and a line's number, as grep prints them, and a diff's mark
    r"(?:[\w./@~-]{1,200}?(?::|-(?=\d+-)))?(?:\s*+\d++[\t→:-])?[\s+#-]*+"
)
_DECLARATION = (
    r"(?:(?:export|declare|typeset|local|readonly)(?: -\w++)*+ "
    r"|(?:const|let|var|val|my|final|static|private|public|protected|[Ss]tring|ENV|ARG|set) )*+"
)
_NAME = rf"(?:[$@:]?[\w.]++(?:->?[\w.]++)*+(?:\[{_STRING}\])?|{_STRING})"
_SIGN = r" *+(?:=>|:=|[:=]) *+"
_SETTING = rf"(?:\w++=(?:{_STRING}|[\w./:-]*+) )*+{_NAME}(?:: \w++(?= =))?"
_RUNS_WHAT_FOLLOWS = "eval|watch|parallel|echo|printf|if|elif|then|else|while|until|do|time|coproc"
_OPENS_FIELDS = (
    rf"(?=[\[{{ ]*+(?:{_STRING}|\w++):)"  # {"user": ...
    rf"|(?![\"']|(?:{_RUNS_WHAT_FOLLOWS})\b)"
    rf"(?:{_NAME} = (?=[\[{{])|(?:{_NAME} = )?(?:new |await )?[\w.]++\()"  # db = {..., connect(...
    rf"|curl (?:{_STRING} |[\w./:=@?%-]++ )*+'(?=[\[{{][^']*+$)"
)
_FIELD = rf"(?:{_STRING}|[\w.-]++)(?:[:=,]|(?= ?[\]}}]))"
_DATA_LINE = (
    rf"{_MARGIN}{_DECLARATION}"
    rf"(?:{_SETTING}|(?:{_OPENS_FIELDS})(?:[\[\]{{}}, ]|{_FIELD})*?{_NAME}){_SIGN}[\"']"
)
_END_OF_DATA = r"""["'](?:[,)\]}]|;?(?!\S))(?![\s\S]{0,200}?(?:\beval |sh -c ["']?\$))"""


def is_between_strings(text: str, start: int, end: int) -> bool:
    """Whether what seems to be a quoted value is code, as in `grep "password=" a | tee "b"`."""
    value, before = text[start:end], text[max(start - _LOOK_BACK, 0) : start]
    if not re.search(r"""[\s;|&()<>"']""", value):
        return False
    line = re.sub(r"\\.|(?<=[A-Za-z])'(?=[a-z].)", "", before.rpartition("\n")[2])
    quote = text[end] if text.startswith(("'", '"'), end) else before[-1:]
    if line.count(quote) % 2 == 0 and before[-2:-1] != "\\":
        return True  # the quote closes a string
    # Even a true string is run in `ssh host PASSWORD='a; reboot'`.
    is_suspect = bool(re.search("[;|&] ", value)) and may_hold_command(value)
    return is_suspect and not is_data(text, start, end)


def may_hold_command(value: str) -> bool:
    """Whether a shell could find the end of a string, a redirection or another program in it."""
    if re.search(r"""["'<>]""", value):
        return True
    firsts = [part.split()[0] for part in re.split("[;|&]", value)[1:] if part.strip()]
    return any(re.search(r"[/$({\\]|=.|^[!.]$", word) or not is_scrambled(word) for word in firsts)


def is_data(text: str, start: int, end: int) -> bool:
    """Whether this quoted value is a setting or a field, on a line that begins outside a string."""
    before = text[max(start - _LOOK_BACK, 0) : start]
    if start > _LOOK_BACK:
        before = before.partition("\n")[2]  # a line that is cut may begin inside a string
    earlier, _, line = before.rpartition("\n")
    return bool(
        re.compile(_END_OF_DATA).match(text, end)
        and not re.search(r"\$\(|`", line)
        and re.fullmatch(_DATA_LINE, line)
        and not earlier.endswith("\\")
        and re.fullmatch(_CLOSED_QUOTES, earlier, re.DOTALL)
    )
