"""A simple command: expand its words, make its assignments, and run a function or a program."""

from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from curt.actions.action import Word
from curt.actions.shell.expand import Expander, joined
from curt.actions.shell.flow import Flow, Outcome, concatenate
from curt.actions.shell.redirect import Redirections
from curt.actions.shell.run import run_program
from curt.actions.shell.state import NOWHERE, Items, Origin, State, Value, join
from curt.actions.shell.tree import Redirection, Simple

if TYPE_CHECKING:
    from curt.actions.shell.interpret import Interpreter

_LOCALISING = (Word("local"), Word("declare"), Word("typeset"))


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
    """`local x` leaves it unset, unless the function was called as `x=1 f`."""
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
    """`outer` is the state without the command's own assignments, which redirections miss."""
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
    """Run the command that is one of these lines."""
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
                outcomes.append(shell.call(function, arguments, state, flow))
    if len(outcomes) == 1:
        return outcomes[0]
    either = Outcome(join(*(each.ok for each in outcomes)), join(*(e.failed for e in outcomes)))
    for each in outcomes:
        shell.action_list.drop(each.proved, "its words may have been others")
        either.output = either.output.then(each.output.perhaps())
    return either
