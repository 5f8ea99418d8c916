"""Programs that fill their input into a command: xargs and parallel."""

import re
import shlex
from collections.abc import Sequence

from curt.actions.action import Word
from curt.actions.shell.arguments import Arguments
from curt.actions.shell.invocation import Invocation
from curt.actions.shell.readers.derive import derived, placeholder
from curt.actions.shell.readers.row import add_script, run_line

_MOST_INPUTS = 64
_MOST_WORDS = 10_000
_PARALLEL_SOURCES = (":::", ":::+", "::::", "::::+")


def fill(template: Sequence[Word], mark: str, inputs: Sequence[Word]) -> list[list[Word]]:
    """The commands that come of putting the inputs where `mark` is."""
    marked = [word for word in template if mark in word.text]
    if not marked or (len(marked) == 1 and marked[0].text == mark and template[0].text != mark):
        return [[each for word in template for each in (inputs if word.text == mark else [word])]]
    if not inputs or len(inputs) * len(template) > _MOST_WORDS:
        inputs = [placeholder("input")]  # the command is still worth seeing
    return [[_put(each, word, mark) for word in template] for each in inputs]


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
    named = given.value("-I -J -i --replace")
    mark = named.text if named else "{}" if given.has("-i --replace") else ""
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
        for line in inputs if sources else ():
            add_script(found, line)
        return
    named = given.value("-I")
    mark = named.text if named and named.text else "{}"
    for command in fill(with_marks(template, mark, "parallel"), mark, inputs):
        run_line(found, command)


def with_marks(template: Sequence[Word], mark: str, program: str) -> list[Word]:
    """A template of parallel's or fd's, whose input goes last unless it has a place.

    What they derive from the input, as with `{.}` or `{//}`, is unknown.
    """
    unknown = placeholder(f"input_of_{program}")
    words = []
    for word in template:
        text = re.sub(r"(?<!\$)\{(?:\d+|\d*[./#%]+)\}", unknown.text, word.text)
        words.append(word if text == word.text else derived(text, word, unknown))
    has_place = any(mark in word.text or unknown.text in word.text for word in words)
    return words if has_place else [*words, Word(mark)]


def _inputs(given: Arguments, program: str, by_line: bool) -> Sequence[Word]:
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
    return [Word(each, is_glob="*" in each) for each in texts if each]
