"""The way into a log: every event is redacted, checked for being a repeat, then appended."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from curt import events
from curt.events import End, Event, Header, Note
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
        event = self._redactor.event(event)
        if self.ledger.is_repeat(event):
            return False
        event = self.ledger.without_echo(event)
        self.ledger.add(event)
        self.added.append(event)
        return True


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
        if log.mended:
            damage, aside = log.mended
            data = {"damage": str(damage), "file": os.path.basename(aside)}
            new.add(Note(header.ts, "set-aside", data=data, origin="curt"))

        yield new

        if not new.added:
            return
        log.append([events.encode(event) for event in new.added])
        if isinstance(new.added[-1], End):
            checkpoint.discard(cache)
            log.repack()
        else:
            checkpoint.save(cache, log.tip, ledger)
