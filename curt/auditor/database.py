"""A DuckDB connection that has the tables of some sessions, or of the whole store."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial

from curt.analysis.saved import SavedActions
from curt.auditor import sql
from curt.auditor.cache import TableCache
from curt.auditor.sql import Connection
from curt.auditor.tables import CACHED, TABLES, Staging, encode
from curt.model.session import Session
from curt.sources.selection import GivenSessions, Report, Selection, sessions_from
from curt.store.store import Store
from curt.support.files import StrPath
from curt.support.workers import Workers


@contextmanager
def tables_of(
    selection: Selection,
    tables: Collection[str],
    report: Report,
    workers: Workers,
    saved: SavedActions | None = None,
) -> Iterator[Connection]:
    """A connection with just these tables, as views that read no more than a query needs.

    `saved` keeps the actions of the sessions that it reads, for a caller that reads them again.
    """
    with ExitStack() as stack:
        selects = _selects(selection, tables, report, workers, stack, saved)
        yield _create(stack.enter_context(sql.start(selection.store)), "VIEW", selects)


def connect(
    sessions: GivenSessions | None = None,
    *,
    store: StrPath | None = None,
) -> Connection:
    """A DuckDB connection with the tables of these sessions, or of the whole store."""
    opened = Store(store)
    if sessions is None:
        whole = Selection([], opened)
        with ExitStack() as stack:
            selects = _selects(whole, CACHED, warnings.warn, Workers(), stack)
            connection = _create(sql.start(opened), "TABLE", selects)
        outputs = _LazyOutputs(whole)
        connection.register("outputs", outputs)
        outputs.is_registered = True
        return connection
    return _loaded(sessions_from(sessions, opened), TABLES, opened)


class _LazyOutputs:
    """The `outputs` table as an Arrow stream, which reads the logs only once a query names it."""

    def __init__(self, selection: Selection) -> None:
        self.is_registered = False  # until then, DuckDB asks only to learn the columns
        self._selection = selection

    @cached_property
    def _full(self) -> Connection:
        return self._load(self._selection.sessions(lambda _: None))

    def _load(self, sessions: Iterable[Session]) -> Connection:
        return _loaded(sessions, ["outputs"], self._selection.store)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        self._source = self._full.cursor() if self.is_registered else self._load([])
        return self._source.table("outputs").__arrow_c_stream__()


def _selects(
    selection: Selection,
    tables: Collection[str],
    report: Report,
    workers: Workers,
    stack: ExitStack,
    saved: SavedActions | None = None,
) -> dict[str, str]:
    """A query for each table: from the cache where it can be, else from the sessions."""
    if selection.names:
        return _staged(selection.sessions(report), tables, stack, saved)
    cached = [name for name in tables if name in CACHED]
    cache = TableCache(selection.store, workers, saved)
    selects = cache.selects(cached, selection.keep, report, stack)
    if others := [name for name in tables if name not in CACHED]:
        selects |= _staged(selection.sessions(lambda _: None), others, stack, saved)
    return selects


def _staged(
    sessions: Iterable[Session],
    tables: Collection[str],
    stack: ExitStack,
    saved: SavedActions | None = None,
) -> dict[str, str]:
    staging = Staging(tables, stack)
    rows_of = partial(encode, tables=tables)
    for rows in map(saved.around(rows_of) if saved else rows_of, sessions):
        staging.add(rows)
    return {name: staging.select(name) for name in tables}


def _loaded(sessions: Iterable[Session], tables: Collection[str], store: Store) -> Connection:
    with ExitStack() as stack:
        return _create(sql.start(store), "TABLE", _staged(sessions, tables, stack))


def _create(connection: Connection, kind: str, selects: dict[str, str]) -> Connection:
    """Give the connection a `VIEW` or a `TABLE` for each query."""
    for name, rows in selects.items():
        sql.run(connection, f"CREATE {kind} {name} AS SELECT * EXCLUDE (_log) FROM ({rows})")
    return connection
