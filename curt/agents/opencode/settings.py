"""Where OpenCode looks for plugins, and the one that `curt init` writes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from curt.agents.opencode.hooks import CALL, PROMPT
from curt.agents.protocol import Layout, Versions
from curt.model.events import Call
from curt.model.profiles.opencode import PROFILE
from curt.support.checkouts import Checkout
from curt.support.codec import Json, object_of

LAYOUT = Layout(has_groups=False, plugin=Path(__file__).with_name("plugin.js").read_text("utf-8"))
SCOPES = ("project", "user")
VERSIONS = Versions("opencode", tested="1.19.5", oldest="1.18.29", trouble="cannot load the plugin")
NEXT_STEP = "OpenCode loads the plugin when it next starts. Restart its background service too."

_OTHER_EVENTS = "event"


def project_for(folder: str, scope: str, environment: Mapping[str, str]) -> str:
    return folder


def settings_path(project: str, scope: str, environment: Mapping[str, str]) -> str:
    in_project = os.path.join(project, PROFILE.folder)
    folder = PROFILE.user_folder(environment) if scope == "user" else in_project
    return os.path.join(folder, "plugins", "curt.js")


def files_read(folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    folders = Checkout.of(folder, environment).up_from(folder)
    files = {settings_path(each, "project", environment): "project" for each in folders}
    return files | {settings_path(folder, "user", environment): "user"}


def handlers(command: str, blocking: str | None) -> dict[str, Json]:
    before = {"command": blocking, "onFailure": "block"} if blocking else {"command": command}
    return {CALL: before, _OTHER_EVENTS: {"command": command}}


def trial_payloads(session: str, call: Call) -> dict[str, Json]:
    common = {"sessionID": session, "directory": call.cwd}
    prompt = {"opencodeEvent": PROMPT, "parts": [{"type": "text", "text": "Try the hook."}]}
    arguments = {"command": object_of(call.input).get("command")}
    before = {"opencodeEvent": CALL, "callID": call.id, "tool": "bash", "args": arguments}
    return {_OTHER_EVENTS: common | prompt, CALL: common | before}


def stops_call(reply: Json) -> bool:
    return "deny" in reply


def rejected(settings: Json) -> list[str]:
    return []


def findings(
    project: str, files: Sequence[str], environment: Mapping[str, str]
) -> Iterator[tuple[str, str, str]]:
    switches = {"OPENCODE_PURE": "any plugin"}
    if settings_path(project, "user", environment) not in files:
        switches["OPENCODE_DISABLE_PROJECT_CONFIG"] = "a project's plugins"
    for name, skipped in switches.items():
        if environment.get(name, "").lower() in ("1", "true"):
            yield "enabled", f"{name} is set, so OpenCode does not load {skipped}", f"unset {name}"
