"""Which files are a client's own, and which are in force. An engine loads when it is needed."""

import os
import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from curt.model.events import PolicySource
from curt.policy.file import ClientRules

CLAUDE_SETTINGS, CODEX_RULES = "claude-settings", "codex-rules"
NAMES = ("claude-code", "codex")
KINDS = (CLAUDE_SETTINGS, CODEX_RULES)

# PetriFlow's files end in `.rules` too, and only a `map` of theirs could hold these words.
_CODEX_CALL = r"(?m)^(?![ \t]*map\s)[^#\n]*\b(prefix_rule|host_executable|network_rule)\s*\("


def recognised(source: PolicySource, path: str, data: bytes) -> PolicySource:
    """The source with its client's kind, if it is a client's. `data` is the file as saved."""
    if source.kind == "rules" and (re.search(_CODEX_CALL, source.text) or _is_in_codex(path)):
        from curt.policy.native.codex.files import require_plain_utf8

        require_plain_utf8(source.name, data)
        return replace(source, kind=CODEX_RULES)
    if source.kind == "json" and '"places"' not in source.text:  # so a net's hook loads no more
        from curt.policy.native.claude.settings import is_settings

        if is_settings(source.text):
            return replace(source, kind=CLAUDE_SETTINGS)
    return source


def in_force(client: str, root: str, read: Callable[[str], PolicySource]) -> list[PolicySource]:
    """Never empty, since a client with no files still has verdicts."""
    if client == "codex":
        from curt.policy.native.codex.files import paths_in_force

        paths = paths_in_force(root, os.environ)
        found = [replace(read(path), kind=CODEX_RULES) for path in paths]
        return found or [PolicySource(client, CODEX_RULES, "")]
    from curt.policy.native.claude.settings import settings_in_force

    return settings_in_force(root, os.environ) or [PolicySource(client, CLAUDE_SETTINGS, "{}")]


def pooled(sources: Sequence[PolicySource]) -> ClientRules:
    if sources[0].kind == CODEX_RULES:
        from curt.policy.native.codex.rules import CodexRules

        return CodexRules(sources)
    from curt.policy.native.claude.settings import ClaudeSettings

    return ClaudeSettings(sources)


def _is_in_codex(path: str) -> bool:
    return os.path.abspath(path).split(os.sep)[-3:-1] == [".codex", "rules"]
