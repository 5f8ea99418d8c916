"""Proof that a rule makes no difference: whatever it objects to, the other policy does too.

Until two policies disagree they have let the same calls through, so their nets have been fed the
same actions. A `.pr` net's marking depends only on those actions and how each has turned out.
So two nets are walked together over every order of actions and outcomes. That takes in calls
with several actions, calls that fail or overlap, and much that no session could do.
"""

from collections.abc import Iterator, Sequence

from curt.model.events import STRICTNESS, Outcome
from curt.policy.comparison.logic import ALWAYS, NEVER, Fact, Formula, Logic
from curt.policy.comparison.meaning import Meaning
from curt.policy.nets.engine import net_of
from curt.policy.nets.net import Marking, NetRule
from curt.policy.nets.state import Firing, fold, stands
from curt.policy.pr.nets import TARGET, UNRESTRICTED

_MOST_STATES = 2_000
_DENY = STRICTNESS["deny"]
_OUTCOMES: tuple[Outcome, ...] = ("ok", "failed", "unknown")  # a refused call leaves no trace

Case = frozenset[Formula]  # each feed of two nets, or its negation


class Prover:
    """Proves, rule by rule, that the policy `theirs` is at least as strict as `ours`."""

    def __init__(self, logic: Logic, ours: Sequence[Meaning], theirs: Sequence[Meaning]) -> None:
        self._logic = logic
        self._keys = {meaning.key for meaning in theirs}
        self._ours = [meaning for meaning in ours if meaning.feeds]
        self._theirs = [meaning for meaning in theirs if meaning.feeds]
        self._stop = logic.fact(Fact("stop"))
        # What either policy always denies is in no history. A stop is denied only once.
        banned = self._always_objects([*self._ours, *self._theirs], _DENY)
        self._banned = logic.all_of(banned, -self._stop)

    def is_covered(self, rule: Meaning) -> bool:
        """Whether the other policy is proved to object whenever this rule does."""
        if rule.key in self._keys:
            return True
        if not rule.feeds:
            return False
        logic, level = self._logic, _level(rule)
        stricter = [meaning for meaning in self._ours if _level(meaning) > level]
        unproved = [  # the actions that meet all of these are not yet shown to be covered
            rule.feeds[TARGET],
            -self._always_objects(self._theirs, level),
            -self._always_objects(stricter, level),  # they answer for these actions
        ]
        candidates = [
            meaning
            for meaning in self._theirs
            if _keeps_state(meaning) and _level(meaning) >= level
        ]
        their_targets = logic.any_of(candidate.feeds[TARGET] for candidate in candidates)
        if not _keeps_state(rule) and logic.is_possible(*unproved, -their_targets):
            return False  # no walk could help
        for other in candidates:
            if logic.is_possible(*unproved, other.feeds[TARGET]):
                covered = self._covered_by(other, rule)
                unproved.append(-logic.all_of(covered, self._hides(other, level)))
        if _keeps_state(rule) and logic.is_possible(*unproved):
            unproved.append(-self._walk(rule, None))
        return not logic.is_possible(*unproved)

    def _always_objects(self, rules: Sequence[Meaning], level: int) -> Formula:
        """The actions to which the stateless rules object at this level or above."""
        logic = self._logic
        bans = (
            meaning for meaning in rules if not _keeps_state(meaning) and _level(meaning) >= level
        )
        actions = logic.any_of(
            logic.all_of(ban.feeds[TARGET], self._hides(ban, level)) for ban in bans
        )
        to_every_call = logic.implies(logic.fact(Fact("call")), actions)
        return logic.any_of([actions, -self._stop if to_every_call else NEVER])

    def _hides(self, rule: Meaning, level: int) -> Formula:
        """The actions on which the rule's objection hides one of this level.

        A denial hides nothing at a stop, since the second stop is not denied.
        """
        if _level(rule) == _DENY and level < _DENY:
            return -self._stop
        return ALWAYS

    def _covered_by(self, other: Meaning, rule: Meaning) -> Formula:
        """The actions to which `other` objects whenever `rule` does."""
        if 0 < _budget(other) <= _budget(rule):  # two long counts have too many states to walk
            counts_more = self._logic.implies(self._counted(rule), self._counted(other))
            refills = (meaning.feeds.get("refill", NEVER) for meaning in (other, rule))
            if counts_more and self._logic.implies(*refills):
                return other.feeds[TARGET]
        return self._walk(rule, other)

    def _counted(self, limit: Meaning) -> Formula:
        return self._logic.any_of([limit.feeds[TARGET], limit.feeds.get(UNRESTRICTED, NEVER)])

    def _walk(self, rule: Meaning, other: Meaning | None) -> Formula:
        """The actions to which, in every state, `other` objects as strongly as `rule`."""
        logic, nets = self._logic, [rule, other] if other else [rule]
        cases = self._cases([feed for net in nets for feed in net.feeds.values()])
        past = [case for case in cases if logic.is_possible(*case, -self._banned)]
        moves = {
            tuple(tuple(_fired(net, case, outcome)) for net in nets)
            for case in past
            for outcome in _OUTCOMES
        }
        covered = [case for case in cases if rule.feeds[TARGET] in case]
        waiting = [[net_of(net.rule).start for net in nets]]
        seen = {_key(waiting[0])}
        while waiting and covered:
            if len(seen) > _MOST_STATES:
                return NEVER
            markings = waiting.pop()
            if level := _objection(rule, markings[0]):
                if other and _objection(other, markings[-1]) >= level:
                    covered = [case for case in covered if other.feeds[TARGET] in case]
                else:
                    covered = []
            for move in sorted(moves):
                after = list(map(_after, nets, markings, move))
                if _key(after) not in seen:
                    seen.add(_key(after))
                    waiting.append(after)
        return logic.any_of(logic.all_of(*case) for case in covered)

    def _cases(self, feeds: list[Formula]) -> list[Case]:
        """Each way in which one action can reach two nets."""
        cases = [frozenset([ALWAYS])]
        for feed in dict.fromkeys(feeds):
            split = (case | {formula} for case in cases for formula in (feed, -feed))
            cases = [case for case in split if self._logic.is_possible(*case)]
        return cases


def _fired(rule: Meaning, case: Case, outcome: Outcome) -> Iterator[int]:
    """The transitions that an action of this case fires for good, given its call's outcome."""
    net = net_of(rule.rule)
    for label, feed in rule.feeds.items():
        for position in net.gated[label] if feed in case else ():
            transition = net.transitions[position]
            if not transition.is_idle and stands(transition, Firing(position), outcome):
                yield position


def _after(rule: Meaning, marking: Marking, fired: tuple[int, ...]) -> Marking:
    return fold(net_of(rule.rule), marking, map(Firing, fired))


def _key(markings: list[Marking]) -> tuple[int, ...]:
    return tuple(count for marking in markings for count in marking.values())


def _objection(rule: Meaning, marking: Marking) -> int:
    """How strictly the rule judges its target in this marking."""
    net = net_of(rule.rule)
    position = net.pick(marking, TARGET)
    if position is None:
        return _DENY
    response = net.transitions[position].type
    return STRICTNESS[response] if response in ("ask", "warn") else 0


def _level(rule: Meaning) -> int:
    """How strict the rule is when it objects, which it does when it has no tokens."""
    return _objection(rule, dict.fromkeys(net_of(rule.rule).places, 0))


def _keeps_state(rule: Meaning) -> bool:
    return net_of(rule.rule).keeps_state


def _budget(rule: Meaning) -> int:
    return rule.rule.budget if isinstance(rule.rule, NetRule) else 0
