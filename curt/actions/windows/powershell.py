"""Follows a PowerShell script: its control flow as the shell's tree, and each command in it."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from curt.actions.action import Source, Word
from curt.actions.shell import tree
from curt.actions.shell.builtins import change_folder
from curt.actions.shell.code import Code
from curt.actions.shell.expand import joined
from curt.actions.shell.flow import SILENCE, UNSEEN, Flow, Machine, Outcome, Stream
from curt.actions.shell.interpret import Interpreter
from curt.actions.shell.parse import parse as parse_shell
from curt.actions.shell.readers.derive import derived
from curt.actions.shell.simple import Redirections
from curt.actions.shell.state import ARGUMENTS, NOTHING, Items, Origin, State, Value, join, unknown
from curt.actions.windows import filters, syntax
from curt.actions.windows.cmdlets import CMDLETS, NAMES, Argument, Cmdlet, Use
from curt.actions.windows.parse import parse
from curt.actions.windows.values import (
    FALSE,
    TRUE,
    Evaluator,
    bounded,
    combined,
    is_written_as_array,
    items_in,
)

T = TypeVar("T")

_CMDLET = re.compile(
    r"(?i)(?:add|backup|block|clear|close|convert\w*|copy|disable|disconnect|dismount|enable|export"
    r"|format|get|grant|import|initialize|install|invoke|move|new|out|publish|register|remove|rename"
    r"|reset|resize|restart|restore|revoke|select|send|set|start|stop|test|unblock|uninstall"
    r"|unpublish|unregister|update|wait|write)-[a-z0-9]+"
)
# Aliases that are also programs, which PowerShell runs on other systems. Their options tell which.
_ALSO_PROGRAMS = frozenset(
    ["rm", "rmdir", "cp", "mv", "ls", "cat", "tee", "sort", "kill", "mkdir", "curl", "wget"]
)
_HONOURING_WHAT_IF = ("Remove-", "Move-", "Copy-", "Rename-", "Clear-", "Set-Content", "Out-File")
_SUCCEEDED = re.compile(r"\$\?|\$lastexitcode-eq0|(?:-not|!)\$lastexitcode")
_FAILED = re.compile(r"(?:-not|!)\$\?|\$lastexitcode(?:-ne0|-gt0)?")
_EMPTY = (syntax.Literal(""), syntax.Variable("null"))
_ITEMS = "the items"  # a variable that no script can name
_FAIL = tree.block_of(tree.Simple([Word("exit"), Word("1")]))


def as_tree(text: str) -> tree.Block:
    """The command line of a call."""
    if re.match(r"\s*+(?:cd [^\n&]++&&\s*+)?apply_patch <<", text):
        return parse_shell(text)  # the client applies this itself, and no PowerShell sees it
    return _Script(None).whole(parse(text))


def follow_powershell(shell: Interpreter, code: Code, state: State, flow: Flow) -> Outcome:
    if code.source.path:
        state = state.set("psscriptroot", Value.of(Word(posixpath.dirname(code.source.path))))
        state = state.set("pscommandpath", Value.of(Word(code.source.path)))
        state = state.set("myinvocation", Value.of(Word(code.source.path)))
    return _Script(code.source if code.source.path else None).text(code.text, shell, state, flow)


class _Script:
    """One text of PowerShell. `source` is where it begins, if that is in a file."""

    def __init__(self, source: Source | None) -> None:
        self._source = source

    def text(self, text: str, shell: Interpreter, state: State, flow: Flow) -> Outcome:
        return shell.nested(partial(shell.block, self.whole(parse(text))), state, flow)

    def follow(self, body: syntax.Body, shell: Interpreter, state: State, flow: Flow) -> Outcome:
        return shell.block(self._block(body), state, flow)

    # Control flow

    def whole(self, block: syntax.ScriptBlock) -> tree.Block:
        binding = [self._step(_bind_parameters, block.parameters)] if block.parameters else []
        return [*(s for step in binding for s in tree.block_of(step)), *self._block(block.body)]

    def _block(self, body: syntax.Body) -> tree.Block:
        block: tree.Block = []
        for statement in body:
            if block and (checked := self._checked(block[-1], statement)):
                block[-1:] = checked
            elif isinstance(statement, syntax.Chain):
                pipelines = [self._pipeline(*pipeline) for pipeline in statement.pipelines]
                block.append(tree.AndOrList(pipelines, statement.in_background))
            else:
                block += tree.block_of(self._compound(statement))
        return block

    def _checked(self, before: tree.AndOrList, statement: syntax.Statement) -> tree.Block | None:
        """An `if` about the exit status of the statement before it, as one statement with that."""
        if not isinstance(statement, syntax.If) or len(statement.branches) != 1:
            return None
        if not all(isinstance(p.stages[0].command, tree.Foreign) for p in before.pipelines):
            return None
        [(condition, body)] = statement.branches
        match syntax.sole_element(condition):
            case syntax.Variable(name):
                test = f"${name}"
            case syntax.Operation(source):
                test = re.sub(r"[\s()]", "", source.lower())
            case _:
                return None
        if _SUCCEEDED.fullmatch(test):
            taken, otherwise = body, statement.otherwise
        elif not _FAILED.fullmatch(test):
            return None
        elif not statement.otherwise and body and _ends_with_failure(body[-1]):
            leave = tree.Stage(tree.Grouping(self._block(body[:-1]) + _FAIL))
            return [tree.AndOrList([*before.pipelines, tree.Pipeline([leave], "||")])]
        else:
            taken, otherwise = statement.otherwise, body
        return tree.block_of(tree.If([([before], self._block(taken))], self._block(otherwise)))

    def _pipeline(self, joint: str, stages: list[syntax.Stage]) -> tree.Pipeline:
        lowered = [tree.Stage(self._step(self._stage, s), source=self._at(s.line)) for s in stages]
        return tree.Pipeline(lowered, joint)

    def _at(self, line: int) -> Source | None:
        return self._source and self._source._replace(line=self._source.line + line)

    def _compound(self, statement: syntax.Statement) -> tree.Command:
        match statement:
            case syntax.If(branches, otherwise):
                lowered = [(self._condition(test), self._block(body)) for test, body in branches]
                return tree.If(lowered, self._block(otherwise))
            case syntax.Loop(condition, body):
                return tree.While(self._condition(condition), self._block(body))
            case syntax.Try(body, handlers, last):
                handled = [syntax.If([([], handler) for handler in handlers])] if handlers else []
                return tree.Grouping(self._block([*body, *handled, *last]))
            case syntax.Function(name, block):
                return tree.Function(name, tree.Stage(tree.Grouping(self.whole(block))))
            case syntax.Jump(keyword, value):
                if keyword != "return" and _ends_with_failure(statement):
                    return tree.Grouping(self._condition(value) + _FAIL)
                jump = tree.block_of(tree.Simple([Word(keyword)]))
                return tree.Grouping(self._block(value) + jump)
            case syntax.Unreadable(source):
                return tree.Unreadable(source)
            case syntax.ForEach():
                return self._step(self._foreach, statement)
            case syntax.Assignment():
                return self._step(_assign, statement)
        return tree.Grouping(self._block([statement]))

    def _step(self, take: Callable[[Evaluator, T], Outcome], node: T) -> tree.Foreign:
        def follow(shell: Interpreter, state: State, flow: Flow) -> Outcome:
            return take(Evaluator(shell, state, flow, self.follow), node)

        return tree.Foreign(follow)

    def _condition(self, body: syntax.Body) -> tree.Block:
        return tree.block_of(self._step(_test, body)) if body else []

    def _foreach(self, step: Evaluator, loop: syntax.ForEach) -> Outcome:
        items = step.captured(loop.items, f"${loop.name}")
        return self._for_each(step, loop.name, Value.of(*items, origin=step.origin), loop.body)

    def _for_each(self, step: Evaluator, name: str, items: Value, body: syntax.Body) -> Outcome:
        block, outputs = self._block(body), []

        def follow_round(shell: Interpreter, state: State, flow: Flow) -> Outcome:
            outcome = shell.block(block, state, flow)
            outputs.append(outcome.output)
            return outcome

        words: list[tree.Template] = [[tree.Parameter(f"${name}", _ITEMS, True, index="@")]]
        loop = tree.block_of(tree.For(name, words, tree.block_of(tree.Foreign(follow_round))))
        flow = replace(step.flow, stdin=UNSEEN)
        outcome = step.shell.block(loop, step.state.set(_ITEMS, items), flow)
        if outputs and all(output.listed is not None for output in outputs):
            listed = bounded([item for output in outputs for item in output.listed or ()])
            outcome.output = replace(outcome.output, listed=listed)
        return outcome

    # Commands

    def _stage(self, step: Evaluator, stage: syntax.Stage) -> Outcome:
        redirections = [
            tree.Redirection(operator.rstrip("<>").strip("*"), operator.lstrip("*123456"), file)
            for operator, target in stage.redirections
            for file in [*map(step.path, step.items(target))] or [Word("/dev/null")]
        ]
        opened = Redirections(step.shell, redirections, step.state, step.flow)
        step.flow, actions = opened.flow, step.shell.action_list.actions
        first = len(actions)
        if isinstance(stage.element, syntax.Command):
            outcome = self._command(step, stage.element)
        else:
            outcome = _put_out(step, stage.element, is_redirected=bool(redirections))
        commands = (at for at in range(len(actions) - 1, first - 1, -1) if actions[at].command)
        return opened.close(outcome, next(commands, None)) if redirections else outcome

    def _command(self, step: Evaluator, command: syntax.Command) -> Outcome:
        if isinstance(command.name, syntax.ScriptBlock):
            arguments = Value.of(*_words(_arguments(step, command.arguments)), origin=step.origin)
            state = step.state.set(ARGUMENTS, arguments)
            return step.shell.block(self.whole(command.name), state, step.flow)
        outcomes: list[Outcome] = []
        state, flow = step.state, step.flow
        for name in step.items(command.name) or (unknown("$null"),):
            if outcomes:
                step.state, step.flow = state, flow
            outcomes.append(self._named(step, name, command))
        if len(outcomes) == 1:
            return outcomes[0]
        return Outcome.of(join(*(outcome.state for outcome in outcomes)), output=UNSEEN)

    def _named(self, step: Evaluator, name: Word, command: syntax.Command) -> Outcome:
        key = name.text.lower().removeprefix("microsoft.powershell.management\\")
        functions = step.state.functions.get(key, (None,))
        if function := next(filter(None, reversed(functions)), None):
            words = _words(_arguments(step, command.arguments))
            value = Value.of(*words, origin=step.origin)
            return step.shell.call(function, value, step.state, step.flow)
        if name.computed or (key not in NAMES and not _CMDLET.fullmatch(key)):
            return step.run_program(name, _words(_arguments(step, command.arguments)))
        title = NAMES.get(key, name.text)
        row = CMDLETS.get(title, Cmdlet())
        if key in _ALSO_PROGRAMS and _is_for_program(key, row, command):
            return step.run_program(name, _words(_arguments(step, command.arguments)))
        if title in ("ForEach-Object", "Where-Object", "Invoke-Command"):
            return self._with_blocks(step, title, command)
        arguments = _arguments(step, command.arguments)
        use = Use(step, row.bind(arguments))
        options = {f"-{option}" for option in use.given if option != "args"}
        outcome = step.add_command(title, _words(arguments), options)
        does = {"Invoke-Expression": _invoke, "Start-Process": _start}.get(title, row.does)
        is_preview = "whatif" in use.given or (
            step.lookup("whatifpreference") == (TRUE,) and title.startswith(_HONOURING_WHAT_IF)
        )
        if does is None or is_preview:
            return outcome
        done = does(use)
        origin = done.output.origin | Origin(outcome.proved)
        output = done.output if done.output is SILENCE else replace(done.output, origin=origin)
        return replace(done, proved=done.proved | outcome.proved, output=output)

    def _with_blocks(self, step: Evaluator, title: str, command: syntax.Command) -> Outcome:
        """Follow a cmdlet whose job is to run the script blocks that it is given."""
        blocks = [a for a in command.arguments if isinstance(a, syntax.ScriptBlock)]
        body = [statement for block in blocks for statement in block.body]
        others = [a for a in command.arguments if not isinstance(a, syntax.ScriptBlock)]
        arguments, stdin = _arguments(step, others), step.flow.stdin
        given = CMDLETS[title].bind(arguments)
        added = step.add_command(title, _words(arguments), set()).proved
        stdin = replace(stdin, origin=stdin.origin | Origin(added))
        step.flow = replace(step.flow, stdin=stdin)
        piped = Value.of(*items_in(stdin, "$_"), origin=stdin.origin)
        if title == "Invoke-Command":
            host = given.get("computername") or given.get("session") or given.get("hostname")
            flow = replace(step.flow, machine=Machine(joined(host).text)) if host else step.flow
            follow = partial(self.follow, body, step.shell)
            return step.shell.process(follow, step.state, flow) if blocks else step.opaque(title)
        if title == "ForEach-Object" and blocks:
            return self._for_each(step, "_", piped, body)
        if title == "ForEach-Object":
            return Outcome.of(step.state, output=stdin)
        self._for_each(step, "_", piped, body)
        names = filters.names_kept(step, command.arguments)
        if names is not None and stdin.listed is not None:
            stdin = replace(stdin, listed=filters.narrowed(stdin.listed, names))
        elif names:
            return step.run_as("grep", "-e", joined(names, "|"))
        return Outcome.of(step.state, output=stdin)


def _ends_with_failure(statement: syntax.Statement) -> bool:
    if not isinstance(statement, syntax.Jump):
        return False
    status = syntax.sole_element(statement.value)
    is_failure = status is not None and status != syntax.Literal("0")
    return statement.keyword == "throw" or (statement.keyword == "exit" and is_failure)


def _test(step: Evaluator, body: syntax.Body) -> Outcome:
    """Follow a condition. It is true by what it puts out, so it proves no command's success."""
    element = syntax.sole_element(body)
    if element is None or isinstance(element, syntax.Command):
        outcome = step.follow(body, step.shell, step.state, step.flow)
        return Outcome(outcome.ok, outcome.failed)
    return Outcome(*_branches(step, element))


