"""How Claude Code calls a user's PreToolUse hook, and what it makes of the answer."""

import os
from collections.abc import Mapping
from typing import Any

from curt.agents.claude.transcript import reaches_hooks
from curt.agents.replies import crash_of, reply_in
from curt.model.answers import HookAnswer
from curt.model.events import Call
from curt.support.codec import Json, object_of, text_of
from curt.support.process import Finished

UNSEEN: dict[str, str] = {}

_OLD_DECISIONS = {"approve": "allow", "block": "deny"}


def is_told_of(call: Call) -> bool:
    return reaches_hooks(call)


def own_fields(model: str, turn: str) -> Json:
    # An empty file, since the transcript as it then stood is gone.
    return {"transcript_path": os.devnull, "model": model, "prompt_id": turn}


def environment(inherited: Mapping[str, str], folder: str) -> dict[str, str]:
    variables = {"CLAUDE_PROJECT_DIR": folder, **inherited, "CLAUDECODE": "1"}
    variables.pop("CLAUDE_CODE_SESSION_ID", None)  # that of whoever is running curt
    return variables


def read_answer(finished: Finished) -> HookAnswer:
    if finished.status == 2:
        return HookAnswer("deny", finished.stderr.strip())
    try:
        answer = _read_reply(reply_in(finished.stdout))
    except ValueError as error:
        return HookAnswer(failure=crash_of(finished) or str(error))
    # A decision counts whatever the exit status.
    return (
        HookAnswer(failure=crash_of(finished))
        if finished.status and not answer.decision
        else answer
    )


def _read_reply(reply: Json) -> HookAnswer:
    specific = object_of(reply.get("hookSpecificOutput"))
    if "hookSpecificOutput" in reply and specific.get("hookEventName") != "PreToolUse":
        raise ValueError('its `hookSpecificOutput` lacks `"hookEventName": "PreToolUse"`')
    old = _OLD_DECISIONS.get(text_of(reply.get("decision")))
    decision: Any = specific.get("permissionDecision") or old
    if decision not in (None, "allow", "ask", "deny"):
        raise ValueError(f"its decision `{decision}` is not allow, ask or deny")
    updated = specific.get("updatedInput")
    if updated is not None and not isinstance(updated, dict):
        raise ValueError("its `updatedInput` is not an object")
    reason = text_of(specific.get("permissionDecisionReason") or reply.get("reason"))
    return HookAnswer(decision, reason, None if decision == "deny" else updated)
