"""The settings that new entries are measured against, and the file that they are added to."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from curt.errors import PolicyError
from curt.model.events import PolicySource
from curt.policy.load import read_sources
from curt.policy.native import clients
from curt.policy.native.claude.permissions import Permissions, pooled
from curt.support.codec import read_text


class Starting(NamedTuple):
    permissions: Permissions
    text: str  # of the file that is added to


def starting_point(names: Sequence[str], output: Path | None) -> Starting:
    """One file that is named is added to. Otherwise the output is, so that scopes stay apart."""
    sources = [_as_settings(source) for name in names for source in read_sources(name)]
    if len(names) == 1 and names[0] not in clients.NAMES:
        return Starting(pooled(sources), sources[0].text)
    if not output or not output.is_file():
        return Starting(pooled(sources), "")
    own = _as_settings(PolicySource(str(output), "json", read_text(output)))
    is_pooled = any(os.path.realpath(each.name) == os.path.realpath(output) for each in sources)
    return Starting(pooled(sources if is_pooled else [*sources, own]), own.text)


def with_entries(text: str, entries: Sequence[str]) -> bytes:
    settings = json.loads(text.strip() or "{}")
    allow = settings.setdefault("permissions", {}).setdefault("allow", [])
    allow += [each for each in entries if each not in allow]
    written = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    return written.encode(errors="backslashreplace")  # which is JSON's escape for half a pair


def _as_settings(source: PolicySource) -> PolicySource:
    """Settings need not have any key that would give them away."""
    if source.kind not in ("json", clients.CLAUDE_SETTINGS) or '"places"' in source.text:
        raise PolicyError("these are not Claude Code's settings", path=source.name)
    return replace(source, kind=clients.CLAUDE_SETTINGS)
