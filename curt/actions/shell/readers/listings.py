"""Lists of paths: ls, grep and fd print them, and xargs and parallel fill them into a command."""

import re
import shlex
from collections.abc import Sequence

from curt.actions.action import Word
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.shell.readers.derive import below, derived, placeholder
from curt.actions.shell.readers.row import add_script, run_line
from curt.errors import LimitError
from curt.support import limits

_LS_PRINTS_MORE = "-l -g -o -n -i -s -R -F -m"
_GREP_PRINTS_MORE = "-o -n -b -H --only-matching --line-number --byte-offset --with-filename"

_MOST_INPUTS = 64
_MOST_WORDS = 10_000
_PARALLEL_SOURCES = (":::", ":::+", "::::", "::::+")


def read_ls(found: Invocation, given: Arguments) -> None:
    """The paths that ls prints. A folder's bare names count only if it is the current folder."""
    if given.has(_LS_PRINTS_MORE):
        return
    if not given.operands:
        found.lists = [Word("*", is_glob=True)]
    elif given.has("-d") or all(word.is_glob for word in given.operands):
        found.lists = given.operands


def read_grep(found: Invocation, given: Arguments) -> None:
    """The paths that grep prints: the files that match, or the lines of a list of paths."""
    if given.has("--files"):  # ripgrep only names them
        found.files = []
        return
    files = [word for _, word in found.files]
    is_recursive = given.has("-r -R --recursive") or "grep" not in given.syntax.key
    if given.has("-l --files-with-matches"):
        if files and (not is_recursive or all(word.is_glob for word in files)):
            found.lists = files
    elif not files and found.prints_stdin and given.listed and not given.has(_GREP_PRINTS_MORE):
        # A pattern that picks a few out of all files names them in a way that we cannot follow.
        is_everything = any(word.text.rpartition("/")[2] == "*" for word in given.listed)
        if given.has("-v --invert-match") or not is_everything:
            found.lists = list(given.listed)


def read_fd(found: Invocation, given: Arguments) -> None:
    """The paths that fd prints, or the command that it runs for them."""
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
        return [suffix._replace(text=f"*.{suffix.text.lstrip('.')}") for suffix in extensions]
    if pattern.text in ("", ".", ".*"):
        return [Word("*")]
    if given.has("-g --glob"):
        return [pattern]
    plain = re.fullmatch(r"(\^?)((?:[\w.-]|\\\.)+)(\$?)", pattern.text)
    if not plain:
        return [placeholder("match_of_fd")]
    start, text, end = plain.groups()
    return [Word(("" if start else "*") + text.replace("\\", "") + ("" if end else "*"))]


def fill(template: Sequence[Word], mark: str, inputs: Sequence[Word]) -> list[list[Word]]:
    """The commands that come of putting the inputs where `mark` is."""
    marked = [word for word in template if mark in word.text]
    is_one_word = len(marked) == 1 and marked[0].text == mark and template[0].text != mark
    if not marked or is_one_word:  # one command can take all the inputs
        command: list[Word] = []
        for word in template:
            command += inputs if word.text == mark else [word]
        return [command]
    if not inputs or len(inputs) * len(template) > _MOST_WORDS:
        inputs = [placeholder("input")]  # the command is still worth seeing
    return [[_put(value, word, mark) for word in template] for value in inputs]


def _put(value: Word, word: Word, mark: str) -> Word:
    if word.text == mark:
        return value
    if mark not in word.text:
        return word
    return derived(word.text.replace(mark, value.text), word, value)


def read_xargs(found: Invocation, given: Arguments) -> None:
    if not given.rest:  # it runs `echo`
        found.prints_stdin = True
        found.lists = None if given.listed is None else list(given.listed)
        return
    mark = ""
    if named := given.value("-I -J -i --replace"):
        mark = named.text
    elif given.has("-i --replace"):
        mark = "{}"
    inputs = _inputs(given, "xargs", by_line=bool(mark))
    found.inner = fill(given.rest, mark, inputs) if mark else [[*given.rest, *inputs]]
    inner = Arguments(given.rest)
    if inner.program.reader == "listings.read_grep" and inner.has("-l --files-with-matches"):
        found.lists = None if given.listed is None else list(given.listed)


def read_parallel(found: Invocation, given: Arguments) -> None:
    found.inner = []
    words = given.rest
    end = next((at for at, word in enumerate(words) if word.text in _PARALLEL_SOURCES), len(words))
    template, sources = words[:end], words[end:]
    if not sources:
        inputs = _inputs(given, "parallel", by_line=True)
    elif len(sources) > _MOST_INPUTS or any(word.text.startswith("::::") for word in sources):
        inputs = [placeholder("input_of_parallel")]
    else:
        inputs = [word for word in sources if word.text not in _PARALLEL_SOURCES]
    if not template:  # each input is a command
        found.runs_stdin = not sources
        if sources:
            for line in inputs:
                add_script(found, line)
        return
    named = given.value("-I")
    mark = named.text if named and named.text else "{}"
    for command in fill(with_marks(template, mark, "parallel"), mark, inputs):
        run_line(found, command)


def with_marks(template: Sequence[Word], mark: str, program: str) -> list[Word]:
    """A template of parallel's or fd's, with `mark` added last if it has no place for the input.

    What they derive from the input, as with `{.}` or `{//}`, becomes an unknown word.
    """
    unknown = placeholder(f"input_of_{program}")
    words = []
    for word in template:
        text = re.sub(r"(?<!\$)\{(?:\d+|\d*[./#%]+)\}", unknown.text, word.text)
        words.append(word if text == word.text else derived(text, word, unknown))
    has_place = any(mark in word.text or unknown.text in word.text for word in words)
    return words if has_place else [*words, Word(mark)]


def _inputs(given: Arguments, program: str, by_line: bool) -> Sequence[Word]:
    """The words that a program reads from stdin, or one unknown word."""
    inputs = given.listed
    if inputs is None and given.stdin is not None and not given.has("-0 -d --null --delimiter"):
        inputs = _words_in(given.stdin, by_line)
    if inputs is None or len(inputs) > _MOST_INPUTS or given.has("-a --arg-file"):
        return [placeholder(f"input_of_{program}")]
    return inputs


def _words_in(text: str, by_line: bool) -> list[Word] | None:
    if re.search(r"[$`]", text) or len(text) > 10_000:
        return None
    try:
        texts = text.splitlines() if by_line else shlex.split(text)
    except ValueError:
        return None
    # A star here is most likely one that the shell expanded for `echo`.
    return [Word(item, is_glob="*" in item) for item in texts if item]
