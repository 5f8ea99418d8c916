"""The second stage: follow a script's control flow, with what is known of the shell's state.

Every branch that the call spells out is followed, and the states are joined where branches meet.
In a script or a task, a command that cannot be reached is skipped. Each step also returns the
actions that must have succeeded if it did. An action that leaves that set, as `a` does in
`a || b`, is marked unproven, with the reason.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

from msgspec.structs import replace

from curt.actions.action import Action, Needs, Source, Trait, Word
from curt.actions.shell import compound, conditions, tree
from curt.actions.shell.action_list import ActionList
from curt.actions.shell.compound import MOST_ROUNDS, SKIPPED
from curt.actions.shell.expand import Expander
from curt.actions.shell.flow import (
    SILENCE,
    UNSEEN,
    Flow,
    FunctionCall,
    Outcome,
    Process,
    Stream,
    in_turn,
)
from curt.actions.shell.parse import parse
from curt.actions.shell.simple import Redirections, run_simple
from curt.actions.shell.state import (
    ARGUMENTS,
    NOTHING,
    State,
    Value,
    initial_state,
    join,
    unknown,
)
from curt.errors import LimitError
from curt.model.observations import Observer
from curt.model.site import Site
from curt.support import limits

_NOT_CHECKED = "its exit status was not checked"

Step = Callable[[State, Flow], Outcome]

_parse_file = lru_cache(maxsize=8)(parse)  # an agent runs one script again and again


def add_shell_actions(
    actions: list[Action],
    line: str,
    site: Site,
    cwd: str,
    observer: Observer,
    parse: Callable[[str], tree.Block] = parse,
) -> None:
    """Append what a command line does to `actions`."""
    if len(line) > limits.COMMAND_CHARACTERS:
        raise limits.too_large("its command", limits.COMMAND_CHARACTERS)
    block, state, first = parse(line), initial_state(site, cwd), len(actions)
    shell = Interpreter(ActionList(actions, site, observer), MOST_ROUNDS)
    try:
        shell.main(block, state)
    except LimitError:
        if not shell.has_unrolled:
            raise
        del actions[first:]  # it may fit if each loop is followed only once
        Interpreter(ActionList(actions, site, observer), most_rounds=1).main(block, state)


class Interpreter:
    """Walks the tree of one call, and adds the actions that it finds to `action_list`."""

    def __init__(self, action_list: ActionList, most_rounds: int) -> None:
        self.action_list = action_list
        self.has_unrolled = False
        self.most_rounds = most_rounds
        self._uncalled: dict[tree.Function, Flow] = {}
        self._sources: set[Source | None] = set()  # those read so far
        self._depth = 0
        self._steps = 0
        self._steps_inside = 0  # those in scripts and tasks
        self._is_inside = False

    def main(self, block: tree.Block, state: State) -> None:
        action_list, first = self.action_list, len(self.action_list.actions)
        flow = Flow(Process())
        outcome = self._end_process(self.block(block, state, flow), flow, outer=())
        action_list.mark(outcome.output.origin.visible, Trait.SHOWN)
        if len(outcome.proved) < len(action_list.actions) - first:
            added = set(range(first, len(action_list.actions)))
            action_list.mark_unproven(added - outcome.proved, _NOT_CHECKED)
        action_list.add_stray_deletes()

    def expander(self, state: State, flow: Flow) -> Expander:
        home = self.action_list.site_of(flow).home or "/~"
        count = self.count_steps if flow.source else None
        return Expander(state, home, partial(self.substitute, flow), count)

    def nested(self, step: Step, state: State, flow: Flow) -> Outcome:
        """Take a step one level of nesting deeper, within the limit."""
        if self._depth >= limits.SHELL_NESTING:
            raise limits.too_nested()
        self._depth += 1
        outcome = step(state, flow)
        self._depth -= 1
        return outcome

    @contextmanager
    def inside(self, position: int, flow: Flow) -> Iterator[None]:
        """Follow what the command at `position` runs, on the budget for scripts and tasks.

        Past a limit the rest of the block is skipped, and what it added is taken back.
        """
        count, depth, was_inside = len(self.action_list.actions), self._depth, self._is_inside
        traps, traced = len(flow.process.traps), self.action_list.sources_traced
        self._is_inside = True
        try:
            yield
        except LimitError as error:
            self.action_list.rewind(count)
            self.action_list.sources_traced, self._depth = traced, depth
            del flow.process.traps[traps:]
            self.action_list.actions[position].unseen = f"what it runs was not read: {error}"
        finally:
            self._is_inside = was_inside

    def count_reading(self, text: str) -> None:
        self.count_steps(1 + len(text) // 100)

    # Shells and functions

    def script(self, text: str, state: State, flow: Flow, source: Source | None = None) -> Outcome:
        """Follow a text. `source` is where it begins, if it is in a file."""
        self.count_reading(text)
        # Within one call each reading gets its own tree, since functions are told apart by it.
        read = _parse_file if source and source not in self._sources else parse
        self._sources.add(source)
        return self.nested(partial(self.block, read(text, self._depth, source)), state, flow)

    def process(self, step: Step, state: State, flow: Flow) -> Outcome:
        """Take a step in a separate shell, whose changes of state end with it."""
        flow = replace(flow, process=Process(), loop=None)
        if flow.call:
            flow = replace(flow, call=FunctionCall(flow.call.name, flow.call.caller))
        outer = tuple(self._uncalled)
        outcome = self._end_process(step(state, flow), flow, outer)
        return Outcome(state, state, outcome.proved, outcome.output)

    def _end_process(self, outcome: Outcome, flow: Flow, outer: Iterable[tree.Function]) -> Outcome:
        """Add what runs when a shell ends. `outer` are the functions that it did not define."""
        process = flow.process
        if process.exits and not (
            flow.source and outcome.state.is_reached
        ):  # `$(cd x || exit; pwd)`
            outcome.output = outcome.output.perhaps()
        if process.traps or self._uncalled:
            end = replace(join(outcome.state, *process.exits), is_reached=True)
            outcome.output = outcome.output.then(self._traps(end, flow))
            outcome.output = outcome.output.then(self._unseen_calls(set(outer), end))
        return outcome

    def _traps(self, end: State, flow: Flow) -> Stream:
        """Follow the traps. One that the call spells out may also run as soon as it is set."""
        output = SILENCE
        for trap in flow.process.traps:
            early = replace(end, variables={**end.variables, **trap.state.variables})
            inside = replace(flow, needs=trap.needs, source=trap.source, by=trap.by)
            if trap.script.computed:
                self.action_list.opaque(trap.script.text, inside)
            run = partial(self.script, trap.script.text)
            outcome = self.process(run, end if trap.source else join(end, early), inside)
            self.action_list.mark_unproven(outcome.proved, _NOT_CHECKED)
            output = output.then(outcome.output.perhaps())
        return output

    def _unseen_calls(self, outer: set[tree.Function], end: State) -> Stream:
        """Follow the functions that the script never calls, if code that is not visible may."""
        output = SILENCE
        while waiting := [function for function in self._uncalled if function not in outer]:
            has_unseen_code = any(map(_may_call_anything, self.action_list.actions))
            for function in waiting:
                flow = self._uncalled.pop(function, None)
                # The shell itself calls `command_not_found_handle`.
                is_handler = function.name.startswith("command_no")
                if flow and (has_unseen_code or is_handler or function.name in end.exported):
                    outer.add(function)
                    outcome = self.call(function, Value.of(unknown("$@")), end, flow)
                    self.action_list.mark_unproven(outcome.proved, SKIPPED)
                    output = output.then(outcome.output.perhaps())
        return output

    def call(self, function: tree.Function, arguments: Value, state: State, flow: Flow) -> Outcome:
        self._uncalled.pop(function, None)
        if flow.call and flow.call.is_within(function.name):
            return Outcome.of(state, self.action_list.opaque(function.name, flow), UNSEEN)
        call = FunctionCall(function.name, flow.call, locals={ARGUMENTS: state})
        inside = replace(flow, call=call, loop=None)
        outcome = self._stage(function.body, state.set(ARGUMENTS, arguments), inside)
        end = Outcome.any_of([outcome, *call.returns])
        ok, failed = (end.ok, end.failed) if flow.source else (end.state, end.state)
        for name, earlier in call.locals.items():
            ok, failed = ok.restore([name], earlier), failed.restore([name], earlier)
        output = outcome.output.perhaps() if call.returns else outcome.output
        return Outcome(ok, failed, outcome.proved, output)

    def substitute(self, flow: Flow, part: tree.Substitution, state: State) -> Outcome:
        state = replace(state, options=state.options - {"errexit"})
        body = partial(self.nested, partial(self.block, part.body))
        return self.process(body, state, replace(flow, expects_failure=False))

    # Lists and pipelines

    def block(self, block: tree.Block, state: State, flow: Flow) -> Outcome:
        """Follow statements in order. Only the last decides the exit status."""
        if len(block) == 1 and not block[0].in_background:
            return self._statement(block[0], state, flow)
        certain: set[int] = set()
        outputs = []
        last = Outcome(state, state)
        for statement in block:
            if last.proved:
                why = "another command ran after it and decided the exit status"
                self.action_list.mark_unproven(last.proved - certain, why)
            state, inside = last.state, flow
            if flow.expects_failure and statement is not block[-1]:
                inside = replace(flow, expects_failure=False)
            if statement.in_background:
                last = self.process(partial(self._statement, statement), state, inside)
                self.action_list.mark_unproven(last.proved, "it ran in the background")
                last.proved = NOTHING
            else:
                last = self._statement(statement, state, inside)
                if _stops_on_failure(statement, state, flow):
                    certain |= last.proved
                    flow = flow.after(last.proved)
            outputs.append(last.output)
        return Outcome(last.ok, last.failed, last.proved | certain, in_turn(outputs))

    def _statement(self, statement: tree.AndOrList, state: State, flow: Flow) -> Outcome:
        """Pipelines joined by `&&` and `||`."""
        pipelines, process = statement.pipelines, flow.process
        if len(pipelines) == 1 and not process.may_have_exited:
            return self._pipeline(pipelines[0], state, flow)
        mark_unproven = self.action_list.mark_unproven
        or_positions = [at for at, pipeline in enumerate(pipelines) if pipeline.joint == "||"]
        last_or = max(or_positions, default=0)
        ok, failed, outputs = state, state.unreached(), []
        proved: set[int] = set()
        skippable: set[int] = set()
        needs = flow.needs
        for at, pipeline in enumerate(pipelines):
            inside, had_exited = flow, process.may_have_exited
            if at < len(pipelines) - 1:
                expects_failure = flow.expects_failure or at < last_or
                inside = replace(flow, is_tested=True, expects_failure=expects_failure)
            if pipeline.joint == "||":
                step = self._pipeline(pipeline, failed, inside)
                mark_unproven(step.proved, SKIPPED)
                if _exits_with_failure(pipeline):
                    process.may_have_exited = had_exited
                else:
                    mark_unproven(proved, "`||` hid its failure")
                    proved, needs = set(), flow.needs
                ok, failed = join(ok, step.ok), step.failed
                outputs.append(step.output.perhaps())
            else:
                step = self._pipeline(pipeline, ok, replace(inside, needs=needs))
                if had_exited:
                    skippable |= step.proved
                if at < len(pipelines) - 1 and _is_taken_to_succeed(pipeline, inside):
                    step = step.decided(True)
                ok, failed = step.ok, join(step.failed, failed)
                proved |= step.proved
                needs = Needs(step.proved, needs.bits)
                outputs.append(step.output)
        mark_unproven(skippable, SKIPPED)
        return Outcome(ok, failed, frozenset(proved - skippable), in_turn(outputs))

    def _pipeline(self, pipeline: tree.Pipeline, state: State, flow: Flow) -> Outcome:
        if pipeline.is_negated:
            flow = replace(flow, is_tested=True)
        if len(pipeline.stages) == 1:
            outcome = self._stage(pipeline.stages[0], state, flow)
        else:
            outcome = self._piped(pipeline.stages, state, flow)
        if not pipeline.is_negated:
            return outcome
        self.action_list.mark_unproven(outcome.proved, "`!` turned its status round")
        return Outcome(outcome.failed, outcome.ok, output=outcome.output)

    def _piped(self, stages: list[tree.Stage], state: State, flow: Flow) -> Outcome:
        proved, output = NOTHING, SILENCE
        for stage in stages:
            if "pipefail" not in state.options:
                self.action_list.mark_unproven(proved, "it was piped, which hid its exit status")
                proved = NOTHING
            outcome = self.process(partial(self._stage, stage), state, flow)
            proved, output = proved | outcome.proved, outcome.output
            flow = replace(flow, stdin=replace(output, is_piped=True))
        return Outcome(state, state, proved, output)

    def _stage(self, stage: tree.Stage, state: State, flow: Flow) -> Outcome:
        if stage.source:
            flow = replace(flow, source=stage.source)
        if flow.source and not state.is_reached:
            return Outcome.of(state)
        self.count_steps(1 + len(state.variables) // 50)
        if flow.source:
            self.count_steps(_width_of(stage.command) // 20)
        if flow.source and len(cases := conditions.cases_of(stage.command, state)) > 1:
            ends = [self._command(stage, case, flow) for case in cases]
            self.action_list.mark_unproven(NOTHING.union(*(end.proved for end in ends)), SKIPPED)
            return Outcome.any_of(ends)
        return self._command(stage, state, flow)

    def _command(self, stage: tree.Stage, state: State, flow: Flow) -> Outcome:
        command = stage.command
        if isinstance(command, tree.Simple):
            return run_simple(self, command, stage.redirections, state, flow)
        run = partial(self.nested, partial(self._compound, command))
        if not stage.redirections:
            return run(state, flow)
        redirections = Redirections(self, stage.redirections, state, flow)
        return redirections.close(run(state, redirections.flow), by=None)

    def count_steps(self, steps: int) -> None:
        if self._is_inside:
            self._steps_inside += steps
            taken, limit = self._steps_inside, limits.INSIDE_STEPS
        else:
            self._steps += steps
            taken, limit = self._steps, limits.SHELL_STEPS
        if taken > limit:
            raise LimitError(f"it takes more than the limit of {limit:,} steps to read")

    # Compound commands

    def _compound(self, command: tree.Command, state: State, flow: Flow) -> Outcome:
        match command:
            case tree.Grouping(body, is_subshell=True):
                return self.process(partial(self.block, body), state, flow)
            case tree.Grouping(body):
                return self.block(body, state, flow)
            case tree.If():
                return compound.follow_if(self, command, state, flow)
            case tree.Case():
                return compound.follow_case(self, command, state, flow)
            case tree.For():
                return compound.follow_for(self, command, state, flow)
            case tree.While():
                return compound.follow_while(self, command, state, flow)
            case tree.Test():
                return compound.follow_test(self, command, state, flow)
            case tree.Function(name):
                if not flow.source:  # a script's library has many that it never calls
                    self._uncalled[command] = flow
                return Outcome.of(replace(state, functions={**state.functions, name: (command,)}))
            case tree.Foreign(follow):
                return follow(self, state, flow)
            case tree.Unreadable(source):
                self.action_list.opaque(source, flow)
                flow.process.may_have_exited = True  # so nothing that was read beside it is proved
        return Outcome.of(state, output=UNSEEN)


def _width_of(command: tree.Command) -> int:
    """How many words or arms a command has. A script's function may repeat a very wide one."""
    match command:
        case tree.Simple(words) | tree.Test(words) | tree.For(words=words):
            return len(words)
        case tree.Case(arms=arms):
            return sum(len(patterns) for patterns, _ in arms)
    return 0


