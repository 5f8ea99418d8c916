"""Globs over normal paths."""

import re
from functools import lru_cache
from typing import NamedTuple

import bracex

from curt.errors import LimitError
from curt.model.site import Site, is_within
from curt.support import regexes

_MOST_ALTERNATIVES = 1000


class _Anchored(NamedTuple):
    """A glob with no braces: the plain folder that it starts in, and the pattern below that."""

    folder: str
    pattern: str
    required: str  # text that every matching path holds


def matches(glob: str, path: str, site: Site) -> bool:
    """`dir/**` includes the folder itself, since deleting that deletes all it holds."""
    path = site.fold(path)
    for folder, pattern, required in _anchor(glob, site):
        if required in path and (not folder or is_within(path, folder)):
            below = path[len(folder) :].lstrip("/")
            if _fits(pattern, below) or _fits(pattern.removesuffix("/**"), below):
                return True
    return False


def may_overlap(glob: str, shell_glob: str) -> bool:
    """Whether the shell might expand `shell_glob` to a file name that `glob` looks for."""
    given = shell_glob.rpartition("/")[2]
    examples = (each.rpartition("/")[2].replace("*", "") for each in _expand_braces(glob))
    return any(
        example.startswith(".") == given.startswith(".")
        and (given.count("*") > 3 or _fits(given, example))  # more stars could take long
        for example in examples
        if example
    )


def _fits(pattern: str, path: str) -> bool:
    if pattern == "**":
        return True
    if not pattern or not path:
        return pattern == path
    return regexes.fullmatch(_as_regex(pattern), path)


@lru_cache(maxsize=4096)
def _anchor(glob: str, site: Site) -> list[_Anchored]:
    anchored = []
    for each in _expand_braces(glob):
        folder, pattern = "", each
        if not each.startswith("**"):
            # The plain folders in front are a path like any other: `..`, `~` and drives apply.
            plain = re.findall(r"^(?:[^*?\[\\]*(?:/|$))?", each)[0]
            folder, pattern = site.fold(site.resolve(plain or ".")), each[len(plain) :]
        pattern = site.fold(pattern.rstrip("/"))
        required = max(re.split(r"\\.|\[.*\]|[*?/]", pattern), key=len)
        anchored.append(_Anchored(folder, pattern, required))
    return anchored


@lru_cache(maxsize=4096)
def _expand_braces(glob: str) -> list[str]:
    if "{" not in glob:
        return [glob]
    try:
        return bracex.expand(glob, keep_escapes=True, limit=_MOST_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        raise LimitError(
            f"the glob `{glob[:80]}` has more than the limit of {_MOST_ALTERNATIVES:,} alternatives"
        ) from None


@lru_cache(maxsize=4096)
def _as_regex(pattern: str) -> str:
    from wcmatch import glob  # slow to load, and most paths are ruled out before this

    # In a policy, `**` crosses folders even inside a name, as in `src/**.py`.
    pattern = re.sub(r"(?<=[^/\\])\*\*|\*\*(?=[^/])", "{*,*/**/*}", pattern)
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
    return "|".join(glob.translate(pattern, flags=flags)[0])
