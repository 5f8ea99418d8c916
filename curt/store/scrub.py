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
from curt.store.store import Store, leftovers
from curt.support.codec import Json, object_of, parse_json
from curt.support.workers import Workers

# These give a line its meaning and join it to others. Every other field is text to redact.
_STRUCTURE = frozenset(
    [
        "type",
        "id",
        "call",
        "tool",
        "session",
        "parent",
        "subagent",
        "origin",
        "role",
        "outcome",
        "name",
        "policy",
        "hash",
        "mode",
        "action",
        "names",
        "agent",
        "platform",
        "sha256",
        "curt",
    ]
)


class Scrubbed(Struct):
    """`discarded` counts files of set-aside bytes, which cannot be searched and so are deleted."""

    path: str
    secrets: int = 0
    events: int = 0
    discarded: int = 0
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
        redactor = Redactor(store.redaction_key, settings)
        redactor.is_only_copy = True
        return list(workers.each("Scrubbing", partial(_try_scrub, redactor), logs))
    finally:
        store.drop_caches()


def _try_scrub(redactor: Redactor, path: str) -> Scrubbed:
    try:
        return _scrub(redactor, os.path.realpath(path))
    except (CurtError, OSError) as error:
        return Scrubbed(path, failure=f"{path} was not scrubbed: {describe(error)}")


def _scrub(redactor: Redactor, path: str) -> Scrubbed:
    with locked(path) as log:
        found, before = frames.scan(log.read()), redactor.count
        check_format(found.lines, path)
        if found.damage:  # rewriting it would make it verify, and leaving it may leave the secret
            raise CurtError(
                "it is corrupt",
                "swap it for the copy from `curt verify --repair` and scrub that, or `curt rm` it",
            )
        lines = [_redacted(line, redactor) for line in found.lines]
        changed = sum(old != new for old, new in zip(found.lines, lines, strict=True))
        done = Scrubbed(path, redactor.count - before, changed, len(aside := leftovers(path)))
        for each in aside:
            os.unlink(each)
        if changed or aside:
            now, active = time.time_ns() // 1_000_000, os.stat(path).st_mtime_ns
            facts = {"head": found.head.hash.hex(), "events": changed, "discarded": len(aside)}
            notes = [*log.notes(now), Note(now, SCRUBBED, data=facts, origin="curt")]
            log.replace([*lines, *map(events.encode, notes)])
            os.utime(path, ns=(active, active))  # it must not become `last`
        return done


def _redacted(line: bytes, redactor: Redactor) -> bytes:
    """The line is taken as plain JSON, so that fields from a later curt are kept, and searched."""
    try:
        fields = object_of(parse_json(line))
    except ValueError:
        fields = {}
    if not fields:
        return redactor.text(line.decode(errors="replace")).encode()
    if fields.get("origin") == "curt" and fields.get("type") == "note":
        return line
    text: Json = {name: value for name, value in fields.items() if name not in _STRUCTURE}
    if (clean := redactor.fields(text, str(fields.get("call") or fields.get("id") or ""))) == text:
        return line
    fields.pop("sha256", None)  # it was taken over the secret
    return msgspec.json.encode(fields | {name: clean[name] for name in text})
