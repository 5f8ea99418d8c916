"""Match a policy's globs against paths, which `Site` has made normal."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from curt.errors import LimitError
from curt.model.site import Site, glob_skips, is_within
from curt.support import regexes

_MOST_ALTERNATIVES = 1000
_PLAIN_FOLDERS = re.compile(r"^(?:[^*?\[\\]*(?:/|$))?")


class _Glob(NamedTuple):
    """A glob with no braces: the plain folder that it starts in, and the pattern below that."""

    folder: str | None  # as written. None if the glob may start anywhere
    pattern: str
    required: str  # text that every matching path holds


def any_matches(globs: tuple[str, ...], path: str, site: Site) -> bool:
    """Whether any of the globs matches a path.

    `dir/**` includes the folder itself, since deleting that deletes all it holds.

    A path whose start is unknown, and so not absolute, fits only globs that name its end.
    A glob that names an agent's own folder follows it to wherever it was moved.
    """
    if usual := site.usual(path):
        name, usual_path = usual
        if _any_matches(tuple(glob for glob in globs if name in glob), usual_path, site):
            return True
    return _any_matches(globs, path, site)


def _any_matches(globs: tuple[str, ...], path: str, site: Site) -> bool:
    for name in site.names_of(path):
        folded = site.fold(name)
        for glob in _split(globs, ignore_case=site.platform != "linux"):
            if glob.required not in folded:
                continue
            patterns = {glob.pattern, glob.pattern.removesuffix("/**")}
            for rest in _below(glob, name, site):
                if any(_fits(pattern, rest) for pattern in patterns):
                    return True
    return False


def may_overlap(glob: str, shape: str, is_shell_glob: bool, site: Site) -> bool:
    """Whether a path with `*` in it might stand for a file that `glob` looks for."""
    known = shape.partition("*")[0].rpartition("/")[0]
    given = shape.rpartition("/")[2]
    for part in _split((glob,), ignore_case=site.platform != "linux"):
        folder = _resolved(part.folder, site.project, site) if part.folder is not None else ""
        if known and folder and not (site.holds(known, folder) or site.holds(folder, known)):
            continue
        example = (part.pattern or folder).rpartition("/")[2].replace("*", "")
        only_one_is_hidden = glob_skips(example, given) or glob_skips(given, example)
        if is_shell_glob and (not example or only_one_is_hidden):
            continue
        if not example or _fits(given, example):
            return True
    return False


def _below(glob: _Glob, path: str, site: Site) -> Iterator[str]:
    """The rest of `path` under the glob's folder. A relative folder is in every checkout."""
    folded = site.fold(path)
    if glob.folder is None:
        if glob.required or site.is_absolute(path):
            yield folded.lstrip("/")
        return
    for root in {site.project, site.checkout_of(path)}:
        folder = _resolved(glob.folder, root, site)
        if is_within(folded, folder):
            yield folded[len(folder) :].lstrip("/")


@lru_cache(maxsize=4096)
def _resolved(folder: str, root: str, site: Site) -> str:
    return site.fold(site.resolve(folder or ".", root))


def _fits(pattern: str, path: str) -> bool:
    if pattern == "**":
        return True
    if not pattern or not path:
        return pattern == path
    if not path.rstrip("/").endswith(_plain_ending(pattern)):
        return False  # which spares compiling most patterns
    return regexes.fullmatch(_as_regex(pattern), path)


@lru_cache(maxsize=4096)
def _plain_ending(pattern: str) -> str:
    """Text with which every matching path ends."""
    pieces = re.findall(r"(?s)(\\\*|[\w.-])|\\?.", pattern)  # empty for all but plain characters
    return "".join(piece[-1] if piece else "/" for piece in pieces).rpartition("/")[2]


@lru_cache(maxsize=4096)
def _split(globs: tuple[str, ...], ignore_case: bool) -> list[_Glob]:
    split = []
    for glob in (expanded for whole in globs for expanded in expand_braces(whole)):
        # The plain folders in front are a path like any other: `..`, `~` and drives apply.
        folder = None if glob.startswith("**") else _PLAIN_FOLDERS.findall(glob)[0]
        pattern = glob[len(folder or "") :].rstrip("/")
        texts = re.split(r"\\.|\[.*\]|[*?/]", pattern)
        if folder and ".." not in folder:
            texts += [name for name in folder.split("/")[1:] if name != "."]
        required = max(texts, key=len)
        if ignore_case:
            pattern, required = pattern.lower(), required.lower()
        split.append(_Glob(folder, pattern, required))
    return split


def expand_braces(glob: str) -> list[str]:
    if "{" not in glob:
        return [glob]
    import bracex  # few calls need it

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
