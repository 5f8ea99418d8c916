"""Reads Codex's rules files. Whatever would stop Codex from starting is an error here too.

The files are Starlark. Python's parser reads them and nothing is run, so a file may hold only calls
with literal arguments. Syntax that Python accepts and Starlark does not is refused.
"""

import ast
import io
import re
import shlex
import tokenize
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import NamedTuple

from curt.errors import PolicyError, did_you_mean
from curt.model.events import PolicySource
from curt.permissions.codex.engine import DECISIONS, Prefixes, PrefixRule, Words

Value = str | list["Value"]

_NOT_CODE = (tokenize.NL, tokenize.COMMENT)
_NOT_LITERAL = "curt never runs a rules file, so it reads only calls with literal arguments"
_WRITE_IT_OUT = "write each rule out, with strings and lists"

_FUNCTIONS = {
    "prefix_rule": ("pattern", "decision", "match", "not_match", "justification"),
    "host_executable": ("name", "paths"),
    "network_rule": ("host", "protocol", "decision", "justification"),
}
_PROTOCOLS = ("http", "https", "https_connect", "http-connect", "socks5_tcp", "socks5_udp")


class RuleCall(NamedTuple):
    """One call in a rules file, with its arguments by name."""

    function: str
    arguments: dict[str, Value]
    path: str
    line: int

    def error(self, message: str, hint: str | None = None) -> PolicyError:
        return PolicyError(message, hint, path=self.path, line=self.line)


def calls_in(source: PolicySource, functions: Mapping[str, Sequence[str]]) -> Iterator[RuleCall]:
    """The calls in a file. `functions` has the parameters of each that may be called."""
    for statement in _parsed(source).body:
        value = statement.value if isinstance(statement, ast.Expr) else None
        if isinstance(value, ast.Call) and isinstance(value.func, ast.Name):
            yield _bind_arguments(
                RuleCall(value.func.id, {}, source.name, value.lineno), value, functions
            )
        elif not isinstance(value, ast.Constant):  # a docstring
            raise PolicyError(_NOT_LITERAL, _WRITE_IT_OUT, path=source.name, line=statement.lineno)


def _parsed(source: PolicySource) -> ast.Module:
    text, path = source.text.replace("\r\n", "\n"), source.name
    if "\r" in text:
        line = text.count("\n", 0, text.index("\r")) + 1
        raise PolicyError("this line ends in CR alone", "save it with LF", path=path, line=line)
    try:
        with warnings.catch_warnings(action="ignore"):  # of an unknown escape, as in "\d"
            module = ast.parse(text)
    except SyntaxError as error:
        raise PolicyError(error.msg, path=path, line=error.lineno) from None
    except (RecursionError, MemoryError):
        raise PolicyError("it is nested too deeply", path=path) from None
    _refuse_python_only(list(tokenize.generate_tokens(io.StringIO(text).readline)), path)
    return module


def _refuse_python_only(tokens: list[tokenize.TokenInfo], path: str) -> None:
    code = (token for token in tokens if token.type not in _NOT_CODE)
    for first, second in pairwise(code):
        if first.type == second.type == tokenize.STRING:
            raise PolicyError("a comma is missing between strings", path=path, line=first.end[0])
        if second.type == tokenize.STRING and re.match("[uU]", second.string):
            raise PolicyError("Starlark has no u strings", path=path, line=second.start[0])
    for first, second in pairwise(tokens):
        line, column = second.start
        follows_code = first.end[0] == line
        gap = second.line[first.end[1] if follows_code else 0 : column]
        if "\t" in gap and (follows_code or second.type not in _NOT_CODE):
            raise PolicyError(
                "Codex does not accept a tab here", "use spaces", path=path, line=line
            )


def _bind_arguments(
    call: RuleCall, node: ast.Call, functions: Mapping[str, Sequence[str]]
) -> RuleCall:
    if call.function not in functions:
        hint = did_you_mean(call.function, functions) or f"curt reads {', '.join(functions)}"
        raise call.error(f"`{call.function}` is no kind of rule", hint)
    parameters = functions[call.function]
    if len(node.args) > len(parameters):
        raise call.error(f"`{call.function}` has too many arguments")
    named = [(keyword.arg, keyword.value) for keyword in node.keywords]
    for name, value in [*zip(parameters, node.args, strict=False), *named]:
        here = call._replace(line=value.lineno)
        if name is None:
            raise here.error(_NOT_LITERAL, _WRITE_IT_OUT)
        if name not in parameters:
            hint = did_you_mean(name, parameters) or f"it takes {', '.join(parameters)}"
            raise here.error(f"`{call.function}` takes no `{name}`", hint)
        if name in call.arguments:
            raise here.error(f"`{name}` is given twice")
        call.arguments[name] = _literal(value, call.path)
    return call


