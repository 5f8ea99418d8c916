"""Claude Code's transcripts as the events that the hook would have recorded, and a few more."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from curt.agents.claude import attachments
from curt.agents.claude.prompts import (
    POLLING_TOOLS,
    SENT_BACK,
    PromptQueue,
    TaskEnd,
    blocks_of,
    notified_endings,
    polled_ending,
    prompt_of,
)
from curt.agents.claude.responses import add_error, add_response, server_result
from curt.agents.claude.results import (
    SAVED_OUTPUTS,
    SavedOutputs,
    session_folder,
    was_denied,
    was_rejected,
)
from curt.agents.claude.usage import ModelRequests
from curt.agents.content import content_text
from curt.agents.facts import add_name, may_switch
from curt.agents.jsonl import Record, milliseconds
from curt.agents.payload import input_of
from curt.model import events
from curt.model.events import ATTACHED, Activity, Call, Facts, Header, Message, Note, Result, Start
from curt.model.profiles.claude import PROFILE
from curt.model.session import Session
from curt.model.site import Site, home_above
from curt.support.codec import Json, object_of, text_of
from curt.support.files import files_under, stamp

_BOOKKEEPING = """
    agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route
    api-request-shape atis-latch bridge-session call-started cost-state custom-title declined-call
    file-history-delta file-history-snapshot last-prompt mode permission-mode pr-link
    summary tag tools-used
"""
_IGNORED = frozenset(_BOOKKEEPING.split())

SIGNS = (b'"sessionId"',)
_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
_THOUGHTS = ("thinking", "redacted_thinking")

_BRANCH_LAG_MS = 2000


def history(environment: Mapping[str, str]) -> list[Path]:
    found = map(Path, files_under(str(Path(PROFILE.user_folder(environment), "projects"))))
    wanted = (path for path in found if path.suffix == ".jsonl" or _is_out_of_reach(path))
    return [path for path in wanted if path.name != "journal.jsonl"]  # that is a workflow's notes


def _is_out_of_reach(path: Path) -> bool:
    """Whether it is a folder that cannot be opened, or a broken link. Import warns of those."""
    return os.path.isdir(path) or not os.path.exists(path)


def companions(path: Path) -> list[Path]:
    """Files that may hold the same session's subagents, in the new layout and the old."""
    subagents = path.parent / path.stem / "subagents"
    return [*subagents.rglob("agent-*.jsonl"), *path.parent.glob("agent-*.jsonl")]


def kept_elsewhere(path: str) -> object:
    return stamp(str(session_folder(Path(path)) / SAVED_OUTPUTS))


def reaches_hooks(call: Call) -> bool:
    return not call.id.startswith((ATTACHED, "srvtoolu_", "mcptoolu_"))


def recognises(record: Json) -> bool:
    kind = record.get("type")
    return isinstance(kind, str) and ("sessionId" in record or kind in _IGNORED)


def read(records: Iterable[Record], path: str) -> list[Session]:
    reader = _TranscriptReader(path)
    for _, record in records:
        reader.add(record)
    return [reader.session()] if reader.events and reader.session_ids else []


