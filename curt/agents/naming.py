"""The name that a person gave a session, as an event."""

from curt.model.corrections import is_transcribed
from curt.model.events import Facts
from curt.model.session import Session


def add_name(session: Session, name: str) -> Session:
    """The name is dated at the session's start, so that a later one corrects it in the log."""
    has_main_agent = any(is_transcribed(event) and not event.subagent for event in session.events)
    if name.strip() and has_main_agent:
        session.events.insert(0, Facts(session.started, name=name.strip(), origin="transcript"))
    return session
