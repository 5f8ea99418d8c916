"""Facts about a session from outside its payloads, gathered so that replay need not look."""

import os
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from curt.agents.payload import Payload
from curt.model.events import Call, Facts, Header
from curt.recorder.options import Context
from curt.redaction.secrets import is_redacted
from curt.store.store import Store
from curt.support.checkouts import (
    branch_at,
    commit_named,
    email_at,
    other_checkouts,
    remote_at,
    repo_name,
    top_of,
)
from curt.support.codec import to_json


def follow(paths: Iterable[str]) -> dict[str, str]:
    """The real path of each that is not real already."""
    usable = (path for path in paths if path.startswith("/") and "\0" not in path)
    return {path: real for path in usable if (real := os.path.realpath(path)) != path}


def worktrees(call: Call, project: str) -> list[str]:
    """The repository's other checkouts that the call runs in or names."""
    others = other_checkouts(project) if project else []
    named = f"{call.cwd} {to_json(call.input)}" if others else ""
    return [top for top in others if os.path.basename(top) in named]


def of_session(ts: int, project: str, environment: Mapping[str, str]) -> Facts:
    """Where a session runs, and for whom. This starts git, so it is not for every call."""
    import pwd

    found = Facts(ts, machine=os.uname().nodename)
    try:
        found.user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # a container may run under a number that has no account
        found.user = str(os.getuid())
    found.email = email_at(project, environment)
    if top_of(project):
        found.branch = branch_at(project)
        found.commit = commit_named(project, environment, "HEAD")
        found.repo = repo_name(remote_at(project, environment))
    return found


def unredacted(header: Header, payload: Payload, context: Context, store: Store) -> Header:
    """The header with its real project and home, found among the folders that the hook knows."""
    if not is_redacted("".join([header.project, header.home, *header.moved.values()])):
        return header
    redactor, real = store.redactor(), {}
    told = [*payload.folders, context.folder]
    for path in [*told, *context.environment.values()]:
        while path.startswith("/") and path.strip("/"):
            real[redactor.text(path)] = path
            path = os.path.dirname(path)
    project, home = (real.get(path, path) for path in (header.project, header.home))
    moved = {name: real.get(path, path) for name, path in header.moved.items()}
    return replace(header, project=project, home=home, moved=moved)