def _branches(step: Evaluator, test: syntax.Expression) -> tuple[State, State]:
    """The states in which a test is true and false. One may show that a value is not empty."""
    match test:
        case syntax.Subexpression(body=body):
            outcome = _test(step, body)
            return outcome.ok, outcome.failed
        case syntax.Operation(operator="!" | "-not", operands=[value]):
            return _branches(step, value)[::-1]
        case syntax.Member(name="isnullorempty" | "isnullorwhitespace", arguments=[value]):
            return _branches(step, value)[::-1]
        case syntax.Operation(operator="-eq" | "-ne" as operator, operands=[left, right]) if (
            left in _EMPTY or right in _EMPTY
        ):
            filled, empty = _branches(step, right if left in _EMPTY else left)
            return (filled, empty) if operator == "-ne" else (empty, filled)
        case syntax.Operation(operator="-and" | "-or" as operator, operands=operands):
            decided = []  # the states in which an operand settles the matter
            for operand in operands:
                true, false = _branches(step, operand)
                step.state, settled = (true, false) if operator == "-and" else (false, true)
                decided.append(settled)
            ends = step.state, join(*decided)
            return ends if operator == "-and" else ends[::-1]
    tested = {item.text for item in step.items(test)}
    return replace(step.state, not_empty=step.state.not_empty | tested), step.state


