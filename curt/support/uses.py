"""The imports and calls in a piece of Python or JavaScript, with aliases followed."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from curt.support.grammars import descendants, parse, source

_LOADERS = ("require", "import", "__import__", "importlib.import_module")
_TRANSPARENT = (
    "parenthesized_expression",
    "await_expression",
    "await",
    "as_expression",
    "non_null_expression",
)


class Use(NamedTuple):
    """An import or a call."""

    name: str  # dotted, and from the module on: `os.path.join` or `pathlib.Path().unlink`
    is_import: bool = False
    path: str | None = None  # what the first argument, or the object, is known to start with


def uses_in(fragments: Sequence[str], grammar: str) -> list[Use]:
    """The imports and calls in fragments of one file, which share their imports.

    What cannot be parsed in a fragment is passed over.
    """
    nodes = [node for text in fragments for node in descendants(parse(grammar, text))]
    scope = Scope(nodes)
    return scope.imports + [use for node in nodes for use in scope.call(node)]


class Scope:
    """What the names in some code refer to."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._aliases: dict[str, str] = {}  # empty for a variable that the code defines
        self.imports = [use for node in nodes for use in self._declare(node)]

    def _declare(self, node: Node) -> Iterator[Use]:
        field = node.child_by_field_name
        if node.type in ("import_statement", "export_statement") and field("source"):
            yield from self._import_js(node, _module(field("source")))
        elif node.type == "import_require_clause":
            self._aliases[source(node.named_children[0])] = _module(field("source"))
            yield Use(_module(field("source")), is_import=True)
        elif node.type in ("import_statement", "import_from_statement"):
            yield from self._import_python(node, source(field("module_name")))
        elif node.type in ("variable_declarator", "assignment"):
            self._assign(field("name") or field("left"), field("value") or field("right"))
        elif node.type in ("function_definition", "function_declaration") and not _is_method(node):
            self._aliases.setdefault(source(field("name")), "")
        elif node.type in ("parameters", "formal_parameters"):
            for parameter in node.named_children:
                self._aliases.setdefault(re.split(r"\W", source(parameter))[0], "")

    def call(self, node: Node) -> Iterator[Use]:
        """The use that a node makes, if it is a call. That of a loader is an import."""
        if node.type not in ("call", "call_expression", "new_expression"):
            return
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        name = self.name_of(callee)
        if name in _LOADERS and (module := _module(_first_argument(node))):
            yield Use(module, is_import=True)
        elif name:
            owner = callee.child_by_field_name("object") if callee and "()." in name else None
            yield Use(name, path=_start_of(owner or _first_argument(node)))

    def _import_python(self, node: Node, module: str) -> Iterator[Use]:
        if module:
            yield Use(module, is_import=True)
        for imported in node.children_by_field_name("name"):
            alias = source(imported.child_by_field_name("alias"))
            name = source(imported.child_by_field_name("name") if alias else imported)
            full = f"{module}.{name}" if module else name
            top = name.partition(".")[0]
            self._aliases[alias or top] = full if alias or module else top
            yield Use(full, is_import=True)

    def _import_js(self, node: Node, module: str) -> Iterator[Use]:
        if re.match(r"(im|ex)port\s+type\b", source(node)):
            return
        yield Use(module, is_import=True)
        for part in descendants(node):
            if part.type == "import_specifier":
                name = source(part.child_by_field_name("name"))
                alias = source(part.child_by_field_name("alias"))
                self._aliases[alias or name] = module if name == "default" else f"{module}.{name}"
            elif part.type == "identifier" and not _is_in_specifier(part):
                self._aliases[source(part)] = module

    def _assign(self, target: Node | None, value: Node | None) -> None:
        name = self.name_of(value)
        if target and target.type == "identifier":
            self._aliases.setdefault(source(target), name)
        elif target and target.type == "object_pattern" and name:
            for member in target.named_children:
                key = member.child_by_field_name("key") or member
                alias = member.child_by_field_name("value") or member
                self._aliases[source(alias)] = f"{name}.{source(key)}"

    def name_of(self, node: Node | None) -> str:
        """An expression's dotted name, from its module on. Empty if the code itself defines it."""
        suffix = ""
        for _ in range(50):
            if node is None:
                break
            field = node.child_by_field_name
            if node.type in ("identifier", "import"):
                root = self._aliases.get(source(node), source(node))
                return re.sub(r"^(globalThis|window|builtins)\.", "", root + suffix) if root else ""
            if node.type in ("attribute", "member_expression"):
                suffix = f".{source(field('attribute') or field('property'))}{suffix}"
                node = field("object")
            elif node.type in ("call", "call_expression", "new_expression"):
                if source(field("function")) in _LOADERS:
                    module = _module(_first_argument(node))
                    return module + suffix if module else ""
                suffix = f"(){suffix}"
                node = field("function") or field("constructor")
            elif node.type in _TRANSPARENT and node.named_children:
                node = node.named_children[0]
            else:
                break
        return ""


def _is_in_specifier(name: Node) -> bool:
    """Whether an imported name stands in braces, as in `import { a as b }`."""
    return name.parent is not None and name.parent.type == "import_specifier"


def _is_method(node: Node) -> bool:
    return bool(re.match(r"\(\s*(self|cls)\b", source(node.child_by_field_name("parameters"))))


def _first_argument(call: Node) -> Node | None:
    arguments = call.child_by_field_name("arguments")
    if arguments is None or not arguments.named_children:
        return None
    first = arguments.named_children[0]
    return first.child_by_field_name("value") if first.type == "keyword_argument" else first


def _module(node: Node | None) -> str:
    """The dotted name of the module that a string names: `node:fs/promises` is `fs.promises`."""
    is_text = node is not None and node.type in ("string", "template_string")
    text = source(node).strip("\"'`") if is_text else ""
    return text if text.startswith(".") else text.removeprefix("node:").replace("/", ".")


def _start_of(node: Node | None) -> str | None:
    """The literal start of a path, through wrappers like `Path(...)` and `join(...)`."""
    for _ in range(20):
        if node is None:
            break
        if node.type in ("string", "template_string"):
            literal = re.match(r"""([A-Za-z]*)(?:"{3}|'{3}|["'`])([^{$"'`]*)""", source(node))
            if not literal:
                return None
            prefix, text = literal.groups()
            if "r" not in prefix.lower():
                text = text.replace("\\\\", "\\")
            return text or None
        if re.fullmatch(r"(\w+\.)*(home|homedir)\(\)", source(node)):
            return "~"
        if node.type in ("binary_operator", "binary_expression"):
            node = node.child_by_field_name("left")
        elif re.match(r"(\w+\.)*(Path|join|resolve|expanduser|abspath|str)\(", source(node)):
            callee = node.child_by_field_name("function")
            owner = callee.child_by_field_name("object") if callee else None
            node = owner if owner and owner.type == "call" else _first_argument(node)
        else:
            break
    return None
