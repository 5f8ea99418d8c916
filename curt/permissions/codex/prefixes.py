"""Prefix rules, and which of them match a list of words."""

import posixpath
from collections.abc import Mapping, Sequence

from curt.model.events import Decision
from curt.permissions.codex.script import Words
from curt.policy.verdict import Rule

DECISIONS: dict[str, Decision] = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}


class PrefixRule(Rule, frozen=True, eq=False, kw_only=True):
    """One `prefix_rule`. `pattern` holds the alternatives for each leading word."""

    pattern: tuple[Words, ...]
    decision: Decision
    path: str
    line: int

    @property
    def example(self) -> Words:
        return tuple(alternatives[0] for alternatives in self.pattern)

    def agrees_with(self, words: Words) -> bool:
        """Whether the words fit the pattern, up to the end of the shorter of the two."""
        return all(
            word in alternatives for word, alternatives in zip(words, self.pattern, strict=False)
        )

    def covers(self, other: "PrefixRule") -> bool:
        pairs = zip(self.pattern, other.pattern, strict=False)
        return len(self.pattern) <= len(other.pattern) and all({*a} >= {*b} for a, b in pairs)


class Prefixes:
    def __init__(self, rules: Sequence[PrefixRule], executables: Mapping[str, Words]) -> None:
        """`executables` are the only paths that may stand for some programs."""
        self._executables = executables
        # By their last word, since hundreds of saved approvals begin with the same shell.
        self._ending: dict[tuple[int, str], list[PrefixRule]] = {}
        for rule in rules:
            for word in {*rule.pattern[-1]}:
                self._ending.setdefault((len(rule.pattern), word), []).append(rule)

    def matching(self, words: Words, cwd: str = "/") -> list[PrefixRule]:
        """The rules that match a command, by its program's path or else by its base name."""
        found = self.matching_as_written(words)
        if found or "/" not in words[0]:
            return found
        path = posixpath.normpath(posixpath.join(cwd, words[0]))
        name = posixpath.basename(path)
        if path not in self._executables.get(name, [path]):
            return []
        return self.matching_as_written((name, *words[1:]))

    def matching_as_written(self, words: Words) -> list[PrefixRule]:
        return [
            rule
            for ending in enumerate(words, 1)
            for rule in self._ending.get(ending, ())
            if rule.agrees_with(words)
        ]
