"""Where Gemini CLI keeps its settings, and which hooks curt needs in them."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from curt.agents.gemini.calls import SHELL
from curt.agents.gemini.hooks import CALL_EVENT, KINDS
from curt.agents.protocol import Layout, Versions
from curt.agents.shared.settings import system_path
from curt.errors import CurtError
from curt.model.events import Call
from curt.model.profiles.gemini import PROFILE
from curt.model.site import is_within
from curt.support.codec import Json, list_of, object_of, parse_json, read_text, text_of
from curt.support.jsontext import without_comments

EVENTS = (*KINDS, "BeforeAgent", "AfterTool")
SCOPES = ("project", "user")
VERSIONS = Versions("gemini", tested="0.72.0", oldest="0.36.0", trouble="is untried")
LAYOUT = Layout(allows_comments=True, not_events=("enabled", "disabled", "notifications"))
NEXT_STEP = (
    "Gemini CLI runs a project's hooks only if you start it in this very folder, and trust the"
    " folder. `--skip-trust` leaves them out."
)

_SETTINGS_FILE, _TRUST_FILE = PROFILE.user_settings
_SYSTEM_FOLDER = (
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)
_SYSTEM_FILES = dict(
    zip(PROFILE.other_variables, (_SETTINGS_FILE, "system-defaults.json"), strict=True)
)
# A call runs unjudged if its hook times out, and no setting changes that.
_BLOCKING_MS = 600_000


def settings_path(project: str, scope: str, environment: Mapping[str, str]) -> str:
    if scope == "user":
        return os.path.join(PROFILE.user_folder(environment), _SETTINGS_FILE)
    return os.path.join(project, PROFILE.folder, _SETTINGS_FILE)


def project_for(folder: str, scope: str, environment: Mapping[str, str]) -> str:
    """Only the folder in which it starts counts."""
    return folder


def files_read(folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    files = {settings_path(folder, scope, environment): scope for scope in SCOPES}
    return files | dict.fromkeys(_system_files(environment), "managed")


def _system_files(environment: Mapping[str, str]) -> list[str]:
    """The administrator's settings, which outrank all others, and their defaults."""
    folder = system_path(_SYSTEM_FOLDER, environment)
    return [environment.get(name) or f"{folder}/{file}" for name, file in _SYSTEM_FILES.items()]


def handlers(command: str, blocking: str | None) -> dict[str, Json]:
    entries: dict[str, Json] = {event: {"type": "command", "command": command} for event in EVENTS}
    if blocking:
        entries[CALL_EVENT] |= {"command": blocking, "timeout": _BLOCKING_MS}
    # The client shows a hook's name while it runs, and else its whole command.
    return {event: {"name": "curt"} | handler for event, handler in entries.items()}


def trial_payloads(session: str, call: Call) -> dict[str, Json]:
    always = {"session_id": session, "cwd": call.cwd, "transcript_path": "", "timestamp": ""}
    own: dict[str, Json] = {
        "SessionStart": {"source": "startup"},
        CALL_EVENT: {"tool_name": SHELL, "tool_input": call.input},
    }
    return {event: always | {"hook_event_name": event} | fields for event, fields in own.items()}


def stops_call(reply: Json) -> bool:
    return reply.get("decision") in ("ask", "deny")


def rejected(settings: Json) -> list[str]:
    return []


def findings(
    project: str, files: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    overrides, defaults = _system_files(environment)
    own = [settings_path(project, scope, environment) for scope in SCOPES]
    ranked = {path: _read(path) for path in (overrides, *own, defaults)}
    path, is_enabled = next(_values(ranked, "hooksConfig", "enabled"), ("", True))
    if is_enabled is False:
        yield "enabled", f"{path} sets hooksConfig.enabled to false", "remove that setting"
    names = {name for path in files for name in _names_of_hooks(_read(path))}
    for path, disabled in _values(ranked, "hooksConfig", "disabled"):
        if names & set(map(text_of, list_of(disabled))):
            yield (
                "enabled",
                f"{path} lists the hook in hooksConfig.disabled",
                "take it off that list",
            )
    _, needs_trust = next(_values(ranked, "security", "folderTrust", "enabled"), ("", True))
    if needs_trust and own[0] in files and not _is_trusted(project, environment):
        yield (
            "trusted",
            "Gemini CLI does not trust this folder",
            "start `gemini` here, and trust it",
        )


def _names_of_hooks(settings: Json) -> Iterator[str]:
    """The names by which curt's handlers are disabled. A migrated one goes by its command."""
    for groups in object_of(settings.get("hooks")).values():
        for group in map(object_of, list_of(groups)):
            for handler in map(object_of, list_of(group.get("hooks"))):
                if " record --agent " in (command := text_of(handler.get("command"))):
                    yield text_of(handler.get("name")) or command


def _is_trusted(project: str, environment: Mapping[str, str]) -> bool:
    """The longest rule that covers the folder decides."""
    if forced := environment.get("GEMINI_CLI_TRUST_WORKSPACE"):
        return forced == "true"
    rules = _read(os.path.join(PROFILE.user_folder(environment), _TRUST_FILE))
    for path in sorted(rules, key=len, reverse=True):
        folder = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if is_within(os.path.realpath(project), os.path.realpath(folder)):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def _values(files: Mapping[str, Json], *keys: str) -> Iterator[tuple[str, object]]:
    """Each file that has a setting, with its value."""
    for path, settings in files.items():
        value: object = settings
        for key in keys:
            value = object_of(value).get(key)
        if value is not None:
            yield path, value


def _read(path: str) -> Json:
    with suppress(OSError, ValueError, CurtError):
        return object_of(parse_json(without_comments(read_text(path)).encode()))
    return {}
