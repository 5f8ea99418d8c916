"""From rules files to prefix rules. What would stop Codex from starting is an error here too."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import PureWindowsPath

from curt.model.events import PolicySource
from curt.permissions.codex.prefixes import DECISIONS, Prefixes, PrefixRule
from curt.permissions.codex.script import Words
from curt.permissions.codex.starlark import RuleCall, Value, calls_in

_FUNCTIONS = {
    "prefix_rule": ("pattern", "decision", "match", "not_match", "justification"),
    "host_executable": ("name", "paths"),
    "network_rule": ("host", "protocol", "decision", "justification"),
}
_PROTOCOLS = ("http", "https", "https_connect", "http-connect", "socks5_tcp", "socks5_udp")


def parse(sources: Sequence[PolicySource]) -> tuple[list[PrefixRule], Prefixes]:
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
    for name, complaint in (("match", "does not match"), ("not_match", "matches")):
        for words in _examples(call, name):
            if bool(prefixes.matching(words)) != (name == "match"):
                raise call.error(
                    f"the rule {complaint} `{shlex.join(words)}`, its `{name}` example"
                )


def _examples(call: RuleCall, name: str) -> Iterator[Words]:
    for example in _list(call, name) if name in call.arguments else ():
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