def _put_out(step: Evaluator, expression: syntax.Expression, is_redirected: bool) -> Outcome:
    """A bare value is printed. That is an action if it goes to a file or shows the environment."""
    items = step.items(expression)
    text = joined(items, "\n")
    if is_redirected or any(re.fullmatch(r"\$[A-Z][A-Z\d_]*", part) for part in text.unknown):
        return step.run_as("echo", text)
    printed = None if any(item.is_glob for item in items) else text
    return Outcome.of(step.state, output=Stream(printed, step.origin, items) if items else SILENCE)


def _assign(step: Evaluator, assignment: syntax.Assignment) -> Outcome:
    target, first = assignment.target, len(step.shell.action_list.actions)
    while isinstance(target, syntax.Operation) and len(target.operands) == 1:  # a cast
        target = target.operands[0]
    if not isinstance(target, syntax.Variable):
        step.captured([assignment.value], "")
        step.items(target)
        names = [v.name for v in getattr(target, "items", ()) if isinstance(v, syntax.Variable)]
        return Outcome.of(step.state.forget(names))
    name = target.name
    items = step.captured([assignment.value], f"${name}")
    is_array = step.state.variables.get(f"{name}[]") == Value.of(TRUE)
    if assignment.operator == "=":
        is_array = is_written_as_array(syntax.sole_element([assignment.value]))
        step.state = step.state.set(f"{name}[]", Value.of(TRUE if is_array else FALSE))
    elif assignment.operator == "+=":
        earlier = step.items(target)
        items = bounded(earlier + items) if is_array else combined([earlier, items])
    else:
        items = bounded(step.items(target) + items)
    if name.startswith("env:"):
        step.export(name.removeprefix("env:"), items)
    else:
        step.state = step.state.set(name, Value.of(*items, origin=step.origin))
    step.shell.action_list.mark_unproven(
        range(first, len(step.shell.action_list.actions)), "its exit status was not checked"
    )
    return Outcome.of(step.state)


