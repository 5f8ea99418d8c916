"""What the interpreter hands down to a command, and what it gets back."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.action import Needs, Source, Word
from curt.actions.shell.code import Code
from curt.actions.shell.state import NOTHING, NOWHERE, Origin, Positions, State, join

LONGEST_TEXT = 1 << 16  # a value that grows past this is unknown


class Stream(Struct, frozen=True):
    """What a command prints, or finds on stdin."""

    text: Word | None = None  # None if the script does not show what it is
    origin: Origin = NOWHERE
    listed: tuple[Word, ...] | None = None  # the paths, as globs, if it is only paths
    is_piped: bool = False
    file: str | None = None  # the path of the file whose whole text it is

    def then(self, other: "Stream") -> "Stream":
        """This output followed by another."""
        if self is SILENCE:
            return other
        if other is SILENCE:
            return self
        text = None
        if self.text and other.text and len(self.text.text) < LONGEST_TEXT:
            text = concatenate(self.text, other.text)
        return Stream(text, self.origin | other.origin)

    def perhaps(self) -> "Stream":
        """The output of something that may not have run, or may have run many times."""
        return self if self is SILENCE else Stream(origin=self.origin)


SILENCE = Stream(Word(""))
UNSEEN = Stream()


def in_turn(streams: Sequence[Stream]) -> Stream:
    """Join outputs in order. Joining by halves keeps a long script from taking quadratic time."""
    if len(streams) < 2:
        return streams[0] if streams else SILENCE
    half = len(streams) // 2
    return in_turn(streams[:half]).then(in_turn(streams[half:]))


def concatenate(*words: Word) -> Word:
    if len(words) == 1:
        return words[0]
    first = next((word for word in words if word.text), Word(""))
    return Word(
        text="".join([word.text for word in words]),
        computed=any(word.computed for word in words),
        is_glob=any(word.is_glob for word in words),
        unknown=tuple({part: None for word in words for part in word.unknown}),
        may_be_empty=first.may_be_empty,
        has_quoted_tilde=first.has_quoted_tilde,
    )


class Machine(Struct, frozen=True):
    """Another machine or a container, as seen from `parent`, which is None for this machine."""

    host: str
    parent: "Machine | None" = None
    # Each mount's path here, with its path in the parent. A volume has none there.
    mounts: tuple[tuple[str, Word | None], ...] = ()
    is_disposable: bool = False


class Trap(Struct, frozen=True):
    script: Word
    state: State
    needs: Needs
    source: Source | None
    by: int | None


class Process(Struct):
    """One shell or subshell, with what must be handled when it ends."""

    traps: list[Trap] = []
    exits: list[State] = []
    may_have_exited: bool = False  # it may have exited with 0, so success proves nothing later


class FunctionCall(Struct):
    """A function that is running."""

    name: str
    caller: "FunctionCall | None"
    returns: "list[Outcome]" = []
    locals: dict[str, State] = {}  # by name, the state from before it was made local

    def is_within(self, name: str) -> bool:
        return self.name == name or (self.caller is not None and self.caller.is_within(name))


class Loop(Struct):
    """A loop that is running, with the states in which `break` and `continue` were reached."""

    outer: "Loop | None"
    breaks: list[State] = []
    continues: list[State] = []


class Flow(Struct, frozen=True):
    """The context in which a command runs: its conditions, its stdin and what encloses it."""

    process: Process
    needs: Needs = Needs()  # the actions that must have succeeded
    is_tested: bool = False  # `set -e` does not apply
    expects_failure: bool = False  # the script handles a failure, as on the left of `||`
    stdin: Stream = UNSEEN
    machine: Machine | None = None
    by: int | None = None  # the command that runs this one
    call: FunctionCall | None = None
    loop: Loop | None = None
    rounds: int = 1  # how many times the loops around it are unrolled
    source: Source | None = None  # where the command is written, if not in the call itself
    running: tuple[Code, ...] = ()  # the scripts and tasks that it is inside

    def after(self, proved: Positions) -> "Flow":
        """The flow of a command that runs only if these actions succeeded."""
        return replace(self, needs=Needs(proved, self.needs.bits)) if proved else self


class Outcome(Struct):
    """The result of following a command."""

    ok: State  # the state if it succeeded
    failed: State
    proved: Positions = NOTHING  # the actions that must have succeeded if it did
    output: Stream = SILENCE

    @classmethod
    def of(cls, state: State, proved: Positions = NOTHING, output: Stream = SILENCE) -> "Outcome":
        """An outcome whose state is the same after success and failure."""
        return cls(state, state, proved, output)

    @classmethod
    def any_of(cls, ends: Sequence["Outcome"]) -> "Outcome":
        """The states after any one of these."""
        return cls(join(*(end.ok for end in ends)), join(*(end.failed for end in ends)))

    def decided(self, succeeds: bool | None) -> "Outcome":
        """This outcome without the way that it cannot end, if that is known."""
        if succeeds is None:
            return self
        if succeeds:
            return replace(self, failed=self.failed.unreached())
        return replace(self, ok=self.ok.unreached())

    @property
    def state(self) -> State:
        return self.ok if self.ok is self.failed else join(self.ok, self.failed)
