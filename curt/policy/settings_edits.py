"""Whether an edit of an agent's settings, in JSON or TOML, has anything to do with its hooks.

An edit shows only a piece of its file, so a setting counts as unrelated only if it is known to be.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from curt.model.profiles import PROFILES
from curt.model.tools import Profile

_DEEPEST = 8  # keys further in than this tell nothing more
_TOKEN = re.compile(
    r"""(?m)^\[\[?[A-Za-z_][^\n\]]*+\]\]?$|#.*|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|[\w.+-]++|\S"""
)
_PERMISSION = re.compile(r"[A-Z]\w+\(.*\)|mcp__[\w-]+")
_VARIABLE = re.compile(r"[A-Z][A-Z\d_]+")
# These decide which curt runs, where it finds its files, and whether the client runs hooks.
_HOOK_VARIABLES = (
    r"CURT|HOOK|HOME|PATH|SHELL|PYTHON|_DIR$|TMPDIR|^(?:XDG|LD|DYLD|GIT|UV)_|^(?:BASH_)?ENV$",
    *(profile.hook_variables for profile in PROFILES.values() if profile.hook_variables),
)


class Setting(NamedTuple):
    keys: tuple[str, ...]  # the keys that lead to it, as far as the piece shows them
    value: str


def is_unrelated_to_hooks(
    removed: Sequence[str], added: Sequence[str], agents: Sequence[Profile]
) -> bool:
    """Whether an edit changes only settings that are known not to affect these agents' hooks.

    An edit that unbalances brackets or quotes breaks the file, and the hooks with it.
    """
    before, after = _settings_in(removed), _settings_in(added)
    changed = (before - after) + (after - before)
    is_balanced = _unclosed(removed) == _unclosed(added)
    harmless = "|".join(agent.harmless_settings for agent in agents if agent.harmless_settings)
    return is_balanced and bool(changed) and all(_is_unrelated(one, harmless) for one in changed)


def _is_unrelated(setting: Setting, harmless: str) -> bool:
    keys = setting.keys
    if not keys:
        return _PERMISSION.fullmatch(setting.value) is not None
    name = keys[1] if keys[0] == "env" and keys[1:] else keys[0]
    if _VARIABLE.fullmatch(name):
        return not any(re.search(pattern, name) for pattern in _HOOK_VARIABLES)
    return bool(re.fullmatch(harmless, keys[0])) and "hook" not in "".join(keys).lower()


def _unclosed(pieces: Sequence[str]) -> tuple[int, ...]:
    """How many braces, brackets and quotes the pieces leave open."""
    count = Counter(token for piece in pieces for token in _TOKEN.findall(piece))
    return count["{"] - count["}"], count["["] - count["]"], count['"'] % 2


def _settings_in(pieces: Sequence[str]) -> Counter[Setting]:
    return Counter(setting for piece in pieces for setting in _read_settings(piece))


def _read_settings(piece: str) -> Iterator[Setting]:
    """Each value in a piece, and each key that the piece ends before giving a value."""
    open_keys: list[tuple[str, ...]] = [()]  # the keys of each bracket that is open
    keys: tuple[str, ...] = ()
    awaits_value = False
    for token, following in pairwise([*_TOKEN.findall(piece), ""]):
        if token in ("{", "["):
            open_keys.append(keys)
        elif token in ("}", "]"):
            if awaits_value:
                yield Setting(keys, "")
            if len(open_keys) > 1:
                open_keys.pop()
            keys, awaits_value = open_keys[-1], False
        elif token[0] == "[":  # a table of TOML
            keys, awaits_value = tuple(token.strip("[]").split(".")[:_DEEPEST]), True
            open_keys = [keys]
        elif following in (":", "="):
            keys, awaits_value = (*open_keys[-1], token.strip("\"'"))[:_DEEPEST], True
        elif token[0] not in "#,:=":
            yield Setting(keys, token.strip("\"'"))
            keys, awaits_value = open_keys[-1], False
    if awaits_value:
        yield Setting(keys, "")
