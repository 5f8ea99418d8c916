"""Reads and follows cmd: a line given to `cmd /c`, or a batch file.

Labels and `goto` are passed over, so every line counts once, in order.
"""

import posixpath
import re
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from curt.actions.action import Source, Word
from curt.actions.shell import tree
from curt.actions.shell.code import Code
from curt.actions.shell.cursor import Budget, Cursor
from curt.actions.shell.expand import EMPTY, joined
from curt.actions.shell.flow import LONGEST_TEXT, Flow, Outcome, Stream, concatenate
from curt.actions.shell.interpret import Interpreter
from curt.actions.shell.readers.derive import below, derived
from curt.actions.shell.simple import Redirections
from curt.actions.shell.state import ARGUMENTS, FOLDER, Items, State, Value, unknown
from curt.actions.windows.step import Step
from curt.actions.windows.values import items_in, parent_of

_BLANKS = r"(?:[ \t\r@]|\^\r?\n)*+"
_QUOTED = r'"[^"\n]*+"?'
_WORD = rf"(?:{_QUOTED}|[^\s&|()=])++"
_CONDITION = (
    rf"(?i)if\s++(?:/i\s++)?(not\s++)?(?:(?:exist|defined|errorlevel)\s++{_WORD}"
    rf"|{_WORD}\s*+(?:==|equ|neq|[lg]eq|lss|gtr)\s*+{_WORD})"
)
_FOR = (
    rf"(?i)for\s++((?:(?:{_QUOTED}|(?!%%?\w\s++in\b)[^\s\"]++)\s++){{0,5}})%%?(\w)\s++in\s*+"
    rf"\(((?:{_QUOTED}|[^)\"])*+)\)\s*+do\b"
)
_VARIABLE = re.compile(
    r"(%~[a-z]*\d|%[\d*]|%[A-Za-z_][\w()]*+(?::[^%\n]*+)?%|![A-Za-z_]\w*+!|%%?(?:~[a-z]*)?[A-Za-z]\b)"
)
# Elsewhere, `rmdir` is a program that takes only empty folders.
_USUAL_NAMES = {"rmdir": "rd", "erase": "del", "rename": "ren", "chdir": "cd", "mkdir": "md"}
_ITEMS = "the items"  # a variable that no script can name


def follow_cmd(shell: Interpreter, code: Code, state: State, flow: Flow) -> Outcome:
    block = _Parser(code.text, code.source if code.source.path else None).block()
    return shell.nested(partial(shell.block, block), state, flow)


class _Parser(Cursor):
    def __init__(self, text: str, source: Source | None) -> None:
        super().__init__(text.removeprefix("\ufeff"), Budget())
        self._source = source
        self._counted = 0  # how much of the text the line of `_source` accounts for
        self._groups = 0  # how many parentheses are open

    def block(self, is_one_line: bool = False) -> tree.Block:
        block: tree.Block = []
        while self.accept(r"[ \t\r@&]*+" if is_one_line else r"[\s@&]*+"):
            if self.sees(r"\n|\Z") or (self._groups and self.sees(r"\)")):
                break
            if not self.accept(r"(?i):[^\n]*+|rem(?![^\s.:/])[^\n]*+"):
                block.append(self._statement())
        return block

    def _statement(self) -> tree.AndOrList:
        pipelines = [tree.Pipeline([self._stage()])]
        while joint := self.accept(_BLANKS + r"(&&|\|\|?)"):
            if joint[1] == "|":
                pipelines[-1].stages.append(self._stage())
            else:
                pipelines.append(tree.Pipeline([self._stage()], joint[1]))
        return tree.AndOrList(pipelines)

    def _stage(self) -> tree.Stage:
        self.accept(_BLANKS)
        self.budget.count_words(5)
        with self.budget.deeper():
            return tree.Stage(self._command())

    def _command(self) -> tree.Command:
        if self.accept(r"\("):
            self._groups += 1
            body = self.block()
            self._groups -= 1
            self.accept(r"\)")
            return tree.Grouping(body)
        if condition := self.accept(_CONDITION):
            test = tree.block_of(tree.Foreign(partial(_test, condition[0], bool(condition[1]))))
            taken = self._guarded()
            otherwise = self._guarded() if self.accept(r"(?i)[ \t]*+else\b") else []
            return tree.If([(test, taken)], otherwise)
        if loop := self.accept(_FOR):
            body = self.block(is_one_line=True)
            return tree.Foreign(partial(_for, loop[1], loop[2], loop[3], body))
        if self._source:
            lines = self.text.count("\n", self._counted, self.at)
            self._source = self._source._replace(line=self._source.line + lines)
            self._counted = self.at
        closing = ")" if self._groups else ""
        text = self.expect(rf'(?s)(?:{_QUOTED}|\^.?|>&|[^\n&|"{closing}])*+')[0]
        return tree.Foreign(partial(_simple, text, self._source))

    def _guarded(self) -> tree.Block:
        """What an `if` guards: a group, or else the rest of the line."""
        if self.sees(_BLANKS + r"\("):
            return [tree.AndOrList([tree.Pipeline([self._stage()])])]
        return self.block(is_one_line=True)


