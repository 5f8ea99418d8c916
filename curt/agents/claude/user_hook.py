"""How Claude Code calls a user's PreToolUse hook, and what it makes of the answer."""

import os
from collections.abc import Mapping

from curt.agents.claude.transcript import reaches_hooks
from curt.agents.shared.payloads import fields_announcing
from curt.agents.shared.replies import crash_of, reply_in
from curt.model.calls import HookAnswer
from curt.model.events import Call
from curt.support.codec import Json, object_of, text_of
from curt.support.process import Finished

UNSEEN: dict[str, str] = {}

# `updatedInput` replaces the whole input, and the client refuses a call that lacks these.
_REQUIRED_FIELDS = {
    "Bash": ("command",),
    "Read": ("file_path",),
    "Write": ("file_path", "content"),
    "Edit": ("file_path", "old_string", "new_string"),
}


def is_told_of(call: Call) -> bool:
    return reaches_hooks(call)


def payload_for(call: Call, session: str, model: str, turn: str) -> Json:
    # An empty file, since the transcript as it then stood is gone.
    more = {"transcript_path": os.devnull, "model": model, "prompt_id": turn}
    return fields_announcing(call, session) | more


def environment(inherited: Mapping[str, str], folder: str) -> dict[str, str]:
    variables = {"CLAUDE_PROJECT_DIR": folder, **inherited, "CLAUDECODE": "1"}
    variables.pop("CLAUDE_CODE_SESSION_ID", None)  # that of whoever is running curt
    return variables


def read_answer(finished: Finished, call: Call) -> HookAnswer:
    if finished.status == 2:
        return HookAnswer("deny", finished.stderr.strip())
    try:
        answer = _read_reply(reply_in(finished.stdout))
    except ValueError as error:
        return HookAnswer(failure=crash_of(finished) or str(error))
    if answer.input is None:  # what it printed counts whatever the exit status
        return answer if answer.decision else HookAnswer(failure=crash_of(finished))
    for field in _REQUIRED_FIELDS.get(call.tool, ()):
        if not isinstance(answer.input.get(field), str):
            return HookAnswer("deny", f"The hook's `updatedInput` has no `{field}`.")
    return answer


def _read_reply(reply: Json) -> HookAnswer:
    """One malformed field voids the whole reply."""
    specific = object_of(reply.get("hookSpecificOutput"))
    if "hookSpecificOutput" in reply and specific.get("hookEventName") != "PreToolUse":
        raise ValueError('its `hookSpecificOutput` lacks `"hookEventName": "PreToolUse"`')
    older, updated = reply.get("decision"), specific.get("updatedInput")
    decision = specific.get("permissionDecision", "allow" if older == "approve" else None)
    if older not in (None, "approve", "block"):
        raise ValueError("its `decision` is not approve or block")
    if decision not in (None, "allow", "ask", "deny"):
        raise ValueError("its `permissionDecision` is not allow, ask or deny")
    if updated is not None and not isinstance(updated, dict):
        raise ValueError("its `updatedInput` is not an object")
    if older == "block":
        return HookAnswer("deny", text_of(reply.get("reason")))
    reason = text_of(specific.get("permissionDecisionReason") or reply.get("reason"))
    return HookAnswer(decision, reason, None if decision == "deny" else updated)
