"""The files that two sessions treated differently."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from curt.actions.request import actions_run
from curt.differ.compared import PROJECT, normaliser
from curt.differ.pairing import CallPair
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.model.tools import FileOp
from curt.support.codec import to_json

_SEVERITY: list[FileOp] = ["read", "write", "delete"]
_NAME = re.compile(r"\\.|([\w.-]+)")


class FileChange(Struct):
    """A file, and the most that each side did to it."""

    path: str
    a: FileOp | None
    b: FileOp | None


def file_changes(a: Session, b: Session, unequal: Sequence[CallPair]) -> list[FileChange]:
    """The files that the unequal calls touch, if the sessions as a whole treat them differently."""
    calls_a = [each.call for each, _ in unequal if each]
    calls_b = [each.call for _, each in unequal if each]
    paths = sorted(_touched(a, calls_a) | _touched(b, calls_b))
    if not paths:
        return []
    names = {(_NAME.findall(path) or [""])[-1] for path in paths}
    ops_a = _touched(a, [*calls_a, *_may_name(a, names)])
    ops_b = _touched(b, [*calls_b, *_may_name(b, names)])
    changes = (FileChange(path, ops_a.get(path), ops_b.get(path)) for path in paths)
    return [change for change in changes if change.a != change.b]


def _may_name(session: Session, names: set[str]) -> Iterable[RecordedCall]:
    """The calls that may touch a file with one of these names. It saves parsing the rest."""
    for call in session.calls:
        if call.command is None or not names.isdisjoint(_NAME.findall(to_json(call.command))):
            yield call


def _touched(session: Session, calls: Iterable[RecordedCall]) -> dict[str, FileOp]:
    site = Site.recorded(session.header)
    normalise = normaliser(session)
    touched: dict[str, FileOp] = {}
    ran = (call for call in calls if call.outcome != "refused")
    for call in ran:
        for action in actions_run(call, site):
            if action.op and action.path:
                path = normalise(site.shorten(action.path)).replace(PROJECT, ".")
                touched[path] = max(action.op, touched.get(path, "read"), key=_SEVERITY.index)
    return touched
