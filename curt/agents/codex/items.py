"""The lines in which a rollout reports a call that has ended: items, and older `*_end` events."""

from curt.agents.codex.calls import ParsedCall, is_refusal, parse_call
from curt.agents.codex.prompts import text_blocks
from curt.agents.content import content_text, counts_of
from curt.agents.payload import input_of
from curt.model.events import Outcome, Result
from curt.support.codec import Json, integer_of, object_of, text_of

END_EVENTS = {
    "exec_command_end": "CommandExecution",
    "patch_apply_end": "FileChange",
    "mcp_tool_call_end": "McpToolCall",
    "dynamic_tool_call_request": "DynamicToolCall",
    "dynamic_tool_call_response": "DynamicToolCall",
    "image_generation_call": "ImageGeneration",
    "image_generation_end": "ImageGeneration",
}
_STATUSES: dict[str, Outcome] = {"completed": "ok", "failed": "failed", "declined": "refused"}


def item_result(item: Json, ts: int) -> Result:
    """The result in one of a rollout's `item_completed` lines."""
    reply = object_of(item.get("result"))
    streams = text_of(item.get("stdout")) + text_of(item.get("stderr"))
    printed = item.get("aggregated_output") or streams
    blocks = item.get("content_items")
    parts = (printed, reply.get("content"), blocks and text_blocks(blocks), item.get("saved_path"))
    texts = [content_text(part) for part in parts if part]
    texts.append(content_text(item.get("error")))
    result = Result(
        ts=ts,
        call=text_of(item.get("id")),
        outcome=_STATUSES.get(text_of(item.get("status")) or "completed", "unknown"),
        output="\n".join(filter(None, texts)),
        exit_code=integer_of(item.get("exit_code")) or None,
    )
    is_error = result.exit_code or reply.get("isError") or item.get("success") is False
    if result.outcome == "ok" and is_error:
        result.outcome = "failed"
    error = text_of(object_of(item.get("error")).get("message")) or result.output
    if result.outcome == "failed" and result.exit_code in (None, -1) and is_refusal(error):
        result.outcome = "refused"
    if item.get("type") == "ImageGeneration" and item.get("result"):
        result.outcome = "ok"  # its status can stay at `generating`
    if took := object_of(item.get("duration")):
        seconds, nanos = counts_of(took, "secs", "nanos")
        result.duration_ms = integer_of(seconds * 1000 + nanos // 1_000_000)
    return result


def item_call(item: Json) -> ParsedCall | None:
    """The call that an item reports, or None if the item is no call."""
    match item.get("type"):
        case "CommandExecution":
            from urllib.parse import unquote  # slow to load, and the hook needs this module

            folder = unquote(text_of(item.get("cwd")).removeprefix("file://"))
            folder = folder[1:] if folder[2:3] == ":" else folder  # /C:/dev
            return parse_call("shell", {"command": item.get("command"), "workdir": folder})
        case "FileChange":
            return ParsedCall("apply_patch", {"command": _as_patch(object_of(item.get("changes")))})
        case "McpToolCall":
            tool = f"mcp__{text_of(item.get('server'))}__{text_of(item.get('tool'))}"
            return ParsedCall(tool, input_of(item.get("arguments")))
        case "WebSearch":
            return ParsedCall("web_search", {"query": item.get("query")})
        case "ImageGeneration":
            return ParsedCall("image_generation", {"prompt": item.get("revised_prompt")})
        case "DynamicToolCall":
            tool = text_of(item.get("namespace")) + text_of(item.get("tool"))
            return ParsedCall(tool, input_of(item.get("arguments")))
    return None


def as_item(event: Json) -> Json:
    """One of the `END_EVENTS` in the form of the item that replaced it."""
    item = event | object_of(event.get("invocation"))
    item["type"] = END_EVENTS[event["type"]]
    item["id"] = event.get("call_id") or event.get("callId") or event.get("id")
    if item["type"] == "McpToolCall":
        reply = object_of(event.get("result"))
        item |= {
            "result": reply.get("Ok"),
            "error": reply.get("Err"),
            "success": "Err" not in reply,
        }
    elif event["type"] == "dynamic_tool_call_request":
        item["status"] = "in_progress"
    return item


def _as_patch(changes: Json) -> str:
    """A patch rebuilt from an item's changes, for one whose text a script computed."""
    lines = ["*** Begin Patch"]
    for path, value in changes.items():
        change = object_of(value)
        kind = text_of(change.get("type"))
        lines.append(f"*** {kind.capitalize()} File: {path}")
        if change.get("move_path"):
            lines.append(f"*** Move to: {change['move_path']}")
        if kind == "add":
            lines += [f"+{line}" for line in text_of(change.get("content")).splitlines()]
        lines += text_of(change.get("unified_diff")).splitlines()
    return "\n".join([*lines, "*** End Patch\n"])
