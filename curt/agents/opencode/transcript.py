"""Where OpenCode keeps its history. None of it is JSON lines, so `database` does the reading."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from curt.agents.jsonl import Record
from curt.model.events import Call
from curt.model.session import Session
from curt.support.codec import Json
from curt.support.places import home_of

SIGNS = (b'"ses_',)


def database_path(environment: Mapping[str, str]) -> Path:
    return _data_folder(environment) / (environment.get("OPENCODE_DB") or "opencode.db")


def _data_folder(environment: Mapping[str, str]) -> Path:
    data = environment.get("XDG_DATA_HOME") or Path(home_of(environment), ".local", "share")
    return Path(data, "opencode")


def history(environment: Mapping[str, str]) -> list[Path]:
    """Its database, and those of its preview channels."""
    paths = {database_path(environment), *_data_folder(environment).glob("opencode*.db")}
    return [path for path in paths if path.is_file()]


def companions(path: Path) -> list[Path]:
    return []


def kept_elsewhere(path: str) -> object:
    """The newest rows are only in the write-ahead log."""
    try:
        status = os.stat(f"{os.path.realpath(path)}-wal")
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns  # reading it can move its time of last change


def reaches_hooks(call: Call) -> bool:
    return not call.rejected and not call.is_attachment


def recognises(record: Json) -> bool:
    return False


def read(records: Iterable[Record], path: str) -> list[Session]:
    return []
