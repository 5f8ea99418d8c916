"""`curt scrub`: redact stored sessions again, after a leak."""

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
from curt.redaction.redactor import Redactor
from curt.store.removals import Leftovers, leftovers_of
from curt.store.store import Store
from curt.support.codec import object_of, parse_json
from curt.support.workers import Workers


class Scrubbed(Struct):
    """What a scrub did to one log."""

    path: str
    secrets: int = 0  # that were replaced
    events: int = 0  # that changed
    discarded: int = 0  # leftovers, which were deleted
    failure: str | None = None


def scrub(
    logs: Sequence[str], store: Store, patterns: Sequence[str], workers: Workers
) -> list[Scrubbed]:
    # A pattern may be the secret itself, with characters that a regex would misread.
    patterns = [*dict.fromkeys([*patterns, *map(re.escape, patterns)])]
    settings = store.redaction()
    settings = msgspec.structs.replace(
        settings, enabled=True, patterns=(*settings.patterns, *patterns)
    )
    try:
        # The log may be the only copy, so text that cannot be checked must not be dropped.
        redactor = Redactor(store.redaction_key, settings, strict=True)
        found = leftovers_of(map(os.path.realpath, logs))
        return list(workers.each("Scrubbing", partial(_try_scrub, redactor), found))
    finally:
        store.drop_caches()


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
