"""Copilot's hook payloads as events, from its own entries and from Claude Code's.

The spelling of an event in the settings picks one of two formats. `payload_of` turns the camelCase
one into the other, which is close to Claude Code's.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from curt.agents.content import content_text
from curt.agents.copilot.calls import notified_result, results_of, tool_and_input
from curt.agents.copilot.workspace import EVENTS_FILE, client_flags, history_folder
from curt.agents.jsonl import milliseconds
from curt.agents.payload import Answer, Kind, Payload, required
from curt.agents.shared import payloads
from curt.agents.shared.replies import reply_to
from curt.model.events import Call, Decision, Event, Outcome, Result, Start
from curt.model.profiles.copilot import HOOK_FOLDER_VARIABLE, PROFILE
from curt.store.ledger import Ledger
from curt.support import limits
from curt.support.codec import Json, integer_of, object_of, text_of

# A warning does not ask: Copilot would refuse the call whenever nobody is watching.
ANSWERS: dict[Decision, str | None] = {"allow": None, "warn": None, "ask": "ask", "deny": "deny"}
KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "PreToolUse": "call",
    "Stop": "stop",
    "SessionEnd": "end",
}
IDENTIFYING_FIELDS = (*payloads.IDENTIFYING_FIELDS, "parent_agent_id", "sessionId", "toolName")
INPUT_FIELDS = ("tool_input", "toolArgs")

_SNAKE_CASE = {
    "sessionId": "session_id",
    "transcriptPath": "transcript_path",
    "toolName": "tool_name",
    "toolArgs": "tool_input",
    "toolResult": "tool_result",
    "resultType": "result_type",
    "textResultForLlm": "text_result_for_llm",
    "agentId": "agent_id",
    "agentType": "agent_type",
    "agentName": "agent_name",
    "parentAgentId": "parent_agent_id",
    "stopReason": "stop_reason",
    "response": "last_assistant_message",
}
# A camelCase payload does not name its event. It is the first of these whose fields it has.
_EVENTS_BY_FIELDS = {
    "PermissionRequest": {"hookName"},
    "PostToolUse": {"tool_result"},
    "PostToolUseFailure": {"tool_name", "error"},
    "PreToolUse": {"tool_name"},
    "SubagentStop": {"agent_name", "stop_reason"},
    "SubagentStart": {"agent_name"},
    "Stop": {"stop_reason"},
    "SessionStart": {"source"},
    "UserPromptSubmit": {"prompt"},
    "ErrorOccurred": {"error"},
    "PreCompact": {"trigger"},
    "SessionEnd": {"reason"},
}
_OUTCOMES: dict[str, Outcome] = {"success": "ok", "denied": "refused", "rejected": "refused"}
_ENTRY_FLAGS = re.compile(rb'record --agent [^"]*')
_UNATTENDED_FLAGS = {"-p", "--prompt", "--autopilot"}
_ALLOW_ALL_FLAGS = {"--allow-all", "--allow-all-tools", "--yolo"}


def recognises(fields: Json) -> bool:
    is_camel_case = {"sessionId", "cwd"} <= fields.keys() and integer_of(fields.get("timestamp"))
    return bool(is_camel_case) or payloads.recognises(fields)


def payload_of(fields: Json, ts: int) -> Payload:
    is_camel_case = "sessionId" in fields
    fields = _snake_case(fields)
    sent = fields.get("timestamp")
    likely = (event for event, needed in _EVENTS_BY_FIELDS.items() if needed <= fields.keys())
    event = text_of(fields.get("hook_event_name")) or next(likely, "Unknown")
    payload = payloads.payload_of(fields | {"hook_event_name": event}, ts)
    payload.kind = KINDS.get(event, "other")
    payload.sent = integer_of(sent) or milliseconds(sent)
    if is_camel_case:  # so that the two spellings count as two entries
        payload.event = event[0].lower() + event[1:]
    # The session's id is now the subagent's and now another's, so only these two are reliable.
    subagent, parent = payload.text("agent_id"), payload.text("parent_agent_id")
    payload.subagent = None
    if subagent and parent:
        payload.session, payload.parent = subagent, parent
    return payload


def _snake_case(fields: Json) -> Json:
    return {_SNAKE_CASE.get(name, name): value for name, value in fields.items()}


def situate(payload: Payload, environment: Mapping[str, str]) -> None:
    """Add what no payload says: which entry runs, where the history is, and the client's flags."""
    # The user's entry and the project's may be the same to the letter, and both run.
    entries = environment.get(HOOK_FOLDER_VARIABLE, "")
    payload.entry += entries
    project = environment.get(PROFILE.project_variable, "")
    if payload.kind == "call" and _has_equal_entries(entries or f"{project}/.claude"):
        payload.entry += str(payload.ts)  # so an equal payload is a copy, and not a second call
    session = os.path.basename(payload.parent or payload.session)
    folder = os.path.join(history_folder(environment), session)
    payload.transcript = payload.transcript or os.path.join(folder, EVENTS_FILE)
    if payload.kind == "call":
        flags = client_flags(folder)
        payload.can_ask = not flags & _UNATTENDED_FLAGS
        if flags & _ALLOW_ALL_FLAGS:
            payload.fields["permission_mode"] = "allow-all"


