"""Who was watching each call: the client, with its sandbox and its questions, and curt's hook."""

from typing import NamedTuple

from curt.agents.registry import agents_with, transcripts_of
from curt.model.profiles import DEFAULT, PROFILES
from curt.model.session import Session
from curt.model.timeline import RecordedCall
from curt.support.codec import text_of


class Guarding(NamedTuple):
    """How the client guarded one call."""

    permission_mode: str | None
    approval_policy: str | None
    unwatched: bool | None  # None if the mode does not tell
    escalated: bool
    justification: str | None


def guarding(session: Session) -> dict[int, Guarding]:
    """Each call's guarding, by its number.

    A subagent's transcript may name no mode. Its calls then have that of the main agent's last.
    """
    profile = PROFILES.get(session.agent, DEFAULT)
    flag, reason = profile.escalation_fields
    found = {}
    main: tuple[str | None, str | None] = None, None
    for call in session.numbered_timeline:
        if not isinstance(call, RecordedCall):
            continue
        told, fields = call.permissions, call.input or {}
        mode, approvals = told.permission_mode, told.approval_policy
        if not call.subagent:
            main = mode, approvals
        elif mode is None:
            mode, approvals = main
        unwatched = None
        if mode and mode not in profile.vague_modes:
            unwatched = mode in profile.unwatched_modes and approvals not in profile.asking_policies
        escalation = told.escalated, told.justification
        if fields.get(flag) in (True, "true"):
            escalation = True, text_of(fields.get(reason)) or None
        found[call.n] = Guarding(mode, approvals, unwatched, *escalation)
    return found


def person_of(session: Session) -> str:
    """Whose session it is. A transcript names nobody, and its home folder is only a hint."""
    if name := (session.facts.email or "").lower() or session.facts.user:
        return name
    return f"unknown in {session.header.home}" if session.header.home else "unknown"


def was_missed(call: RecordedCall, agent: str) -> bool:
    """Whether only a transcript has the call, although a working hook would have seen it."""
    if call.event.origin != "transcript" or call.event.rejected or agent not in PROFILES:
        return False
    return agent in agents_with("transcript") and transcripts_of(agent).reaches_hooks(call.event)
