"""Where Codex keeps its hooks, and which ones curt needs."""

import os
from collections.abc import Iterator, Mapping, Sequence

from curt.agents.protocol import Layout, Versions
from curt.agents.shared import settings as shared
from curt.agents.shared.settings import command_handlers, system_path
from curt.model.profiles.codex import PROFILE
from curt.support.checkouts import Checkout
from curt.support.codec import Json, list_of, object_of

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
LAYOUT = Layout()
VERSIONS = Versions(
    program="codex", tested="0.177.3", oldest="0.124.0", trouble="runs no hooks by default"
)
NEXT_STEP = (
    "Codex skips hooks without a word until you trust them. Start `codex` here, trust the project,"
    ' and accept the hooks under "Hooks need review". Do so again if `curt init` changes them.'
)

_SESSION_END_SECONDS = 3
SYSTEM_FOLDER = "/etc/codex"
HOOKS_FILE, CONFIG_FILE = PROFILE.project_settings
_MANAGED_FILES = (f"{SYSTEM_FOLDER}/requirements.toml", f"{SYSTEM_FOLDER}/managed_config.toml")


trial_payloads = shared.trial_payloads
stops_call = shared.stops_call


def settings_path(project: str, scope: str, environment: Mapping[str, str]) -> str:
    folder = (
        PROFILE.user_folder(environment)
        if scope == "user"
        else os.path.join(project, PROFILE.folder)
    )
    return os.path.join(folder, HOOKS_FILE)


def project_for(folder: str, scope: str, environment: Mapping[str, str]) -> str:
    """A linked worktree's hooks are read from the main checkout."""
    return Checkout.of(folder, environment).in_main(folder)


def files_read(folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    checkout = Checkout.of(folder, environment)
    # It looks in the main checkout only where the worktree has a `.codex` too, even an empty one.
    own = (
        each
        for each in checkout.up_from(folder)
        if os.path.isdir(os.path.join(each, PROFILE.folder))
    )
    folders = map(checkout.in_main, own)
    files = {settings_path(each, "project", environment): "project" for each in folders}
    return files | {settings_path(folder, "user", environment): "user"}


def handlers(command: str, blocking: str | None) -> dict[str, Json]:
    return command_handlers(command, blocking, EVENTS, _SESSION_END_SECONDS)


def rejected(settings: Json) -> Iterator[str]:
    yield from (f"`{key}` is an unknown key" for key in settings.keys() - {"hooks", "description"})
    for event, groups in object_of(settings.get("hooks")).items():
        listed = (
            each for group in list_of(groups) for each in list_of(object_of(group).get("hooks"))
        )
        if any(object_of(each).get("type") == "http" for each in listed):
            yield f"`hooks.{event}` has a handler of type `http`"


def findings(
    project: str, files: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    from curt.agents.codex import trust

    folders = map(os.path.dirname, files_read(project, environment))
    configs = [os.path.join(folder, CONFIG_FILE) for folder in folders]
    managed = [system_path(path, environment) for path in _MANAGED_FILES]
    banned = list(trust.managed_findings(managed))
    yield from banned or trust.findings(project, files, configs, environment)
