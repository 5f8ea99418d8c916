"""The values of JavaScript literals, read from a parse. Nothing is ever run."""

import re
from collections import Counter
from typing import Any

from tree_sitter import Node

from curt.support.grammars import descendants, source

COMPUTED = object()  # in place of a value that only running the code would give

_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_KEYWORDS = {"true": True, "false": False, "null": None}
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_DEEPEST = 50


class Literals:
    """The values in one script. A name has one only if it is a `const` that cannot change."""

    def __init__(self, root: Node) -> None:
        self._values: dict[str, Node | None] = {}
        self._uses: Counter[str] = Counter()
        self._bindings: Counter[str] = Counter()
        for node in descendants(root):
            if node.type in _NAMES:
                self._uses[source(node)] += 1
                self._bindings[source(node)] += _binds(node)
            elif node.type == "variable_declarator" and source(node.parent).startswith("const"):
                name, value = map(node.child_by_field_name, ("name", "value"))
                self._values[source(name)] = value

    def value(self, node: Node | None, depth: int = 0) -> Any:
        """The node's value, or COMPUTED. Lists and objects may hold COMPUTED too."""
        if node is None or depth > _DEEPEST:
            return COMPUTED
        parts = [child for child in node.named_children if child.type != "comment"]
        match node.type:
            case "string" | "template_string":
                return _joined([self.value(part, depth + 1) for part in parts])
            case "string_fragment":
                return source(node)
            case "escape_sequence":
                return unescape(source(node)[1:])
            case "template_substitution" | "parenthesized_expression" if len(parts) == 1:
                return self.value(parts[0], depth + 1)
            case "binary_expression" if source(node.child_by_field_name("operator")) == "+":
                return _joined([self.value(part, depth + 1) for part in parts])
            case "number" if re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", source(node)):
                return float(source(node)) if "." in source(node) else int(source(node))
            case "array":
                return [self.value(part, depth + 1) for part in parts]
            case "object":
                return self._object(parts, depth)
            case "identifier" | "shorthand_property_identifier":
                return self._named(source(node), depth)
        return _KEYWORDS.get(node.type, COMPUTED)

    def _object(self, members: list[Node], depth: int) -> Any:
        fields = {}
        for member in members:
            key = member.child_by_field_name("key")
            if member.type == "shorthand_property_identifier":
                fields[source(member)] = self.value(member, depth + 1)
            elif member.type == "pair" and key and key.type in ("property_identifier", "string"):
                name = self.value(key, depth + 1) if key.type == "string" else source(key)
                fields[name] = self.value(member.child_by_field_name("value"), depth + 1)
            else:
                return COMPUTED  # a spread or a computed key can set any field
        return fields

    def _named(self, name: str, depth: int) -> Any:
        """The value of a name that is bound once. A list or object used twice may have changed."""
        if self._bindings[name] != 1:
            return COMPUTED
        # A name counts as 8 levels, so that a chain of `const b = a + a` stays small.
        value = self.value(self._values.get(name), depth + 8)
        is_shared = isinstance(value, list | dict) and self._uses[name] > 2
        return COMPUTED if is_shared else value


def is_literal(value: Any) -> bool:
    """Whether a value holds nothing that is COMPUTED."""
    if isinstance(value, dict):
        return all(map(is_literal, value.values()))
    if isinstance(value, list):
        return all(map(is_literal, value))
    return value is not COMPUTED


def _binds(name: Node) -> bool:
    """Whether this use of a name declares it, as a variable or a parameter."""
    parent = name.parent
    if parent is None or name.type.endswith("pattern"):
        return True
    if parent.type.endswith(("pattern", "parameter")):
        return True
    field = {
        "variable_declarator": "name",
        "for_in_statement": "left",
        "arrow_function": "parameter",
    }
    return parent.child_by_field_name(field.get(parent.type, "parameter")) == name


def _joined(parts: list[Any]) -> Any:
    if not all(isinstance(part, str) for part in parts):
        return COMPUTED
    # Escapes may spell a character as two UTF-16 units.
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def unescape(escape: str) -> str:
    """The character that an escape, given without its backslash, stands for."""
    if digits := re.fullmatch(r"[xu]\{?([0-9A-Fa-f]+)\}?", escape):
        return chr(min(int(digits[1], 16), 0x10FFFF))
    return _ESCAPES.get(escape, escape)
