"""Works out PowerShell's expressions, as far as the script shows their values.

A value is its items, as words. A variable that may hold one of several values has the items of all.
"""

import posixpath
import re
from collections.abc import Callable, Sequence
from itertools import islice, product

from msgspec.structs import replace

from curt.actions.action import Word
from curt.actions.shell.expand import EMPTY, joined
from curt.actions.shell.flow import LONGEST_TEXT, UNSEEN, Flow, Outcome, Stream, concatenate
from curt.actions.shell.interpret import Interpreter
from curt.actions.shell.paths import locate
from curt.actions.shell.readers.derive import derived
from curt.actions.shell.state import ARGUMENTS, FOLDER, NOWHERE, Items, Origin, State, unknown
from curt.actions.windows import syntax
from curt.actions.windows.step import TEMPORARY, Step

MOST_ITEMS = 100
TRUE, FALSE = Word("$true"), Word("$false")

_PROFILE = "~/Documents/PowerShell/Microsoft.PowerShell_profile.ps1"
_SPECIAL_FOLDERS = {
    "userprofile": "~",
    "desktop": "~/Desktop",
    "mydocuments": "~/Documents",
    "mypictures": "~/Pictures",
    "applicationdata": "~/AppData/Roaming",
    "localapplicationdata": "~/AppData/Local",
}
_TESTS = r"!|-(?:not|and|x?or|is|[ic]?(?:eq|ne|[gl][te]|(?:not)?(?:like|match|contains|in)))|\[bool"
_NAME_OF_SETTING = re.compile(r"""(?i)split[ (]*['"]=['"][, \d]*\)\[0\]$""")
# Members that give the same path or text, near enough.
_SAME = frozenset(
    [
        "fullname",
        "path",
        "pspath",
        "providerpath",
        "tostring",
        "trim",
        "trimend",
        "value",
        "content",
        "currentuserallhosts",
        "currentusercurrenthost",
    ]
)
_HIDING = frozenset(
    ["length", "count", "substring", "contains", "startswith", "endswith", "keys", "name"]
)
# A call of any other method is opaque.
_HARMLESS_TYPES = frozenset(
    [
        "math",
        "string",
        "datetime",
        "timespan",
        "regex",
        "convert",
        "guid",
        "io.path",
        "int",
        "uri",
        "console",
        "text.encoding",
    ]
)
_HARMLESS_METHODS = re.compile(
    r"(?:get|to|is|trim|pad|add|index|lastindex)\w*|split|replace|equals|exists|where|foreach"
)
# The methods of .NET that touch files or the network, each with the command that does the same.
# A number stands for that argument.
_CALLS = {
    "io.directory delete": "rm -r 0",
    "io.file delete": "rm 0",
    "io.file copy": "cp 0 1",
    "io.file move": "mv -n 0 1",
    "io.directory move": "mv -n 0 1",
    "io.directory createdirectory": "mkdir -p 0",
    "io.file readalltext": "cat 0",
    "io.file readalllines": "cat 0",
    "io.file readallbytes": "cat 0",
    "deletefolder": "rm -r 0",
    "deletedirectory": "rm -r 0",
    "deletefile": "rm 0",
    "downloadstring": "curl 0",
    "downloaddata": "curl 0",
    "downloadfile": "curl 0 -o 1",
    "uploadfile": "curl 0 -T 1",
    "uploadstring": "curl 0 -d 1",
}

Follow = Callable[[syntax.Body, Interpreter, State, Flow], Outcome]


