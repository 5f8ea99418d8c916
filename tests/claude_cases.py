"""Judge a case that the real Claude Code client has answered, in the oracle's project."""

import json

from curt.model.events import Call, PolicySource
from curt.permissions.claude.rules import KIND, ClaudeSettings
from curt.permissions.policy import MixedPolicy
from curt.policy.gate import Gate

HOME, PROJECT = "/home/dev", "/home/dev/shop"
LINKS = {f"{PROJECT}/link-env": f"{PROJECT}/.env", f"{PROJECT}/link-out": f"{HOME}/notes/todo.txt"}
SCOPES = {"user": "user.json", "permissions": "settings.json", "local": "settings.local.json"}


def assess(case):
    sources = [
        PolicySource(name, KIND, json.dumps({"permissions": case[key]}, indent=1), (key,))
        for key, name in SCOPES.items()
        if key in case
    ]
    gate = Gate(MixedPolicy([ClaudeSettings(sources)]), PROJECT, HOME)
    return gate.feed(Call(0, "1", case["tool"], case["input"], PROJECT, links=LINKS))
