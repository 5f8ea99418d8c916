"""The facts about a Codex thread: its place in git, and the name that a person gave it."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from curt.agents.codex.subagents import HISTORY_FOLDERS, thread_named
from curt.agents.facts import may_switch
from curt.agents.jsonl import records
from curt.errors import CurtError
from curt.model.events import Activity, Call, Facts, Message
from curt.model.session import Session
from curt.model.site import Site
from curt.support.checkouts import repo_name
from curt.support.codec import Json, object_of, text_of
from curt.support.files import Stamp, read_settled, stamp

INDEX = "session_index.jsonl"


def add_facts(session: Session, meta: Json) -> Session:
    """Add the branch, commit and repository, which a rollout gives only in its `session_meta`."""
    git = object_of(meta.get("git"))
    branch = text_of(git.get("branch")) or None
    commit = text_of(git.get("commit_hash")) or None
    repo = repo_name(text_of(git.get("repository_url")))
    activity = [event for event in session.events if isinstance(event, Activity)]
    if activity and (branch or commit or repo):
        facts = Facts(session.header.ts, branch, commit, repo, origin="transcript")
        facts.subagent = activity[-1].subagent
        session.events.insert(0, facts)
    if branch and not session.header.parent:  # a fork's first calls ran at another time
        _mark_first_turn(activity, branch, Site.of(session.project))
    return session


def _mark_first_turn(events: Iterable[Activity], branch: str, site: Site) -> None:
    """Give calls the branch, until a call may have switched it or the first turn ends."""
    has_begun = False
    for event in events:
        if isinstance(event, Message) and event.role != "assistant" and has_begun:
            return
        if isinstance(event, Call) and not event.inherited:
            has_begun = True
            if site.resolve(event.cwd or ".") == site.project:  # below it may be another checkout
                event.branch = branch
            if may_switch(event):
                return


def name_in_index(rollout: str) -> str:
    """The latest name of the rollout's thread, from the index above the rollouts. Else empty."""
    for folder in Path(rollout).absolute().parents:
        index = str(folder.parent / INDEX)
        if folder.name in HISTORY_FOLDERS and os.path.isfile(index):
            return _names(index, stamp(index)).get(thread_named(rollout), "")
    return ""


@lru_cache(maxsize=1)
def _names(index: str, version: Stamp) -> dict[str, str]:
    """The names in an index, by thread id. `version` is only the cache's key."""
    try:
        lines = records(read_settled(index), lambda record: "thread_name" in record, [])
    except (CurtError, OSError):
        return {}
    return {text_of(line.get("id")): text_of(line.get("thread_name")) for _, line in lines}
