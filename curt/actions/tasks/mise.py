"""The commands that `mise` runs for its tasks, from its TOML or from files of their own."""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from msgspec.structs import replace

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code, Files, TextFile
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.tasks.text import (
    TEMPLATE,
    Budget,
    line_of,
    script,
    strings_in,
    text_of,
    unknown,
    unknown_step,
    word_of,
)

_NAMES = ("mise.toml", ".mise.toml", ".config/mise.toml", ".mise/config.toml")
_TASK_FOLDERS = ("mise-tasks", ".mise-tasks", ".mise/tasks", "mise/tasks", ".config/mise/tasks")
# `mise NAME` runs a task, unless it is one of these.
_OWN_COMMANDS = (
    "activate alias backends bin-paths cache completion config current deactivate doctor dr e en"
    " env fmt g generate help i implode install latest link list lock ls ls-remote outdated"
    " plugins prune registry reshim search self-update set settings shell sync t tasks tool trust"
    " u uninstall unset unuse up upgrade use v version w watch where which"
)


def read_mise(found: Invocation, given: Arguments) -> None:
    operands = given.operands
    if operands[:2] == [Word("tasks"), Word("run")]:
        operands = operands[1:]
    if not operands or operands[0].text in _OWN_COMMANDS.split():
        return
    if operands[0].text in ("run", "r"):
        operands = operands[1:]
    words = given.command.words
    start = words.index(operands[0]) if operands else len(words)
    if {"-n", "--dry-run", "-h", "--help"}.isdisjoint(word.text for word in words[:start]):
        found.code_finder = partial(_tasks, words[start:] or [Word("default")])


def _tasks(words: list[Word], files: Files) -> Iterator[Code]:
    file = files.nearest(*_NAMES)
    try:
        run = _Run(file, tomllib.loads(file.text) if file else {}, files)
    except (ValueError, RecursionError):
        return  # mise refuses the file too
    calls: list[list[Word]] = [[]]
    for word in words:
        if word.text == ":::":
            calls.append([])
        elif word.text != "--":
            calls[-1].append(word)
    for name, *arguments in filter(None, calls):
        yield from run.named(name.text, arguments, depth=0)


class _Run:
    """One run of mise, in which a task runs once for each set of arguments."""

    def __init__(self, file: TextFile | None, config: dict[str, Any], files: Files) -> None:
        self._file = file
        self._config = config
        self._files = files
        self._root = files.folder or "."
        if file:
            self._root = re.sub(r"/\.(config|mise)$", "", posixpath.dirname(file.path))
        self._tasks = {
            name: task if isinstance(task, dict) else {"run": task}
            for name, task in _table(config, "tasks").items()
        }
        self._started: set[tuple[str | Word, ...]] = set()
        self._budget = Budget()

    def named(self, pattern: str, arguments: Sequence[Word], depth: int) -> Iterator[Code]:
        """The tasks that have this name or alias, or that fit this pattern."""
        self._budget.spend(depth, steps=len(self._tasks))
        if (pattern, *arguments) in self._started:
            return
        self._started.add((pattern, *arguments))
        names = [
            name
            for name, task in self._tasks.items()
            if fnmatchcase(name, pattern) or pattern in strings_in(task.get("alias"))
        ]
        if pattern in names:
            yield from self._from_toml(pattern, arguments, depth)
        elif names:
            for name in names:
                yield from self.named(name, arguments, depth + 1)
        else:
            paths = [f"{folder}/{pattern.replace(':', '/')}" for folder in _TASK_FOLDERS]
            yield from self._from_file(pattern, paths, arguments, depth)

    def _each(self, calls: object, depth: int) -> Iterator[Code]:
        """The tasks in a list such as `depends`, where arguments may follow a name."""
        for call in calls if isinstance(calls, list) else [calls]:
            if isinstance(call, dict):
                yield from self._each(call.get("task") or call.get("tasks"), depth + 1)
            elif isinstance(call, str) and call.strip():
                name, *words = call.split()
                yield from self.named(name, [Word(word) for word in words], depth + 1)

    def _from_toml(self, name: str, arguments: Sequence[Word], depth: int) -> Iterator[Code]:
        task = self._tasks[name]
        yield from self._each(task.get("depends"), depth)
        steps = task.get("run", [])
        steps = steps if isinstance(steps, list) else [steps]
        for at, step in enumerate(steps, 1):
            if isinstance(step, str):
                yield self._step(name, step, arguments if at == len(steps) else ())
            else:
                yield from self._each(step, depth)
        if paths := strings_in(task.get("file")):
            yield from self._from_file(name, paths, arguments, depth)
        yield from self._each(task.get("depends_post"), depth)

    def _step(self, name: str, text: str, arguments: Sequence[Word]) -> Code:
        assert self._file  # the task came from it
        task = self._tasks[name]
        first_line = re.escape(text.partition("\n")[0].partition('"')[0][:80])
        line = line_of(
            self._file, r"^\[tasks", rf"""[."'\s]{re.escape(name)}["'\]\s=]""", first_line
        )
        source = Source(self._file.path, line, name)
        if "usage" in task or re.search(r"\{\{\s*arg\(", text):
            text = self._fill_in(text, list(arguments))
        else:
            text = self._fill_in(text, []).rstrip()
            text += ' "$@"' if arguments and not text.startswith("#!") else ""
        if shell := "".join(strings_in(task.get("shell"))):
            text = f"#!/usr/bin/env {shell}\n{text}"
            source = source._replace(line=line - 1)
        code = script(text, source)
        settings = _table(self._config, "env") | _table(task, "env")
        folder = self._fill_in("".join(strings_in(task.get("dir"))), [])
        return replace(
            code,
            options=code.options if text.startswith("#!") else (Word("-e"),),
            arguments=tuple(arguments),
            folder=posixpath.join(self._root, folder),
            environment=tuple(
                (key, word_of(self._fill_in(value, [])))
                for key, value in settings.items()
                if isinstance(value, str)
            ),
        )

    def _from_file(
        self, name: str, paths: list[str], arguments: Sequence[Word], depth: int
    ) -> Iterator[Code]:
        file = self._files.read(*(posixpath.join(self._root, path) for path in paths))
        if file is None:
            if self._file:
                yield unknown_step(name, Source(self._file.path, task=name))
            return
        for listed in re.findall(r"(?m)^(?:#|//) ?\[?MISE\]? depends ?= ?(.*)", file.text):
            yield from self._each(re.findall(r"""["']([^"']+)["']""", listed), depth)
        code = script(file.text, Source(file.path, task=name))
        yield replace(code, arguments=tuple(arguments), folder=self._root)

    def _fill_in(self, text: str, arguments: list[Word]) -> str:
        """The text with a value in place of each `{{ template }}`."""

        def filled(found: re.Match[str]) -> str:
            expression = found[1].strip()
            table, _, key = expression.partition(".")
            if expression == "config_root":
                return self._root
            if expression.startswith("arg(") and arguments:
                return text_of(arguments.pop(0))
            value = _table(self._config, table).get(key)
            if isinstance(value, str) and "{{" not in value:
                self._budget.spend(characters=len(value))
                return value
            return unknown(key if table == "env" else "template")

        return re.sub(TEMPLATE, filled, text)


def _table(fields: dict[str, Any], key: str) -> dict[str, Any]:
    value = fields.get(key)
    return value if isinstance(value, dict) else {}
