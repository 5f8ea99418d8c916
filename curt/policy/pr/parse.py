"""The text of a `.pr` file to statements. docs/reference/rules.md is the grammar."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib import import_module
from typing import Literal

from curt.errors import did_you_mean
from curt.model.events import PolicySource
from curt.policy.guards.base import GuardKind, Setting
from curt.policy.pr.maps import parse_map
from curt.policy.pr.pieces import (
    read_pattern,
    read_quoted,
    read_quoted_list,
    read_selector,
    read_tool_and_field,
)
from curt.policy.pr.syntax import (
    Guarded,
    Include,
    Limit,
    Require,
    Restrict,
    Rewrite,
    RuleStatement,
    Selector,
    Statement,
)
from curt.policy.tokens import Line, Token

_FORMS = {
    "block": "write `block A [except B] [after C]`, with commas between several names",
    "warn": "write `warn A [except B] [after C]`, with commas between several names",
    "approval": "write `require human-approval before A [except B] [after C]`",
    "require": "write `require A [once | since C] before B [per file]`",
    "between": "write `require A between C and B`",
    "limit": "write `limit A to N per session` or `limit A to N per B`",
    "guard": "write `guard ast`, `guard scope [PATH...]` or `guard loops`, then any NAME=VALUE",
    "include": 'write `include "FILE"`, or `include NAME` for a built-in',
    "rewrite": 'write `rewrite Tool.field /regex/ to "text"`',
}
# For a word that is left over at the end of a rule.
_CLAUSE_HINTS = {
    "branch": 'write `on branch "main"`',
    "subagent": "write `in subagent`",
    "otherwise": "write `else ask` or `else warn`",
    "ask": "write `else ask`",
    "warn": "write `else warn`",
}

_BRANCH_FORM = 'write `on branch "main", "release/*"`'
_SUBAGENT_FORM = "write `in subagent`"
_FINAL_FORM = "write `without exception` last, before any `saying`"
_ELSE_FORM = "write `else ask` or `else warn`"

# The module and class of each guard. A module is loaded only if a policy names its guard.
_GUARDS = {"ast": "syntax.AstGuard", "scope": "scope.ScopeGuard", "loops": "loops.LoopGuard"}


def parse(source: PolicySource) -> list[Statement]:
    """The statements of a file, with those of each included file in its place."""
    statements, included = [], iter(source.includes)
    for line in _lines(source):
        statement = _statement(line)
        if not isinstance(statement, Include):
            statements.append(statement)
        elif file := next(included, None):
            statements += parse(file)
        else:
            raise line.error(statement.target, "this file was not loaded with the policy")
    return statements


@lru_cache(maxsize=64)  # a resident worker asks at each call
def includes_in(source: PolicySource) -> list[Include]:
    """A file's `include` statements. The rest of the file is not parsed."""
    if "include" not in source.text:
        return []
    return [_include(line) for line in _lines(source, "include") if line.accept("include")]


def _lines(source: PolicySource, containing: str = "") -> Iterator[Line]:
    texts = source.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, text in enumerate(texts, 1):
        if containing in text and text and not text.startswith("#"):
            line = Line(source.name, number, text, word=r'[^\s#,"\ufeff]+', gap=r"[\s\ufeff]+")
            if not line.at_end():
                yield line


def _statement(line: Line) -> Statement:
    keyword = line.take("a statement")
    if keyword.text not in _PARSERS:
        hint = did_you_mean(keyword.text, _PARSERS) or f"a line starts with {', '.join(_PARSERS)}"
        raise line.error(keyword, f"unknown statement `{keyword.text}`", hint)
    return _PARSERS[keyword.text](line)


def _restrict(line: Line, response: Literal["block", "ask", "warn"], form: str) -> Statement:
    rule = Restrict(line, response=response, target=read_selector(line, form))
    _read_clauses(rule)
    if line.accept("except"):
        rule.unless = read_selector(line, form)
        _read_clauses(rule)
    if line.accept("after"):
        rule.after = read_selector(line, form)
    return _finish(rule, form)


