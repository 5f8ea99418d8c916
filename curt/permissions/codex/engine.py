"""Codex's verdict on a shell command: split the script, then match each command's first words.

Codex understands far less of a script than a shell does. This module copies those limits on
purpose, since it predicts what Codex will do.
"""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from itertools import takewhile

from curt.actions.request import Request
from curt.model.events import STRICTNESS, Decision
from curt.model.site import Site
from curt.policy.engine import Opinion, StatelessEngine, Tags
from curt.policy.file import UNRECORDED
from curt.policy.verdict import Objection, Rule
from curt.redaction.secrets import is_redacted

Words = tuple[str, ...]

_BARE = r"""[^ \t\r\n'"\\$`;&|<>()*?\[\]{}~^#]++"""
_QUOTED = r"""'[^']*+'|"(?:[^"\\$`]|\\[^"\\$`\n])*+\""""
_TOKEN = re.compile(
    rf"(?P<gap>[ \t\r]+|\\\n)|(?P<operator>&&|\|\||[|;\n])|(?P<word>(?:{_BARE}|{_QUOTED})++)|.",
    re.DOTALL,
)
_PIECE = re.compile(f"{_BARE}|{_QUOTED}")
_PROGRAM = re.compile(rf"(?![A-Za-z_]\w*\+?=|-?[0-9]+$){_BARE}")  # no assignment or number
# These begin something other than a plain command in the grammar that Codex parses with.
_KEYWORDS = frozenset(
    [
        "!",
        "case",
        "declare",
        "export",
        "for",
        "function",
        "if",
        "local",
        "readonly",
        "select",
        "typeset",
        "unset",
        "unsetenv",
        "until",
        "while",
    ]
)

DECISIONS: dict[str, Decision] = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}

BASH, ZSH = "/bin/bash", "/bin/zsh"

_NO_RULE = Rule("")
_SAYS = {
    "allow": "runs unasked, outside the sandbox.",
    "ask": "needs approval.",
    "deny": "is forbidden.",
}
_FORCED_REMOVAL = re.compile(r"(?m)(?:^|[;&|(]|\b(?:sudo|do|then))[ \t]*rm +-(?:[rRv]*f|-force)")
_LONGEST_QUOTE = 80


def split(script: str) -> list[Words] | None:
    """A script's commands, or None if Codex does not split it.

    It splits only literal words joined by `&&`, `||`, `;`, `|` or newlines.
    """
    commands: list[Words] = []
    words: list[str] = []
    is_open = False  # an operator awaits its right side
    for token in _TOKEN.finditer(f"{script}\n"):
        text = token[0]
        if token.lastgroup == "word":
            pieces = _PIECE.findall(text)
            if any(piece[0] == "=" for piece in pieces):
                return None
            if not words and not _is_program(text):
                return None
            words.append("".join(piece[1:-1] if piece[0] in "'\"" else piece for piece in pieces))
        elif token.lastgroup == "operator" and words:
            commands.append(tuple(words))
            words, is_open = [], text not in ";\n"
        elif token.lastgroup != "gap" and text != "\n":
            return None
    return commands if commands and not (is_open or words) else None


def _is_program(text: str) -> bool:
    return text not in _KEYWORDS and _PROGRAM.fullmatch(text) is not None


class PrefixRule(Rule, frozen=True, eq=False, kw_only=True):
    """One `prefix_rule` of a rules file."""

    pattern: tuple[Words, ...]  # the alternatives for each leading word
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
        """Whether this rule matches every command that the other does."""
        if len(self.pattern) > len(other.pattern):
            return False
        pairs = zip(self.pattern, other.pattern, strict=False)
        return all(set(ours) >= set(theirs) for ours, theirs in pairs)


