"""`curt verify`: check that logs are whole, and that they match the heads kept earlier."""

import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from curt.errors import CurtError, describe
from curt.log import frames
from curt.log.frames import Head, Scan
from curt.log.read import parse_lines
from curt.model import events
from curt.model.events import FORMAT, REPAIRED, RESTORED, SCRUBBED, SET_ASIDE, Header, Note
from curt.model.session import Session
from curt.support.codec import read_text
from curt.support.files import read_settled, write_atomically

Status = Literal["intact", "torn", "corrupt", "untrusted"]

_HISTORY = {
    REPAIRED: "a repaired copy of a damaged log, not the original",
    RESTORED: "restored from its transcript after damage",
    SCRUBBED: "scrubbed, which changed its head",
    SET_ASIDE: "a torn write was set aside",
}


class Verified(Struct):
    """The state of one log or, with no session, of a bundle as a whole."""

    session: str
    path: str
    status: Status
    events: int  # the lines that can be read
    head: str
    lost: int = 0  # the lines that the seals say are gone
    damage: list[str] = []
    history: list[str] = []  # what curt itself has done to the log
    signer: str | None = None  # of its bundle, if that was checked against the allowed signers


def kept_heads(path: str) -> list[Verified]:
    """The reports in a file of JSON that `curt verify` printed earlier."""
    try:
        return msgspec.json.decode(read_text(path), type=list[Verified])
    except ValueError as error:
        raise CurtError(f"{path} is not from `curt verify --format json`: {error}") from None


def heads_of(kept: Sequence[Verified]) -> dict[str, str]:
    """The heads by session, and by path where a session has several logs."""
    logs = Counter(log.session for log in kept)
    by_path = {log.path: log.head for log in kept if logs[log.session] > 1}
    return {log.session: log.head for log in kept} | by_path


def missing(kept: Sequence[Verified], reports: Sequence[Verified]) -> list[Verified]:
    """A report for each kept log that is not among `reports`. A session may have several logs."""
    unmatched = Counter(report.session for report in reports)
    paths = {report.path for report in reports}
    gone = []
    for log in sorted(kept, key=lambda log: log.path not in paths):  # first those still in place
        unmatched[log.session] -= 1
        if log.session and unmatched[log.session] < 0:
            damage = ["the log is gone"]
            gone.append(Verified(log.session, log.path, "corrupt", 0, "", log.events, damage))
    return gone


def verify(path: str, expect: str | Mapping[str, str] | None = None) -> Verified:
    """Check a log, and that its chain passes through `expect`: a head, or `heads_of` some logs."""
    try:
        data = read_settled(path)
    except (CurtError, OSError) as error:
        raise CurtError(f"{path} cannot be verified: {describe(error)}") from None
    return verify_data(data, path, expect)


def verify_data(data: bytes, path: str, expect: str | Mapping[str, str] | None = None) -> Verified:
    try:
        found = frames.scan(data)
        session = parse_lines(found.lines, path)
    except CurtError as error:
        raise CurtError(f"{path} cannot be verified: {error}") from None
    notes = (e for e in session.events if isinstance(e, Note) and e.origin == "curt")
    report = Verified(
        session=session.id,
        path=path,
        status=_status(found, session),
        events=len(found.lines),
        head=found.head.hash.hex(),
        lost=max(found.head.count - len(found.lines), 0),
        damage=[*map(str, found.damage)] or session.problems,
        history=[*dict.fromkeys(_HISTORY[note.name] for note in notes if note.name in _HISTORY)],
    )
    head = expect.get(path, expect.get(session.id)) if isinstance(expect, Mapping) else expect
    if head is not None:
        _compare(report, found, head)
    elif expect is not None:
        report.history.append("no head was kept for it")
    return report


def _status(found: Scan, session: Session) -> Status:
    if found.damage:
        return "torn" if all(damage.kind == "torn" for damage in found.damage) else "corrupt"
    if not found.lines:
        return "torn"  # its first write never came
    return "corrupt" if session.problems else "intact"


def _compare(report: Verified, found: Scan, expect: str) -> None:
    """Look for the expected head in the whole chain, since the session may have gone on."""
    if not re.fullmatch(r"[0-9a-f]{16,64}", prefix := expect.strip().lower()):
        raise CurtError(f"`{expect}` is not a head", "give at least 16 of its 64 hex digits")
    head = Head()
    for line in found.lines:
        head = head.after([line])
        if head.hash.hex().startswith(prefix):
            later = len(found.lines) - head.count
            note = f"; it does not vouch for the {later:,} after that" if later else ""
            report.history.append(f"the expected head matches at event {head.count:,}{note}")
            return
    report.status = "corrupt"
    report.damage.append("the expected head is not in its chain: it was cut short or rewritten")


def repair(report: Verified, target: str) -> None:
    """Write what survives to a new file. Its last line says what it is, and changes its head."""
    if report.status == "intact":
        raise CurtError(f"{report.path} is intact, so there is nothing to repair")
    found = frames.scan(read_settled(report.path))
    session = parse_lines(found.lines, report.path)
    lines = [line for line in found.lines if _is_event(line)]
    if not session.lines:
        lines.insert(0, events.encode(Header(0, FORMAT, session.id)))
    facts = {"head": report.head, "lost": report.lost, "damage": report.damage}
    note = Note(time.time_ns() // 1_000_000, REPAIRED, data=facts, origin="curt")
    try:
        write_atomically(target, frames.pack([*lines, events.encode(note)]), overwrite=False)
    except FileExistsError:
        raise CurtError(f"{target} exists, and a repair writes only to a new file") from None


def _is_event(line: bytes) -> bool:
    try:
        events.decode(line)
    except (ValueError, RecursionError):
        return False
    return True
