"""A session's events in the order in which they happened, with calls, messages and stops numbered.

These numbers are the ones that every command, table and page shows.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import itemgetter

from msgspec import Struct

from curt.model import events
from curt.model.calls import Decoded, Edit, Fetch, Patch, Read, Run, Write, patch_sections
from curt.model.corrections import is_correction
from curt.model.events import Activity, Event, Message, Outcome
from curt.model.files import FileChange
from curt.model.profiles import PROFILES, TOOLS, decode, tool_named, usual_tool, went_to_background
from curt.model.stops import with_stops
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


class RecordedCall(Struct, dict=True):
    """A call with its verdicts and its result. `n` counts from 1, in the order of the log."""

    n: int
    event: events.Call
    result: events.Result | None = None
    verdicts: list[events.VerdictEvent] = []
    kept: events.Kept | None = None  # None if the hook did not look, as for a call that only reads
    changed: events.Changed | None = None  # None too if the hook was not told of the call's end
    exceptions: list[events.ExceptionEvent] = []  # those that a person granted after its denial
    told_later: events.Permissions | None = None

    @property
    def permissions(self) -> events.Permitted:
        """How the client itself guarded it."""
        return self.told_later or self.event

    @property
    def real_changes(self) -> list[FileChange] | None:
        """Each file that appeared, changed or vanished on the disk. None if that is unknown."""
        return self.changed.changes if self.changed else None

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
        """A non-zero exit code in words. Codex's own line about it is not kept in the output."""
        code = self.result.exit_code if self.result else None
        return f"exited with code {code}" if code else ""

    @property
    def duration_ms(self) -> int | None:
        return self.result.duration_ms if self.result else None

    @property
    def verdict(self) -> events.VerdictEvent | None:
        """The strictest verdict that was recorded."""
        return _strictest(self.verdicts)

    @cached_property
    def decoded(self) -> Decoded:
        """What it asked for, whichever agent's tool it is."""
        return decode(self.tool, self.input)

    @property
    def command(self) -> str | None:
        """The command line, if this is a shell call."""
        run = self.decoded
        if isinstance(run, Run) and run.is_ordinary:
            return run.line or None
        return None

    @property
    def detail(self) -> Json:
        """The small fields of its result, under the agent's own names."""
        return self.result.detail if self.result else {}

    @property
    def went_to_background(self) -> bool:
        return went_to_background(self.detail)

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
        tool = tool_named(self.tool, self.input)
        return isinstance(tool, WriteTool) and tool.created_file(self.output, self.detail)

    @property
    def read_all_lines(self) -> bool | None:
        """Whether it read a file from its first line to its last. None if it does not say."""
        tool = tool_named(self.tool, self.input)
        return tool.gave_all_lines(self.detail) if isinstance(tool, ReadTool) else None

    def target_in(self, shorten: Callable[[str], str]) -> str:
        """What the call was aimed at: its command, shortened path or URL, else its whole input."""
        if not self.input:
            return ""
        match self.decoded:
            case Run(line, language="shell" | "powershell") if line:
                return line
            case Read(path) | Write(path) | Edit(path) if path:
                return shorten(path)
            case Patch(text) if paths := [section.path for section in patch_sections(text)]:
                return ", ".join(map(shorten, paths))
            case Fetch() if url := text_of(self.input.get(tool_named(self.tool, self.input).main)):
                return url
        for field in _TELLING_FIELDS:
            if text := text_of(self.input.get(field)):
                return shorten(text) if field.endswith("path") else text
        return to_json(self.input)


class RecordedMessage(Struct):
    """A message. `n` counts from 1, in the order of the log."""

    n: int
    event: Message
    after: int  # the number of the latest call before it, or 0

    @property
    def is_prompt(self) -> bool:
        """Whether a person said it to the main agent."""
        return self.event.role == "user" and not self.event.subagent


class RecordedStop(Struct, eq=False):
    """The main agent ending its turn. It is equal only to itself, so it can be a key."""

    n: int
    event: events.Stop
    after: int  # the number of the latest call before it, or 0
    said: str  # the agent's last message
    verdicts: list[events.VerdictEvent] = []

    @property
    def verdict(self) -> events.VerdictEvent | None:
        """The strictest verdict that was recorded."""
        return _strictest(self.verdicts)


TimelineItem = RecordedCall | RecordedMessage | RecordedStop | Event


def _strictest(verdicts: Iterable[events.VerdictEvent]) -> events.VerdictEvent | None:
    return max(verdicts, key=lambda v: (events.STRICTNESS[v.action], bool(v.lifted)), default=None)


def join_calls(log: Iterable[Event]) -> list[RecordedCall]:
    """Each call once, with its verdicts and the most certain of its results."""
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
        elif isinstance(event, events.Kept) and (call := calls.get(event.call)):
            call.kept = call.kept or event
        elif isinstance(event, events.Changed) and (call := calls.get(event.call)):
            call.changed = event  # a command in the background can have a later, fuller one
        elif isinstance(event, events.ExceptionEvent) and (call := calls.get(event.call)):
            call.exceptions.append(event)
        elif isinstance(event, events.Permissions) and (call := calls.get(event.call)):
            call.told_later = event
    return list(calls.values())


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
                if is_correction(event):
                    reading += 1
        streams.setdefault(key, []).append(event)
    if len(streams) == 1:
        return streams[key]
    from heapq import merge

    return [event for _, event in merge(*map(_with_order, streams.values()), key=itemgetter(0))]


def _with_order(stream: list[Event]) -> Iterator[tuple[tuple[bool, int], Event]]:
    """Each event with its sort key. Inherited events come first.

    A transcript can open with lines that are dated after its first prompt, such as a summary.
    They take the prompt's time, or they would hold it back behind its subagents' calls.
    """
    prompts = (at for at, e in enumerate(stream) if isinstance(e, Message) and e.role == "user")
    first = next(prompts, 0)
    for at, event in enumerate(stream):
        ts = min(event.ts, stream[first].ts) if at < first else event.ts
        yield (not getattr(event, "inherited", False), ts), event


def number_timeline(
    timeline: Sequence[Event], calls: Iterable[RecordedCall], messages: Iterable[Message]
) -> list[TimelineItem]:
    """Put each call, message and stop in place of its event. A repeat of a call is left out."""
    calls_by_id = {call.id: call for call in calls}
    message_numbers = {id(message): n for n, message in enumerate(messages, 1)}  # ids are optional
    items: list[TimelineItem] = []
    stops: list[RecordedStop] = []
    after, said = 0, ""
    for event in with_stops(timeline):
        if isinstance(event, events.Call):
            call = calls_by_id[event.id]
            if call.event is event:
                items.append(call)
                after = call.n
        elif isinstance(event, Message):
            items.append(RecordedMessage(message_numbers[id(event)], event, after))
            if not event.subagent:
                said = event.text if event.role == "assistant" else ""
        elif isinstance(event, events.Stop):
            stops.append(RecordedStop(len(stops) + 1, event, after, said))
            items.append(stops[-1])
        else:
            if isinstance(event, events.VerdictEvent) and event.call == events.STOP and stops:
                stops[-1].verdicts.append(event)
            items.append(event)
    return items
