"""The lines of a log. docs/reference/format.md is the specification.

Stored logs must open for good: add optional fields and new types, and change nothing else.
"""

from functools import cache
from typing import Any, Literal

import msgspec
from msgspec import Struct

from curt.model.files import FileChange, FileState
from curt.model.observations import Observation
from curt.support.codec import Json, integer_of

# What stands in recorded text where a secret was: its kind, and its keyed hash.
PLACEHOLDER_PREFIX = "REDACTED-"
PLACEHOLDER = PLACEHOLDER_PREFIX + r"([a-z-]{1,30}?)-([0-9a-f]{12})"
NOT_KEPT = "[curt kept no output"  # begins what stands for an output, in a store that keeps none


FORMAT = 1
BATCH = "batch"  # the name of a note that lists the `calls` which one turn asked for
STUB = "stub"  # the name of a note that stands for a payload that was past a limit
SET_ASIDE, REPAIRED, SCRUBBED = "set-aside", "repaired", "scrubbed"  # curt's notes on a log
CORRECTED, RESTORED = "corrected", "restored"  # the notes that an import leaves
STOP = "(stop)"  # in place of a call's id, in a verdict on the latest stop
ATTACHED = "attached-"  # the start of the id that curt gives the read of a prompt's attachment

Outcome = Literal["ok", "failed", "refused", "unknown"]
Decision = Literal["allow", "warn", "ask", "deny"]
Mode = Literal["shadow", "enforce"]

STRICTNESS: dict[Decision, int] = {"allow": 0, "warn": 1, "ask": 2, "deny": 3}

# A later result replaces an earlier one only if it is more certain. A refusal is often
# inferred from silence, so word that the call did run outranks it.
CERTAINTY: dict[Outcome | None, int] = {None: 0, "unknown": 1, "refused": 2, "ok": 3, "failed": 3}


class Event(Struct, tag_field="type", tag=str.lower, omit_defaults=True):
    ts: int


class Header(Event):
    """The first line: the format, and the facts that replay may not ask the machine for."""

    format: int
    session: str
    agent: str = ""
    project: str = ""
    home: str = ""
    platform: str = ""
    parent: str | None = None
    curt: str = ""
    moved: dict[str, str] = {}  # where `.claude` or `.codex` is, if not in the home folder


class Activity(Event, kw_only=True):
    """What all events but the header and the gate's own have in common."""

    subagent: str | None = None
    origin: str = "hook"
    inherited: bool = False


class Start(Activity):
    source: str = ""
    model: str | None = None
    observed: list[Observation] = []
    arrival: str = ""  # as for a message


class End(Activity):
    reason: str = ""


class Facts(Activity):
    """Where a session ran, and for whom. Not in the header, so that an import can add them."""

    branch: str | None = None
    commit: str | None = None
    repo: str | None = None
    user: str | None = None
    machine: str | None = None
    name: str | None = None  # that a person gave the session
    email: str | None = None  # the address that git would put on a commit there


class Message(Activity):
    role: str
    text: str
    id: str | None = None
    observed: list[Observation] = []
    arrival: str = ""  # if its payload had a time: a hash that is the same for every entry's copy


class Permitted(Activity, kw_only=True):
    """How the client itself guarded a call, in the client's own words."""

    permission_mode: str | None = None
    approval_policy: str | None = None  # when it asks a person, if that is a setting of its own
    escalated: bool = False  # the call asked to leave the sandbox, and its input does not show it
    justification: str | None = None  # the reason that it gave for that


class Permissions(Permitted):
    """What a transcript adds about a call that is in the log already."""

    call: str


class Call(Permitted):
    id: str
    tool: str
    input: Json | None = None
    cwd: str = ""
    rejected: bool = False
    links: dict[str, str] = {}
    worktrees: list[str] = []
    branch: str | None = None  # checked out in `cwd` when the call was asked for
    observed: list[Observation] = []
    arrival: str = ""  # if its payload had no id: a hash of that payload, `-`, and one of the entry

    @property
    def is_attachment(self) -> bool:
        """Whether the client read this file for a prompt, which no hook is asked about."""
        return self.id.startswith(ATTACHED)


class Result(Activity):
    call: str
    outcome: Outcome
    output: str = ""
    length: int | None = None
    sha256: str | None = None
    duration_ms: int | None = None
    exit_code: int | None = None
    input: Json | None = None
    detail: Json = {}
    before: str | None = None  # the text that a Write replaced
    before_length: int | None = None  # its size in bytes, only if it was cut
    whole: bool = False  # `output` is from the client's full copy, which a hook is not sent
    arrival: str = ""  # as for a call


