"""The words that a shell makes of a piece of its parse tree."""

import re
from collections.abc import Iterable

from tree_sitter import Node

from curt.actions.action import Word
from curt.support.grammars import source

_LITERAL = ("word", "number", "variable_name", "test_operator", "extglob_pattern", "regex")
_WHOLE = ("concatenation", "command_name", "variable_assignment")
_ANSI_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "e": "\x1b", "\\": "\\", "'": "'", '"': '"'}
_PLAIN = re.compile(rb"[\w./=:@%+-]+")
_MOST_BRACE_WORDS = 64

# Stand-ins for the unquoted characters that the shell still acts on, while a word is assembled.
_ACTIVE = str.maketrans("{,}*?[", "\ue010\ue011\ue012\ue013\ue014\ue015")
_INERT = {active: plain for plain, active in _ACTIVE.items()}


def words_of(nodes: Iterable[Node], script: bytes) -> list[Word]:
    pieces: list[Word] = []
    end = -1
    for node in nodes:
        start, stop = node.byte_range
        plain = _PLAIN.fullmatch(script, start, stop)
        word = Word(plain[0].decode()) if plain else _evaluate(node)
        # The parser splits some words: at a line continuation, and after a lone `$`.
        if pieces and script[end:start] in (b"", b"\\\n"):
            word = _join([pieces.pop(), word])
        pieces.append(word)
        end = stop
    if all(word.text.isascii() for word in pieces):  # so there is nothing left to expand
        return pieces
    return [_finish(text, word) for word in pieces for text in _expand_braces(word.text)]


def _evaluate(node: Node) -> Word:
    text = source(node)
    match node.type:
        case "raw_string":
            return Word(text[1:-1])
        case "ansi_c_string":
            return Word(re.sub(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", _ansi_escape, text[2:-1]))
        case "string":
            return _double_quoted(node)
        case "simple_expansion" | "expansion":
            return _variable(text)
        case kind if kind in _WHOLE:
            return _join([_evaluate(child) for child in node.children])
        case kind if (kind in _LITERAL and not node.named_child_count) or not node.is_named:
            if "\\" not in text:
                return Word(text.translate(_ACTIVE))
            parts = re.split(r"\\\n|\\(.)", text)
            return Word(
                "".join((p or "") if n % 2 else p.translate(_ACTIVE) for n, p in enumerate(parts))
            )
    return Word(text, computed=True)


def _variable(text: str) -> Word:
    """`$HOME` and `$PWD` are written as the paths that the walk knows how to follow."""
    padding, name = text[: len(text) - len(text.lstrip())], text.strip().strip("${}").rstrip(":?")
    known = {"HOME": "~", "PWD": "."}.get(name)
    return Word(padding + known) if known else Word(text, computed=True)


def _double_quoted(node: Node) -> Word:
    raw, parts, position = node.text or b"", [], 1
    for child in node.named_children:
        if child.type != "string_content":
            parts += [
                _unquote(raw[position : child.start_byte - node.start_byte]),
                _evaluate(child),
            ]
            position = child.end_byte - node.start_byte
    return _join([*parts, _unquote(raw[position:-1])])


def _unquote(raw: bytes) -> Word:
    text = raw.decode(errors="replace")
    return Word(re.sub(r'\\\n|\\([$`"\\])', r"\1", text) if "\\" in text else text)


def _ansi_escape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape[0] in "01234567" or (escape[0] == "x" and len(escape) > 1):
        return chr(int(escape[1:], 16) if escape[0] == "x" else int(escape, 8))
    return _ANSI_ESCAPES.get(escape, match[0])


def _join(parts: list[Word]) -> Word:
    return Word("".join(part.text for part in parts), any(part.computed for part in parts))


def _expand_braces(text: str) -> list[str]:
    done, waiting = list[str](), [text]
    while waiting:
        text = waiting.pop()
        group = "\ue010" in text and re.search(
            "\ue010([^\ue010\ue012]*\ue011[^\ue010\ue012]*)\ue012", text
        )
        if group and len(done) + len(waiting) < _MOST_BRACE_WORDS:
            choices = reversed(group[1].split("\ue011"))
            waiting += [text[: group.start()] + choice + text[group.end() :] for choice in choices]
        else:
            done.append(text)
    return done


def _finish(text: str, word: Word) -> Word:
    if text.isascii():
        return Word(text, word.computed)
    is_unexpanded = "\ue010" in text and "\ue011" in text  # there were too many words to list
    is_glob = "\ue013" in text or "\ue014" in text or ("\ue015" in text and "]" in text)
    return Word(text.translate(_INERT), word.computed or is_unexpanded, is_glob)
