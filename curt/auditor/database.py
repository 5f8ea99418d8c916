"""A DuckDB connection that has the tables of some sessions, or of the whole store."""

import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from curt.auditor import sql as engine
from curt.auditor.cache import TableCache
from curt.auditor.sql import Connection
from curt.auditor.staging import Staging, encode
from curt.auditor.tables import CACHED, TABLES
from curt.model.session import Session
from curt.sources.selection import Report, Selection
from curt.store.store import Store
from curt.support.files import StrPath
from curt.support.workers import Workers


@contextmanager
def tables_of(
    selection: Selection, tables: Collection[str], report: Report, workers: Workers
) -> Iterator[Connection]:
    """Only these tables, as views that read no more than a query needs."""
    with ExitStack() as stack:
        selects = _selects(selection, tables, report, workers, stack)
        yield _create(stack.enter_context(engine.start()), "VIEW", selects)


def connect(
    sessions: Iterable[Session | StrPath] | Session | StrPath | None = None,
    *,
    store: StrPath | None = None,
) -> Connection:
    """A DuckDB connection with the tables of these sessions, or of the whole store."""
    if sessions is None:
        whole = Selection([], Store(store))
        with ExitStack() as stack:
            selects = _selects(whole, CACHED, warnings.warn, Workers(), stack)
            connection = _create(engine.start(), "TABLE", selects)
        outputs = _Outputs(lambda: _loaded(whole.sessions(lambda remark: None), ["outputs"]))
        connection.register("outputs", outputs)
        outputs.is_registered = True
        return connection
    is_one = isinstance(sessions, str | os.PathLike | Session)
    given: Iterable[Session | StrPath] = [sessions] if is_one else sessions  # type: ignore[assignment, list-item]
    return _loaded(_opened(given, Store(store)), TABLES)


def _opened(given: Iterable[Session | StrPath], store: Store) -> Iterator[Session]:
    for each in given:
        if isinstance(each, Session):
            yield each
        else:
            yield from Selection([each], store).sessions(warnings.warn)


class _Outputs:
    """An Arrow stream, so that the logs are read for it only once a query names the table."""

    def __init__(self, load: Callable[[], Connection]) -> None:
        self.is_registered = False  # until then, DuckDB asks only to learn the columns
        self._load = load

    @cached_property
    def _full(self) -> Connection:
        return self._load()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        self._source = self._full.cursor() if self.is_registered else _loaded([], ["outputs"])
        return self._source.table("outputs").__arrow_c_stream__()


def _selects(
    selection: Selection,
    tables: Collection[str],
    report: Report,
    workers: Workers,
    stack: ExitStack,
) -> dict[str, str]:
    if selection.names:
        return _staged(selection.sessions(report), tables, stack)
    cached = [name for name in tables if name in CACHED]
    selects = TableCache(selection.store, workers).selects(cached, selection.keep, report, stack)
    if others := [name for name in tables if name not in CACHED]:
        selects |= _staged(selection.sessions(lambda remark: None), others, stack)
    return selects


def _staged(
    sessions: Iterable[Session], tables: Collection[str], stack: ExitStack
) -> dict[str, str]:
    staging = Staging(tables, stack)
    for session in sessions:
        staging.add(encode(session, tables))
    return {name: staging.select(name) for name in tables}


def _loaded(sessions: Iterable[Session], tables: Collection[str]) -> Connection:
    with ExitStack() as stack:
        return _create(engine.start(), "TABLE", _staged(sessions, tables, stack))


def _create(connection: Connection, kind: str, selects: dict[str, str]) -> Connection:
    for name, rows in selects.items():
        engine.run(connection, f"CREATE {kind} {name} AS SELECT * EXCLUDE (_log) FROM ({rows})")
    return connection
