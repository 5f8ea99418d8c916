"""A script as a parse tree that can be trusted, which takes three repairs to tree-sitter's.

It fails on much that follows `<<END` on the same line, so here-documents are lifted out first.
It reads `! { a; }` and `time if ...` as simple commands, so those prefixes are blanked. And it
groups `a && b 2>&1 | c` as `(a && b) | c`, so lists are flattened and grouped anew.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import Struct
from tree_sitter import Node

from curt.support.grammars import parse

HEREDOC_MARK = "__curt_heredoc_"

_MOST_REPAIRS = 100
_PREFIX = rb"(!|time(?: +-p)?)[ \t]+(?=[{(!]|(?:if|for|while|until|case)\b)"
_OPENING = rb"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)"""
_REST_OF_LINE = rb"""(?:'[^']*'|"(?:[^"\\]|\\.)*+"|\\.|[^\n])*+\n"""


class Heredoc(NamedTuple):
    body: str
    expands: bool  # its delimiter was not quoted, so the shell runs any `$(...)` in it


class Script(NamedTuple):
    """In `text`, the Nth here-document has become a redirection from HEREDOC_MARK and N."""

    root: Node
    text: bytes
    heredocs: list[Heredoc]
    negated: set[int]  # where the statements begin whose `!` was blanked


def parse_script(source: str) -> Script:
    text, position = source.encode(errors="replace"), 0
    root, heredocs = parse("bash", source), list[Heredoc]()
    while (at := text.find(b"<<", position)) >= 0 and len(heredocs) < _MOST_REPAIRS:
        position = at + 2
        opening = re.compile(_OPENING).match(text, at) if _opens_heredoc(root, text, at) else None
        if opening:
            text, heredoc = _lift(text, opening, len(heredocs))
            heredocs.append(heredoc)
            root = parse("bash", text.decode(errors="replace"))
    negated: set[int] = set()
    for prefix in (
        islice(re.finditer(_PREFIX, text), _MOST_REPAIRS) if b"!" in text or b"time" in text else ()
    ):
        token = root.descendant_for_byte_range(prefix.start(), prefix.start() + 1)
        if token and token.parent and token.parent.type in ("negated_command", "command_name"):
            text = text[: prefix.start()] + b" " * len(prefix[0]) + text[prefix.end() :]
            negated |= {prefix.end()} if prefix[1] == b"!" or prefix.start() in negated else set()
            root = parse("bash", text.decode(errors="replace"))
    return Script(root, text, heredocs, negated)


def _opens_heredoc(root: Node, text: bytes, at: int) -> bool:
    """Not in quotes, a comment or arithmetic, and not `<<<`."""
    token = root.descendant_for_byte_range(at, at + 1)
    if (
        token is None
        or token.type not in ("<<", "<<-", "<")
        or b"<<<" in text[max(at - 1, 0) : at + 3]
    ):
        return False
    return token.parent is None or token.parent.type != "binary_expression"


def _lift(text: bytes, opening: re.Match[bytes], number: int) -> tuple[bytes, Heredoc]:
    delimiter = re.sub(rb"""['"\\]""", b"", opening[2])
    line = re.compile(_REST_OF_LINE, re.DOTALL).match(text, opening.end())
    start = line.end() if line else len(text)
    indent = rb"\t*" if opening[1] else b""
    closing = re.compile(rb"(?m)^" + indent + re.escape(delimiter) + rb"(?:\r?$|(?=\)))").search(
        text, start
    )
    end, after = closing.span() if closing else (len(text), len(text))
    redirection = f"<{HEREDOC_MARK}{number} ".encode()
    lifted = text[: opening.start()] + redirection + text[opening.end() : start] + text[after:]
    return lifted, Heredoc(text[start:end].decode(errors="replace"), delimiter == opening[2])


class Stage(Struct):
    """One command of a pipeline. `node` is None for redirections with no command."""

    node: Node | None
    redirections: list[Node] = []


class Pipeline(Struct):
    """`joint` is what stands before it in its list: `&&`, `||` or nothing."""

    joint: str = ""
    is_negated: bool = False
    stages: list[Stage] = []


def pipelines_of(statement: Node, script: Script) -> list[Pipeline]:
    pipelines = [Pipeline()]
    for item in _flatten(statement):
        current = pipelines[-1]
        if isinstance(item, Stage):
            current.stages.append(item)
            current.is_negated |= item.node is not None and item.node.start_byte in script.negated
        elif isinstance(item, list):
            current.stages = current.stages or [Stage(None)]
            current.stages[-1].redirections += item
        elif item in ("&&", "||"):
            pipelines.append(Pipeline(item))
        elif item == "!":
            current.is_negated = True
    return pipelines


def _flatten(statement: Node) -> Iterator[Stage | list[Node] | str]:
    """Commands, redirections and operators, in the order in which they are written."""
    stack = [statement]
    while stack:
        node = stack.pop()
        if node.type in ("list", "pipeline", "redirected_statement", "negated_command"):
            stack += reversed(node.children)
        elif node.type.endswith("_redirect"):
            yield [node]
        elif not node.is_named:
            yield node.type
        elif node.type != "comment":
            yield Stage(node)
