"""The expression of `find`, read as the globs that each of its actions applies to."""

import re
from typing import NamedTuple

from curt.actions.action import Word
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.shell.readers.derive import below, derived, placeholder
from curt.actions.shell.readers.listings import fill
from curt.errors import LimitError
from curt.support import limits

_NAME_TESTS = ("-name", "-iname")
_PATH_TESTS = ("-path", "-ipath", "-wholename", "-iwholename")
_UNREADABLE_TESTS = ("-regex", "-iregex", "-inum", "-samefile", "-lname", "-ilname", "-xtype")
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")
_TAKES_A_VALUE = re.compile(
    r"-(?:[acmB](?:time|min|newer)|newer\w*|type|size|perm|user|group|[ug]id|links|used|fstype"
    r"|m(?:in|ax)depth|regextype|flags|context)"
)
_OR = ("-o", "-or", ",")
_MOST_NESTED = 30
_MOST_GLOBS = 64


class _Files(NamedTuple):
    """The files that have passed some tests. Tests of age, size and the like rule none out."""

    name: Word | None = None
    path: Word | None = None
    are_empty: bool = False


class _Outcome(NamedTuple):
    """The files for which an expression may be true, and those for which it may be false."""

    true: list[_Files]
    false: list[_Files]


def read_find(found: Invocation, given: Arguments) -> None:
    _Find(found).read()


class _Find:
    """Reads one `find` command, and adds what it deletes, writes, runs and prints to `found`."""

    def __init__(self, found: Invocation) -> None:
        self._found = found
        self._unread = found.command.words[:0:-1]  # reversed, so that the next word is last
        while re.fullmatch(r"-[HLPEXdsx]+|-O\d|--", self._peek()):
            self._take()
        self._roots = []
        while self._unread and not re.match(r"-|[(!]$", self._peek()):
            self._roots.append(self._take())
        self._roots = self._roots or [Word(".")]
        self._expression = [word.text for word in reversed(self._unread)]
        self._depth = self._option("-maxdepth")
        self._printed: list[_Files] = []
        self._glob_count = 0
        self._has_action = False
        self._prints_more = False  # its output may hold more than paths

    def read(self) -> None:
        passed: list[_Files] = []
        while self._unread:  # more than once only after a stray `)`
            passed = _union(passed, self._alternatives([_Files()], 0).true)
            self._take()
        if not self._expression:
            passed = [_Files()]
        if not self._prints_more:
            self._found.lists = self._globs(self._printed if self._has_action else passed)

    def _option(self, name: str) -> str:
        words = self._expression
        return words[words.index(name) + 1] if name in words[:-1] else ""

    def _peek(self) -> str:
        return self._unread[-1].text if self._unread else ""

    def _take(self) -> Word:
        return self._unread.pop() if self._unread else Word("")

    # The grammar. Each method is given the files that get as far as its part.

    def _alternatives(self, files: list[_Files], nesting: int) -> _Outcome:
        true, false = self._conjunction(files, nesting)
        while self._peek() in _OR:
            is_list = self._take().text == ","
            more, false = self._conjunction(files if is_list else false, nesting)
            true = _union(true, more)
        return _Outcome(true, false)

    def _conjunction(self, files: list[_Files], nesting: int) -> _Outcome:
        false: list[_Files] = []
        while self._unread and self._peek() not in (*_OR, ")"):
            files, failed = self._term(files, nesting)
            false = _union(false, failed)
        return _Outcome(files, false)

    def _term(self, files: list[_Files], nesting: int) -> _Outcome:
        is_negated = False
        while self._peek() in ("!", "-not"):
            self._take()
            is_negated = not is_negated
        name = self._take().text
        if name == "(" and nesting < _MOST_NESTED:
            outcome = self._alternatives(files, nesting + 1)
            self._take()
        elif self._act(name, files) or name in ("-a", "-and", "-prune"):
            outcome = _Outcome(true=files, false=files if name in _RUNS else [])
        else:
            outcome = _Outcome(true=self._test(name, files), false=files)
        return _Outcome(outcome.false, outcome.true) if is_negated else outcome

    def _test(self, name: str, files: list[_Files]) -> list[_Files]:
        """The files that may pass a test."""
        if name in _NAME_TESTS or name in _UNREADABLE_TESTS:
            value = self._take()
            pattern = value if name in _NAME_TESTS else placeholder("match_of_find")
            return [
                group if _is_narrow(group.name) else group._replace(name=pattern) for group in files
            ]
        if name in _PATH_TESTS:
            pattern = self._take()
            return [group._replace(path=group.path or pattern) for group in files]
        if name == "-empty":
            return [group._replace(are_empty=True) for group in files]
        if _TAKES_A_VALUE.fullmatch(name):
            self._take()
        return files

    # Actions

    def _act(self, name: str, files: list[_Files]) -> bool:
        """Carry out an action on the files. Returns False if `name` is not an action."""
        found = self._found
        if name in ("-print", "-print0"):
            self._printed = _union(self._printed, files)
        elif name == "-delete":
            if set(self._expression) <= {"-delete", "-depth"}:
                found.files += [("delete", root) for root in self._roots]
            found.files += [("delete", glob) for glob in self._globs(files)]
        elif name in _RUNS:
            self._run(files)
        elif name in _WRITES:
            found.files.append(("write", self._take()))
        elif name not in ("-ls", "-printf"):
            return False
        if name.endswith("printf"):
            self._take()
        self._has_action = True
        self._prints_more |= name not in ("-print", "-print0")
        return True

    def _run(self, files: list[_Files]) -> None:
        command: list[Word] = []
        while self._unread:
            word = self._take()
            if word.text == ";" or (word.text == "+" and command and "{}" in command[-1].text):
                break
            command.append(word)
        if command:
            self._found.inner += fill(command, "{}", self._globs(files))

    def _globs(self, files: list[_Files]) -> list[Word]:
        # Whatever is done to files that are only known to be empty, nothing is lost.
        groups = [group for group in files if group != _Files(are_empty=True)]
        self._glob_count += len(groups) * len(self._roots)
        if self._glob_count > limits.ACTIONS:
            raise LimitError(f"its `find` acts on more than the limit of {limits.ACTIONS:,} globs")
        globs = (self._glob(root, group) for root in self._roots for group in groups)
        return list(dict.fromkeys(globs))

    def _glob(self, root: Word, files: _Files) -> Word:
        if self._depth == "0":
            return root
        name = files.name or Word("*")
        if files.path and (files.path.text.endswith("/*") or not files.name):
            return _path_glob(root, files.path, name)
        levels = "" if self._depth == "1" else "**/"
        return below(root, _pattern(name, levels + name.text))


def _path_glob(root: Word, path: Word, name: Word) -> Word:
    """A `-path` pattern as a glob. Its stars cross folders, and it starts where the root does."""
    text = path.text
    if text.endswith("/*"):
        text = f"{text}*/{name.text}"
    text = re.sub(r"(?<=/)\*(?=/)", "**", text)
    pattern = derived(text, path, name)
    if text.startswith("*"):
        return below(root, _pattern(pattern, "**/" + re.sub(r"^\*+/", "", text)))
    return _pattern(pattern, text)


def _pattern(word: Word, text: str) -> Word:
    return word._replace(text=text, is_glob=bool(re.search(r"[*?\[]", text)))


def _is_narrow(name: Word | None) -> bool:
    return name is not None and name.text != "*" and not name.computed


def _union(first: list[_Files], second: list[_Files]) -> list[_Files]:
    both = list(dict.fromkeys(first + second))
    return both if len(both) <= _MOST_GLOBS else [_Files()]
