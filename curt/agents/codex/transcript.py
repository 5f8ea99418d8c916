"""Codex's rollouts, of every version since 0.20."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from curt.agents.codex.calls import ParsedCall, decode_if_json, modes_of, parse_call
from curt.agents.codex.facts import add_facts, name_in_index
from curt.agents.codex.items import END_EVENTS, as_item
from curt.agents.codex.prompts import Prompts, split_preamble, text_blocks, typed_text
from curt.agents.codex.subagents import (
    HISTORY_FOLDERS,
    parent_of,
    rollouts_elsewhere,
    split_history,
    thread_named,
)
from curt.agents.codex.tracker import CallTracker
from curt.agents.codex.usage import UsageCounter
from curt.agents.content import content_text
from curt.agents.facts import add_name
from curt.agents.jsonl import Record, milliseconds
from curt.agents.shared.payloads import HOOK_PROMPT
from curt.model.events import FORMAT, Activity, Call, Header, Message, Start, Usage
from curt.model.profiles.codex import PROFILE
from curt.model.session import Session
from curt.model.site import Site, home_above
from curt.support.codec import Json, fingerprint, integer_of, object_of, text_of

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context", "token_usage_record")
# Lines that hold nothing of what the agent did, or only repeat another line.
_BOOKKEEPING = """
    additional_tools agent_message agent_reasoning agent_reasoning_raw_content compaction
    compaction_summary compaction_trigger configuration_update context_compacted context_compaction
    entered_review_mode error exited_review_mode ghost_snapshot guardian_assessment
    image_generation_begin inter_agent_communication_metadata item_started reasoning state
    sub_agent_activity task_complete task_started thread_goal_updated
    thread_rolled_back turn_aborted turn_complete turn_started
    undo_completed view_image_tool_call web_search_end world_state
"""
_IGNORED = frozenset(_BOOKKEEPING.split())
_COLLAB_TOOLS = {
    "collab_agent_spawn_end": "spawn_agent",
    "collab_agent_interaction_end": "send_input",
    "collab_waiting_end": "wait_agent",
    "collab_close_end": "close_agent",
    "collab_resume_end": "resume_agent",
}
_SPEEDS = {"priority": "fast", "fast": "fast", "ultrafast": "ultrafast", "flex": "flex"}  # by tier
_MAX_NESTING = 16  # of subagents whose copies of history are told apart
SIGNS = (b'"session_meta"',)


def history(environment: Mapping[str, str]) -> list[Path]:
    folders = (Path(PROFILE.user_folder(environment), name) for name in HISTORY_FOLDERS)
    return [path for folder in folders for path in folder.rglob("rollout-*")]


def companions(path: Path) -> list[Path]:
    """The later rollouts, which may be its subagents'. Each subagent has a file to itself."""
    beside = [other for other in path.parent.glob("rollout-*") if other.name > path.name]
    return beside + rollouts_elsewhere(path)


def kept_elsewhere(path: str) -> object:
    return name_in_index(path)


def reaches_hooks(call: Call) -> bool:
    is_seen = call.tool in ("Bash", "apply_patch") or call.tool.startswith("mcp__")
    return is_seen and not call.rejected


def recognises(record: Json) -> bool:
    is_oldest_header = {"id", "timestamp", "instructions"} <= record.keys()
    return is_oldest_header or (record.get("type") in _ENVELOPES and "payload" in record)


def read(records: Iterable[Record], path: str) -> list[Session]:
    usage = UsageCounter()  # a subagent's totals go on from those that it copied
    threads = []
    for lines in _threads(line for _, line in records):
        reader = _RolloutReader(path, usage)
        for line in lines:
            reader.add(line)
        threads.append(reader.session())
    events = [event for thread in threads for event in thread.events]
    unknown = sum((Counter(thread.unknown_types) for thread in threads), Counter[str]())
    return [Session(threads[0].header, events, path, unknown_types=dict(unknown))] if events else []


def _threads(lines: Iterator[Json]) -> list[Iterable[Json]]:
    """The lines of each thread in a rollout: the ancestors' copied history, and then its own."""
    first = next(lines, None)
    if first is None or not _is_subagent(first):
        return [chain([first], lines)] if first else []
    threads: list[Iterable[Json]] = []
    rest = [first, *lines]
    while rest and _is_subagent(rest[0]) and len(threads) < _MAX_NESTING:
        rest, latest = split_history(rest)
        threads.insert(0, latest)
    return [rest, *threads] if rest else threads


def _is_subagent(line: Json) -> bool:
    return line.get("type") == "session_meta" and bool(parent_of(object_of(line.get("payload"))))


