"""OpenCode's SQLite database, which holds every session of both versions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from curt.agents.jsonl import parse_or_none
from curt.agents.opencode.messages import Messages, StoredSession, finished, first_time, session_of
from curt.errors import CurtError
from curt.model.session import Session
from curt.support.codec import Json, integer_of, text_of

# SQLite is told to refuse any other, since the same file holds the user's credentials.
_TABLES = ("sqlite_master", "session", "message", "part", "session_v2", "session_message")


def read(path: str, problems: list[str], only: str) -> Iterator[Session]:
    """Each session that a person began, one at a time, with its subagents."""
    try:
        with closing(_connect(path)) as connection:
            yield from _sessions(_Tables(connection), path, problems, only)
    except sqlite3.Error as error:
        raise CurtError(f"{path} cannot be read as OpenCode's database: {error}") from None


def _connect(path: str) -> sqlite3.Connection:
    """Open it read-only, as it is at this moment, while OpenCode may go on writing."""
    file = Path(path).resolve()
    # Unless it is called immutable, SQLite makes a missing write-ahead log, even to read.
    is_in_use = any(os.path.exists(f"{file}-{ending}") for ending in ("wal", "journal"))
    mode = "mode=ro" if is_in_use else "immutable=1"
    connection = sqlite3.connect(f"{file.as_uri()}?{mode}", uri=True)
    connection.row_factory = sqlite3.Row
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.execute("BEGIN")
    connection.set_authorizer(_authorize)
    return connection


def _authorize(action: int, table: str | None, *details: str | None) -> int:
    is_allowed = action == sqlite3.SQLITE_READ and table in _TABLES
    return (
        sqlite3.SQLITE_OK if is_allowed or action == sqlite3.SQLITE_SELECT else sqlite3.SQLITE_DENY
    )


def _sessions(tables: "_Tables", path: str, problems: list[str], only: str) -> Iterator[Session]:
    stored = tables.sessions(problems)
    families: dict[str, list[StoredSession]] = {}
    for each in sorted(stored.values(), key=lambda each: (bool(each.parent), each.created)):
        families.setdefault(_top_of(each.id, stored), []).append(each)
    originals: dict[int, str] = {}  # by the time of their first message
    for top, members in families.items():
        if only and top != only:
            continue
        trouble: list[str] = []
        family = [(each, tables.messages(each.id, trouble)) for each in members]
        if only:  # the hook asks while the session may go on, and must be first to see a call
            family = [(each, finished(messages)) for each, messages in family]
        main, began = members[0], first_time(family[0][1])
        if began >= main.created:
            originals.setdefault(began, main.id)
        else:  # version 1 does not mark a fork, but its copies keep their times
            main.forked_from = main.forked_from or originals.get(began, "")
        session = session_of(family, path)
        if session.events:
            session.problems += trouble
            yield session
        else:
            problems += trouble


def _top_of(id: str, stored: dict[str, StoredSession]) -> str:
    seen = set()
    while id in stored and stored[id].parent and id not in seen:
        seen.add(id)
        id = stored[id].parent
    return id


class _Tables:
    """Version 2 copies the sessions of version 1 under the same ids. Either may then add to one."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        listed = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self._names = {name for (name,) in listed}
        if not self._names & {"part", "session_message"}:
            raise sqlite3.DatabaseError("it has no table of messages")

    def sessions(self, problems: list[str]) -> dict[str, StoredSession]:
        rows = [
            *self._rows("session", "", (), problems),
            *self._rows("session_v2", "", (), problems),
        ]
        found = (
            StoredSession(
                id=text_of(row.get("id")),
                parent=text_of(row.get("parent_id")),
                folder=text_of(row.get("directory")),
                created=integer_of(row.get("time_created")) or 0,
                forked_from=text_of(row.get("fork_session_id")),
            )
            for row in rows
        )
        return {session.id: session for session in found if session.id}

    def messages(self, session: str, problems: list[str]) -> Messages:
        def rows(table: str, order: str) -> Iterator[tuple[Json, Json]]:
            for row in self._rows(
                table, f"WHERE session_id = ? ORDER BY {order}", (session,), problems
            ):
                if isinstance(data := parse_or_none(text_of(row.get("data")).encode()), dict):
                    yield row, data
                else:
                    problems.append(f"row {row.get('id')} of `{table}` is damaged: skipped")

        newer = {
            text_of(row.get("id")): data | {"type": row.get("type")}
            for row, data in rows("session_message", "time_created, seq")
        }
        older: Messages = {
            text_of(row.get("id")): data | {"parts": []} for row, data in rows("message", "id")
        }
        for row, part in rows("part", "id"):
            # If its message is damaged, a call is still worth having.
            stand_in = {
                "role": "assistant",
                "time": {"created": row.get("time_created")},
                "parts": [],
            }
            older.setdefault(text_of(row.get("message_id")), stand_in)["parts"].append(part)
        return newer | older

    def _rows(
        self, table: str, clauses: str, values: tuple[str, ...], problems: list[str]
    ) -> Iterator[Json]:
        """The rows of a table, if there is one, as far as they can be read."""
        if table in self._names:
            try:
                yield from map(
                    dict, self._connection.execute(f"SELECT * FROM {table} {clauses}", values)
                )
            except sqlite3.DatabaseError as error:
                problems.append(f"part of `{table}` cannot be read: {error}")
