"""The paths and strings that an expression of Python or JavaScript may stand for.

Nothing is run. A part that is unknown is written as a shell would write it, as in `${name}/x`.
"""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice, product
from typing import NamedTuple

from tree_sitter import Node

from curt.actions.action import Word
from curt.actions.shell.readers.derive import below, derived, placeholder
from curt.support.grammars import descendants, source
from curt.support.javascript import unescape
from curt.support.uses import Scope

HOME = "${HOME}"

_TEMPORARY = below(Word("/tmp"), placeholder("temporary"))
_CONSTANTS = {
    "pathlib.Path.home()": Word(HOME),
    "os.homedir()": Word(HOME),
    "process.env.HOME": Word(HOME),
    "pathlib.Path.cwd()": Word("."),
    "os.getcwd()": Word("."),
    "process.cwd()": Word("."),
    "Deno.cwd()": Word("."),
    "tempfile.gettempdir()": Word("/tmp"),
    "os.tmpdir()": Word("/tmp"),
    "tempfile.mkdtemp()": _TEMPORARY,
    "tempfile.mktemp()": _TEMPORARY,
    "tempfile.TemporaryDirectory()": _TEMPORARY,
    "sys.executable": Word("python"),
    "process.execPath": Word("node"),
}
_HOME_VARIABLE = r"""(os\.)?(environ(\.get)?|getenv)[(\[]['"]HOME['"].*"""
_JOINS = ("pathlib.Path", "pathlib.PurePath", "os.path.join", "path.join", "path.resolve")
_SAME_VALUE = (
    "str String os.fspath os.path.abspath os.path.realpath os.path.normpath path.normalize"
    " shlex.split shlex.quote list sorted fs.mkdtempSync"
)
_SAME_VALUE_METHODS = ("resolve", "absolute", "as_posix", "strip", "split", "toString")
_LISTS = ("list", "tuple", "array")
_DEEPEST = 40
_MOST_VALUES = 32
_LONGEST = 10_000


class _Binding(NamedTuple):
    position: int
    value: Node | None = None
    is_item: bool = False  # the name takes each item of the value in turn


