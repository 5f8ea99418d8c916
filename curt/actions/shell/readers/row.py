"""The effects that a row of the table states, and ways to run what a reader finds."""

import re
from collections.abc import Sequence

from curt.actions.action import Word
from curt.actions.shell.invocation import Arguments, Invocation, program_name
from curt.actions.shell.readers.derive import copies, derived, joined

STDIN = ("-", "/dev/stdin", "/dev/fd/0")
STDOUT = ("-", "/dev/stdout", "/dev/stderr", "/dev/tty")


def apply_row(found: Invocation, given: Arguments) -> None:
    """Add the effects that the program's row states."""
    program = given.program
    if given.settings:
        _apply_options(found, given)
    if given.syntax.roles:
        _apply_operands(found, given)
    if given.rest:
        _run_rest(found, given)
    if given.assignments:
        found.environment += [word.text for word in given.assignments]
    if program.prints or found.files:
        _apply_output(found, given)
    found.runs_stdin = program.opens_shell and not found.inner and not found.script
    # A tool that has no row is only guessed to be a wrapper, so its success proves nothing.
    is_guess = bool(given.rest) and not given.syntax.key
    found.hides_failure = program.hides_failure or is_guess


def _apply_options(found: Invocation, given: Arguments) -> None:
    for _, field, value in given.settings:
        match field:
            case "reads":
                found.files.append(("read", value))
            case "reads_marked":
                if marked := re.match(r"(?:@|[\w.\[\]-]+=[@<])([^;]+)", value.text):
                    found.files.append(("read", derived(marked[1], value)))
            case "writes":
                _overwrite(found, given, value)
            case "chdir":
                found.folders.append(value)
            case "env" if "=" in value.text:
                found.environment.append(value.text)
            case "inline":
                add_script(found, value)


def _apply_operands(found: Invocation, given: Arguments) -> None:
    for role, word in given.operands_by_role():
        match role:
            case "read":
                found.files.append(("read", word))
                if given.has(given.program.in_place):
                    found.files.append(("write", word))
            case "write":
                found.files.append(("write", word))
            case "delete":
                found.files.append(("delete", word))
            case "overwrite":
                _overwrite(found, given, word)
            case "into":
                for copy in copies(given.operands[:-1], word):
                    _overwrite(found, given, copy)
            case "inline":
                add_script(found, word)


def _overwrite(found: Invocation, given: Arguments, file: Word) -> None:
    found.files.append(("write", file))
    if not file.is_glob and not given.has(given.program.keeps):
        found.overwrites.append(file)


def _run_rest(found: Invocation, given: Arguments) -> None:
    first, *arguments = given.rest
    roles = given.syntax.roles
    if "line" in roles:
        run_line(found, given.rest)
    elif "package" in roles:
        scope, slash, name = first.text.rpartition("/")
        name = re.split("@|==", name)[0] or name
        found.inner.append([derived(scope + slash + name, first), *arguments])
    elif "script" in roles and not given.values_in("module"):
        run_file(found, given.rest)
    else:
        found.inner.append(given.rest)


def _apply_output(found: Invocation, given: Arguments) -> None:
    """Work out whether the program's output shows the text of its files, or of stdin."""
    program = given.program
    read = [word.text for op, word in found.files if op == "read"]
    written = [word.text for op, word in found.files if op == "write"]
    is_tee = given.syntax.roles == ["overwrite..."]
    if written and not is_tee:
        prints = any(name in STDOUT for name in written) and (program.prints or written != ["-"])
    else:
        prints = program.prints
    if prints and not given.has(program.quiet):
        found.prints_files = bool(read)
        found.prints_stdin = program.prints and (not read or any(name in STDIN for name in read))
    if program.filters and not read and found.prints_stdin and given.listed is not None:
        found.lists = list(given.listed)


# Ways to run things


def add_script(found: Invocation, line: Word) -> None:
    if found.script is None:
        found.script = line
    else:
        found.scripts.append(line)


def run_line(found: Invocation, words: Sequence[Word]) -> None:
    """Run words that are joined and given to a shell."""
    is_plain = not any(re.search(r"""[\s;&|<>'"]""", word.text) for word in words)
    if is_plain and any(word.computed for word in words) and "=" not in words[0].text:
        # As words, so that a computed one does not hide the whole line. Their quotes are gone.
        found.inner.append([word._replace(has_quoted_tilde=False) for word in words])
    else:
        add_script(found, joined(words))


def run_file(found: Invocation, words: Sequence[Word]) -> None:
    """Run a script as a separate command, so that rules can match it by name."""
    script = words[0]
    is_named = re.fullmatch(r"\w[\w.+-]*", program_name(script.text))
    is_substitution = script.computed and script.text.endswith((")", "`"))
    if is_named and not is_substitution and not script.is_glob and script.text not in STDIN:
        found.inner.append(list(words))
        found.names_script = True