def _literal(node: ast.expr, path: str) -> Value:
    if isinstance(node, ast.List):
        return [_literal(element, path) for element in node.elts]
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    if isinstance(node, ast.Constant | ast.Tuple | ast.Set | ast.Dict):
        message = "Codex takes a string or a list in square brackets here"
        raise PolicyError(message, path=path, line=node.lineno)
    raise PolicyError(_NOT_LITERAL, _WRITE_IT_OUT, path=path, line=node.lineno)


def parse(sources: Sequence[PolicySource]) -> tuple[list[PrefixRule], Prefixes]:
    """The prefix rules of the files, and an index of them."""
    rules: dict[PrefixRule, RuleCall] = {}
    executables: dict[str, Words] = {}
    for call in (call for source in sources for call in calls_in(source, _FUNCTIONS)):
        if call.function == "prefix_rule":
            rules[_prefix_rule(call)] = call
        elif call.function == "host_executable":
            executables[_text(call, "name")] = _paths(call)
        else:
            _check_network_rule(call)
    for rule, call in rules.items():
        _check_examples(call, Prefixes([rule], executables))
    return [*rules], Prefixes([*rules], executables)


def _prefix_rule(call: RuleCall) -> PrefixRule:
    pattern = tuple(_strings(call, "pattern", item) for item in _list(call, "pattern"))
    if not pattern or not all(pattern):
        raise call.error("`pattern` cannot be empty, nor hold an empty list")
    decision = _choice(call, "decision", DECISIONS) if "decision" in call.arguments else "allow"
    shown = " ".join("|".join(map(shlex.quote, alternatives)) for alternatives in pattern)
    return PrefixRule(
        name=f"{decision} {shown}",
        at=f"{call.path}:{call.line}",
        text=f"{decision} {shown}",
        saying=_justification(call),
        pattern=pattern,
        decision=DECISIONS[decision],
        path=call.path,
        line=call.line,
    )


def _check_examples(call: RuleCall, prefixes: Prefixes) -> None:
    for words in _examples(call, "match"):
        if not prefixes.matching(words):
            raise call.error(f"the rule does not match `{shlex.join(words)}`, its `match` example")
    for words in _examples(call, "not_match"):
        if prefixes.matching(words):
            raise call.error(f"the rule matches `{shlex.join(words)}`, its `not_match` example")


def _examples(call: RuleCall, name: str) -> Iterator[Words]:
    if name not in call.arguments:
        return
    for example in _list(call, name):
        words: Sequence[str] = ()
        with suppress(ValueError):
            words = (
                shlex.split(example) if isinstance(example, str) else _strings(call, name, example)
            )
        if not words:
            raise call.error(f"an example in `{name}` is empty, or has an open quote")
        yield tuple(words)


def _paths(call: RuleCall) -> Words:
    name, paths = _text(call, "name"), _strings(call, "paths", _list(call, "paths"))
    if not name or "/" in name:
        raise call.error("`name` must be a program's name, without a folder")
    for path in map(PureWindowsPath, paths):  # it knows both kinds of slash
        if not path.root or name not in (path.name, path.stem):
            raise call.error(f"each of `paths` must be absolute, and end in `{name}`")
    return paths


def _check_network_rule(call: RuleCall) -> None:
    """Check a `network_rule` for mistakes. It has no say in a command's verdict."""
    host = _text(call, "host").strip()
    if not host or "*" in host or "/" in host:
        raise call.error("`host` must be one host, with no wildcard, scheme or path")
    _choice(call, "protocol", _PROTOCOLS)
    _choice(call, "decision", [*DECISIONS, "deny"])
    _justification(call)


def _justification(call: RuleCall) -> str:
    if "justification" not in call.arguments:
        return ""
    if text := _text(call, "justification").strip():
        return text
    raise call.error("`justification` cannot be empty")


def _choice(call: RuleCall, name: str, choices: Collection[str]) -> str:
    if (text := _text(call, name)) not in choices:
        raise call.error(f"Codex knows no {name} `{text}`", f"write one of {', '.join(choices)}")
    return text


def _text(call: RuleCall, name: str) -> str:
    if not isinstance(value := call.arguments.get(name), str):
        raise call.error(f"`{call.function}` needs a string as its `{name}`")
    return value


def _list(call: RuleCall, name: str) -> list[Value]:
    if not isinstance(value := call.arguments.get(name), list):
        raise call.error(f"`{call.function}` needs a list as its `{name}`")
    return value


def _strings(call: RuleCall, name: str, value: Value) -> Words:
    items = [value] if isinstance(value, str) else value
    strings = tuple(item for item in items if isinstance(item, str))
    if len(strings) < len(items):
        raise call.error(f"the lists in `{name}` are nested too deeply")
    return strings
