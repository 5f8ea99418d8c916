"""Follows the commands that branch and loop: `[[ ]]`, `if`, `case`, `for` and `while`.

Inside a script, which `flow.source` shows, `conditions` rules out the branches that cannot run.
"""

from itertools import islice, product
from typing import TYPE_CHECKING

from msgspec.structs import replace

from curt.actions.action import Word
from curt.actions.shell import builtins, conditions, tree
from curt.actions.shell.flow import SILENCE, Flow, Loop, Outcome
from curt.actions.shell.state import MOST_CHOICES, State, Value, join, unknown, widen

if TYPE_CHECKING:
    from curt.actions.shell.interpret import Interpreter

MOST_ROUNDS = 100
SKIPPED = "it may have been skipped"


def follow_test(shell: "Interpreter", command: tree.Test, state: State, flow: Flow) -> Outcome:
    expander = shell.expander(state, flow)
    if not flow.source:
        return builtins.test(expander.words(command.words)[0], expander.state)
    lines = list(islice(product(*map(expander.text, command.words)), MOST_CHOICES + 1))
    outcome = builtins.test(lines[0], expander.state)
    match command.words, lines:
        case [[tree.Computed()]], [[Word(number, computed=False)]]:
            return outcome.decided(number != "0")
        case [_, *_], _ if len(lines) <= MOST_CHOICES:
            answers = (conditions.holds(line, state) for line in lines)
            return outcome.decided(conditions.agreed(answers))
    return outcome


def _condition(shell: "Interpreter", block: tree.Block, state: State, flow: Flow) -> Outcome:
    return shell.block(block, state, replace(flow, is_tested=True, expects_failure=True))


def follow_if(shell: "Interpreter", command: tree.If, state: State, flow: Flow) -> Outcome:
    ends: list[State] = []
    output = SILENCE
    for condition, body in command.branches:
        tested = _condition(shell, condition, state, flow)
        if flow.source and not ends and not (tested.ok.is_reached and tested.failed.is_reached):
            shell.action_list.mark_unproven(tested.proved, "it was part of an `if`")
            if tested.ok.is_reached:
                return shell.block(body, tested.ok, flow)
            state = tested.failed
            continue
        taken = shell.block(body, tested.ok, flow.after(tested.proved))
        shell.action_list.mark_unproven(tested.proved | taken.proved, "it was part of an `if`")
        ends.append(taken.state)
        output = output.then(tested.output).then(taken.output)
        state = tested.failed
    if flow.source and not ends:
        return shell.block(command.otherwise, state, flow)
    rest = _optional_block(shell, command.otherwise, state, flow)
    return Outcome.of(join(*ends, rest.state), output=output.then(rest.output).perhaps())


def follow_case(shell: "Interpreter", command: tree.Case, state: State, flow: Flow) -> Outcome:
    expander = shell.expander(state, flow)
    subjects = [word for template in command.subject for word in expander.text(template)]
    is_decided = bool(flow.source and subjects) and not command.falls_through
    arms = []
    for templates, body in command.arms:
        patterns = [word for template in templates for word in expander.text(template)]
        fits = [conditions.fits_any(subject, patterns, state) for subject in subjects]
        if not is_decided or any(fit is not False for fit in fits):
            arms.append(body)
        if is_decided:  # a subject that fits here reaches no later arm
            if len(arms) == 1 and fits and all(fits):
                return shell.block(body, expander.state, flow)
            subjects = [word for word, fit in zip(subjects, fits, strict=True) if not fit]
    start = expander.state
    end = start if subjects or not is_decided else start.unreached()
    output = SILENCE
    for body in arms:
        taken = _optional_block(shell, body, end if command.falls_through else start, flow)
        end = join(end, taken.state)
        output = output.then(taken.output)
    return Outcome.of(end, output=output)


