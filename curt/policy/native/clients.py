"""Which files are a client's own, and which are in force. An engine loads when it is needed."""

import re
from collections.abc import Mapping, Sequence

from curt.model.events import PolicySource
from curt.policy.file import PolicyFile

CODEX_RULES = "codex-rules"
NAMES = ("codex",)
KINDS = (CODEX_RULES,)

# PetriFlow's files end in `.rules` too, and only a `map` of theirs could hold these words.
_CODEX_CALL = r"(?m)^(?![ \t]*map\s)[^#\n]*\b(prefix_rule|host_executable|network_rule)\s*\("


def recognised(source: PolicySource, path: str, data: bytes) -> PolicySource:
    """The source with its client's kind, if it is a client's. `data` is the file as saved."""
    if source.kind == "rules" and (re.search(_CODEX_CALL, source.text) or _is_in_codex(path)):
        from curt.policy.native.codex.files import source_of

        return source_of(source.name, data)
    return source


def in_force(client: str, root: str, environment: Mapping[str, str]) -> list[PolicySource]:
    """Never empty, since a client with no files still has verdicts."""
    from curt.policy.native.codex.files import rules_in_force

    return rules_in_force(root, environment) or [PolicySource(client, CODEX_RULES, "")]


def pooled(sources: Sequence[PolicySource]) -> PolicyFile:
    from curt.policy.native.codex.rules import CodexRules

    return CodexRules(sources)


def _is_in_codex(path: str) -> bool:
    return path.replace("\\", "/").split("/")[-3:-1] == [".codex", "rules"]
