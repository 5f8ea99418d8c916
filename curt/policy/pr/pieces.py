"""The pieces of a `.pr` line that several statements share: names, quoted text and patterns."""

import re

from msgspec.structs import replace

from curt.actions.action import FILE_NAMES
from curt.errors import did_you_mean
from curt.policy.file import is_built_in
from curt.policy.pr.syntax import Selector
from curt.policy.tokens import Line, Token
from curt.support.regexes import Regex

KEYWORDS = {"after", "as", "before", "except", "once", "per", "saying", "since", "to"}
_NAME = re.compile(r"[\w*][\w*.:@/-]*")
# Word processors and chat clients curl the quotes of whatever is pasted through them.
_QUOTED = r'"((?:[^"\\]|\\.)*)"|\u201c([^\u201c\u201d"]*)[\u201d"]'


def read_selector(line: Line, form: str) -> Selector:
    tokens = [read_name(line, form)]
    while line.accept(","):
        tokens.append(read_name(line, form))
    return Selector(tuple(tokens))


def read_name(line: Line, form: str) -> Token:
    token = line.take("a name", form)
    if token.text in KEYWORDS or not _NAME.fullmatch(token.text):
        is_pattern = token.text.startswith(('"', "'", "/", "\u201c")) or "(" in token.text
        hint = "rules take names: give this one a name with `map`" if is_pattern else form
        raise line.error(token, f"expected a name, not `{token.text}`", hint)
    return token


def read_tool_and_field(line: Line, form: str) -> tuple[Token, str]:
    token = line.take("Tool.field", form)
    tool, _, field = token.text.partition(".")
    if not tool or not field:
        hint = did_you_mean(token.text, ["run", "host", *FILE_NAMES]) or form
        raise line.error(token, f"expected Tool.field, not `{token.text}`", hint)
    return Token(tool, token.start, token.start + len(tool)), field


def read_quoted_list(line: Line, what: str, hint: str | None = None) -> list[Token]:
    tokens = [read_quoted(line, what, hint)]
    while line.accept(","):
        tokens.append(read_quoted(line, what, hint))
    return tokens


def read_quoted(line: Line, what: str, hint: str | None = None) -> Token:
    """Read text in double quotes.

    Only a quote and a backslash are escapes. Other backslashes stay, for globs and regexes.
    """
    if found := line.match(_QUOTED):
        match, token = found
        text = match[match.lastindex or 0]
        return replace(token, text=re.sub(r'\\(["\\])', r"\1", text) if "\\" in text else text)
    token = line.peek()
    if token.text.startswith(('"', "\u201c")):
        raise line.error(replace(token, end=len(line.text)), "this quote is never closed")
    raise line.error(token, f"expected {what} in double quotes", hint)


def read_pattern(line: Line, form: str) -> tuple[Regex, str]:
    """Read a /regex/, "text" or a word. Returns it as a regex, and as it is shown."""
    if regex := read_regex(line):
        return regex
    if line.peek().text.startswith(('"', "\u201c")):
        token = read_quoted(line, "text")
        if not token.text:
            raise line.error(token, "this pattern is empty", form)
        return Regex(re.escape(token.text)), f'"{token.text}"'
    found = line.match(r"[^\s#]+")
    word = found[1] if found else line.take("a pattern", form)
    # An option goes on over hyphens, so `--force` is not found in `--force-with-lease`.
    letter = r"[\w-]" if word.text.startswith("-") else r"\w"
    return Regex(f"(?<!{letter}){re.escape(word.text)}(?!{letter})"), word.text


def read_regex(line: Line, before: str = "as|to") -> tuple[Regex, str] | None:
    """Read a regex between slashes.

    It ends at the slash that is followed by one of the words in `before`, or by the line's end.
    Other slashes therefore need no escape.
    """
    found = line.match(rf"/(.*?)(?<!(?<!\\)\\)/([gimsuy]*)(?=\s+(?:{before})\s|\s*$)")
    if not found:
        return None
    match, token = found
    if not match[1]:
        raise line.error(token, "this regex is empty")
    if match[2] not in ("", "i"):
        hint = "`i` is the only flag; if this is a path, put it in double quotes"
        raise line.error(token, f"unknown regex flag `{match[2]}`", hint)
    regex = Regex(match[1], re.IGNORECASE if match[2] else 0)
    try:
        if not is_built_in(line.path):  # the tests check those, to spare every hook the time
            re.compile(*regex)
        return regex, token.text
    except (re.error, OverflowError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise line.error(token, f"bad regex: {cause}", "this is Python's regex syntax") from None
