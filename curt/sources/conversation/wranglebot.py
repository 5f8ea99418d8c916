"""WrangleBot's conversations, which hold a tool's name and a verdict for each call, and no more."""

from collections.abc import Iterator

from curt.model.events import Call, Decision, Event, VerdictEvent
from curt.support.codec import Json, integer_of, object_of, text_of

_CODEX_TOOLS = {"shell": "Bash", "edit": "apply_patch", "web_search": "web_search"}


def agent_of(messages: list[Json]) -> str:
    return "codex" if any(_is_codex(text_of(m.get("tool"))) for m in messages) else "claude-code"


def _is_codex(name: str) -> bool:
    return name in _CODEX_TOOLS or name.startswith("mcp:")


def read(messages: list[Json]) -> Iterator[Event]:
    started: dict[str, Call] = {}  # a Codex call other than an edit has a second message at its end
    for number, message in enumerate(messages, 1):
        name = text_of(message.get("tool")) or "unknown"
        ts = integer_of(message["timestamp"]) or 0
        verdict = object_of(message.get("verdict"))
        action: Decision = (
            verdict["action"] if verdict.get("action") in ("warn", "deny") else "allow"
        )
        if call := started.pop(name, None):
            if action == "allow":
                continue
        else:
            call = Call(ts, message["id"] or str(number), _tool(name), origin="transcript")
            if _is_codex(name) and name != "edit":
                started[name] = call
            yield call
        reason = text_of(verdict.get("reason")) or None
        guard = reason.partition(":")[0] if reason and ":" in reason else None
        yield VerdictEvent(ts, call.id, "wranglebot", "enforce", action, guard, None, reason)


def _tool(name: str) -> str:
    if name.startswith("mcp:"):
        return "mcp__" + name.removeprefix("mcp:").replace(".", "__", 1)
    return _CODEX_TOOLS.get(name, name)
