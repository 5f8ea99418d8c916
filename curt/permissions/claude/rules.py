"""Claude Code's settings files as a policy: which are in force, and the engine for their pool."""

import os
from collections.abc import Iterator, Mapping, Sequence

from curt.actions.request import Request
from curt.agents.claude.settings import files_at, is_untrusted
from curt.errors import PolicyError
from curt.model.events import PolicySource
from curt.model.profiles.claude import PROFILE
from curt.permissions.claude import traps
from curt.permissions.claude.calls import deciding_field, rulings_on
from curt.permissions.claude.rulings import Ruling, deciding
from curt.permissions.claude.settings import UNTRUSTED, USER, Permissions, pooled
from curt.permissions.policy import ClientRules
from curt.permissions.registry import kind_of
from curt.policy.engine import Opinion, StatelessEngine, Tags
from curt.policy.file import uncertainty_about
from curt.policy.verdict import Objection, Rule
from curt.support.codec import read_text

KIND = kind_of(PROFILE.name)

_NO_RULE = Rule("")


def in_force(root: str, environment: Mapping[str, str]) -> list[PolicySource]:
    marks = {"user": (USER,), "project": (UNTRUSTED,) if is_untrusted(root, environment) else ()}
    found = [
        PolicySource(path, KIND, read_text(path), marks.get(scope, ()))
        for path, scope in files_at(root, environment).items()
        if os.path.isfile(path)
    ]
    return found or [PolicySource(PROFILE.name, KIND, "{}")]


def compile_rules(sources: Sequence[PolicySource]) -> ClientRules:
    return ClaudeSettings(sources)


class ClaudeSettings(ClientRules):
    agent = PROFILE.name

    def __init__(self, sources: Sequence[PolicySource]) -> None:
        self.permissions = pooled(sources)
        rules = [entry.rule for entry in self.permissions.entries]
        super().__init__(sources, rules, [PermissionsEngine(self.permissions).erased()])

    def warnings(self) -> Iterator[PolicyError]:
        for source in self.sources:
            yield from traps.ignored_keys(source)
        yield from traps.ineffective_entries(self.permissions)

    def surprises(self) -> Iterator[PolicyError]:
        return traps.misleading_entries(self.permissions)

    def rule_behind(self, command: str, named: Rule) -> Rule | None:
        return traps.needed_rule(self.permissions, command)

    def escapes(self) -> Iterator[PolicyError]:
        return traps.escaped_entries(self.permissions)


class PermissionsEngine(StatelessEngine[list[Ruling]]):
    """Gives the client's verdict. An opinion's `plan` is the ruling on each part of the call."""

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
        involved = dict.fromkeys((part.entry.rule, "") for part in rulings if part.entry)
        return Opinion([objection], involved, plan=rulings)


def _doubt(ruling: Ruling, request: Request) -> str:
    """Why the client may have answered otherwise, or an empty string."""
    is_final = ruling.entry and ruling.answer == "deny"
    field = deciding_field(request.tool)
    hidden = uncertainty_about(request, field) if field and not is_final else None
    return hidden.why if hidden else ruling.doubt
