"""The files that two sessions treated differently."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from curt.actions.request import actions_run
from curt.differ.compared import PROJECT, neutraliser
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.model.tools import FileOp
from curt.support.codec import to_json

_WEIGHT: list[FileOp | None] = [None, "read", "write", "delete"]
_NAME = re.compile(r"\\.|([\w.-]+)")


class FileChange(Struct):
    """The most that each side did to the file."""

    path: str
    a: FileOp | None
    b: FileOp | None


def file_changes(
    sessions: tuple[Session, Session], differing: tuple[Sequence[RecordedCall], ...]
) -> list[FileChange]:
    """Parsing is slow, so a call that both made is read only if it names a file in question."""
    suspects = {path for pair in zip(sessions, differing, strict=True) for path in _touched(*pair)}
    names = {(_NAME.findall(path) or [""])[-1] for path in suspects}
    a, b = (
        _touched(session, [*own, *_naming(session, names)])
        for session, own in zip(sessions, differing, strict=True)
    )
    return [FileChange(p, a.get(p), b.get(p)) for p in sorted(suspects) if a.get(p) != b.get(p)]


def _naming(session: Session, names: set[str]) -> Iterable[RecordedCall]:
    for call in session.calls if names else ():
        if call.command is None or not names.isdisjoint(_NAME.findall(to_json(call.command))):
            yield call


def _touched(session: Session, calls: Iterable[RecordedCall]) -> dict[str, FileOp]:
    site, neutral = Site.recorded(session.header), neutraliser(session)
    touched: dict[str, FileOp] = {}
    for call in calls:
        for action in actions_run(call, site) if call.outcome != "refused" else ():
            if action.op and action.path:
                path = neutral(site.shorten(action.path)).replace(PROJECT, ".")
                if _WEIGHT.index(action.op) > _WEIGHT.index(touched.get(path)):
                    touched[path] = action.op
    return touched
