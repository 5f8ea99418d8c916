"""Where Claude Code keeps its settings, and which hooks curt needs in them."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from curt.agents.protocol import Layout, Versions
from curt.agents.shared import settings as shared
from curt.agents.shared.settings import command_handlers, system_path
from curt.errors import CurtError
from curt.model.profiles.claude import PROFILE
from curt.support.checkouts import Checkout
from curt.support.codec import Json, list_of, object_of, parse_json, read_text
from curt.support.places import folders_up, home_of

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
    "ConfigChange",
    "SessionEnd",
)

NEXT_STEP = ""
SCOPES = ("local", "project", "user")
LAYOUT = Layout(allows_bom=True)
VERSIONS = Versions(
    program="claude",
    tested="2.1.358",
    oldest="2.1.101",
    trouble="skips a whole settings file, permissions too, that names an event it does not know",
)

_MANAGED_FOLDER = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)
_MANAGED_FILE, _MANAGED_PARTS = "managed-settings.json", "managed-settings.d"
_FILE_NAMES = {
    "project": PROFILE.project_settings[0],
    "local": PROFILE.project_settings[1],
    "user": PROFILE.user_settings[0],
}
_ASK_ADMINISTRATOR = "ask your administrator to lift that, or to add `curt init --managed` there"

# Without a timeout of its own SessionEnd gets 1.5 s, too little to repack a long session.
_SESSION_END_SECONDS = 60


trial_payloads = shared.trial_payloads
stops_call = shared.stops_call


def settings_path(project: str, scope: str, environment: Mapping[str, str]) -> str:
    folder = os.path.join(project, PROFILE.folder)
    return os.path.join(
        PROFILE.user_folder(environment) if scope == "user" else folder, _FILE_NAMES[scope]
    )


def project_for(folder: str, scope: str, environment: Mapping[str, str]) -> str:
    """Only the local file of the main checkout's top is read from subfolders and worktrees."""
    return Checkout.of(folder, environment).main if scope == "local" else folder


def files_read(folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    local = settings_path(project_for(folder, "local", environment), "local", environment)
    nearest = {settings_path(folder, "local", environment): "local"}
    return {local: "local"} | nearest | files_at(folder, environment)


def files_at(project: str, environment: Mapping[str, str]) -> dict[str, str]:
    """The project's, the user's and the managed files, each with its scope. Some may not exist."""
    files = {settings_path(project, scope, environment): scope for scope in _FILE_NAMES}
    return files | dict.fromkeys(_managed_files(environment), "managed")


def _managed_files(environment: Mapping[str, str]) -> list[str]:
    """In the order in which they are merged: the last one wins."""
    folder = system_path(_MANAGED_FOLDER, environment)
    parts = os.path.join(folder, _MANAGED_PARTS)
    names = sorted(os.listdir(parts)) if os.path.isdir(parts) and os.access(parts, os.R_OK) else []
    paths = [os.path.join(parts, name) for name in names if name.endswith(".json")]
    return [os.path.join(folder, _MANAGED_FILE), *paths]


def scope_by_name(steps: Sequence[str]) -> str:
    """The scope that a file's path suggests, given as its folders and its name."""
    if steps[-1] == _MANAGED_FILE or _MANAGED_PARTS in steps[-2:-1]:
        return "managed"
    return "local" if steps[-1].endswith(".local.json") else "project"


def is_untrusted(project: str, environment: Mapping[str, str]) -> bool:
    """Only if the client has noted so. Trust in a folder holds for all below it."""
    home = environment.get(PROFILE.folder_variable) or home_of(environment)
    try:
        with open(os.path.join(home, ".claude.json"), "rb") as file:
            projects = object_of(object_of(parse_json(file.read())).get("projects"))
    except (OSError, ValueError):
        return False
    noted = (object_of(projects.get(folder)) for folder in folders_up(project))
    answers = [notes.get("hasTrustDialogAccepted") for notes in noted]
    return answers[0] is False and not any(answers)


def handlers(command: str, blocking: str | None) -> dict[str, Json]:
    return command_handlers(command, blocking, EVENTS, _SESSION_END_SECONDS)


def rejected(settings: Json) -> list[str]:
    return []


def findings(
    project: str, files: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    """The settings that switch hooks off. Managed files decide, and then the narrowest."""
    managed = _managed_files(environment)[::-1]
    own = [path for path in files_read(project, environment) if path not in managed]
    if not set(files) & set(managed):
        for name in ("allowManagedHooksOnly", "strictPluginOnlyCustomization"):
            path, value = _first_setting(name, managed)
            if value is True or "hooks" in list_of(value):
                yield "managed", f"{path} sets {name}, so the hook is skipped", _ASK_ADMINISTRATOR
    path, value = _first_setting("disableAllHooks", [*managed, *own])
    if value is True and path in managed:
        yield "managed", f"{path} sets disableAllHooks", "ask your administrator to remove that"
    elif value is True and not set(files) & set(managed):
        yield "enabled", f"{path} sets disableAllHooks", "remove that setting"


def _first_setting(name: str, paths: Sequence[str]) -> tuple[str, object]:
    for path in paths:
        with suppress(OSError, ValueError, CurtError):
            value = object_of(parse_json(read_text(path).encode())).get(name)
            if value is not None:
                return path, value
    return "", None
