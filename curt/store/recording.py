"""The way into a log: every event is redacted, checked for being a repeat, then appended."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from curt.log.frames import Head
from curt.log.read import parse_log
from curt.log.repeats import has_repeats
from curt.log.write import LogFile, locked
from curt.model import events
from curt.model.corrections import is_correction
from curt.model.events import Call, End, Event, Header
from curt.model.session import Session
from curt.redaction.redactor import AnyEvent
from curt.store import checkpoint
from curt.store.ledger import Ledger
from curt.store.store import Store
from curt.support.files import Stamp, stamp

Memory = TypeVar("Memory")


class FarBehindError(Exception):
    """There is too much of the log to work through under its lock. Nothing was added."""


class Recording:
    """A session's log under its lock. The events in `added` are written by `flush`."""

    def __init__(self, store: Store, file: LogFile, header: Header) -> None:
        self.added: list[Event] = []
        self.already_stored: list[Event] = []  # this payload's events that are in the log already
        self._lines: list[bytes] = []  # `added`, without the texts that the log has already
        self._store = store
        self._file = file
        self._session = header.session
        self._redactor = store.redactor()
        self.ledger = self._load_ledger()
        self._checkpoints: dict[str, object] = {}
        if file.head.count == 0:
            self.add(header)
        self.header = self.ledger.header or header  # as it is stored, so redacted
        for note in file.notes(header.ts):
            self.add(note)
            self.flush()  # the tail is gone already, whatever becomes of this event

    @property
    def head(self) -> Head:
        return self._file.head

    @property
    def has_ended(self) -> bool:
        """Whether this payload has stored the session's end, now or at an earlier try."""
        return any(isinstance(event, End) for event in self.already_stored)

    def add(self, event: AnyEvent) -> AnyEvent:
        """Add the event unless it is a repeat. Either way, return it redacted."""
        redacted = self._redactor.event(event)
        if redacted not in self.already_stored and (admitted := self.ledger.admit(redacted)):
            self.added.append(redacted if isinstance(redacted, Call) else admitted)
            self._lines.append(events.encode(admitted))
        return redacted

    def redacted(self, event: AnyEvent) -> AnyEvent:
        return self._redactor.event(event)

    def retry(self, ts: int) -> None:
        """Prepare to handle a payload again: skip the events that were stored with its time.

        The ledger cannot do this, because it sees only a repeat that follows at once.
        """
        self.already_stored = [event for event in self._parse().events if event.ts == ts]

    def read(self) -> Session:
        session = self._parse()
        self._note_gap(self.ledger, session)
        return session

    def since(self, head: Head) -> list[Event] | None:
        """The events after `head`, or None if only reading the whole log can tell."""
        lines = self._file.lines_since(head)
        try:
            news = [events.decode(line) for line in lines or ()]
        except ValueError:
            return None
        if lines is None or any(map(is_correction, news)):
            return None
        if any(map(has_repeats, news)):  # their texts are further back
            calls = {call.id: call.event for call in self._parse().calls}
            return [calls.get(e.id, e) if isinstance(e, Call) else e for e in news]
        return news

    def recall(
        self, kind: type[Memory], follow: Callable[[Memory, Sequence[Event]], None]
    ) -> Memory:
        """A summary of the stored events, which is kept in a checkpoint.

        `kind()` is the summary of none, and `follow` takes in those that it has not seen yet.
        """
        path = self.cache_path(kind.__name__.strip("_").lower())
        saved = checkpoint.load(path, kind)
        news = self.since(saved[0]) if saved else None
        if saved and news is not None:
            memory = saved[1]
        else:
            memory, news = kind(), self.read().timeline
        follow(memory, news)
        checkpoint.save(path, self.head, memory)
        return memory

    def cache_path(self, kind: str) -> str:
        return self._store.cache_path(self._session, kind)

    def snapshot_path(self, call: str) -> str:
        return self._store.snapshot_path(self._session, call)

    def save_later(self, path: str, state: object) -> None:
        """Save a checkpoint once `added` is in the log."""
        self._checkpoints[path] = state

    def flush(self) -> None:
        """Append what was added since the last time, as one frame."""
        added, self.added = self.added, []
        lines, self._lines = self._lines, []
        if added:
            self._file.append(lines)
            self.already_stored += added
            self.save_later(self.cache_path("ledger"), (stamp(self._file.path), self.ledger))
            for path, state in self._checkpoints.items():
                checkpoint.save(path, self._file.head, state)

    def repack(self) -> None:
        """Rewrite the log in large frames. Nothing may be added afterwards."""
        self._file.repack()

    def _load_ledger(self) -> Ledger:
        """The saved ledger, or a rebuilt one if anything but a hook has touched the log since."""
        if saved := checkpoint.load(self.cache_path("ledger"), tuple[Stamp, Ledger]):
            head, (stamped, ledger) = saved
            if (head, stamped) == (self._file.head, stamp(self._file.path)):
                return ledger
        session = self._parse()
        ledger = Ledger(header=session.header if session.lines else None)
        self._note_gap(ledger, session)
        for event in session.events:
            ledger.add(event)
        return ledger

    def _parse(self) -> Session:
        return parse_log(self._file.read(), self._file.path)

    def _note_gap(self, ledger: Ledger, session: Session) -> None:
        ledger.gap = session.gap if self._file.head.count else ""  # a new log has no header yet
        ledger.is_corrupt = any(damage.kind == "corrupt" for damage in session.damage)


@contextmanager
def recording(store: Store, header: Header) -> Iterator[Recording]:
    """Hold the session's lock, and on leaving append what was added as one frame."""
    store.create()
    with locked(store.log_path(header.session)) as file:
        log = Recording(store, file, header)
        yield log
        log.flush()
