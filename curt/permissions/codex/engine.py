"""Codex's verdict on a shell command."""

import re
import shlex
from collections.abc import Sequence
from itertools import takewhile

from curt.actions.request import Request
from curt.model.events import STRICTNESS, Decision
from curt.model.site import Site
from curt.permissions.codex.prefixes import Prefixes, PrefixRule
from curt.permissions.codex.script import Words, split
from curt.policy.engine import Opinion, StatelessEngine, Tags
from curt.policy.file import UNRECORDED
from curt.policy.verdict import Objection, Rule
from curt.redaction.secrets import is_redacted

BASH, ZSH = "/bin/bash", "/bin/zsh"

_NO_RULE = Rule("")
_SAYS = {
    "allow": "runs unasked, outside the sandbox.",
    "ask": "needs approval.",
    "deny": "is forbidden.",
}
_FORCED_REMOVAL = re.compile(r"(?m)(?:^|[;&|(]|\b(?:sudo|do|then))[ \t]*rm +-(?:[rRv]*f|-force)")
_LONGEST_QUOTE = 80


class PrefixEngine(StatelessEngine[None]):
    def __init__(self, rules: Sequence[PrefixRule], prefixes: Prefixes) -> None:
        self._prefixes = prefixes
        self._stopping = [rule for rule in rules if rule.decision != "allow"]

    def prepare(self, request: Request, tags: Tags) -> Opinion[None] | None:
        if request.tool not in ("Bash", "exec"):
            return None
        script = request.field("command")
        if not script:
            why = UNRECORDED.why if request.input is None else "a script computes its commands"
            return _doubting(Opinion([], [], None), why) if self._stopping else None
        cwd = request.cwd or request.site.project
        opinion = self.opinion(script, cwd, _likely_shell(request.site))
        doubt = self._doubt(request, script, cwd, opinion)
        return _doubting(opinion, doubt) if doubt else opinion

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
    return split(script) or [(shell, "-lc", script)]


def decision_of(opinion: Opinion[None]) -> Decision:
    decisions = (objection.decision for objection in opinion.objections)
    return max(decisions, key=STRICTNESS.__getitem__, default="allow")


def _likely_shell(site: Site) -> str:
    return ZSH if site.platform == "macos" else BASH


def _doubting(opinion: Opinion[None], why: str) -> Opinion[None]:
    objections = opinion.objections or [Objection("allow", _NO_RULE, "")]
    return Opinion(
        [objection._replace(unsure=why) for objection in objections], opinion.involved, None
    )


def _quoted(words: Words) -> str:
    text = " ".join(shlex.join(words).split())
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
