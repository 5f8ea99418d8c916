"""A session as people think of it: numbered calls, each with its verdicts and its result."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from curt.model import events
from curt.model.answers import HookAnswer
from curt.model.calls import Decoded, Edit, Patch, Read, Run, Write
from curt.model.corrections import is_correction
from curt.model.events import Activity, Event, Facts, Header, Message, Outcome, Usage
from curt.model.facts import facts_of
from curt.model.patch import patch_sections
from curt.model.profiles import PROFILES, TOOLS, decode, tool_named, usual_tool
from curt.model.stops import RecordedStop, join_stops, with_stops
from curt.model.tools import ReadTool, WriteTool
from curt.support.codec import Json, integer_of, text_of, to_json

# The input fields that say most about a call that is on no command or file, the best first.
_TELLING_FIELDS = (
    "command",
    TOOLS[usual_tool(ReadTool)].main,
    "url",
    "query",
    "pattern",
    "path",
    "skill",
    "description",
    "prompt",
)


class RecordedCall(Struct):
    n: int
    event: events.Call
    result: events.Result | None = None
    verdicts: list[events.VerdictEvent] = []
    actions: list[Any] | None = None  # kept by `actions_run`, since a parse is slow
    answers: dict[str, HookAnswer] = {}  # kept by replay, which asks each hook only once

    @property
    def id(self) -> str:
        return self.event.id

    @property
    def ts(self) -> int:
        return self.event.ts

    @property
    def tool(self) -> str:
        return self.event.tool

    @property
    def input(self) -> Json | None:
        return self.event.input

    @property
    def subagent(self) -> str | None:
        return self.event.subagent

    @property
    def outcome(self) -> Outcome:
        return self.result.outcome if self.result else "unknown"

    @property
    def output(self) -> str:
        return self.result.output if self.result else ""

    @property
    def exit_status(self) -> str:
        """In words, unless it is 0. Codex's own line about it is not kept in the output."""
        code = self.result.exit_code if self.result else None
        return f"exited with code {code}" if code else ""

    @property
    def duration_ms(self) -> int | None:
        return self.result.duration_ms if self.result else None

    @property
    def verdict(self) -> events.VerdictEvent | None:
        """The strictest verdict that was recorded."""
        return max(self.verdicts, key=lambda each: events.STRICTNESS[each.action], default=None)

    @property
    def decoded(self) -> Decoded:
        """What it asked for, whichever agent's tool it is."""
        return decode(self.tool, self.input)

    @property
    def command(self) -> str | None:
        """The command line, if this is a shell call."""
        run = self.decoded
        return run.line or None if isinstance(run, Run) and run.is_ordinary else None

    @property
    def detail(self) -> Json:
        """The small fields of its result, under the agent's own names."""
        return self.result.detail if self.result else {}

    @property
    def went_to_background(self) -> bool:
        return any(profile.background_detail in self.detail for profile in PROFILES.values())

    @property
    def reported_ms(self) -> int | None:
        """The time that the tool itself says it took."""
        for profile in PROFILES.values():
            for name, unit in profile.duration_details.items():
                if isinstance(amount := self.detail.get(name), int | float):
                    return integer_of(amount * unit)
        return None

    @property
    def created_file(self) -> bool:
        """Whether it wrote a whole file, and says that there was none before."""
        tool = tool_named(self.tool)
        return isinstance(tool, WriteTool) and tool.created_file(self.output, self.detail)

    @property
    def read_all_lines(self) -> bool | None:
        """Whether it read a file from its first line to its last. None if it does not say."""
        tool = tool_named(self.tool)
        return tool.gave_all_lines(self.detail) if isinstance(tool, ReadTool) else None

    def target_in(self, shorten: Callable[[str], str]) -> str:
        """What the call was aimed at: its command, shortened path or URL, else its whole input."""
        if not self.input:
            return ""
        match self.decoded:
            case Run(line, is_posix=True) if line:
                return line
            case Read(path) | Write(path) | Edit(path) if path:
                return shorten(path)
            case Patch(text) if paths := [section.path for section in patch_sections(text)]:
                return ", ".join(map(shorten, paths))
        for field in _TELLING_FIELDS:
            if text := text_of(self.input.get(field)):
                return shorten(text) if field.endswith("path") else text
        return to_json(self.input)


