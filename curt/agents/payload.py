"""What an agent hands to its hook, and what the hook answers, in terms that fit every agent."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from curt.errors import CurtError
from curt.model.events import Decision, Note
from curt.support.codec import Json, text_of

# What an event is to curt. The agent waits for a verdict on a `call`, a `stop` and `settings`.
Kind = Literal[
    "start",
    "call",  # a tool is about to run
    "approval",  # the person is about to be asked whether it may
    "stop",  # the main agent is ending its turn
    "settings",  # changed settings are about to be loaded, and the hook may refuse them
    "end",
    "other",
]


class Payload(Struct):
    """One hook event. Only the agent's own package reads its `fields`."""

    fields: Json
    ts: int  # when it arrived
    session: str
    event: str  # the agent's own name for it
    kind: Kind
    folders: tuple[str, ...] = ()  # where it happens, and then any others that it names
    transcript: str = ""
    subagent: str | None = None
    call_id: str | None = None
    settings_file: str = ""  # the one that has changed
    is_sent_back: bool = False  # a hook has denied a stop in this turn already
    stub: Note | None = None  # set if it was past a limit, and only identifying fields were kept
    can_ask: bool = True  # whether a person would be there to answer
    # For an agent whose subagents have sessions of their own, if this event shows a link.
    parent: str = ""
    child: str = ""
    # For an agent that sends no call ids.
    sent: int = 0  # the time in the payload, which is the same for every entry that gets it
    entry: str = ""  # tells this entry from any other that is in force
    call_ids: Sequence[str] = ()  # of this turn's calls with this tool and input, if they are known

    @property
    def folder(self) -> str:
        return self.folders[0] if self.folders else ""

    def text(self, name: str) -> str:
        return text_of(self.fields.get(name))


class Answer(Struct, frozen=True):
    """What the hook has to say. The default is nothing, so that the user's settings decide."""

    decision: Decision = "allow"
    reason: str = ""
    rewritten: Json | None = None  # the input that is to run in place of the call's
    notice: str = ""  # for the person, and not for the model


def required(fields: Json, name: str) -> str:
    if text := text_of(fields.get(name)):
        return text
    raise CurtError(f"the hook payload has no `{name}`")


def mcp_tool(server: str, tool: str) -> str:
    """The name under which an MCP tool is stored, whichever agent calls it."""
    return f"mcp__{server}__{tool}"


def mcp_tool_in(name: str, separator: str, servers: Iterable[str] = ()) -> str:
    """The same, given `SERVER-TOOL`. An unknown server's name ends at the first separator."""
    known = (server for server in servers if name.startswith(server + separator))
    server = max(known, key=len, default=name.partition(separator)[0])
    return mcp_tool(server, name[len(server + separator) :])


def input_of(value: object) -> Json | None:
    """A tool's input as an object. Any other value is wrapped, so that it is not lost."""
    return value if value is None or isinstance(value, dict) else {"value": value}
