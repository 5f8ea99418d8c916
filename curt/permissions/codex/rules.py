"""Codex's rules files as one policy file, with the checks that `curt check` makes of them."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from curt.agents.codex.rules_files import paths_in_force
from curt.errors import PolicyError
from curt.model.events import STRICTNESS, PolicySource
from curt.model.profiles.codex import PROFILE
from curt.permissions.codex.engine import PrefixEngine, PrefixRule, decision_of, split
from curt.permissions.codex.parse import parse
from curt.permissions.policy import ClientRules
from curt.permissions.registry import kind_of
from curt.policy.load import read_source

KIND = kind_of(PROFILE.name)

_SHELL = re.compile(r"(.*/)?(ba|z)sh")
_OPERATORS = {"&&", "||", "|"}
_NAMED_ESCAPES = 3


def in_force(root: str, environment: Mapping[str, str]) -> list[PolicySource]:
    found = [replace(read_source(path), kind=KIND) for path in paths_in_force(root, environment)]
    return found or [PolicySource(PROFILE.name, KIND, "")]


def compile_rules(sources: Sequence[PolicySource]) -> ClientRules:
    return CodexRules(sources)


class CodexRules(ClientRules):
    agent = PROFILE.name

    def __init__(self, sources: Sequence[PolicySource]) -> None:
        self._rules, self._prefixes = parse(sources)
        self._engine = PrefixEngine(self._rules, self._prefixes)
        super().__init__(sources, self._rules, [self._engine.erased()])

    def warnings(self) -> Iterator[PolicyError]:
        positions = {rule: position for position, rule in enumerate(self._rules)}
        for rule in self._rules:
            if found := _misspelling(rule) or self._overruling(rule, positions):
                yield PolicyError(*found, path=rule.path, line=rule.line)

    def escapes(self) -> Iterator[PolicyError]:
        """One finding for all the rules that can be got past, since the cause is the same."""
        forbidding = (rule for rule in self._rules if rule.decision == "deny")
        escaped = [rule for rule in forbidding if not _misspelling(rule) and self._escapes(rule)]
        if not escaped:
            return
        first, *others = escaped
        command = shlex.join(first.example)
        message = (
            f"`{command} 2>&1`, `A=1 {command}` and `{command} $A` get past this rule: Codex does"
            " not look into a script with a redirection, a variable, a glob or a comment"
        )
        if others:
            more = ", ..." if len(others) > _NAMED_ESCAPES else ""
            places = ", ".join(other.at for other in others[:_NAMED_ESCAPES])
            message += f". The same goes for {places}{more}"
        hint = (
            'prefix_rule([["bash", "zsh"], "-lc"], "prompt") asks about every such script. A .pr'
            f" policy reads them, and `timeout 60 {command}` too"
        )
        yield PolicyError(message, hint, path=first.path, line=first.line)

    def _escapes(self, rule: PrefixRule) -> bool:
        return decision_of(self._engine.opinion(f"{shlex.join(rule.example)} 2>&1")) == "allow"

    def _overruling(
        self, rule: PrefixRule, positions: dict[PrefixRule, int]
    ) -> tuple[str, str | None] | None:
        """A message and a hint, if a stricter or identical rule makes this one useless."""
        for other in self._prefixes.matching_as_written(rule.example):
            if not other.covers(rule):
                continue
            if STRICTNESS[other.decision] > STRICTNESS[rule.decision]:
                hint = "the strictest match wins, however short it is"
                return f"this rule never decides: `{other.text}` at {other.at} overrules it", hint
            if other.text == rule.text and positions[other] < positions[rule]:
                return f"this rule repeats the one at {other.at}", None
        return None


def _misspelling(rule: PrefixRule) -> tuple[str, str] | None:
    """What is wrong with a pattern that is written as if for a shell, and how to write it."""
    program, *arguments = words = rule.example
    if _SHELL.fullmatch(program) and arguments[:1] == ["-lc"]:
        if len(arguments) == 2 and split(arguments[1]):
            return "Codex splits this script before any rule sees it", "name each of its commands"
        return None
    if " " in program and "/" not in program:
        listed = ", ".join(f'"{word}"' for word in program.split())
        return f"`{program}` is one word here, so no command matches it", f"write [{listed}]"
    if re.match(r"\w+=", program):
        hint = "Codex does not look into a script that sets a variable"
        return f"no command begins with `{program}`", hint
    if operators := _OPERATORS.intersection(words):
        return f"no command holds `{min(operators)}`: Codex splits there", "write a rule for each"
    if words[-1].endswith("*") or "*" in words:
        return "a `*` matches only a quoted star", "a pattern is a prefix already, of whole words"
    return None