def _bind_parameters(step: Evaluator, parameters: list[syntax.Parameter]) -> Outcome:
    """Give a function's or a script's arguments to the parameters that it declares."""
    row = Cmdlet(
        positional=" ".join(p.name for p in parameters if not p.is_switch),
        switches=" ".join(p.name for p in parameters if p.is_switch),
    )
    words = step.lookup(ARGUMENTS)
    given = row.bind([w.text if re.match("-[A-Za-z]", w.text) else (w,) for w in words])
    if rest := given["args"] and row.positional:  # the items of an array came as several words
        given[rest.split()[-1]] += given["args"]
    for name, default, is_switch in ((p.name, p.default, p.is_switch) for p in parameters):
        items = given.get(name) or (step.items(default) if default else (FALSE,) * is_switch)
        if step.flow.call:
            step.flow.call.locals.setdefault(name, step.state)
        value = Value.of(*items or [unknown(f"${name}")], origin=step.origin)
        step.state = step.state.set(name, value)
    return Outcome.of(step.state)


# Arguments


def _arguments(
    step: Evaluator, written: Sequence[syntax.Expression | syntax.Option]
) -> list[Argument]:
    arguments: list[Argument] = []
    for argument in written:
        if isinstance(argument, syntax.Option):
            has_value = argument.value is not None
            arguments.append(argument.text + ":" * has_value)
            arguments += [step.items(argument.value)] if argument.value else []
        elif isinstance(argument, syntax.Variable) and argument.is_splatted:
            arguments += _splatted(step.items(argument))
        else:
            arguments.append(step.items(argument))
    return arguments


