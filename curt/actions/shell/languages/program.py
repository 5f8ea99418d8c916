"""One run of a program: its modules, its environment, and the functions that it calls."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from tree_sitter import Node

from curt.actions.action import Source, Word
from curt.actions.shell.languages import library
from curt.actions.shell.languages.effects import Effect, Effects
from curt.actions.shell.languages.expressions import MEMBERS, parts_of
from curt.actions.shell.languages.library import NOT_MODELLED
from curt.actions.shell.languages.options import CommandLine, Parser
from curt.actions.shell.languages.project import Project
from curt.actions.shell.languages.statements import Walker
from curt.actions.shell.languages.values import (
    UNKNOWN,
    Call,
    Foreign,
    Function,
    Items,
    Maybe,
    OneOf,
    Record,
    Scope,
    Value,
    choices_of,
    is_plain,
    items_of,
    spread,
    text_from,
    text_of,
    unknown_from,
    variable,
    variable_in,
)
from curt.support.grammars import descendants, parse, source

_EXITS = ("sys.exit", "exit", "quit", "os._exit", "process.exit", "Deno.exit")
_LOADERS = ("require", "import", "__import__", "importlib.import_module", "module.createRequire()")
# Other names for the functions of Node's `fs`, and for the globals.
_SPELLINGS = (
    (re.compile(r"^(globalThis|window|builtins)\."), ""),
    (re.compile(r"^(fs-extra|graceful-fs|(zx\.)?fs)(\.promises)?\."), "fs."),
    (re.compile(r"^((fs|child_process|glob|globby|Deno|Bun|execa|rimraf)\.\w+)Sync$"), r"\1"),
)
# Python functions that call the function which they are given, with the arguments after it.
_CALLS_BACK = re.compile(r"(.*\.)?(register|submit|run_sync|to_thread|Thread|Process)")
# JavaScript functions that only keep the function which they are given, for a request or an event.
_KEEPS_CALLBACK = re.compile(
    r"(?!sqlite|fs\.|https?\.get)(.*\.)?"
    r"(on|get|post|put|patch|delete|all|use|route|createServer|serve|addEventListener|task|watch)"
)


class _Import(NamedTuple):
    """An imported name. Its module is read when the name is first used."""

    module: str
    importer: str
    member: str = ""


class Reading(NamedTuple):
    effects: list[Effect]  # in order
    steps: int  # the work that it took


def read_program(text: str, path: str, project: Project) -> Reading:
    """What a program would do. `path` is empty for inline code."""
    program = _Program(path, project)
    with suppress(RecursionError):  # what was found until then still counts
        program.follow_module(text, program.scope)
    return Reading(program.effects.found, program.steps)


class _Program(Walker):
    def __init__(self, path: str, project: Project) -> None:
        super().__init__(project.is_python, Scope(path))
        self._main = self.scope
        self._project = project
        self._modules: dict[str, Record] = {}
        self._place = Source(path)
        self._is_last_call = True  # no further method is called on the result of the call at hand
        self._environment = Record({}, is_exact=False)
        self._command_line = CommandLine(self, list(map(text_from, project.arguments)))
        self.effects = Effects(project, self._environment, self.listed_in)
        arguments = self._command_line.arguments
        script = [path or "-c"] if path or self.is_python else []
        self._globals: dict[str, Value] = {
            "sys.argv": Items([*script, *arguments]),
            "process.argv": Items(["node", *script, *arguments]),
            "Deno.args": Items(arguments),
            "sys.executable": "python",
            "process.execPath": "node",
            "os.environ": self._environment,
            "process.env": self._environment,
        }

    # Modules

    def follow_module(self, text: str, scope: Scope) -> Record:
        is_main, path = scope is self._main, scope.path or "./-"
        module = self._modules[scope.path] = Record(scope.variables, is_exact=False)
        if self.is_python:
            scope.variables |= {"__name__": "__main__" if is_main else path, "__file__": path}
        else:
            folder, exports = posixpath.dirname(path), Record({}, is_exact=False)
            meta = Record(
                {"url": f"file://{path}", "filename": path, "dirname": folder, "dir": folder}
            )
            meta.fields["main"] = is_main
            scope.variables |= {"__filename": path, "__dirname": folder, "import.meta": meta}
            scope.variables["exports"] = exports
            scope.variables["module"] = Record({"exports": exports})
        outer, self.scope = self.scope, scope
        self.value(parse("python" if self.is_python else "typescript", text))
        self.scope = outer
        self.jump = self.jump if is_main else ""
        return module

    def _load(self, name: str, importer: str) -> Value:
        """One of the project's modules, or else a library."""
        file = self._project.module(name, importer)
        if file is None:
            name = name.removeprefix("node:").replace("/", ".").lstrip(".")
            return Foreign(name)
        module = self._modules.get(file.path) or self.follow_module(file.text, Scope(file.path))
        if self.is_python:
            module.base = _Import(name, importer)
            return module
        return self.member(module.fields.get("module"), "exports")

    def _resolve(self, value: Value) -> Value:
        if not isinstance(value, _Import):
            return value
        module = self._load(value.module, value.importer)
        if value.member == "default" and not (
            isinstance(module, Record) and "default" in module.fields
        ):
            return module
        if self.is_python and isinstance(module, Foreign) and value.member:
            inner = self._load(_submodule(value.module, value.member), value.importer)
            if isinstance(inner, Record):  # a package need not have an `__init__.py`
                return inner
        return self.member(module, value.member) if value.member else module

    def module_statement(self, node: Node) -> None:
        if node.type == "export_statement":
            self._export(node)
        elif self.is_python:
            self._import_python(node)
        elif not re.match(r"import\s+type\b", source(node)):
            self._import_javascript(node)

    def _import_python(self, node: Node) -> None:
        package = source(node.child_by_field_name("module_name"))
        if parts_of(node)[-1:] and parts_of(node)[-1].type == "wildcard_import":
            module = self._load(package, self.scope.path)
            fields = module.fields if isinstance(module, Record) else {}
            self.scope.variables.update({name: fields[name] for name in fields if name[:1] != "_"})
        for imported in node.children_by_field_name("name"):
            alias = source(imported.child_by_field_name("alias"))
            name = source(imported.child_by_field_name("name") if alias else imported)
            if package:
                self._bind_import(alias or name, package, name)
            else:
                top = name.partition(".")[0]
                self._bind_import(alias or top, name if alias else top)

    def _import_javascript(self, node: Node) -> None:
        module = self.value(node.child_by_field_name("source"))
        if not is_plain(module):
            return
        if self.scope is self._main:
            self._load(module, self.scope.path)
        for part in descendants(node):
            kind = part.parent.type if part.parent else ""
            if part.type == "import_specifier":
                name, alias = (source(part.child_by_field_name(each)) for each in ("name", "alias"))
                self._bind_import(alias or name, module, name)
            elif part.type == "identifier" and kind != "import_specifier":
                member = "" if kind == "namespace_import" else "default"
                self._bind_import(source(part), module, member)

    def _bind_import(self, name: str, module: str, member: str = "") -> None:
        """Bind an imported name. The main module's imports run at once, for what they may do."""
        value = _Import(module, self.scope.path, member)
        is_main = self.scope is self._main
        self.store(self.scope.variables, name, self._resolve(value) if is_main else value)

    def _export(self, node: Node) -> None:
        field = node.child_by_field_name
        exports = self.lookup("exports")
        declaration, value = (
            field("declaration"),
            self.value(field("declaration") or field("value")),
        )
        if not isinstance(exports, Record):
            return
        exports.base = Record(self.scope.variables, is_exact=False)
        if any(child.type == "default" for child in node.children):
            name = declaration.child_by_field_name("name") if declaration else None
            exports.fields["default"] = self.lookup(source(name)) if name else value
        elif is_plain(module := self.value(field("source"))):
            for part in descendants(node):
                if part.type == "export_specifier":
                    name, alias = map(part.child_by_field_name, ("name", "alias"))
                    imported = _Import(module, self.scope.path, source(name))
                    exports.fields[source(alias or name)] = imported

    # Names

    def lookup(self, name: str) -> Value:
        scope = self.scope.holder(name)
        return self._resolve(scope.variables[name]) if scope else Foreign(name)

    def member(self, owner: Value, name: str) -> Value:
        if owner is self._environment:
            return self._variable(name)
        if isinstance(owner, Record):
            return self._field(owner, name)
        if isinstance(owner, Foreign):
            member = owner.member(name)
            if member.name == "require.main":
                return self._main.variables.get("module")
            if member.name.startswith("yargs") and name == "argv":
                return self._command_line.options(member)
            return self._globals.get(member.name, member)
        if isinstance(owner, str) and name in library.PATH_ATTRIBUTES:
            return library.PATH_ATTRIBUTES[name](owner)
        if isinstance(owner, Items) and name == "length" and owner.is_exact:
            return len(owner.values)
        return unknown_from(owner).member(name)

    def _field(self, record: Record, name: str) -> Value:
        holder: Value = record
        for _ in range(10):
            if not isinstance(holder, Record) or name in holder.fields or holder.base is None:
                break
            holder = holder.base
        if isinstance(holder, _Import):
            return self._load(_submodule(holder.module, name), holder.importer)
        if isinstance(holder, Foreign):
            return holder.member(name)
        if not isinstance(holder, Record) or name not in holder.fields:
            return None if record.is_exact else Foreign(name)
        value, holder.fields[name] = holder.fields[name], UNKNOWN  # imports may form a circle
        value = holder.fields[name] = self._resolve(value)
        if not isinstance(value, Function) or (self.is_python and not holder.is_class):
            return value
        decorators = [decorator.name for decorator in value.decorators]
        if "staticmethod" in decorators:
            return value
        method = replace(value, owner=record)
        return self.run(method, Call([], {})) if "property" in decorators else method

    def _variable(self, name: str) -> Value:
        if name in self._environment.fields:
            return self._environment.fields[name]
        known: Word | None = self._project.variables.get(name)
        if name == "HOME" or known is None:
            return variable(name) if name.isidentifier() else UNKNOWN
        return text_from(known)

    def _variable_or(self, call: Call) -> Value:
        value = self._variable(text_of(call.get(0)))
        default = call.get(1, "default")
        has_default = variable_in(value) and default not in (None, "")
        return library.or_default(value, default) if has_default else value

    # Calls

    def decorate(self, function: Function, decorator: Node) -> None:
        callee = decorator.child_by_field_name("function") or decorator
        if source(callee).endswith((".command", ".group")):
            name = self.value(
                next(iter(parts_of(decorator.child_by_field_name("arguments"))), None)
            )
            self._command_line.add_command(function, name, is_group="group" in source(callee))
        elif isinstance(value := self.value(decorator), Foreign):
            function.decorators += (value,)

    def call_at(self, node: Node, owner: Value, method: str, call: Call) -> Value:
        if self.jump:
            return UNKNOWN
        self._place = Source(self.scope.path, node.start_point.row + 1)
        self._is_last_call = not _is_refined(node)
        return spread(lambda each: self._method(each, method, call), owner)

    def _method(self, owner: Value, name: str, call: Call) -> Value:
        if not name:
            return self.call(owner, call)
        if name == "then" and not self.is_python:
            return self.call(call.get(0), Call([owner], {}))
        if name in ("catch", "finally") and not self.is_python:
            handler = partial(self.call, call.get(0), Call([UNKNOWN], {}))
            self.branch(name == "finally" or Maybe(), handler)
            return owner
        if isinstance(owner, Parser):
            return self._command_line.parser_method(owner, name, call)
        if isinstance(owner, Items):
            return library.list_method(self, owner, name, call)
        if owner is self._environment and name in ("get", "copy", "setdefault"):
            return Record(dict(owner.fields), False) if name == "copy" else self._variable_or(call)
        if isinstance(owner, Record) and name not in owner.fields and owner.base is None:
            result = library.record_method(owner, name, call)
            if result is not NOT_MODELLED:
                return result
        if isinstance(owner, str):
            return self._for_each_choice(partial(self._text_method, owner, name), call)
        return self.call(self.member(owner, name), call)

    def _text_method(self, text: str, name: str, call: Call) -> Value:
        result = library.text_method(self, text, name, call)
        if result is not NOT_MODELLED:
            return result
        if name == "replace" and len(call.arguments) != 1:
            return unknown_from(text)
        function = Foreign(f"Path.{name}")
        return self.call(function, Call([self.narrowed(text), *call.arguments], call.keywords))

    def call(self, function: Value, call: Call) -> Value:
        if isinstance(function, Function):
            if self._command_line.is_command(function) and not call.arguments:
                return self._command_line.dispatch(function)
            return self.run(function, call)
        if isinstance(function, Record) and function.is_class:
            instance = Record({}, is_exact=False, base=function)
            constructor = self._field(instance, "__init__" if self.is_python else "constructor")
            if isinstance(constructor, Function):
                self.run(constructor, call)
            else:
                instance.fields |= call.keywords
            return instance
        if isinstance(function, Foreign):
            result = self._for_each_choice(partial(self._call_library, function), call)
            self._call_back(function, call, result)
            return result
        return (
            spread(partial(self.call, call=call), function)
            if isinstance(function, OneOf)
            else UNKNOWN
        )

    def _for_each_choice(self, function: Callable[[Call], Value], call: Call) -> Value:
        given = call.arguments
        if self.is_out_of_steps:
            given = [choices_of(argument)[0] for argument in given]
        return spread(lambda *chosen: function(Call(list(chosen), call.keywords)), *given)

    def _call_library(self, function: Foreign, call: Call) -> Value:
        self.steps += 3  # the tables take longer than a step does
        name, first = function.name, call.get(0)
        for spelling, usual in _SPELLINGS:
            name = spelling.sub(usual, name)
        if name in _EXITS:
            self.jump = "exit"
            return None
        if name in _LOADERS and is_plain(first):
            return self._load(first, self.scope.path)
        if name in ("os.getenv", "Deno.env.get"):
            return self._variable_or(call)
        if name == "util.promisify":
            return first
        if name == "map" or name.endswith("Executor().map"):
            return library.list_method(self, items_of(call.get(1)), "map", call)
        if library.KIND_TEST.fullmatch(name):
            return Maybe()
        function = replace(function, name=name)
        result = library.function_result(self, name, call)
        if result is NOT_MODELLED:
            result = self._command_line.function_result(function, call)
        if result is NOT_MODELLED:
            result = self.effects.add(function, call, self._place, self._is_last_call)
        return result

    def _call_back(self, function: Foreign, call: Call, result: Value) -> None:
        """Follow the functions that a library is given, if it would call them."""
        if self.is_python:
            if _CALLS_BACK.fullmatch(function.name):
                given = call.option("args")
                arguments = items_of(given).values if given else call.arguments[1:]
                callback = call.get(0, "target")
                if isinstance(callback, Foreign):  # as in `connection.run_sync(metadata.drop_all)`
                    callback = replace(callback, calls=function.calls + callback.calls)
                self.branch(Maybe(), partial(self.call, callback, Call(arguments, {})))
        elif not _KEEPS_CALLBACK.fullmatch(function.name):
            first = UNKNOWN if function.name.startswith("fs") else result
            given = self._command_line.for_callback(function, call, [first, result])
            for callback in call.arguments:
                if isinstance(callback, Function) and given is not None:
                    self.branch(Maybe(), partial(self.run, callback, Call(given, {})))


def _submodule(package: str, name: str) -> str:
    return package + name if package.endswith(".") else f"{package}.{name}"


def _is_refined(call: Node) -> bool:
    """Whether a method that may narrow a query, such as `where`, is called on a call's result."""
    after = call.parent
    if after is None or after.type not in MEMBERS:
        return False
    name = after.child_by_field_name("attribute") or after.child_by_field_name("property")
    return source(name) not in ("execute", "run", "exec", "then", "catch", "returning")
