"""The SQL tables: their columns, and the rows that one session adds to each.

Rows are staged in temporary files, which DuckDB reads far faster than it takes values from Python.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import msgspec

from curt.analysis.session import AnalysedSession, analyse
from curt.auditor import rows
from curt.model.session import Session


class Table(NamedTuple):
    """One table. Its rows give TIMESTAMP columns in Unix milliseconds, and JSON ones as text."""

    about: str
    declaration: str
    rows: Callable[[AnalysedSession], Iterator[rows.Row]]

    @property
    def columns(self) -> dict[str, str]:
        return dict(column.split() for column in self.declaration.split(","))


TABLES = {
    "sessions": Table(
        "a session",
        """id VARCHAR, agent VARCHAR, project VARCHAR, started TIMESTAMP, ended TIMESTAMP,
        calls INTEGER, path VARCHAR, title VARCHAR, root VARCHAR, home VARCHAR,
        platform VARCHAR, branch VARCHAR, commit VARCHAR, repo VARCHAR, user VARCHAR,
        machine VARCHAR, claude_folder VARCHAR, email VARCHAR, person VARCHAR""",
        rows.sessions,
    ),
    "calls": Table(
        "a tool call",
        """session VARCHAR, n INTEGER, id VARCHAR, ts TIMESTAMP, tool VARCHAR, input JSON,
        command VARCHAR, outcome VARCHAR, duration_ms BIGINT, verdict VARCHAR, rule VARCHAR,
        reason VARCHAR, subagent VARCHAR, cwd VARCHAR, exit_code BIGINT, rejected BOOLEAN,
        target VARCHAR, turn INTEGER, prompt VARCHAR, run_ms BIGINT, branch VARCHAR,
        refusal VARCHAR, origin VARCHAR, missed BOOLEAN, permission_mode VARCHAR,
        approval_policy VARCHAR, unwatched BOOLEAN, escalated BOOLEAN, justification VARCHAR""",
        rows.calls,
    ),
    "verdicts": Table(
        "a policy's recorded verdict on a call",
        """session VARCHAR, n INTEGER, policy VARCHAR, policy_name VARCHAR, mode VARCHAR,
        verdict VARCHAR, rule VARCHAR, reason VARCHAR""",
        rows.verdicts,
    ),
    "commands": Table(
        "a simple command in a shell call",
        """session VARCHAR, n INTEGER, program VARCHAR, argv VARCHAR[], operands VARCHAR[],
        options VARCHAR[], step INTEGER, piped_shell BOOLEAN, source VARCHAR""",
        rows.commands,
    ),
    "files": Table(
        "a file that a call reads or writes",
        """session VARCHAR, n INTEGER, op VARCHAR, path VARCHAR, deleted BOOLEAN, step INTEGER,
        source VARCHAR""",
        rows.files,
    ),
    "changes": Table(
        "a file that a call changed, or may have",
        """session VARCHAR, n INTEGER, kind VARCHAR, path VARCHAR, checkout VARCHAR, seen BOOLEAN,
        also_by VARCHAR, by_git BOOLEAN, kept VARCHAR, not_kept VARCHAR, lost BOOLEAN,
        remedy VARCHAR""",
        rows.changes,
    ),
    "commits": Table(
        "a commit that a call made",
        """session VARCHAR, n INTEGER, kind VARCHAR, hash VARCHAR, subject VARCHAR,
        branch VARCHAR, checkout VARCHAR""",
        rows.commits,
    ),
    "hosts": Table(
        "a host that a call names as a destination",
        "session VARCHAR, n INTEGER, step INTEGER, host VARCHAR, address VARCHAR, source VARCHAR",
        rows.hosts,
    ),
    "actions": Table(
        "a step of a call: the call itself, a command, a file or a host",
        """session VARCHAR, n INTEGER, step INTEGER, what VARCHAR, folder VARCHAR, host VARCHAR,
        shown BOOLEAN, effect VARCHAR, source VARCHAR, outer_step INTEGER, note VARCHAR,
        test VARCHAR""",
        rows.actions,
    ),
    "tags": Table(
        "a name that the catalogue gives an action",
        "session VARCHAR, n INTEGER, step INTEGER, tag VARCHAR",
        rows.tags,
    ),
    "objections": Table(
        "a rule of `recommended` that would deny an action, or ask about it",
        "session VARCHAR, n INTEGER, step INTEGER, rule VARCHAR, decision VARCHAR, cause VARCHAR",
        rows.objections,
    ),
    "exceptions": Table(
        "a person's yes to a denied call",
        """session VARCHAR, n INTEGER, ts TIMESTAMP, user VARCHAR, reason VARCHAR, rules VARCHAR[],
        until TIMESTAMP, used INTEGER""",
        rows.exceptions,
    ),
    "weakenings": Table(
        "a change that weakened a failing check",
        """session VARCHAR, n INTEGER, kind VARCHAR, path VARCHAR, what VARCHAR,
        failed_n INTEGER, failed VARCHAR""",
        rows.weakenings,
    ),
    "messages": Table(
        "a prompt or an answer",
        "session VARCHAR, ts TIMESTAMP, role VARCHAR, text VARCHAR, subagent VARCHAR",
        rows.messages,
    ),
    "usage": Table(
        "a request to the model",
        """session VARCHAR, ts TIMESTAMP, model VARCHAR, input_tokens BIGINT,
        output_tokens BIGINT, cache_read_tokens BIGINT, cache_write_tokens BIGINT,
        subagent VARCHAR, cost_usd DOUBLE, speed VARCHAR""",
        rows.usage,
    ),
    "secrets": Table(
        "a redacted secret in a call or a message",
        """session VARCHAR, n INTEGER, ts TIMESTAMP, place VARCHAR, kind VARCHAR, mark VARCHAR,
        context VARCHAR, doubt VARCHAR""",
        rows.secrets,
    ),
    "outputs": Table(
        "a call that has a result", "session VARCHAR, n INTEGER, text VARCHAR", rows.outputs
    ),
}

# Outputs are most of a log's bytes, and few queries want them.
CACHED = [name for name in TABLES if name != "outputs"]


Encoded = dict[str, bytes]  # JSON lines, by table

# These types are read as text and then cast, so a number out of range is null and no error.
_FROM_TEXT = {
    "TIMESTAMP": "try(epoch_ms({}::BIGINT))",
    "BIGINT": "try_cast({} AS BIGINT)",
    "JSON": "{}::JSON",
}
_SMALLEST_BUFFER = 1 << 20


def encode(session: Session, tables: Iterable[str], log: int = 0) -> Encoded:
    """A session's rows for these tables. Each gets a `_log` column, the cache's number for it."""
    analysed = analyse(session)
    encoded = {}
    for name in tables:
        columns = [*TABLES[name].columns, "_log"]
        rows = (dict(zip(columns, (*row, log), strict=True)) for row in TABLES[name].rows(analysed))
        encoded[name] = msgspec.json.Encoder().encode_lines(rows)
    return encoded


def path_of(file: IO[bytes]) -> str:
    """A path to an open file. It needs no quoting, has no wildcard, and survives deletion."""
    file.seek(0)
    return f"/dev/fd/{file.fileno()}"


class Staging:
    """One file of JSON lines for each table. They are unnamed, so a crash leaves none behind."""

    def __init__(self, tables: Iterable[str], stack: ExitStack, folder: str | None = None) -> None:
        self._files = {name: stack.enter_context(TemporaryFile(dir=folder)) for name in tables}  # noqa: SIM115
        self.tables = [*self._files]
        self._longest_line = _SMALLEST_BUFFER

    def add(self, encoded: Mapping[str, bytes]) -> None:
        for name, lines in encoded.items():
            self._files[name].write(lines)
            if len(lines) > self._longest_line:
                self._longest_line = max(self._longest_line, *map(len, lines.split(b"\n")))

    def select(self, name: str) -> str:
        """A query for the rows of one table, with `_log` as their last column."""
        selected = []
        types = []
        for column, declared in (TABLES[name].columns | {"_log": "INTEGER"}).items():
            quoted = f'"{column}"'
            selected.append(f"{_FROM_TEXT.get(declared, '{}').format(quoted)} AS {quoted}")
            types.append(f"{quoted}: '{'VARCHAR' if declared in _FROM_TEXT else declared}'")
        return f"""SELECT {", ".join(selected)} FROM read_json(
            '{path_of(self._files[name])}', columns = {{{", ".join(types)}}},
            format = 'newline_delimited', maximum_object_size = {self._longest_line + 1024})"""