def _optional_block(shell: "Interpreter", block: tree.Block, state: State, flow: Flow) -> Outcome:
    """Follow a block that may be skipped, so that success proves none of its actions."""
    outcome = shell.block(block, state, flow)
    shell.action_list.mark_unproven(outcome.proved, SKIPPED)
    return Outcome.of(outcome.state, output=outcome.output.perhaps())


# Loops


def follow_for(shell: "Interpreter", command: tree.For, state: State, flow: Flow) -> Outcome:
    expander = shell.expander(state, flow)
    lists = expander.words(command.words)
    state, name, origin = expander.state, command.name, expander.origin
    words = [_loop_word(word, name) for words in lists for word in words]
    rounds = flow.rounds * len(words)
    if flow.source and not words:
        return Outcome.of(state)
    if len(lists) > 1 or not 0 < rounds <= shell.most_rounds:
        choices = [(word,) for word in words] if shell.most_rounds > 1 else []
        value = Value.one_of(name, choices or [(unknown(f"${name}"),)], origin)
        return _repeat(shell, [], command.body, state, flow, (name, value))
    if len(words) > 1:
        shell.has_unrolled = True
    flow = replace(flow, rounds=rounds)
    breaks, output = [], SILENCE
    for word in words:
        value = Value.of(word, origin=origin)
        loop = Loop(flow.loop)
        if word.computed or word.is_glob:  # it stands for any number of words
            outcome = _repeat(shell, [], command.body, state, flow, (name, value))
        else:
            inside = replace(flow, loop=loop)
            outcome = _optional_block(shell, command.body, state.set(name, value), inside)
        state = join(outcome.state, *loop.continues)
        breaks += loop.breaks
        output = output.then(outcome.output)
    return Outcome.of(join(state, *breaks), output=output)


def follow_while(shell: "Interpreter", command: tree.While, state: State, flow: Flow) -> Outcome:
    """In a script, a loop that works through known arguments is followed round by round."""
    ends: list[State] = []
    output = SILENCE
    while flow.source and len(ends) < MOST_ROUNDS and conditions.known_items(state):
        count, traps = len(shell.action_list.actions), len(flow.process.traps)
        loop = Loop(flow.loop)
        inside = replace(flow, loop=loop)
        tested = _condition(shell, command.condition, state, inside)
        shell.action_list.mark_unproven(tested.proved, SKIPPED)
        taken = _optional_block(shell, command.body, tested.ok, inside)
        after = join(taken.state, *loop.continues)
        if after.is_reached and not conditions.has_used_argument(state, after):
            shell.action_list.rewind(count)
            del flow.process.traps[traps:]
            break
        ends.append(join(tested.failed, *loop.breaks))
        output = output.then(tested.output).then(taken.output).perhaps()
        if not after.is_reached:
            return Outcome.of(join(*ends), output=output)
        state = after
    rest = _repeat(shell, command.condition, command.body, state, flow)
    return Outcome.of(join(rest.state, *ends), output=output.then(rest.output))


def _repeat(
    shell: "Interpreter",
    condition: tree.Block,
    body: tree.Block,
    state: State,
    flow: Flow,
    variable: tuple[str, Value] | None = None,
) -> Outcome:
    """Follow a loop of any number of rounds, as one round from a state that covers them all."""
    count, traps = len(shell.action_list.actions), len(flow.process.traps)
    while True:
        loop = Loop(flow.loop)
        inside = replace(flow, loop=loop)
        start = state.set(*variable) if variable else state
        tested = _condition(shell, condition, start, inside)
        shell.action_list.mark_unproven(tested.proved, SKIPPED)
        taken = _optional_block(shell, body, tested.ok, inside)
        after = join(taken.state, *loop.continues)
        widened = widen(state, after.restore(variable[:1], state) if variable else after)
        if widened is state:
            end = join(tested.failed if condition else state, after, *loop.breaks)
            return Outcome.of(end, output=tested.output.then(taken.output).perhaps())
        state = widened
        shell.action_list.rewind(count)
        del flow.process.traps[traps:]


def _loop_word(word: Word, name: str) -> Word:
    return unknown(f"${name}") if word.is_unknown else word
