"""Claude Code's settings files as a policy: which are in force, and the engine for their pool."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from curt.actions.request import Request
from curt.errors import PolicyError
from curt.model.events import PolicySource
from curt.policy.engine import Opinion, StatelessEngine, Tags
from curt.policy.file import ClientRules, uncertainty_about
from curt.policy.native.claude import traps
from curt.policy.native.claude.calls import deciding_field, rulings_on
from curt.policy.native.claude.permissions import UNTRUSTED, USER, Permissions, pooled
from curt.policy.native.claude.rulings import Ruling, deciding
from curt.policy.native.claude.tables import names
from curt.policy.verdict import Objection, Rule
from curt.support.codec import object_of, parse_json, read_text

KIND = "claude-settings"

_KEYS = names("""
    permissions hooks env model enabledPlugins statusLine sandbox attribution apiKeyHelper
    includeCoAuthoredBy cleanupPeriodDays outputStyle alwaysThinkingEnabled disableAllHooks
    enableAllProjectMcpServers enabledMcpjsonServers allowManagedPermissionRulesOnly
""")
_NO_RULE = Rule("")
_MANAGED_FOLDER = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


def is_settings(text: str) -> bool:
    """A net is JSON too. Broken settings count, so that their error is the one reported."""
    keys = set(re.findall(r'"(\w+)"\s*:', text))
    is_empty = "".join(text.split()) == "{}"
    is_marked = "claude-code-settings" in text or not keys.isdisjoint(_KEYS)
    return is_empty or (is_marked and keys.isdisjoint({"places", "transitions"}))


def settings_in_force(root: str, environment: Mapping[str, str]) -> list[PolicySource]:
    """The user's, the project's, the local and the managed file, where they exist."""
    moved = environment.get("CLAUDE_CONFIG_DIR")
    home = os.path.expanduser("~")
    is_refused = _is_untrusted(root, os.path.join(moved or home, ".claude.json"))
    scopes = {
        os.path.join(root, ".claude", "settings.json"): (UNTRUSTED,) if is_refused else (),
        os.path.join(root, ".claude", "settings.local.json"): (),
        os.path.join(moved or os.path.join(home, ".claude"), "settings.json"): (USER,),
        os.path.join(_MANAGED_FOLDER, "managed-settings.json"): (),
    }
    return [
        PolicySource(path, KIND, read_text(path), own)
        for path, own in scopes.items()
        if os.path.isfile(path)
    ]


def _is_untrusted(root: str, state_file: str) -> bool:
    """Only if the client has noted so. Trust in a folder holds for all below it."""
    try:
        projects = object_of(object_of(parse_json(Path(state_file).read_bytes())).get("projects"))
    except (OSError, ValueError):
        return False
    folders = map(str, [Path(root), *Path(root).parents])
    answers = [object_of(projects.get(each)).get("hasTrustDialogAccepted") for each in folders]
    return answers[0] is False and not any(answers)


class ClaudeSettings(ClientRules):
    client = "claude-code"

    def __init__(self, sources: Sequence[PolicySource]) -> None:
        self.permissions = pooled(sources)
        rules = [entry.rule for entry in self.permissions.entries]
        super().__init__(sources, rules, [PermissionsEngine(self.permissions).erased()])

    def warnings(self) -> Iterator[PolicyError]:
        for source in self.sources:
            yield from traps.idle_keys(source)
        yield from traps.idle_entries(self.permissions)

    def surprises(self) -> Iterator[PolicyError]:
        return traps.misleading_entries(self.permissions)

    def rule_behind(self, command: str, named: Rule) -> Rule | None:
        return traps.needed_rule(self.permissions, command)

    def escapes(self) -> Iterator[PolicyError]:
        return traps.escaped_entries(self.permissions)


class PermissionsEngine(StatelessEngine[list[Ruling]]):
    """An opinion's `plan` is the `Ruling` on each part of the call."""

    def __init__(self, permissions: Permissions) -> None:
        self._permissions = permissions

    def prepare(self, request: Request, tags: Tags) -> Opinion[list[Ruling]]:
        rulings = rulings_on(self._permissions, request)
        ruling = deciding(rulings)
        objection = Objection(
            ruling.answer,
            ruling.entry.rule if ruling.entry else _NO_RULE,
            ruling.reason,
            cause="" if ruling.entry or ruling.answer == "allow" else ruling.cause,
            unsure=_doubt(ruling, request),
        )
        involved = dict.fromkeys((each.entry.rule, "") for each in rulings if each.entry)
        return Opinion([objection], involved, plan=rulings)


def _doubt(ruling: Ruling, request: Request) -> str:
    is_final = ruling.entry and ruling.answer == "deny"
    field = deciding_field(request.tool)
    hidden = uncertainty_about(request, field) if field and not is_final else None
    return hidden.why if hidden else ruling.doubt
