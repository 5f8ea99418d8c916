"""What a rollout says of git. It says it once, in its first line."""

from collections.abc import Iterable

from curt.agents.branches import may_switch
from curt.model.events import Activity, Call, Facts, Message
from curt.model.session import Session
from curt.model.site import Site
from curt.support.checkouts import repo_name
from curt.support.codec import Json, object_of, text_of


def add_facts(session: Session, meta: Json) -> Session:
    """The session, with the facts in its rollout's `session_meta`."""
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
    """Give calls the branch, until one may have switched it or the person has had time to."""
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
