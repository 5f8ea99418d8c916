"""Works out the values of expressions. The two grammars' nodes share one set of methods."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from tree_sitter import Node

from curt.actions.shell.languages import library
from curt.actions.shell.languages.values import (
    UNKNOWN,
    Call,
    Foreign,
    Function,
    Items,
    Maybe,
    Narrowing,
    Record,
    Scope,
    Value,
    concatenated,
    either,
    is_plain,
    items_of,
    joined_path,
    narrow,
    negated,
    one_of,
    pattern_of,
    shell_part,
    spread,
    text_of,
    truth,
    unknown_from,
    variable_in,
    wildcard,
    without_marks,
)
from curt.support.grammars import source
from curt.support.javascript import unescape

Step = Callable[[], Value]

FUNCTIONS = ("lambda", "arrow_function", "function_expression", "method_definition")
MEMBERS = ("attribute", "member_expression")
_KEYWORDS = {"true": True, "false": False, "none": None, "null": None, "undefined": None}
_SPREADS = ("list_splat", "spread_element", "dictionary_splat")
_DEEPEST = 100  # levels of nodes, through all the functions that are running
_SHELL_EXPANSION = re.compile(r"\$(?:\w+|\{[^$}]*\}|\([^$)]*\))")


def parts_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


class Evaluator(ABC):
    """The expressions of one program. A subclass follows its statements and its calls."""

    def __init__(self, is_python: bool, scope: Scope) -> None:
        self.is_python = is_python
        self.scope = scope
        self.narrowing: Narrowing = {}
        self.is_in_doubt = False  # the code at hand may not run, or may run many times
        self.steps = 0
        self._depth = 0
        self.listed_in: dict[int, str] = {}  # the folder of each wildcard, by its number

    @abstractmethod
    def statement(self, node: Node) -> Value: ...

    @abstractmethod
    def lookup(self, name: str) -> Value: ...

    @abstractmethod
    def member(self, owner: Value, name: str) -> Value: ...

    @abstractmethod
    def assign(self, target: Node | None, value: Value, declares: bool = True) -> None: ...

    @abstractmethod
    def call(self, function: Value, call: Call) -> Value: ...

    @abstractmethod
    def call_at(self, node: Node, owner: Value, method: str, call: Call) -> Value: ...

    @abstractmethod
    def branch(self, test: bool | Maybe, if_true: Step, if_false: Step | None = None) -> Value: ...

    @abstractmethod
    def loop(self, items: Items, visit: Callable[[Value], Value]) -> None: ...

    def glob(self, pattern: str, folder: Value = "") -> str:
        """What stands for each name that fits a pattern, in a listing of the folder."""
        names: list[str] = []
        for name in pattern.split("/"):
            if re.search(r"[*?[]", name):
                number = len(self.listed_in) + 1
                self.listed_in[number] = text_of(joined_path(folder, "/".join([*names, ""])))
                name = wildcard(number, pattern_of(name))
            names.append(name)
        return "/".join(names)

    @contextmanager
    def inner_scope(self) -> Iterator[Scope]:
        outer = self.scope
        self.scope = Scope(outer.path, outer=outer)
        yield self.scope
        self.scope = outer

    def narrowed(self, value: Value) -> Value:
        return narrow(value, self.narrowing) if self.narrowing else value

    def value(self, node: Node | None) -> Value:
        """Follow an expression or a statement."""
        if node is None or self._depth > _DEEPEST:
            return UNKNOWN
        self.steps += 1
        self._depth += 1
        value = self._evaluate(node)
        self._depth -= 1
        return value

    def _evaluate(self, node: Node) -> Value:
        field = node.child_by_field_name
        match node.type:
            case "identifier" | "shorthand_property_identifier" | "this" | "import":
                return self.lookup(source(node))
            case "meta_property":
                return self.lookup("import.meta")
            case "string" | "template_string" | "concatenated_string":
                return spread(concatenated, *map(self._piece, parts_of(node)))
            case "integer" | "number":
                return int(source(node)) if re.fullmatch("[0-9]{1,9}", source(node)) else UNKNOWN
            case kind if kind in _KEYWORDS:
                return _KEYWORDS[kind]
            case kind if kind in MEMBERS:
                name = source(field("attribute") or field("property"))
                return spread(lambda owner: self.member(owner, name), self.value(field("object")))
            case "subscript" | "subscript_expression":
                return self._subscript(node)
            case "call" | "call_expression" | "new_expression":
                return self._call(node)
            case "list" | "tuple" | "set" | "array" | "expression_list":
                return self._items(parts_of(node))
            case "dictionary" | "object":
                return self._record(node)
            case "list_comprehension" | "set_comprehension" | "generator_expression":
                return self._comprehension(node)
            case kind if kind in FUNCTIONS:
                return Function(node, self.scope)
            case "not_operator" | "unary_expression" | "unary_operator":
                operand, sign = self.value(field("argument")), source(node.children[0])
                if sign in ("not", "!"):
                    return negated(truth(operand))
                return -operand if sign == "-" and type(operand) is int else unknown_from(operand)
            case "binary_operator" | "binary_expression" | "boolean_operator":
                return self._binary(source(field("operator")), field("left"), field("right"))
            case "comparison_operator" if len(operands := parts_of(node)) == 2:
                return self._binary(" ".join(source(field("operators")).split()), *operands)
            case "conditional_expression" | "ternary_expression" if len(parts_of(node)) == 3:
                first, second, otherwise = parts_of(node)
                test, then = (second, first) if self.is_python else (first, second)
                steps = partial(self.value, then), partial(self.value, otherwise)
                return self.branch(truth(self.value(test)), *steps)
            case (
                "parenthesized_expression"
                | "await"
                | "await_expression"
                | "as_expression"
                | ("non_null_expression" | "satisfies_expression")
            ):
                return self.value(next(iter(parts_of(node)), None))
        return self.statement(node)

    def _piece(self, node: Node) -> Value:
        """One piece of a string."""
        match node.type:
            case "string_start" | "string_end":
                return ""
            case "escape_sequence":
                letter = unescape(source(node)[1:])  # half of a pair could not be stored
                return without_marks(letter.encode(errors="replace").decode())
            case "interpolation" | "template_substitution":
                return self.value(next(iter(parts_of(node)), None))
            case "string":
                return self.value(node)
        text = without_marks(source(node))
        if node.named_child_count:  # Python's escapes are child nodes, and a raw string has none
            text = re.sub(r"""\\([\\'"nt\n])""", lambda escape: unescape(escape[1]), text)
        if self.scope.path:
            return text
        # The shell may have been meant to expand this before inline code was run.
        return _SHELL_EXPANSION.sub(lambda found: shell_part(found[0]), text)

    def _items(self, nodes: list[Node]) -> Items:
        items = Items([])
        for node in nodes:
            if node.type in _SPREADS:
                more = items_of(self.value(next(iter(parts_of(node)), None)))
                items.values += more.values[: library.MOST_ITEMS]
                items.is_exact &= more.is_exact
            else:
                items.values.append(self.narrowed(self.value(node)))
        return items

    def _record(self, node: Node) -> Record:
        record = Record({})
        for part in parts_of(node):
            key = part.child_by_field_name("key") or part.child_by_field_name("name") or part
            if part.type in _SPREADS:
                more = self.value(next(iter(parts_of(part)), None))
                record.fields |= more.fields if isinstance(more, Record) else {}
                record.is_exact &= isinstance(more, Record) and more.is_exact
                continue
            name = source(key) if key.type.endswith("property_identifier") else self.value(key)
            value = self.narrowed(self.value(part.child_by_field_name("value") or part))
            if is_plain(name):
                record.fields[name] = value
            else:
                record.is_exact = False
        return record

    def _comprehension(self, node: Node) -> Items:
        body, *clauses = parts_of(node)
        result = Items([])

        def follow(at: int) -> None:
            if at == len(clauses):
                result.values.append(self.narrowed(self.value(body)))
            elif clauses[at].type == "for_in_clause":
                items = items_of(self.value(clauses[at].child_by_field_name("right")))
                result.is_exact &= items.is_exact
                self.loop(items, partial(take, at))
            else:
                test = truth(self.value(next(iter(parts_of(clauses[at])), None)))
                result.is_exact &= isinstance(test, bool)
                self.branch(test, partial(follow, at + 1))

        def take(at: int, item: Value) -> None:
            self.assign(clauses[at].child_by_field_name("left"), item)
            follow(at + 1)

        if len(clauses) > 6:
            return items_of(UNKNOWN)
        with self.inner_scope():
            follow(0)
        return result

    def _subscript(self, node: Node) -> Value:
        field = node.child_by_field_name
        owner = self.value(field("value") or field("object"))
        index = field("subscript") or field("index")
        if index is None or index.type != "slice":
            return spread(self.item, owner, self.value(index))
        ends: list[Value] = [None]
        for child in index.children:
            if child.type == ":":
                ends.append(None)
            else:
                ends[-1] = self.value(child)
        return spread(library.sliced, owner, ends[0], ends[1] if len(ends) == 2 else UNKNOWN)

    def item(self, owner: Value, key: Value) -> Value:
        if isinstance(owner, Items):
            if owner.is_exact and type(key) is int:
                return owner.values[key] if -len(owner.values) <= key < len(owner.values) else None
            return one_of(library.sliced(owner, UNKNOWN, None).values)
        if isinstance(owner, Record | Foreign) and is_plain(key):
            return self.member(owner, key)
        return owner.member("item") if isinstance(owner, Foreign) else unknown_from(owner, key)

    def _binary(self, sign: str, left: Node | None, right: Node | None) -> Value:
        first = self.value(left)
        if sign not in ("and", "&&", "or", "||", "??"):
            return spread(partial(library.binary, sign), first, self.value(right))
        is_and = sign in ("and", "&&")
        if variable_in(first) and not is_and:
            return library.or_default(first, self.value(right))
        is_set = spread(partial(library.binary, "!="), first, None) if sign == "??" else first
        goes_on = truth(is_set) if is_and else negated(truth(is_set))
        if isinstance(goes_on, bool):
            return self.value(right) if goes_on else first
        seconds: list[Value] = []
        self.branch(goes_on, lambda: seconds.append(self.value(right)))
        (second,) = seconds
        if is_and:
            return negated(either(negated(goes_on), negated(truth(second))))
        if isinstance(first, Maybe) or isinstance(second, Maybe | bool):
            return either(negated(goes_on), truth(second))
        return one_of([first, second])

    def _call(self, node: Node) -> Value:
        field = node.child_by_field_name
        callee = field("function") or field("constructor")
        if callee and callee.type in MEMBERS:
            of_callee = callee.child_by_field_name
            owner = self.value(of_callee("object"))
            method = source(of_callee("attribute") or of_callee("property"))
        else:
            owner, method = self.value(callee), ""
        return self.call_at(node, owner, method, self._arguments(field("arguments")))

    def _arguments(self, node: Node | None) -> Call:
        if node and node.type in ("template_string", "generator_expression"):
            return Call([self.value(node)], {})
        named = ("keyword_argument", "dictionary_splat")
        parts = parts_of(node)
        call = Call(self._items([part for part in parts if part.type not in named]).values, {})
        for part in parts:
            if part.type == "keyword_argument":
                name, value = map(part.child_by_field_name, ("name", "value"))
                call.keywords[source(name)] = self.narrowed(self.value(value))
            elif part.type == "dictionary_splat":
                more = self.value(next(iter(parts_of(part)), None))
                call.keywords.update(more.fields if isinstance(more, Record) else {"**": more})
        return call