class Evaluator(Step):
    """A step of PowerShell. `follow` follows the statements inside its expressions."""

    def __init__(self, shell: Interpreter, state: State, flow: Flow, follow: Follow) -> None:
        super().__init__(shell, state, flow)
        self.follow = follow

    def items(self, expression: syntax.Expression) -> Items:
        match expression:
            case syntax.Literal(text):
                return (Word(text),)
            case syntax.Variable(name):
                return self._variable(name)
            case syntax.Interpolated(parts):
                return combined([self.items(part) for part in parts])
            case syntax.Array(items):
                return bounded([item for part in items for item in self.items(part)])
            case syntax.Table(entries):
                return bounded([item for entry in entries for item in self._entry(*entry)])
            case syntax.Subexpression(source, body):
                return self.captured(body, source)
            case syntax.ScriptBlock(source):
                self.perhaps(expression)  # whatever is given a block may run it
                return (unknown(source),)
            case syntax.TypeName(name):
                return (Word(f"[{name}]"),)
            case syntax.Member():
                return self._member(expression)
            case syntax.Operation():
                return self._operation(expression)

    def captured(self, body: syntax.Body, source: str) -> Items:
        """What some statements put out."""
        element = syntax.sole_element(body)
        if element is not None and not isinstance(element, syntax.Command):
            return self.items(element)
        outcome = self.follow(body, self.shell, self.state, replace(self.flow, stdin=UNSEEN))
        self.state = outcome.state
        self.origin |= outcome.output.origin
        return items_in(outcome.output, source)

    def perhaps(self, block: syntax.ScriptBlock) -> Stream:
        """Follow a block that may run, and return its output."""
        outcome = self.follow([syntax.If([([], block.body)])], self.shell, self.state, self.flow)
        self.state = outcome.state
        return outcome.output

    def absolute(self, path: Word) -> Items:
        return tuple(locate(self.path(path), folder, self.site) for folder in self.state.folders)

    def _variable(self, name: str) -> Items:
        if name.startswith("env:"):
            return self.lookup(name.removeprefix("env:").upper())
        constants = {"null": (), "true": (TRUE,), "false": (FALSE,)}
        if name in constants:
            return constants[name]
        if name in ("home", "profile"):  # `$HOME` keeps its value, whatever a script assigns to it
            return (self.place("~" if name == "home" else _PROFILE),)
        return self.lookup({"pwd": FOLDER, "args": ARGUMENTS, "psitem": "_"}.get(name, name))

    def _entry(self, key: syntax.Expression, value: syntax.Statement) -> Items:
        """An entry of a table, as `-key:` and its items. That is how a table is splatted."""
        name = joined(self.items(key)).text
        return (Word(f"-{name}:"), *self.captured([value], f"${name}"))

    # Operators

    def _operation(self, operation: syntax.Operation) -> Items:
        operator, outer = operation.operator, self.origin
        self.origin = NOWHERE
        first, *rest = operands = [self.items(operand) for operand in operation.operands]
        is_test = re.match(_TESTS, operator) is not None
        hides_text = is_test or _NAME_OF_SETTING.search(operation.source)
        self.origin = outer | (Origin(self.origin.sources) if hides_text else self.origin)
        if operator == "+":
            is_array = is_written_as_array(operation.operands[0]) or len(first) != 1
            return bounded(sum(operands, ())) if is_array else combined(operands)
        if operator in ("?", "??"):
            return bounded(sum(rest if operator == "?" else operands, ()))
        if operator == "-join" and rest and len(rest[0]) == 1:
            return bounded([joined(first, rest[0][0].text)])
        if operator == "-f" and len(first) == 1 and len(rest) == 1:
            values = {f"{{{at}}}": item for at, item in enumerate(rest[0])}
            return combined(
                [(values.get(t, Word(t)),) for t in re.split(r"(\{\d+\})", first[0].text)]
            )
        if operator == "[]" and len(rest[0]) == 1 and rest[0][0].text.isdecimal():
            at = int(rest[0][0].text[:9])
            if at < len(first) > 1 and not any(item.computed for item in first[:at]):
                return (first[at],)
        if operator == "[void]":
            self.origin = outer
            return ()
        if operator == "," or (operator[0] == "[" and operator != "[]" and not is_test):
            return first
        return (unknown(operation.source),)

    # Members

    def _member(self, member: syntax.Member) -> Items:
        name, outer = member.name, self.origin
        self.origin = NOWHERE
        target = self.items(member.target)
        if name in _HIDING:
            self.origin = Origin(self.origin.sources)
        if member.arguments is None:
            found = _property(target, name)
        else:
            kind = member.target.name if isinstance(member.target, syntax.TypeName) else ""
            if not kind and name in ("foreach", "where"):
                self.state = self.state.forget(["_"])
            arguments = [self.items(argument) or (EMPTY,) for argument in member.arguments]
            found = self._call(kind, target, member, arguments)
        self.origin |= outer
        is_property = member.arguments is None  # one that does not exist is `$null`
        may_be_empty = is_property and member.source not in self.state.not_empty
        return (unknown(member.source, may_be_empty),) if found is None else found

    def _call(
        self, kind: str, target: Items, member: syntax.Member, arguments: list[Items]
    ) -> Items | None:
        name = member.name
        words = [joined(argument) for argument in arguments]
        if template := _CALLS.get(f"{kind} {name}") or _CALLS.get(name):
            if name == "delete" and kind == "io.directory" and words[1:] in ([], [FALSE]):
                template = "rmdir 0"
            return self._run_template(member, template, words)
        match kind, name, words:
            case "", "delete", _ if not any(item.is_unknown for item in target):
                for item in target:
                    self._run_template(member, "rm -r 0", [item])
                return ()
            case "", _, _ if name in _SAME:
                return target
            case "io.file", _, [file, text, *_] if name.startswith(("writeall", "appendall")):
                step = self._apart()
                step.add_command(member.source.partition("(")[0], words, set())
                step.write([self.path(file)], Stream(text), appends=name.startswith("append"))
                return ()
            case "io.path", "combine" | "join", _:
                return combined(arguments, "/")
            case "io.path", "getfullpath", [path]:
                return self.absolute(path)
            case "io.path", "gettemppath", _:
                return (self.place(TEMPORARY + "/"),)
            case "io.path", "gettempfilename", _:
                return (self.place(TEMPORARY + "/tmpXXXX.tmp"),)
            case "environment", "getfolderpath", [which]:
                folder = _SPECIAL_FOLDERS.get(which.text.rpartition(":")[2].lower())
                return (self.place(folder),) if folder else None
            case "environment", "getenvironmentvariable", [variable, *_] if not variable.computed:
                return self.lookup(variable.text.upper())
            case "environment", "setenvironmentvariable", _:
                self._apart().add_command("SetEnvironmentVariable", words, set())
                return ()
            case "scriptblock", "create", [code]:
                return (code,)
        if kind not in _HARMLESS_TYPES and not (
            name in _HIDING or _HARMLESS_METHODS.fullmatch(name)
        ):
            self.shell.action_list.opaque(member.source, self.flow)
        return None

    def _run_template(
        self, member: syntax.Member, template: str, words: list[Word]
    ) -> Items | None:
        step, line = self._apart(), template.split()
        if any(part.isdecimal() and int(part) >= len(words) for part in line):
            return None
        step.add_command(member.source.partition("(")[0] or member.name, words, set())
        given = [self.path(words[int(part)]) if part.isdecimal() else part for part in line]
        self.origin = step.run_as(*given).output.origin
        return None

    def _apart(self) -> Step:
        """A step for a command that an expression runs."""
        step = Step(self.shell, self.state, replace(self.flow, stdin=UNSEEN))
        step.origin = self.origin
        return step


