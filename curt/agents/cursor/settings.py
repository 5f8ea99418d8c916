"""Where Cursor keeps its hooks, and which ones curt needs."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence

from curt.agents.protocol import Layout, Versions
from curt.agents.shared.settings import system_path
from curt.model.events import Call
from curt.model.profiles.cursor import PROFILE
from curt.support.codec import Json

EVENTS = (
    "sessionStart",
    "beforeSubmitPrompt",
    "preToolUse",
    "postToolUse",
    "postToolUseFailure",
    "subagentStart",
    "subagentStop",
    "afterAgentResponse",
    "preCompact",
    "stop",
    "sessionEnd",
)

SCOPES = ("project", "user")
LAYOUT = Layout(has_groups=False, required={"version": 1})
VERSIONS = Versions(program="", tested="", oldest="", trouble="")
NEXT_STEP = (
    "Cursor runs a project's hooks only in a workspace that you trust. curt is untried with the"
    " real Cursor: after your first session, check with `curt show` that its calls are there."
)

_HOOKS_FILE = PROFILE.project_settings[0]
_MANAGED_FOLDER = (
    "/Library/Application Support/Cursor" if sys.platform == "darwin" else "/etc/cursor"
)
_TIMEOUT_SECONDS = 60  # Cursor does not say what it allows by default


def settings_path(project: str, scope: str, environment: Mapping[str, str]) -> str:
    if scope == "user":
        return os.path.join(PROFILE.user_folder(environment), _HOOKS_FILE)
    return os.path.join(project, PROFILE.folder, _HOOKS_FILE)


def project_for(folder: str, scope: str, environment: Mapping[str, str]) -> str:
    return folder


def files_read(folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    files = {settings_path(folder, scope, environment): scope for scope in SCOPES}
    return files | {system_path(f"{_MANAGED_FOLDER}/{_HOOKS_FILE}", environment): "managed"}


def handlers(command: str, blocking: str | None) -> dict[str, Json]:
    found: dict[str, Json] = {
        event: {"command": command, "timeout": _TIMEOUT_SECONDS} for event in EVENTS
    }
    if blocking:
        found["preToolUse"] |= {"command": blocking, "failClosed": True}
    return found


def trial_payloads(session: str, call: Call) -> dict[str, Json]:
    common = {"conversation_id": session, "cursor_version": "trial", "workspace_roots": [call.cwd]}
    asked = {"tool_name": "Shell", "tool_input": call.input, "tool_use_id": call.id}
    return {
        "sessionStart": common | {"hook_event_name": "sessionStart"},
        "preToolUse": common | {"hook_event_name": "preToolUse"} | asked,
    }


def stops_call(reply: Json) -> bool:
    return reply.get("permission") == "deny"


def rejected(settings: Json) -> Iterable[str]:
    return []


def findings(
    project: str, files: Sequence[str], environment: Mapping[str, str]
) -> Iterable[tuple[str, str, str]]:
    """None: whether a workspace is trusted is kept beside the login token, which curt leaves be."""
    return []
