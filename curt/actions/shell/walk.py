"""Follow a script's control flow, to learn what each command needs and what success proves.

Every method that visits a node returns the actions, by position, that must have succeeded if
that node did. Whatever is dropped from that set on the way is told why.
"""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace
from tree_sitter import Node

from curt.actions.action import FILE_NAMES, Action, Word
from curt.actions.patch import patched_files
from curt.actions.shell.commands import Invocation, invoke
from curt.actions.shell.script import HEREDOC_MARK, Pipeline, Stage, parse_script, pipelines_of
from curt.actions.shell.streams import Streams, is_file, redirect, substitutions_in, text_printed
from curt.actions.shell.words import words_of
from curt.errors import LimitError
from curt.model.site import Site
from curt.model.tools import FileOp
from curt.support import limits
from curt.support.grammars import source

Proved = frozenset[int]
NOTHING: Proved = frozenset()

_DEEPEST = 40
_SIMPLE = ("command", "declaration_command", "unset_command")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_STATEMENTS = ("list", "pipeline", "redirected_statement", "negated_command", "subshell", *_SIMPLE)
_MISREAD = ("{", "if", "then", "elif", "else", "do")  # as a program, a sign of a wrong parse
_NOT_CHECKED = "its exit status was not checked"


class Shell(Struct):
    """The state of one shell process. `cwd` is None after a `cd` to somewhere unknown."""

    cwd: str | None
    pipefail: bool = False
    errexit: bool = False
    may_have_exited: bool = False
    stack: tuple[str | None, ...] = ()


class Flow(Struct, frozen=True):
    """How control reaches a node. Where its status `is_tested`, `set -e` does not apply."""

    shell: Shell
    needs: Proved = NOTHING
    is_tested: bool = False
    streams: Streams = Streams()
    depth: int = 0

    def forked(self) -> "Flow":
        return replace(self, shell=replace(self.shell))

    def after(self, proved: Proved) -> "Flow":
        return replace(self, needs=self.needs | proved) if proved else self


def add_shell_actions(actions: list[Action], line: str, site: Site, cwd: str) -> None:
    """Append what a command line does to `actions`."""
    if len(line) > limits.COMMAND_CHARACTERS:
        raise limits.too_large("its command", limits.COMMAND_CHARACTERS)
    first = len(actions)
    proved = _Walk(actions, site, line).run(Flow(Shell(site.resolve(cwd or "."))))
    _explain(actions, frozenset(range(first, len(actions))) - proved, _NOT_CHECKED)


def _explain(actions: list[Action], dropped: Iterable[int], why: str) -> Proved:
    for position in dropped:
        actions[position].unproven = actions[position].unproven or why
    return NOTHING


