"""What an agent's package provides. Each protocol is met by one module of that package."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from curt.agents.common import Versions
from curt.agents.jsonl import Record
from curt.agents.payload import Payload
from curt.model.answers import HookAnswer
from curt.model.events import Call, Decision, Event, Usage
from curt.model.session import RecordedCall, Session
from curt.store.ledger import Ledger
from curt.support.codec import Json
from curt.support.process import Finished


class Hooks(Protocol):
    # The permission decision that the agent is sent for each of curt's decisions, if any.
    ANSWERS: Mapping[Decision, str | None]

    def project_root(self, payload: Payload, environment: Mapping[str, str], recorded: str) -> str:
        """The project's folder. `recorded` is the one in the session's log, if there is a log."""

    def reply(
        self, action: Decision, reason: str, rewritten: Json | None, event: str
    ) -> Json | None:
        """The hook's answer to a call. It must not widen what the user's settings permit."""

    def translate(self, payload: Payload, ledger: Ledger) -> list[Event]:
        """The events that a payload reports. The ledger drops those it already holds."""


class UserHook(Protocol):
    """The client's side of a PreToolUse hook, which replay plays for `hook:COMMAND`."""

    UNSEEN: Mapping[str, str]  # for a tool that hides calls which a hook is told of, why

    def is_told_of(self, call: Call) -> bool: ...

    def own_fields(self, model: str, turn: str) -> Json:
        """What its payload holds beside the fields that every client sends."""

    def environment(self, inherited: Mapping[str, str], folder: str) -> dict[str, str]:
        """The variables of a hook that runs in `folder`. None comes from a recording."""

    def read_answer(self, finished: Finished, call: Call) -> HookAnswer: ...


class LineFormat(Protocol):
    """A kind of file that has one JSON object a line."""

    def recognises(self, record: Json) -> bool: ...

    def read(self, records: Iterable[Record], path: str) -> list[Session]:
        """The sessions in one file, not yet redacted."""


class Transcripts(LineFormat, Protocol):
    def history(self, environment: Mapping[str, str]) -> list[Path]:
        """The transcripts that the agent keeps on this machine."""

    def companions(self, path: Path) -> list[Path]:
        """Other files that may be part of the session in `path`."""

    def kept_elsewhere(self, path: str) -> object:
        """A value that changes when what `read` takes from outside the transcript does."""

    def reaches_hooks(self, call: Call) -> bool:
        """Whether a working hook would have been told of a call in a transcript."""


class Settings(Protocol):
    FOLDER: str  # the name of the agent's folder, in a project and at home
    NEXT_STEP: str  # what the user must still do after `curt init`
    SCOPES: Sequence[str]  # from the narrowest to the widest
    VERSIONS: Versions

    def config_folder(self, environment: Mapping[str, str]) -> str:
        """The user's own folder of settings and transcripts."""

    def project_for(self, folder: str, scope: str, environment: Mapping[str, str]) -> str:
        """The project in which `curt init`, run in `folder`, must put the hook to have it read."""

    def files_read(self, folder: str, environment: Mapping[str, str]) -> dict[str, str]:
        """The files whose hooks run in a session begun in `folder`, each with its scope."""

    def settings_path(self, project: str, scope: str, environment: Mapping[str, str]) -> str:
        """The file that holds the hooks. `scope` is `project`, `local` or `user`."""

    def guarded_files(self, project: str, environment: Mapping[str, str]) -> list[str]:
        """Every file in which the hook could be switched off."""

    def handlers(self, command: str) -> dict[str, Json]:
        """The handler to install for each hook event."""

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
    PROGRAM: str

    def command(self, launch: Launch) -> list[str]:
        """The command line. It adds the hook for this run alone, and grants no permission."""

    def read_line(self, line: Json) -> StreamLine: ...

    def permission_advice(self, calls: Sequence[RecordedCall]) -> str | None:
        """The arguments that would let through those of `calls` that the agent itself refused."""