def _is_taken_to_succeed(pipeline: tree.Pipeline, flow: Flow) -> bool:
    """Whether a step of a script only prepares the next, as in `mkdir x && cd x`."""
    if not flow.source or pipeline.is_negated:
        return False
    match pipeline.stages:
        case [tree.Stage(tree.Simple([Word("mktemp"), *_]))]:  # `|| mktemp -t x` is for macOS
            return True
        case [tree.Stage(tree.Simple([Word("mkdir" | "rm" | "echo" | "cp"), *_]))]:
            return not flow.expects_failure
    return False


def _may_call_anything(action: Action) -> bool:
    is_sourcing = action.command is not None and action.command.program in ("source", ".")
    return not action.source and (is_sourcing or "opaque" in action.names)


def _stops_on_failure(statement: tree.AndOrList, state: State, flow: Flow) -> bool:
    """Whether what follows runs only if the statement succeeded."""
    last = statement.pipelines[-1]
    if last.joint == "||":
        return _exits_with_failure(last)
    if "errexit" not in state.options or flow.is_tested or last.joint or not last.stages:
        return False
    # `set -e` overlooks a failure on the left of `&&`, even from outside a `{ }` around it.
    bodies = []
    match last.stages:
        case [tree.Stage(tree.Grouping(is_subshell=False))]:
            return False
        case [tree.Stage(tree.If(branches, otherwise))] if flow.source:
            bodies = [otherwise, *(body for _, body in branches)]
        case [tree.Stage(tree.Case(_, arms))] if flow.source:
            bodies = [body for _, body in arms]
    return all(_stops_on_failure(body[-1], state, flow) for body in bodies if body)


def _exits_with_failure(pipeline: tree.Pipeline, is_alone: bool = True) -> bool:
    """Whether a pipeline ends the script with a failure, as `exit 1` or `{ a; exit 1; }` does.

    A bare `exit` passes on the last status, so it counts only if no command comes before it.
    """
    if pipeline.is_negated or len(pipeline.stages) != 1:
        return False
    match pipeline.stages[0].command:
        case tree.Grouping([*_, tree.AndOrList([last], in_background=False)], is_subshell=False):
            return _exits_with_failure(last, is_alone=False)
        case tree.Simple([Word("exit"), Word(status)]):
            return status.isdecimal() and len(status) <= 2 and int(status) > 0
        case tree.Simple([Word("exit")] | [Word("exit"), [tree.Parameter(name="?")]]):
            return is_alone
    return False
