"""A session whose calls know their actions, tags and changes.

Replay, diff, SQL, the summary and the pages all start with `analyse`. It works nothing out until
something is read, and it is a `Session` still, so whoever passes it on shares the work. Nothing
is kept anywhere else: the memory is free again as soon as the session is dropped.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import asdict, astuple, replace

from curt.actions.request import Interpreted
from curt.analysis.call import AnalysedCall, recommended
from curt.analysis.texts import SessionTexts
from curt.model.events import PolicyEvent, Result
from curt.model.session import Session
from curt.model.site import Site
from curt.model.timeline import RecordedCall, join_calls
from curt.policy.gate import PAST_A_LIMIT, Assessment, Gate


class ObjectionRow(NamedTuple):
    """A rule of `recommended` that would deny a call's action, or ask about it."""

    step: int
    rule: str
    decision: str
    cause: str | None = None


class AnalysedSession(Session, kw_only=True):
    interpreted: Interpreted = field(default_factory=dict)  # the command lines read so far

    @cached_property
    def site(self) -> Site:
        """Where it ran. Whatever any of its policies protected is protected."""
        protected = {
            path
            for event in self.events
            if isinstance(event, PolicyEvent)
            for path in (*event.own_files, *event.protected)
        }
        return replace(Site.recorded(self.header), protected=tuple(sorted(protected)))

    @cached_property
    def calls(self) -> Sequence[AnalysedCall]:
        calls = join_calls(self.events)
        analysed = partial(_analysed, self.site, self.interpreted)
        texts = SessionTexts(calls, analysed)
        return [analysed(call, texts) for call in calls]

    def last_text(self, path: str) -> str | None:
        """What a file holds in the end, as far as the session shows."""
        analysed = partial(_analysed, self.site, self.interpreted)
        known = SessionTexts(join_calls(self.events), analysed).before(None, path)
        return known.text if known else None

    @cached_property
    def own_calls(self) -> Sequence[AnalysedCall]:
        return [call for call in self.calls if not call.event.inherited]

    @cached_property
    def objections(self) -> dict[int, list[ObjectionRow]]:
        """What `recommended` objects to, by the number of the call.

        Every call goes ahead all the same, and ends as it was recorded.
        """
        gate = Gate.at(self.site, recommended())
        results = {call.id: call.result for call in self.calls if not call.event.rejected}
        objections = {}
        for item in self.numbered_timeline:
            if isinstance(item, AnalysedCall) and not item.event.rejected:
                objections[item.n] = _objections_in(gate.feed(item.event, item.match, "allow"))
            elif isinstance(item, Result) and item.call in results:
                gate.feed(results[item.call] or item)
        return objections


def analyse(session: Session) -> AnalysedSession:
    """The session as an `AnalysedSession`. One that is analysed already is returned as it is."""
    return session if isinstance(session, AnalysedSession) else AnalysedSession(**asdict(session))


def _analysed(
    site: Site, interpreted: Interpreted, call: RecordedCall, texts: SessionTexts
) -> AnalysedCall:
    return AnalysedCall(*astuple(call), site=site, interpreted=interpreted, texts=texts)


def _objections_in(assessment: Assessment) -> list[ObjectionRow]:
    if assessment.verdict.rule == PAST_A_LIMIT:
        return [ObjectionRow(0, PAST_A_LIMIT, "deny")]
    return [
        ObjectionRow(found.position, found.rule.name, found.decision, found.cause or None)
        for found in assessment.objections
    ]


class Denial(Struct):
    """A call that a policy denied, or that the agent's permissions or a person refused."""

    n: int
    tool: str
    target: str
    rule: str | None  # None if no policy objected
    ran: bool  # in shadow mode, a denied call runs all the same


def denials_in(calls: Iterable[RecordedCall], site: Site) -> list[Denial]:
    """The denied calls. One that was malformed, or asked about and approved, does not count."""
    denials = []
    for call in calls:
        verdict = call.verdict
        is_denied = verdict is not None and verdict.action == "deny"
        if is_denied or (call.outcome == "refused" and not call.event.rejected):
            rule = verdict.rule if verdict and verdict.action in ("deny", "ask") else None
            ran = call.outcome in ("ok", "failed")
            denials.append(Denial(call.n, call.tool, call.target_in(site.shorten), rule, ran))
    return denials
