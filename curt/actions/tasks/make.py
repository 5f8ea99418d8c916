"""The commands that `make` runs for its goals.

curt does not compare the times of files, so it takes every target to be out of date.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code, Files
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.tasks.make_variables import Scope, Variable, stem
from curt.actions.tasks.makefile import Line, Makefile, Rule, target_name
from curt.actions.tasks.text import (
    SHELLS,
    has_unknown,
    logical_lines,
    shell_options,
    text_of,
    unknown,
    unknown_step,
    word_of,
)

_NAMES = ("Makefile", "makefile", "GNUmakefile")
_ONLY_TELLING = "-n -q -t --just-print --dry-run --recon --question --touch"


def read_make(found: Invocation, given: Arguments) -> None:
    if not given.has("-v -h --version --help"):
        found.code_finder = partial(_recipes, given)


def _recipes(given: Arguments, files: Files) -> Iterator[Code]:
    named = given.values("-f --file --makefile")
    found = list(filter(None, map(files.read, named) if named else [files.read(*_NAMES)]))
    if len(found) < max(len(named), 1):
        return
    makefile = Makefile(files)
    goals, settings = _goals_and_settings(given, files)
    folder = files.folder or unknown("CURDIR")
    for name, text in (("CURDIR", folder), ("PWD", folder), ("MAKECMDGOALS", " ".join(goals))):
        makefile.variables.set(name, Variable(text, is_expanded=True))
    for name, text in settings.items():
        makefile.variables.set(name, Variable(text, is_expanded=True, is_fixed=True))
        makefile.exported.add(name)
    for file in found:
        makefile.read(file)
    default = makefile.variables.tested("$(.DEFAULT_GOAL)", {})
    if not default or has_unknown(default):
        default = makefile.first_target
    run = _Run(makefile, given, list(settings), Source(found[0].path))
    for goal in goals or [default]:
        yield from run.make(goal, {}, depth=0)


def _goals_and_settings(given: Arguments, files: Files) -> tuple[list[str], dict[str, str]]:
    """The command line's targets, and its variables with those of a make that runs this one."""
    goals, settings = [], {}
    for name in (files.variable("MAKEOVERRIDES") or Word("")).text.split():
        if value := files.variable(name):
            settings[name] = text_of(value)
    for word in given.operands:
        name, equals, text = text_of(word).partition("=")
        if equals:
            settings[name.rstrip(":")] = text
        elif not name.isdigit():  # as in `-j 4`
            goals.append(target_name(name))
    return goals, settings