class Stop(Activity):
    """The main agent is ending its turn. The hook writes it only for a policy that names `stop`."""

    again: bool = False  # the client says that a hook has sent the agent back in this turn
    branch: str | None = None


class Usage(Activity):
    id: str | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0  # those of them that are kept for an hour, which costs more
    speed: str | None = None  # such as `fast`. None is the standard speed


class Note(Activity):
    name: str
    call: str | None = None
    data: Json = {}


class ExceptionEvent(Activity, tag="exception"):
    """A person's yes to a denied call, from `curt allow`. It lifts `rules` and no others."""

    call: str
    rules: list[str]
    user: str
    reason: str
    # What that call asked for. A call that asks for the same is let through, once.
    tool: str
    input: Json | None = None
    cwd: str = ""
    branch: str | None = None
    until: int | None = None  # if set, the rules are lifted for every call before this time


class VerdictEvent(Event, tag="verdict"):
    call: str
    policy: str
    mode: Mode
    action: Decision
    rule: str | None = None
    at: str | None = None
    reason: str | None = None
    names: list[list[list[str]]] = []
    input: Json | None = None
    curt: str = ""
    liftable: list[str] = []  # the rules that held the call back, if an exception can lift them all
    lifted: list[str] = []  # those that would have, but for an exception


class Kept(Event):
    """The files at or below `roots` that git could not give back, just before a call.

    It lists only how they differ from what earlier events say. `Session.kept_before` adds that up.
    """

    call: str
    roots: list[str] = []  # the checkouts that were looked at, and the paths that the call names
    files: dict[str, FileState] = {}
    dropped: list[str] = []  # no longer among those files
    gap: str = ""  # why files may be missing, as in "git took too long"
    project: str = ""  # its real path, if the header's is behind a link

    def covers(self, path: str) -> bool:
        return any(path == root or path.startswith(f"{root}/") for root in self.roots)

    def apply_to(self, files: dict[str, FileState]) -> None:
        files |= self.files
        for path in self.dropped:
            files.pop(path, None)


class Changed(Event):
    """What was different after a call. With no files and no gap, it changed none."""

    call: str
    changes: list[FileChange] = []
    gap: str = ""  # why changes may be missing


class PolicySource(Struct, frozen=True, omit_defaults=True):
    name: str
    kind: str
    text: str
    scopes: tuple[str, ...] = ()  # from `curt run --scope`, for the scope guard
    includes: "tuple[PolicySource, ...]" = ()  # one for each `include`, empty if it is a repeat


class PolicyEvent(Event, tag="policy"):
    hash: str
    sources: list[PolicySource]
    own_files: list[str] = []
    protected: list[str] = []


class Unknown(Event):
    """A line of a type that a later curt added, kept whole."""

    data: Json


KNOWN_TYPES = frozenset(
    {"header", "start", "end", "message", "call", "result", "usage", "note", "verdict", "policy"}
    | {"facts", "stop", "kept", "changed", "permissions", "exception"}
)


def encode(event: Event) -> bytes:
    """The event as one line, without its newline."""
    return msgspec.json.encode(event.data if isinstance(event, Unknown) else event)


def decode(line: bytes) -> Event:
    """The event on one line. Raises ValueError if there is none."""
    try:
        event: Event = _decoder().decode(line)
    except msgspec.ValidationError:
        data = msgspec.json.decode(line)
        kind = data.get("type") if isinstance(data, dict) else None
        if not isinstance(kind, str) or kind in KNOWN_TYPES:
            raise
        return Unknown(integer_of(data.get("ts")) or 0, data)
    return event


@cache
def _decoder() -> msgspec.json.Decoder[Any]:
    activity = Start | End | Facts | Message | Call | Result | Stop | Usage | Note | Permissions
    own = VerdictEvent | PolicyEvent | Kept | Changed | ExceptionEvent
    return msgspec.json.Decoder(Header | activity | own)


class Damage(Struct, frozen=True):
    """A stretch of a log's bytes that fails its checks."""

    kind: Literal["torn", "corrupt"]  # only an append that was cut short at the end is torn
    start: int
    end: int
    cause: str

    def __str__(self) -> str:
        return f"{self.kind} at bytes {self.start}-{self.end}: {self.cause}"
