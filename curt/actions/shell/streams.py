"""Redirections, and the text that flows through them where the command line shows it."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from tree_sitter import Node

from curt.actions.action import Word
from curt.actions.shell.script import HEREDOC_MARK, Script
from curt.actions.shell.words import words_of
from curt.model.tools import FileOp
from curt.support.grammars import descendants, parse, source

_DEVICES = ("null", "stdin", "stdout", "stderr", "tty", "zero", "random", "urandom")
_NOT_FILES = frozenset({"", "-", *(f"/dev/{name}" for name in _DEVICES)})
_MOST_SUBSTITUTIONS = 200


class Streams(Struct, frozen=True):
    """What a command finds on stdin."""

    is_piped: bool = False
    piped_text: str | None = None
    here_text: str | None = None
    expanding: tuple[str, ...] = ()  # here-documents whose substitutions the shell runs

    @property
    def text(self) -> str | None:
        return self.piped_text if self.is_piped else self.here_text


def is_file(word: Word) -> bool:
    return word.text not in _NOT_FILES and not word.text.startswith(("/dev/fd/", "<(", ">("))


def redirect(
    nodes: Sequence[Node], streams: Streams, script: Script
) -> tuple[Streams, list[tuple[FileOp, Word]], list[Word]]:
    """The new stdin, the files opened, and any arguments that the parser took for targets."""
    files: list[tuple[FileOp, Word]] = []
    strays: list[Word] = []
    for node in nodes:
        operator = next((part.type for part in node.children if not part.is_named), "")
        targets = [part for part in node.named_children if part.type != "file_descriptor"]
        target, *more = words_of(targets, script.text) or [Word("")]
        strays += more
        number = target.text.removeprefix(HEREDOC_MARK)
        if number != target.text and number.isdecimal() and int(number) < len(script.heredocs):
            body, expands = script.heredocs[int(number)]
            streams = Streams(here_text=body, expanding=(*streams.expanding, *[body] * expands))
        elif operator == "<<<":
            streams = Streams(here_text=target.text, expanding=streams.expanding)
        elif operator == "<":
            files.append(("read", target))
            streams = Streams(target.text.startswith("<("), expanding=streams.expanding)
        elif ">" in operator and not (operator == ">&" and target.text.rstrip("-").isdigit()):
            files.append(("write", target))
    return streams, files, strays


def text_printed(words: Sequence[Word], streams: Streams) -> str | None:
    """What `echo`, `printf` or a bare `cat` prints."""
    texts = [word.text for word in words]
    if texts == ["cat"]:
        return streams.text
    if texts[:1] == ["echo"]:
        text = " ".join(texts[2:] if texts[1:2] in (["-e"], ["-n"]) else texts[1:])
        return text.replace("\\n", "\n") if texts[1:2] == ["-e"] else text
    if texts[:1] == ["printf"] and len(texts) > 1:
        is_plain = texts[1] in ("%s", "%s\\n")
        return "\n".join(texts[2:]) if is_plain else texts[1].replace("\\n", "\n")
    return None


def substitutions_in(body: str) -> Iterator[str]:
    """The commands that a shell runs when it expands a here-document."""
    position, opening = 0, re.compile(r"\\.|`([^`]*)`|\$\((?!\()", re.DOTALL)
    for _ in range(_MOST_SUBSTITUTIONS):
        match = opening.search(body, position)
        while match and match[0].startswith("\\"):
            match = opening.search(body, match.end())
        if match is None:
            return
        position = match.end()
        if match[1] is not None:
            yield match[1]
            continue
        rest = descendants(parse("bash", body[match.start() :][:10_000]))
        whole = source(next((n for n in rest if n.type == "command_substitution"), None))
        if whole.startswith("$(") and body.startswith(whole, match.start()):
            position = match.start() + len(whole)
            yield whole[2:-1]
        else:
            yield "$("  # not to be understood, so it counts as opaque
    yield "$("
