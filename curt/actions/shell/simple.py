"""Follows a simple command: its words, its assignments, its redirections, and what it calls.

Compound commands use `Redirections` too.
"""

from functools import partial
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from curt.actions.action import Trait, Word
from curt.actions.shell.expand import Expander, joined
from curt.actions.shell.flow import SILENCE, Flow, Outcome, Stream, concatenate
from curt.actions.shell.run import run_program
from curt.actions.shell.state import NOWHERE, Items, Origin, State, Value, join
from curt.actions.shell.tree import Redirection, Simple, Substitution
from curt.model.calls import FileOp

if TYPE_CHECKING:
    from curt.actions.shell.interpret import Interpreter, Step

_LOCALISING = (Word("local"), Word("declare"), Word("typeset"))
_STDOUT = ("1", "/dev/stdout", "/dev/fd/1")
_TERMINAL = ("2", "/dev/stderr", "/dev/fd/2", "/dev/tty")
_OVERWRITING = (">", "&>", ">&")


def run_simple(
    shell: "Interpreter", command: Simple, redirections: list[Redirection], state: State, flow: Flow
) -> Outcome:
    may_assign = command.assignments or command.declared or flow.call
    if command.words and not may_assign and list not in map(type, command.words):
        words = tuple(cast("list[Word]", command.words))  # there is nothing to expand
        if redirections or state.functions:
            return _run(shell, [words], NOWHERE, redirections, state, flow)
        return run_program(shell, words, NOWHERE, state, flow)

    expander = shell.expander(state, flow)
    lines = expander.words(command.words)
    if lines[0] and (command.declared or lines[0][0] in _LOCALISING):
        declared = _declare(command, lines[0], expander, flow)
        lines = [line + declared for line in lines]
    origin, before = expander.origin, expander.state
    for assignment in command.assignments:
        expander.assign(assignment)
    state = expander.state
    if flow.source and not state.is_reached:
        return Outcome.of(state)
    if not any(lines):
        outcome = _run(shell, lines, origin, redirections, state, flow)
        outcome.proved |= expander.proved  # its status is that of its last substitution
        return outcome
    if not command.assignments:
        return _run(shell, lines, origin, redirections, state, flow)

    # Assignments before a command are its environment, and last only as long as it does.
    names = [assignment.name for assignment in command.assignments]
    state = replace(state, exported=state.exported.union(names))
    outcome = _run(shell, lines, origin, redirections, state, flow, before)
    outcome.ok = outcome.ok.restore(names, before)
    outcome.failed = outcome.failed.restore(names, before)
    if any(line and line[0].text in state.functions for line in lines):
        # Unless it is a function that exports them.
        outcome.ok = join(outcome.ok, outcome.ok.forget(names))
        outcome.failed = join(outcome.failed, outcome.failed.forget(names))
    return outcome


def _declare(command: Simple, words: Items, expander: Expander, flow: Flow) -> Items:
    """Make the assignments of `export` and its like, and return them as words."""
    before, values = expander.state, {}
    for assignment in command.declared:  # every value is expanded before any is assigned
        values[assignment.name] = expander.assign(assignment)
        expander.state = expander.state.restore([assignment.name], before)
    declared = tuple(_as_word(name, value) for name, value in values.items())
    if flow.call and words[0] in _LOCALISING and Word("-g") not in words:
        for word in words[1:]:
            if word.text.isidentifier() and word.text not in flow.call.locals:
                values.setdefault(word.text, _bare_local(word.text, before))
        for name in values:
            flow.call.locals.setdefault(name, before)
    expander.state = replace(expander.state, variables={**expander.state.variables, **values})
    return declared


def _bare_local(name: str, state: State) -> Value:
    """The value after `local x`: unset, unless the function was called as `x=1 f`."""
    inherited = state.get(name).choices if name in state.exported else ()
    return Value.one_of(name, [(), *inherited])


def _as_word(name: str, value: Value) -> Word:
    word = concatenate(Word(f"{name}="), joined(value.choices[0]))
    return word._replace(computed=True) if len(value.choices) > 1 else word


def _run(
    shell: "Interpreter",
    lines: list[Items],
    origin: Origin,
    redirections: list[Redirection],
    state: State,
    flow: Flow,
    outer: State | None = None,
) -> Outcome:
    """Run a command with its redirections.

    `outer` is the state before the command's assignments, since redirections do not see those.
    """
    if not redirections:
        return _run_any(shell, lines, origin, state, flow)
    opened = Redirections(shell, redirections, outer or state, flow)
    actions = shell.action_list.actions
    first = len(actions)
    outcome = _run_any(shell, lines, origin, state, opened.flow)
    if lines == [()] and opened.flow.stdin is not flow.stdin:  # `$(<file)`
        outcome.output = opened.flow.stdin
    commands = (at for at in range(first, len(actions)) if actions[at].kind == "command")
    return opened.close(outcome, by=next(commands, None))


def _run_any(
    shell: "Interpreter", lines: list[Items], origin: Origin, state: State, flow: Flow
) -> Outcome:
    """Run each line that the command may expand to, and join the outcomes."""
    outcomes = []
    for words in lines:
        if not words:
            outcomes.append(Outcome.of(state))
            continue
        for function in state.functions.get(words[0].text, (None,)):
            if function is None:
                outcomes.append(run_program(shell, words, origin, state, flow))
            else:
                arguments = Value.of(*words[1:], origin=origin)
                call = partial(shell.call, function, arguments)
                if function.body.source and not flow.source:
                    outcomes.append(_call_sourced(shell, call, words, origin, state, flow))
                else:
                    outcomes.append(call(state, flow))
    if len(outcomes) == 1:
        return outcomes[0]
    either = Outcome.any_of(outcomes)
    for outcome in outcomes:
        shell.action_list.mark_unproven(outcome.proved, "its words may have been others")
        either.output = either.output.then(outcome.output.perhaps())
    return either


