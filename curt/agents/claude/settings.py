"""Where Claude Code keeps its hooks, and which ones curt needs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from curt.agents.common import command_handlers
from curt.errors import CurtError
from curt.support.codec import Json, object_of, parse_json, read_text

# Only events that a hook can watch in silence. WorktreeCreate, for one, expects an answer.
EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PermissionDenied",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "PreSkillShellCommand",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "StopFailure",
    "Interrupt",
    "PreCompact",
    "PostCompact",
    "SessionEnd",
)

NEXT_STEP = ""
SCOPES = ("local", "project", "user")

# Without a timeout of its own SessionEnd gets 1.5 s, too little to repack a long session.
_SESSION_END_SECONDS = 60


def config_folder(environment: Mapping[str, str]) -> str:
    return environment.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")


def settings_path(project: str, scope: str, environment: Mapping[str, str]) -> str:
    if scope == "user":
        return os.path.join(config_folder(environment), "settings.json")
    name = "settings.local.json" if scope == "local" else "settings.json"
    return os.path.join(project, ".claude", name)


def guarded_files(project: str, environment: Mapping[str, str]) -> list[str]:
    return [settings_path(project, scope, environment) for scope in SCOPES]


def handlers(command: str) -> dict[str, Json]:
    return command_handlers(command, EVENTS, _SESSION_END_SECONDS)


def findings(
    project: str, files: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    """The file that switches hooks off, if any. The narrowest with `disableAllHooks` decides."""
    for path in guarded_files(project, environment):
        with suppress(OSError, ValueError, CurtError):
            disabled = object_of(parse_json(read_text(path).encode())).get("disableAllHooks")
            if disabled is True:
                yield "enabled", f"{path} sets disableAllHooks", "remove that setting"
            if disabled is not None:
                return
