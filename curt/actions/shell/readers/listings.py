"""The paths that ls, fd and grep print."""

import re

from curt.actions.action import Word
from curt.actions.shell.arguments import Arguments
from curt.actions.shell.invocation import Invocation
from curt.actions.shell.readers.derive import below, placeholder
from curt.actions.shell.readers.repeaters import fill, with_marks
from curt.errors import LimitError
from curt.support import limits

_LS_PRINTS_MORE = "-l -g -o -n -i -s -R -F -m"
_GREP_PRINTS_MORE = "-o -n -b -H --only-matching --line-number --byte-offset --with-filename"


def read_ls(found: Invocation, given: Arguments) -> None:
    """Of a folder it prints bare names, which are paths only if that is the current one."""
    if given.has(_LS_PRINTS_MORE):
        return
    if not given.operands:
        found.lists = [Word("*", is_glob=True)]
    elif given.has("-d") or all(word.is_glob for word in given.operands):
        found.lists = given.operands


def read_grep(found: Invocation, given: Arguments) -> None:
    if given.has("--files"):  # ripgrep only names them
        found.files = []
        return
    files = [word for _, word in found.files]
    is_recursive = given.has("-r -R --recursive") or "grep" not in given.syntax.key
    if given.has("-l --files-with-matches"):
        if files and (not is_recursive or all(word.is_glob for word in files)):
            found.lists = files
    elif not files and found.prints_stdin and given.listed and not given.has(_GREP_PRINTS_MORE):
        # To pick a few out of everything is to name files in a way that we cannot follow.
        is_everything = any(word.text.rpartition("/")[2] == "*" for word in given.listed)
        if given.has("-v --invert-match") or not is_everything:
            found.lists = list(given.listed)


def read_fd(found: Invocation, given: Arguments) -> None:
    roots = given.operands[1:] + given.values("--search-path") or [Word(".")]
    depth = given.value("-d --max-depth")
    levels = "" if depth and depth.text == "1" else "**/"
    names = [name._replace(text=levels + name.text, is_glob=True) for name in _fd_names(given)]
    if len(roots) * len(names) > limits.ACTIONS:
        raise LimitError(f"its `fd` acts on more than the limit of {limits.ACTIONS:,} globs")
    globs = [below(root, name) for root in roots for name in names]
    if given.rest:
        template = [word for word in given.rest if word.text != ";"]
        found.inner = fill(with_marks(template, "{}", "fd"), "{}", globs) if template else []
    elif not given.has("-l --list-details"):
        found.lists = globs


def _fd_names(given: Arguments) -> list[Word]:
    pattern = given.operands[0] if given.operands else Word("")
    if extensions := given.values("-e --extension"):
        return [each._replace(text=f"*.{each.text.lstrip('.')}") for each in extensions]
    if pattern.text in ("", ".", ".*"):
        return [Word("*")]
    if given.has("-g --glob"):
        return [pattern]
    plain = re.fullmatch(r"(\^?)((?:[\w.-]|\\\.)+)(\$?)", pattern.text)
    if not plain:
        return [placeholder("match_of_fd")]
    start, text, end = plain.groups()
    return [Word(("" if start else "*") + text.replace("\\", "") + ("" if end else "*"))]
