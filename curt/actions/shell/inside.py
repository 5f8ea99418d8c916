"""Follows a command into the scripts and tasks that it runs.

What is inside has a budget of its own. Past any limit the command is judged by its words alone,
and is marked `unseen`: a large script is never a reason to deny a call.
"""

from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace

from curt.actions.action import Action, Command, Trait, Word
from curt.actions.shell.builtins import BUILTINS, change_folder, with_options
from curt.actions.shell.code import Code, CodeFinder
from curt.actions.shell.commands import invoke
from curt.actions.shell.files import CommandFiles
from curt.actions.shell.flow import UNSEEN, Flow, FunctionCall, Outcome
from curt.actions.shell.printed import PRINTERS
from curt.actions.shell.programs import packages
from curt.actions.shell.programs.table import names_in, syntax_of
from curt.actions.shell.state import ARGUMENTS, NOTHING, State, Value, join

if TYPE_CHECKING:
    from curt.actions.shell.interpret import Interpreter

Follower = Callable[["Interpreter", Code, State, Flow], Outcome]

# The function that follows code in each language. Its module loads on first use.
_FOLLOWERS = {
    "shell": "curt.actions.shell.inside.follow_shell",
    "powershell": "curt.actions.windows.powershell.follow_powershell",
    "cmd": "curt.actions.windows.cmd.follow_cmd",
    "python": "curt.actions.shell.languages.follow.follow_program",
    "javascript": "curt.actions.shell.languages.follow.follow_program",
}
_OWN_PATH = "BASH_SOURCE"
_RUNNING_PROJECT_CODE = {
    "bun",
    "deno",
    "mise",
    *(name for key in packages.PROGRAMS for name in names_in(key)),
}


def follow_inside(
    shell: "Interpreter",
    finder: CodeFinder,
    position: int,
    state: State,
    flow: Flow,
    is_on_stdin: bool,
) -> list[Outcome]:
    """Add the actions of each piece of code that the command at `position` runs."""
    files = CommandFiles(shell.action_list, position, state, flow)
    if is_on_stdin:  # a file of this machine, wherever it runs
        files = CommandFiles(shell.action_list, position, state, replace(flow, machine=None))
        flow = replace(flow, stdin=UNSEEN)
    actions = shell.action_list.actions
    first = len(actions)
    with shell.inside(position, flow):
        outcomes = _follow_each(shell, finder(files), state, flow)
        if not actions[position].unseen and _is_whole_task(actions[first:]):
            actions[position].traits |= {Trait.TASK_SEEN}
        return outcomes
    return []


def _is_whole_task(inside: list[Action]) -> bool:
    """Whether these are a task's actions, and they show all that it does.

    They do not if it runs an unknown program, code in another language, or a file of statements.
    """
    if not inside or not inside[0].source or not inside[0].source.task:
        return False
    for action in inside:
        if action.unseen or action.op == "read" or action.kind == "host":
            return False
    return all(
        Trait.TASK_SEEN in action.traits or (action.command and _shows_what_it_does(action.command))
        for action in inside
        if action.kind == "command"
    )


def _shows_what_it_does(command: Command) -> bool:
    invocation, syntax = invoke(command.words), syntax_of(command.program)
    if syntax.program.language or any(word.computed for word in command.words):
        return False
    if invocation.inner or invocation.script:  # a wrapper, whose commands are judged in turn
        return True
    is_known = bool(syntax.key) or command.program in BUILTINS or command.program in PRINTERS
    may_run_anything = command.program in _RUNNING_PROJECT_CODE
    return is_known and (not may_run_anything or command.operands[:1] == [Word("publish")])


def _follow_each(
    shell: "Interpreter", pieces: Iterable[Code], state: State, flow: Flow
) -> list[Outcome]:
    outcomes = []
    for code in pieces:
        outcome = follow(shell, code, state, flow)
        if code.may_fail:
            shell.action_list.mark_unproven(outcome.proved, "its failure was ignored")
            outcome.proved = NOTHING
        flow = flow.after(outcome.proved)
        outcomes.append(outcome)
    return outcomes


def follow(shell: "Interpreter", code: Code, state: State, flow: Flow) -> Outcome:
    """Follow one piece of code, in a process of its own unless it is sourced."""
    if code.language not in _FOLLOWERS or code in flow.running:
        return Outcome.of(state, output=UNSEEN)
    shell.count_reading(code.text)
    source = code.source if code.source.path else flow.source
    flow = replace(flow, source=source, running=(*flow.running, code))
    if code.is_sourced:
        return _source(shell, code, state, flow)
    if code.folder:
        state = change_folder(state, [Word(code.folder)], shell.action_list.site_of(flow))
    state = with_options(state.for_new_shell(), code.options)
    state = state.set(ARGUMENTS, Value.of(*code.arguments))
    if code.source.path and not code.source.task:
        path = Value.of(Word(code.source.path))
        state = state.set("0", path).set(_OWN_PATH, path)
    for name, value in code.environment:
        state = replace(state.set(name, Value.of(value)), exported=state.exported | {name})
    module, _, function = _FOLLOWERS[code.language].rpartition(".")
    follower: Follower = getattr(import_module(module), function)
    flow = replace(flow, is_tested=False, expects_failure=False, call=None)
    return shell.process(partial(follower, shell, code), state, flow)


def follow_shell(shell: "Interpreter", code: Code, state: State, flow: Flow) -> Outcome:
    return shell.script(code.text, state, flow, code.source)


def _source(shell: "Interpreter", code: Code, state: State, flow: Flow) -> Outcome:
    """Follow a file in the shell that sources it. As in a function, `return` ends it."""
    own = {_OWN_PATH: Value.of(Word(code.source.path))}
    if code.arguments:
        own[ARGUMENTS] = Value.of(*code.arguments)
    call = FunctionCall(code.source.path, flow.call)
    start = replace(state, variables={**state.variables, **own})
    process = flow.process
    had_exited, exits = process.may_have_exited, len(process.exits)
    outcome = follow_shell(shell, code, start, replace(flow, call=call, loop=None))
    if len(process.exits) == exits or len(flow.running) == 1:  # the call's own line proves as ever
        process.may_have_exited = had_exited
    end = join(outcome.state, *(ending.state for ending in call.returns)).restore(own, state)
    return Outcome.of(end, outcome.proved, outcome.output.perhaps())
