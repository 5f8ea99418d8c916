"""tree-sitter parsers, loaded on first use."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

_GRAMMARS = {
    "bash": ("tree_sitter_bash", "language"),
    "python": ("tree_sitter_python", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
}


def parse(grammar: str, text: str) -> Node:
    return _parser(grammar).parse(text.encode(errors="replace")).root_node


def source(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def descendants(root: Node) -> Iterator[Node]:
    """Every named node, in the order of the text. No recursion: code can nest without limit."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(node.named_children)


@cache
def _parser(grammar: str) -> Parser:
    package, function = _GRAMMARS[grammar]
    return Parser(Language(getattr(import_module(package), function)()))
