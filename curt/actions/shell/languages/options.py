"""What a program makes of its command line, through argparse, click, typer and Node's parsers."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from curt.actions.shell.languages.library import NOT_MODELLED
from curt.actions.shell.languages.statements import Walker, parameters_of
from curt.actions.shell.languages.values import (
    UNKNOWN,
    Call,
    Foreign,
    Function,
    Items,
    Record,
    Value,
    is_plain,
    items_of,
    text_of,
)
from curt.support.grammars import source

if TYPE_CHECKING:
    import argparse

_NODE_PARSERS = re.compile(r"util\.parseArgs|minimist|mri|yargs.*\.parse(Sync)?|commander.*\.opts")


class Parser(NamedTuple):
    """An argparse parser, a group of its options, or its subcommands.

    It is a real one. It is given only names and defaults, and never a function of the code's.
    """

    real: Any


class CommandLine:
    """A program's arguments, and the parsers that read them."""

    def __init__(self, code: Walker, arguments: list[str]) -> None:
        self.arguments = arguments
        self._code = code
        self._commands: dict[str, Function] = {}  # of click or typer
        self._groups: list[Function] = []
        self._declared: list[Call] = []  # the options of commander or yargs

    def function_result(self, function: Foreign, call: Call) -> Value:
        """What a function of one of these libraries returns, or NOT_MODELLED."""
        name = function.name
        if name == "argparse.ArgumentParser":
            return Parser(_quiet_parser())
        if name == "typer.Typer()":
            return self.dispatch(None)
        if name == "typer.run" and isinstance(call.get(0), Function):
            return self._run(call.get(0), self.arguments)
        if re.fullmatch(r"(commander|yargs).*\.option", name):
            self._declared.append(call)
        if _NODE_PARSERS.fullmatch(name):
            options = self.options(function.called(call))
            if name == "util.parseArgs":
                return Record({"values": options, "positionals": options.fields["_"]})
            return options
        return NOT_MODELLED

    # argparse

    def parser_method(self, parser: Parser, name: str, call: Call) -> Value:
        import argparse

        # argparse refuses what was not understood here, such as an action of the code's own.
        with suppress(argparse.ArgumentError, AttributeError, LookupError, TypeError, ValueError):
            return self._parser_method(parser.real, name, call)
        return UNKNOWN

    def _parser_method(self, parser: Any, name: str, call: Call) -> Value:
        match name:
            case "add_argument":
                parser.add_argument(*call.arguments, **_settings(call))
            case "add_argument_group" | "add_mutually_exclusive_group":
                return Parser(parser)
            case "add_subparsers":
                return Parser(parser.add_subparsers(dest=call.option("dest") or "subcommand"))
            case "add_parser":
                aliases = filter(is_plain, items_of(call.option("aliases")).values)
                return Parser(parser.add_parser(call.get(0, "name"), aliases=list(aliases)))
            case "set_defaults":
                parser.set_defaults(**call.keywords)
            case "error" | "exit":
                self._code.jump = "exit"
            case "parse_args" | "parse_known_args":
                given = call.get(0, "args")
                words = self.arguments if given is None else map(text_of, items_of(given).values)
                options = self._parse(parser, list(words))
                return options if name == "parse_args" else Items([options, UNKNOWN])
        return UNKNOWN

    def _parse(self, parser: "argparse.ArgumentParser", words: list[str]) -> Value:
        if "-h" in words or "--help" in words:
            self._code.jump = "exit"
            return UNKNOWN
        options = vars(parser.parse_known_args(words)[0])
        fields = {
            name: Items(value) if isinstance(value, list) else value
            for name, value in options.items()
        }
        return Record(fields, is_exact=False)

    # click and typer

    def add_command(self, function: Function, name: Value, is_group: bool) -> None:
        if is_group:
            self._groups.append(function)
        else:
            own_name = source(function.node.child_by_field_name("name")).replace("_", "-")
            self._commands[name if is_plain(name) else own_name] = function

    def is_command(self, function: Function) -> bool:
        return function in self._groups or function in self._commands.values()

    def dispatch(self, function: Function | None) -> Value:
        """Run a command, or for a group the one that the arguments name."""
        if "--help" in self.arguments:
            return None
        if function and function not in self._groups:
            return self._run(function, self.arguments)
        for at, word in enumerate(self.arguments):
            if word in self._commands:
                return self._run(self._commands[word], self.arguments[at + 1 :])
        if function is None and len(self._commands) == 1:
            return self._run(next(iter(self._commands.values())), self.arguments)
        return None

    def _run(self, function: Function, words: list[str]) -> Value:
        declared: dict[str, Foreign] = {}  # by parameter, the decorator that declares it
        for decorator in function.decorators:
            names = filter(is_plain, decorator.calls[-1].arguments if decorator.calls else [])
            declared |= {_identifier(name.partition("/")[0]): decorator for name in names}
        defaults, positional = {}, []
        for target, given in parameters_of(function):
            name = source(target)
            default = declared.get(name) or (self._code.value(given) if given else _ARGUMENT)
            if isinstance(default, Foreign) and default.calls:
                positional += [name] if default.name.lower().endswith("argument()") else []
                call = default.calls[-1]
                default = (
                    call.get(0, "default") if "typer" in default.name else call.option("default")
                )
                default = False if default is None and call.option("is_flag") else default
            defaults[name] = default
        flags = {name for name, default in defaults.items() if isinstance(default, bool)}
        options, operands = _split(words, flags)
        chosen = defaults | dict(zip(positional, operands, strict=False)) | options
        return self._code.run(function, Call([], chosen))

    # Node's parsers

    def options(self, parser: Foreign) -> Record:
        """The options by their names, also in camel case, with the operands as `_`."""
        defaults: dict[str, Value] = {}
        for call in self._declared:
            if name := re.search(r"(?:^|--)(\w[\w-]*)( [<[])?(?!,)", text_of(call.get(0))):
                is_flag = "--" in name[0] and not name[2]
                defaults[name[1]] = call.get(2, "default") or (False if is_flag else None)
        settings = parser.calls[-1].option("options", "default") if parser.calls else None
        for key, value in settings.fields.items() if isinstance(settings, Record) else ():
            if isinstance(value, Record):
                is_flag = value.fields.get("type") == "boolean"
                value = value.fields.get("default", False if is_flag else None)
            defaults[key] = value
        fields = {_identifier(name): value for name, value in defaults.items()}
        flags = {name for name, value in fields.items() if isinstance(value, bool)}
        options, operands = _split(self.arguments, flags)
        record = Record({"_": Items(list(operands))})
        for key, value in (fields | options).items():
            camel = re.sub("_(.)", lambda letter: letter[1].upper(), key)
            record.fields |= {key.replace("_", "-"): value, camel: value}
        return record

    def for_callback(self, function: Foreign, call: Call, usual: list[Value]) -> list[Value] | None:
        """What a library passes to a callback. None for the handler of another subcommand."""
        if not function.name.startswith(("commander", "yargs")):
            return usual
        calls = function.called(call).steps()[::-1]
        names = [
            text_of(each.get(0)).partition(" ")[0] for name, each in calls if name == "command"
        ]
        if names and names[0] not in (*self.arguments, "$0", "*"):
            return None
        options = self.options(function)
        operands = [word for word in options.fields["_"].values if word not in names]
        return [*operands, options] if function.name.startswith("commander") else [options]


