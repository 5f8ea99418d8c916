"""Codex's rollouts, of every version since 0.20."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from curt.agents.codex.calls import ParsedCall, decode_if_json, parse_call
from curt.agents.codex.settings import config_folder
from curt.agents.codex.tracker import CallTracker
from curt.agents.content import content_text
from curt.agents.jsonl import Record, milliseconds
from curt.model.events import FORMAT, Activity, Call, Header, Message, Start, Usage
from curt.model.session import Session
from curt.model.site import Site, home_above
from curt.support.codec import Json, fingerprint, integer_of, object_of, text_of

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context", "token_usage_record")
_BOOKKEEPING = """
    additional_tools agent_message agent_reasoning agent_reasoning_raw_content
    collab_agent_spawn_end compaction context_compacted entered_review_mode error exec_command_end
    exited_review_mode ghost_snapshot inter_agent_communication_metadata item_started
    mcp_tool_call_end patch_apply_end reasoning state task_complete task_started
    thread_name_updated thread_rolled_back thread_settings_applied turn_aborted web_search_end
    world_state
"""
_IGNORED = frozenset(_BOOKKEEPING.split())
_INJECTED = re.compile(r"\s*(<[a-z_ ]+>|# AGENTS\.md)")


def history(environment: Mapping[str, str]) -> list[Path]:
    folders = (Path(config_folder(environment), name) for name in ("sessions", "archived_sessions"))
    return [path for folder in folders for path in folder.rglob("rollout-*")]


def companions(path: Path) -> list[Path]:
    """A subagent has a rollout of its own, begun later."""
    return [other for other in path.parent.glob("rollout-*") if other.name > path.name]


def reaches_hooks(call: Call) -> bool:
    is_seen = call.tool in ("Bash", "apply_patch") or call.tool.startswith("mcp__")
    return is_seen and not call.rejected


def recognises(record: Json) -> bool:
    is_oldest_header = {"id", "timestamp", "instructions"} <= record.keys()
    return is_oldest_header or (record.get("type") in _ENVELOPES and "payload" in record)


def read(records: Iterable[Record], path: str) -> list[Session]:
    reader = _Reader(path)
    for _, record in records:
        reader.add(record)
    return [reader.session()] if reader.events else []


class _Reader:
    def __init__(self, path: str) -> None:
        self.path = path
        self.events: list[Activity] = []
        self.calls = CallTracker(self.events)
        self._meta: Json = {}
        self._copied_from: str | None = None
        self._ts = 0
        self._model: str | None = None
        self._counted: set[str] = set()
        self._unknown: Counter[str] = Counter()
        # What the model was sent as the user's words. Used only if no prompt is marked as one.
        self._unmarked: list[Message] = []

    def session(self) -> Session:
        named = re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", Path(self.path).name)
        thread = text_of(self._meta.get("id")) or (named[0] if named else Path(self.path).stem)
        spawn = object_of(object_of(self._meta.get("source")).get("subagent")).get("thread_spawn")
        owners = (
            self._meta.get("session_id"),
            (object_of(spawn) | self._meta).get("parent_thread_id"),
        )
        session = next((each for each in map(text_of, owners) if each not in ("", thread)), thread)
        events = self._with_prompts_once()
        for event in events:
            event.origin, event.subagent = "transcript", None if session == thread else thread
            if event.subagent and isinstance(event, Message) and event.role == "user":
                event.role = "system"
        project = text_of(self._meta.get("cwd")) or self._guess_project()
        home = Site.of(project).home or home_above(self.path)
        header = Header(
            milliseconds(self._meta.get("timestamp")), FORMAT, session, "codex", project, home
        )
        if session == thread:
            header.parent = text_of(self._meta.get("forked_from_id")) or self._copied_from
        return Session(header, [*events], self.path, unknown_types=dict(self._unknown))

    def _with_prompts_once(self) -> list[Activity]:
        unmarked = set(map(id, self._unmarked))
        marked = [e for e in self.events if id(e) not in unmarked]
        has_prompt = any(isinstance(e, Message) and e.role == "user" for e in marked)
        return marked if has_prompt else self.events

    def _guess_project(self) -> str:
        """The oldest rollouts name no folder but those of their calls."""
        return min(filter(None, (getattr(e, "cwd", "") for e in self.events)), key=len, default="")

    def add(self, line: Json) -> None:
        self._ts = milliseconds(line.get("timestamp")) or self._ts
        kind, payload = text_of(line.get("type")), object_of(line.get("payload", line))
        if kind in ("response_item", "event_msg"):
            kind = text_of(payload.get("type"))
        elif not kind:
            kind = "session_meta" if "id" in line else text_of(line.get("record_type"))
        own_from = integer_of(self._meta.get("subagent_history_start_ordinal")) or 0
        if (integer_of(line.get("ordinal")) or own_from) < own_from:
            return  # the parent's history, which the parent's rollout has
        if kind in _READERS:
            _READERS[kind](self, payload)
        elif kind not in _IGNORED:
            self._unknown[kind or "(no type)"] += 1

    def _session_meta(self, meta: Json) -> None:
        if not self._meta:
            self._meta = meta
            self.calls.cwd = text_of(meta.get("cwd"))
            self.calls.has_items = meta.get("history_mode") == "paginated"
        elif meta.get("id") != self._meta.get("id"):
            self._copied_from = text_of(meta.get("id"))

    def _turn_context(self, context: Json) -> None:
        self._model = text_of(context.get("model")) or self._model
        self.calls.cwd = text_of(context.get("cwd")) or self.calls.cwd

    def _say(self, role: str, content: object) -> Message:
        message = Message(self._ts, role, content_text(content))
        self.events += [message] if message.text else []
        return message

    def _message(self, message: Json) -> None:
        text = content_text(message.get("content"))
        if message.get("role") == "assistant":
            self._say("assistant", text)
        elif message.get("role") == "user" and not _INJECTED.match(text):
            self._unmarked.append(self._say("user", text))

    def _user_message(self, message: Json) -> None:
        if message.get("kind") in (None, "plain"):
            self._say("user", message.get("message"))

    def _item(self, payload: Json) -> None:
        item = object_of(payload.get("item"))
        if item.get("type") == "UserMessage":
            self._say("user", item.get("content"))
        else:
            self.calls.item(item, integer_of(payload.get("started_at_ms")) or 0, self._ts)

    def _call(self, call: Json) -> None:
        id, name = text_of(call.get("call_id") or call.get("id")), text_of(call.get("name"))
        namespace = text_of(call.get("namespace"))
        if namespace.startswith("mcp__"):
            namespace = namespace.removesuffix("__") + "__"
        if name == "exec" and isinstance(call.get("input"), str):
            self.calls.begin_script(id, call["input"], self._ts)
        elif call["type"] == "local_shell_call":
            self.calls.begin(id, parse_call("shell", call.get("action")), self._ts)
        else:
            arguments = decode_if_json(call.get("arguments", call.get("input")))
            tool = namespace + name or call["type"].removesuffix("_call")
            self.calls.begin(id, parse_call(tool, arguments), self._ts)

    def _output(self, output: Json) -> None:
        self.calls.output(text_of(output.get("call_id")), output.get("output"), self._ts)

    def _web_search(self, search: Json) -> None:
        action = object_of(search.get("action"))
        id = text_of(search.get("id")) or f"search-{fingerprint([self._ts, action])}"
        self.calls.begin(id, ParsedCall("web_search", action), self._ts)
        self.calls.output(id, "", self._ts)

    def _token_count(self, count: Json) -> None:
        info = object_of(count.get("info"))
        self._count_once(info.get("last_token_usage"), info.get("total_token_usage"))

    def _token_record(self, record: Json) -> None:
        self._model = text_of(record.get("model")) or self._model
        self._count_once(record.get("usage"), record.get("thread_token_usage"))

    def _count_once(self, request: object, total: object) -> None:
        """Two kinds of line report each request, and both repeat. The running total names it."""
        names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
        sent, received, read, written = (integer_of(object_of(request).get(n)) or 0 for n in names)
        id = "total-" + "-".join(str(object_of(total or request).get(name)) for name in names[:3])
        if (sent or received) and id not in self._counted:
            self._counted.add(id)
            fresh = max(sent - read - written, 0)
            self.events.append(Usage(self._ts, id, self._model, fresh, received, read, written))

    def _compacted(self, _: Json) -> None:
        self.events.append(Start(self._ts, "compact"))


_READERS = {
    "session_meta": _Reader._session_meta,
    "turn_context": _Reader._turn_context,
    "message": _Reader._message,
    "user_message": _Reader._user_message,
    "item_completed": _Reader._item,
    "function_call": _Reader._call,
    "custom_tool_call": _Reader._call,
    "local_shell_call": _Reader._call,
    "tool_search_call": _Reader._call,
    "function_call_output": _Reader._output,
    "custom_tool_call_output": _Reader._output,
    "tool_search_output": _Reader._output,
    "web_search_call": _Reader._web_search,
    "token_count": _Reader._token_count,
    "token_usage_record": _Reader._token_record,
    "compacted": _Reader._compacted,
}