def _call_sourced(
    shell: "Interpreter", call: "Step", words: Items, origin: Origin, state: State, flow: Flow
) -> Outcome:
    """Call a function of a sourced file. That is a command of the call, which runs a script."""
    actions, first = shell.action_list.actions, len(shell.action_list.actions)
    named = run_program(shell, words, origin, state, flow)
    position = next(at for at in range(first, len(actions)) if actions[at].kind == "command")
    had_exited = flow.process.may_have_exited
    with shell.inside(position, flow):
        inner = call(state, replace(flow, by=position))
        named = Outcome.of(
            inner.state, named.proved | inner.proved, named.output.then(inner.output)
        )
    flow.process.may_have_exited = had_exited
    return named


class Redirections:
    """The redirections of one command: the files that they open, and where stdin and stdout lead.

    They are opened before the command runs, and closed after it.
    """

    def __init__(
        self, shell: "Interpreter", redirections: list[Redirection], state: State, flow: Flow
    ) -> None:
        self.flow = flow  # for the command, with its stdin redirected
        self._shell = shell
        self._action_list = shell.action_list
        self._state = state
        self._opened: list[int] = []
        self._receivers: list[int] = []  # the files that stdout goes to
        self._consumers: list[Substitution] = []  # each `>(...)` that stdout goes to
        self._stdout = "1"  # where it leads: a descriptor, a device or a file
        self._stderr = "2"
        for redirection in redirections:
            self._open(redirection)

    def close(self, outcome: Outcome, by: int | None) -> Outcome:
        """Send the command's output where it was redirected. `by` is the command's position."""
        output, actions = outcome.output, self._action_list.actions
        for position in self._opened:
            actions[position].by = by
        for position in self._receivers:
            actions[position].fed_by = output.origin.sources
            if output.text and output.text.text:
                actions[position].added = (output.text.text,)
        if self._stdout in _TERMINAL:
            self._action_list.mark(output.origin.visible, Trait.SHOWN)
        passed = output if self._stdout in _STDOUT else SILENCE
        for consumer in self._consumers:
            flow = replace(self.flow, stdin=replace(output, is_piped=True))
            passed = passed.then(self._shell.substitute(flow, consumer, self._state).output)
        return Outcome(outcome.ok, outcome.failed, outcome.proved.union(self._opened), passed)

    def _open(self, redirection: Redirection) -> None:
        operator, target = redirection.operator, redirection.target
        is_stdout = operator[0] == "&" or redirection.descriptor in ("", "1")
        match target:
            case [Substitution(source) as consumer] if source[0] == ">" and is_stdout:
                self._consumers.append(consumer)
                self._stdout = source
                return
            case [Substitution(source) as producer] if source[0] == "<" and operator == "<":
                output = self._shell.substitute(self.flow, producer, self._state).output
                self.flow = replace(self.flow, stdin=replace(output, is_piped=True))
                return
        if isinstance(target, Word):
            words, origin = [target], NOWHERE
        else:
            expander = self._shell.expander(self._state, self.flow)
            if operator.startswith("<<"):
                words = expander.text(target)
            else:
                words = [word for line in expander.words([target]) for word in line]
            origin = expander.origin
        if operator[0] == "<":
            self._open_input(redirection, words, origin)
        else:
            self._open_output(operator, words, is_stdout)

    def _open_input(self, redirection: Redirection, words: list[Word], origin: Origin) -> None:
        operator = redirection.operator
        if operator.startswith("<<"):
            text = words[0] if len(words) == 1 else words[0]._replace(computed=True)
            ending = "\n" if operator == "<<<" else ""
            stdin = Stream(text._replace(text=text.text + ending), origin)
        elif operator == "<&":
            return
        else:
            files = [at for word in words for at in self._files("read", word)]
            path = self._action_list.only_path(files)
            stdin = Stream(origin=self._action_list.origin_of(files), file=path)
            if operator == "<>":
                for word in words:
                    self._files("write", word)
        if redirection.descriptor in ("", "0"):
            self.flow = replace(self.flow, stdin=stdin)

    def _open_output(self, operator: str, words: list[Word], is_stdout: bool) -> None:
        target = words[0].text if words else ""
        is_descriptor = operator == ">&" and (target.rstrip("-").isdecimal() or target == "-")
        files = []
        if not is_descriptor:
            files = [at for word in words for at in self._files("write", word)]
        if operator in _OVERWRITING and target not in self._state.missing:
            self._action_list.mark(files, Trait.OVERWRITE)
        if files:
            target = "a file"
        elif target in _STDOUT:
            target = self._stdout
        elif target in _TERMINAL:
            target = self._stderr
        if is_stdout:
            self._stdout = target
            self._receivers = files or self._receivers
        else:
            self._stderr = target

    def _files(self, op: FileOp, word: Word) -> list[int]:
        files = self._action_list.files(op, word, self._state, self.flow)
        self._opened += files
        if word.text.startswith(("/dev/tcp/", "/dev/udp/")):
            from curt.actions.hosts import hosts_in, socket_path

            for host in hosts_in(word, socket_path):
                self._opened.append(self._action_list.host(host, word.text, self.flow))
        return files
