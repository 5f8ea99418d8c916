"""Where Codex keeps its hooks, and which ones curt needs."""

import os
from collections.abc import Iterator, Mapping, Sequence

from curt.agents.common import command_handlers
from curt.errors import CurtError
from curt.support.codec import Json

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "SubagentStart",
    "SubagentStop",
    "Stop",
    "Interrupt",
    "PreCompact",
    "PostCompact",
    "SessionEnd",
)

SCOPES = ("project", "user")
NEXT_STEP = (
    "Codex skips hooks without a word until you trust them. Start `codex` here, trust the project,"
    ' and accept the hooks under "Hooks need review". Do so again if `curt init` changes them.'
)

_SESSION_END_SECONDS = 3


def config_folder(environment: Mapping[str, str]) -> str:
    return environment.get("CODEX_HOME") or os.path.expanduser("~/.codex")


def settings_path(project: str, scope: str, environment: Mapping[str, str]) -> str:
    if scope == "local":
        raise CurtError("Codex has no local settings file", "use --user, or leave out --local")
    folder = config_folder(environment) if scope == "user" else os.path.join(project, ".codex")
    return os.path.join(folder, "hooks.json")


def guarded_files(project: str, environment: Mapping[str, str]) -> list[str]:
    folders = (os.path.join(project, ".codex"), config_folder(environment))
    return [os.path.join(each, name) for each in folders for name in ("hooks.json", "config.toml")]


def handlers(command: str) -> dict[str, Json]:
    return command_handlers(command, EVENTS, _SESSION_END_SECONDS)


def findings(
    project: str, files: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    from curt.agents.codex import trust

    configs = [path for path in guarded_files(project, environment) if path.endswith(".toml")]
    return trust.findings(project, files, configs, environment)
