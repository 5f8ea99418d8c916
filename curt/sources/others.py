"""Sessions read straight from files that are not logs: transcripts, payloads, conversations."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryFile

from curt.errors import CurtError
from curt.redaction.redactor import Redactor
from curt.sources.gather import Bundle, Gathering, Survey, survey
from curt.sources.lineage import Owners
from curt.sources.locate import Found
from curt.store.store import Store
from curt.support.workers import Workers

# Reading makes no store. With one key for the whole run, equal secrets still compare equal.
_PASSING_KEY = os.urandom(32)


@contextmanager
def gathered(
    found: Sequence[Found], store: Store, report: Callable[[str], None], workers: Workers
) -> Iterator[tuple[Iterator[Bundle], int]]:
    """The sessions in these files, and their number. Files are read on this machine."""
    key = store.redaction_key() if store.has_redaction_key() else _PASSING_KEY
    read = partial(survey, redactor=Redactor(partial(bytes, key), store.redaction()))
    with TemporaryFile() as spool:
        gathering = Gathering(spool)
        surveys = workers._replace(scheduler=None).each("Reading", read, [f.path for f in found])
        for surveyed, each in zip(surveys, found, strict=True):
            if surveyed.failure and each.standing == "named":
                raise CurtError(surveyed.failure, surveyed.hint)
            for remark in take(gathering, each, surveyed):
                report(remark)
            for kind, count in surveyed.unknown_types.items():
                report(f"{each.path}: unknown line type `{kind}` ({count:,})")
        yield gathering.bundles(Owners()), len(gathering)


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
