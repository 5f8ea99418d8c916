"""The one gate behind the hook, `curt run`, replay and Python."""

import os
from collections.abc import Mapping, Sequence
from typing import overload

from msgspec import Struct, msgpack
from msgspec.structs import replace

from curt.actions.nesting import circumstances
from curt.actions.request import Request
from curt.errors import CurtError
from curt.model.events import (
    CERTAINTY,
    STOP,
    STRICTNESS,
    Call,
    Decision,
    Event,
    ExceptionEvent,
    Message,
    Outcome,
    Result,
    Stop,
)
from curt.model.site import Site
from curt.policy.engine import Attempt, Opinion
from curt.policy.exceptions import Exceptions, Lifts, lifted
from curt.policy.nets.engine import net_of
from curt.policy.nets.net import Marking
from curt.policy.policy import Match, Policy
from curt.policy.verdict import Objection, Slot, Verdict

PAST_A_LIMIT = "curt-limit"  # a verdict's rule, when a limit kept the call from being judged
_ALLOWED = Verdict()
_STOP_DENIED_ONCE = "The agent was sent back once already, so it may stop."


class Assessment(Struct):
    """A verdict and all that went into it. The objection that decided it comes first."""

    verdict: Verdict
    objections: list[Objection]
    opinions: dict[int, Opinion[object]]  # by the position of the engine

    @property
    def involved(self) -> list[Slot]:
        """The rules that the call concerned."""
        return [slot for opinion in self.opinions.values() for slot in opinion.involved]

    @property
    def lifted(self) -> list[str]:
        """The rules that would have held the call back, but for an exception."""
        return list(dict.fromkeys(said.rule.name for said in self.objections if said.is_lifted))

    @property
    def cause(self) -> str | None:
        """A few words by which to group similar verdicts, or None for an allow."""
        if self.verdict.action == "allow":
            return None
        return (self.objections[0].cause if self.objections else "") or self.verdict.rule

    @property
    def unsure(self) -> str | None:
        """Why the client might decide otherwise, if an engine has a doubt.

        It is None if another engine denies the call for certain.
        """
        if any(
            objection.decision == "deny" and not objection.unsure for objection in self.objections
        ):
            return None
        return next((objection.unsure for objection in self.objections if objection.unsure), None)