class _Walk:
    def __init__(self, actions: list[Action], site: Site, line: str) -> None:
        self._actions = actions
        self._site = site
        self._line = line
        self._script = parse_script(line)
        self._may_substitute = "(" in line or "`" in line

    def run(self, flow: Flow) -> Proved:
        root = self._script.root
        if root.has_error:
            self._opaque(self._line, flow)
        proved = self._sequence(root.children, flow)
        return NOTHING if root.has_error else proved

    def _drop(self, proved: Proved, why: str) -> Proved:
        return _explain(self._actions, proved, why)

    # Control flow

    def _sequence(self, nodes: Sequence[Node], flow: Flow) -> Proved:
        """Statements one after another. Only the last decides the status."""
        certain = last = NOTHING
        for node in nodes:
            if not node.is_named or node.type == "comment":
                continue
            self._drop(last - certain, "another command ran after it and decided the exit status")
            in_background = node.next_sibling is not None and node.next_sibling.type == "&"
            last, is_fatal = self._list(
                node, (flow.forked() if in_background else flow).after(certain)
            )
            last = self._drop(last, "it ran in the background") if in_background else last
            certain |= last if is_fatal else NOTHING
        return certain | last

    def _list(self, statement: Node, flow: Flow) -> tuple[Proved, bool]:
        """Pipelines joined by `&&` and `||`. Also says whether its failure ends the script."""
        pipelines = pipelines_of(statement, self._script)
        proved, skippable, is_fatal = NOTHING, NOTHING, False
        for pipeline in pipelines:
            own = flow if pipeline is pipelines[-1] else replace(flow, is_tested=True)
            had_exited = flow.shell.may_have_exited
            if pipeline.joint != "||":
                succeeded = self._pipeline(pipeline, own.after(proved))
                proved, skippable = (
                    proved | succeeded,
                    skippable | succeeded if had_exited else skippable,
                )
                is_fatal = flow.shell.errexit and not flow.is_tested and _trips_errexit(pipelines)
                continue
            self._drop(self._pipeline(pipeline, own), "it may have been skipped")
            is_fatal = _gives_up(pipeline)
            if is_fatal:
                flow.shell.may_have_exited = had_exited
            else:
                proved = self._drop(proved, "`||` hid its failure")
        self._drop(skippable, "it may have been skipped")
        return proved - skippable, is_fatal

    def _pipeline(self, pipeline: Pipeline, flow: Flow) -> Proved:
        proved, streams = NOTHING, flow.streams
        flow = replace(flow, is_tested=True) if pipeline.is_negated else flow
        for stage in pipeline.stages:
            if not flow.shell.pipefail:
                proved = self._drop(proved, "it was piped, which hid its exit status")
            own = replace(flow.forked(), streams=streams) if len(pipeline.stages) > 1 else flow
            succeeded, printed = self._stage(stage, own)
            proved, streams = proved | succeeded, Streams(is_piped=True, piped_text=printed)
        return self._drop(proved, "`!` turned its status round") if pipeline.is_negated else proved

    def _stage(self, stage: Stage, flow: Flow) -> tuple[Proved, str | None]:
        """Also returns the text that the stage prints, where that is plain to see."""
        node = stage.node
        if flow.depth > _DEEPEST:
            return self._opaque(source(node), flow), None
        flow = replace(flow, depth=flow.depth + 1)
        is_simple = node is not None and (node.type in _SIMPLE or source(node).startswith("[ "))
        parts = node.children if node and is_simple else []
        redirections = [p for p in parts if p.type.endswith("_redirect")] + stage.redirections
        for each in (*parts, *stage.redirections) if self._may_substitute else ():
            self._substitute(each, flow)
        streams, files, strays = redirect(redirections, flow.streams, self._script)
        for body in streams.expanding:
            for line in substitutions_in(body):
                self._drop(self._nested(line, flow.forked()), _NOT_CHECKED)
        if redirections:
            flow = replace(flow, streams=replace(streams, expanding=()))
        words = self._words(node, strays) if node and is_simple else []
        printed = text_printed(words, streams)
        proved = NOTHING.union(*(self._file(op, word, flow, printed) for op, word in files))
        if words:
            return proved | self._command(words, flow), printed
        return proved | (self._compound(node, flow) if node and not is_simple else NOTHING), None

    def _words(self, node: Node, strays: list[Word]) -> list[Word]:
        if node.type == "test_command":
            return [Word("[")]
        skipped = ("subshell", "ERROR", *(["variable_assignment"] * (node.type == "command")))
        nodes = [p for p in node.children if p.type not in skipped and "_redirect" not in p.type]
        return words_of(nodes, self._script.text) + strays

    def _compound(self, node: Node, flow: Flow) -> Proved:
        match node.type:
            case "subshell":
                return self._sequence(node.children, flow.forked())
            case "compound_statement" if not source(node).startswith("(("):
                return self._sequence(node.children, flow)
            case "variable_assignment":  # its status is that of its substitution
                return self._substitute(node, flow)
            case "if_statement" | "elif_clause":
                self._branches(node, flow)
            case "function_definition":
                self._parts(node, flow.forked())
            case _:
                self._parts(node, flow)
        return NOTHING

    def _branches(self, node: Node, flow: Flow) -> None:
        parts = node.children
        then = next((at for at, part in enumerate(parts) if part.type == "then"), 0)
        others = [part for part in parts if part.type in ("elif_clause", "else_clause")]
        condition = self._sequence(parts[:then], replace(flow, is_tested=True))
        body = self._sequence([p for p in parts[then:] if p not in others], flow.after(condition))
        self._drop(condition | body, "it was part of an `if`")
        for other in others:
            self._compound(other, replace(flow, depth=flow.depth + 1))

    def _parts(self, node: Node, flow: Flow) -> None:
        """Loops, cases and the like, whose statements may run any number of times."""
        for part in node.named_children:
            if part.type in _STATEMENTS or part.type.endswith(("_statement", "_group", "_item")):
                self._drop(self._sequence([part], flow), "it may have been skipped")
            elif part.type == "ERROR":
                self._stage(Stage(part), flow)
            else:
                self._substitute(part, flow)

    def _substitute(self, node: Node, flow: Flow) -> Proved:
        """Run the `$(...)` within a word or an expression. Returns what the last one proves."""
        proved, stack = NOTHING, [node]
        while stack:
            each = stack.pop()
            if each.type in _SUBSTITUTIONS or each.type == "subshell":
                inner = replace(flow.forked(), depth=flow.depth + 1)
                inner.shell.errexit = False
                proved = self._sequence(each.children, inner)
            elif each.child_count:
                stack += reversed(each.named_children)
        return proved

    def _nested(self, line: str, flow: Flow) -> Proved:
        if flow.depth > _DEEPEST:
            return self._opaque(line, flow)
        return _Walk(self._actions, self._site, line).run(replace(flow, depth=flow.depth + 8))

    # Single commands

    def _command(self, words: list[Word], flow: Flow) -> Proved:
        name = words[0].text.rpartition("/")[2]
        is_unknown = words[0].is_glob or (
            words[0].computed and (name == words[0].text or re.search(r"[$`(){}]", name))
        )
        if is_unknown or words[0].text in _MISREAD or flow.depth > _DEEPEST:
            return self._opaque(" ".join(word.text for word in words), flow)
        invocation = invoke(words)
        command = invocation.command
        if invocation.folders:
            flow = flow.forked()
            for folder in invocation.folders:
                flow.shell.cwd = self._resolve(folder, flow)
        # A program reads before it acts: `curl -d @.env` has the secret when it uses the network.
        reads = [self._file(op, word, flow) for op, word in invocation.files if op == "read"]
        names = ("shell", "apply_patch") if command.program == "apply_patch" else ("shell",)
        proved = self._add(Action("command", names, command=command), flow).union(*reads)
        fed = flow.streams.text if command.program in ("tee", "sponge") else None
        writes = (self._file(op, word, flow, fed) for op, word in invocation.files if op != "read")
        proved = proved.union(*writes, self._built_in(invocation, flow))
        inner = self._run_by(invocation, flow)
        return proved | (
            self._drop(inner, f"`{command.program}` hid its exit status")
            if invocation.hides_failure
            else inner
        )

    def _run_by(self, invocation: Invocation, flow: Flow) -> Proved:
        command, script, streams = invocation.command, invocation.script, flow.streams
        deeper = replace(flow, depth=flow.depth + 1)
        proved = NOTHING.union(*(self._command(words, deeper) for words in invocation.inner))
        is_fed = any(word.text.startswith("<(") for _, word in invocation.files[:1])
        if is_fed and command.program in ("source", ".", "sh", "bash", "zsh"):
            return self._opaque(command.operands[0].text, flow, is_piped=True)
        if invocation.runs_stdin and streams.is_piped:
            self._opaque(f"| {command.program}", flow, is_piped=True)
        if invocation.runs_stdin and streams.text is not None:
            script, streams = Word(streams.text), Streams()
        if script is None:
            return proved
        if script.computed and re.fullmatch(r"\$\(.*\)|`.*`", script.text, re.DOTALL):
            return self._opaque(script.text, flow, is_piped=True)
        shell = Shell(flow.shell.cwd, "-o=pipefail" in command.options, "-e" in command.options)
        if script.computed:  # the variable may hold more commands, but those in sight do run
            self._opaque(script.text, flow)
        return proved | self._nested(
            script.text, Flow(shell, flow.needs, False, streams, flow.depth)
        )

    def _built_in(self, invocation: Invocation, flow: Flow) -> Proved:
        command, shell = invocation.command, flow.shell
        arguments = command.words[1:]
        match command.program:
            case "cd" | "pushd":
                target = command.operands[0] if command.operands else Word("~")
                shell.stack += (shell.cwd,) * (command.program == "pushd")
                shell.cwd = None if target.text == "-" else self._resolve(target, flow)
            case "popd":
                shell.cwd, shell.stack = shell.stack[-1] if shell.stack else None, shell.stack[:-1]
            case "set":
                _set_options(shell, [word.text for word in arguments])
            case "exit" | "return":
                shell.may_have_exited |= not arguments or not re.fullmatch(
                    "[1-9][0-9]?", arguments[0].text
                )
            case "exec":
                shell.may_have_exited |= bool(invocation.inner)
            case "eval":
                line = " ".join(word.text for word in arguments)
                is_computed = any(word.computed for word in arguments)
                return self._opaque(line, flow) if is_computed else self._nested(line, flow)
            case "trap" if len(command.operands) > 1:
                shell.may_have_exited |= "exit" in command.operands[0].text
                self._drop(self._nested(command.operands[0].text, flow.forked()), _NOT_CHECKED)
            case "apply_patch":
                return self._patch(arguments[0].text if arguments else flow.streams.text, flow)
        return NOTHING

    def _patch(self, patch: str | None, flow: Flow) -> Proved:
        files = list(patched_files(patch or ""))
        if not files:
            return self._file("write", Word("(a patch)", computed=True), flow)
        return NOTHING.union(*(self._file(f.op, Word(f.path), flow, *f.added) for f in files))

    # Actions

    def _resolve(self, word: Word, flow: Flow) -> str | None:
        is_relative = not self._site.is_absolute(word.text) and word.text[:1] != "~"
        is_someones_home = word.text[:1] == "~" and word.text[1:2] not in ("", "/")
        if word.computed or is_someones_home or (is_relative and flow.shell.cwd is None):
            return None
        return self._site.resolve(word.text, flow.shell.cwd or "")

    def _file(self, op: FileOp, word: Word, flow: Flow, *added: str | None) -> Proved:
        if not is_file(word) or word.text.startswith(HEREDOC_MARK):
            return NOTHING
        path, texts = self._resolve(word, flow), tuple(filter(None, added)) if op == "write" else ()
        action = Action("file", FILE_NAMES[op], path, None, word.text, word.is_glob, texts)
        return self._add(action, flow)

    def _opaque(self, text: str, flow: Flow, is_piped: bool = False) -> Proved:
        names = ("shell", "opaque", "piped-shell") if is_piped else ("shell", "opaque")
        return self._add(Action("command", names, text=text), flow)

    def _add(self, action: Action, flow: Flow) -> Proved:
        if len(self._actions) > limits.ACTIONS:
            raise LimitError(f"it has more than the limit of {limits.ACTIONS:,} commands and files")
        action.needs = flow.needs
        self._actions.append(action)
        return frozenset({len(self._actions) - 1})


def _trips_errexit(pipelines: list[Pipeline]) -> bool:
    """`set -e` overlooks a failure on the left of `&&`, even from outside a `{ }` around it."""
    nodes = [stage.node for stage in pipelines[0].stages]
    is_group = len(nodes) == 1 and nodes[0] is not None and nodes[0].type == "compound_statement"
    return len(pipelines) == 1 and not is_group


def _gives_up(pipeline: Pipeline) -> bool:
    """As in `make || exit 1` or `make || { echo failed; exit 1; }`."""
    text = source(pipeline.stages[-1].node) if len(pipeline.stages) == 1 else ""
    is_exit = re.fullmatch(
        r"exit( \$\?)?|(\{.*[;\n]\s*)?exit [1-9]\d?(\s*;?\s*\})?", text, re.DOTALL
    )
    return bool(is_exit) and not pipeline.is_negated


def _set_options(shell: Shell, words: list[str]) -> None:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word[:1] in ("-", "+") and word[1:].isalpha():
            named = following if word.endswith("o") else ""
            if "e" in word or named == "errexit":
                shell.errexit = word[0] == "-"
            if named == "pipefail":
                shell.pipefail = word[0] == "-"
