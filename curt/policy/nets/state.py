"""One net's tokens, and what the calls that are still open did to them.

A call that never ran must leave no trace, even when later calls have moved the same tokens.
Handing its tokens back would get that wrong. So firings stay in a journal until their call's
outcome is known, and the marking is worked out again from the ones that still stand.
"""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.summaries import View, state_in
from curt.model.events import Outcome, Result
from curt.model.profiles import went_to_background
from curt.policy.nets.net import (
    Marking,
    Net,
    NetRule,
    ToolCall,
    Transition,
    as_stored,
    call_policy_code,
)
from curt.support.codec import Json

# A call that is still open after this many later ones is taken to have no known outcome.
OPEN_CALL_LIMIT = 256
_SUMMARY_FAILED = "its summary shows a failure"


class Firing(Struct, array_like=True):
    """One transition fired by one action of a call. Both are given by position."""

    transition: int
    action: int = 0
    unproven: str = ""
    view: View | None = None  # for an unproven test run, whose summary may yet prove it


class JournalEntry(Struct, array_like=True):
    """The firings of one call. `outcome` is None while the call is open."""

    call: str
    firings: list[Firing]
    outcome: Outcome | None = None


class NetState(Struct, array_like=True):
    marking: Marking
    settled: Marking  # the marking before the journal's first entry
    journal: list[JournalEntry] = []
    awaited: dict[str, int] = {}  # PetriFlow's deferred transitions, by call
    setback: str = ""  # why the latest attempt to unlock this net did not count
    meta: Json = {}  # a Python net's own notes
    calls: dict[str, ToolCall] = {}  # the awaited calls, if the net will want to see them
    # The transitions that fired before the journal's first entry, each with its latest call.
    fired: dict[int, str] = {}

    @classmethod
    def of(cls, net: Net) -> "NetState":
        return cls(net.start, net.start)

    def begin(self, rule: NetRule, call: str, firings: list[Firing]) -> bool:
        """Apply an allowed call. Says whether its outcome will matter."""
        net = rule.net
        transitions = [net.transitions[firing.transition] for firing in firings]
        if not rule.strict and transitions[0].deferred:
            self.awaited[call] = firings[0].transition
            return True
        entry = JournalEntry(call, firings)
        self.marking = fold(net, self.marking, _standing(net, entry))
        is_open = any(transition.deferred or transition.undone_by for transition in transitions)
        if not is_open:
            entry.outcome = "ok"
        self.journal.append(entry)
        if len(self.journal) > OPEN_CALL_LIMIT:
            self.journal[0].outcome = "unknown"
        self._compact(net)
        return is_open

    def finish(self, rule: NetRule, result: Result) -> None:
        """Settle an open call."""
        net, call, outcome = rule.net, result.call, result.outcome
        unproven = f"it exited with {result.exit_code}" if result.exit_code else ""
        awaited, seen = self.awaited.pop(call, None), self.calls.pop(call, None)
        if (
            awaited is not None
            and outcome == "ok"
            and net.transitions[awaited].is_enabled(self.marking)
        ):
            self.marking = net.step(self.marking, awaited)
            self.journal.append(JournalEntry(call, [Firing(awaited)], "ok"))
            if seen:
                done = replace(seen, output=result.output)
                call_policy_code(
                    rule.at, net.on_deferred_result, done, net.transitions[awaited], self.meta
                )
                self.meta = as_stored(rule.at, self.meta)
        for entry in self.journal:
            if entry.call == call and entry.outcome is None:
                before = _standing(net, entry)
                entry.outcome = outcome
                for firing in entry.firings:
                    firing.unproven = _doubt_left(firing, result) or unproven
                self._note_setback(net, entry)
                if _standing(net, entry) != before:
                    standing = (f for entry in self.journal for f in _standing(net, entry))
                    self.marking = fold(net, self.settled, standing)
        self._compact(net)

    def keep_waiting(self, rule: NetRule, call: str) -> None:
        """Leave a call open that went to the background. A later result may say how it ended."""
        for entry in self.journal:
            if entry.call == call:
                self._note_setback(rule.net, entry)

    def latest_calls(self, net: Net) -> dict[int, str]:
        """For each transition that has fired, the latest call that fired it."""
        recent = {f.transition: entry.call for entry in self.journal for f in _standing(net, entry)}
        return self.fired | recent

    def _note_setback(self, net: Net, entry: JournalEntry) -> None:
        """Remember why a call that should have unlocked the net did not, for later reasons."""
        for firing in entry.firings:
            if net.transitions[firing.transition].deferred and entry.outcome != "refused":
                advised = firing.unproven
                if advised and advised != _SUMMARY_FAILED:
                    advised += ". Run it plainly, by itself"
                causes = {"ok": advised, "failed": "its call failed"}
                self.setback = causes.get(entry.outcome or "", "its outcome is unknown")

    def _compact(self, net: Net) -> None:
        """Move the finished calls at the start of the journal into the settled marking."""
        is_settled = all(entry.outcome for entry in self.journal)
        while self.journal and self.journal[0].outcome:
            entry = self.journal.pop(0)
            standing = _standing(net, entry)
            self.fired |= {firing.transition: entry.call for firing in standing}
            self.settled = self.marking if is_settled else fold(net, self.settled, standing)


def is_still_running(result: Result) -> bool:
    return result.outcome == "unknown" and went_to_background(result.detail)


def _doubt_left(firing: Firing, result: Result) -> str:
    """Why a firing is unproven, now that its call's output is known."""
    state = state_in(result, firing.view) if firing.view else None
    return {"passed": "", "failed": _SUMMARY_FAILED, None: firing.unproven}[state]


def fold(net: Net, marking: Marking, firings: Iterable[Firing]) -> Marking:
    """The marking after these firings, in order."""
    for firing in firings:
        marking = net.step(marking, firing.transition)
    return marking


def _standing(net: Net, entry: JournalEntry) -> list[Firing]:
    return [f for f in entry.firings if stands(net.transitions[f.transition], f, entry.outcome)]


def stands(transition: Transition, firing: Firing, outcome: Outcome | None) -> bool:
    """Whether a firing counts, given its call's outcome. That is None while the call is open."""
    if transition.deferred:
        return outcome == "ok" and not firing.unproven
    return outcome not in transition.undone_by
