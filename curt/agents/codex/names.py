"""The names that people gave their threads, which Codex keeps in one file above the rollouts."""

import os
from functools import lru_cache
from pathlib import Path

from curt.agents.codex.subagents import HISTORY_FOLDERS, thread_named
from curt.agents.jsonl import records
from curt.errors import CurtError
from curt.support.codec import text_of
from curt.support.files import Stamp, read_settled, stamp

INDEX = "session_index.jsonl"


def name_in_index(rollout: str) -> str:
    """The latest name of the rollout's thread. Empty if it has none."""
    for folder in Path(rollout).absolute().parents:
        if folder.name in HISTORY_FOLDERS and os.path.isfile(index := str(folder.parent / INDEX)):
            return _names(index, stamp(index)).get(thread_named(rollout), "")
    return ""


@lru_cache(maxsize=1)
def _names(index: str, version: Stamp) -> dict[str, str]:
    """By the thread's id. `version` is only the cache's key."""
    try:
        lines = records(read_settled(index), lambda record: "thread_name" in record, [])
    except (CurtError, OSError):
        return {}
    return {text_of(line.get("id")): text_of(line.get("thread_name")) for _, line in lines}
