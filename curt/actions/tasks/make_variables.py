"""A Makefile's variables and functions. What cannot be worked out becomes an unknown value."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from curt.actions.shell.code import Files
from curt.actions.tasks.text import Budget, Outputs, has_unknown, text_of, unknown

_BUILT_IN = {"MAKE": "make", "RM": "rm -f", "CC": "cc", "CXX": "g++", "AR": "ar", "SHELL": "sh"}
_CLOSING = {"(": ")", "{": "}"}


class Variable(NamedTuple):
    text: str
    is_expanded: bool = False  # it was set with `:=`
    is_fixed: bool = False  # it was set on the command line, which the file cannot undo


Scope = Mapping[str, Variable]  # a target's variables, or the arguments of a `call`


class Variables:
    """The variables as they stand at one point in reading a Makefile."""

    def __init__(self, files: Files, budget: Budget) -> None:
        self._files = files
        self._budget = budget
        self._values = {name: Variable(text) for name, text in _BUILT_IN.items()}
        self.outputs = Outputs()
        self._depth = 0
        self._is_testing = False
        self.is_complete = True  # False once a file that may set more could not be read

    def set(self, name: str, variable: Variable) -> None:
        self._values[name] = variable

    def get(self, name: str, scope: Scope) -> Variable | None:
        if found := scope.get(name) or self._values.get(name):
            return found
        inherited = self._files.variable(name)
        return None if inherited is None else Variable(text_of(inherited), is_expanded=True)

    def assigned(self, name: str, operator: str, text: str, scope: Scope) -> Variable:
        """The variable as an assignment would leave it."""
        old = self.get(name, scope)
        if old and (old.is_fixed or operator == "?="):
            return old
        if old and operator == "+=":
            added = self.expand(text, scope) if old.is_expanded else text
            self._budget.spend(characters=len(added))
            return old._replace(text=f"{old.text} {added}".lstrip())
        if operator == "!=":
            return Variable(self.outputs.of(self.expand(text, scope)), is_expanded=True)
        if operator.startswith(":"):
            return Variable(self.expand(text, scope), is_expanded=True)
        return Variable(text)

    def expand(self, text: str, scope: Scope) -> str:
        parts = []
        position = 0
        while (dollar := text.find("$", position)) >= 0:
            parts.append(text[position:dollar])
            position = _end_of_reference(text, dollar)
            reference = text[dollar + 1 : position]
            if reference == "$":
                parts.append("$")
            else:
                inner = reference[1:-1] if reference[:1] in _CLOSING else reference
                parts.append(self._reference(inner, scope))
        return "".join(parts) + text[position:]

    def tested(self, text: str, scope: Scope) -> str:
        """The text as a condition sees it: there, a variable that nothing has set is empty."""
        was_testing, self._is_testing = self._is_testing, self.is_complete
        expanded = self.expand(text, scope)
        self._is_testing = was_testing
        return expanded.strip()

    def _reference(self, text: str, scope: Scope) -> str:
        self._depth += 1
        self._budget.spend(self._depth, len(text))
        if function := re.match(r"([a-z-]+)\s+", text):
            value = self._function(function[1], text[function.end() :], scope)
        else:
            name, _, change = self.expand(text, scope).partition(":")
            value = self._value(name, scope)
            old, equals, new = change.partition("=")
            if equals:
                prefix = "" if "%" in old else "%"
                value = _patsubst(prefix + old, prefix + new, value)
        self._budget.spend(characters=len(value))
        self._depth -= 1
        return value

    def _value(self, name: str, scope: Scope) -> str:
        variable = self.get(name, scope)
        if variable is None:
            return "" if self._is_testing or name.isdigit() else unknown(name)
        return variable.text if variable.is_expanded else self.expand(variable.text, scope)

    def _function(self, name: str, text: str, scope: Scope) -> str:
        count, apply = _FUNCTIONS.get(name, (0, None))
        arguments = split_outside(text, ",", count - 1)
        if apply and len(arguments) == count:
            values = [self.expand(argument, scope) for argument in arguments]
            longest = max(len(value) for value in values[:-1] or [""])
            self._budget.spend(characters=longest * len(values[-1]))
            return apply(*values)
        match name, arguments:
            case "info" | "warning" | "error" | "eval", _:
                return ""
            case "shell", ["pwd"]:
                return self._value("CURDIR", scope)
            case "shell", _:
                return self.outputs.of(self.expand(text, scope))
            case "abspath" | "realpath", [paths]:
                folder = self._value("CURDIR", scope)
                return _each(lambda path: _absolute(folder, path))(self.expand(paths, scope))
            case "call", [function, *values]:
                bound = {str(n): self._bound(value, scope) for n, value in enumerate(values, 1)}
                return self._value(self.expand(function, scope).strip(), {**scope, **bound})
            case "foreach", [variable, items, *body]:
                return " ".join(
                    self.expand(",".join(body), {**scope, variable.strip(): Variable(item, True)})
                    for item in self.expand(items, scope).split()
                )
            case "if", [condition, then, *otherwise] if not has_unknown(
                tested := self.tested(condition, scope)
            ):
                return self.expand(then if tested else ",".join(otherwise), scope)
            case "or", _:
                return next(filter(None, (self.tested(one, scope) for one in arguments)), "")
        return unknown(name)

    def _bound(self, text: str, scope: Scope) -> Variable:
        return Variable(self.expand(text, scope), is_expanded=True)


def _end_of_reference(text: str, dollar: int) -> int:
    """Where the `$x`, `$(...)` or `${...}` that starts at `dollar` ends."""
    opening = text[dollar + 1 : dollar + 2]
    if opening not in _CLOSING:
        return dollar + 2
    depth = 0
    for bracket in re.compile(f"[{opening}{_CLOSING[opening]}]").finditer(text, dollar):
        depth += 1 if bracket[0] == opening else -1
        if depth == 0:
            return bracket.end()
    return len(text)


def find_outside(text: str, characters: str) -> Iterator[int]:
    """The positions of these characters, leaving out those in brackets."""
    depth = 0
    for found in re.finditer(f"[(){{}}{characters}]", text):
        if found[0] in "({":
            depth += 1
        elif found[0] in ")}":
            depth = max(depth - 1, 0)
        elif depth == 0:
            yield found.start()


def split_outside(text: str, separator: str, most_splits: int = -1) -> list[str]:
    """Like `str.split`, but not in brackets."""
    cuts = list(find_outside(text, separator))
    cuts = cuts if most_splits < 0 else cuts[:most_splits]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, None], strict=True)]


def stem(pattern: str, word: str) -> str | None:
    """What `%` stands for if the word fits the pattern, and otherwise None."""
    start, percent, end = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = word.startswith(start) and word[len(start) :].endswith(end)
    return word[len(start) : len(word) - len(end)] if fits else None


# The functions that only work on text


def _each(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda words: " ".join(map(change, words.split()))


def _absolute(folder: str, path: str) -> str:
    return path if has_unknown(path) else posixpath.normpath(posixpath.join(folder, path))


def _patsubst(pattern: str, replacement: str, words: str) -> str:
    def changed(word: str) -> str:
        found = stem(pattern.strip(), word)
        return word if found is None else replacement.strip().replace("%", found, 1)

    return _each(changed)(words)


def _filter(patterns: str, words: str, keeps: bool = True) -> str:
    return " ".join(
        word
        for word in words.split()
        if has_unknown(word)
        or any(stem(pattern, word) is not None for pattern in patterns.split()) == keeps
    )


def _findstring(wanted: str, text: str) -> str:
    if wanted in text:
        return wanted
    return unknown("findstring") if has_unknown(wanted + text) else ""


def _folder_of(path: str) -> str:
    if "/" in path:
        return path[: path.rindex("/") + 1]
    return path + "/" if has_unknown(path) else "./"


# Each function's number of arguments, and what it makes of them.
_FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "subst": (3, lambda old, new, text: text.replace(old, new) if old else text + new),
    "patsubst": (3, _patsubst),
    "filter": (2, _filter),
    "filter-out": (2, lambda patterns, words: _filter(patterns, words, keeps=False)),
    "findstring": (2, _findstring),
    "addprefix": (2, lambda prefix, words: _each(lambda word: prefix.strip() + word)(words)),
    "addsuffix": (2, lambda suffix, words: _each(lambda word: word + suffix.strip())(words)),
    "strip": (1, _each(str)),
    "wildcard": (1, _each(str)),  # the patterns stand for the files that they match
    "sort": (1, lambda words: " ".join(sorted(set(words.split())))),
    "firstword": (1, lambda words: "".join(words.split()[:1])),
    "lastword": (1, lambda words: "".join(words.split()[-1:])),
    "dir": (1, _each(_folder_of)),
    "notdir": (1, _each(posixpath.basename)),
    "basename": (1, _each(lambda path: posixpath.splitext(path)[0])),
}
