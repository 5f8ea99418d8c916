"""What an agent's package provides. Each protocol is met by one module of that package.

Only `hooks` is needed. Without `transcript`, `settings`, `headless` or `user_hook`, the commands
that use them pass over or refuse the agent. Its names are in its profile, in `curt.model.profiles`.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from curt.agents.jsonl import Record
from curt.agents.payload import Answer, Kind, Payload
from curt.model.calls import HookAnswer
from curt.model.events import Call, Decision, Event, Usage
from curt.model.session import Session
from curt.model.timeline import RecordedCall
from curt.store.ledger import Ledger
from curt.support.codec import Json
from curt.support.process import Finished


class Hooks(Protocol):
    """The module `hooks`: the agent's payloads, and the replies that it takes."""

    KINDS: Mapping[str, Kind]  # by the name of the event
    ANSWERS: Mapping[Decision, str | None]  # what it does on each decision: ask, deny or nothing
    # Those that `payload_of` gets from a payload that is past a limit. The session's id is first.
    IDENTIFYING_FIELDS: Sequence[str]
    INPUT_FIELDS: Sequence[str]  # which hold a tool's input, whose keys may have the same names

    def recognises(self, fields: Json) -> bool:
        """Whether a line of a file is one of its payloads."""

    def payload_of(self, fields: Json, ts: int) -> Payload:
        """Raises CurtError if the fields do not say which session and event it is."""

    def situate(self, payload: Payload, environment: Mapping[str, str]) -> None:
        """Fill in what only a live hook can know, such as whether a person can be asked."""

    def project_root(self, payload: Payload, environment: Mapping[str, str], recorded: str) -> str:
        """The project's folder. `recorded` is the one in the session's log, if there is a log."""

    def call_of(self, payload: Payload) -> Call:
        """The call that a payload of the kind `call` announces. With no id, it is given one."""

    def translate(self, payload: Payload, ledger: Ledger) -> list[Event]:
        """The events that a payload reports, with any call that it announces last.

        The ledger drops those that it already holds. A result that has no id to give follows
        its call, which has none either.
        """

    def reply(self, answer: Answer, payload: Payload | None) -> Json:
        """The answer in the agent's format, which must not widen what the user's settings permit.

        An empty object prints nothing. With no payload, it is about a call that could not be read.
        """


class UserHook(Protocol):
    """The module `user_hook`: the client's side of a hook, for replay with `hook:COMMAND`."""

    UNSEEN: Mapping[str, str]  # for a tool that hides calls which a hook is told of, why

    def is_told_of(self, call: Call) -> bool: ...

    def payload_for(self, call: Call, session: str, model: str, turn: str) -> Json:
        """What the client would send a hook before this call."""

    def environment(self, inherited: Mapping[str, str], folder: str) -> dict[str, str]:
        """The variables of a hook that runs in `folder`. None comes from a recording."""

    def read_answer(self, finished: Finished, call: Call) -> HookAnswer: ...


class LineFormat(Protocol):
    """A kind of file that has one JSON object a line."""

    def recognises(self, record: Json) -> bool: ...

    def read(self, records: Iterable[Record], path: str) -> list[Session]:
        """The sessions in one file, not yet redacted."""


class Transcripts(LineFormat, Protocol):
    """The module `transcript`: the history that the agent keeps by itself."""

    SIGNS: Sequence[bytes]  # a transcript has one of these near its start

    def history(self, environment: Mapping[str, str]) -> list[Path]:
        """The transcripts that the agent keeps on this machine."""

    def companions(self, path: Path) -> list[Path]:
        """Other files that may be part of the session in `path`."""

    def kept_elsewhere(self, path: str) -> object:
        """A value that changes when what `read` takes from outside the transcript does."""

    def reaches_hooks(self, call: Call) -> bool:
        """Whether a working hook would have been told of a call in a transcript."""


