"""Turns what a program does, an `Invocation`, into actions, and follows what it runs."""

import posixpath
import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from curt.actions.action import Action, Source, Trait, Word
from curt.actions.shell.builtins import BUILTINS, Builtin, change_folder, with_options
from curt.actions.shell.code import Code, CodeFinder, script_in
from curt.actions.shell.commands import Elsewhere, Invocation, invoke, program_name
from curt.actions.shell.expand import joined
from curt.actions.shell.flow import SILENCE, UNSEEN, Flow, Machine, Outcome, Stream
from curt.actions.shell.paths import ELSEWHERE, locate
from curt.actions.shell.printed import PRINTERS, Surroundings
from curt.actions.shell.programs.table import syntax_of
from curt.actions.shell.state import (
    ARGUMENTS,
    FOLDER,
    NOTHING,
    NOWHERE,
    Origin,
    Positions,
    State,
    Value,
    unknown,
)
from curt.model.calls import patched_files
from curt.model.site import Site

if TYPE_CHECKING:
    from curt.actions.shell.interpret import Interpreter

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"})
_SOURCING = frozenset({"source", "."})
_READING_SHELL = _SHELLS | _SOURCING | {"eval"}
_SAME_SHELL = frozenset({"builtin", "command", "time", "noglob", "nocorrect"})  # no new process
_RESERVED = frozenset({"{", "if", "for", "while", "until", "case"})  # a wrapper cannot run these
_STDIN = ("-", "/dev/stdin")


def run_program(
    shell: "Interpreter",
    words: Sequence[Word],
    origin: Origin,
    state: State,
    flow: Flow,
    is_only_name: bool = False,
) -> Outcome:
    """Add the actions of one run of a program. `origin` is where its words' text came from.

    With `is_only_name` the program is a script, which the command that runs it follows itself.
    """
    program = words[0]
    is_unknown = program.computed and "\0" in program.outline("\0").rpartition("/")[2]
    if is_unknown or program.is_glob or program.text in _RESERVED:
        code = origin.sources | shell.action_list.writers(program, state, flow)
        opaque = shell.action_list.opaque(joined(words).text, flow, code)
        fed = opaque | code | flow.stdin.origin.sources
        return Outcome.of(state, opaque, Stream(origin=Origin(fed, opaque)))
    return _Run(shell, words, origin, state, flow).outcome(is_only_name)


