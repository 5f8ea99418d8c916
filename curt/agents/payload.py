"""The JSON object that an agent hands to a hook."""

from itertools import chain
from typing import IO

from msgspec import Struct

from curt.agents.stub import skim
from curt.errors import CurtError, LimitError
from curt.model.events import STUB, Call, Note, Stop
from curt.support import limits
from curt.support.codec import Json, parse_json, text_of

_HINT = "`curt record` is a hook: `curt init` sets the agent up to run it"

# Sent with nearly every event, and of no use to a note.
_ROUTINE_FIELDS = frozenset(
    {"session_id", "transcript_path", "cwd", "hook_event_name", "agent_id", "prompt_id"}
    | {"turn_id", "model", "effort", "context_window", "tool_input", "tool_use_id"}
)


class Payload(Struct):
    """One hook event. `ts` is when it arrived, since neither agent sends a time."""

    fields: Json
    ts: int
    transcript: str = ""
    stub: Note | None = None  # set if it was past a limit, and only identifying fields were kept

    @classmethod
    def read(cls, stream: IO[bytes], ts: int) -> "Payload":
        data = stream.read(limits.PAYLOAD_BYTES + 1)
        if len(data) > limits.PAYLOAD_BYTES:
            why = limits.too_large("the hook payload", limits.PAYLOAD_BYTES).message
            return cls._stub(data, stream, ts, why)
        if not data.strip():
            raise CurtError("the hook payload is empty", _HINT)
        try:
            fields = parse_json(data)
            if not limits.is_too_deep(fields):
                return cls._unchecked(fields, ts)
        except ValueError as error:
            if not isinstance(error.__cause__, RecursionError):
                raise CurtError(f"the hook payload is not JSON: {error}", _HINT) from None
        why = f"the hook payload is nested deeper than the limit of {limits.NESTING} levels"
        return cls._stub(data, stream, ts, why)

    @classmethod
    def _stub(cls, start: bytes, rest: IO[bytes], ts: int, why: str) -> "Payload":

        fields, size = skim(chain([start], iter(lambda: rest.read(limits.MIB), b"")))
        if not (fields.get("session_id") and fields.get("hook_event_name")):
            raise LimitError(why)
        payload = cls.of({"tool_use_id": f"stub-{ts}", "tool_name": "unknown"} | fields, ts)
        facts = {"event": payload.event, "bytes": size, "why": why}
        payload.stub = Note(ts, STUB, fields.get("tool_use_id"), facts, subagent=payload.subagent)
        return payload

    @classmethod
    def of(cls, fields: object, ts: int) -> "Payload":
        payload = cls._unchecked(fields, ts)
        payload.require("session_id")
        payload.require("hook_event_name")
        return payload

    @classmethod
    def _unchecked(cls, fields: object, ts: int) -> "Payload":
        """It may lack the usual fields, as some from other clients do."""
        if not isinstance(fields, dict):
            raise CurtError("the hook payload is not a JSON object", _HINT)
        return cls(fields, ts, text_of(fields.get("transcript_path")))

    @property
    def session(self) -> str:
        return self.require("session_id")

    @property
    def event(self) -> str:
        return self.require("hook_event_name")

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
            ts=self.ts,
            id=self.require("tool_use_id"),
            tool=self.require("tool_name"),
            input=input_of(self.fields.get("tool_input")),
            cwd=self.text("cwd"),
            subagent=self.subagent,
        )

    def stop(self) -> Stop:
        return Stop(self.ts, again=self.fields.get("stop_hook_active") is True)

    def note(self, call: str | None = None) -> Note:
        data = {name: value for name, value in self.fields.items() if name not in _ROUTINE_FIELDS}
        if call is None and "tool_input" in self.fields:
            data["tool_input"] = self.fields["tool_input"]  # no call event stores it
        return Note(self.ts, self.event, call, data, subagent=self.subagent)


def input_of(value: object) -> Json | None:
    """A tool's input as an object. Any other value is wrapped, so that it is not lost."""
    return value if value is None or isinstance(value, dict) else {"value": value}
