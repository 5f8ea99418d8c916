"""Real git repositories, and the process that a session's end leaves behind."""

import subprocess
import time
from pathlib import Path


def git(folder, *arguments):
    settings = ["user.name=dev", "user.email=dev@example.com", "protocol.file.allow=always"]
    command = ["git", "-C", folder, *(word for each in settings for word in ("-c", each))]
    return subprocess.check_output([*command, *arguments], text=True).strip()


def repository(folder, branch="main", remote=None):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q", "-b", branch)
    git(folder, "commit", "-q", "--allow-empty", "-m", "Begin")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def wait_for_completion(store):
    """Wait until every marker is gone or names a failure. Returns the failures."""
    for _ in range(1200):
        try:
            causes = [marker.read_text() for marker in Path(store.cache).glob("ended/*")]
        except FileNotFoundError:
            continue
        if all(causes):
            return causes
        time.sleep(0.05)
    raise AssertionError("the session was never completed")