class Values:
    """Works out the values of expressions. A name has the value that it was last given above."""

    def __init__(self, nodes: Sequence[Node], scope: Scope) -> None:
        self._scope = scope
        self._bindings: dict[str, list[_Binding]] = defaultdict(list)
        self._known: dict[int, list[Word]] = {}
        for node in nodes:
            self._bind(node)
        for bindings in self._bindings.values():
            bindings.sort(key=lambda binding: binding.position)

    def of(self, node: Node | None, depth: int = 0) -> list[Word]:
        """Every value that the expression may have: at least one, which may be computed."""
        if node is None:
            return [_unknown(node)]
        if node.id not in self._known:
            values = self._evaluate(node, depth + 1) if depth < _DEEPEST else []
            is_small = len(values) <= _MOST_VALUES and all(
                len(word.text) < _LONGEST for word in values
            )
            self._known[node.id] = values if values and is_small else [_unknown(node)]
        return self._known[node.id]

    def items(self, node: Node | None, depth: int = 0) -> list[Word] | None:
        """The items of a list, or None if the expression is not known to be one."""
        node = self._follow(node)
        if node is None or depth > 4:
            return None
        if node.type in _LISTS:
            return [self.of(item)[0] for item in _parts(node)]
        if node.type == "binary_operator":
            left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
            if (start := self.items(left, depth + 1)) is not None:
                return start + (self.items(right, depth + 1) or [_unknown(right)])
        return None

    def given_to(self, name: Node) -> Node | None:
        """The expression that a name was last given, or whose items it takes in turn."""
        return self._binding(name).value

    # Names

    def _bind(self, node: Node) -> None:
        field = node.child_by_field_name
        match node.type:
            case "assignment" | "assignment_expression" | "variable_declarator":
                target = field("left") or field("name")
                binding = _Binding(node.end_byte, field("right") or field("value"))
            case "augmented_assignment" | "augmented_assignment_expression":
                target = field("left")
                binding = _Binding(node.end_byte)
            case "for_statement" | "for_in_statement":
                target = field("left")
                binding = _Binding(node.start_byte, field("right"), is_item=True)
            case "for_in_clause" if node.parent:
                target = field("left")
                binding = _Binding(node.parent.start_byte, field("right"), is_item=True)
            case "as_pattern":
                alias = field("alias")
                target = alias.named_children[0] if alias and alias.named_children else None
                binding = _Binding(node.end_byte, node.named_children[0])
            case "parameters" | "lambda_parameters" | "formal_parameters":
                target = node
                binding = _Binding(node.start_byte)
            case "arrow_function":
                target = field("parameter")
                binding = _Binding(node.start_byte)
            case _:
                return
        if target and target.type == "identifier":
            self._bindings[source(target)].append(binding)
        elif target and target.type not in ("attribute", "subscript", "member_expression"):
            for name in islice(descendants(target), 100):
                self._bindings[source(name)[:100]].append(_Binding(binding.position))

    def _binding(self, name: Node) -> _Binding:
        bindings = self._bindings.get(source(name), [])
        count = bisect_left(bindings, name.start_byte + 1, key=lambda binding: binding.position)
        return bindings[count - 1] if count else _Binding(0)

    def _follow(self, node: Node | None) -> Node | None:
        """The expression that a name stands for. Any other node stands for itself."""
        if node and node.type == "identifier":
            binding = self._binding(node)
            return None if binding.is_item else binding.value
        return node

    # Expressions. An empty list means that the value is unknown.

    def _evaluate(self, node: Node, depth: int) -> list[Word]:
        parts = _parts(node)
        match node.type:
            case "string_content" | "string_fragment":
                text = _text(node)
                # The shell may have been meant to expand this before the code was run.
                variables = tuple(re.findall(r"\$(?:\w+|[{(][^$})]*[})]?)", text)[:_MOST_VALUES])
                return [Word(text, computed=bool(variables), unknown=variables)]
            case "escape_sequence":
                return [Word(unescape(source(node)[1:]))]
            case "string" | "template_string" | "concatenated_string":
                inside = [part for part in parts if part.type not in ("string_start", "string_end")]
                return self._combine(inside, "".join, depth)
            case "interpolation" | "template_substitution" | "parenthesized_expression" if parts:
                return self.of(parts[0], depth)
            case "binary_operator" | "binary_expression":
                operator = source(node.child_by_field_name("operator"))
                if operator in ("+", "/"):
                    return self._combine(parts, "".join if operator == "+" else _join, depth)
            case "identifier":
                binding = self._binding(node)
                if binding.is_item:
                    return self._loop_values(binding.value, depth)
                return self.of(binding.value, depth) if binding.value else []
            case "attribute" if source(node.child_by_field_name("attribute")) == "parent":
                return [_parent(path) for path in self.of(parts[0], depth)]
        if constant := _CONSTANTS.get(self._scope.name_of(node)):
            return [constant]
        if re.fullmatch(_HOME_VARIABLE, source(node)[:80]):
            return [Word(HOME)]
        return self._call(node, depth) if node.type in ("call", "call_expression") else []

    def _call(self, call: Node, depth: int) -> list[Word]:
        name = self._scope.name_of(call.child_by_field_name("function"))
        arguments = arguments_of(call)
        if name in _JOINS:
            return self._combine(arguments, _join, depth) if arguments else [Word(".")]
        if name in _SAME_VALUE.split() and arguments:
            return self.of(arguments[0], depth)
        if name == "os.path.expanduser" and arguments:
            return [_expand_user(path) for path in self.of(arguments[0], depth)]
        if name in ("os.path.dirname", "path.dirname") and arguments:
            return [_parent(path) for path in self.of(arguments[0], depth)]
        method, owner = method_of(call), owner_of(call)
        if owner and method == "expanduser":
            return [_expand_user(path) for path in self.of(owner, depth)]
        if owner and method == "joinpath":
            return self._combine([owner, *arguments], _join, depth)
        if owner and method in _SAME_VALUE_METHODS and not arguments:
            return self.of(owner, depth)
        return []

    def _loop_values(self, node: Node | None, depth: int) -> list[Word]:
        """The values that a loop over this expression gives its variable."""
        node = self._follow(node)
        if node is None:
            return []
        if node.type in _LISTS:
            return [value for item in _parts(node) for value in self.of(item, depth)]
        method, arguments = method_of(node), arguments_of(node)
        name = self._scope.name_of(node.child_by_field_name("function"))
        if name in ("glob.glob", "glob.iglob") and arguments:
            globs = self.of(arguments[0], depth)
        elif method in ("glob", "rglob") and arguments:
            levels = "**/" if method == "rglob" else ""
            nodes = [owner_of(node), arguments[0]]
            globs = self._combine(nodes, lambda texts: _join([texts[0], levels + texts[1]]), depth)
        elif method == "iterdir":
            globs = self._combine([owner_of(node)], lambda texts: _join([*texts, "*"]), depth)
        else:
            return []
        return [path._replace(is_glob=True) for path in globs]

    def _combine(
        self, nodes: Sequence[Node | None], join: Callable[[list[str]], str], depth: int
    ) -> list[Word]:
        choices = product(*(self.of(node, depth) for node in nodes))
        return [
            derived(join([word.text for word in words]), *words)
            for words in islice(choices, _MOST_VALUES + 1)
        ]


def arguments_of(call: Node) -> list[Node]:
    """A call's positional arguments."""
    arguments = call.child_by_field_name("arguments")
    if arguments is None:
        return []
    return [argument for argument in _parts(arguments) if argument.type != "keyword_argument"]


def keyword(call: Node, name: str) -> Node | None:
    """A keyword argument, or in JavaScript a field of the options."""
    arguments = call.child_by_field_name("arguments")
    if arguments is None:
        return None
    for argument in arguments.named_children:
        pairs = argument.named_children if argument.type == "object" else [argument]
        for pair in pairs:
            key = pair.child_by_field_name("name") or pair.child_by_field_name("key")
            if source(key) == name:
                return pair.child_by_field_name("value")
    return None


def owner_of(call: Node) -> Node | None:
    """The object whose method is called."""
    callee = call.child_by_field_name("function")
    return callee.child_by_field_name("object") if callee else None


def method_of(call: Node) -> str:
    callee = call.child_by_field_name("function")
    if callee is None:
        return ""
    return source(callee.child_by_field_name("attribute") or callee.child_by_field_name("property"))


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _text(content: Node) -> str:
    """A string's text, unescaped. Python's escapes are child nodes, and a raw string has none."""
    if not content.named_child_count:
        return source(content)
    return re.sub(r"""\\([\\'"nt\n])""", lambda escape: unescape(escape[1]), source(content))


def _unknown(node: Node | None) -> Word:
    name = re.sub(r"[\W_]+", "_", source(node)[:30], flags=re.ASCII).strip("_")
    return placeholder(f"value_of_{name}")


def _join(texts: list[str]) -> str:
    """Join the parts of a path. One that is absolute, or the home folder, starts it anew."""
    start = max((at for at, text in enumerate(texts) if text.startswith(HOME)), default=0)
    return posixpath.join(*texts[start:]) if texts else ""


def _parent(path: Word) -> Word:
    return path._replace(text=posixpath.join(path.text, ".."))


def _expand_user(path: Word) -> Word:
    return path._replace(text=re.sub(r"^~(?=/|$)", HOME, path.text))
