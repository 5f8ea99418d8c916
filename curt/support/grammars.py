"""tree-sitter parsers, loaded on first use."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from types import ModuleType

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
    return Parser(Language(getattr(_binding(package), function)()))


def _binding(package: str) -> ModuleType:
    """The compiled grammar alone. Its package imports a fifth of a hook's run for nothing."""
    outer = PathFinder.find_spec(package)
    inner = outer and PathFinder.find_spec(f"{package}._binding", outer.submodule_search_locations)
    if inner and inner.loader and (module := inner.loader.create_module(inner)):
        inner.loader.exec_module(module)
        return module
    return import_module(package)