def _splatted(items: Items) -> Iterator[Argument]:
    """The entries of a table as parameters, or the items of an array as arguments."""
    values: list[Word] | None = None
    for item in items:
        if re.fullmatch(r"-\w+:", item.text):
            if values is not None:
                yield tuple(values)
            values = []
            yield item.text
        elif values is None:
            yield item.text if re.fullmatch(r"-[A-Za-z]+", item.text) else (item,)
        else:
            values.append(item)
    if values is not None:
        yield tuple(values)


def _words(arguments: Sequence[Argument]) -> list[Word]:
    """The arguments as a program gets them."""
    words: list[Word] = []
    is_attached = False
    for argument in arguments:
        given = [Word(argument)] if isinstance(argument, str) else list(argument)
        if is_attached and given and not isinstance(argument, str):
            words[-1] = derived(words[-1].text + given[0].text, given.pop(0))
        words += given
        is_attached = isinstance(argument, str) and argument.endswith(":")
    return words


def _is_for_program(name: str, row: Cmdlet, command: syntax.Command) -> bool:
    options = [a.text for a in command.arguments if isinstance(a, syntax.Option)]
    if name in ("curl", "wget"):
        return not any(len(option) > 3 and row.parameter(option) for option in options)
    texts = [a.text for a in command.arguments if isinstance(a, syntax.Literal)]
    is_unknown = any(len(option) <= 4 and not row.parameter(option) for option in options)
    return is_unknown or any(text.startswith("-") for text in texts)


# Cmdlets that run code


def _invoke(use: Use) -> Outcome:
    step = use.step
    code = joined(use.values("command") or use.piped(), "\n")
    step.origin |= step.flow.stdin.origin
    opaque = step.opaque(code.text, is_piped=code.is_unknown) if code.computed else None
    if opaque and code.is_unknown:
        return opaque
    step.shell.count_reading(code.text)
    return _Script(None).text(code.text, step.shell, step.state, replace(step.flow, stdin=UNSEEN))


def _start(use: Use) -> Outcome:
    step, before = use.step, use.step.state
    line = joined(use.values("argumentlist") + use.values("args"))
    words = [
        derived(t.replace('"', ""), line) for t in re.findall(r'(?:"[^"]*+"?|[^\s"])++', line.text)
    ]
    if folders := use.paths("workingdirectory"):
        step.state = change_folder(before, folders, step.site)
    outcome = step.run_program(joined(use.values("filepath") or (unknown("$null"),)), words)
    step.shell.action_list.mark_unproven(outcome.proved, "`Start-Process` hid its exit status")
    return Outcome.of(before, NOTHING, UNSEEN)
