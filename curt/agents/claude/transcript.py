"""Claude Code's transcripts as the events that the hook would have recorded, and a few more."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from curt.agents.claude.facts import Branches
from curt.agents.claude.responses import add_error, add_response
from curt.agents.claude.settings import config_folder
from curt.agents.content import content_text, counts_of
from curt.agents.jsonl import Record, milliseconds
from curt.agents.payload import input_of
from curt.model import events
from curt.model.events import Activity, Call, Header, Message, Note, Result, Start, Usage
from curt.model.session import Session
from curt.model.site import Site, home_above
from curt.support.codec import Json, list_of, object_of, text_of

_BOOKKEEPING = """
    agent-color agent-name agent-setting ai-title api-request api-request-blob api-request-route
    api-request-shape atis-latch bridge-session call-started cost-state custom-title declined-call
    file-history-delta file-history-snapshot last-prompt mode permission-mode pr-link
    queue-operation summary tag tools-used
"""
_IGNORED = frozenset(_BOOKKEEPING.split())

# Older clients mark a call that never ran only by what they tell the model.
_REJECTED = re.compile(
    r"<tool_use_error>|InputValidationError|String to replace not found|Found \d+ matches of the"
    r"|File has (not been read yet|been (unexpectedly )?modified)|No changes to make"
)
_REFUSED = re.compile(
    r"The user doesn't want to|Permission (to use|for this)|Claude requested permissions"
    r"|This (Bash )?command (requires approval|contains multiple operations)|PreToolUse:"
    r"|.{0,300} (operation blocked by hook|was blocked\. For security)|\[Request interrupted"
)
_MACHINE_TEXT = (
    "<task-notification>",
    "<command-name>",
    "<local-command-",
    "<bash-",
    "<system-reminder>",
    "[Request interrupted",
)


def usage_event(ts: int, id: str | None, model: str | None, usage: object) -> Usage:
    sent, received = counts_of(usage, "input_tokens", "output_tokens")
    read, written = counts_of(usage, "cache_read_input_tokens", "cache_creation_input_tokens")
    return Usage(ts, id, model, sent, received, cache_read_tokens=read, cache_write_tokens=written)


def history(environment: Mapping[str, str]) -> list[Path]:
    found = Path(config_folder(environment), "projects").rglob("*.jsonl")
    return [path for path in found if path.name != "journal.jsonl"]  # a workflow's own notes


def companions(path: Path) -> list[Path]:
    """Files that may hold the same session's subagents, in the new layout and the old."""
    own_folder = path.parent / path.stem / "subagents"
    return [*own_folder.rglob("agent-*.jsonl"), *path.parent.glob("agent-*.jsonl")]


def reaches_hooks(call: Call) -> bool:
    return True


def recognises(record: Json) -> bool:
    kind = record.get("type")
    return isinstance(kind, str) and ("sessionId" in record or kind in _IGNORED)


def read(records: Iterable[Record], path: str) -> list[Session]:
    reader = _TranscriptReader(path)
    for _, record in records:
        reader.add(record)
    return [reader.session()] if reader.events and reader.session_ids else []


