"""Copilot's history: one `events.jsonl` for each session, with its subagents' lines in it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from curt.agents.content import content_text
from curt.agents.copilot.calls import notified_result, results_of, tool_and_input
from curt.agents.copilot.usage import UsageCounter
from curt.agents.copilot.workspace import EVENTS_FILE, Workspace, history_folder, workspace_of
from curt.agents.facts import add_name, may_switch
from curt.agents.jsonl import Record, milliseconds
from curt.agents.shared.payloads import HOOK_PROMPT
from curt.model.events import FORMAT, Activity, Call, Facts, Header, Message, Result, Start
from curt.model.profiles.copilot import PROFILE
from curt.model.session import Session
from curt.model.site import Site, home_above
from curt.support.codec import Json, fingerprint, integer_of, object_of, text_of

SIGNS = (b'"session.start"',)
_FAMILIES = ("session.", "user.", "assistant.", "tool.")
# Lines that hold nothing of what the agent did, or only repeat another line.
_BOOKKEEPING = re.compile(
    r"(?:session|assistant|hook|permission|skill|subagent|system|mcp|external_tool|tool_search"
    r"|human_response)\..+|tool\.execution_(?:progress|partial_result)|abort"
)
_TRUSTED = re.compile(r"Folder (.+) has been added to trusted folders")


def history(environment: Mapping[str, str]) -> list[Path]:
    folder = Path(history_folder(environment))
    return [*folder.glob(f"*/{EVENTS_FILE}"), *folder.glob("*.jsonl")]  # the second are older


def companions(path: Path) -> list[Path]:
    return []


def kept_elsewhere(path: str) -> Workspace:
    return workspace_of(path)


def reaches_hooks(call: Call) -> bool:
    return call.tool != "report_intent"  # it only sets the status line


def recognises(record: Json) -> bool:
    has_envelope = {"data", "id", "parentId"} <= record.keys()
    return has_envelope and text_of(record.get("type")).startswith(_FAMILIES)


def read(records: Iterable[Record], path: str) -> list[Session]:
    reader = _HistoryReader(path)
    for _, line in records:
        reader.add(line)
    return [reader.session()] if reader.events else []


class _HistoryReader:
    """Turns lines into events. `add` each line, and then take `session`."""

    def __init__(self, path: str) -> None:
        self.events: list[Activity] = []
        self._path = path
        self._workspace = workspace_of(path)
        self._id = ""
        self._project = ""
        self._started = self._ts = 0
        self._cwd = self._workspace.cwd
        self._model = ""
        self._branch: str | None = None  # only while it is sure
        self._mode: str | None = None
        self._seen: set[str] = set()  # the ids of lines
        self._calls: dict[str, Call] = {}  # the latest with each of the model's ids
        self._running: dict[str, str] = {}
        self._ended_shell = ""  # that the latest notification was about
        # The calls that the model did not make: the person's `!` commands, and the client's own.
        self._not_the_models: set[str] = set()
        self._subagents: dict[str, str] = {}  # by the call that started each
        self._has_hooks = False
        self._settled = 0  # how many events came before the calls that hooks have yet to see
        self._usage = UsageCounter()
        self._unknown: Counter[str] = Counter()

    def session(self) -> Session:
        file = Path(self._path).absolute()
        id = self._id or (file.parent.name if file.name == EVENTS_FILE else file.stem)
        project = self._project or self._cwd
        home = Site.of(project).home or home_above(self._path)
        header = Header(self._started, FORMAT, id, PROFILE.name, project, home)
        # A hook could not tell its call from one imported just before, and would store it again.
        events = self.events[: self._settled if self._has_hooks else None]
        session = Session(header, [*events], self._path, unknown_types=dict(self._unknown))
        return add_name(session, self._workspace.name)

    def add(self, line: Json) -> None:
        id = text_of(line.get("id")) or fingerprint(line)
        if id in self._seen:
            return
        self._seen.add(id)
        self._ts = milliseconds(line.get("timestamp")) or self._ts
        self._started = self._started or self._ts
        data = object_of(line.get("data"))
        parent = text_of(data.get("parentToolCallId"))  # all that older versions say of a subagent
        subagent = text_of(line.get("agentId")) or self._subagents.get(parent, parent) or None
        kind = text_of(line.get("type"))
        for event in self._events(kind, data, id, subagent):
            event.origin, event.subagent = "transcript", subagent
            self.events.append(event)
        self._has_hooks |= kind == "hook.start"
        if kind not in ("tool.execution_start", "hook.start"):
            self._settled = len(self.events)

    def _events(self, kind: str, data: Json, id: str, subagent: str | None) -> Iterable[Activity]:
        match kind:
            case "session.start" | "session.resume":
                return self._start(data, is_resumed=kind == "session.resume")
            case "user.message":
                return self._prompt(data, subagent)
            case "assistant.message":
                return self._reply(data, id)
            case "tool.execution_start":
                return self._call(data, id)
            case "tool.execution_complete":
                return self._results(data)
            case "system.notification":
                self._ended_shell = text_of(object_of(data.get("kind")).get("shellId"))
                return notified_result(text_of(data.get("content")), self._ts, self._running)
            case "session.usage_record":
                return self._usage.record(object_of(data.get("usage")), id, self._ts)
            case "session.shutdown":
                return self._usage.totals(object_of(data.get("modelMetrics")), id, self._ts)
            case "session.compaction_complete" if data.get("success"):
                return [Start(self._ts, "compact")]
        self._take_note(kind, data, subagent)
        return []

    def _take_note(self, kind: str, data: Json, subagent: str | None) -> None:
        """Remember what a line says about those that follow."""
        match kind:
            case "subagent.started" if subagent:
                self._subagents[text_of(data.get("toolCallId"))] = subagent
            case "tool.user_requested":
                self._not_the_models.add(text_of(data.get("toolCallId")))
            case "session.context_changed" if not subagent:
                self._move(data)
            case "session.model_change" if not subagent:
                self._model = text_of(data.get("newModel"))
            case "session.permissions_changed":
                self._mode = text_of(data.get("mode")) or None
            case "permission.requested":
                asked = text_of(object_of(data.get("permissionRequest")).get("toolCallId"))
                if call := self._calls.get(asked):
                    call.permission_mode = text_of(data.get("permissionMode")) or self._mode
            case "session.info" if not self._cwd:  # the oldest versions name the folder only here
                trusted = _TRUSTED.match(text_of(data.get("message")))
                self._cwd = trusted[1] if trusted else ""
            case _ if not _BOOKKEEPING.fullmatch(kind):
                self._unknown[kind or "(no type)"] += 1

    def _start(self, data: Json, is_resumed: bool) -> Iterator[Activity]:
        context = object_of(data.get("context"))
        self._id = self._id or text_of(data.get("sessionId"))
        self._model = text_of(data.get("selectedModel")) or self._model
        self._project = self._project or text_of(context.get("gitRoot") or context.get("cwd"))
        self._mode = None
        self._move(context)
        self._usage.restart()
        commit, repo = (text_of(context.get(name)) or None for name in ("headCommit", "repository"))
        if is_resumed:
            yield Start(self._ts, "resume")
        elif self._branch or commit or repo:
            yield Facts(self._ts, self._branch, commit, repo)

    def _move(self, context: Json) -> None:
        self._cwd = text_of(context.get("cwd")) or self._cwd
        self._branch = text_of(context.get("branch")) or None

    def _prompt(self, data: Json, subagent: str | None) -> Iterator[Message]:
        text = content_text(data.get("content"))
        is_typed = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
        is_typed = is_typed and not subagent and not text.startswith(HOOK_PROMPT)
        if text:
            yield Message(self._ts, "user" if is_typed else "system", text)

    def _reply(self, data: Json, id: str) -> Iterator[Activity]:
        if text := content_text(data.get("content")):
            yield Message(self._ts, "assistant", text)
        model = text_of(data.get("model")) or self._model
        yield from self._usage.message(data, id, model, self._ts)

    def _call(self, data: Json, line: str) -> Iterator[Call]:
        given = text_of(data.get("toolCallId"))
        tool, input = tool_and_input(text_of(data.get("toolName")), data.get("arguments"))
        id = line if not given or given in self._calls else given  # some models reuse their ids
        call = Call(self._ts, id, tool or "unknown", input, self._cwd, branch=self._branch)
        call.permission_mode = self._mode
        if may_switch(call):
            self._branch = None
        self._calls[given] = call
        if input == {"shellId": self._ended_shell, "delay": 0}:  # it fetches that command's output
            self._not_the_models.add(given)
        if given not in self._not_the_models:
            yield call

    def _results(self, data: Json) -> list[Result]:
        given = text_of(data.get("toolCallId"))
        call = self._calls.get(given)
        if call is None:
            return []
        output = content_text(object_of(data.get("result")).get("content"))
        result = Result(self._ts, call.id, "ok", output)
        result.duration_ms = max(self._ts - call.ts, 0)
        result.exit_code = integer_of(object_of(data.get("shellExecution")).get("exitCode"))
        if data.get("success") is False:
            error = object_of(data.get("error"))
            result.outcome = "refused" if error.get("code") in ("denied", "rejected") else "failed"
            result.output = text_of(error.get("message") or data.get("error")) or output
        results = results_of(result, call.tool, self._running)
        for ending in results[1:]:  # a notification may have given its exit code, but no output
            ending.whole = True
        if shell := result.detail.get(PROFILE.background_detail):
            self._running[shell] = call.id
        return results[1:] if given in self._not_the_models else results
