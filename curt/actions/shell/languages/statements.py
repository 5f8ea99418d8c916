"""Follows the statements that would run: branches, loops, assignments and the code's functions."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from tree_sitter import Node

from curt.actions.shell.languages import library
from curt.actions.shell.languages.expressions import MEMBERS, Evaluator, Step, parts_of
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
    any_of,
    is_plain,
    items_of,
    one_of,
    spread,
    truth,
    variable_in,
)
from curt.support.grammars import source

# After this many steps, each loop is followed once and no function is entered again.
_MOST_STEPS = 10_000
_MOST_ROUNDS = 100
_JUMPS = ("continue", "break", "return", "raise", "exit")  # each leaves more than the one before
_DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_SEQUENCES = ("pattern_list", "tuple_pattern", "list_pattern", "array_pattern", "tuple", "list")
_REST = ("list_splat_pattern", "rest_pattern")
_UNSET = object()


class _Change(NamedTuple):
    table: dict[str, Value]
    name: str
    value: Value


class _Arm(NamedTuple):
    """How one side of a branch ended."""

    value: Value
    jump: str
    narrowing: Narrowing
    changes: dict[tuple[int, str], _Change]


class Walker(Evaluator):
    """The statements of one program. A subclass knows its imports and the functions it calls."""

    def __init__(self, is_python: bool, scope: Scope) -> None:
        super().__init__(is_python, scope)
        self.jump = ""  # one of `_JUMPS`, while the statements after it are skipped
        self._overwritten: list[_Change] = []  # earlier values, so that a branch can be undone
        self._results = Items([])  # what the running function returns or yields
        self._yields = False
        self._running: list[Node] = []
        self._entered: Counter[Node] = Counter()

    @property
    def is_out_of_steps(self) -> bool:
        return self.steps > _MOST_STEPS

    @abstractmethod
    def module_statement(self, node: Node) -> None:
        """Follow an import or an export."""

    @abstractmethod
    def decorate(self, function: Function, decorator: Node) -> None: ...

    def statement(self, node: Node) -> Value:
        field = node.child_by_field_name
        match node.type:
            case "statement_block" if any(
                part.type == "lexical_declaration" for part in node.children
            ):
                with self.inner_scope():
                    self._block(parts_of(node))
            case (
                "assignment"
                | "assignment_expression"
                | "variable_declarator"
                | ("named_expression" | "public_field_definition")
            ):
                given = field("right") or field("value")
                value = self.narrowed(self.value(given)) if given else None
                declares = node.type != "assignment_expression"
                self.assign(field("left") or field("name"), value, declares)
                return value
            case "augmented_assignment" | "augmented_assignment_expression" | "update_expression":
                target = field("left") or field("argument")
                operation = partial(library.binary, source(field("operator"))[:-1])
                value = spread(operation, self.value(target), self.value(field("right")))
                is_text_or_list = isinstance(value, str | Items)  # a count is not kept
                self.assign(target, value if is_text_or_list else UNKNOWN, self.is_python)
            case "if_statement":
                self._if([node, *node.children_by_field_name("alternative")])
            case "switch_statement" | "match_statement":
                subject = self.value(field("value") or field("subject"))
                self._cases(subject, parts_of(field("body"))[:_MOST_ROUNDS])
                self.jump = "" if self.jump == "break" and not self.is_python else self.jump
            case "for_statement" | "for_in_statement" if field("right"):
                items = items_of(self.value(field("right")))
                with nullcontext() if self.is_python else self.inner_scope():
                    self.loop(items, partial(self._round, node))
            case "for_statement" | "while_statement" | "do_statement":
                self._open_loop(node)
            case "try_statement":
                self._try(node)
            case "as_pattern":
                alias = next(iter(parts_of(field("alias"))), None)
                self.assign(alias, self.value(node.named_children[0]))
            case "function_definition":
                self.assign(field("name"), Function(node, self.scope))
            case "decorated_definition":
                self._decorated(node)
            case "class_definition" | "class_declaration":
                self.assign(field("name"), self._class(node))
            case "return_statement" | "yield" | "yield_expression":
                self._result(node)
            case "raise_statement" | "throw_statement":
                self._block(parts_of(node))
                self.jump = self.jump or "raise"
            case "break_statement" | "continue_statement":
                self.jump = node.type.removesuffix("_statement")
            case "global_statement" | "nonlocal_statement":
                self.scope.shared.update(map(source, parts_of(node)))
            case "import_statement" | "import_from_statement" | "export_statement":
                self.module_statement(node)
            case kind if kind not in _DECLARED_FUNCTIONS:
                self._block(parts_of(node))
        return UNKNOWN

    def _block(self, nodes: Iterable[Node]) -> None:
        nodes = list(nodes)
        for node in nodes:  # in JavaScript a function can be called above its declaration
            declared = node.child_by_field_name("declaration") or node
            if declared.type in _DECLARED_FUNCTIONS:
                self.assign(declared.child_by_field_name("name"), Function(declared, self.scope))
        for node in nodes:
            if self.jump:
                break
            self.value(node)

    # Variables

    def store(self, table: dict[str, Value], name: str, value: Value) -> None:
        if self.is_in_doubt:
            self._overwritten.append(_Change(table, name, table.get(name, _UNSET)))
        table[name] = value

    def assign(self, target: Node | None, value: Value, declares: bool = True) -> None:
        if target is None or target.descendant_count > _MOST_ROUNDS:
            return
        field = target.child_by_field_name
        if target.type.endswith(("identifier", "identifier_pattern")):
            name, scope = source(target), self.scope
            if not declares or name in scope.shared:
                scope = scope.holder(name) or scope
            self.store(scope.variables, name, value)
        elif target.type in (*MEMBERS, "subscript", "subscript_expression"):
            owner = self.value(field("object") or field("value"))
            name = source(field("attribute") or field("property"))
            key = name or self.value(field("subscript") or field("index"))
            if isinstance(owner, Record) and is_plain(key):
                self.store(owner.fields, key, value)
            elif isinstance(owner, Record | Items):
                owner.is_exact = False
        elif target.type in _SEQUENCES:
            for at, part in enumerate(target.named_children):
                if not self.is_python:  # an array's pattern may have holes
                    commas = [child for child in target.children if child.type == ","]
                    at = sum(comma.start_byte < part.start_byte for comma in commas)
                if part.type in _REST:
                    self.assign(part.named_children[0], spread(library.sliced, value, at, None))
                else:
                    self.assign(part, spread(self.item, value, at), declares)
        elif target.type == "object_pattern":
            for part in parts_of(target):
                key = part.child_by_field_name("key") or part.child_by_field_name("left") or part
                member = spread(self.item, value, source(key))
                self.assign(part.child_by_field_name("value") or part, member, declares)
        elif target.type.endswith("assignment_pattern"):
            default = self.value(field("right"))
            if variable_in(value):
                value = library.or_default(value, default)
            self.assign(field("left"), default if value is None else value, declares)

    # Branches and loops

    def branch(self, test: bool | Maybe, if_true: Step, if_false: Step | None = None) -> Value:
        """Take the step that a test leads to. If that is unknown, take both and join their ends."""
        if_false = if_false or (lambda: None)
        if isinstance(test, bool):
            return if_true() if test else if_false()
        arms = [self._arm(if_true, test.if_true), self._arm(if_false, test.if_false)]
        going_on = [arm for arm in arms if not arm.jump]
        if len(going_on) == 1:
            self.narrowing = going_on[0].narrowing
        elif not going_on:
            self.jump = min((arm.jump for arm in arms), key=_JUMPS.index)
        staying = [arm for arm in arms if arm.jump in ("", "continue", "break")] or arms
        changes = {key: change for arm in staying for key, change in arm.changes.items()}
        for key, (table, name, _) in changes.items():
            earlier = table.get(name, _UNSET)
            values = [arm.changes[key].value if key in arm.changes else earlier for arm in staying]
            self.store(table, name, one_of(value for value in values if value is not _UNSET))
        return one_of(arm.value for arm in staying)

    def _arm(self, step: Step, narrowing: Narrowing) -> _Arm:
        """Take a step, and then undo its assignments."""
        before = self.narrowing, self.is_in_doubt, self.jump
        start = len(self._overwritten)
        self.narrowing, self.is_in_doubt, self.jump = self.narrowing | narrowing, True, ""
        arm = _Arm(step(), self.jump, self.narrowing, {})
        while len(self._overwritten) > start:
            table, name, earlier = self._overwritten.pop()
            arm.changes.setdefault((id(table), name), _Change(table, name, table[name]))
            if earlier is _UNSET:
                del table[name]
            else:
                table[name] = earlier
        self.narrowing, self.is_in_doubt, self.jump = before
        return arm

    def _if(self, clauses: list[Node]) -> None:
        """Follow an `if`, with the `elif` and `else` clauses after it."""
        for at, clause in enumerate(clauses):
            if clause.type == "else_clause":
                self._block(parts_of(clause))
                return
            test = truth(self.value(clause.child_by_field_name("condition")))
            if test is not False:
                then = partial(self.value, clause.child_by_field_name("consequence"))
                self.branch(test, then, partial(self._if, clauses[at + 1 : _MOST_ROUNDS]))
                return

    def _cases(self, subject: Value, cases: list[Node]) -> None:
        for at, case in enumerate(cases):
            test = self._fits_case(subject, case)
            if test is not False:
                fallen_into = cases[at : at + 1] if self.is_python else cases[at:]
                name = "consequence" if self.is_python else "body"
                body = [node for each in fallen_into for node in each.children_by_field_name(name)]
                others = partial(self._cases, subject, cases[at + 1 :])
                self.branch(test, partial(self._block, body), others)
                return

    def _fits_case(self, subject: Value, case: Node) -> bool | Maybe:
        if self.is_python:
            labels = parts_of(next(iter(parts_of(case)), None))
            labels = parts_of(labels[0]) if labels and labels[0].type == "union_pattern" else labels
        else:
            labels = case.children_by_field_name("value")
        equal = partial(library.binary, "==")
        tests = [truth(spread(equal, subject, self.value(label))) for label in labels]
        return any_of(tests) if tests else True

    def loop(self, items: Items, visit: Callable[[Value], Value]) -> None:
        narrowing = self.narrowing
        for item in items.values[:_MOST_ROUNDS]:
            self.branch(items.is_exact or Maybe(), partial(visit, item))
            self.narrowing, jump = narrowing, self.jump
            self.jump = "" if jump in ("continue", "break") else jump
            if jump not in ("", "continue") or self.is_out_of_steps:
                break

    def _round(self, node: Node, item: Value) -> None:
        self.assign(node.child_by_field_name("left"), item)
        self.value(node.child_by_field_name("body"))

    def _open_loop(self, node: Node) -> None:
        """Follow a loop with a condition, whose rounds cannot be counted."""
        field = node.child_by_field_name
        self.value(field("initializer"))
        self.value(field("increment"))
        if truth(self.value(field("condition"))) is not False or node.type == "do_statement":
            self.loop(items_of(UNKNOWN), lambda _: self.value(field("body")))

    def _try(self, node: Node) -> None:
        body, *clauses = parts_of(node)
        handlers = [clause for clause in clauses if clause.type.startswith(("except", "catch"))]
        self.value(body)
        jump, self.jump = self.jump, ""
        for handler in handlers:
            self.branch(Maybe(), partial(self._block, parts_of(handler)[-1:]))
        self.jump = "" if handlers and jump == "raise" else jump
        for clause in clauses:
            if clause.type == "finally_clause":
                jump, self.jump = self.jump, ""
                self._block(parts_of(clause))
                self.jump = self.jump or jump
            elif clause.type == "else_clause":
                self._block(parts_of(clause))

    # Functions and classes

    def _decorated(self, node: Node) -> None:
        *decorators, definition = parts_of(node)
        self.value(definition)
        function = self.scope.variables.get(source(definition.child_by_field_name("name")))
        if isinstance(function, Function):
            for decorator in decorators:
                for expression in parts_of(decorator):
                    self.decorate(function, expression)

    def _class(self, node: Node) -> Record:
        heritage = [part for part in parts_of(node) if part.type == "class_heritage"]
        bases = parts_of(node.child_by_field_name("superclasses") or next(iter(heritage), None))
        base = self.value(bases[0].child_by_field_name("value") or bases[0]) if bases else None
        with self.inner_scope() as inner:
            for part in parts_of(node.child_by_field_name("body")):
                value = self.value(part)
                if part.type == "method_definition":
                    self.assign(part.child_by_field_name("name"), value)
        fields = {
            name: replace(value, scope=self.scope) if isinstance(value, Function) else value
            for name, value in inner.variables.items()
        }
        return Record(fields, is_exact=False, base=base, is_class=True)

    def _result(self, node: Node) -> None:
        parts = parts_of(node)
        value = self.narrowed(self.value(parts[0])) if parts else None
        if node.type != "return_statement":
            self._yields = True
            self._results.values.append(value)
        elif not self.jump:
            self._results.values += [] if self._yields else [value]
            self.jump = "return"

    def run(self, function: Function, call: Call) -> Value:
        """Follow a call of one of the code's own functions."""
        node = function.node
        if node in self._running or (self.is_out_of_steps and self._entered[node]):
            return UNKNOWN
        self._entered[node] += 1
        caller = self.scope, self.narrowing, self._results, self._yields
        self.scope = Scope(function.scope.path, outer=function.scope)
        self._results, self._yields = Items([], is_exact=False), False
        self._running.append(node)
        self._bind(function, call)
        body = node.child_by_field_name("body")
        value = self.value(body)
        if self._yields:
            is_context = any("contextmanager" in each.name for each in function.decorators)
            value = one_of(self._results.values) if is_context else self._results
        elif body and body.type in ("block", "statement_block"):
            value = one_of(self._results.values + ([] if self.jump else [None]))
        self._running.pop()
        self.scope, self.narrowing, self._results, self._yields = caller
        self.jump = "" if self.jump == "return" else self.jump
        return value

    def _bind(self, function: Function, call: Call) -> None:
        arguments = list(call.arguments)
        if function.owner is not None and not self.is_python:
            self.scope.variables["this"] = function.owner
        elif function.owner is not None:
            arguments.insert(0, function.owner)
        for target, default in parameters_of(function):
            if target.type in _REST:
                self.assign(target.named_children[0], Items(arguments))
                arguments = []
            elif target.type == "dictionary_splat_pattern":
                self.assign(target.named_children[0], Record(dict(call.keywords), is_exact=False))
            elif arguments and (arguments[0] is not None or self.is_python or not default):
                self.assign(target, arguments.pop(0))
            elif source(target) in call.keywords:
                self.assign(target, call.keywords[source(target)])
            else:
                del arguments[:1]
                missing = Foreign(source(target)[:50]) if self.is_python else None
                self.assign(target, self.value(default) if default else missing)


def parameters_of(function: Function) -> list[tuple[Node, Node | None]]:
    """The name or the pattern of each parameter, with its default."""
    field = function.node.child_by_field_name
    parameters = []
    for node in parts_of(field("parameters")) or function.node.children_by_field_name("parameter"):
        name = node.child_by_field_name("name") or node.child_by_field_name("pattern") or node
        if node.type == "typed_parameter":
            name = node.named_children[0]
        if not node.type.endswith("separator"):
            parameters.append((name, node.child_by_field_name("value")))
    return parameters
