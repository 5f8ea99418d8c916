"""What the library's functions take for a session: a `Session`, a path, or a name in the store."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from curt.errors import wrong_type
from curt.model.session import Session
from curt.sources.selection import Selection, read
from curt.store.store import Store
from curt.support.files import StrPath

GivenSession = Session | StrPath
GivenSessions = GivenSession | Iterable[GivenSession]

_A_SESSION = "a Session, a path or a session's id"


def session_from(given: GivenSession, parameter: str) -> Session:
    """One session. `parameter` is its name in an error."""
    _require_session(given, parameter)
    return given if isinstance(given, Session) else read(given)


def sessions_from(given: GivenSessions, store: Store) -> Iterator[Session]:
    """Names that are side by side are read together, so history that they share counts once."""
    if isinstance(given, Session | str | os.PathLike):
        given = [given]
    if not isinstance(given, Iterable) or isinstance(given, bytes | Mapping):
        raise wrong_type("`sessions`", f"{_A_SESSION}, or a list of them", given)
    for _, run in groupby(given, key=lambda item: isinstance(item, Session)):
        names = []
        for item in run:
            _require_session(item, "each of `sessions`")
            if isinstance(item, Session):
                yield item
            else:
                names.append(item)
        if names:
            yield from Selection(names, store).sessions(warnings.warn)


def _require_session(given: object, parameter: str) -> None:
    if not isinstance(given, Session | str | os.PathLike):
        raise wrong_type(parameter, _A_SESSION, given)
