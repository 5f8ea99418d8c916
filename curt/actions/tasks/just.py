"""The commands that `just` runs for its recipes.

A recipe with `[confirm]` is followed like any other, since the agent can answer for itself.
"""

import posixpath
import textwrap
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code, Files
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.tasks.justfile import Justfile, Recipe, Scope
from curt.actions.tasks.text import (
    SHELLS,
    logical_lines,
    script,
    shell_options,
    text_of,
    unknown_step,
    word_of,
)

_NAMES = ("justfile", "Justfile", ".justfile")
_ONLY_TELLING = (
    "-n -l -s -h -V -e --dry-run --list --show --summary --dump --evaluate --variables --fmt"
    " --help --version --edit --init --groups --choose --completions"
)


def read_just(found: Invocation, given: Arguments) -> None:
    if not given.has(_ONLY_TELLING):
        found.code_finder = partial(_recipes, given)


def _recipes(given: Arguments, files: Files) -> Iterator[Code]:
    named = given.value("-f --justfile")
    file = files.read(named) if named else files.nearest(*_NAMES)
    if file is None:
        return
    justfile = Justfile(file, files)
    words = [text_of(word) for word in given.command.words]
    for option, name, value in zip(words, words[1:], words[2:], strict=False):
        if option == "--set":
            justfile.overrides[name] = value
    words = [text_of(word) for word in given.operands]
    while words and "=" in words[0]:
        name, _, value = words.pop(0).partition("=")
        justfile.overrides[name] = value
    yield from _Run(justfile, given, files).named(words)


class _Run:
    """One run of just, in which a recipe runs once for each set of arguments."""

    def __init__(self, justfile: Justfile, given: Arguments, files: Files) -> None:
        self._justfile = justfile
        self._given = given
        self._files = files
        self._started: set[tuple[str, ...]] = set()

    def named(self, words: list[str]) -> Iterator[Code]:
        """The recipes that the words name. Each takes as many arguments as it has parameters."""
        justfile = self._justfile
        words = words or [justfile.default]
        while words:
            name, _, inner = words[0].partition("::")
            if name in justfile.modules:
                yield from self._in_module(name, [inner, *words[1:]] if inner else words[1:])
                return
            recipe = justfile.recipes.get(justfile.aliases.get(name, name))
            if recipe is None:
                yield unknown_step(name, Source(justfile.path, task=name))
                return
            takes_all = any(parameter.marks.strip("$") for parameter in recipe.parameters)
            end = len(words) if takes_all else 1 + len(recipe.parameters)
            yield from self._run(recipe, words[1:end], depth=0)
            words = words[end:]

    def _in_module(self, name: str, words: list[str]) -> Iterator[Code]:
        path = self._justfile.modules[name] or name
        names = (path, f"{path}.just", f"{path}/mod.just", f"{path}/justfile")
        file = self._files.read(*(posixpath.join(self._justfile.folder, name) for name in names))
        if file:
            yield from _Run(Justfile(file, self._files), self._given, self._files).named(words)

    def _run(self, recipe: Recipe, arguments: list[str], depth: int) -> Iterator[Code]:
        if (recipe.name, *arguments) in self._started:
            return
        self._started.add((recipe.name, *arguments))
        self._justfile.budget.spend(depth)
        scope: dict[str, str] = {}
        for at, parameter in enumerate(recipe.parameters):
            taken = arguments[at:] if parameter.marks.strip("$") else arguments[at : at + 1]
            if not taken and not parameter.default and "*" not in parameter.marks:
                yield unknown_step(parameter.name, recipe.source)  # just refuses to run it
                return
            default = self._justfile.value(parameter.default, scope)
            scope[parameter.name] = " ".join(taken) if taken else default
        positional = [*arguments, *filter(None, list(scope.values())[len(arguments) :])]
        yield from self._dependencies(recipe, scope, depth, is_after=False)
        for code in self._commands(recipe, scope):
            yield replace(
                code,
                arguments=tuple(map(word_of, positional)),
                folder=self._folder(recipe),
                environment=self._environment(recipe, scope),
            )
        afresh = _Run(self._justfile, self._given, self._files)  # these run even if they have run
        yield from afresh._dependencies(recipe, scope, depth, is_after=True)

    def _dependencies(
        self, recipe: Recipe, scope: Scope, depth: int, is_after: bool
    ) -> Iterator[Code]:
        if self._given.has("--no-deps"):
            return
        for dependency in recipe.dependencies:
            if dependency.is_after != is_after:
                continue
            if needed := self._justfile.recipes.get(dependency.name):
                values = [self._justfile.value(tokens, scope) for tokens in dependency.arguments]
                yield from self._run(needed, values, depth + 1)
            else:
                yield unknown_step(dependency.name, recipe.source)

    def _commands(self, recipe: Recipe, scope: Scope) -> Iterator[Code]:
        """A recipe's body: one script, or a line for each shell."""
        body = self._justfile.fill_in(textwrap.dedent(recipe.body), scope)
        setting = self._justfile.settings.get("shell", [])
        shell = [token[1:-1] for token in setting if token[0] in "'\""] or ["sh", "-cu"]
        if body.startswith("#!") or "script" in recipe.attributes:
            yield script(body, recipe.source)
        elif not any(posixpath.basename(word) in SHELLS for word in shell):
            yield unknown_step("shell", recipe.source)
        else:
            for number, line in logical_lines(body):
                command = line.lstrip("@- \t")
                if command and not command.startswith("#"):
                    source = recipe.source._replace(line=recipe.source.line + number - 1)
                    may_fail = "-" in line[: len(line) - len(command)]
                    text = self._justfile.outputs.before(command)
                    yield Code(text, source, may_fail=may_fail, options=shell_options(shell))

    def _folder(self, recipe: Recipe) -> str | None:
        justfile, attributes = self._justfile, recipe.attributes
        if "no-cd" in attributes:
            return None
        if given := self._given.value("-d --working-directory"):
            return given.text
        folders = [justfile.value(justfile.settings.get("working-directory", []), {})]
        if "working-directory" in attributes:
            at = attributes.index("working-directory") + 2
            folders.append(justfile.value(attributes[at : at + 1], {}))
        return posixpath.join(justfile.folder, *folders)

    def _environment(self, recipe: Recipe, scope: Scope) -> tuple[tuple[str, Word], ...]:
        justfile = self._justfile
        if justfile.is_set("export"):
            names = [*justfile.variables, *scope]
        else:
            marked = [parameter.name for parameter in recipe.parameters if "$" in parameter.marks]
            names = [*justfile.exported, *marked]
        return tuple((name, word_of(justfile.value([name], scope))) for name in names)