class Databases(Protocol):
    """The module `database`: history that is not JSON lines, which `transcript` also lists."""

    def owns(self, path: str) -> bool:
        """Whether it is one of its files. Any file may be asked about."""

    def read(self, path: str, problems: list[str], only: str) -> Iterable[Session]:
        """The sessions in it, or the one whose id is `only`, not yet redacted."""


class Versions(NamedTuple):
    program: str  # that tells its version on `--version`. Empty if there is none to ask
    tested: str
    oldest: str  # that can have the hook
    trouble: str  # what an older one does


class Layout(NamedTuple):
    """How a file holds hooks: `{"hooks": {EVENT: [...]}}`."""

    has_groups: bool = True  # whether that list holds `{"hooks": [HANDLER]}`, or just handlers
    command_fields: Sequence[str] = ("command",)  # where a handler may have its shell command
    required: Mapping[str, object] = {}  # what the file must have beside `hooks`
    not_events: Sequence[str] = ()  # the other keys that `hooks` may have
    allows_comments: bool = False
    allows_bom: bool = False  # if not, `init` drops a byte-order mark, so that the file is read
    blocks_on_failure: bool = False  # whether any exit status but 0 blocks a call
    # For an agent with no command hooks: the text of a program that runs them, which is then the
    # whole file. `PLUGIN_SETTINGS` marks the place for the JSON.
    plugin: str = ""


PLUGIN_SETTINGS = "const SETTINGS = "  # starts a line, and a JSON object follows it


class Settings(Protocol):
    """The module `settings`: what `curt init` writes, and what `curt doctor` checks."""

    NEXT_STEP: str  # what the user must still do after `curt init`
    SCOPES: Sequence[str]  # from the narrowest to the widest
    VERSIONS: Versions
    LAYOUT: Layout

    def project_for(self, folder: str, scope: str, environment: Mapping[str, str]) -> str:
        """The project in which `curt init`, run in `folder`, must put the hook to have it read."""

    def files_read(self, folder: str, environment: Mapping[str, str]) -> dict[str, str]:
        """The files whose hooks run in a session begun in `folder`, each with its scope."""

    def settings_path(self, project: str, scope: str, environment: Mapping[str, str]) -> str:
        """The file that holds the hooks. `scope` is `project`, `local` or `user`."""

    def handlers(self, command: str, blocking: str | None) -> dict[str, Json]:
        """The handler for each hook event. Calls get the `blocking` command, if there is one."""

    def trial_payloads(self, session: str, call: Call) -> dict[str, Json]:
        """A made-up session that starts and announces this call, by the keys of `handlers`."""

    def stops_call(self, reply: Json) -> bool:
        """Whether a reply denies a call, or asks about it."""

    def rejected(self, settings: Json) -> Iterable[str]:
        """What is well formed in a file, but makes this agent drop its hooks."""

    def findings(
        self, project: str, files: Sequence[str], environment: Mapping[str, str]
    ) -> Iterable[tuple[str, str, str]]:
        """Why the hooks in these files would not run, each as (check, cause, fix)."""


class Launch(NamedTuple):
    program: str
    prompt: str
    arguments: Sequence[str]  # the user's own, for the agent
    workdir: str
    hooks: Json  # curt's groups, by event


class StreamLine(NamedTuple):
    """What one line of a headless agent's output means to its supervisor."""

    said: str = ""
    error: str = ""
    is_underway: bool = False  # by now the hook must have fired
    ran: Sequence[str] = ()  # calls that have run, which the hook must have judged
    usage: Usage | None = None


class Headless(Protocol):
    """The module `headless`: how `curt run` starts the agent and follows it."""

    PROGRAM: str

    def command(self, launch: Launch) -> list[str]:
        """The command line. It adds the hook for this run alone, and grants no permission."""

    def read_line(self, line: Json) -> StreamLine: ...

    def permission_advice(self, calls: Sequence[RecordedCall]) -> str | None:
        """The arguments that would let through those of `calls` that the agent itself refused."""
