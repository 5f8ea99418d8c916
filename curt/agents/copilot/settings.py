"""Where Copilot keeps its hooks, and which ones curt needs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from glob import escape, glob

from curt.agents.protocol import Layout, Versions
from curt.agents.shared import settings as shared
from curt.errors import CurtError
from curt.model.events import Call
from curt.model.profiles.copilot import PROFILE
from curt.model.site import is_within
from curt.support.checkouts import top_of
from curt.support.codec import Json, list_of, object_of, parse_json, read_text, text_of

# With this spelling a payload names its event, and has the same form as under Claude Code's entry.
EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "Notification",
    "PreCompact",
    "Stop",
    "SessionEnd",
)

SCOPES = ("project", "user")
LAYOUT = Layout(
    has_groups=False,
    command_fields=("bash", "command"),
    required={"version": 1},
    blocks_on_failure=True,
)
VERSIONS = Versions(
    program="copilot",
    tested="1.0.102",
    oldest="1.0.72",
    trouble="may run a call whose hook failed, and does not say when a stop was sent back before",
)
NEXT_STEP = (
    "Copilot CLI skips a project's hooks without a word until you trust its folder. Start `copilot`"
    " here once, and have it remember your trust."
)

_CALL_SECONDS = 600  # a call runs unjudged when the time is up, and the default is only 30
_PROJECT_SETTINGS = (".github/copilot", ".claude")  # it reads Claude Code's too


def project_for(folder: str, scope: str, environment: Mapping[str, str]) -> str:
    """Hooks are read from the top of the repository."""
    return top_of(folder) or folder


def settings_path(project: str, scope: str, environment: Mapping[str, str]) -> str:
    folder = PROFILE.user_folder(environment) if scope == "user" else f"{project}/.github"
    return os.path.join(folder, "hooks", "curt.json")


def files_read(folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for scope in SCOPES:
        own = settings_path(project_for(folder, scope, environment), scope, environment)
        beside = sorted(glob(f"{escape(os.path.dirname(own))}/*.json"))
        files |= dict.fromkeys([own, *beside], scope)
    return files


def handlers(command: str, blocking: str | None) -> dict[str, Json]:
    handlers: dict[str, Json] = {event: {"type": "command", "bash": command} for event in EVENTS}
    if blocking:
        handlers["PreToolUse"] |= {"bash": blocking, "timeoutSec": _CALL_SECONDS}
    return handlers


def trial_payloads(session: str, call: Call) -> dict[str, Json]:
    trial = shared.trial_payloads(session, call)
    del trial["PreToolUse"]["tool_use_id"]
    return {event: fields | {"timestamp": call.ts} for event, fields in trial.items()}


def stops_call(reply: Json) -> bool:
    return reply.get("permissionDecision") in ("ask", "deny")


def rejected(settings: Json) -> Iterator[str]:
    if settings.get("disableAllHooks") is True:
        yield "`disableAllHooks` is set"


def findings(
    project: str, files: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    own_folder = PROFILE.user_folder(environment)
    top = project_for(project, "project", environment)
    folders = [f"{top}/{folder}" for folder in _PROJECT_SETTINGS]
    paths = [f"{folder}/settings{local}.json" for folder in folders for local in ("", ".local")]
    for path in [*paths, f"{own_folder}/settings.json"]:
        if _settings_in(path).get("disableAllHooks") is True:
            yield "enabled", f"{path} sets `disableAllHooks`", "remove that setting"
    trusted = map(text_of, list_of(_settings_in(f"{own_folder}/config.json").get("trustedFolders")))
    real = os.path.realpath(top)
    is_trusted = any(folder and is_within(real, os.path.realpath(folder)) for folder in trusted)
    if not is_trusted and not any(is_within(file, own_folder) for file in files):
        yield (
            "trusted",
            f"Copilot CLI does not trust {top}, so it skips the hooks there",
            "start `copilot` there, and have it remember your trust",
        )


def _settings_in(path: str) -> Json:
    from curt.support.jsontext import without_comments

    with suppress(CurtError, OSError, ValueError):
        return object_of(parse_json(without_comments(read_text(path)).encode()))
    return {}
