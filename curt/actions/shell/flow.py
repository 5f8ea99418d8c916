"""What the interpreter hands down to a command, and what it gets back."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.action import Needs, Word
from curt.actions.shell.state import NOTHING, NOWHERE, Origin, Positions, State, join

LONGEST_TEXT = 1 << 16  # a value that grows past this is unknown


class Stream(Struct, frozen=True):
    """What a command prints, or finds on stdin."""

    text: Word | None = None  # where the script shows it
    origin: Origin = NOWHERE
    listed: tuple[Word, ...] | None = None  # the paths, as globs, if it is only paths
    is_piped: bool = False

    def then(self, other: "Stream") -> "Stream":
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
    """One after another. They are joined by halves, so that a long script takes no square time."""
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


class Process(Struct):
    """What one shell or subshell leaves for its end."""

    traps: list[Trap] = []
    exits: list[State] = []
    may_have_exited: bool = False  # with success, so that what follows proves nothing


class FunctionCall(Struct):
    """A function that is running."""

    name: str
    caller: "FunctionCall | None"
    returns: list[State] = []
    locals: dict[str, State] = {}  # each with the state that it hides

    def is_within(self, name: str) -> bool:
        return self.name == name or (self.caller is not None and self.caller.is_within(name))


class Loop(Struct):
    outer: "Loop | None"
    breaks: list[State] = []
    continues: list[State] = []


class Flow(Struct, frozen=True):
    """How control reaches a command."""

    process: Process
    needs: Needs = Needs()  # the actions that must have succeeded
    is_tested: bool = False  # `set -e` does not apply
    expects_failure: bool = False  # the script has a path for it, as after `||`
    stdin: Stream = UNSEEN
    machine: Machine | None = None
    by: int | None = None  # the command that runs this one
    call: FunctionCall | None = None
    loop: Loop | None = None
    rounds: int = 1  # how many times the loops around it are unrolled

    def after(self, proved: Positions) -> "Flow":
        return replace(self, needs=Needs(proved, self.needs.bits)) if proved else self


class Outcome(Struct):
    """The state if a command succeeded and if it failed, and what its success proves."""

    ok: State
    failed: State
    proved: Positions = NOTHING
    output: Stream = SILENCE

    @classmethod
    def of(cls, state: State, proved: Positions = NOTHING, output: Stream = SILENCE) -> "Outcome":
        return cls(state, state, proved, output)

    @property
    def state(self) -> State:
        return self.ok if self.ok is self.failed else join(self.ok, self.failed)
