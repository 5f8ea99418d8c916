"""Claude Code's hook payloads as events."""

from collections.abc import Callable, Mapping

from curt.agents import common
from curt.agents.claude.responses import add_error, add_response
from curt.agents.content import content_text
from curt.agents.missing_results import settle_from_transcript
from curt.agents.payload import Payload
from curt.agents.replies import answer
from curt.model.events import BATCH, Decision, Event, Note, Outcome, Result
from curt.store.ledger import Ledger
from curt.support.codec import Json, integer_of, list_of, object_of

ANSWERS: dict[Decision, str | None] = {"allow": None, "warn": "ask", "ask": "ask", "deny": "deny"}


def project_root(payload: Payload, environment: Mapping[str, str], recorded: str) -> str:
    # `cwd` follows the agent's `cd`, and this variable does not.
    return environment.get("CLAUDE_PROJECT_DIR") or recorded or payload.text("cwd")


def reply(action: Decision, reason: str, rewritten: Json | None) -> Json | None:
    """Never `allow`, which would skip the user's permission prompt."""
    return answer(
        permissionDecision=ANSWERS[action],
        permissionDecisionReason=reason or None,
        updatedInput=None if action == "deny" else rewritten,
    )


def translate(payload: Payload, ledger: Ledger) -> list[Event]:
    return _TRANSLATORS.get(payload.event, common.translate)(payload, ledger)


def _end(payload: Payload, ledger: Ledger) -> list[Event]:
    settled = settle_from_transcript("claude-code", payload, ledger)
    return [*settled, *common.translate(payload, ledger)]


def _result(payload: Payload, outcome: Outcome) -> Result:
    call = payload.call()
    duration = integer_of(payload.fields.get("duration_ms"))
    return Result(
        call.ts, call.id, outcome, duration_ms=duration, input=call.input, subagent=call.subagent
    )


# Each result is preceded by its call, in case the hook did not see that call begin.
def _success(payload: Payload, _: Ledger) -> list[Event]:
    call, response = payload.call(), payload.fields.get("tool_response")
    return [call, add_response(_result(payload, "ok"), response, call.input)]


def _failure(payload: Payload, _: Ledger) -> list[Event]:
    result = add_error(_result(payload, "failed"), content_text(payload.fields.get("error")))
    if payload.fields.get("is_interrupt"):
        result.detail["interrupted"] = True
    return [payload.call(), result]


def _permission_denied(payload: Payload, _: Ledger) -> list[Event]:
    result = _result(payload, "refused")
    result.output = payload.text("reason")
    return [payload.call(), result]


def _batch(payload: Payload, ledger: Ledger) -> list[Event]:
    """A turn is over, so a call with no result never ran, and an unseen one was rejected."""
    found: list[Event] = []
    ids = []
    for entry in list_of(payload.fields.get("tool_calls")):
        one = Payload(payload.fields | object_of(entry), payload.ts)
        call = one.call()
        ids.append(call.id)
        if call.id not in ledger.settled:
            call.rejected = True
            output = content_text(one.fields.get("tool_response"))
            found += [call, Result(call.ts, call.id, "refused", output, subagent=call.subagent)]
    if len(ids) > 1:
        found.append(Note(payload.ts, BATCH, data={"calls": ids}, subagent=payload.subagent))
    return found


def _interrupt(payload: Payload, ledger: Ledger) -> list[Event]:
    """When a person rejects a permission prompt, this is all that the client sends."""
    asked = ledger.noted_call
    if payload.text("reason") != "permission_denied" or asked is None or asked not in ledger.open:
        return [payload.note()]
    subagent = ledger.open[asked].subagent
    refusal = Result(payload.ts, asked, "refused", "Rejected by the user.", subagent=subagent)
    return [refusal, payload.note()]


_TRANSLATORS: dict[str, Callable[[Payload, Ledger], list[Event]]] = {
    "SessionEnd": _end,
    "PreToolUse": lambda payload, _: [payload.call()],
    "PostToolUse": _success,
    "PostToolUseFailure": _failure,
    "PostToolBatch": _batch,
    "PermissionDenied": _permission_denied,
    "Interrupt": _interrupt,
}
