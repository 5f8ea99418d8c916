"""`curt scrub`: redact stored sessions and their copies of files again, after a leak."""

import os
import re
import time
from collections.abc import Sequence
from functools import partial

import msgspec
from msgspec import Struct

from curt.errors import CurtError, describe
from curt.log import frames
from curt.log.read import check_format
from curt.log.write import locked
from curt.model import events
from curt.model.events import SCRUBBED, Note
from curt.redaction.contents import redacted
from curt.redaction.redactor import Redactor
from curt.store.acknowledgements import Acknowledgements
from curt.store.copies import Copies, Copy, read_copy, rewrite_copy
from curt.store.removals import Leftovers, leftovers_of
from curt.store.store import Store, stem_of
from curt.support.codec import object_of, parse_json
from curt.support.workers import Workers

# A hash of an input as it was, against which a guess at the secret could be tested.
_ARRIVAL = re.compile(rb'"arrival":"[0-9a-f]{12}-[0-9a-f]{12}"}$')


class Scrubbed(Struct):
    """What a scrub did to one log."""

    path: str
    secrets: int = 0  # that were replaced
    events: int = 0  # that changed
    discarded: int = 0  # leftovers, which were deleted
    failure: str | None = None


class ScrubbedCopies(Struct):
    """What a scrub did to the copies of files, by their ids."""

    changed: list[str] = []
    deleted: list[str] = []
    failures: list[str] = []


def scrub(
    logs: Sequence[str], store: Store, patterns: Sequence[str], workers: Workers
) -> list[Scrubbed]:
    redactor = _redactor(store, patterns)
    try:
        found = leftovers_of(map(os.path.realpath, logs))
        scrubbed = list(workers.each("Scrubbing", partial(_try_scrub, redactor), found))
        _scrub_notes(Acknowledgements(store.root), redactor)
        return scrubbed
    finally:
        store.drop_caches()


def _scrub_notes(file: Acknowledgements, redactor: Redactor) -> None:
    if os.path.exists(file.path):
        with file.editing() as entries:
            for key, entry in entries.items():
                entries[key] = msgspec.structs.replace(entry, note=redactor.text(entry.note))


def scrub_copies(
    logs: Sequence[str] | None, store: Store, patterns: Sequence[str], workers: Workers
) -> ScrubbedCopies:
    """Redact the copies that some logs use, or with None all. If copies are off, delete them."""
    copies, done = Copies(store), ScrubbedCopies()
    if not os.path.isdir(copies.folder):
        return done
    redactor = _redactor(store, patterns)
    with copies.alone():
        ids = sorted(copies.ids() if logs is None else copies.used_by(map(stem_of, logs)))
    paths = [found[0] for id in ids if (found := copies.find(id))]
    if store.redaction().keeps_copies:
        outcomes = list(workers.each("Scrubbing copies", partial(_scrub_copy, redactor), paths))
    else:
        outcomes = [ScrubbedCopies(deleted=[os.path.basename(path)]) for path in paths]
    for outcome in outcomes:
        done.changed += outcome.changed
        done.deleted += outcome.deleted
        done.failures += outcome.failures
    copies.remove(done.deleted)
    return done


def _scrub_copy(redactor: Redactor, path: str) -> ScrubbedCopies:
    id = os.path.basename(path)
    try:
        copy = read_copy(path)
        clean = None if copy.gone else redacted(copy.data, redactor)
        if clean is None:  # it cannot be searched, or is binary and holds a secret
            return ScrubbedCopies(deleted=[id])
        if clean == copy.data:
            return ScrubbedCopies()
        rewrite_copy(path, Copy(clean, is_redacted=True))
    except (CurtError, OSError) as error:
        return ScrubbedCopies(failures=[f"{path} was not scrubbed: {describe(error)}"])
    return ScrubbedCopies(changed=[id])


def _redactor(store: Store, patterns: Sequence[str]) -> Redactor:
    # A pattern may be the secret itself, with characters that a regex would misread.
    patterns = [*dict.fromkeys([*patterns, *map(re.escape, patterns)])]
    settings = store.redaction()
    settings = msgspec.structs.replace(
        settings, enabled=True, patterns=(*settings.patterns, *patterns)
    )
    # The store may hold the only copy, so text that cannot be checked must not be dropped.
    return Redactor(store.redaction_key, settings, strict=True)


def _try_scrub(redactor: Redactor, leftovers: Leftovers) -> Scrubbed:
    path = leftovers.log
    try:
        return _scrub(redactor, path, leftovers)
    except (CurtError, OSError) as error:
        return Scrubbed(path, failure=f"{path} was not scrubbed: {describe(error)}")


def _scrub(redactor: Redactor, path: str, leftovers: Leftovers) -> Scrubbed:
    with locked(path) as log:
        found = frames.scan(log.read())
        check_format(found.lines, path)
        if found.damage:  # rewriting it would make it verify, and leaving it may leave the secret
            raise CurtError(
                "it is corrupt",
                "swap it for the copy from `curt verify --repair` and scrub that, or `curt rm` it",
            )
        count_before = redactor.count
        lines = [_redacted(line, redactor) for line in found.lines]
        changed = sum(old != new for old, new in zip(found.lines, lines, strict=True))
        if changed:
            lines = [_ARRIVAL.sub(b'"arrival":"scrubbed"}', line) for line in lines]
        discarded = leftovers.now()  # they cannot be searched
        for leftover in discarded:
            os.unlink(leftover)
        if changed or discarded:
            now = time.time_ns() // 1_000_000
            facts = {"head": found.head.hash.hex(), "events": changed, "discarded": len(discarded)}
            notes = [*log.notes(now), Note(now, SCRUBBED, data=facts, origin="curt")]
            modified = os.stat(path).st_mtime_ns
            log.replace([*lines, *map(events.encode, notes)])
            os.utime(path, ns=(modified, modified))  # it must not become `last`
        return Scrubbed(path, redactor.count - count_before, changed, len(discarded))


def _redacted(line: bytes, redactor: Redactor) -> bytes:
    """Redact a line as plain JSON, so that fields from a later curt are kept, and searched."""
    try:
        fields = object_of(parse_json(line))
    except ValueError:
        fields = {}
    if not fields:
        return redactor.text(line.decode(errors="replace")).encode()
    if fields.get("origin") == "curt" and fields.get("type") == "note":
        return line
    clean = fields | redactor.changes(fields)
    if clean == fields:
        return line
    clean.pop("sha256", None)  # it was taken over the secret
    return msgspec.json.encode(clean)
