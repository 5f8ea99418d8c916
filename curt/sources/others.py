"""Sessions read straight from files that are not logs: transcripts, payloads, conversations."""

import os
from collections.abc import Callable, Iterator, Sequence
from tempfile import TemporaryFile

from curt.errors import CurtError
from curt.log.redact import Redactor
from curt.log.store import Store
from curt.session import Session
from curt.sources.gather import Gathering, Survey, survey
from curt.sources.lineage import Owners
from curt.sources.locate import Found

# Reading makes no store. With one key for the whole run, equal secrets still compare equal.
_PASSING_KEY = os.urandom(32)


def read_others(
    found: Sequence[Found], store: Store, report: Callable[[str], None]
) -> Iterator[Session]:
    redactor = Redactor(store.redaction_key if store.has_redaction_key() else lambda: _PASSING_KEY)
    with TemporaryFile() as spool:
        gathering = Gathering(spool)
        for each in found:
            surveyed = survey(each.path, redactor)
            if surveyed.failure and each.standing == "named":
                raise CurtError(surveyed.failure, surveyed.hint)
            for remark in take(gathering, each, surveyed):
                report(remark)
            for kind, count in surveyed.unknown_types.items():
                report(f"{each.path}: unknown line type `{kind}` ({count:,})")
        for bundle in gathering.bundles(Owners()):
            yield bundle.open()


def take(gathering: Gathering, found: Found, surveyed: Survey) -> list[str]:
    """Add what belongs of a file to the gathering. Returns what the user should hear of it."""
    if found.standing == "companion":
        surveyed.parts = [part for part in surveyed.parts if part.session in gathering]
    if found.standing in ("companion", "nearby") and not surveyed.parts:
        surveyed.unknown_types = {}
        return []
    gathering.add(surveyed.parts)
    skipped = [f"skipped: {surveyed.failure}"] if surveyed.failure else []
    return skipped + [f"{found.path}: {problem}" for problem in surveyed.problems]