def _require(line: Line) -> Statement:
    if line.accept("human-approval"):
        line.expect("before", _FORMS["approval"])
        return _restrict(line, "ask", _FORMS["approval"])
    form = _FORMS["require"]
    first = read_selector(line, form)
    rule = Require(line, first=first, target=Selector())
    if line.accept("between"):
        form = _FORMS["between"]
        rule.starts_open = True
        rule.since = read_selector(line, form)
        line.expect("and", form)
    else:
        rule.once = line.accept("once")
        if not rule.once and line.accept("since"):
            rule.since = read_selector(line, form)
        line.expect("before", form, or_else=["between"])
    rule.target = read_selector(line, form)
    _read_clauses(rule)
    if line.accept("per"):
        line.expect("file", form)
        rule.per_file = True
    return _finish(rule, form)


def _limit(line: Line) -> Statement:
    form = _FORMS["limit"]
    target = read_selector(line, form)
    rule = Limit(line, target=target, count=0)
    _read_clauses(rule)
    line.expect("to", form)
    number = line.take("a number", form)
    if not re.fullmatch(r"0*[1-9][0-9]{0,17}", number.text):
        hint = f"to allow none, write `block {target}`" if number.text == "0" else form
        raise line.error(number, f"a limit is a whole number from 1 up, not `{number.text}`", hint)
    line.expect("per", form)
    rule.count = int(number.text)
    rule.refill = Selector() if line.accept("session") else read_selector(line, form)
    return _finish(rule, form)


def _finish(rule: RuleStatement, form: str) -> Statement:
    """Read the end of a rule: its last clauses and its `saying`."""
    if not isinstance(rule, Guarded):
        _read_clauses(rule)
    if rule.line.accept("without"):
        rule.line.expect("exception", _FINAL_FORM)
        rule.is_final = True
        form = _FINAL_FORM
    rule.text = rule.line.statement
    if rule.line.accept("saying"):
        rule.saying = read_quoted(rule.line, "what to say").text
        form = "`saying` comes last"
    rule.line.finish(_CLAUSE_HINTS.get(rule.line.peek().text, form))
    return rule


def _read_clauses(rule: RuleStatement) -> None:
    """Read any of `on branch`, `in subagent` and `else` that come next, in any order."""
    line = rule.line
    while (keyword := line.peek()).text in _CLAUSE_READERS:
        field, read = _CLAUSE_READERS[keyword.text]
        if getattr(rule, field):
            hint = "list several branches with commas" if keyword.text == "on" else None
            raise line.error(keyword, f"this rule has an `{keyword.text}` already", hint)
        if keyword.text == "else" and not isinstance(rule, Require | Limit):
            hint = "write `warn A` or `require human-approval before A`"
            raise line.error(keyword, "only `require` and `limit` take an `else`", hint)
        line.accept(keyword.text)
        setattr(rule, field, read(line))


def _read_branches(line: Line) -> tuple[str, ...]:
    line.expect("branch", _BRANCH_FORM)
    globs = read_quoted_list(line, "a branch", _BRANCH_FORM)
    if empty := next((glob for glob in globs if not glob.text), None):
        raise line.error(empty, "this branch is empty", _BRANCH_FORM)
    return tuple(glob.text for glob in globs)


def _read_subagent(line: Line) -> bool:
    line.expect("subagent", _SUBAGENT_FORM)
    return True


def _read_else(line: Line) -> str:
    word = line.take("`ask` or `warn`", _ELSE_FORM)
    if word.text not in ("ask", "warn"):
        hint = did_you_mean(word.text, ["ask", "warn"]) or f"{_ELSE_FORM}; with neither, it denies"
        raise line.error(word, f"expected `ask` or `warn`, not `{word.text}`", hint)
    return word.text


# By a clause's keyword: the field of the rule that it sets, and the function that reads it.
_CLAUSE_READERS = {
    "on": ("branches", _read_branches),
    "in": ("in_subagent", _read_subagent),
    "else": ("otherwise", _read_else),
}