class Prefixes:
    """An index of prefix rules, for finding those that match a command."""

    def __init__(self, rules: Sequence[PrefixRule], executables: Mapping[str, Words]) -> None:
        self._executables = executables  # for some programs, the only paths that count as them
        # By their last word, since hundreds of saved approvals begin with the same shell.
        self._by_last_word: dict[tuple[int, str], list[PrefixRule]] = {}
        for rule in rules:
            for word in {*rule.pattern[-1]}:
                self._by_last_word.setdefault((len(rule.pattern), word), []).append(rule)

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
            for rule in self._by_last_word.get(ending, ())
            if rule.agrees_with(words)
        ]


class PrefixEngine(StatelessEngine[None]):
    """Gives Codex's verdict on shell calls, and says when that verdict is in doubt."""

    def __init__(self, rules: Sequence[PrefixRule], prefixes: Prefixes) -> None:
        self._prefixes = prefixes
        self._stopping = [rule for rule in rules if rule.decision != "allow"]

    def prepare(self, request: Request, tags: Tags) -> Opinion[None] | None:
        if request.tool not in ("Bash", "exec"):
            return None
        script = request.field("command")
        if not script:
            why = UNRECORDED.why if request.input is None else "a script computes its commands"
            return _with_doubt(Opinion([], [], None), why) if self._stopping else None
        cwd = request.cwd or request.site.project
        opinion = self.opinion(script, cwd, _likely_shell(request.site))
        doubt = self._doubt(request, script, cwd, opinion)
        return _with_doubt(opinion, doubt) if doubt else opinion

    def opinion(self, script: str, cwd: str = "/", shell: str = BASH) -> Opinion[None]:
        """Codex's verdict on a script.

        The strictest match decides, but an allow needs a rule for every command.
        """
        commands = _commands(script, shell)
        matches = [(words, self._prefixes.matching(words, cwd)) for words in commands]
        is_covered = all(rules for _, rules in matches)
        objections = [
            Objection(rule.decision, rule, f"`{_quoted(words)}` {_SAYS[rule.decision]}")
            for words, rules in matches
            for rule in rules
            if is_covered or rule.decision != "allow"
        ]
        involved = {(rule, ""): None for _, rules in matches for rule in rules}
        return Opinion(objections, involved, plan=None)

    def _doubt(self, request: Request, script: str, cwd: str, opinion: Opinion[None]) -> str | None:
        decision = decision_of(opinion)
        if not opinion.objections and _FORCED_REMOVAL.search(script):
            return "no rule covers it, but Codex is cautious about `rm -f` by itself"
        if not self._stopping:
            return None
        if request.site.platform == "windows":
            return "how Codex reads a command on Windows was never observed"
        if is_redacted(script) and any(map(self._hides_a_match, _commands(script, BASH))):
            return "a secret was redacted from its command"
        other = ZSH if _likely_shell(request.site) == BASH else BASH
        if decision_of(self.opinion(script, cwd, other)) != decision:
            return "it depends on the user's shell, which is not recorded"
        return None

    def _hides_a_match(self, words: Words) -> bool:
        """Whether a rule that stops commands could have named a word that was redacted."""
        shown = tuple(takewhile(lambda word: not is_redacted(word), words))
        return len(shown) < len(words) and any(
            len(shown) < len(rule.pattern) and rule.agrees_with(shown) for rule in self._stopping
        )


def _commands(script: str, shell: str) -> list[Words]:
    """The commands that rules are tried on. A script that is not split is one shell command."""
    return split(script) or [(shell, "-lc", script)]


def decision_of(opinion: Opinion[None]) -> Decision:
    decisions = (objection.decision for objection in opinion.objections)
    return max(decisions, key=STRICTNESS.__getitem__, default="allow")


def _likely_shell(site: Site) -> str:
    return ZSH if site.platform == "macos" else BASH


def _with_doubt(opinion: Opinion[None], why: str) -> Opinion[None]:
    objections = opinion.objections or [Objection("allow", _NO_RULE, "")]
    return Opinion(
        [objection._replace(unsure=why) for objection in objections], opinion.involved, None
    )


def _quoted(words: Words) -> str:
    text = " ".join(shlex.join(words).split())
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
