"""How Codex calls a user's PreToolUse hook, and what it makes of the answer."""

from collections.abc import Mapping

from curt.agents.shared.payloads import fields_announcing
from curt.agents.shared.replies import crash_of, reply_in
from curt.model.calls import HookAnswer
from curt.model.events import Call
from curt.support.codec import Json, object_of, text_of
from curt.support.process import Finished

UNSEEN = {"exec": "the calls that its script made were not recorded, so the hook was not asked"}

_UNANNOUNCED_TOOLS = ("write_stdin", "web_search", "exec")
_KEYS = {"continue", "stopReason", "suppressOutput", "systemMessage", "decision", "reason"}
_SPECIFIC_KEYS = {"permissionDecision", "permissionDecisionReason", "updatedInput"}
_SPECIFIC_KEYS |= {"hookEventName", "additionalContext"}


def is_told_of(call: Call) -> bool:
    return call.tool not in _UNANNOUNCED_TOOLS


def payload_for(call: Call, session: str, model: str, turn: str) -> Json:
    more = {"transcript_path": None, "model": model, "turn_id": turn}
    return fields_announcing(call, session) | more


def environment(inherited: Mapping[str, str], folder: str) -> dict[str, str]:
    return dict(inherited)


def read_answer(finished: Finished, call: Call) -> HookAnswer:
    if finished.status == 2 and finished.stderr.strip():
        return HookAnswer("deny", finished.stderr.strip())
    if finished.status:
        return HookAnswer(failure=crash_of(finished))
    try:
        return _read_reply(reply_in(finished.stdout))
    except ValueError as error:
        return HookAnswer(failure=str(error))


def _read_reply(reply: Json) -> HookAnswer:
    """Codex takes a denial with a reason, or a rewrite. After any other answer the call runs."""
    specific = object_of(reply.pop("hookSpecificOutput", None))
    if unknown := (reply.keys() - _KEYS) | (specific.keys() - _SPECIFIC_KEYS):
        raise ValueError(f"Codex ignores an answer with the key `{min(unknown)}`")
    if specific and specific.get("hookEventName") != "PreToolUse":
        raise ValueError('its `hookSpecificOutput` lacks `"hookEventName": "PreToolUse"`')
    if reply.get("continue") is False or reply.get("suppressOutput") is True:
        raise ValueError("Codex ignores an answer that sets `continue` or `suppressOutput`")
    decision = specific.get("permissionDecision") or reply.get("decision")
    reason = text_of(specific.get("permissionDecisionReason") or reply.get("reason")).strip()
    if specific.get("permissionDecision") == "deny" or decision == reply.get("decision") == "block":
        if not reason:
            raise ValueError("Codex ignores a denial that has no reason")
        return HookAnswer("deny", reason)
    if decision == "allow":  # it lifts nothing, so the call fares the same if Codex ignores it
        return HookAnswer(input=object_of(specific.get("updatedInput")) or None)
    if decision:
        raise ValueError(f"Codex ignores the decision `{decision}`")
    if "updatedInput" in specific:
        raise ValueError("Codex ignores `updatedInput` without `allow`")
    return HookAnswer()