# Words


def _expanded(step: Step, text: str) -> Word:
    """The text with its variables filled in. cmd does that before it splits a line into words."""
    pieces = _VARIABLE.split(text)
    words = [_value(step, piece) if at % 2 else Word(piece) for at, piece in enumerate(pieces)]
    if sum(len(word.text) for word in words) > len(text) + LONGEST_TEXT:
        words[1::2] = map(unknown, pieces[1::2])
    return concatenate(*words)


def _value(step: Step, written: str) -> Word:
    name = written.strip("%!")
    if not written.endswith(("%", "!")):  # an argument, or the variable of a `for`
        modifiers, name = name[:-1], name[-1]
        if name in "123456789*":
            arguments = step.lookup(ARGUMENTS)
            is_known = not any(argument.is_unknown for argument in arguments)
            items = arguments if name == "*" else arguments[int(name) - 1 :][:1]
            value = joined(items) if is_known else unknown(written)
        elif name in step.state.variables:
            value = joined(step.lookup(name))
        else:
            return Word(written)
        if modifiers == "~dp" and not value.computed:
            return Word(posixpath.dirname(value.text) + "/")
        return value if modifiers in ("", "~", "~f", "~dpnx") else unknown(written)
    if ":" in name:
        return unknown(written)
    items = step.lookup(FOLDER if name.upper() == "CD" else name.upper())
    return items[0] if len(items) == 1 else joined(items, '" "') if items else EMPTY


def _split(line: Word) -> list[Word]:
    words = []
    for written in re.findall(rf"(?s)(?:{_QUOTED}|\^.|[^\s\"])++", line.text):
        text = re.sub(r'(?s)"([^"]*+)"?|\^\r?\n|\^(.)', lambda m: m[1] or m[2] or "", written)
        word = derived(text, line)
        starts_unknown = any(text.startswith(part) for part in word.unknown if part[0] == "$")
        words.append(word._replace(may_be_empty=starts_unknown))
    return words


# Commands


def _test(condition: str, is_negated: bool, shell: Interpreter, state: State, _: Flow) -> Outcome:
    """`if defined X` and `if "%X%"==""` show, on one branch, that a variable is not empty."""
    found = re.search(r'(?i)defined\s+(\w+)|"%(\w+)%"\s*==\s*""', condition)
    if found is None:
        return Outcome.of(state)
    tested = replace(state, not_empty=state.not_empty | {f"${(found[1] or found[2]).upper()}"})
    return Outcome(tested, state) if bool(found[1]) != is_negated else Outcome(state, tested)


