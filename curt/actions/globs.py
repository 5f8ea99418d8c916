"""Globs over normal paths."""

import re
from functools import lru_cache

from curt import regexes
from curt.actions.paths import Site

_PIECES = r"\\.|/\*\*$|\*\*/|\*\*|\[!?[^\]/]+\]|\{[^{}]*,[^{}]*\}|."
_WILDCARDS = {"/**": "(?:/.*)?", "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def matches(glob: str, path: str, site: Site) -> bool:
    """`dir/**` takes in the folder itself, since deleting that deletes all it holds."""
    literal, regex = _prepare(glob, site)
    folded = site.fold(path)
    return literal in folded and regexes.run("fullmatch", regex, folded)


def may_overlap(glob: str, shell_glob: str) -> bool:
    """Whether the shell might expand `shell_glob` to a file name that `glob` looks for."""
    wanted, given = glob.rpartition("/")[2], shell_glob.rpartition("/")[2]
    example = wanted.replace("*", "")
    if not example or example.startswith(".") != given.startswith("."):
        return False
    return given.count("*") > 3 or re.fullmatch(_translate(given), example) is not None


@lru_cache(maxsize=4096)
def _prepare(glob: str, site: Site) -> tuple[str, str]:
    """The glob's longest plain stretch, which rules out most paths quickly, and its regex."""
    if glob.startswith("**"):
        start, rest = "", glob.rstrip("/")
    else:
        # The plain folders in front are a path like any other: `..`, `~` and drives apply.
        plain = re.match(r"(?:[^*?\[{\\]*(?:/|$))?", glob)
        folders = plain[0] if plain else ""
        start, rest = site.resolve(folders or "."), glob[len(folders) :].rstrip("/")
        start, rest = (start.rstrip("/"), f"/{rest}") if rest else (start, "")
    start, rest = site.fold(start), site.fold(rest)
    stretches = re.split(r"\\.|\[.*\]|\{.*\}|[*?/]", rest)
    return max([start, *stretches], key=len), re.escape(start) + _translate(rest)


def _translate(glob: str) -> str:
    return "".join(map(_translate_piece, re.findall(_PIECES, glob, re.DOTALL)))


def _translate_piece(piece: str) -> str:
    if piece in _WILDCARDS:
        return _WILDCARDS[piece]
    if len(piece) > 2 and piece[0] == "{":
        return f"(?:{'|'.join(map(_translate, piece[1:-1].split(',')))})"
    if len(piece) > 2 and piece != "[!]":
        members = re.findall(r"(.)(?:-(.))?", piece[1:-1].removeprefix("!"), re.DOTALL)
        ranges = (f"{re.escape(low)}-{re.escape(max(low, high))}" for low, high in members)
        return f"[{'^' * (piece[1] == '!')}{''.join(ranges)}]"
    return re.escape(piece[-1] if piece[0] == "\\" else piece)