_ARGUMENT = Foreign("typer.Argument()", (Call([UNKNOWN], {}),))


def _identifier(option: str) -> str:
    return option.lstrip("-").replace("-", "_")


def _split(words: list[str], flags: set[str]) -> tuple[dict[str, Value], list[str]]:
    """Sort words into options and operands. An option takes a value unless it is in `flags`."""
    options: dict[str, Value] = {}
    operands, unread = [], words[::-1]
    while unread:
        word = unread.pop()
        option, equals, value = word.partition("=")
        name = _identifier(option)
        if not word.startswith("-"):
            operands.append(word)
        elif name.startswith("no_") and name not in flags:
            options[name.removeprefix("no_")] = False
        elif equals:
            options[name] = {"true": True, "false": False}.get(value, value)
        else:
            has_value = name not in flags and unread and not unread[-1].startswith("-")
            options[name] = unread.pop() if has_value else True
    return options, operands


def _settings(call: Call) -> dict[str, Any]:
    """The settings of `add_argument` that decide its value."""
    import argparse

    kept = ("action", "nargs", "const", "default", "dest")
    settings = {name: call.keywords[name] for name in kept if name in call.keywords}
    action = settings.get("action")
    if isinstance(action, Foreign) and action.name == "argparse.BooleanOptionalAction":
        settings["action"] = argparse.BooleanOptionalAction
    if isinstance(settings.get("default"), Items):
        settings["default"] = list(settings["default"].values)
    if settings.get("nargs") not in (None, "?", "*", "+", 1, 2, 3):
        settings["nargs"] = "*"
    if action in ("help", "version"):  # these would print, and end this process
        settings["action"] = "store_true"
    kind = call.keywords.get("type")
    if isinstance(kind, Foreign) and kind.name in ("int", "float"):
        settings["type"] = lambda text: int(text) if text.isdecimal() else UNKNOWN
    return settings


def _quiet_parser() -> "argparse.ArgumentParser":
    import argparse

    class QuietParser(argparse.ArgumentParser):
        def __init__(self, **_: Any) -> None:
            super().__init__(prog="script", add_help=False)

        def error(self, message: str) -> NoReturn:
            raise ValueError(message)

    return QuietParser()
