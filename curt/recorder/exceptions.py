"""`curt allow`: how a denial offers it, and how a person's yes gets into the log."""

import shlex
import time
from collections.abc import Iterable, Mapping

from curt.errors import CurtError
from curt.log.read import open_log
from curt.model.events import ExceptionEvent
from curt.model.session import Session
from curt.model.site import is_within
from curt.model.timeline import RecordedCall
from curt.policy.protection import PROTECT_CURT
from curt.policy.verdict import Objection
from curt.recorder import facts
from curt.store.recording import recording
from curt.store.store import Store
from curt.support.files import read_settled

REASON_TO_FILL_IN = "WHY"
_RECENT_LOGS = 50  # how many are searched for the latest denial


def allow_command(session: str, n: int, store: str | None) -> str:
    """The command that lets a call through. `store` is None for the usual one."""
    words = ["curt", "allow", session, "--call", str(n), *(["--store", store] if store else [])]
    return f'{shlex.join(words)} --reason "{REASON_TO_FILL_IN}"'


def call_numbers(log: str) -> dict[str, int]:
    """The number that every command shows for each call, by id. A verdict stands without them."""
    try:
        return {call.id: call.n for call in open_log(read_settled(log), log).calls}
    except (CurtError, OSError):
        return {}


def grounds(objection: Objection, numbers: Mapping[str, int]) -> str:
    """The earlier calls that an objection rests on, by their numbers, and what would count."""
    calls = [
        f"the last {what} was #{numbers[call]}"
        for what, call in objection.rests_on
        if call in numbers
    ]
    text = "; ".join(filter(None, [*calls, objection.would_count]))
    return f"{text[0].upper()}{text[1:]}." if text else ""


def rules_to_lift(call: RecordedCall) -> list[str]:
    """The rules that held a call back. Raises CurtError if no exception would let it through."""
    objected = [verdict for verdict in call.verdicts if verdict.action in ("ask", "deny")]
    enforced = [verdict for verdict in objected if verdict.mode == "enforce"]
    if not enforced:
        why = "the policy was in shadow mode" if objected else "no rule of curt's held it back"
        raise CurtError(f"call {call.n} needs no exception: {why}")
    for verdict in enforced:
        if not verdict.liftable:
            hint = "a rule on it takes none, or curt could not judge it. You can do it yourself"
            raise CurtError(f"no exception lets call {call.n} through. {verdict.reason}", hint)
    # If this call used up an exception for some rules, the next try needs those lifted again.
    verdicts = (verdict for verdict in call.verdicts if verdict.mode == "enforce")
    return list(dict.fromkeys(rule for v in verdicts for rule in (*v.liftable, *v.lifted)))


def latest_denial(sessions: Iterable[Session], folder: str) -> tuple[Session, RecordedCall] | None:
    """The call that curt blocked last, in a project that holds `folder` if there is one."""
    denials = (
        (session, call) for session in sessions for call in session.own_calls if _is_blocked(call)
    )
    return max(
        denials,
        key=lambda found: (is_within(folder, found[0].project), found[1].ts, found[1].n),
        default=None,
    )


def recent_sessions(store: Store) -> Iterable[Session]:
    for path in store.latest_logs(_RECENT_LOGS):
        try:
            yield open_log(read_settled(path), path)
        except (CurtError, OSError):
            continue  # `curt verify` reports it, and it must not hide the other logs' denials


def grant(
    store: Store,
    session: Session,
    call: RecordedCall,
    reason: str,
    lasts_ms: int | None,
    environment: Mapping[str, str],
) -> ExceptionEvent:
    """Add an exception to the session's log. With no `lasts_ms`, it is for that call, once."""
    rules = rules_to_lift(call)
    if not store.holds(session.path):
        hint = "name the session by its id, and the hook's store with --store"
        raise CurtError(f"{session.path} is not a log of this store, so no hook would see it", hint)
    if lasts_ms is not None and PROTECT_CURT in rules:
        raise CurtError(f"{PROTECT_CURT} is lifted for one call at a time", "leave out --for")
    if not reason.strip():
        raise CurtError("the reason is empty", "say why, for whoever reviews this session")
    now = time.time_ns() // 1_000_000
    person = facts.of_session(now, session.project, environment)
    event = ExceptionEvent(
        ts=now,
        call=call.id,
        rules=rules,
        user=person.email or person.user or "",
        reason=reason.strip(),
        tool=call.tool,
        input=call.input,
        cwd=call.event.cwd,
        branch=call.event.branch,
        until=None if lasts_ms is None else now + lasts_ms,
        origin="curt",
    )
    with recording(store, session.header) as log:
        return log.add(event)


def _is_blocked(call: RecordedCall) -> bool:
    return call.outcome == "refused" and any(
        verdict.mode == "enforce" and verdict.action in ("ask", "deny") for verdict in call.verdicts
    )
