"""Redirections: the files that they open, and where they lead stdin and stdout."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from curt.actions.action import Trait, Word
from curt.actions.shell.flow import SILENCE, Flow, Outcome, Stream
from curt.actions.shell.state import Origin, State
from curt.actions.shell.tree import Redirection, Substitution
from curt.model.calls import FileOp

if TYPE_CHECKING:
    from curt.actions.shell.interpret import Interpreter

_STDOUT = ("1", "/dev/stdout", "/dev/fd/1")
_TERMINAL = ("2", "/dev/stderr", "/dev/fd/2", "/dev/tty")
_OVERWRITING = (">", "&>", ">&")


class Redirections:
    """Those of one command. They are opened before it runs, in `flow`, and closed after."""

    def __init__(
        self, shell: "Interpreter", redirections: list[Redirection], state: State, flow: Flow
    ) -> None:
        self.flow = flow
        self._shell = shell
        self._ledger = shell.action_list
        self._state = state
        self._opened: list[int] = []
        self._receivers: list[int] = []  # the files that stdout goes to
        self._consumers: list[Substitution] = []  # and each `>(...)`
        self._stdout = "1"  # where it leads: a descriptor, a device or a file
        self._stderr = "2"
        for redirection in redirections:
            self._open(redirection)

    def close(self, outcome: Outcome, by: int | None) -> Outcome:
        """The outcome of the command at position `by`, as it is seen from outside."""
        output, actions = outcome.output, self._ledger.actions
        for position in self._opened:
            actions[position].by = by
        for position in self._receivers:
            actions[position].fed_by = output.origin.sources
            if output.text and output.text.text:
                actions[position].added = (output.text.text,)
        if self._stdout in _TERMINAL:
            self._ledger.mark(output.origin.visible, Trait.SHOWN)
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
        words, origin = [target] if isinstance(target, Word) else [], Origin()
        if not words:
            expander = self._shell.expander(self._state, self.flow)
            if operator.startswith("<<"):
                words = expander.text(target)
            else:
                words = [word for words in expander.words([target]) for word in words]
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
            stdin = Stream(origin=self._ledger.origin_of(files))
            for word in words if operator == "<>" else ():
                self._files("write", word)
        if redirection.descriptor in ("", "0"):
            self.flow = replace(self.flow, stdin=stdin)

    def _open_output(self, operator: str, words: list[Word], is_stdout: bool) -> None:
        target = words[0].text if words else ""
        is_descriptor = operator == ">&" and (target.rstrip("-").isdecimal() or target == "-")
        files = [] if is_descriptor else [at for w in words for at in self._files("write", w)]
        if operator in _OVERWRITING:
            self._ledger.mark(files, Trait.OVERWRITE)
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
        files = self._ledger.files(op, word, self._state, self.flow)
        self._opened += files
        if word.text.startswith(("/dev/tcp/", "/dev/udp/")):
            from curt.actions.hosts import hosts_in, socket_path

            for host in hosts_in(word, socket_path):
                self._opened.append(self._ledger.host(host, word.text, self.flow))
        return files