class _RolloutReader:
    """Turns the lines of one thread into events. `add` each line, and then take `session`."""

    def __init__(self, path: str, usage: UsageCounter) -> None:
        self.path = path
        self.events: list[Activity] = []
        self.calls = CallTracker(self.events)
        self._meta: Json = {}
        self._copied_from: str | None = None
        self._ts = 0
        self._model: str | None = None
        self._speed: str | None = None
        self._name = ""
        self._usage = usage
        self._unknown: Counter[str] = Counter()
        self._prompts = Prompts()
        self._search_item = ""  # the id of a search whose item has come before its call

    def session(self) -> Session:
        thread = text_of(self._meta.get("id")) or thread_named(self.path)
        owners = (text_of(self._meta.get("session_id")), parent_of(self._meta))
        session = next((owner for owner in owners if owner not in ("", thread)), thread)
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
        is_whole_file = thread == thread_named(self.path)  # and not a subagent's copy of history
        name = name_in_index(self.path) if is_whole_file else ""
        return add_name(add_facts(whole, self._meta), name or self._name)

    def _with_prompts_once(self) -> list[Activity]:
        repeats = self._prompts.repeats()
        events: list[Activity] = []
        for position, event in enumerate(self.events):
            if not isinstance(event, Message) or event.role != "user":
                events.append(event)
            elif position not in repeats:
                events += split_preamble(event)
        return events

    def _guess_project(self) -> str:
        """The shortest working folder of any call, since the oldest rollouts name no project."""
        folders = [event.cwd for event in self.events if isinstance(event, Call) and event.cwd]
        return min(folders, key=len, default="")

    def add(self, line: Json) -> None:
        self._ts = milliseconds(line.get("timestamp")) or self._ts
        kind = text_of(line.get("type"))
        payload = object_of(line.get("payload", line))
        if kind in ("response_item", "event_msg"):
            kind = text_of(payload.get("type"))
        elif not kind:
            kind = "session_meta" if "id" in line else text_of(line.get("record_type"))
        self._add_payload(kind, payload)

    def _add_payload(self, kind: str, payload: Json) -> None:
        item = object_of(payload.get("item"))
        match kind:
            case "session_meta":
                self._session_meta(payload)
            case "turn_context":
                self._model = text_of(payload.get("model")) or self._model
                self.calls.cwd = text_of(payload.get("cwd")) or self.calls.cwd
                self.calls.modes = modes_of(payload)
            case "thread_settings_applied":
                tier = text_of(object_of(payload.get("thread_settings")).get("service_tier"))
                self._speed = _SPEEDS.get(tier)
            case "thread_name_updated":
                self._name = text_of(payload.get("thread_name"))
            case "message":
                self._message(payload)
            case "user_message":
                if payload.get("kind") in (None, "plain"):
                    self._prompt(payload.get("message"))
            case "item_completed" if item.get("type") == "UserMessage":
                self._prompt(item.get("content"))
            case "thread_goal_updated" if not self._prompts:  # `/goal` can open a session
                self._prompt(object_of(payload.get("goal")).get("objective"))
            case "inter_agent_communication" | "agent_message" if "content" in payload:
                self._add_message("system", text_blocks(payload["content"]))
            case "item_completed":
                if item.get("type") == "WebSearch":
                    self._search_item = text_of(item.get("id"))
                self.calls.item(item, integer_of(payload.get("started_at_ms")) or 0, self._ts)
            case "function_call" | "custom_tool_call" | "local_shell_call" | "tool_search_call":
                self._call(payload)
            case "function_call_output" | "custom_tool_call_output" | "tool_search_output":
                self.calls.output(text_of(payload.get("call_id")), payload.get("output"), self._ts)
            case "web_search_call":
                self._web_search(payload)
            case "token_count":
                self._add_usage(self._usage.count(payload, self._ts, self._model))
            case "token_usage_record":
                self._model = text_of(payload.get("model")) or self._model
                self._add_usage(self._usage.record(payload, self._ts, self._model))
            case "compacted":
                self._usage.compacted()
                self.events.append(Start(self._ts, "compact"))
            case _ if kind in END_EVENTS:
                self.calls.end_event(as_item(payload | {"type": kind}), self._ts)
            case _ if kind.startswith("collab_"):
                self._collaboration(kind, payload)
            case _ if kind not in _IGNORED:
                self._unknown[kind or "(no type)"] += 1

    def _session_meta(self, meta: Json) -> None:
        if not self._meta:
            self._meta = meta
            self.calls.cwd = text_of(meta.get("cwd"))
            self.calls.has_items = meta.get("history_mode") == "paginated"
        elif meta.get("id") != self._meta.get("id"):
            self._copied_from = text_of(meta.get("id"))

    def _add_message(self, role: str, content: object) -> None:
        if text := content_text(content):
            self.events.append(Message(self._ts, role, text))

    def _add_usage(self, usage: Usage | None) -> None:
        if usage:
            usage.speed = self._speed
            self.events.append(usage)

    def _prompt(self, content: object) -> None:
        if content_text(content):
            self._prompts.add_marked(content, len(self.events))
            self._add_message("user", content)

    def _message(self, message: Json) -> None:
        if message.get("role") == "assistant":
            self._add_message("assistant", message.get("content"))
        elif content_text(message.get("content")).startswith(HOOK_PROMPT):
            self._add_message("system", message.get("content"))
        elif message.get("role") == "user" and (text := typed_text(message.get("content"))):
            self._prompts.add_input(text, len(self.events))
            self._add_message("user", text)

    def _collaboration(self, kind: str, event: Json) -> None:
        """Add the call that an event reports, unless the model's own request for it is there."""
        id = text_of(event.get("call_id"))
        if id and kind in _COLLAB_TOOLS and not id.startswith("exec-") and not self.calls.knows(id):
            given = {"message": event.get("prompt"), "target": event.get("receiver_thread_id")}
            arguments = {name: value for name, value in given.items() if value}
            self.calls.begin(id, ParsedCall(_COLLAB_TOOLS[kind], arguments), self._ts)
            self.calls.output(id, event.get("status", event.get("statuses")), self._ts)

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
        item, self._search_item = self._search_item, ""
        id = text_of(search.get("id")) or item or f"search-{fingerprint([self._ts, action])}"
        self.calls.begin(id, ParsedCall("web_search", action), self._ts)
        self.calls.end_event(search | {"type": "WebSearch", "id": id}, self._ts)
