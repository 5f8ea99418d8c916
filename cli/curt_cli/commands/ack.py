import getpass
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from curt.errors import CurtError
from curt.model.session import Session
from curt.report.wording import count
from curt.store.acknowledgements import Acknowledgement, Acknowledgements, AlertKey
from curt.store.store import Store
from curt.support.checkouts import email_at
from curt_cli import options
from curt_cli.terminal import show

if TYPE_CHECKING:
    from curt.auditor.alerts import Alert


def command(
    name: Annotated[str, Argument(metavar="SESSION", help=options.SESSION_HELP)],
    call: Annotated[int | None, Option(metavar="N", help="The call that has the alert.")] = None,
    messages: Annotated[
        bool, Option("--messages", help="The alerts in its messages, which have no number.")
    ] = False,
    everything: Annotated[bool, Option("--all", help="Every alert that it has now.")] = False,
    note: Annotated[str, Option(metavar="TEXT", help="What was done about it.")] = "",
    undo: Annotated[bool, Option("--undo", help="Take the acknowledgement back.")] = False,
    query: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Include the alerts of this .sql file.")
    ] = None,
    acks: options.AcksFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Mark an alert as dealt with, so that audits show only what is new."""
    if sum([call is not None, messages, everything]) != 1:
        raise CurtError("give one of --call N, --messages and --all")
    if not undo and not note.strip():
        raise CurtError("an acknowledgement needs a note", 'add --note "what was done about it"')
    opened = Store(store)
    opened.redaction_key()  # without one, a transcript's secrets get new placeholders every time
    session = options.read_session(name, store)
    total = len(session.calls)
    if call is not None and not 1 <= call <= total:
        raise CurtError(f"there is no call {call}: this session has {count(total, 'call')}")
    call_id = session.calls[call - 1].id if call else "" if messages else None
    place = f"call {call}" if call else "the messages" if messages else "any call or message"
    place += f" of session {session.id}"
    file = Acknowledgements(opened.root, acks)
    if undo:
        _take_back(file, session, call_id, place)
    else:
        alerts = _alerts_in(session, query or [], call_id, place)
        _acknowledge(file, alerts, opened.redactor().text(note.strip()), keeps_notes=everything)


def _alerts_in(
    session: Session, queries: list[Path], call_id: str | None, place: str
) -> dict[AlertKey, "Alert"]:
    """The alerts of a call, of the messages if `call_id` is empty, or of all if it is None."""
    from curt.auditor.audits import audit_session, keyed_alerts

    alerts = dict(keyed_alerts(audit_session(session, files=queries), session))
    chosen = {key: alert for key, alert in alerts.items() if call_id in (None, key.call)}
    if not chosen:
        numbers = sorted({alert.n or 0 for alert in alerts.values()})
        others = ", ".join(f"--call {n}" if n else "--messages" for n in numbers[:10])
        raise CurtError(f"there is no alert in {place}", f"try {others}" if others else None)
    return chosen


def _acknowledge(
    file: Acknowledgements, alerts: dict[AlertKey, "Alert"], note: str, keeps_notes: bool
) -> None:
    from curt_cli.views.audit import draw_acknowledged

    by = email_at(os.getcwd(), os.environ) or getpass.getuser()
    now = time.time_ns() // 1_000_000
    with file.editing() as entries:
        new = [key for key in alerts if not (keeps_notes and key in entries)]
        entries |= {key: Acknowledgement(key, by, now, note) for key in new}
    show(draw_acknowledged([alerts[key] for key in new], by))


def _take_back(file: Acknowledgements, session: Session, call_id: str | None, place: str) -> None:
    with file.editing() as entries:
        keys = [key for key in entries if key.session == session.id and call_id in (None, key.call)]
        if not keys:
            raise CurtError(f"nothing is acknowledged in {place}")
        for key in keys:
            del entries[key]
    print(f"Took back {count(len(keys), 'acknowledgement')}.")
