"""Codex's rollouts, of every version since 0.20."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from curt.agents.codex.calls import ParsedCall, decode_if_json, parse_call
from curt.agents.codex.facts import add_facts
from curt.agents.codex.settings import config_folder
from curt.agents.codex.tracker import CallTracker
from curt.agents.content import content_text, counts_of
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
    """The later rollouts in the same folder, since each subagent has one of its own."""
    return [other for other in path.parent.glob("rollout-*") if other.name > path.name]


def reaches_hooks(call: Call) -> bool:
    is_seen = call.tool in ("Bash", "apply_patch") or call.tool.startswith("mcp__")
    return is_seen and not call.rejected


def recognises(record: Json) -> bool:
    is_oldest_header = {"id", "timestamp", "instructions"} <= record.keys()
    return is_oldest_header or (record.get("type") in _ENVELOPES and "payload" in record)


def read(records: Iterable[Record], path: str) -> list[Session]:
    reader = _RolloutReader(path)
    for _, record in records:
        reader.add(record)
    return [reader.session()] if reader.events else []


class _RolloutReader:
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
        # Model input with the user's role. It is kept only if the rollout marks no prompts.
        self._unmarked: list[Message] = []

    def session(self) -> Session:
        named = re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", Path(self.path).name)
        thread = text_of(self._meta.get("id")) or (named[0] if named else Path(self.path).stem)
        spawn = object_of(object_of(self._meta.get("source")).get("subagent")).get("thread_spawn")
        parent = (object_of(spawn) | self._meta).get("parent_thread_id")
        owners = map(text_of, (self._meta.get("session_id"), parent))
        session = next((each for each in owners if each not in ("", thread)), thread)
        events = self._with_prompts_once()
        for event in events:
            event.origin = "transcript"
            event.subagent = None if session == thread else thread
            if event.subagent and isinstance(event, Message) and event.role == "user":
                event.role = "system"
        project = text_of(self._meta.get("cwd")) or self._guess_project()
        home = Site.of(project).home or home_above(self.path)
        started = milliseconds(self._meta.get("timestamp"))
        header = Header(started, FORMAT, session, agent="codex", project=project, home=home)
        if session == thread:
            header.parent = text_of(self._meta.get("forked_from_id")) or self._copied_from
        whole = Session(header, [*events], self.path, unknown_types=dict(self._unknown))
        return add_facts(whole, self._meta)

    def _with_prompts_once(self) -> list[Activity]:
        unmarked = set(map(id, self._unmarked))
        marked = [e for e in self.events if id(e) not in unmarked]
        has_prompt = any(isinstance(e, Message) and e.role == "user" for e in marked)
        return marked if has_prompt else self.events

    def _guess_project(self) -> str:
        """The shortest working folder of any call, since the oldest rollouts name no project."""
        return min(filter(None, (getattr(e, "cwd", "") for e in self.events)), key=len, default="")

    def add(self, line: Json) -> None:
        self._ts = milliseconds(line.get("timestamp")) or self._ts
        kind = text_of(line.get("type"))
        payload = object_of(line.get("payload", line))
        if kind in ("response_item", "event_msg"):
            kind = text_of(payload.get("type"))
        elif not kind:
            kind = "session_meta" if "id" in line else text_of(line.get("record_type"))
        # A subagent's rollout begins with a copy of its parent's history, which is skipped.
        first_own = integer_of(self._meta.get("subagent_history_start_ordinal")) or 0
        if (integer_of(line.get("ordinal")) or first_own) >= first_own:
            self._add_payload(kind, payload)

    def _add_payload(self, kind: str, payload: Json) -> None:
        item = object_of(payload.get("item"))
        match kind:
            case "session_meta":
                self._session_meta(payload)
            case "turn_context":
                self._model = text_of(payload.get("model")) or self._model
                self.calls.cwd = text_of(payload.get("cwd")) or self.calls.cwd
            case "message":
                self._message(payload)
            case "user_message":
                if payload.get("kind") in (None, "plain"):
                    self._add_message("user", payload.get("message"))
            case "item_completed" if item.get("type") == "UserMessage":
                self._add_message("user", item.get("content"))
            case "item_completed":
                self.calls.item(item, integer_of(payload.get("started_at_ms")) or 0, self._ts)
            case "function_call" | "custom_tool_call" | "local_shell_call" | "tool_search_call":
                self._call(payload)
            case "function_call_output" | "custom_tool_call_output" | "tool_search_output":
                self.calls.output(text_of(payload.get("call_id")), payload.get("output"), self._ts)
            case "web_search_call":
                self._web_search(payload)
            case "token_count":
                info = object_of(payload.get("info"))
                self._count_once(info.get("last_token_usage"), info.get("total_token_usage"))
            case "token_usage_record":
                self._model = text_of(payload.get("model")) or self._model
                self._count_once(payload.get("usage"), payload.get("thread_token_usage"))
            case "compacted":
                self.events.append(Start(self._ts, "compact"))
            case _ if kind not in _IGNORED:
                self._unknown[kind or "(no type)"] += 1

    def _session_meta(self, meta: Json) -> None:
        if not self._meta:
            self._meta = meta
            self.calls.cwd = text_of(meta.get("cwd"))
            self.calls.has_items = meta.get("history_mode") == "paginated"
        elif meta.get("id") != self._meta.get("id"):
            self._copied_from = text_of(meta.get("id"))

    def _add_message(self, role: str, content: object) -> Message:
        message = Message(self._ts, role, content_text(content))
        if message.text:
            self.events.append(message)
        return message

    def _message(self, message: Json) -> None:
        text = content_text(message.get("content"))
        if message.get("role") == "assistant":
            self._add_message("assistant", text)
        elif message.get("role") == "user" and not _INJECTED.match(text):
            self._unmarked.append(self._add_message("user", text))

    def _call(self, call: Json) -> None:
        id = text_of(call.get("call_id") or call.get("id"))
        name = text_of(call.get("name"))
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

    def _web_search(self, search: Json) -> None:
        action = object_of(search.get("action"))
        id = text_of(search.get("id")) or f"search-{fingerprint([self._ts, action])}"
        self.calls.begin(id, ParsedCall("web_search", action), self._ts)
        self.calls.output(id, "", self._ts)

    def _count_once(self, request: object, total: object) -> None:
        """Add a request's usage. Several lines repeat it, so its running total serves as its id."""
        names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
        sent, received, read, written = counts_of(request, *names)
        id = "total-" + "-".join(str(object_of(total or request).get(name)) for name in names[:3])
        if (sent or received) and id not in self._counted:
            self._counted.add(id)
            fresh = max(sent - read - written, 0)
            self.events.append(Usage(self._ts, id, self._model, fresh, received, read, written))
