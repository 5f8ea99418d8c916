"""Rules, their objections to a call, and the resulting verdict."""

from typing import NamedTuple

from msgspec import Struct

from curt.model.events import Decision
from curt.support.codec import Json


class Rule(Struct, frozen=True, eq=False):
    """One rule of a policy."""

    name: str
    at: str = ""  # its `file:line`
    text: str = ""
    saying: str = ""  # its author's advice, which is added to the reason
    is_final: bool = False  # no exception lifts it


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
    """One rule's objection to an action of a call.

    If its decision is `allow`, it only names the rule that lets the call through.
    """

    decision: Decision
    rule: Rule
    reason: str
    position: int = 0  # of the action in its call
    file: str = ""  # for a rule that keeps state for each file
    waits_on: tuple[str, ...] = ()  # the places whose tokens could lift it
    is_last_resort: bool = False  # report any other objection that is as strict first
    cause: str = ""  # a few words to group similar objections by, if the rule's name is not enough
    unsure: str = ""  # why the client whose verdict this copies might give another
    rests_on: tuple[tuple[str, str], ...] = ()  # what earlier calls did, each with the call's id
    would_count: str = ""  # examples of the calls that the rule is waiting for
    is_lifted: bool = False  # it says `allow` only because of a person's exception

    @property
    def holds_back(self) -> bool:
        return self.decision in ("ask", "deny")

    @property
    def slot(self) -> Slot:
        return self.rule, self.file

    def verdict(self) -> Verdict:
        rule = self.rule
        advice = "" if self.is_lifted else rule.saying
        reason = " ".join(filter(None, [rule.at and f"{rule.at}:", self.reason, advice]))
        return Verdict(self.decision, rule.name or None, reason or None, at=rule.at or None)
