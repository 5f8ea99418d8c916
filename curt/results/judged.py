"""A session's calls as the catalogue and `recommended` see them. Each call is parsed once."""

from functools import cache, cached_property
from typing import NamedTuple

from msgspec.structs import replace

from curt.actions.request import Request
from curt.model.events import Call, PolicyEvent, Result
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.policy.engine import Tags
from curt.policy.gate import PAST_A_LIMIT, Assessment, Gate
from curt.policy.load import load_policy
from curt.policy.nets.engine import NetFile
from curt.policy.policy import Match, Policy


class ObjectionRow(NamedTuple):
    """A rule of `recommended` that would deny a call's action, or ask about it."""

    step: int
    rule: str
    decision: str
    cause: str | None = None


class JudgedSession:
    """Nothing is parsed or judged until a table asks for it."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.id = session.id
        self.calls = session.own_calls
        policies = (event for event in session.events if isinstance(event, PolicyEvent))
        protected = {path for each in policies for path in (*each.own_files, *each.protected)}
        self.site = replace(Site.recorded(session.header), protected=tuple(sorted(protected)))
        self._requests: dict[int, Request] = {}
        self._matches: dict[int, Match] = {}

    def request(self, call: RecordedCall) -> Request:
        """What the call did or tried. Where a hook rewrote it, that is the new input."""
        if call.n not in self._requests:
            request = Request.of(call.event, self.site)
            if call.result and call.result.input is not None:
                request.input = call.result.input
            self._requests[call.n] = request
        return self._requests[call.n]

    def tags(self, call: RecordedCall) -> Tags:
        """The catalogue's names for each action. A call past a limit has only built-in ones."""
        if tags := self._match(call).tags:
            return tags[0]
        return [list(action.names) for action in self.request(call).actions]

    @cached_property
    def objections(self) -> dict[int, list[ObjectionRow]]:
        """By the number of the call. Every call goes ahead, and ends as it was recorded."""
        gate = Gate.at(self.site, _recommended())
        calls = {call.id: call for call in self.session.calls if not call.event.rejected}
        objections = {}
        for event in self.session.timeline:
            if isinstance(event, Call):
                if (call := calls.get(event.id)) and call.event is event:
                    objections[call.n] = _objections_in(
                        gate.feed(event, self._match(call), "allow")
                    )
            elif isinstance(event, Result) and event.call in calls:
                gate.feed(calls[event.call].result or event)
        return objections

    def _match(self, call: RecordedCall) -> Match:
        if call.n not in self._matches:
            policy = _recommended()
            live = next((each.names for each in call.verdicts if each.policy == policy.hash), None)
            self._matches[call.n] = policy.match(self.request(call), live)
        return self._matches[call.n]


@cache
def _recommended() -> Policy:
    """It includes the catalogue and adds no names, so one match gives both tags and objections."""
    return load_policy("recommended")


def _objections_in(assessment: Assessment) -> list[ObjectionRow]:
    if assessment.verdict.rule == PAST_A_LIMIT:
        return [ObjectionRow(0, PAST_A_LIMIT, "deny")]
    return [
        ObjectionRow(each.position, each.rule.name, each.decision, each.cause or None)
        for each in assessment.objections
    ]


@cache
def risk_names() -> frozenset[str]:
    """The kinds of risk: the catalogue's names that `recommended` uses in its rules."""
    files = (file for file in _recommended().files if isinstance(file, NetFile))
    return frozenset(name for file in files for name, _ in file.vocabulary())