def _for(
    options: str,
    name: str,
    among: str,
    body: tree.Block,
    shell: Interpreter,
    state: State,
    flow: Flow,
) -> Outcome:
    step = Step(shell, state, flow)
    settings = _split(_expanded(step, options))
    switches = {word.text.lower() for word in settings}
    items: Items = tuple(map(step.path, _split(_expanded(step, among.replace(",", " ")))))
    if switches & {"/f", "/l"}:
        items = (unknown(f"%{name}"),)
        if command := re.fullmatch(r"(?s)\s*+['`](.*)['`]\s*+", among):
            inner = _Parser(command[1].replace("^", ""), None).block()
            output = shell.process(partial(shell.block, inner), state, flow).output
            items, step.origin = items_in(output, f"%{name}"), output.origin
    elif "/r" in switches:
        root = next((step.path(w) for w in settings if not re.fullmatch("/.", w.text)), Word("."))
        items = tuple(below(root, step.path(derived(f"**/{item.text}", item))) for item in items)
    words: list[tree.Template] = [[tree.Parameter(f"%{name}", _ITEMS, True, index="@")]]
    state = state.set(_ITEMS, Value.of(*items, origin=step.origin))
    return shell.block(tree.block_of(tree.For(name, words, body)), state, flow)


def _simple(
    text: str, source: Source | None, shell: Interpreter, state: State, flow: Flow
) -> Outcome:
    step = Step(shell, state, replace(flow, source=source) if source else flow)
    redirections: list[tree.Redirection] = []

    def redirect(found: re.Match[str]) -> str:
        if not found["operator"]:
            return found[0]
        for file in _split(_expanded(step, found["file"] or ""))[:1]:
            path = Word("/dev/null") if file.text.lower() == "nul" else step.path(file)
            redirections.append(tree.Redirection(found["stream"] or "", found["operator"], path))
        return " "

    redirection = (
        rf"(?P<stream>(?<!\S)\d)?(?P<operator>>>?|<)(?:&\d|\s*+(?P<file>(?:{_QUOTED}|[^\s<>\"])++))"
    )
    line = _expanded(step, re.sub(rf"{_QUOTED}|\^.|{redirection}", redirect, text).strip())
    opened = Redirections(shell, redirections, state, step.flow)
    step.flow, first = opened.flow, len(shell.action_list.actions)
    outcome = _run(step, line)
    actions = shell.action_list.actions
    commands = (at for at in range(len(actions) - 1, first - 1, -1) if actions[at].command)
    return opened.close(outcome, next(commands, None)) if redirections else outcome


def _run(step: Step, line: Word) -> Outcome:
    line = derived(re.sub(r"(?i)^(?:call\s++)++", "", line.text), line)
    built_in = re.match(r"(?i)([a-z]++)(?:(?=[\s/\\\"]|\.\.|\Z)|(?<=echo)[.:(])", line.text)
    if built_in and (name := built_in[1].lower()) in _BUILT_IN:
        rest = derived(line.text[built_in.end() :].strip(), line)
        words = _split(rest)
        added = step.add_command(_USUAL_NAMES.get(name, name), words, set())
        outcome = _BUILT_IN[name](step, rest, words)
        return replace(outcome, proved=outcome.proved | added.proved)
    words = _split(line)
    if not words or words[0].text.startswith(":"):
        return Outcome.of(step.state)
    if re.fullmatch("[A-Za-z]:", words[0].text):
        return step.run_as("cd", step.path(words[0]))
    if re.fullmatch(
        r"(?i)[^\\/]+\.(?:bat|cmd)", words[0].text
    ):  # cmd looks in its own folder first
        words[0] = derived(f"./{words[0].text}", words[0])
    return step.run_program(words[0], words[1:])


def _operands(step: Step, words: list[Word]) -> tuple[set[str], list[Word]]:
    """A built-in command's switches, in lower case, and the paths that it is given."""
    switches, paths = set(), []
    for word in words:
        if re.fullmatch(r"(?:/-?[A-Za-z?](?::\S*|[a-z-]{0,2}))++", word.text):
            switches |= set(word.text.lower().split("/"))
        elif word.text:
            path = step.path(word)
            paths.append(path._replace(text=re.sub(r"(?<![^/])\*\.\*$", "*", path.text)))
    return switches, paths


def _at_any_depth(path: Word) -> Word:
    folder, name = posixpath.split(path.text)
    return derived(posixpath.join(folder, "**", name), path)._replace(is_glob=True)


