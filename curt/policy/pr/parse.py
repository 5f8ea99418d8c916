"""The text of a `.pr` file to statements. docs/rules.md is the grammar."""

import re
from collections.abc import Callable
from typing import Literal

from curt.actions.action import FILE_NAMES
from curt.errors import did_you_mean
from curt.model.events import PolicySource
from curt.policy.pr import guarding
from curt.policy.pr.commands import ANY_OPERANDS, RunPattern
from curt.policy.pr.syntax import (
    FieldMap,
    Limit,
    PathMap,
    Require,
    Restrict,
    Rewrite,
    RuleStatement,
    RunMap,
    Selector,
    Statement,
)
from curt.policy.tokens import Line, Token

_FORMS = {
    "block": "write `block A [except B] [after C]`, with commas between several names",
    "warn": "write `warn A [except B] [after C]`, with commas between several names",
    "approval": "write `require human-approval before A [except B] [after C]`",
    "require": "write `require A [once | since C] before B [per file]`",
    "limit": "write `limit A to N per session` or `limit A to N per B`",
    "map": 'write `map Tool.field PATTERN as NAME`; PATTERN is a word, "text" or /regex/',
    "run": 'write `map run "WORDS" as NAME`',
    "path": 'write `map read|write|delete "GLOB" [except "GLOB"] as NAME`',
    "rewrite": 'write `rewrite Tool.field /regex/ to "text"`',
}
KEYWORDS = {"after", "as", "before", "except", "once", "per", "saying", "since", "to"}
# Word processors and chat clients curl the quotes of whatever is pasted through them.
_QUOTED = r'"((?:[^"\\]|\\.)*)"|\u201c([^\u201c\u201d"]*)[\u201d"]'


def parse(source: PolicySource) -> list[Statement]:
    statements = []
    for number, text in enumerate(re.split(r"\r\n?|\n", source.text), 1):
        line = Line(source.name, number, text, word=r'[^\s#,"\ufeff]+', gap=r"[\s\ufeff]+")
        if not line.at_end():
            statements.append(_statement(line))
    return statements


def _statement(line: Line) -> Statement:
    keyword = line.take("a statement")
    if keyword.text not in _PARSERS:
        hint = did_you_mean(keyword.text, _PARSERS) or f"a line starts with {', '.join(_PARSERS)}"
        raise line.error(keyword, f"unknown statement `{keyword.text}`", hint)
    return _PARSERS[keyword.text](line)


def _restrict(line: Line, response: Literal["block", "ask", "warn"], form: str) -> Statement:
    rule = Restrict(line, response=response, target=_selector(line, form))
    if line.accept("except"):
        rule.unless = _selector(line, form)
    if line.accept("after"):
        rule.after = _selector(line, form)
    return _finish(rule, form)


def _require(line: Line) -> Statement:
    if line.accept("human-approval"):
        line.expect("before", _FORMS["approval"])
        return _restrict(line, "ask", _FORMS["approval"])
    form = _FORMS["require"]
    first = _selector(line, form)
    once = line.accept("once")
    since = _selector(line, form) if not once and line.accept("since") else Selector()
    line.expect("before", form)
    rule = Require(line, first=first, once=once, since=since, target=_selector(line, form))
    if line.accept("per"):
        line.expect("file", form)
        rule.per_file = True
    return _finish(rule, form)


def _limit(line: Line) -> Statement:
    form = _FORMS["limit"]
    target = _selector(line, form)
    line.expect("to", form)
    number = line.take("a number", form)
    if not re.fullmatch(r"0*[1-9][0-9]{0,17}", number.text):
        hint = f"to allow none, write `block {target}`" if number.text == "0" else form
        raise line.error(number, f"a limit is a whole number from 1 up, not `{number.text}`", hint)
    line.expect("per", form)
    refill = Selector() if line.accept("session") else _selector(line, form)
    return _finish(Limit(line, target=target, count=int(number.text), refill=refill), form)


def _finish(rule: RuleStatement, form: str) -> Statement:
    rule.text = rule.line.statement
    if rule.line.accept("saying"):
        rule.saying = _quoted(rule.line, "what to say").text
    rule.line.finish(form)
    return rule


def _map(line: Line) -> Statement:
    op = next((each for each in FILE_NAMES if line.accept(each)), None)
    if op:
        globs = _globs(line)
        exceptions = _globs(line) if line.accept("except") else []
        shown = ", ".join(f'"{glob}"' for glob in globs)
        name = _given_name(line, _FORMS["path"])
        return PathMap(line, name=name, shown=shown, op=op, globs=globs, exceptions=exceptions)
    if line.accept("run"):
        words = _quoted(line, "a command")
        _check_words(line, words)
        name = _given_name(line, _FORMS["run"])
        return RunMap(line, name=name, shown=f'"{words.text}"', pattern=RunPattern.of(words.text))
    tool, field = _tool_and_field(line, _FORMS["map"])
    regex, shown = _pattern(line, _FORMS["map"])
    name = _given_name(line, _FORMS["map"])
    return FieldMap(line, name=name, shown=shown, tool=tool, field=field, regex=regex)