class Session(Struct, dict=True):
    """A header and its events.

    `problems` names what could not be read. `unknown_types` counts, by type, the lines of a
    transcript that curt does not know.
    """

    header: Header
    events: list[Event]
    path: str = ""
    problems: list[str] = []
    unknown_types: dict[str, int] = {}
    lines: Sequence[bytes] = ()  # as they stand in a log, with any fields that are not known here

    def __repr__(self) -> str:
        return f"<Session {self.id}: {len(self.calls)} calls>"

    @property
    def id(self) -> str:
        return self.header.session

    @property
    def agent(self) -> str:
        return self.header.agent

    @property
    def project(self) -> str:
        return self.header.project

    @property
    def gap(self) -> str:
        """Why events may be missing, if they may. A torn tail follows them all, and is no gap."""
        return next((each for each in self.problems if not each.startswith("torn at ")), "")

    @cached_property
    def started(self) -> int:
        return min((event.ts for event in self.events if event.ts), default=self.header.ts)

    @cached_property
    def ended(self) -> int:
        """The time of the latest event. A session can always be resumed."""
        return max((e.ts for e in self.events if not _is_curt_note(e)), default=0) or self.header.ts

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.events)

    @cached_property
    def calls(self) -> list[RecordedCall]:
        return _join_calls(self.events)

    @property
    def own_calls(self) -> list[RecordedCall]:
        """The calls, without those that a fork copied from its parent."""
        return [call for call in self.calls if not call.event.inherited]

    @cached_property
    def messages(self) -> list[Message]:
        return [event for event in self.events if isinstance(event, Message)]

    @cached_property
    def usage(self) -> list[Usage]:
        """One event a request. A later one with the same id has the final count."""
        found = (event for event in self.events if isinstance(event, Usage))
        return [*{usage.id or id(usage): usage for usage in found}.values()]

    @property
    def tokens(self) -> tuple[int, int] | None:
        """The tokens sent to the model, cached or not, and those received. None if unrecorded."""
        own = [each for each in self.usage if not each.inherited]
        sent = (u.input_tokens + u.cache_read_tokens + u.cache_write_tokens for u in own)
        return (sum(sent), sum(each.output_tokens for each in own)) if own else None

    @property
    def title(self) -> str:
        """The name that the user gave this session, or else the first thing that they asked of it.

        With no prompt on record, it is the task of a subagent, a command to the client, or a reply.
        """
        if self.facts.name:
            return self.facts.name
        prompts = [m for m in self.messages if m.role == "user" and m.text.strip()]
        if prompts:
            return min(prompts, key=lambda m: m.inherited).text
        working = {call.subagent for call in self.calls}
        plain = [m for m in self.messages if not m.text.startswith("<")]
        plain.sort(key=lambda m: (m.role != "system", m.subagent not in working))
        return plain[0].text if plain else ""

    @cached_property
    def timeline(self) -> list[Event]:
        """The events as they happened. An import appends what may have happened long before."""
        return in_time_order(self.events)

    @cached_property
    def timeline_with_stops(self) -> list[Event]:
        return with_stops(self.timeline)

    @cached_property
    def stops(self) -> list[RecordedStop]:
        """Each time that the main agent ended its turn, or tried to."""
        return join_stops(self.timeline_with_stops, {call.id: call.n for call in self.calls})


def in_time_order(log: Iterable[Event]) -> list[Event]:
    """The hook's and each transcript's events, merged by time.

    Each source keeps its own order, since clocks can jump. What an import found only on a
    later reading counts as a source of its own.
    """
    streams: dict[object, list[Event]] = {}
    key: object = None
    reading = 0
    for event in log:
        if isinstance(event, Activity):  # a verdict stays with its call
            if event.origin == "transcript":
                key = (event.subagent, event.inherited, reading)
            else:
                key = None
                reading += is_correction(event)
        streams.setdefault(key, []).append(event)
    if len(streams) == 1:
        return streams[key]
    from heapq import merge

    return [*merge(*streams.values(), key=lambda e: (not getattr(e, "inherited", False), e.ts))]


def _is_curt_note(event: Event) -> bool:
    return isinstance(event, events.Note) and event.origin == "curt"


def _join_calls(log: Iterable[Event]) -> list[RecordedCall]:
    calls: dict[str, RecordedCall] = {}
    for event in log:
        if isinstance(event, events.Call):
            calls.setdefault(event.id, RecordedCall(len(calls) + 1, event))
        elif isinstance(event, events.VerdictEvent) and (call := calls.get(event.call)):
            call.verdicts.append(event)
        elif isinstance(event, events.Result) and (call := calls.get(event.call)):
            known = call.result.outcome if call.result else None
            if events.CERTAINTY[event.outcome] > events.CERTAINTY[known]:
                call.result = event
    return list(calls.values())
