"""Reads a justfile into its recipes, variables and settings, and works out its expressions."""

import posixpath
import re
from collections.abc import Mapping

from msgspec import Struct

from curt.actions.action import Source
from curt.actions.shell.code import Files, TextFile
from curt.actions.tasks.text import TEMPLATE, Budget, Outputs, has_unknown, text_of, unknown

_MOST_FILES = 12
_TOKEN = re.compile(
    r"""```.*?```|`[^`]*`|'''.*?'''|'[^']*'|\"\"\".*?\"\"\"|"(?:\\.|[^"\\])*"?|\#[^\n]*"""
    r"|[\w-]+|:=|::|[=!]=|=~|&&|\\\n|\S|\n",
    re.DOTALL,
)
_BODY = re.compile(r"(?:[ \t].*\n|\n)*")
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_OWN_FOLDER = ("justfile_directory", "justfile_dir", "source_directory", "source_dir")

Tokens = list[str]
Scope = Mapping[str, str]  # a recipe's parameters


class Parameter(Struct):
    name: str
    marks: str  # `+` or `*` if it takes all further arguments, and `$` if it is exported
    default: Tokens


class Dependency(Struct):
    name: str
    arguments: list[Tokens]
    is_after: bool  # it stands after `&&`


class Recipe(Struct):
    name: str
    parameters: list[Parameter]
    dependencies: list[Dependency]
    attributes: Tokens
    body: str
    source: Source  # of the body's first line


class Justfile:
    """All that a justfile and its imports say."""

    def __init__(self, file: TextFile, files: Files) -> None:
        self.path = file.path
        self.folder = posixpath.dirname(file.path)
        self.budget = Budget()
        self.outputs = Outputs()
        self.recipes: dict[str, Recipe] = {}
        self.default = ""
        self.aliases: dict[str, str] = {}
        self.modules: dict[str, str] = {}  # each with its path, if one is given
        self.settings: dict[str, Tokens] = {}
        self.variables: dict[str, Tokens] = {}
        self.overrides: dict[str, str] = {}
        self.exported: list[str] = []
        self._files = files
        self._files_read = 0
        self._read(file)

    def is_set(self, setting: str) -> bool:
        return self.settings.get(setting, ["false"]) != ["false"]

    def _read(self, file: TextFile) -> None:
        self._files_read += 1
        text = file.text.replace("\r\n", "\n") + "\n"
        position, line = 0, 1
        attributes: Tokens = []
        while position < len(text):
            self.budget.spend()
            tokens, end = _statement(text, position)
            line += text.count("\n", position, end)
            position = end
            if tokens[:1] == ["["]:
                attributes += tokens
            elif tokens:
                if not self._declare(tokens, file):
                    body = found[0] if (found := _BODY.match(text, position)) else ""
                    self._add_recipe(tokens, attributes, body, Source(file.path, line))
                    position += len(body)
                    line += body.count("\n")
                attributes = []

    def _declare(self, tokens: Tokens, file: TextFile) -> bool:
        """Take in a statement. Returns False if it is the start of a recipe."""
        match [token for token in tokens if token != "?"]:
            case ["alias", name, ":=", target, *_]:
                self.aliases[name] = target
            case ["set", name] | ["set", name, ":=", *_] if name != ":":
                self.settings[name] = tokens[3:]
            case ["export", name, ":=", *value]:
                self.variables[name] = value
                self.exported.append(name)
            case [name, ":=", *value]:
                self.variables[name] = value
            case ["import", path] if path != ":":
                path = posixpath.join(posixpath.dirname(file.path), path[1:-1])
                if self._files_read < _MOST_FILES and (imported := self._files.read(path)):
                    self._read(imported)
            case ["mod", name, *path] if ":" not in tokens:
                self.modules[name] = "".join(path)[1:-1]
            case _:
                return ":" not in tokens
        return True

    def _add_recipe(self, tokens: Tokens, attributes: Tokens, body: str, source: Source) -> None:
        tokens = tokens[1:] if tokens[0] == "@" else tokens
        name, colon = tokens[0], tokens.index(":")
        if "windows" in attributes and not {"unix", "linux", "macos"}.intersection(attributes):
            return
        parameters, dependencies = _parameters(tokens[1:colon]), _dependencies(tokens[colon + 1 :])
        source = source._replace(task=name)
        self.recipes[name] = Recipe(name, parameters, dependencies, attributes, body, source)
        if "default" in attributes or (not self.default and source.path == self.path):
            self.default = name

    # Expressions

    def fill_in(self, text: str, scope: Scope) -> str:
        """The text with a value in place of each `{{ expression }}`."""

        def filled(found: re.Match[str]) -> str:
            return "{{" if found[1] is None else self.value(_TOKEN.findall(found[1]), scope)

        return re.sub(r"\{\{\{\{|" + TEMPLATE, filled, text)

    def value(self, tokens: Tokens, scope: Scope, depth: int = 0) -> str:
        if tokens[:1] == ["if"]:
            return self._chosen(_terms(tokens[1:]), scope, depth + 1)
        text = ""
        for term in _terms(tokens):
            if term != ["+"]:
                text += "/" if term == ["/"] else self._term(term, scope, depth + 1)
        self.budget.spend(depth, len(text))
        return text

    def _chosen(self, terms: list[Tokens], scope: Scope, depth: int) -> str:
        """The value of `a == b { c } else { d }`."""
        self.budget.spend(depth)
        match terms:
            case [left, ["==" | "!=" as operator], right, ["{", *then, _], ["else"], *otherwise]:
                sides = [self.value(side, scope, depth) for side in (left, right)]
                if not any(map(has_unknown, sides)):
                    holds = (sides[0] == sides[1]) == (operator == "==")
                    other = [token for term in otherwise for token in term]
                    return self.value(then if holds else other, scope, depth)
        return unknown("if")

    def _term(self, term: Tokens, scope: Scope, depth: int) -> str:
        self.budget.spend(depth)
        match term:
            case [string] if string[0] in "'\"":
                text = string.strip(string[0]) if string[:3] == string[0] * 3 else string[1:-1]
                return text.replace('\\"', '"') if string[0] == '"' else text
            case [command] if command[0] == "`":
                return self.outputs.of(command.strip("`"))
            case [name] if name in scope:
                return scope[name]
            case [name] if name in self.overrides:
                return self.overrides[name]
            case [name] if name in self.variables:
                return self.value(self.variables[name], {}, depth)
            case ["(" | "{", *inner, _]:
                return self.value(inner, scope, depth)
            case [function, "(", *inner, _]:
                values = [self.value(argument, scope, depth) for argument in _arguments(inner)]
                return self._call(function, values)
        return unknown(term[0])

    def _call(self, function: str, values: list[str]) -> str:
        match function, values:
            case "env" | "env_var" | "env_var_or_default", [name, *default]:
                if inherited := self._files.variable(name):
                    return text_of(inherited)
                return default[0] if default else unknown(name)
            case "home_directory" | "home_dir", []:
                return "${HOME}"
            case "just_executable", []:
                return "just"
            case "justfile", []:
                return self.path
            case "quote", [text]:
                return f'"{text}"'
            case "join", [first, *others]:
                return posixpath.join(first, *others)
        return self.folder if function in _OWN_FOLDER else unknown(function)


