"""Predicts the output of commands that are common in substitutions, such as `pwd` and `echo`.

Each printer returns None if the words do not decide the output.
"""

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from curt.actions.action import Word
from curt.actions.shell.expand import EMPTY, joined
from curt.actions.shell.flow import LONGEST_TEXT, Stream, concatenate
from curt.actions.shell.paths import locate
from curt.actions.shell.state import State, unknown
from curt.actions.shell.words import unescape
from curt.model.site import Site


class Surroundings(NamedTuple):
    """What a printer may depend on, beside its arguments."""

    state: State
    site: Site
    stdin: Stream

    @property
    def folder(self) -> Word:
        folders = self.state.folders
        return folders[0] if len(folders) == 1 else unknown("$PWD")


def _line(word: Word) -> Word:
    return word._replace(text=word.text + "\n")


def _cat(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    return None if arguments else context.stdin.text


def _echo(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    options = ""
    while arguments and re.fullmatch("-[neE]+", arguments[0].text):
        options += arguments[0].text
        arguments = arguments[1:]
    word = joined(arguments)
    if "e" in options:
        word = word._replace(text=unescape(word.text))
    return word if "n" in options else _line(word)


def _printf(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    if arguments and arguments[0].text == "--":
        arguments = arguments[1:]
    if not arguments or arguments[0].text == "-v":
        return None
    form, *values = arguments
    if len(form.text) * len(values) > 16 * LONGEST_TEXT:
        return None
    pieces = re.split(r"(%[-+ #0-9.*]*[A-Za-z%])", unescape(form.text))
    unread = values[::-1]
    printed = [form._replace(text="")]
    while True:
        for number, piece in enumerate(pieces):
            if number % 2 == 0:  # the text between two conversions
                printed.append(Word(piece))
            elif piece == "%%":
                printed.append(Word("%"))
            else:
                value = unread.pop() if unread else EMPTY
                printed.append(value if piece == "%s" else unknown(value.text or piece))
        if not unread or len(unread) == len(values):
            return joined(printed, separator="")


def _pwd(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    return _line(context.folder)


def _dirname(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    path = _only_operand(arguments)
    if path is None or (path.computed and "\0" in posixpath.basename(path.outline("\0"))):
        return None
    parent = posixpath.dirname(path.text.rstrip("/") or "/") or "."
    if path.text.rstrip("/") == "~":
        parent = posixpath.dirname(context.site.resolve("~"))
    return _line(path._replace(text=parent))


def _basename(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    if len(arguments) not in (1, 2):
        return None
    if any(word.computed or word.is_glob or word.text[:1] in "-" for word in arguments):
        return None
    path = context.site.resolve("~") if arguments[0].text == "~" else arguments[0].text
    name = posixpath.basename(path.rstrip("/")) or "/"
    return _line(Word(name.removesuffix(arguments[1].text if arguments[1:] else "") or name))


def _realpath(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    path = _only_operand([word for word in arguments if word.text not in ("-e", "-f", "-m", "-s")])
    return path and _line(locate(path, context.folder, context.site))


def _readlink(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    resolves = any(word.text in ("-e", "-f", "-m") for word in arguments)
    return _realpath(arguments, context) if resolves else None


def _mktemp(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    """A made-up path in the right folder: the template, with its Xs left in."""
    template, folder, is_temporary = None, None, False
    unread = list(reversed(arguments))
    while unread:
        word = unread.pop()
        if word.text.startswith("--tmpdir="):
            folder = word._replace(text=word.text.partition("=")[2])
        elif re.fullmatch("-[dqu]*p", word.text) and unread:
            folder = unread.pop()
        elif re.fullmatch("--tmpdir|-[dqu]*t[dqu]*", word.text):
            is_temporary = True
        elif word.text == "--suffix" and unread:
            unread.pop()
        elif not word.text.startswith("-"):
            template = word
    if template and not folder and not is_temporary:
        return _line(template)
    if folder is None:
        items, *others = context.state.get("TMPDIR").choices
        folder = unknown("$TMPDIR") if others else joined(items)
    start = folder._replace(text=(folder.text or "/tmp").rstrip("/") + "/")
    return _line(concatenate(start, template or Word("tmp.XXXXXXXXXX")))


def _git(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    folder, site = context.folder, context.site
    texts = {word.text for word in arguments}
    if texts & {"init", "clone", "commit", "checkout"} and texts & {"-q", "-qm", "--quiet"}:
        return EMPTY
    if len(arguments) == 4 and arguments[0].text == "-C":
        folder, arguments = locate(arguments[1], folder, site), arguments[2:]
    if len(arguments) != 2 or [word.text for word in arguments] != ["rev-parse", "--show-toplevel"]:
        return None
    if folder.computed or not site.project or not site.holds(site.project, folder.text):
        return None
    return _line(Word(site.checkout_of(folder.text)))


def _which(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    """A program's name in an unknown folder, which is enough to tell what `$(which x)` runs."""
    name = _only_operand(arguments)
    if not name or name.computed or "/" in name.text:
        return None
    return _line(concatenate(unknown("$PATH"), Word(f"/{name.text}")))


def _command(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    is_lookup = bool(arguments) and arguments[0].text == "-v"
    return _which(arguments[1:], context) if is_lookup else None


def _nothing(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    is_verbose = any(re.match("-[a-zA-Z]*v|--", word.text) for word in arguments)
    return None if is_verbose else EMPTY


def _tr(arguments: Sequence[Word], context: Surroundings) -> Word | None:
    text = context.stdin.text
    is_lowering = [word.text for word in arguments] in (["A-Z", "a-z"], ["[:upper:]", "[:lower:]"])
    return Word(text.text.lower()) if is_lowering and text and not text.computed else None


def _only_operand(arguments: Sequence[Word]) -> Word | None:
    operands = [word for word in arguments if word.text != "--"]
    return operands[0] if len(operands) == 1 and operands[0].text[:1] not in "-" else None


PRINTERS: dict[str, Callable[[Sequence[Word], Surroundings], Word | None]] = {
    "cat": _cat,
    "echo": _echo,
    "printf": _printf,
    "pwd": _pwd,
    "dirname": _dirname,
    "basename": _basename,
    "realpath": _realpath,
    "readlink": _readlink,
    "mktemp": _mktemp,
    "which": _which,
    "command": _command,
    "git": _git,
    "tr": _tr,
    **dict.fromkeys(("mkdir", "touch", "chmod", "cp"), _nothing),
}
