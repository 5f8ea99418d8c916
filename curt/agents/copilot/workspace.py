"""A session's own folder, and what the files beside its history say."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from curt.errors import CurtError
from curt.model.profiles.copilot import PROFILE
from curt.support.codec import decode_text
from curt.support.files import read_settled

EVENTS_FILE = "events.jsonl"
_LOCK = re.compile(r"inuse\.(\d+)\.lock")
_FIELD = re.compile(r"""(?m)^(?P<key>\w+): (?P<quote>["']?)(?P<value>.*?)(?P=quote)\r?$""")


class Workspace(NamedTuple):
    cwd: str = ""
    name: str = ""  # only if a person gave it


def history_folder(environment: Mapping[str, str]) -> str:
    return os.path.join(PROFILE.user_folder(environment), "session-state")


def workspace_of(events: str) -> Workspace:
    """Empty if the file is missing or broken: the history is whole without it."""
    path = os.path.join(os.path.dirname(events), "workspace.yaml")
    try:
        text = decode_text(read_settled(path), errors="replace") if os.path.isfile(path) else ""
    except (CurtError, OSError):
        return Workspace()
    fields = {line["key"]: line["value"] for line in _FIELD.finditer(text)}
    is_named = fields.get("user_named") == "true"
    return Workspace(fields.get("cwd", ""), fields.get("name", "") if is_named else "")


def client_flags(folder: str) -> set[str]:
    """The flags of the process that has the session in this folder open. Only Linux tells."""
    with suppress(OSError):
        for lock in filter(None, map(_LOCK.fullmatch, os.listdir(folder))):
            with suppress(OSError), open(f"/proc/{lock[1]}/cmdline", errors="replace") as file:
                return {word.partition("=")[0] for word in file.read().split("\0")}
    return set()
