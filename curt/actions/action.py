"""An action, the unit that rules judge: a call, or a command, file or host in it."""

from collections.abc import Iterable, Iterator, Sequence, Set
from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from curt.model.calls import FileOp

# A glob in a rule never fits these names, or actions of these kinds, and a policy that maps one of
# the names hides the built-in one. That keeps the meaning of policies that are older than they are.
EXPLICIT_KINDS = frozenset({"host", "stop"})
EXPLICIT_NAMES = EXPLICIT_KINDS | {"call"}
BUILT_IN_NAMES = EXPLICIT_NAMES | {"shell", "read", "write", "delete", "opaque", "piped-shell"}
FILE_NAMES: dict[FileOp, tuple[str, ...]] = {
    "read": ("read",),
    "write": ("write",),
    "delete": ("write", "delete"),
}
# The `unproven` of a delete in the folder that a failed `cd` would have left the shell in.
IF_CD_FAILED = "it was skipped unless a `cd` failed"
UNKNOWN_LOSS = "what it would destroy is not known"  # begins such an action's `unseen`
_MOST_UNKNOWN_PARTS = 100
_OPS = {names: op for op, names in FILE_NAMES.items()}


class Trait(StrEnum):
    """A fact about an action that a map can ask for. Unlike a name, no rule sees it."""

    SHOWN = "shown"  # what the command prints, or what the file holds, reaches the agent
    OVERWRITE = "overwrite"  # a write that discards all that the file held
    RUNS_INPUT = "runs-input"  # the command runs as code what other actions feed it
    REMOTE = "remote"  # on another machine, or in a container
    DISPOSABLE = "disposable"  # a file of a container that was made for this one command
    TEMPORARY = "temporary"  # the file, or the command's folder, is in a temporary folder
    OUTSIDE = "outside"  # the file, or the command's folder, is outside the project's checkouts
    # For `runs-input` in a script or a task that fetches the input itself: that file's age.
    OLD_SCRIPT = "old-script"  # it is as it was before the session
    NEW_SCRIPT = "new-script"
    TASK_SEEN = "task-seen"  # the command runs a task, and all that the task does is in sight
    ONLY_COPY = "only-copy"  # the disk showed that it would destroy the only copy of some work
    NOTHING_LOST = "nothing-lost"  # the disk showed that it would destroy no such work
    STAGES_SECRET = "stages-secret"  # a `git add` that would take in a new file of secrets
    # What local configuration says of the command's `target`.
    AIMED_AT_TEST = "aimed-at-test"  # a test's database, or a cluster or emulator on this machine
    AIMED_AT_DATA = "aimed-at-data"  # a database that is not a test's
    AIMED_AT_PRODUCTION = "aimed-at-production"


# Traits that are newer than some policies. Where a policy maps such a word, it means that name.
LATER_TRAITS = frozenset[str]([*Trait][[*Trait].index(Trait.OUTSIDE) + 1 :])


class Word(NamedTuple):
    """A word without its quotes. If it is `computed`, `text` shows how, as in `$dir/x`."""

    text: str
    computed: bool = False
    is_glob: bool = False
    unknown: tuple[str, ...] = ()  # the parts of `text` that stand for something not known
    may_be_empty: bool = False  # it starts with an unknown part, which may be nothing at all
    has_quoted_tilde: bool = False  # it starts with a `~` that is a name, and not the home folder

    @property
    def is_unknown(self) -> bool:
        """Whether nothing of it is known."""
        return self.computed and not self.outline("")

    def outline(self, mark: str) -> str:
        """The text, with `mark` for each unknown part. Programs such as xargs fill in `{}`."""
        if not self.computed:
            return self.text
        if len(self.unknown) > _MOST_UNKNOWN_PARTS:
            return mark
        text = self.text
        for part in sorted((*self.unknown, "{}"), key=len, reverse=True):
            text = text.replace(part, mark)
        return mark if text == self.text else text


