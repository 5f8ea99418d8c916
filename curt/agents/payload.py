"""The JSON object that an agent hands to a hook."""

from msgspec import Struct

from curt.codec import Json, parse_json, text_of
from curt.errors import CurtError
from curt.events import Call, Note

_HINT = "`curt record` is a hook: `curt init` sets the agent up to run it"

# Sent with nearly every event, and of no use to a note.
_ROUTINE_FIELDS = frozenset(
    {"session_id", "transcript_path", "cwd", "hook_event_name", "agent_id", "prompt_id"}
    | {"turn_id", "model", "effort", "context_window", "tool_input", "tool_use_id"}
)


class Payload(Struct):
    """`ts` is when it arrived: no agent sends a time."""

    fields: Json
    ts: int
    transcript: str = ""

    @classmethod
    def parse(cls, data: bytes, ts: int) -> "Payload":
        if not data.strip():
            raise CurtError("the hook payload is empty", _HINT)
        try:
            fields = parse_json(data)
        except ValueError as error:
            raise CurtError(f"the hook payload is not JSON: {error}", _HINT) from None
        return cls.of(fields, ts)

    @classmethod
    def of(cls, fields: object, ts: int) -> "Payload":
        if not isinstance(fields, dict):
            raise CurtError("the hook payload is not a JSON object", _HINT)
        payload = cls(fields, ts, text_of(fields.get("transcript_path")))
        payload.require("session_id")
        payload.require("hook_event_name")
        return payload

    @property
    def session(self) -> str:
        return self.text("session_id")

    @property
    def event(self) -> str:
        return self.text("hook_event_name")

    @property
    def subagent(self) -> str | None:
        return self.text("agent_id") or None

    def text(self, name: str) -> str:
        return text_of(self.fields.get(name))

    def require(self, name: str) -> str:
        if not self.text(name):
            raise CurtError(f"the hook payload has no `{name}`")
        return self.text(name)

    def call(self) -> Call:
        return Call(
            self.ts,
            self.require("tool_use_id"),
            self.require("tool_name"),
            input_of(self.fields.get("tool_input")),
            self.text("cwd"),
            subagent=self.subagent,
        )

    def note(self, call: str | None = None) -> Note:
        data = {name: value for name, value in self.fields.items() if name not in _ROUTINE_FIELDS}
        if call is None and "tool_input" in self.fields:
            data["tool_input"] = self.fields["tool_input"]  # there is no call that has it
        return Note(self.ts, self.event, call, data, subagent=self.subagent)


def input_of(value: object) -> Json | None:
    """A tool's input as an object. A model can send anything, and none of it may be lost."""
    return value if value is None or isinstance(value, dict) else {"value": value}
