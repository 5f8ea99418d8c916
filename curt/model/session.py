"""A session as people think of it: numbered calls, each with its verdicts and its result."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec import Struct

from curt.model import events
from curt.model.events import Damage, Event, Facts, Header, Message, Usage
from curt.model.files import FileState
from curt.model.timeline import (
    RecordedCall,
    RecordedStop,
    TimelineItem,
    in_time_order,
    join_calls,
    number_timeline,
)


class Session(Struct, dict=True):
    """A header and its events."""

    header: Header
    events: list[Event]
    path: str = ""
    problems: list[str] = []  # what could not be read
    unknown_types: dict[str, int] = {}  # counts of a transcript's lines that curt does not know
    lines: Sequence[bytes] = ()  # as they stand in a log, with any fields that are not known here
    damage: Sequence[Damage] = ()  # of a log's bytes; `problems` has a sentence for each too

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
        torn = {str(damage) for damage in self.damage if damage.kind == "torn"}
        return next((problem for problem in self.problems if problem not in torn), "")

    @cached_property
    def started(self) -> int:
        return min((event.ts for event in self.events if event.ts), default=self.header.ts)

    @cached_property
    def ended(self) -> int:
        """The time of the latest event. A session can always be resumed."""
        times = (event.ts for event in self.events if not _is_curt_note(event))
        return max(times, default=0) or self.header.ts

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.events)

    @cached_property
    def calls(self) -> Sequence[RecordedCall]:
        return join_calls(self.events)

    @property
    def own_calls(self) -> Sequence[RecordedCall]:
        """The calls, without those that a fork copied from its parent."""
        return [call for call in self.calls if not call.event.inherited]

    def kept_before(self, call: RecordedCall) -> dict[str, FileState]:
        """The files that git could not give back, as they were just before a call, by path.

        This serves a call whose end was never reported. For others, see `real_changes`.
        """
        if call.kept is None:
            return {}
        files: dict[str, FileState] = {}
        for event in self.events:
            if isinstance(event, events.Kept):
                event.apply_to(files)
                if event is call.kept:
                    break
        return {path: state for path, state in files.items() if call.kept.covers(path)}

    @cached_property
    def messages(self) -> list[Message]:
        return [event for event in self.events if isinstance(event, Message)]

    @cached_property
    def usage(self) -> list[Usage]:
        """The token counts of each request. Of events with the same id, the last is final."""
        found = (event for event in self.events if isinstance(event, Usage))
        return [*{usage.id or id(usage): usage for usage in found}.values()]

    @property
    def tokens(self) -> tuple[int, int] | None:
        """The tokens sent to the model, cached or not, and those received. None if unrecorded."""
        requests = [usage for usage in self.usage if not usage.inherited]
        if not requests:
            return None
        sent = sum(
            usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
            for usage in requests
        )
        return sent, sum(usage.output_tokens for usage in requests)

    @property
    def title(self) -> str:
        """The name that the user gave this session, or else the first thing that they asked of it.

        With no prompt on record, it is the task of a subagent, a command to the client, or a reply.
        """
        if self.facts.name:
            return self.facts.name
        prompts = [
            message for message in self.messages if message.role == "user" and message.text.strip()
        ]
        if prompts:
            return min(prompts, key=lambda message: message.inherited).text
        working = {call.subagent for call in self.calls}
        plain = [message for message in self.messages if not message.text.startswith("<")]
        plain.sort(key=lambda message: (message.role != "system", message.subagent not in working))
        return plain[0].text if plain else ""

    @cached_property
    def timeline(self) -> list[Event]:
        """The events as they happened. An import appends what may have happened long before."""
        return in_time_order(self.events)

    @cached_property
    def numbered_timeline(self) -> list[TimelineItem]:
        """The timeline, with each call, message and stop as its numbered record."""
        return number_timeline(self.timeline, self.calls, self.messages)

    @cached_property
    def stops(self) -> list[RecordedStop]:
        """Each time that the main agent ended its turn, or tried to."""
        return [item for item in self.numbered_timeline if isinstance(item, RecordedStop)]


def _is_curt_note(event: Event) -> bool:
    return isinstance(event, events.Note) and event.origin == "curt"


def facts_of(log: Sequence[Event]) -> Facts:
    """The earliest value of each fact. What a fork copied or a subagent saw only fills gaps."""
    recorded = [event for event in log if isinstance(event, Facts)]
    calls = (
        event
        for event in log
        if isinstance(event, events.Call) and not event.inherited and not event.subagent
    )
    names = [event.name for event in recorded if event.name]
    if (first := next(calls, None)) and first.branch:
        recorded.append(Facts(first.ts, first.branch))
    recorded.sort(key=lambda facts: (facts.inherited, bool(facts.subagent), facts.ts))
    branch = next((facts.branch for facts in recorded if facts.branch or facts.commit), None)
    return Facts(
        ts=recorded[0].ts if recorded else 0,
        branch=branch,
        commit=_first(facts.commit for facts in recorded if facts.branch == branch),
        repo=_first(facts.repo for facts in recorded),
        user=_first(facts.user for facts in recorded),
        machine=_first(facts.machine for facts in recorded),
        email=_first(facts.email for facts in recorded),
        name=names[-1] if names else None,  # a session can be renamed
    )


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)
