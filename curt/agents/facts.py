"""Help with the facts that every agent's transcripts give: a session's name, and its branch."""

import re

from curt.model.calls import Run, Wait
from curt.model.corrections import is_transcribed
from curt.model.events import Call, Facts
from curt.model.profiles import decode
from curt.model.session import Session
from curt.support.codec import to_json

_SWITCHING = re.compile(
    r"\b(?:checkout|switch|rebase|bisect|symbolic-ref|branch -[mM]|stash branch)\b"
)


def add_name(session: Session, name: str) -> Session:
    """Add the name that a person gave the session, as its first event.

    It is dated at the session's start, so that a later name corrects it in the log.
    """
    has_main_agent = any(is_transcribed(event) and not event.subagent for event in session.events)
    if name.strip() and has_main_agent:
        session.events.insert(0, Facts(session.started, name=name.strip(), origin="transcript"))
    return session


def may_switch(call: Call) -> bool:
    """Whether a call may check out another branch, so that a transcript's branch is out of date.

    A false alarm only leaves a branch unknown.
    """
    runs_commands = isinstance(decode(call.tool, None), Run | Wait)  # it may type into a shell
    return runs_commands and bool(_SWITCHING.search(to_json(call.input).replace("\\n", " ")))