def _rewrite(line: Line) -> Statement:
    form = _FORMS["rewrite"]
    tool, field = read_tool_and_field(line, form)
    regex, _ = read_pattern(line, form)
    line.expect("to", form)
    replacement = read_quoted(line, "the replacement")
    try:
        re.compile(*regex).sub(replacement.text, "")
    except (re.error, IndexError) as error:
        hint = r"\1 stands for the first group, and \\\\ for a backslash"
        raise line.error(replacement, f"bad replacement: {error}", hint) from None
    line.finish(form)
    return Rewrite(line, tool=tool, field=field, regex=regex, replacement=replacement.text)


def _include(line: Line) -> Include:
    form = _FORMS["include"]
    is_file = line.sees('["\u201c]')
    target = read_quoted(line, "a file") if is_file else line.take("a file or a name", form)
    line.finish(form)
    return Include(line, target=target, is_file=is_file)


def _guard(line: Line) -> Statement:
    """Read a `guard` statement: the guard's name, then its paths and settings."""
    form = _FORMS["guard"]
    name = line.take("a guard", form)
    if name.text not in _GUARDS:
        raise line.error(
            name, f"unknown guard `{name.text}`", did_you_mean(name.text, _GUARDS) or form
        )
    module, _, attribute = _GUARDS[name.text].partition(".")
    kind: GuardKind = getattr(import_module(f"curt.policy.guards.{module}"), attribute)
    settings, paths = dict(kind.DEFAULTS), []

    while not line.at_end() and line.peek().text not in ("saying", "without"):
        if found := line.match(r"(\w+)\s*([+-]?=)"):
            match, token = found
            if match[1] not in settings:
                hint = did_you_mean(match[1], settings) or f"it has {', '.join(settings)}"
                raise line.error(token, f"guard {name.text} has no setting `{match[1]}`", hint)
            values = [_read_value(line)]
            while line.accept(","):
                values.append(_read_value(line))
            settings[match[1]] = _changed_setting(line, settings[match[1]], match[2], values)
        elif kind.TAKES_PATHS:
            paths.append(_scope_path(line, _read_value(line)))
            line.accept(",")
        else:
            raise line.error(line.peek(), f"expected NAME=VALUE, not `{line.peek().text}`", form)
    rule = Guarded(
        line, target=Selector(), name=name.text, kind=kind, settings=settings, paths=paths
    )
    return _finish(rule, form)


def _read_value(line: Line) -> Token:
    if line.peek().text.startswith(('"', "\u201c")):
        return read_quoted(line, "text")
    return line.take("a value", _FORMS["guard"])


def _scope_path(line: Line, token: Token) -> str:
    path = token.text.removesuffix("/**")
    if not path or "*" in path:
        raise line.error(token, "a scope is a folder or a file, not a glob", "name the folder")
    return path


def _changed_setting(line: Line, old: Setting, operator: str, values: list[Token]) -> Setting:
    """A guard's setting after `=`, `+=` or `-=` with these values."""
    if isinstance(old, int):
        if operator != "=" or len(values) > 1 or not re.fullmatch(r"[0-9]{1,9}", values[0].text):
            raise line.error(values[-1], "this setting takes one whole number", "0 switches it off")
        return int(values[0].text)
    new = tuple(token.text for token in values if token.text)
    if operator != "-=":
        return new if operator == "=" else old + new
    plain = [re.sub(r"^(py|js):", "", item) for item in old]
    if absent := next((token for token in values if token.text not in (*old, *plain)), None):
        raise line.error(
            absent, f"`{absent.text}` is not in this list", did_you_mean(absent.text, plain)
        )
    return tuple(item for item, bare in zip(old, plain, strict=True) if not {item, bare} & {*new})


_PARSERS: dict[str, Callable[[Line], Statement]] = {
    "block": lambda line: _restrict(line, "block", _FORMS["block"]),
    "warn": lambda line: _restrict(line, "warn", _FORMS["warn"]),
    "require": _require,
    "limit": _limit,
    "guard": _guard,
    "map": parse_map,
    "include": _include,
    "rewrite": _rewrite,
}