def _has_equal_entries(folder: str) -> bool:
    """Whether two files there run curt with the same flags, as shared and local settings may."""
    flags: list[bytes] = []
    with suppress(OSError):
        for file in os.scandir(folder):
            if file.name.endswith(".json") and file.is_file():
                with open(file, "rb") as settings:
                    flags += {*_ENTRY_FLAGS.findall(settings.read(limits.MIB))}
    return len({*flags}) < len(flags)


def project_root(payload: Payload, environment: Mapping[str, str], recorded: str) -> str:
    return environment.get(PROFILE.project_variable) or recorded or payload.folder


def call_of(payload: Payload) -> Call:
    fields = {"tool_name": "unknown"} | payload.fields if payload.stub else payload.fields
    tool, input = tool_and_input(required(fields, "tool_name"), fields.get("tool_input"))
    call = Call(payload.ts, "", tool, input, payload.folder, subagent=payload.subagent)
    call.permission_mode = payload.text("permission_mode") or None
    return call


def translate(payload: Payload, ledger: Ledger) -> list[Event]:
    fields = {name: value for name, value in payload.fields.items() if name != "timestamp"}
    payload = replace(payload, fields=fields, event=payload.text("hook_event_name"))
    match payload.event:
        case "PreToolUse":
            return [call_of(payload)]
        case "PostToolUse" | "PostToolUseFailure":
            call = call_of(payload)  # repeated, in case the hook did not see it begin
            return [call, *results_of(_reported(payload, call), call.tool, ledger.running)]
        case "Notification":
            ended = notified_result(payload.text("message"), payload.ts, ledger.running)
            return [*ended] if payload.text("notification_type").startswith("shell") else []
        case "PermissionRequest":  # it comes whether or not anybody is asked
            return []
        case "SessionStart" | "Stop" | "SessionEnd" if payload.subagent:
            return []
        case "SessionStart" if payload.text("source") == "new":
            return [Start(payload.ts, "startup")]
    return payloads.translate(payload, ledger)


def _reported(payload: Payload, call: Call) -> Result:
    given = _snake_case(object_of(payload.fields.get("tool_result")))
    outcome = _OUTCOMES.get(text_of(given.get("result_type")), "failed")
    if payload.stub and payload.event == "PostToolUse":
        outcome = "ok"
    output = content_text(given.get("text_result_for_llm", payload.fields.get("error")))
    return Result(call.ts, "", outcome, output, input=call.input, subagent=call.subagent)


def reply(answer: Answer, payload: Payload | None) -> Json:
    if payload and payload.kind != "call":
        # The reason comes back as a prompt, which must not be taken for the person's.
        reason = f"{payloads.HOOK_PROMPT}>{answer.reason}</hook_prompt>"
        return reply_to(payload, replace(answer, reason=reason), _about_call)
    if answer.rewritten and payload and isinstance(payload.fields.get("tool_input"), str):
        answer = Answer("deny", "curt: the policy rewrites this call, which Copilot cannot do.")
    return reply_to(payload, answer, _about_call)


def _about_call(answer: Answer, event: str) -> Json:
    """The reply about a call. It never says `allow`, which would skip the user's permissions."""
    fields: Json = {}
    if decision := ANSWERS[answer.decision]:
        fields = {"permissionDecision": decision, "permissionDecisionReason": answer.reason}
    elif said := "\n".join(filter(None, [answer.reason, answer.notice])):
        fields = {"additionalContext": f"Tell the user once: {said}"}  # it shows no notice
    if answer.rewritten and decision != "deny":
        fields["modifiedArgs"] = answer.rewritten
    return fields
