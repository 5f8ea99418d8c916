"""Rules, their objections to a call, and the verdict that comes of those."""

from typing import NamedTuple

from msgspec import Struct

from curt.model.events import Decision
from curt.support.codec import Json


class Rule(Struct, frozen=True, eq=False):
    """One line of a policy. `at` is its `file:line`, and `saying` its author's own advice."""

    name: str
    at: str = ""
    text: str = ""
    saying: str = ""


Slot = tuple[Rule, str]  # a rule and, if it keeps state for each file, the file


class Verdict(Struct, frozen=True):
    """A decision on a call, with its rule and reason.

    `rule` is the rule's name and `at` its `file:line`. `input` is set if it was rewritten.
    """

    action: Decision = "allow"
    rule: str | None = None
    reason: str | None = None
    input: Json | None = None
    at: str | None = None


class Objection(NamedTuple):
    """One rule's complaint about the action at `position` in a call.

    One whose decision is `allow` only names the rule that lets the call through.
    """

    decision: Decision
    rule: Rule
    reason: str
    position: int = 0
    file: str = ""
    waits_on: tuple[str, ...] = ()  # the places whose tokens could lift it
    is_last_resort: bool = False  # any other objection as strict explains more
    cause: str = ""  # a few words that like objections share, where the rule does not say it
    unsure: str = ""  # why the client whose verdict this copies might give another

    @property
    def slot(self) -> Slot:
        return self.rule, self.file

    def verdict(self) -> Verdict:
        rule = self.rule
        reason = " ".join(filter(None, [rule.at and f"{rule.at}:", self.reason, rule.saying]))
        return Verdict(self.decision, rule.name or None, reason or None, at=rule.at or None)