class _Run:
    """One run of a known program."""

    def __init__(
        self, shell: "Interpreter", words: Sequence[Word], origin: Origin, state: State, flow: Flow
    ) -> None:
        self._shell = shell
        self._action_list = shell.action_list
        self._words = words
        self._origin = origin
        self._flow = flow
        self._site = shell.action_list.site_of(flow)
        stdin = flow.stdin
        text = stdin.text.text if stdin.text else None
        self._invocation = invoke(_as_looked_up(words, self._site), text, stdin.listed)
        self._program = self._invocation.command.program
        self._shell_state = state  # the state of the shell that runs it
        for folder in self._invocation.folders:
            state = change_folder(state, [folder], self._site)
        self._state = state  # the same, in the folder where the program works

    def outcome(self, is_only_name: bool) -> Outcome:
        invocation, action_list, program = self._invocation, self._action_list, self._program
        first = len(action_list.actions)
        has_files = invocation.files or invocation.remote_files or program == "apply_patch"
        runs_code = _runs_code(invocation)
        # A program reads before it acts: `curl -d @.env` has the secret when it uses the network.
        reads = self._add_files(reading=True) if has_files else []
        read = action_list.origin_of(reads) if reads else NOWHERE
        inputs = self._origin.sources | self._flow.stdin.origin.sources | read.sources
        code = self._code_sources() if runs_code or "/" in self._words[0].text else NOTHING
        position = self._add_command(inputs, code)
        for host, written in invocation.hosts.items():
            action_list.host(host, written, self._flow, by=position)
        output = self._output(position, inputs | code, read)
        if program == "cat" and len(self._words) == 2:
            output = replace(output, file=action_list.only_path(reads))
        if has_files:
            self._add_changes(position, output.origin.sources, reads)
        proved = frozenset(range(first, len(action_list.actions)))

        outcome = Outcome(self._shell_state, self._shell_state, proved, output)
        if program in BUILTINS:
            is_folder = partial(action_list.is_folder, site=self._site)
            arguments = self._words[1:]
            use = Builtin(
                program, arguments, self._shell_state, self._flow, self._site, output, is_folder
            )
            outcome = BUILTINS[program](use)
            outcome.proved = proved
        elif program == "eval":
            self._eval(position, outcome)
        elif runs_code:
            self._run_others(position, outcome)
        if not is_only_name and (finder := self._code_finder()):
            self._follow(finder, position, outcome)
        return outcome

    # The command and its files

    def _add_command(self, inputs: Positions, code: Positions) -> int:
        invocation, state = self._invocation, self._state
        folders = state.variables[FOLDER].choices
        folder = folders[0][0]
        action = Action("command", ("shell",), None, invocation.command)
        if invocation.command.words[0] != self._words[0]:
            action.command = replace(invocation.command, words=list(self._words))
        action.by = self._flow.by
        action.fed_by = code or inputs
        if len(folders) == 1 and not folder.computed:
            action.folder = folder.text
        if state.if_cd_failed:
            action.if_cd_failed = tuple(earlier.text for earlier in state.if_cd_failed)
        if state.exported:
            action.environment = state.environment()
        if invocation.statements:
            action.statements = tuple(invocation.statements)
        if code:
            action.traits = frozenset({Trait.RUNS_INPUT})
        if self._program == "apply_patch":
            action.names = ("shell", "apply_patch")
        return self._action_list.add(action, self._flow, self._flow.machine)

    def _code_sources(self) -> Positions:
        """The actions that produced the code which this command runs."""
        invocation, code = self._invocation, NOTHING
        if invocation.runs_stdin or invocation.interprets_stdin or self._sources_stdin():
            code |= self._flow.stdin.origin.sources
        given = [*invocation.interprets, *self._script_files()]
        if "/" in self._words[0].text:
            code |= self._action_list.writers(self._words[0], self._shell_state, self._flow)
        for word in given:
            code |= self._action_list.writers(word, self._state, self._flow)
        if invocation.script:
            given.append(invocation.script)
        if self._program == "eval" or any(word.computed for word in given):
            code |= self._origin.sources
        return code

    def _script_files(self) -> list[Word]:
        if self._program not in _SHELLS and self._program not in _SOURCING:
            return []
        return [word for op, word in self._invocation.files[:1] if op == "read"]

    def _sources_stdin(self) -> bool:
        return self._program in _SOURCING and any(word.text in _STDIN for word in self._words[1:2])

    def _add_files(self, reading: bool) -> list[int]:
        invocation, action_list, flow = self._invocation, self._action_list, self._flow
        added: list[int] = []
        overwrites = set(invocation.overwrites)
        for op, word in invocation.files:
            if (op == "read") == reading:
                files = action_list.files(op, word, self._state, flow)
                if op == "write" and word in overwrites and word.text not in self._state.missing:
                    action_list.mark(files, Trait.OVERWRITE)
                added += files
        for op, host, word in invocation.remote_files:
            if (op == "read") == reading:
                path = locate(word, Word(ELSEWHERE.home), ELSEWHERE)
                added.append(action_list.file(op, path, word.text, flow, Machine(host)))
        return added

    def _add_changes(self, position: int, sources: Positions, reads: list[int]) -> None:
        """Add the files that the command writes or deletes, and tie all of its files to it."""
        actions, stdin = self._action_list.actions, self._flow.stdin.text
        changes = self._add_files(reading=False)
        # `mv` carries over what an earlier command wrote.
        sources = sources.union(*[actions[at].fed_by for at in changes])
        for at in changes:
            if (actions[at].op or actions[at].remote_op) == "write":
                actions[at].fed_by = sources
                if self._program in ("tee", "sponge") and stdin and stdin.text:
                    actions[at].added = (stdin.text,)
        if self._program == "apply_patch":
            changes += self._add_patch(self._words[1] if self._words[1:] else stdin)
        for at in (*reads, *changes):
            actions[at].by = position

    def _add_patch(self, patch: Word | None) -> list[int]:
        action_list, added = self._action_list, []
        for file in patched_files(patch.text if patch else ""):
            for at in action_list.files(file.op, Word(file.path), self._state, self._flow):
                action_list.actions[at].added = tuple(filter(None, file.added))
                if file.overwrites:
                    action_list.mark([at], Trait.OVERWRITE)
                if file.moved_to:
                    new = action_list.paths(Word(file.moved_to), self._state, self._flow)
                    action_list.actions[at].moved_to = new[0].text
                action_list.actions[at].removed = tuple(filter(None, file.removed))
                added.append(at)
        return added or action_list.files("write", unknown("(a patch)"), self._state, self._flow)

    def _output(self, position: int, inputs: Positions, read: Origin) -> Stream:
        invocation, stdin = self._invocation, self._flow.stdin
        visible = frozenset({position})
        sources = inputs | visible
        if invocation.prints_files:
            visible |= read.visible
        if invocation.prints_stdin:
            visible |= stdin.origin.visible
        if self._origin.visible and self._prints_arguments():
            visible |= self._origin.visible
        text = None
        if printer := PRINTERS.get(self._program):
            text = printer(self._words[1:], Surroundings(self._state, self._site, stdin))
        listed = None if invocation.lists is None or invocation.folders else tuple(invocation.lists)
        return Stream(text, Origin(sources, visible), listed)

    def _prints_arguments(self) -> bool:
        if self._invocation.prints_files:
            return any(word.text.startswith("<(") for word in self._words)
        return self._program in ("echo", "printf")

    # What it runs

    def _eval(self, position: int, outcome: Outcome) -> None:
        line, flow = joined(self._words[1:]), replace(self._flow, by=position)
        if line.computed:
            outcome.proved |= self._action_list.opaque(line.text, flow, self._origin.sources)
        if not line.is_unknown:
            inner = self._shell.script(line.text, self._shell_state, flow)
            outcome.ok, outcome.failed = inner.ok, inner.failed
            self._include_inner([inner], outcome)

    def _run_others(self, position: int, outcome: Outcome) -> None:
        invocation = self._invocation
        runs_stdin = invocation.runs_stdin or self._sources_stdin()
        files = self._script_files()
        action_list, shell, stdin = self._action_list, self._shell, self._flow.stdin
        state, flow = self._inner_context(position)
        if files and files[0].text.startswith("<("):
            outcome.proved |= action_list.opaque(
                files[0].text, flow, self._origin.sources, is_piped=True
            )
        for code in invocation.opaque:
            outcome.proved |= action_list.opaque(code, flow, action_list.actions[position].fed_by)
        if runs_stdin and stdin.is_piped:
            action_list.opaque(f"| {self._program}", flow, stdin.origin.sources, is_piped=True)

        # xargs and its like make words of their stdin.
        origin = self._origin | stdin.origin if invocation.hides_failure else self._origin
        run = partial(run_program, shell, is_only_name=invocation.names_script)
        inner = [
            shell.nested(partial(run, words, origin), state, flow) for words in invocation.inner
        ]
        if inner and self._program in _SAME_SHELL:
            outcome.ok, outcome.failed = inner[0].ok, inner[0].failed
        if inner and self._program == "exec":
            self._flow.process.may_have_exited = True
        if runs_stdin and stdin.text is not None:
            inner.append(self._script(stdin.text, stdin.origin, state, replace(flow, stdin=UNSEEN)))
        elif invocation.script:
            inner.append(self._script(invocation.script, self._origin, state, flow))
        for script in invocation.scripts:
            result = self._script(script, self._origin, state, flow)
            action_list.mark_unproven(result.proved, f"`{self._program}` hid its exit status")
            result.proved = NOTHING
            inner.append(result)
        self._include_inner(inner, outcome)

    def _code_finder(self) -> CodeFinder | None:
        """What finds the script or the task that the command runs, if it may run one."""
        invocation, file = self._invocation, self._flow.stdin.file
        if "/" in self._words[0].text and not invocation.code_finder and not invocation.inner:
            from curt.actions.shell.scripts import executable_in

            return partial(executable_in, self._words[0], tuple(self._words[1:]))
        if file and (invocation.runs_stdin or invocation.interprets_stdin):
            language = (
                invocation.script_language
                if invocation.runs_stdin
                else syntax_of(self._program).program.language
            )
            operands = tuple(word for word in invocation.command.operands if word.text != "-")
            return partial(script_in, Word(file), language, operands)
        return invocation.code_finder

    def _follow(self, finder: CodeFinder, position: int, outcome: Outcome) -> None:
        from curt.actions.shell.inside import follow_inside  # most commands run no script

        state, flow = self._inner_context(position)
        is_on_stdin = self._invocation.runs_stdin or self._invocation.interprets_stdin
        if self._invocation.names_script:  # so that an `except` on the script's name covers it
            actions = self._action_list.actions
            later = (at for at in range(position + 1, len(actions)) if actions[at].command)
            flow = replace(flow, by=next(later, position))
        inner = follow_inside(self._shell, finder, position, state, flow, is_on_stdin)
        if inner and self._program in _SOURCING:
            outcome.ok = outcome.failed = inner[0].state
        self._include_inner(inner, outcome)

    def _include_inner(self, inner: list[Outcome], outcome: Outcome) -> None:
        """Merge the outcomes of what the command ran into its outcome."""
        output = SILENCE
        for result in inner:
            if self._invocation.hides_failure:
                self._action_list.mark_unproven(
                    result.proved, f"`{self._program}` hid its exit status"
                )
            else:
                outcome.proved |= result.proved
            output = output.then(result.output)
        origin = outcome.output.origin | output.origin
        if inner and not self._invocation.hides_failure and not self._invocation.elsewhere:
            is_transparent = self._program in _SAME_SHELL or self._program in _SHELLS
            outcome.output = Stream(output.text if is_transparent else None, origin, output.listed)
        else:
            outcome.output = replace(outcome.output, origin=origin)

    def _script(self, script: Word, origin: Origin, state: State, flow: Flow) -> Outcome:
        """Run a line in a new shell."""
        text = script.text.strip()
        if script.computed:
            is_substitution = re.fullmatch(r"(?s)\$\(.*\)|`.*`", text) is not None
            # An unknown part may hold more commands, but those in sight do run.
            opaque = self._action_list.opaque(
                script.text, flow, origin.sources, is_piped=is_substitution
            )
            if is_substitution or text in script.unknown:
                return Outcome.of(state, opaque, UNSEEN)
        if (language := self._invocation.script_language) != "shell":
            from curt.actions.shell.inside import follow

            return follow(self._shell, Code(script.text, Source(""), language), state, flow)
        state = state.for_new_shell().set(ARGUMENTS, self._arguments(script))
        if self._program in _SHELLS:
            state = with_options(state, self._words[1 : self._index_of(script)])
        flow = replace(flow, is_tested=False, expects_failure=False, call=None)
        return self._shell.process(partial(self._shell.script, script.text), state, flow)

    def _index_of(self, script: Word) -> int:
        return self._words.index(script) if script in self._words else len(self._words)

    def _arguments(self, script: Word) -> Value:
        """The positional parameters of a script. In `sh -c script name a b`, `$1` is `a`."""
        if self._program not in _SHELLS or script not in self._words:
            return Value.of(unknown("$@"))
        return Value.of(*self._words[self._index_of(script) + 2 :], origin=self._origin)

    def _inner_context(self, position: int) -> tuple[State, Flow]:
        """The state and the flow of what this command runs."""
        state, flow = self._state, replace(self._flow, by=position)
        if elsewhere := self._invocation.elsewhere:
            home = Word(ELSEWHERE.home)
            folder = locate(_as_word(elsewhere.folder or "~", self._words), home, ELSEWHERE)
            state = State({FOLDER: Value.of(folder), "HOME": Value.of(home)})
            flow = replace(flow, machine=self._machine(elsewhere))
        for setting in self._invocation.environment:
            name, _, text = setting.partition("=")
            if name.isidentifier():
                state = state.set(name, Value.of(_as_word(text, self._words), origin=self._origin))
                state = replace(state, exported=state.exported | {name})
        return state, flow

    def _machine(self, elsewhere: Elsewhere) -> Machine:
        mounts: list[tuple[str, Word | None]] = []
        for source, target in elsewhere.mounts:
            is_path = source.computed or "/" in source.text or source.text[:1] in (".", "~")
            folder = Surroundings(self._state, self._site, UNSEEN).folder
            path = locate(source, folder, self._site) if is_path else None
            mounts.append((posixpath.normpath(target), path))
        return Machine(elsewhere.host, self._flow.machine, tuple(mounts), elsewhere.is_disposable)


def _as_looked_up(words: Sequence[Word], site: Site) -> Sequence[Word]:
    """The words, with the program's name as the system resolves it.

    zsh runs `rm` for `=rm`, and a disk that ignores case finds it for `RM`.
    """
    written = words[0].text
    name = written.removeprefix("=") or written
    folded = site.fold(name)
    if folded != name and folded not in BUILTINS and syntax_of(program_name(folded)).key:
        name = folded
    return words if name == written else [words[0]._replace(text=name), *words[1:]]


def _runs_code(invocation: Invocation) -> bool:
    """Whether it runs other commands, or code in any language."""
    return bool(
        invocation.inner
        or invocation.script
        or invocation.scripts
        or invocation.opaque
        or invocation.runs_stdin
        or invocation.interprets
        or invocation.interprets_stdin
        or invocation.command.program in _READING_SHELL
    )


def _as_word(text: str, words: Sequence[Word]) -> Word:
    """Text that was cut from one of `words`, with the unknown parts that it kept."""
    parts = tuple(part for word in words for part in word.unknown if part in text)
    return Word(text, computed=bool(parts), unknown=parts)
