"""Which files are a client's own, and which are in force. An engine loads when it is needed."""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from curt.model.events import PolicySource
from curt.policy.file import ClientRules

Reader = Callable[[str], PolicySource]

CODEX_RULES = "codex-rules"
NAMES = ("codex",)
KINDS = (CODEX_RULES,)

# PetriFlow's files end in `.rules` too, and only a `map` of theirs could hold these words.
_CODEX_CALL = r"(?m)^(?![ \t]*map\s)[^#\n]*\b(prefix_rule|host_executable|network_rule)\s*\("


def recognised(source: PolicySource, path: str, data: bytes) -> PolicySource:
    """The source with its client's kind, if it is a client's. `data` is the file as saved."""
    if source.kind == "rules" and (re.search(_CODEX_CALL, source.text) or _is_in_codex(path)):
        from curt.policy.native.codex.files import require_plain_utf8

        require_plain_utf8(source.name, data)
        return replace(source, kind=CODEX_RULES)
    return source


def in_force(client: str, root: str, environment: Mapping[str, str], read: Reader) -> list[PolicySource]:
    """Never empty, since a client with no files still has verdicts."""
    from curt.policy.native.codex.files import paths_in_force

    sources = [replace(read(path), kind=CODEX_RULES) for path in paths_in_force(root, environment)]
    return sources or [PolicySource(client, CODEX_RULES, "")]


def pooled(sources: Sequence[PolicySource]) -> ClientRules:
    from curt.policy.native.codex.rules import CodexRules

    return CodexRules(sources)


def _is_in_codex(path: str) -> bool:
    return path.replace("\\", "/").split("/")[-3:-1] == [".codex", "rules"]