class _TranscriptReader:
    def __init__(self, path: str) -> None:
        self.path = path
        self.events: list[Activity] = []
        self.session_ids: list[str] = []
        self._started = 0
        self._site = Site()
        self._project = ""
        self._branches = Branches()
        self._unknown: Counter[str] = Counter()
        self._seen_lines: set[str] = set()
        self._calls: dict[str, Call] = {}
        self._turns: dict[str, list[str]] = {}
        self._usage: dict[str, Usage] = {}

    def session(self) -> Session:
        # An old client's resumed file opens with lines that keep the earlier session's id.
        *earlier, own = self.session_ids
        header = Header(self._started, events.FORMAT, own, "claude-code", project=self._project)
        header.home = self._site.home
        header.parent = earlier[-1] if earlier else None
        return Session(header, [*self.events], self.path, unknown_types=dict(self._unknown))

    def add(self, line: Json) -> None:
        kind = text_of(line.get("type"))
        session = text_of(line.get("sessionId"))
        self._started = self._started or milliseconds(line.get("timestamp"))
        if kind in _IGNORED:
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
            outer = {"cwd": line.get("cwd"), "timestamp": line.get("timestamp")}
            self._add_conversation(outer | inner | {"agentId": agent, "isSidechain": True})

    def _add_conversation(self, line: Json) -> None:
        if uuid := text_of(line.get("uuid")):
            if uuid in self._seen_lines:
                return
            self._seen_lines.add(uuid)
        for event in self._events_in(line, milliseconds(line.get("timestamp"))):
            event.origin = "transcript"
            if line.get("isSidechain"):
                event.subagent = text_of(line.get("agentId")) or "subagent"
            self.events += self._branches.mark(event, line)

    def _events_in(self, line: Json, ts: int) -> Iterator[Activity]:
        match line:
            case {"type": "assistant"}:
                yield from self._assistant(line, ts)
            case {"type": "user"}:
                yield from self._user(line, ts)
            case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt}}:
                yield from _prompt(_blocks(prompt), line, ts)  # typed in the middle of a turn
            case {"type": "system", "subtype": "compact_boundary"}:
                yield Start(ts, "compact")

    def _assistant(self, line: Json, ts: int) -> Iterator[Activity]:
        message = object_of(line.get("message"))
        is_synthetic = message.get("model") == "<synthetic>"
        for block in _blocks(message.get("content")):
            if block.get("type") == "text" and (text := text_of(block.get("text")).strip()):
                role = "system" if is_synthetic else "assistant"
                yield Message(ts, role, text, text_of(line.get("uuid")) or None)
            elif block.get("type") == "tool_use" and text_of(block.get("id")):
                yield from self._call(block["id"], block, text_of(line.get("cwd")), ts)
                yield from self._batch(text_of(message.get("id")), block["id"], ts)
        if not is_synthetic and isinstance(message.get("usage"), dict):
            yield from self._count_once(message, text_of(line.get("uuid")), ts)

    def _call(self, id: str, block: Json, cwd: str, ts: int) -> Iterator[Call]:
        if id in self._calls:
            return
        tool_input = input_of(block.get("input"))
        for field in ("file_path", "notebook_path"):  # hooks are given these as absolute paths
            if tool_input and (path := text_of(tool_input.get(field))) and self._project:
                tool_input[field] = self._site.native(self._site.resolve(path, cwd))
        self._calls[id] = Call(ts, id, text_of(block.get("name")), tool_input, cwd)
        yield self._calls[id]

    def _batch(self, turn: str, call: str, ts: int) -> Iterator[Note]:
        """The note that lists a turn's calls. It is yielded at the second, and grows in place."""
        calls = self._turns.setdefault(turn, [])
        if turn and call not in calls:
            calls.append(call)
            if len(calls) == 2:
                yield Note(ts, events.BATCH, data={"calls": calls})

    def _count_once(self, message: Json, uuid: str, ts: int) -> Iterator[Usage]:
        """A request's usage. Each block's line repeats it, and the last has the whole output."""
        id = text_of(message.get("id")) or uuid
        usage = usage_event(ts, id, text_of(message.get("model")) or None, message["usage"])
        if known := self._usage.get(id):
            known.ts = ts
            known.output_tokens = max(known.output_tokens, usage.output_tokens)
        else:
            self._usage[id] = usage
            yield usage

    def _user(self, line: Json, ts: int) -> Iterator[Activity]:
        blocks = _blocks(object_of(line.get("message")).get("content"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for block in results:
            response = line.get("toolUseResult") if len(results) == 1 else None
            yield self._result(block, response, line, ts)
        if not results and not line.get("isMeta"):
            yield from _prompt(blocks, line, ts)

    def _result(self, block: Json, response: object, line: Json, ts: int) -> Result:
        result = Result(ts, text_of(block.get("tool_use_id")), "ok")
        call = self._calls.get(result.call)
        if not block.get("is_error"):
            response = response if isinstance(response, dict) else block.get("content")
            add_response(result, response, call.input if call else None)
        else:
            add_error(result, content_text(block.get("content")))
            if line.get("toolCallEnded") == "stopped_during_run":
                result.outcome = "unknown"
            elif line.get("toolInputInvalid") or _REJECTED.match(result.output):
                result.outcome = "refused"
                if call:
                    call.rejected = True
            elif result.exit_code is None and _was_denied(line, result.output):
                result.outcome = "refused"
        if call and call.ts and ts >= call.ts and result.outcome != "refused":
            result.duration_ms = ts - call.ts
        return result


def _was_denied(line: Json, error: str) -> bool:
    decision = object_of(line.get("permissionDecision")).get("decision")
    return bool(line.get("toolDenialKind") or decision == "reject" or _REFUSED.match(error))


def _blocks(content: object) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [object_of(block) for block in list_of(content)]


def _prompt(blocks: list[Json], line: Json, ts: int) -> Iterator[Message]:
    texts = (text_of(block.get("text")) for block in blocks)
    text = "\n".join(each for each in texts if each and not each.startswith("<ide_"))
    if text.startswith("<command-message>"):  # a slash command, as the user typed it
        text = " ".join(re.findall(r"<command-(?:name|args)>(.+?)</command-", text, re.DOTALL))
    by_machine = line.get("isSidechain") or line.get("isCompactSummary")
    role = "system" if by_machine or text.startswith(_MACHINE_TEXT) else "user"
    if text:
        yield Message(ts, role, text, text_of(line.get("uuid")) or None)