class _TranscriptReader:
    """Turns the lines of one transcript into events. `add` each line, and then take `session`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.events: list[Activity] = []
        self.session_ids: list[str] = []
        self._started = 0
        self._site = Site()
        self._project = ""
        self._branches = BranchTracker()
        self._unknown: Counter[str] = Counter()
        self._seen_lines: set[str] = set()
        self._calls: dict[str, Call] = {}
        self._batches: dict[str, list[str]] = {}  # the ids of calls, by the request that made them
        self._requests: defaultdict[str | None, ModelRequests] = defaultdict(ModelRequests)
        self._queue = PromptQueue()
        self._running: dict[str, Result] = {}  # each background command's first result, by task
        self._is_compacting = False
        self._saved_outputs = SavedOutputs(path)
        self._names: dict[str, str] = {}  # the latest, by session
        self._permission_mode: str | None = None

    def session(self) -> Session:
        # An old client's resumed file opens with lines that keep the earlier session's id.
        *earlier, session_id = self.session_ids
        header = Header(
            self._started, events.FORMAT, session_id, "claude-code", project=self._project
        )
        header.home = self._site.home
        header.parent = earlier[-1] if earlier else None
        session = Session(header, [*self.events], self.path, unknown_types=dict(self._unknown))
        return add_name(session, self._names.get(session_id, ""))

    def add(self, line: Json) -> None:
        kind = text_of(line.get("type"))
        session = text_of(line.get("sessionId"))
        self._started = self._started or milliseconds(line.get("timestamp"))
        self._permission_mode = text_of(line.get("permissionMode")) or self._permission_mode
        if kind == "custom-title":
            self._names[session] = text_of(line.get("customTitle"))
        if kind in _IGNORED:
            return
        if kind == "queue-operation":
            self._add_conversation(line)
            return
        if session and self.session_ids[-1:] != [session]:
            self.session_ids.append(session)
        if not self._project and (cwd := text_of(line.get("cwd"))):
            self._project = cwd
            self._site = Site.of(cwd, Site.of(cwd).home or home_above(self.path))
        if kind == "progress":
            self._add_progress(line)
        elif kind in ("assistant", "user", "attachment", "system"):
            self._add_conversation(line)
        else:
            self._unknown[kind or "(no type)"] += 1

    def _add_progress(self, line: Json) -> None:
        """Add a subagent's line, which some versions keep only inside a progress line."""
        data = object_of(line.get("data"))
        inner = object_of(data.get("message"))
        if data.get("type") == "agent_progress" and inner.get("type") in ("user", "assistant"):
            agent = data.get("agentId") or line.get("parentToolUseID")
            outer = {name: line.get(name) for name in ("cwd", "timestamp", "version")}
            self._add_conversation(outer | inner | {"agentId": agent, "isSidechain": True})

    def _add_conversation(self, line: Json) -> None:
        if uuid := text_of(line.get("uuid")):
            if uuid in self._seen_lines:
                return
            self._seen_lines.add(uuid)
        for event in self._events_in(line, milliseconds(line.get("timestamp"))):
            event.origin = "transcript"
            event.subagent = event.subagent or _subagent(line)
            self.events += self._branches.mark(event, line)

    def _events_in(self, line: Json, ts: int) -> Iterator[Activity]:
        match line:
            case {"type": "assistant"}:
                yield from self._assistant(line, ts)
            case {"type": "user"}:
                yield from self._user(line, ts)
            case {"type": "queue-operation"}:
                yield from self._queue_operation(line, ts)
            case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt}}:
                yield from self._prompt(prompt, line, ts)  # typed in the middle of a turn
            case {"type": "attachment"}:
                # After a compaction the client attaches files again, which nobody asked for.
                if attachments.attached_path(line) and not self._is_compacting:
                    yield from self._attached_file(line, ts)
            case {"type": "system", "subtype": "local_command"}:
                yield from self._prompt(line.get("content"), line, ts)
            case {"type": "system", "subtype": "compact_boundary"}:
                self._is_compacting = True
                yield Start(ts, "compact")

    def _assistant(self, line: Json, ts: int) -> Iterator[Activity]:
        message = object_of(line.get("message"))
        is_synthetic = message.get("model") == "<synthetic>"
        requests = self._requests[_subagent(line)]
        request = requests.identify(line)
        self._queue.note_reply()
        self._is_compacting = False
        for block in blocks_of(message.get("content")):
            kind = text_of(block.get("type"))
            if kind == "text":
                if text := text_of(block.get("text")).strip():
                    role = "system" if is_synthetic else "assistant"
                    yield Message(ts, role, text, text_of(line.get("uuid")) or None)
            elif kind in ("tool_use", *_SERVER_CALLS) and text_of(block.get("id")):
                yield from self._call(block["id"], block, text_of(line.get("cwd")), ts)
                if kind == "tool_use":
                    yield from self._batch(request, block["id"], ts)
            elif kind.endswith("_tool_result"):
                yield server_result(block, ts)
            elif kind not in _THOUGHTS:
                self._unknown[f"assistant/{kind or '(no type)'}"] += 1
        if not is_synthetic:
            yield from requests.count(request, message, ts)

    def _call(self, id: str, block: Json, cwd: str, ts: int) -> Iterator[Call]:
        if id in self._calls:
            return
        tool_input = input_of(block.get("input"))
        for field in ("file_path", "notebook_path"):  # hooks are given these as absolute paths
            if tool_input and (path := text_of(tool_input.get(field))) and self._project:
                tool_input[field] = self._site.native(self._site.resolve(path, cwd))
        self._calls[id] = Call(ts, id, text_of(block.get("name")), tool_input, cwd)
        self._calls[id].permission_mode = self._permission_mode
        yield self._calls[id]

    def _batch(self, request: str, call: str, ts: int) -> Iterator[Note]:
        """The note that lists a reply's calls. It is yielded at the second, and grows in place."""
        calls = self._batches.setdefault(request, [])
        if request and call not in calls:
            calls.append(call)
            if len(calls) == 2:
                yield Note(ts, events.BATCH, data={"calls": calls})

    def _attached_file(self, line: Json, ts: int) -> Iterator[Activity]:
        """A file that the client read for the prompt, as it does for `@path`."""
        attachment = line["attachment"]
        id = ATTACHED + (text_of(line.get("uuid")) or f"{ts}-{len(self._calls)}")
        block = {"name": "Read", "input": {"file_path": attachment["filename"]}}
        for call in self._call(id, block, text_of(line.get("cwd")), ts):
            result = attachments.result_of(ts, id, attachment)
            result.whole = True
            yield from (call, result)

    def _user(self, line: Json, ts: int) -> Iterator[Activity]:
        self._requests[_subagent(line)].advance()
        blocks = blocks_of(object_of(line.get("message")).get("content"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for block in results:
            response = line.get("toolUseResult") if len(results) == 1 else None
            yield self._result(block, response, line, ts)
            yield from self._poll(block, ts)
        if not results:
            yield from self._prompt(blocks, line, ts)

    def _prompt(self, content: object, line: Json, ts: int) -> Iterator[Activity]:
        if (prompt := prompt_of(content, ts)) is None:
            return
        yield from self._ended(notified_endings(prompt.text), ts)
        if line.get("isMeta") and not prompt.text.startswith(SENT_BACK):
            return
        prompt.id = text_of(line.get("uuid")) or None
        if line.get("isSidechain") or line.get("isCompactSummary") or line["type"] == "system":
            prompt.role = "system"
        if prompt.role == "user":
            self._is_compacting = False
        if self._queue.is_new(prompt):
            yield prompt

    def _queue_operation(self, line: Json, ts: int) -> Iterator[Activity]:
        if named := prompt_of(line.get("content"), ts):
            yield from self._ended(notified_endings(named.text), ts)
        if prompt := self._queue.apply(line.get("operation"), named):
            prompt.ts = ts
            yield prompt

    def _result(self, block: Json, response: object, line: Json, ts: int) -> Result:
        result = Result(ts, text_of(block.get("tool_use_id")), "ok")
        call = self._calls.get(result.call)
        if not block.get("is_error"):
            response = response if isinstance(response, dict) else block.get("content")
            add_response(result, response, call.input if call else None)
            if task := text_of(result.detail.get("backgroundTaskId")):
                self._running[task] = result
            if call and call.tool == "EnterPlanMode":
                self._permission_mode = "plan"
            elif call and call.tool == "ExitPlanMode" and self._permission_mode == "plan":
                self._permission_mode = None  # the person chose one, which only a later line names
        else:
            add_error(result, content_text(block.get("content")))
            if line.get("toolCallEnded") == "stopped_during_run":
                result.outcome = "unknown"
            elif was_rejected(line, result):
                result.outcome = "refused"
                if call:
                    call.rejected = True
            elif was_denied(line, result, call.tool if call else ""):
                result.outcome = "refused"
        if result.outcome != "refused":
            self._saved_outputs.complete(result, block)
            result.duration_ms = self._elapsed(result.call, ts)
        return result

    def _poll(self, block: Json, ts: int) -> Iterator[Result]:
        """The end of a background command, if this is the result of a call that polled one."""
        call = self._calls.get(text_of(block.get("tool_use_id")))
        if call and call.input and call.tool in POLLING_TOOLS:
            task = text_of(call.input.get("task_id") or call.input.get("bash_id"))
            if ending := polled_ending(content_text(block.get("content")), task):
                yield from self._ended([ending], ts)

    def _ended(self, endings: list[TaskEnd], ts: int) -> Iterator[Result]:
        """The final results of background commands, each joined to its call's first result."""
        for ending in endings:
            if first := self._running.pop(ending.task, None):
                result = ending.result(ts, first.call)
                result.output = "\n".join(filter(None, (first.output, result.output)))
                result.detail = first.detail
                result.subagent = first.subagent
                result.duration_ms = self._elapsed(first.call, ts)
                yield result

    def _elapsed(self, id: str, ts: int) -> int | None:
        call = self._calls.get(id)
        return ts - call.ts if call and 0 < call.ts <= ts else None


def _subagent(line: Json) -> str | None:
    if not line.get("isSidechain"):
        return None
    return text_of(line.get("agentId")) or "subagent"


class BranchTracker:
    """Gives the session the branch of its first line, and each call that of its line if it is sure.

    Each line of a transcript names a branch. It is the project's branch even after a `cd` into
    another checkout, and it lags behind a switch.
    """

    def __init__(self) -> None:
        self._project = ""
        self._switching: set[str] = set()  # running calls that may switch the branch
        self._settled_at = 0  # when the lines will have caught up with the latest switch

    def mark(self, event: Activity, line: Json) -> Iterator[Activity]:
        """Yield the event, with its branch if it is a call. The session's facts come first."""
        named = text_of(line.get("gitBranch"))
        branch = None if named in ("", "HEAD") else named  # detached, or no repository
        if not self._project and (cwd := text_of(line.get("cwd"))):
            self._project = cwd
            if branch and not event.subagent:
                yield Facts(event.ts, branch, origin=event.origin)
        if isinstance(event, Call):
            is_settled = not self._switching and event.ts >= self._settled_at
            # A subagent's file begins in its worktree, if it has one, and not in the project.
            is_in_worktree = event.subagent and "worktrees" in event.cwd
            if is_settled and event.cwd == self._project and not is_in_worktree:
                event.branch = branch
            if may_switch(event):
                self._switching.add(event.id)
        elif isinstance(event, Result) and event.call in self._switching:
            self._switching.remove(event.call)
            self._settled_at = event.ts + _BRANCH_LAG_MS
        yield event
