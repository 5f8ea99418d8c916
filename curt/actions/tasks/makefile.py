"""Reads a Makefile into its rules and variables, line by line as GNU make does."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from curt.actions.action import Source
from curt.actions.shell.code import Files, TextFile
from curt.actions.tasks.make_variables import Variable, Variables, find_outside, split_outside
from curt.actions.tasks.text import Budget, has_unknown, logical_lines

_CONDITIONS = ("ifeq", "ifneq", "ifdef", "ifndef")
_INCLUDES = ("include", "-include", "sinclude")
_MOST_FILES = 12
# Settings that may hold secrets, and the lists of headers that a compiler wrote.
_NOT_READ = re.compile(r"(^|/)\.env|\.(env|d|Po|Plo)$")


class Assignment(NamedTuple):
    name: str
    operator: str
    text: str
    modifiers: list[str]  # such as `export`


class Line(NamedTuple):
    """One line of a recipe."""

    text: str
    source: Source
    is_certain: bool  # False under a condition that could not be worked out


class Rule(Struct):
    prerequisites: list[str]
    recipe: list[Line]
    source: Source
    adds_recipe: bool  # it has two colons, so it does not replace an earlier recipe


class _Condition(Struct):
    """An open `ifeq` or the like. None means that it could not be worked out."""

    holds: bool | None  # for the branch that is being read
    has_held: bool | None  # for any branch so far


class Makefile:
    """All that the files read so far have said."""

    def __init__(self, files: Files) -> None:
        self.budget = Budget()
        self.variables = Variables(files, self.budget)
        self.rules: dict[str, list[Rule]] = {}  # by target, which may be a pattern
        self.target_variables: dict[str, list[Assignment]] = defaultdict(list)
        self.exported: set[str] = set()
        self.exports_all = False
        self.first_target = ""
        self._files = files
        self._files_asked_for = 0
        self._conditions: list[_Condition] = []
        self._rule: Rule | None = None  # the one that recipe lines belong to

    def read(self, file: TextFile) -> None:
        self.assign(Assignment("MAKEFILE_LIST", "+=", file.path, []))
        lines = logical_lines(file.text)
        for number, line in lines:
            self.budget.spend()
            source = Source(file.path, number)
            prefix = self.variables.get(".RECIPEPREFIX", {})
            if self._rule and line.startswith(prefix.text[:1] or "\t" if prefix else "\t"):
                self._add_to_recipe(self._rule, line[1:], source)
            elif statement := _without_comment(line):
                self._statement(statement, source, lines)
        self._rule = None

    def assign(self, assignment: Assignment) -> None:
        name = self.variables.expand(assignment.name, {})
        old = self.variables.get(name, {})
        if old and "override" in assignment.modifiers:
            self.variables.set(name, old._replace(is_fixed=False))
        new = self.variables.assigned(name, assignment.operator, assignment.text, {})
        self.variables.set(name, new)
        if "export" in assignment.modifiers:
            self.exported.add(name)

    @property
    def _is_skipping(self) -> bool:
        return any(condition.holds is False for condition in self._conditions)

    def _add_to_recipe(self, rule: Rule, text: str, source: Source) -> None:
        if not self._is_skipping:
            is_certain = all(condition.holds for condition in self._conditions)
            rule.recipe.append(Line(text, source, is_certain))

    def _statement(self, text: str, source: Source, lines: Iterator[tuple[int, str]]) -> None:
        word, rest = _first_word(text)
        if word in (*_CONDITIONS, "else", "endif"):
            self._conditional(word, rest)
            return
        assignment: Assignment | None
        if define := re.fullmatch(r"((?:export |override )*)define\s+([^\s:+?=]+)\s*(\S*)", text):
            modifiers, name, operator = define.groups()
            assignment = Assignment(name, operator or "=", _definition(lines), modifiers.split())
        else:
            assignment = _assignment_in(text)
        if self._is_skipping:
            return
        self._rule = None
        if assignment:
            self.assign(assignment)
        elif word in _INCLUDES:
            for name in self.variables.expand(rest, {}).split():
                for path in (
                    self._files.matching(name) if "*" in name and _is_read(name) else [name]
                ):
                    self._include(path, is_optional=word != "include")
        elif word == "export":
            self.exported.update(self.variables.expand(rest, {}).split())
            self.exports_all |= not rest
        else:
            self._add_rule(text, source)

    def _include(self, name: str, is_optional: bool) -> None:
        if _is_read(name) and self._files_asked_for < _MOST_FILES:
            self._files_asked_for += 1
            if file := self._files.read(name):
                self.read(file)
                return
            if is_optional:
                return
        self.variables.is_complete = False

    def _add_rule(self, text: str, source: Source) -> None:
        targets_text, *after = split_outside(text, ":", 1)
        if not after:
            return
        targets = [target_name(name) for name in self.variables.expand(targets_text, {}).split()]
        head, *recipe = split_outside(after[0].removeprefix(":"), ";", 1)
        if assignment := _assignment_in(head.strip()):
            for target in targets:
                self.target_variables[target].append(assignment)
            return
        needed = split_outside(head, ":")[-1]  # `a.o b.o: %.o: %.c` has a pattern in the middle
        names = self.variables.expand(needed, {}).replace("|", " ").split()
        self._rule = Rule([target_name(name) for name in names], [], source, after[0][:1] == ":")
        if recipe:
            self._add_to_recipe(self._rule, recipe[0], source)
        for target in targets:
            self.rules.setdefault(target, []).append(self._rule)
            is_special = target.startswith(".") and "/" not in target
            if not self.first_target and not is_special and "%" not in target:
                self.first_target = target

    # Conditions. If one cannot be worked out, all of its branches are read.

    def _conditional(self, word: str, rest: str) -> None:
        self.budget.spend(depth=len(self._conditions))
        if word in _CONDITIONS:
            holds = False if self._is_skipping else self._holds(word, rest)
            self._conditions.append(_Condition(holds, holds))
        elif self._conditions:
            earlier = self._conditions.pop().has_held
            if word == "else":
                holds = not earlier and (self._holds(*_first_word(rest)) if rest else True)
                if earlier is None:
                    self._conditions.append(_Condition(False if holds is False else None, None))
                else:
                    self._conditions.append(_Condition(holds, earlier or holds))

    def _holds(self, word: str, text: str) -> bool | None:
        variables = self.variables
        if word in ("ifdef", "ifndef"):
            variable = variables.get(variables.expand(text, {}), {})
            if variable is None and not variables.is_complete:
                return None
            return bool((variable or Variable("")).text) == (word == "ifdef")
        if text.startswith("("):
            sides = split_outside(text[1:-1], ",", 1)
        else:
            sides = [quoted[1:-1] for quoted in re.findall(r""""[^"]*"|'[^']*'""", text)]
        values = [variables.tested(side, {}) for side in sides]
        if len(values) != 2 or any(map(has_unknown, values)) or "$(wildcard" in text:
            return None
        return (values[0] == values[1]) == (word == "ifeq")


