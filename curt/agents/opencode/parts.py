"""The parts of OpenCode's messages as events. The plugin and the history give them in one form."""

import re
from collections.abc import Iterator

from curt.agents.content import content_text, counts_of
from curt.agents.payload import input_of, mcp_tool_in
from curt.model.events import ATTACHED, Call, Message, Outcome, Result, Usage
from curt.model.profiles import folder_of
from curt.model.profiles.opencode import PROFILE
from curt.support.codec import Json, fingerprint, integer_of, object_of, text_of

_FILE_TOOLS = ("read", "write", "edit")
_REFUSAL = re.compile(
    r"curt(?::| could not)|The user (?:has specified a rule|rejected permission|dismissed)"
)
_INTERRUPTION = "Tool execution aborted"
_SUBAGENTS_ANSWER = re.compile(r"(?s)<subagent [^>]*>\n?(.*?)\n?</subagent>")
_NUMBERED_LINE = re.compile(r"(?m)^(\d+): (.*)$")
_LONGEST_LINE = 2000  # `read` cuts a line at this length


def call_from(ts: int, id: str, tool: str, arguments: object, folder: str, version: int) -> Call:
    fields = input_of(arguments)
    if fields and tool in _FILE_TOOLS and fields.keys() >= {"filePath", "path"}:
        ignored = "path" if version == 1 else "filePath"  # rules must see the file that is used
        fields = {name: value for name, value in fields.items() if name != ignored}
    if fields and tool == "grep":  # its default, which tells it from another agent's `grep`
        fields = fields | {"path": fields.get("path") or "."}
    if tool not in PROFILE.tools and "_" in tool:  # nothing else marks an MCP tool
        tool = mcp_tool_in(tool, "_")
    return Call(ts, id, tool, fields, folder_of(tool, fields, folder))


def result_from(ts: int, call: Call, state: Json) -> Result | None:
    """The result in a call's `state`, or None while it has not ended."""
    if state.get("status") not in ("completed", "error"):
        return None
    metadata, error = object_of(state.get("metadata")), state.get("error")
    output = text_of(object_of(error).get("message", error))
    output = output or text_of(state.get("output")) or _text_in(state.get("content"))
    if answer := call.tool == "subagent" and _SUBAGENTS_ANSWER.fullmatch(output):
        output = answer[1]  # the `sessionID=` around it would be taken for a secret
    result = Result(ts, call.id, _outcome(call, state, output), output, subagent=call.subagent)
    result.exit_code = integer_of(metadata.get("exit")) or None
    if metadata.get("status") == "running":
        result.outcome = "unknown"
        result.detail = {PROFILE.background_detail: text_of(metadata.get("shellID")) or call.id}
    elif call.tool == "write" and metadata.get("exists") is False:
        result.detail = {"operation": "create"}
    elif call.tool == "read" and result.outcome == "ok" and not metadata.get("truncated"):
        _unnumber(result, call)
    return result


def _text_in(content: object) -> str:
    blocks = content if isinstance(content, list) else [content]
    return content_text(["[file]" if object_of(b).get("type") == "file" else b for b in blocks])


def _outcome(call: Call, state: Json, output: str) -> Outcome:
    metadata = object_of(state.get("metadata"))
    if state["status"] == "error":
        kind = object_of(state.get("error")).get("type")
        if kind == "permission.rejected" or _REFUSAL.match(output):
            return "refused"
        return "unknown" if kind == "aborted" or output == _INTERRUPTION else "failed"
    # A command that fails is `completed` too. One that was killed has no exit code.
    has_failed = metadata.get("exit", 0) != 0 or metadata.get("timeout") or metadata.get("error")
    return "failed" if has_failed or call.tool == "invalid" else "ok"


def _unnumber(result: Result, call: Call) -> None:
    """If a read gave a whole file, make the file's text its output."""
    numbered = _NUMBERED_LINE.findall(result.output)
    lines = [text for _, text in numbered]
    is_unbroken = [number for number, _ in numbered] == [str(n + 1) for n in range(len(lines))]
    is_cut = "limit" in (call.input or {}) or max(map(len, lines), default=0) >= _LONGEST_LINE
    if lines and is_unbroken and not is_cut:
        result.output = "\n".join(lines) + "\n"
        result.detail = {"lineStart": 1, "lineCount": len(lines), "totalLines": len(lines)}


def prompt_from(ts: int, id: str, parts: list[Json], subagent: str | None) -> Message | None:
    """What the person wrote, without the text that OpenCode adds, or else only that text."""
    texts = [part for part in parts if part.get("type") == "text"]
    typed = [part for part in texts if not part.get("synthetic")]
    text = "\n".join(text_of(part.get("text")) for part in typed or texts)
    role = "user" if typed and not subagent else "system"
    return Message(ts, role, text, id or None, subagent=subagent) if text else None


def attachments_in(
    ts: int, message: str, parts: list[Json], folder: str, subagent: str | None
) -> Iterator[Call | Result]:
    """The files of a prompt, as reads. The client makes those without asking any hook."""
    urls = (text_of(part.get("url") or part.get("uri")) for part in parts)
    for number, url in enumerate(url for url in urls if url.startswith("file:///")):
        from urllib.parse import unquote

        id = f"{ATTACHED}{message}-{number}"
        path = unquote(url.removeprefix("file://").partition("?")[0])
        yield Call(ts, id, "read", {"path": path}, folder, subagent=subagent)
        yield Result(ts, id, "ok", "[attached to the prompt]", subagent=subagent)


def usage_from(
    ts: int, created: object, model: str, tokens: object, subagent: str | None
) -> Usage | None:
    """One request's tokens. `input` leaves out the cached ones, and `output` the reasoning."""
    counts = counts_of(tokens, "input", "output", "reasoning")
    counts += counts_of(object_of(tokens).get("cache"), "read", "write")
    if not any(counts):
        return None
    fresh, output, reasoning, read, written = counts
    id = fingerprint([created, counts, subagent])  # a fork's copy has another id, but these
    return Usage(ts, id, model or None, fresh, output + reasoning, read, written, subagent=subagent)
