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
from curt.support.files import PRIVATE_FILE, PRIVATE_FOLDER, make_private_folder
from curt.support.workers import Workers

_MARK = "_curt_export"  # other engines pass over a name that starts with an underscore


def export_parquet(selection: Selection, folder: Path, report: Report, workers: Workers) -> int:
    """Write the tables and count the sessions. An earlier export is replaced only at the end."""
    if folder.exists() and any(folder.iterdir()) and not (folder / _MARK).exists():
        raise CurtError(f"{folder} holds other files", "give -o a new or empty folder")
    with tables_of(selection, TABLES, report, workers) as connection:
        [(sessions,)] = sql.query(connection, "SELECT count(*) FROM sessions").rows
        if sessions:
            make_private_folder(str(folder))
            (folder / _MARK).touch(PRIVATE_FILE)
            with TemporaryDirectory(dir=folder, prefix="_draft") as draft:
                for name in TABLES:
                    _write(connection, name, os.path.join(draft, name))
                for path in Path(draft).rglob("*"):  # DuckDB follows the umask
                    path.chmod(PRIVATE_FOLDER if path.is_dir() else PRIVATE_FILE)
                for name in TABLES:
                    shutil.rmtree(folder / name, ignore_errors=True)
                    os.rename(os.path.join(draft, name), folder / name)
    return int(sessions)


def _write(connection: sql.Connection, name: str, folder: str) -> None:
    """Write one table. JSON columns become plain text."""
    selected = ", ".join(
        f't."{column}"::VARCHAR AS "{column}"' if kind == "JSON" else f't."{column}"'
        for column, kind in TABLES[name].columns.items()
    )
    time, joins = _time_of_rows(name)
    rows = f"SELECT {selected}, coalesce({time}, '1970-01-01')::DATE AS day FROM {name} t {joins}"
    options = "FORMAT parquet, COMPRESSION zstd"
    try:
        sql.run(connection, f"COPY ({rows}) TO {sql.literal(folder)} ({options}, PARTITION_BY day)")
        if not os.path.isdir(folder) or not os.listdir(folder):  # a reader still needs the columns
            os.makedirs(empty := os.path.join(folder, "day=1970-01-01"))
            target = sql.literal(os.path.join(empty, "data_0.parquet"))
            sql.run(connection, f"COPY (SELECT {selected} FROM {name} t) TO {target} ({options})")
    except duckdb.IOException as error:
        raise CurtError(f"the export failed: {error}") from None


def _time_of_rows(name: str) -> tuple[str, str]:
    """The columns that may date a row (its own, its call's, its session's), and their joins."""
    if name == "sessions":
        return "t.started", ""
    session = "JOIN (SELECT id, min(started) started FROM sessions GROUP BY id) s ON s.id = session"
    if "ts" in TABLES[name].columns:
        return "t.ts, s.started", session
    call = "JOIN (SELECT session, n, min(ts) ts FROM calls GROUP BY ALL) c USING (session, n)"
    return "c.ts, s.started", f"{session} {call}"