def _is_read(included: str) -> bool:
    return not has_unknown(included) and not _NOT_READ.search(included)


def target_name(name: str) -> str:
    return posixpath.normpath(name).replace("\0", ":")


def _assignment_in(text: str) -> Assignment | None:
    """The assignment that this statement is, if it is one."""
    at = next(find_outside(text, ":="), None)
    operator = None if at is None else re.compile(":*=").match(text, at)
    if at is None or operator is None:
        return None
    start = at - 1 if text[at - 1 : at + 1] in ("+=", "?=", "!=") else at
    *modifiers, name = text[:start].split() or [""]
    return Assignment(name, text[start : operator.end()], text[operator.end() :].strip(), modifiers)


def _first_word(text: str) -> tuple[str, str]:
    word = re.split(r"[\s(]", text, maxsplit=1)[0]
    return word, text[len(word) :].strip()


def _without_comment(line: str) -> str:
    """A statement on one line. A colon that is part of a name, `\\:`, becomes a NUL for now."""
    text = " ".join(part.strip() for part in line.split("\\\n"))
    end = next((at for at in find_outside(text, "#") if text[at - 1 : at] != "\\"), None)
    return text[:end].replace("\\#", "#").replace("\\:", "\0").strip()


def _definition(lines: Iterator[tuple[int, str]]) -> str:
    """The lines up to the `endef` that closes a `define`."""
    body, depth = [], 1
    for _, line in lines:
        depth += {"define": 1, "endef": -1}.get(_first_word(line.strip())[0], 0)
        if depth == 0:
            break
        body.append(line)
    return "\n".join(body)