class _Run:
    """One run of make, in which each target is made once."""

    def __init__(
        self, makefile: Makefile, given: Arguments, settings: list[str], source: Source
    ) -> None:
        self._makefile = makefile
        self._variables = makefile.variables
        self._settings = settings  # the names of the variables on the command line
        self._source = source
        self._only_tells = given.has(_ONLY_TELLING)
        self._ignores_errors = given.has("-i --ignore-errors") or ".IGNORE" in makefile.rules
        self._phony = {
            name for rule in makefile.rules.get(".PHONY", []) for name in rule.prerequisites
        }
        self._patterns = [target for target in makefile.rules if "%" in target]
        self._started: set[str] = set()

    def make(self, target: str, inherited: Scope, depth: int) -> Iterator[Code]:
        """The recipes of a target's prerequisites, and then its own."""
        if target in self._started:
            return
        self._started.add(target)
        self._makefile.budget.spend(depth)
        is_file = target not in self._phony and re.search(r"[./]", target) is not None
        rules, part = self._rules_for(target, uses_patterns=depth == 0 or not is_file)
        if not rules and not is_file and not self._only_tells:
            if depth == 0 or has_unknown(target) or not self._variables.is_complete:
                yield unknown_step(target, self._source._replace(task=target))
            return
        scope = dict(inherited)
        for name, operator, text, modifiers in self._makefile.target_variables.get(target, ()):
            scope[name] = self._variables.assigned(name, operator, text, scope)
            if "export" in modifiers:
                self._makefile.exported.add(name)
        with_recipe = [rule for rule in rules if rule.recipe]
        if with_recipe and not with_recipe[-1].adds_recipe:
            with_recipe = with_recipe[-1:]
        # The prerequisites of the rule with the recipe come first.
        listed = [name for rule in (*with_recipe, *rules) for name in rule.prerequisites]
        needed = list(dict.fromkeys(name.replace("%", part, 1) for name in listed))
        for name in needed:
            yield from self.make(name, scope, depth + 1)
        scope |= _automatic(target, needed, part)
        for rule in with_recipe:
            for code in self._commands(rule, target, scope):
                if not is_file or depth == 0:
                    yield code
                elif target not in code.text:  # a line that names the file only makes it afresh
                    yield replace(code, may_fail=True)

    def _rules_for(self, target: str, uses_patterns: bool) -> tuple[list[Rule], str]:
        """A target's rules, and what `%` stands for in them."""
        rules = self._makefile.rules.get(target, [])
        if uses_patterns and target not in self._phony and not any(rule.recipe for rule in rules):
            self._makefile.budget.spend(steps=len(self._patterns))
            fitting = [(part, name) for name in self._patterns if (part := stem(name, target))]
            if fitting:
                part, pattern = min(fitting, key=lambda fit: len(fit[0]))
                return [*rules, *self._makefile.rules[pattern]], part
        return rules, ""

    def _commands(self, rule: Rule, target: str, scope: Scope) -> Iterator[Code]:
        """A recipe as the shells that run it: one for each line, or one for all."""
        shell = self._variables.expand("$(SHELL)", scope).split()
        if not any(has_unknown(word) or posixpath.basename(word) in SHELLS for word in shell):
            yield unknown_step("SHELL", rule.source._replace(task=target))
            return
        steps = [code for line in rule.recipe for code in self._steps(line, target, scope)]
        if ".ONESHELL" in self._makefile.rules and steps:
            steps = [replace(steps[0], text="\n".join(step.text for step in steps))]
        options = shell_options([*shell, *self._variables.tested("$(.SHELLFLAGS)", scope).split()])
        for step in steps:
            text = self._variables.outputs.before(step.text)
            yield replace(
                step, text=text, options=options, environment=self._environment(text, scope)
            )

    def _steps(self, line: Line, target: str, scope: Scope) -> Iterator[Code]:
        """What one line of a recipe expands to, which is several lines if it uses a `define`."""
        expanded = self._variables.expand(line.text.replace("\\\n\t", "\\\n"), scope)
        for _, text in logical_lines(expanded.replace("\0", "\\:")):
            command = text.lstrip("@+- \t")
            marks = text[: len(text) - len(command)]
            # An unknown variable before a program, as in `$(Q)rm`, is there to hold an `@`.
            command = re.sub(r"^\$\{\w+:\?\}(?=[a-z]+ )", "", command)
            if command and not command.startswith("#") and ("+" in marks or not self._only_tells):
                may_fail = "-" in marks or self._ignores_errors or not line.is_certain
                yield Code(command, line.source._replace(task=target), may_fail=may_fail)

    def _environment(self, command: str, scope: Scope) -> tuple[tuple[str, Word], ...]:
        """The variables that make exports. Of a bare `export`, only those that the command uses."""
        names = set(self._makefile.exported)
        if self._makefile.exports_all:
            names.update(re.findall(r"\$\{?(\w+)", command))
        environment = []
        for name in sorted(names):
            if name.isidentifier() and self._variables.get(name, scope):
                text = self._variables.expand(f"$({name})", scope)
                environment.append((name, word_of(text)))
        if self._settings:  # this is how a make that it runs learns of them
            environment.append(("MAKEOVERRIDES", Word(" ".join(self._settings))))
        return tuple(environment)


def _automatic(target: str, needed: list[str], part: str) -> Scope:
    """`$@` and the other variables that make sets for a recipe."""
    values = dict.fromkeys("^+?", " ".join(needed))
    values |= {"@": target, "<": "".join(needed[:1]), "*": part or unknown("stem")}
    values |= {"@D": posixpath.dirname(target) or ".", "@F": posixpath.basename(target)}
    return {name: Variable(text, is_expanded=True) for name, text in values.items()}