class Needs(Set[int]):
    """A set of actions' positions, kept as bits.

    After `set -e` each action needs all those before it, so ordinary sets would grow too large.
    """

    def __init__(self, positions: Iterable[int] = (), bits: int = 0) -> None:
        for position in positions:
            bits |= 1 << position
        self.bits = bits

    def __contains__(self, position: object) -> bool:
        return isinstance(position, int) and bool(self.bits >> position & 1)

    def __iter__(self) -> Iterator[int]:
        return (at for at, bit in enumerate(reversed(f"{self.bits:b}")) if bit == "1")

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __hash__(self) -> int:
        return hash(frozenset(self))


class Source(NamedTuple):
    """A place in a script or in a file of tasks."""

    path: str
    line: int = 1
    task: str = ""  # the name of the task that the line belongs to


class AtRisk(NamedTuple):
    """What an action would destroy or give away."""

    names: tuple[str, ...]  # the first few: absolute paths, or phrases such as "2 unpushed commits"
    total: int  # how many there are, at least


class Command(Struct):
    """A simple command, as rules match it."""

    program: str
    words: list[Word]
    options: set[str] = set()  # with each letter of a cluster, and `-o=value` beside `-o`
    operands: list[Word] = []


class Action(Struct):
    """The call itself, or one thing that it does."""

    kind: Literal["call", "command", "file", "host", "stop"]
    names: tuple[str, ...]
    path: str | None = None  # None for a file whose path is computed
    command: Command | None = None  # None for a command that cannot be known
    text: str = ""  # as it was written, where there is neither of those
    is_glob: bool = False
    added: tuple[str, ...] = ()  # what a write puts in its file, as far as the call shows
    removed: tuple[str, ...] = ()  # and what that replaces
    real: str | None = None  # where a symbolic link in `path` led
    # The earlier actions of this call, by position, that must have succeeded for this one to run.
    needs: Set[int] = frozenset()
    # Why the call's success would not show that this action succeeded. Empty if it would.
    unproven: str = ""
    excess: str = ""  # for an opaque command: the limit that kept it from being read
    traits: frozenset[Trait] = frozenset()
    # For a file on another machine, which has no names: what is done to it.
    remote_op: FileOp | None = None
    # For a file whose path is only partly known: that path, with `*` for each unknown part.
    outline: str | None = None
    by: int | None = None  # the command that touches this file, names this host or runs this
    fed_by: frozenset[int] = frozenset()  # the actions whose output reaches it, by any route
    folder: str | None = None  # where a command runs, if that is known
    if_cd_failed: tuple[str, ...] = ()  # where it runs if an unchecked `cd` before it failed
    host: str = ""  # the machine, container or pod where it happens, if not here
    environment: tuple[str, ...] = ()  # each `NAME=value` that the call itself sets for a command
    statements: tuple[str, ...] = ()  # what a database client is told to run
    destination: str | None = None  # what a host action names. None if that is computed
    source: Source | None = None  # where it is written, if the call did not spell it out
    target: str = ""  # the cluster, account or database that local configuration aims it at
    moved_to: str | None = None  # the new path, for the delete in a move that no `mv` makes
    at_risk: AtRisk | None = None  # with the trait `only-copy` or `stages-secret`
    unseen: str = ""  # what curt needed to know about it, and why it could not find out

    @property
    def op(self) -> FileOp | None:
        return _OPS.get(self.names)

    def __str__(self) -> str:
        if self.command:
            return " ".join(word.text for word in self.command.words)
        return self.path or self.destination or self.text


def as_written(command: Action, actions: Sequence[Action]) -> Action:
    """The command itself or, if it only stands for a cmdlet or its like, that one."""
    if command.by == 0 and command.command and command.command.program == "api:":
        return actions[0]  # an MCP tool's own name says the same more plainly
    return actions[command.by] if command.by and not command.names else command
