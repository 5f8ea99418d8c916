"""The calls in a Starlark file that holds nothing but calls with literal arguments.

Python's parser reads it, and nothing is run. What Python accepts and Starlark does not is refused.
"""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from curt.errors import PolicyError, did_you_mean
from curt.model.events import PolicySource

Value = str | list["Value"]

_NOT_CODE = (tokenize.NL, tokenize.COMMENT)
_COMPUTED = "curt never runs a rules file, so it reads only calls with literal arguments"
_WRITE_IT_OUT = "write each rule out, with strings and lists"


class RuleCall(NamedTuple):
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
            yield _bound(RuleCall(value.func.id, {}, source.name, value.lineno), value, functions)
        elif not isinstance(value, ast.Constant):  # a docstring
            raise PolicyError(_COMPUTED, _WRITE_IT_OUT, path=source.name, line=statement.lineno)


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


def _bound(call: RuleCall, node: ast.Call, functions: Mapping[str, Sequence[str]]) -> RuleCall:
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
            raise here.error(_COMPUTED, _WRITE_IT_OUT)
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
    raise PolicyError(_COMPUTED, _WRITE_IT_OUT, path=path, line=node.lineno)
