"""Code that a command spells out, as with `python -c`. What it does, the command itself does."""

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code
from curt.actions.shell.invocation import Invocation
from curt.actions.shell.languages.project import Project, imports_in, is_of_interest
from curt.support import limits


def read_inline(found: Invocation, code: str, language: str, arguments: list[Word]) -> None:
    """Add the files that the code opens or deletes, and the commands that it runs."""
    is_python = language == "python"
    if any(imports_in(code, is_python)):  # the project's modules can be read only later
        found.code_finder = lambda _: [Code(code, Source(""), language, tuple(arguments))]
    if is_of_interest(code):
        _add_effects(found, code, Project(is_python, arguments=arguments))


def _add_effects(found: Invocation, code: str, project: Project) -> None:
    from curt.actions.shell.languages.effects import LineEffect  # these load a parser
    from curt.actions.shell.languages.program import read_program
    from curt.actions.shell.languages.values import quoted

    size = 0  # of the lines of shell found so far
    for effect in read_program(code, "", project).effects:
        if isinstance(effect, LineEffect):
            steps = [f"export {name}={quoted(value)}" for name, value in effect.environment]
            steps += [f"cd {quoted(effect.folder)}"] if effect.folder else []
            found.scripts.append(Word("; ".join([*steps, effect.line])))
            size += len(found.scripts[-1].text)
            if size > limits.COMMAND_CHARACTERS:
                raise limits.too_large("what its inline code runs", limits.COMMAND_CHARACTERS)
        elif effect.use == "print":
            found.prints_files = True
        else:
            found.files.append((effect.op, effect.path))
            if effect.use == "overwrite":
                found.overwrites.append(effect.path)
    found.hides_failure = bool(found.scripts)