def _given_name(line: Line, form: str) -> Token:
    line.expect("as", form)
    name = _name(line, form)
    if "*" in name.text:
        raise line.error(name, "a map gives one name, so it cannot be a glob", form)
    line.finish(form)
    return name


def _globs(line: Line) -> list[str]:
    tokens = [_quoted(line, "a glob")]
    while line.accept(","):
        tokens.append(_quoted(line, "a glob"))
    if empty := next((token for token in tokens if not token.text), None):
        raise line.error(empty, "this glob is empty", _FORMS["path"])
    return [token.text for token in tokens]


def _check_words(line: Line, words: Token) -> None:
    split = words.text.split()
    if not split or split[0].startswith("-") or split[0] == ANY_OPERANDS:
        raise line.error(words, "a command starts with its program", "write `*` for any program")
    if operator := next((w for w in split if w in ("|", "||", "&&", ";", ">", "<", ">>")), None):
        hint = "map each command by itself; `a|b` with no spaces means a or b"
        raise line.error(words, f"a map matches one command, so `{operator}` never occurs", hint)


def _rewrite(line: Line) -> Statement:
    form = _FORMS["rewrite"]
    tool, field = _tool_and_field(line, form)
    regex, _ = _pattern(line, form)
    line.expect("to", form)
    replacement = _quoted(line, "the replacement")
    try:
        regex.sub(replacement.text, "")
    except (re.error, IndexError) as error:
        hint = r"\1 stands for the first group, and \\\\ for a backslash"
        raise line.error(replacement, f"bad replacement: {error}", hint) from None
    line.finish(form)
    return Rewrite(line, tool=tool, field=field, regex=regex, replacement=replacement.text)


def _guard(line: Line) -> Statement:
    return _finish(guarding.parse_guard(line, _quoted), guarding.FORM)


_PARSERS: dict[str, Callable[[Line], Statement]] = {
    "block": lambda line: _restrict(line, "block", _FORMS["block"]),
    "warn": lambda line: _restrict(line, "warn", _FORMS["warn"]),
    "require": _require,
    "limit": _limit,
    "guard": _guard,
    "map": _map,
    "rewrite": _rewrite,
}


def _selector(line: Line, form: str) -> Selector:
    tokens = [_name(line, form)]
    while line.accept(","):
        tokens.append(_name(line, form))
    return Selector(tuple(tokens))


def _name(line: Line, form: str) -> Token:
    token = line.take("a name", form)
    if token.text in KEYWORDS or not re.fullmatch(r"[\w*][\w*.:@/-]*", token.text):
        is_pattern = token.text.startswith(('"', "'", "/", "\u201c")) or "(" in token.text
        hint = "rules take names: give this one a name with `map`" if is_pattern else form
        raise line.error(token, f"expected a name, not `{token.text}`", hint)
    return token


def _tool_and_field(line: Line, form: str) -> tuple[Token, str]:
    token = line.take("Tool.field", form)
    tool, _, field = token.text.partition(".")
    if not tool or not field:
        hint = did_you_mean(token.text, ["run", *FILE_NAMES]) or form
        raise line.error(token, f"expected Tool.field, not `{token.text}`", hint)
    return Token(tool, token.start, token.start + len(tool)), field


def _quoted(line: Line, what: str) -> Token:
    """Only a quote and a backslash are escapes. Other backslashes stay, for globs and regexes."""
    if found := line.match(_QUOTED):
        match, token = found
        return token._replace(text=re.sub(r'\\(["\\])', r"\1", match[match.lastindex or 0]))
    token = line.peek()
    if token.text.startswith(('"', "\u201c")):
        raise line.error(token._replace(end=len(line.text)), "this quote is never closed")
    raise line.error(token, f"expected {what} in double quotes")


def _pattern(line: Line, form: str) -> tuple[re.Pattern[str], str]:
    if regex := _regex(line):
        return regex
    if line.peek().text.startswith(('"', "\u201c")):
        token = _quoted(line, "text")
        if not token.text:
            raise line.error(token, "this pattern is empty", form)
        return re.compile(re.escape(token.text)), f'"{token.text}"'
    word = found[1] if (found := line.match(r"[^\s#]+")) else line.take("a pattern", form)
    # An option goes on over hyphens, so `--force` is not found in `--force-with-lease`.
    letter = r"[\w-]" if word.text.startswith("-") else r"\w"
    return re.compile(f"(?<!{letter}){re.escape(word.text)}(?!{letter})"), word.text


def _regex(line: Line) -> tuple[re.Pattern[str], str] | None:
    """It ends at the slash before `as` or `to`, so slashes inside it need no escape."""
    found = line.match(r"/(.*?)(?<!(?<!\\)\\)/([gimsuy]*)(?=\s+(?:as|to)\s|\s*$)")
    if not found:
        return None
    match, token = found
    if not match[1]:
        raise line.error(token, "this regex is empty")
    if match[2] not in ("", "i"):
        hint = "`i` is the only flag; if this is a path, put it in double quotes"
        raise line.error(token, f"unknown regex flag `{match[2]}`", hint)
    try:
        return re.compile(match[1], re.IGNORECASE if match[2] else 0), token.text
    except (re.error, OverflowError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise line.error(token, f"bad regex: {cause}", "this is Python's regex syntax") from None