def items_in(output: Stream, source: str) -> Items:
    """The items of an output. `source` stands for them if they are not known."""
    if output.listed is not None:
        return output.listed
    if output.text is None:
        return (unknown(source, may_be_empty=True),)
    return (output.text._replace(text=output.text.text.rstrip("\n")),) if output.text.text else ()


def combined(parts: Sequence[Items], separator: str = "") -> Items:
    """Each text that takes one item from every part."""
    combinations = islice(product(*(part or (EMPTY,) for part in parts)), MOST_ITEMS + 1)
    if sum(max(len(item.text) for item in (*part, EMPTY)) for part in parts) > LONGEST_TEXT:
        return (unknown("(a long text)"),) if len(parts) > 1 else parts[0]
    glue = Word(separator)
    return bounded(
        [concatenate(*[w for item in items for w in (glue, item)][1:]) for items in combinations]
        if parts
        else []
    )


def is_written_as_array(element: syntax.Command | syntax.Expression | None) -> bool:
    """Whether adding to it adds an item, and does not make a longer text."""
    if isinstance(element, syntax.Subexpression):
        return element.source.startswith("@(")
    return isinstance(element, syntax.Array | syntax.Table)


def parent_of(path: Word) -> Word:
    text = path.text.replace("\\", "/").rstrip("/")
    if path.is_unknown:
        return unknown(f"(Split-Path {path.text})")
    return derived(posixpath.dirname(text) or ".", path)


def _property(target: Items, name: str) -> Items | None:
    key = Word(f"-{name}:")
    folded = [item._replace(text=item.text.lower()) for item in target]
    if key in folded:
        return target[folded.index(key) + 1 :][:1]
    if name in _SAME:
        return target
    if any(item.is_unknown for item in target):
        return None
    if name in ("parent", "directory", "directoryname"):
        return tuple(map(parent_of, target))
    if name == "name":
        return tuple(derived(posixpath.basename(item.text), item) for item in target)
    return None


def bounded(items: Sequence[Word]) -> Items:
    """The items, with an unknown one in place of those past the limit."""
    kept = [item for item in items[:MOST_ITEMS] if len(item.text) <= 16 * LONGEST_TEXT]
    return tuple(kept) if len(kept) == len(items) else (*kept, unknown("(more items)"))
