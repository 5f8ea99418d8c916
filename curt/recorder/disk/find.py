"""Whether a `find` command would act on a file. A test that is not known may go either way."""

import operator
import os
import re
import stat
import time
from fnmatch import fnmatchcase

from curt.actions.action import Command
from curt.model.site import is_within

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_ALWAYS_TRUE = ("-depth", "-xdev", "-mount", "-daystart", "-follow", "-a", "-and", "-ls")
_TAKES_NO_VALUE = ("-nouser", "-nogroup", "-readable", "-writable", "-executable")
_SIZE_UNITS = {"c": 1, "w": 2, "": 512, "b": 512, "k": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_MOST_NESTED = 30

Truths = set[bool]  # the values that an expression may have. Empty if it is not reached


def reaches(command: Command, folder: str, path: str) -> bool:
    """Whether the command may act on a file, or run a command on a folder that holds it."""
    words = [word.text for word in command.words[1:] if word.text not in ("-H", "-L", "-P", "-E")]
    count = next((n for n, word in enumerate(words) if re.match(r"-|[(!]$", word)), len(words))
    expression = words[count:]
    for root in words[:count] or ["."]:
        real = os.path.realpath(os.path.join(folder, os.path.expanduser(root)))
        if not os.path.lexists(real):  # a glob, or a computed word
            return True
        if is_within(path, real) and _reaches_below(expression, root, real, path):
            return True
    return False


def _reaches_below(expression: list[str], root: str, real: str, path: str) -> bool:
    def depth_option(name: str, default: int) -> int:
        value = expression[expression.index(name) + 1] if name in expression[:-1] else ""
        return int(value) if value.isdecimal() else default

    names = path[len(real) :].split("/")[1:]
    for depth in range(min(len(names), depth_option("-maxdepth", len(names))) + 1):
        if depth >= depth_option("-mindepth", 0):
            shown, here = os.path.join(root, *names[:depth]), os.path.join(real, *names[:depth])
            visit = _Visit(expression, shown, here)
            if visit.is_deleted and here == path:  # `-delete` takes only empty folders
                return True
            if visit.is_passed_on and not (depth == 0 and root == "."):  # `rm` refuses `.`
                return True
            if visit.is_pruned:
                return False
    return False


class _Visit:
    """What the expression does with one file or folder, which `find` calls `shown`."""

    def __init__(self, expression: list[str], shown: str, path: str) -> None:
        self._unread = expression[::-1]
        self._shown, self._path, self._status = shown, path, os.lstat(path)
        self._has_action = self.is_deleted = self.is_passed_on = self.is_pruned = False
        passed = True in self._alternatives(is_reached=True, nesting=0)
        self.is_passed_on |= passed and not self._has_action

    def _take(self) -> str:
        return self._unread.pop() if self._unread else ""

    def _alternatives(self, is_reached: bool, nesting: int) -> Truths:
        truths = self._conjunction(is_reached, nesting)
        while self._unread and self._unread[-1] in ("-o", "-or"):
            self._take()
            truths = truths - {False} | self._conjunction(False in truths, nesting)
        return truths

    def _conjunction(self, is_reached: bool, nesting: int) -> Truths:
        truths = {True} if is_reached else set()
        while self._unread and self._unread[-1] not in ("-o", "-or", ")"):
            truths = truths - {True} | self._term(True in truths, nesting)
        return truths

    def _term(self, is_reached: bool, nesting: int) -> Truths:
        name = self._take()
        if name in ("!", "-not") and nesting < _MOST_NESTED:
            return {not truth for truth in self._term(is_reached, nesting + 1)}
        if name == "(" and nesting < _MOST_NESTED:
            truths = self._alternatives(is_reached, nesting + 1)
            self._take()
            return truths
        truth = True if self._act(name, is_reached) else self._test(name)
        if not is_reached:
            return set()
        return {True, False} if truth is None else {truth}

    def _act(self, name: str, is_reached: bool) -> bool:
        """Returns False if `name` is a test."""
        if name in _RUNS:
            while self._take() not in (";", "+", ""):
                pass
        if name in (*_RUNS, "-print", "-print0"):
            self._has_action = True
            self.is_passed_on |= is_reached and (name in _RUNS or "-delete" not in self._unread)
        elif name == "-delete":
            self._has_action = True
            self.is_deleted |= is_reached
        elif name == "-prune":
            self.is_pruned |= is_reached
        elif name in ("-maxdepth", "-mindepth"):
            self._take()
        elif name not in _ALWAYS_TRUE:
            return False
        return True

    def _test(self, name: str) -> bool | None:
        status = self._status
        if name == "-empty":
            return False  # it is, or holds, a file with something in it
        value = "" if name in _TAKES_NO_VALUE else self._take()
        if "$" in value:
            return None
        match name:
            case "-name" | "-iname" | "-path" | "-ipath" | "-wholename":
                text = (
                    os.path.basename(self._shown)
                    if name.endswith(("-name", "iname"))
                    else self._shown
                )
                if name.startswith("-i"):
                    return fnmatchcase(text.lower(), value.lower())
                return fnmatchcase(text, value)
            case "-type":
                return ("d" if stat.S_ISDIR(status.st_mode) else "f") in value.split(",")
            case "-mtime":
                return _compare(int(time.time() - status.st_mtime) // 86400, value)
            case "-mmin":
                return _compare(int(time.time() - status.st_mtime) // 60, value)
            case "-size" if size := re.fullmatch(r"([-+]?\d+)([cwbkMG]?)", value):
                return _compare(-(-status.st_size // _SIZE_UNITS[size[2]]), size[1])
        return None


def _compare(amount: int, wanted: str) -> bool | None:
    """`+7` is more than seven, and `-7` is less."""
    if not re.fullmatch(r"[-+]?\d{1,18}", wanted):
        return None
    compare = {"+": operator.gt, "-": operator.lt}.get(wanted[0], operator.eq)
    return bool(compare(amount, abs(int(wanted))))