def _statement(text: str, start: int) -> tuple[Tokens, int]:
    """The tokens up to the end of a line that is outside brackets, and where they end."""
    tokens: Tokens = []
    depth = 0
    for found in _TOKEN.finditer(text, start):
        token = found[0]
        if token == "\n" and depth <= 0:
            return tokens, found.end()
        if token[0] not in "#\n\\":
            depth += _BRACKETS.get(token, 0)
            tokens.append(token)
    return tokens, len(text)


def _terms(tokens: Tokens) -> list[Tokens]:
    """The tokens, with those in brackets kept together, and with the function that they follow."""
    terms: list[Tokens] = []
    depth = 0
    for token in tokens:
        is_call = token == "(" and terms and terms[-1][-1].isidentifier()
        if depth > 0 or is_call:
            terms[-1].append(token)
        else:
            terms.append([token])
        depth += _BRACKETS.get(token, 0)
    return terms


def _arguments(tokens: Tokens) -> list[Tokens]:
    arguments: list[Tokens] = [[]]
    for term in _terms(tokens):
        if term == [","]:
            arguments.append([])
        else:
            arguments[-1] += term
    return [argument for argument in arguments if argument]


def _parameters(tokens: Tokens) -> list[Parameter]:
    parameters: list[Parameter] = []
    marks = ""
    terms = iter(_terms(tokens))
    for first, *_ in terms:
        if first in ("+", "*", "$"):
            marks += first
        elif first == "=" and parameters:
            parameters[-1].default = next(terms, [])
        else:
            parameters.append(Parameter(first, marks, []))
            marks = ""
    return parameters


def _dependencies(tokens: Tokens) -> list[Dependency]:
    """The recipes in `build (push "main") && notify`."""
    dependencies = []
    is_after = False
    for term in _terms(tokens):
        if term == ["&&"]:
            is_after = True
            continue
        if term[0] != "(":  # a name, which is no function even if a bracket follows it
            dependencies.append(Dependency(term[0], [], is_after))
            term = term[1:]
        if len(term) > 2:
            dependencies.append(Dependency(term[1], _terms(term[2:-1]), is_after))
    return dependencies
