"""Follows a command into the Python or JavaScript that it runs from the project's files."""

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from curt.actions.action import Trait, Word
from curt.actions.shell.builtins import change_folder
from curt.actions.shell.code import Code, TextFile
from curt.actions.shell.files import CommandFiles
from curt.actions.shell.flow import UNSEEN, Flow, Outcome, Stream
from curt.actions.shell.languages.project import Project, imports_in, is_of_interest, is_readable
from curt.actions.shell.state import ARGUMENTS, State, Value
from curt.errors import LimitError

if TYPE_CHECKING:
    from curt.actions.shell.interpret import Interpreter
    from curt.actions.shell.languages.effects import Effect, FileEffect, LineEffect


_STEPS_A_COMMAND = 10  # steps in a program that take as long as following one command


def follow_program(shell: "Interpreter", code: Code, state: State, flow: Flow) -> Outcome:
    """Add the actions of a script, or of the modules that inline code imports."""
    if code.source.path and not is_readable(code.text):
        raise LimitError(f"{code.source.path} is too large, or minified")
    project = _project(shell, code, state, flow)
    if not _is_worth_parsing(code, project):
        return Outcome.of(state, output=UNSEEN)

    from curt.actions.shell.languages.effects import FileEffect  # these load a parser

    first, output = len(shell.action_list.actions), UNSEEN
    for effect in _effects(shell, code, project):
        inside = replace(flow, source=effect.source, stdin=UNSEEN) if effect.source.path else flow
        if isinstance(effect, FileEffect):
            output = output.then(_add_file(shell, effect, state, inside))
        else:
            output = output.then(_run_line(shell, effect, state, inside))
    added = range(first, len(shell.action_list.actions))
    shell.action_list.mark_unproven(
        added, "the program may have skipped it, or ignored its failure"
    )
    return Outcome.of(state, output=output)


def _project(shell: "Interpreter", code: Code, state: State, flow: Flow) -> Project:
    assert flow.by is not None
    files = CommandFiles(shell.action_list, flow.by, state, flow)
    command = shell.action_list.actions[flow.by]

    def read(*paths: str) -> TextFile | None:
        unseen = command.unseen
        found = next(filter(None, map(files.script, paths)), None)
        command.unseen = unseen  # most imports are of libraries, which are not in the project
        return found

    variables = {
        name: value.choices[0][0]
        for name, value in state.variables.items()
        if name in state.exported and len(value.choices) == 1 and value.choices[0]
    }
    return Project(code.language == "python", code.source.path, code.arguments, variables, read)


def _is_worth_parsing(code: Code, project: Project) -> bool:
    if code.source.path and is_of_interest(code.text):
        return True
    imports = imports_in(code.text, project.is_python)
    return any(project.module(name, code.source.path) for name in imports)


def _effects(shell: "Interpreter", code: Code, project: Project) -> list["Effect"]:
    """What the code does, once each, without what the command is already known to do."""
    from curt.actions.shell.languages.program import read_program

    reading = read_program(code.text, code.source.path, project)
    shell.count_steps(reading.steps // _STEPS_A_COMMAND)
    effects = dict.fromkeys(reading.effects)
    if not code.source.path:
        alone = Project(project.is_python, arguments=code.arguments)
        for effect in read_program(code.text, "", alone).effects:
            effects.pop(effect, None)
    return list(effects)


def _add_file(shell: "Interpreter", effect: "FileEffect", state: State, flow: Flow) -> Stream:
    action_list = shell.action_list
    files = action_list.files(effect.op, effect.path, state, flow)
    for position in files:
        action_list.actions[position].by = flow.by
    if effect.use == "overwrite":
        action_list.mark(files, Trait.OVERWRITE)
    return Stream(origin=action_list.origin_of(files)) if effect.use == "print" else UNSEEN


def _run_line(shell: "Interpreter", effect: "LineEffect", state: State, flow: Flow) -> Stream:
    from curt.actions.shell.languages.values import as_path, unknown_names_in

    # Unlike a shell's unset variable, a value that was not worked out is not taken to be empty.
    state = state.forget(unknown_names_in(effect.line)).set(ARGUMENTS, Value.of())
    if effect.folder:
        state = change_folder(state, [as_path(effect.folder)], shell.action_list.site_of(flow))
    for name, text in effect.environment:
        state = replace(state.set(name, Value.of(Word(text))), exported=state.exported | {name})
    output = shell.process(partial(shell.script, effect.line), state, flow).output
    return output if effect.is_shown else UNSEEN
