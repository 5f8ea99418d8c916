"""`curt ls` and `curt show`: sessions and calls as flat records."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from curt.model.events import Decision, Outcome
from curt.model.session import Session
from curt.model.site import Site
from curt.model.timeline import RecordedCall, RecordedStop
from curt.support.codec import Json


class SessionInfo(Struct):
    id: str
    agent: str
    project: str
    started: datetime | None
    ended: datetime | None
    calls: int
    failed: int
    refused: int
    title: str
    path: str
    branch: str | None = None
    commit: str | None = None
    repo: str | None = None
    user: str | None = None
    machine: str | None = None
    email: str | None = None


class CallInfo(Struct):
    """One call, with its verdict and result."""

    n: int
    id: str
    ts: datetime | None
    tool: str
    target: str
    outcome: Outcome
    duration_ms: int | None
    verdict: Decision | None
    rule: str | None
    reason: str | None
    subagent: str | None
    rejected: bool
    inherited: bool
    input: Json | None
    ran_as: Json | None  # the input that really ran, if a hook rewrote it
    output: str
    branch: str | None = None


class MessageInfo(Struct):
    ts: datetime | None
    role: str
    text: str
    subagent: str | None


class StopInfo(Struct):
    """The end of a turn."""

    n: int
    ts: datetime | None
    after: int  # the number of the latest call before it, or 0
    verdict: Decision | None
    rule: str | None
    reason: str | None


class Timeline(Struct):
    session: SessionInfo
    calls: list[CallInfo]
    messages: list[MessageInfo]
    stops: list[StopInfo] = []


def moment(ts: int) -> datetime | None:
    """Unix milliseconds as a time, or None if it was not recorded or is out of range."""
    epoch = datetime.fromtimestamp(0, UTC)
    return epoch + timedelta(milliseconds=ts) if 0 < ts < 253_402_000_000_000 else None


def summarise(session: Session) -> SessionInfo:
    outcomes = Counter(call.outcome for call in session.own_calls)
    return SessionInfo(
        id=session.id,
        agent=session.agent,
        project=session.project,
        started=moment(session.started),
        ended=moment(session.ended),
        calls=outcomes.total(),
        failed=outcomes["failed"],
        refused=outcomes["refused"],
        title=session.title,
        path=session.path,
        branch=session.facts.branch,
        commit=session.facts.commit,
        repo=session.facts.repo,
        user=session.facts.user,
        machine=session.facts.machine,
        email=session.facts.email,
    )


def timeline(session: Session) -> Timeline:
    site = Site.of(session.project)
    return Timeline(
        summarise(session),
        [describe_call(call, site) for call in session.calls],
        [MessageInfo(moment(m.ts), m.role, m.text, m.subagent) for m in session.messages],
        [describe_stop(stop) for stop in session.stops],
    )


def describe_stop(stop: RecordedStop) -> StopInfo:
    verdict = stop.verdict
    said = (verdict.action, verdict.rule, verdict.reason) if verdict else (None, None, None)
    return StopInfo(stop.n, moment(stop.event.ts), stop.after, *said)


def describe_call(call: RecordedCall, site: Site) -> CallInfo:
    verdict = call.verdict
    return CallInfo(
        n=call.n,
        id=call.id,
        ts=moment(call.ts),
        tool=call.tool,
        target=call.target_in(site.shorten),
        outcome=call.outcome,
        duration_ms=call.duration_ms,
        verdict=verdict.action if verdict else None,
        rule=verdict.rule if verdict else None,
        reason=verdict.reason if verdict else None,
        subagent=call.subagent,
        rejected=call.event.rejected,
        inherited=call.event.inherited,
        input=call.input,
        ran_as=call.result.input if call.result else None,
        output=call.output,
        branch=call.event.branch,
    )
