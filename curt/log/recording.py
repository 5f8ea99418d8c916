"""The way into a log: every event is redacted, checked for being a repeat, then appended."""

from collections.abc import Iterator
from contextlib import contextmanager

from curt import events
from curt.events import End, Event, Header
from curt.log import checkpoint
from curt.log.ledger import Ledger
from curt.log.read import parse_log
from curt.log.redact import Redactor
from curt.log.store import Store
from curt.log.write import locked


class Recording:
    """The events that are new to a session, in the form in which they may be stored."""

    def __init__(self, ledger: Ledger, redactor: Redactor) -> None:
        self.ledger = ledger
        self.added: list[Event] = []
        self._redactor = redactor

    def add(self, event: Event) -> bool:
        """Take the event unless it is a repeat. Says whether it was taken."""
        admitted = self.ledger.admit(self._redactor.event(event))
        self.added += [admitted] if admitted else []
        return admitted is not None


@contextmanager
def recording(store: Store, header: Header) -> Iterator[Recording]:
    """Hold the session's lock, and on leaving append what was added as one frame."""
    store.create()
    cache = store.cache_path(header.session, "ledger")
    with locked(store.log_path(header.session)) as log:
        match checkpoint.load(cache, Ledger):
            case (log.tip, ledger):
                pass
            case _:
                ledger = Ledger()
                for event in parse_log(log.read(), log.path).events:
                    ledger.add(event)
        new = Recording(ledger, Redactor(store.redaction_key))
        if log.tip.count == 0:
            new.add(header)
        for note in log.notes(header.ts):
            new.add(note)

        yield new

        if not new.added:
            return
        log.append([events.encode(event) for event in new.added])
        if isinstance(new.added[-1], End):
            checkpoint.discard(cache)
            log.repack()
        else:
            checkpoint.save(cache, log.tip, ledger)
