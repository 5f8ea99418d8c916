"""Follows a command into the scripts and tasks that it runs."""

import posixpath
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace

from curt.actions.action import Word
from curt.actions.shell.action_list import ActionList
from curt.actions.shell.builtins import change_folder
from curt.actions.shell.code import Code, CodeFinder, TextFile
from curt.actions.shell.flow import Flow, Outcome
from curt.actions.shell.state import ARGUMENTS, NOTHING, State, Value
from curt.model.observations import TEXT

if TYPE_CHECKING:
    from curt.actions.shell.interpret import Interpreter

Follower = Callable[["Interpreter", Code, State, Flow], Outcome]

# The function that follows code in each language. Its module loads on first use.
_FOLLOWERS = {
    "shell": "curt.actions.shell.inside.follow_shell",
}


class CommandFiles:
    """The files as the command at `position` would find them."""

    def __init__(self, action_list: ActionList, position: int, state: State, flow: Flow) -> None:
        self._action_list = action_list
        self._command = action_list.actions[position]
        self._state = state
        self._flow = flow

    def read(self, *names: Word | str) -> TextFile | None:
        for name in names:
            word = Word(name) if isinstance(name, str) else name
            path, *others = self._action_list.paths(word, self._state, self._flow)
            if others or path.computed or path.is_glob or self._flow.machine:
                return None
            found = self._action_list.observer.ask(TEXT, path.text)
            if found.unseen:
                self._command.unseen = f"{path.text} could not be read: {found.unseen}"
            elif found.value is not None:
                return TextFile(path.text, found.value)
        return None

    def nearest(self, *names: str) -> TextFile | None:
        folder = self._command.folder
        while folder:
            if found := self.read(*(posixpath.join(folder, name) for name in names)):
                return found
            if folder in (self._action_list.site.project, posixpath.dirname(folder)):
                break
            folder = posixpath.dirname(folder)
        return None


def follow_inside(
    shell: "Interpreter", finder: CodeFinder, position: int, state: State, flow: Flow
) -> list[Outcome]:
    """Add the actions of each piece of code that the command at `position` runs."""
    outcomes = []
    for code in finder(CommandFiles(shell.action_list, position, state, flow)):
        outcome = follow(shell, code, state, replace(flow, source=code.source))
        if code.may_fail:
            shell.action_list.mark_unproven(outcome.proved, "its failure was ignored")
            outcome.proved = NOTHING
        flow = flow.after(outcome.proved)
        outcomes.append(outcome)
    return outcomes


def follow(shell: "Interpreter", code: Code, state: State, flow: Flow) -> Outcome:
    """Follow one piece of code in a process of its own."""
    if code.folder:
        state = change_folder(state, [Word(code.folder)], shell.action_list.site_of(flow))
    state = state.for_new_shell().set(ARGUMENTS, Value.of(*code.arguments))
    for name, value in code.environment:
        state = replace(state.set(name, Value.of(value)), exported=state.exported | {name})
    module, _, function = _FOLLOWERS[code.language].rpartition(".")
    follower: Follower = getattr(import_module(module), function)
    flow = replace(flow, is_tested=False, expects_failure=False, call=None)
    return shell.process(partial(follower, shell, code), state, flow)


def follow_shell(shell: "Interpreter", code: Code, state: State, flow: Flow) -> Outcome:
    return shell.script(code.text, state, flow)