class Gate:
    """Judges the calls of one session, in order.

    `call`, `result`, `prompt`, `stop` and `markings` are public. The rest may change.
    """

    def __init__(
        self,
        policy: Policy,
        project: str | os.PathLike[str] = "",
        home: str | os.PathLike[str] = "",
    ) -> None:
        self.policy = policy
        self.site = policy.placed_at(Site.of(os.fspath(project), os.fspath(home)))
        self._states = [engine.start() for engine in policy.engines]
        self._stop_denial = ""  # the reason, if a stop was denied since the last prompt
        self._exceptions = Exceptions()

    @classmethod
    def at(cls, site: Site, policy: Policy) -> "Gate":
        gate = cls(policy)
        gate.site = site
        return gate

    def call(
        self,
        id: str,
        tool: str,
        input: Mapping[str, object] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        subagent: str | None = None,
        branch: str | None = None,
    ) -> Verdict:
        """Judge a call. Unless it is denied, it counts as started."""
        call = Call(0, id, tool, dict(input or {}), os.fspath(cwd or ""))
        return self.feed(replace(call, subagent=subagent, branch=branch)).verdict

    def result(self, id: str, outcome: Outcome, output: str = "") -> None:
        """Report how a call ended. Results of denied, unknown or settled calls do nothing."""
        if not outcome or outcome not in CERTAINTY:
            raise CurtError(f"an outcome is ok, failed, refused or unknown, not {outcome!r}")
        self.feed(Result(0, id, outcome, output))

    def prompt(self) -> None:
        """Report a person's prompt, which resets the loop guard."""
        self.feed(Message(0, "user", ""))

    def stop(self, branch: str | None = None) -> Verdict:
        """Judge the end of the main agent's turn. It is denied at most once between two prompts."""
        return self.feed(Stop(0, branch=branch)).verdict

    def markings(self) -> list[tuple[str, Marking]]:
        """Each net's tokens, in policy order. A `per file` rule adds places like `gate[path]`."""
        markings = {rule: dict(net_of(rule).start) for rule in self.policy.rules}
        for (rule, file), marking in self._tokens().items():
            suffix = f"[{file}]" if file else ""
            markings[rule].update({place + suffix: count for place, count in marking.items()})
        return [(rule.name, marking) for rule, marking in markings.items()]

    def markings_of(self, slots: Sequence[Slot]) -> dict[Slot, Marking]:
        tokens = self._tokens() if slots else {}
        return {slot: tokens.get(slot) or net_of(slot[0]).start for slot in slots}

    @overload
    def feed(
        self, event: Call | Stop, match: Match | None = None, decision: Decision | None = None
    ) -> Assessment: ...
    @overload
    def feed(self, event: Event) -> Assessment | None: ...
    def feed(
        self, event: Event, match: Match | None = None, decision: Decision | None = None
    ) -> Assessment | None:
        """Take in the session's next event. Nothing else changes the gate's state.

        For a call or a stop, pass `match` if it has been matched already. Pass `decision` to
        update the state by that decision in place of this gate's verdict.
        """
        if isinstance(event, Call):
            return self._feed_call(event, match, decision)
        if isinstance(event, Stop):
            return self._feed_stop(event, match, decision)
        if isinstance(event, Result):
            self._tell_engines(event)
        elif isinstance(event, ExceptionEvent):
            self._exceptions.grant(event)
        elif isinstance(event, Message) and self._is_prompt(event):
            self._stop_denial = ""
            self._tell_engines(event)
        return None

    def request(self, call: Call) -> Request:
        return Request.of(call, self.site)

    def assess(self, event: Call | Stop, match: Match) -> Assessment:
        """`judge`, with the exceptions that are in force for this stored call or stop."""
        id = event.id if isinstance(event, Call) else STOP
        return self.judge(id, match, self._exceptions.lifts_for(event))

    def judge(self, call: str, match: Match, lifts: Lifts | None = None) -> Assessment:
        """Assess a call, and change nothing. The strictest objection decides."""
        if match.failure:
            reason = f"This call cannot be judged, so it is denied: {match.failure}."
            return Assessment(Verdict("deny", PAST_A_LIMIT, reason), [], {})
        opinions = {
            position: self.policy.engines[position].judge(self._states[position], call, prepared)
            for position, prepared in enumerate(match.prepared)
            if prepared is not None
        }
        objections = [
            objection for opinion in opinions.values() for objection in opinion.objections
        ]
        if lifts:
            objections = [lifted(objection, lifts) for objection in objections]
        objections.sort(key=self._precedence)
        if objections and objections[0].position:
            objections[0] = _with_circumstances(objections[0], match.request)
        verdict = objections[0].verdict() if objections else _ALLOWED
        if match.rewritten is not None and verdict.action != "deny":
            verdict = replace(verdict, input=match.rewritten)
        return Assessment(verdict, objections, opinions)

    def save(self) -> list[bytes]:
        """The gate's state, encoded for `restore`."""
        states = (*self._states, self._exceptions, self._stop_denial)
        return [msgpack.encode(state) for state in states]

    def restore(self, saved: list[bytes]) -> None:
        self._stop_denial = msgpack.decode(saved[-1], type=str)
        self._exceptions = msgpack.decode(saved[-2], type=Exceptions)
        pairs = zip(saved[:-2], self._states, strict=True)
        self._states = [msgpack.decode(data, type=type(state)) for data, state in pairs]

    def _feed_call(self, call: Call, match: Match | None, decision: Decision | None) -> Assessment:
        if match is None:
            read = self.policy.match_rejected if call.rejected else self.policy.match
            match = read(self.request(call))
        assessment = self.assess(call, match)
        if call.is_attachment:  # curt is never asked, so only a client's own rules can stop it
            left = [
                objection
                for objection in assessment.objections
                if self.policy.can_stop_attachments(objection.rule)
            ]
            verdict = left[0].verdict() if left else _ALLOWED
            assessment = Assessment(verdict, left, assessment.opinions)
        # No verdict could have stopped a rejected call from being made, so it always counts.
        goes_ahead = call.rejected or (decision or assessment.verdict.action) != "deny"
        self._attempt(call.id, assessment, goes_ahead)
        if goes_ahead and not call.rejected:
            self._exceptions.use_up(call)
        return assessment

    def _feed_stop(self, stop: Stop, match: Match | None, decision: Decision | None) -> Assessment:
        match = match or self.policy.match_stop(Request.to_stop(stop, self.site))
        assessment = self.assess(stop, match)
        if assessment.verdict.action == "deny" and (stop.again or self._stop_denial):
            assessment = _without_denials(assessment)
        if (decision or assessment.verdict.action) == "deny":
            self._stop_denial = assessment.verdict.reason or STOP
            return assessment
        self._attempt(STOP, assessment, goes_ahead=True)
        for position in assessment.opinions:
            self.policy.engines[position].observe(self._states[position], Result(0, STOP, "ok"))
        return assessment

    def _attempt(self, id: str, assessment: Assessment, goes_ahead: bool) -> None:
        """Tell the engines that judged a call whether it goes ahead."""
        for position, opinion in assessment.opinions.items():
            attempt = Attempt(id, opinion, goes_ahead)
            self.policy.engines[position].observe(self._states[position], attempt)

    def _is_prompt(self, message: Message) -> bool:
        """Whether a message is a person's prompt.

        A client may hand the reason for a denied stop to the agent as if it were a prompt.
        """
        is_echo = self._stop_denial and self._stop_denial in message.text
        return message.role == "user" and not is_echo

    def _tell_engines(self, event: Result | Message) -> None:
        for engine, state in zip(self.policy.engines, self._states, strict=True):
            if state is not None:
                engine.observe(state, event)

    def _precedence(self, objection: Objection) -> tuple[int, bool, int]:
        """A sort key for objections: the strictest first, then in policy order.

        protect-curt is in no file, and comes last.
        """
        position = self.policy.positions.get(objection.rule, len(self.policy.rules))
        return -STRICTNESS[objection.decision], objection.is_last_resort, position

    def _tokens(self) -> dict[Slot, Marking]:
        pairs = zip(self.policy.engines, self._states, strict=True)
        return {
            slot: marking
            for engine, state in pairs
            for slot, marking in engine.explain(state).items()
        }


def _with_circumstances(objection: Objection, request: Request) -> Objection:
    """The objection, with what the agent cannot tell from its own call added to the reason.

    That is quoted from the redacted call: a script may hold a secret that the agent never saw.
    """
    action, stored = request.actions[objection.position], request.stored or request
    if not (action.source or action.at_risk or action.target):
        return objection
    note = "It is in a script or a task that this call runs." if action.source else ""
    if len(stored.actions) == len(request.actions):
        note = circumstances(stored.actions, stored.actions[objection.position], stored.site)
    return objection._replace(reason=f"{objection.reason} {note}".strip())


def _without_denials(denied: Assessment) -> Assessment:
    """A stop's assessment with its denials dropped, since a stop is denied only once.

    If that allows the stop, the reason still says what the agent has left undone.
    """
    milder = [objection for objection in denied.objections if objection.decision != "deny"]
    owed = Verdict(reason=f"{denied.verdict.reason} {_STOP_DENIED_ONCE}")
    return Assessment(milder[0].verdict() if milder else owed, milder, denied.opinions)
