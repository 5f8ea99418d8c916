"""Claude Code's hook payloads as events."""

from collections.abc import Mapping

from msgspec.structs import replace

from curt.agents.claude import attachments
from curt.agents.claude.prompts import notified_endings, prompt_of
from curt.agents.claude.responses import add_error, add_response
from curt.agents.content import content_text
from curt.agents.missing_results import missing_results
from curt.agents.payload import Answer, Payload
from curt.agents.shared import payloads
from curt.agents.shared.replies import denial, reply_to, specific_output
from curt.model.events import BATCH, Call, Decision, Event, Message, Note, Result
from curt.store.ledger import Ledger
from curt.support.codec import Json, integer_of, list_of, object_of

ANSWERS: dict[Decision, str | None] = {"allow": None, "warn": "ask", "ask": "ask", "deny": "deny"}

KINDS = payloads.KINDS
IDENTIFYING_FIELDS = payloads.IDENTIFYING_FIELDS
INPUT_FIELDS = payloads.INPUT_FIELDS
recognises = payloads.recognises
payload_of = payloads.payload_of
situate = payloads.situate
call_of = payloads.call_of


def project_root(payload: Payload, environment: Mapping[str, str], recorded: str) -> str:
    # `cwd` follows the agent's `cd`, and this variable does not.
    return environment.get("CLAUDE_PROJECT_DIR") or recorded or payload.folder


def reply(answer: Answer, payload: Payload | None) -> Json:
    return reply_to(payload, answer, _about_call)


def _about_call(answer: Answer, event: str) -> Json:
    """The reply about a call. It never says `allow`, which would skip the permission prompt."""
    rewritten = None if answer.decision == "deny" else answer.rewritten
    if event == payloads.SKILL_EVENT and rewritten:
        return denial("curt: the policy rewrites this command, which a skill cannot do.", event)
    return specific_output(
        event,
        permissionDecision=ANSWERS[answer.decision],
        permissionDecisionReason=answer.reason or None,
        updatedInput=rewritten,
    )


def translate(payload: Payload, ledger: Ledger) -> list[Event]:
    match payload.event:
        case "PreToolUse" | "PreSkillShellCommand":
            return [*attachments.settle(payload, ledger), call_of(payload)]
        case "PostToolUse" | "PostToolUseFailure" | "PermissionDenied":
            call = call_of(payload)  # repeated, in case the hook did not see it begin
            return [call, _result(payload, call)]
        case "PostToolBatch":
            return _batch(payload, ledger)
        case "UserPromptSubmit":
            return _prompt(payload, ledger)
        case "Interrupt":
            return _interrupt(payload, ledger)
        case "Stop":
            return [*attachments.settle(payload, ledger), *payloads.translate(payload, ledger)]
        case "SessionEnd":
            missing = missing_results("claude-code", payload, ledger)
            return [*missing, *payloads.translate(payload, ledger)]
    return payloads.translate(payload, ledger)


def _prompt(payload: Payload, ledger: Ledger) -> list[Event]:
    """A prompt, after the results of any background commands whose end it announces.

    The reads of the files that it attaches follow it.
    """
    text = payload.text("prompt")
    prompt = prompt_of(text, payload.ts) or Message(payload.ts, "user", text)
    prompt.id = payload.text("prompt_id") or None
    if payload.subagent:
        prompt.role = "system"
        prompt.subagent = payload.subagent
    results = [
        replace(ending.result(payload.ts, ending.call), subagent=payload.subagent)
        for ending in notified_endings(prompt.text)
        if ledger.settled.get(ending.call) == "unknown"
    ]
    reads = attachments.named_in_prompt(payload, ledger) if prompt.role == "user" else []
    if reads and reads[-1].id in ledger.open and not ledger.latest.get(""):
        # Another copy of the hook has recorded this prompt. The ledger would not drop it, since
        # it sees a repeat only if nothing came between.
        return []
    return [*results, prompt, *reads]


def _result(payload: Payload, call: Call) -> Result:
    result = Result(call.ts, call.id, "ok", input=call.input, subagent=call.subagent)
    result.duration_ms = integer_of(payload.fields.get("duration_ms"))
    match payload.event:
        case "PostToolUse":
            add_response(result, payload.fields.get("tool_response"), call.input)
        case "PostToolUseFailure":
            add_error(result, content_text(payload.fields.get("error")))
            if payload.fields.get("is_interrupt"):
                result.detail["interrupted"] = True
        case "PermissionDenied":
            result.outcome = "refused"
            result.output = payload.text("reason")
    return result


def _batch(payload: Payload, ledger: Ledger) -> list[Event]:
    """The events at the end of a batch of calls.

    A call that has no result by now was refused, and one that the hook never saw was rejected.
    """
    events: list[Event] = []
    ids = []
    for entry in list_of(payload.fields.get("tool_calls")):
        call_payload = payload_of(payload.fields | object_of(entry), payload.ts)
        call = call_of(call_payload)
        ids.append(call.id)
        if call.id not in ledger.settled:
            call.rejected = True
            output = content_text(call_payload.fields.get("tool_response"))
            events += [call, Result(call.ts, call.id, "refused", output, subagent=call.subagent)]
    if len(ids) > 1:
        events.append(Note(payload.ts, BATCH, data={"calls": ids}, subagent=payload.subagent))
    return events


def _interrupt(payload: Payload, ledger: Ledger) -> list[Event]:
    """The note of an interruption, after the refusal of a call if that was its cause.

    It is the only sign that the user rejected a permission prompt.
    """
    asked = ledger.noted_call
    if payload.text("reason") != "permission_denied" or asked is None or asked not in ledger.open:
        return [payloads.note_of(payload)]
    subagent = ledger.open[asked].subagent
    refusal = Result(payload.ts, asked, "refused", "Rejected by the user.", subagent=subagent)
    return [refusal, payloads.note_of(payload)]
