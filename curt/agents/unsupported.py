"""Copilot in VS Code, which runs the hook in Claude Code's settings. curt cannot record it."""

from typing import NamedTuple

from curt.agents.payload import input_of
from curt.agents.shared.payloads import CALL_EVENT
from curt.agents.shared.replies import denial, notice, specific_output
from curt.model.events import Call
from curt.support.codec import Json, text_of

CLIENT = "Copilot in VS Code"
SIGN = "timestamp"  # the field that gives it away

# Its tools, by the names that rules know.
_TOOLS = {"run_in_terminal": "Bash", "read_file": "Read"}


class UnsupportedEvent(NamedTuple):
    """One hook event from that client."""

    fields: Json

    @classmethod
    def of(cls, fields: Json, sender: str) -> "UnsupportedEvent | None":
        """None if the event is really from `sender`. Claude Code and Codex send no time."""
        if sender not in ("claude-code", "codex"):
            return None
        if SIGN not in fields or "prompt_id" in fields or "turn_id" in fields:
            return None
        return cls(fields)

    @property
    def is_call(self) -> bool:
        return self.fields.get("hook_event_name") == CALL_EVENT

    @property
    def folder(self) -> str:
        return text_of(self.fields.get("cwd"))

    def call(self) -> Call:
        """The call, as Claude Code or Codex would have made it."""
        name, given = text_of(self.fields.get("tool_name")), self.fields.get("tool_input")
        tool = _TOOLS.get(name, name)
        fields = dict(input_of(given) or {})
        if tool == "Read":
            fields["file_path"] = fields.get("filePath") or fields.get("path")
        folder = text_of(fields.get("cwd"))
        if not folder.startswith("/"):
            folder = f"{self.folder}/{folder}".rstrip("/")
        return Call(0, "", tool, fields, folder)

    def denial(self, reason: str) -> Json:
        return denial(reason)

    def question(self, reason: str) -> Json:
        return specific_output(permissionDecision="ask", permissionDecisionReason=reason)

    def warning(self, text: str) -> Json:
        """A reply that reaches the person, and decides nothing."""
        return notice(text)