def _delete(step: Step, _: Word, words: list[Word]) -> Outcome:
    switches, paths = _operands(step, words)
    if "s" in switches:
        paths = [
            _at_any_depth(path) if path.is_glob and not path.computed else path for path in paths
        ]
    return step.run_as("rm", "--", *paths)


def _remove_folder(step: Step, _: Word, words: list[Word]) -> Outcome:
    switches, paths = _operands(step, words)
    return (
        step.run_as("rm", "-r", "--", *paths) if "s" in switches else step.run_as("rmdir", *paths)
    )


def _rename(step: Step, _: Word, words: list[Word]) -> Outcome:
    old, *names = _operands(step, words)[1] or [EMPTY]
    return step.run_as("mv", "-n", old, *(below(parent_of(old), name) for name in names[:1]))


def _list(step: Step, _: Word, words: list[Word]) -> Outcome:
    switches, paths = _operands(step, words)
    names = [
        path if path.is_glob or "s" in switches else below(path, Word("*", is_glob=True))
        for path in paths or [Word("*", is_glob=True)]
    ]
    listed = tuple(map(_at_any_depth, names) if "s" in switches else names)
    return Outcome.of(step.state, output=Stream(listed=listed))


def _set(step: Step, rest: Word, words: list[Word]) -> Outcome:
    name, equals, value = re.sub(r'^"(.*)"[^"]*+$', r"\1", rest.text).partition("=")
    if not equals:
        return step.run_as("printenv", name.upper()) if name else step.run_as("env")
    if name.startswith("/"):  # arithmetic, or a prompt
        name = name.split()[-1].strip('"')
        step.export(name, (unknown(f"%{name}%"),))
    else:
        step.export(name, (derived(value, rest),))
    return Outcome.of(step.state)


def _start(step: Step, rest: Word, words: list[Word]) -> Outcome:
    step.shell.count_steps(len(words))  # they are read again
    passed_over = r"(?i:/d)\s++\S++\s*+|/\w++\s*+|(?i:start)\s++(?!\")"
    line = re.sub(rf"^(?:{_QUOTED}\s*+)?(?:{passed_over})*+", "", rest.text)
    outcome = step.shell.nested(lambda *_: _run(step, derived(line, rest)), step.state, step.flow)
    step.shell.action_list.mark_unproven(outcome.proved, "`start` hid its exit status")
    return Outcome.of(step.state)


def _change_folder(program: str, step: Step, rest: Word, _: list[Word]) -> Outcome:
    """The folder's name needs no quotes, even if it has spaces."""
    folder = derived(re.sub(r'(?i)^/d\s++|"', "", rest.text), rest)
    return step.run_as(program, step.path(folder)) if folder.text else step.run_as("pwd")


def _exit(step: Step, _: Word, words: list[Word]) -> Outcome:
    """Later lines may be reached by `goto`, so they are followed in the same state."""
    outcome = step.run_as("exit", *(word for word in words if word.text.lower() != "/b"))
    return Outcome.of(step.state, outcome.proved)


def _jump(step: Step, *_: object) -> Outcome:
    step.flow.process.may_have_exited = True  # so nothing after it is proved
    return Outcome.of(step.state)


def _same_as(*program: str) -> Callable[[Step, Word, list[Word]], Outcome]:
    return lambda step, _, words: step.run_as(*program, *_operands(step, words)[1])


_BUILT_IN: dict[str, Callable[[Step, Word, list[Word]], Outcome]] = {
    "del": _delete,
    "erase": _delete,
    "rd": _remove_folder,
    "rmdir": _remove_folder,
    "copy": _same_as("cp"),
    "move": _same_as("mv"),
    "ren": _rename,
    "rename": _rename,
    "md": _same_as("mkdir", "-p"),
    "mkdir": _same_as("mkdir", "-p"),
    "type": _same_as("cat"),
    "popd": _same_as("popd"),
    "cd": partial(_change_folder, "cd"),
    "chdir": partial(_change_folder, "cd"),
    "pushd": partial(_change_folder, "pushd"),
    "echo": lambda step, rest, _: step.run_as("echo", rest),
    "dir": _list,
    "set": _set,
    "start": _start,
    "exit": _exit,
    "goto": _jump,
}
