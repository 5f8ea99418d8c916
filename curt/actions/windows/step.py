"""What PowerShell and cmd share: their environment, their paths, and how they run a command."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from curt.actions.action import Action, Command, Word
from curt.actions.shell.commands import program_name
from curt.actions.shell.flow import SILENCE, Flow, Outcome, Stream
from curt.actions.shell.interpret import Interpreter
from curt.actions.shell.programs.table import syntax_of
from curt.actions.shell.readers.windows import as_path
from curt.actions.shell.run import run_program
from curt.actions.shell.simple import Redirections
from curt.actions.shell.state import NOWHERE, Items, Origin, State, Value, unknown
from curt.actions.shell.tree import Redirection
from curt.model.site import WINDOWS_ENVIRONMENT

ABSENT = "\0"  # in `State.found`, it marks a path that a test did not find
TEMPORARY = WINDOWS_ENVIRONMENT["TEMP"]
_WINDOWS_PATH = re.compile(r"(?:[A-Za-z]:|[\w.~$%*-]*+)[\\/][^|^+\n\"']*")
_READING_BACKSLASHES = ("cmd", "pwsh", "powershell", "wsl", "sed", "awk", "grep", "rg", "psql")


class Step:
    """One command as it is followed. `state` and `origin` change as its words are worked out."""

    def __init__(self, shell: Interpreter, state: State, flow: Flow) -> None:
        self.shell = shell
        self.state = state
        self.flow = flow
        self.origin = NOWHERE  # where the text of its words came from
        self.site = shell.action_list.site_of(flow)

    def lookup(self, name: str) -> Items:
        """All that a variable may hold. Names in the environment are in upper case."""
        if name not in self.state.variables:
            if name in WINDOWS_ENVIRONMENT:
                return (self.place(WINDOWS_ENVIRONMENT[name]),)
            if name == "USERNAME" and self.site.home:
                return (Word(self.site.home.rpartition("/")[2]),)
            return (unknown(f"${name}", may_be_empty=f"${name}" not in self.state.not_empty),)
        value = self.state.variables[name]
        self.origin |= value.origin
        items = [item for choice in value.choices for item in choice]
        if self.state.not_empty:
            tested = self.state.not_empty
            items = [i._replace(may_be_empty=False) if i.text in tested else i for i in items]
        return tuple(items if len(value.choices) == 1 else dict.fromkeys(items))

    def place(self, path: str) -> Word:
        return Word(self.site.resolve("~") + path[1:] if path.startswith("~") else path)

    def export(self, name: str, items: Items) -> None:
        state = self.state.set(name.upper(), Value.of(*items, origin=self.origin))
        self.state = replace(state, exported=state.exported | {name.upper()})

    def path(self, word: Word) -> Word:
        """A word as a path. Elsewhere than on Windows, drives are where WSL has them."""
        path = as_path(word)
        if self.site.platform != "windows" and (
            drive := re.match(r"([A-Za-z]):(?=/|$)", path.text)
        ):
            return path._replace(text=f"/mnt/{drive[1].lower()}{path.text[2:]}")
        return path

    def add_command(self, name: str, arguments: Sequence[Word], options: set[str]) -> Outcome:
        """Add a command of the language itself. Patterns know it by its name in lower case."""
        operands = [word for word in arguments if not word.text.startswith("-")]
        command = Command(name.lower(), [Word(name), *arguments], options, operands)
        inputs = self.origin.sources | self.flow.stdin.origin.sources
        action = Action("command", ("shell",), command=command, by=self.flow.by, fed_by=inputs)
        folder, *others = self.state.folders
        action.folder = None if others or folder.computed else folder.text
        action.environment = self.state.environment()
        added = frozenset({self.shell.action_list.add(action, self.flow, self.flow.machine)})
        self.flow = replace(self.flow, by=min(added))
        return Outcome.of(self.state, added, Stream(origin=Origin(inputs | added, added)))

    def run_as(self, *words: Word | str) -> Outcome:
        """Add the POSIX command that does the same. It is not a second `shell` action."""
        actions = self.shell.action_list.actions
        first = len(actions)
        outcome = self._run([Word(word) if isinstance(word, str) else word for word in words])
        for action in actions[first:]:
            if action.command:
                action.names = ()
                break
        return outcome

    def run_program(self, name: Word, arguments: Sequence[Word]) -> Outcome:
        """Run a program, with its name and its paths spelt as the table of programs has them."""
        name = self.path(name)._replace(is_glob=False)
        written = program_name(name.text)
        plain = re.sub(r"\.(?:exe|com|cmd|bat|ps1)$", "", written.lower())
        is_known = bool(syntax_of(plain).key)
        if is_known and ("/" not in name.text or written.lower().endswith((".exe", ".cmd"))):
            name = Word(plain)
        if is_known and plain not in _READING_BACKSLASHES:
            arguments = [self.path(w) if _WINDOWS_PATH.fullmatch(w.text) else w for w in arguments]
        return self._run([name, *arguments])

    def write(self, files: Sequence[Word], text: Stream, appends: bool = False) -> Outcome:
        """Put a text in files, as a redirection of `echo` would, or of `cat` if it was read."""
        redirections = [
            Redirection("", ">>" if appends or self.is_absent(file) else ">", file)
            for file in files
        ]
        opened = Redirections(self.shell, redirections, self.state, self.flow)
        self.flow, self.origin = replace(opened.flow, stdin=text), self.origin | text.origin
        actions = self.shell.action_list.actions
        position = len(actions)
        was_read = any(actions[at].op == "read" for at in self.origin.visible)
        outcome = (
            self.run_as("echo", text.text) if text.text and not was_read else self.run_as("cat")
        )
        return replace(opened.close(outcome, by=position), output=SILENCE)

    def is_absent(self, file: Word) -> bool:
        """Whether a test has shown that there is no such file."""
        return ABSENT + file.text in self.state.found

    def opaque(self, text: str, is_piped: bool = False) -> Outcome:
        """Add code that cannot be read, and that the words of this step gave."""
        added = self.shell.action_list.opaque(text, self.flow, self.origin.sources, is_piped)
        return Outcome.of(self.state, added, Stream(origin=Origin(added | self.origin.sources)))

    def _run(self, words: Sequence[Word]) -> Outcome:
        return run_program(self.shell, words, self.origin, self.state, self.flow)
