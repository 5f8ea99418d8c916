"""`curt export --to parquet`: the tables as folders of Parquet, partitioned by day."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from curt.auditor import sql
from curt.auditor.database import tables_of
from curt.auditor.tables import TABLES
from curt.errors import CurtError
from curt.sources.selection import Report, Selection
from curt.support.workers import Workers

_MARK = "_curt_export"  # other engines pass over a name that starts with an underscore


def export_parquet(selection: Selection, folder: Path, report: Report, workers: Workers) -> int:
    """Returns the number of sessions. An earlier export there is replaced at the very end."""
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists():
        raise CurtError(f"{folder} holds other files", "give -o a new or empty folder")
    with tables_of(selection, TABLES, report, workers) as connection:
        [(sessions,)] = sql.query(connection, "SELECT count(*) FROM sessions").rows
        if sessions:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            (folder / _MARK).touch()
            with TemporaryDirectory(dir=folder, prefix="_draft") as draft:
                for name in TABLES:
                    _write(connection, name, os.path.join(draft, name))
                for name in TABLES:
                    shutil.rmtree(folder / name, ignore_errors=True)
                    os.rename(os.path.join(draft, name), folder / name)
    return int(sessions)


def _write(connection: sql.Connection, name: str, folder: str) -> None:
    """JSON goes as plain text, and a row with no time of its own takes its call's or session's."""
    columns = TABLES[name].columns
    selected = ", ".join(
        f't."{c}"{"::VARCHAR" * (kind == "JSON")} AS "{c}"' for c, kind in columns.items()
    )
    source, moment = f"{name} t", "t.started"
    if name != "sessions":
        source += " JOIN (SELECT id, min(started) started FROM sessions GROUP BY id) s"
        source += " ON s.id = t.session"
        moment = "t.ts, s.started" if "ts" in columns else "c.ts, s.started"
    if name != "sessions" and "ts" not in columns:
        source += (
            " JOIN (SELECT session, n, min(ts) ts FROM calls GROUP BY ALL) c USING (session, n)"
        )
    rows = f"SELECT {selected}, coalesce({moment}, '1970-01-01')::DATE AS day FROM {source}"
    options = "FORMAT parquet, COMPRESSION zstd"
    try:
        sql.run(connection, f"COPY ({rows}) TO {sql.literal(folder)} ({options}, PARTITION_BY day)")
        if not os.path.isdir(folder) or not os.listdir(folder):  # a reader still needs the columns
            os.makedirs(empty := os.path.join(folder, "day=1970-01-01"))
            target = sql.literal(os.path.join(empty, "data_0.parquet"))
            sql.run(connection, f"COPY (SELECT {selected} FROM {name} t) TO {target} ({options})")
    except duckdb.IOException as error:
        raise CurtError(f"the export failed: {error}") from None
