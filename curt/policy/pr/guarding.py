"""The `guard` statement: a guard's name, then its paths and settings."""

import re
from importlib import import_module

from curt.errors import did_you_mean
from curt.policy.guards.base import GuardKind, Setting
from curt.policy.pr.pieces import read_quoted
from curt.policy.pr.syntax import Guarded, Selector
from curt.policy.tokens import Line, Token

_GUARDS = {"ast": "syntax.AstGuard", "scope": "scope.ScopeGuard", "loops": "loops.LoopGuard"}
FORM = "write `guard ast`, `guard scope [PATH...]` or `guard loops`, then any NAME=VALUE"


def parse_guard(line: Line) -> Guarded:
    name = line.take("a guard", FORM)
    if name.text not in _GUARDS:
        raise line.error(
            name, f"unknown guard `{name.text}`", did_you_mean(name.text, _GUARDS) or FORM
        )
    module, _, attribute = _GUARDS[name.text].partition(".")
    kind: GuardKind = getattr(import_module(f"curt.policy.guards.{module}"), attribute)
    settings, paths = dict(kind.DEFAULTS), []

    def value() -> Token:
        return (
            read_quoted(line, "text")
            if line.peek().text[:1] in ('"', "\u201c")
            else line.take("a value", FORM)
        )

    while not line.at_end() and line.peek().text != "saying":
        if found := line.match(r"(\w+)\s*([+-]?=)"):
            match, token = found
            if match[1] not in settings:
                hint = did_you_mean(match[1], settings) or f"it has {', '.join(settings)}"
                raise line.error(token, f"guard {name.text} has no setting `{match[1]}`", hint)
            values = [value()]
            while line.accept(","):
                values.append(value())
            settings[match[1]] = _changed(line, settings[match[1]], match[2], values)
        elif kind.TAKES_PATHS:
            paths.append(_path(line, value()))
            line.accept(",")
        else:
            raise line.error(line.peek(), f"expected NAME=VALUE, not `{line.peek().text}`", FORM)
    return Guarded(
        line, target=Selector(), name=name.text, kind=kind, settings=settings, paths=paths
    )


def _path(line: Line, token: Token) -> str:
    path = token.text.removesuffix("/**")
    if not path or "*" in path:
        raise line.error(token, "a scope is a folder or a file, not a glob", "name the folder")
    return path


def _changed(line: Line, old: Setting, operator: str, values: list[Token]) -> Setting:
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
