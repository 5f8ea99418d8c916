"""Codex's hook payloads as events. They have no exit codes, so those are read from the rollout."""

from collections.abc import Mapping

from curt.agents.content import content_text
from curt.agents.missing_results import missing_results
from curt.agents.payload import Answer, Payload
from curt.agents.shared import payloads
from curt.agents.shared.replies import denial, reply_to, specific_output
from curt.agents.tail import latest_lines
from curt.model.events import Call, Decision, Event, Result
from curt.store.ledger import Ledger
from curt.support.codec import Json, object_of, text_of

_RECENT_BYTES = 512 * 1024


# Codex would run a call that gets `ask`, so it is denied instead.
ANSWERS: dict[Decision, str | None] = {"allow": None, "warn": None, "ask": "deny", "deny": "deny"}

KINDS = payloads.KINDS
IDENTIFYING_FIELDS = payloads.IDENTIFYING_FIELDS
INPUT_FIELDS = payloads.INPUT_FIELDS
recognises = payloads.recognises
payload_of = payloads.payload_of
situate = payloads.situate
call_of = payloads.call_of


def project_root(payload: Payload, environment: Mapping[str, str], recorded: str) -> str:
    # A call's `cwd` is the folder that it runs in, which may be another.
    return recorded or payload.text("workspace_cwd") or payload.folder


def reply(answer: Answer, payload: Payload | None) -> Json:
    return reply_to(payload, answer, _about_call)


def _about_call(answer: Answer, event: str) -> Json:
    """The reply about a call. A rewrite needs `allow`, which skips no sandbox or approval."""
    if answer.decision == "ask":
        return denial(f"{answer.reason} Ask the user to do it.")
    if answer.decision == "deny":
        return denial(answer.reason)
    return specific_output(
        permissionDecision="allow" if answer.rewritten else None,
        updatedInput=answer.rewritten,
        additionalContext=answer.reason or None,
    )


def translate(payload: Payload, ledger: Ledger) -> list[Event]:
    # `apply_patch <<EOF` in a shell is announced again as a patch. It is one call.
    if parent := payload.text("parent_tool_use_id"):
        if parent in ledger.open and ledger.open[parent].tool == "Bash":
            return [_result(payload, parent)] if payload.event == "PostToolUse" else []
        if parent in ledger.settled and payload.text("tool_name") == "apply_patch":
            return []
    match payload.event:
        case "PreToolUse":
            return [*_recent_failures(payload, ledger), _with_modes(call_of(payload), payload)]
        case "PostToolUse":
            call = call_of(payload)
            result = _result(payload, call.id)
            result.input = call.input
            return [call, result]
        case "UserPromptSubmit":
            from curt.agents.codex.prompts import split_preamble

            return [*split_preamble(payloads.prompt_of(payload))]
        case "Stop" | "SessionEnd":
            return [
                *missing_results("codex", payload, ledger),
                *payloads.translate(payload, ledger),
            ]
    return payloads.translate(payload, ledger)


def _with_modes(call: Call, payload: Payload) -> Call:
    """Add the turn's sandbox and approval policy, which only the rollout has."""
    from curt.agents.codex.calls import modes_of

    for line in latest_lines(payload.transcript, '"turn_context"'):
        if line.get("type") == "turn_context":
            sandbox, call.approval_policy = modes_of(object_of(line.get("payload")))
            call.permission_mode = sandbox or call.permission_mode
            break
    return call


def _result(payload: Payload, call: str) -> Result:
    response = payload.fields.get("tool_response")
    reply = object_of(response)
    result = Result(payload.ts, call, "failed" if reply.get("isError") else "ok")
    if payload.text("tool_name") == "Bash":
        result = _command_result(payload, call) or Result(payload.ts, call, "unknown")
    elif payload.text("tool_name") == "apply_patch":
        from curt.agents.codex.calls import read_output

        output = read_output(response)
        result.outcome = output.outcome or "ok"
        result.exit_code = output.exit_code or None
    result.output = result.output or content_text(reply.get("content", response))
    result.subagent = payload.subagent
    return result


def _command_result(payload: Payload, call: str) -> Result | None:
    """A shell call's result from its item in the rollout."""
    from curt.agents.codex.items import END_EVENTS, as_item, item_result

    for line in latest_lines(payload.transcript, f'"{call}"'):
        event = object_of(line.get("payload"))
        is_older = text_of(event.get("type")) in END_EVENTS
        item = as_item(event) if is_older else object_of(event.get("item"))
        if item.get("id") == call and ("status" in item or "exit_code" in item):
            return item_result(item, payload.ts)
    return None


def _recent_failures(payload: Payload, ledger: Ledger) -> list[Event]:
    """The results of failed patches and MCP calls. No hook reports them, and a retry may follow."""
    if all(call.tool == "Bash" for call in ledger.open.values()):
        return []
    return missing_results("codex", payload, ledger, last_bytes=_RECENT_BYTES)
