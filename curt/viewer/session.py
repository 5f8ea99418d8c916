"""One session's page."""

import time

from curt.analysis.session import analyse
from curt.auditor.summary import summary_of
from curt.model.events import End
from curt.model.session import Session
from curt.report import chapters, pages
from curt.report.frame import PageFrame
from curt.viewer.paging import Paging
from curt.viewer.visit import Page, Visit

_PAGING = Paging("Calls", 200)
_CALLS_SUMMED_AT_ONCE = 500  # the summary and the nets take reading every command
_QUIET_MS = 5 * 60_000  # a client that is killed records no end


def session_page(visit: Visit) -> Page:
    session, stamp = visit.library.session(visit.query.get("id", ""))
    session = analyse(session)
    total = len(session.calls)
    at_end = "call" not in visit.query and _seems_running(session)
    part = _PAGING.asked(visit.query, total, total if at_end else visit.number("call"))
    numbers = range(1, total + 1)[part.rows] or range(1, 2)
    is_sketch = not visit.can_wait and total > _CALLS_SUMMED_AT_ONCE

    def draw(frame: PageFrame) -> str:
        chapter = chapters.recorded(session, numbers, with_nets=not is_sketch)
        summary = None if is_sketch else summary_of(session)
        return pages.story(chapter, summary, chapters.kinds_in(session), frame)

    pager = _PAGING.pager(part, total, "session", {"id": session.id})
    return Page(None if is_sketch else stamp, draw, pager)


def _seems_running(session: Session) -> bool:
    if time.time() * 1000 - session.ended >= _QUIET_MS:
        return False
    return not any(isinstance(e, End) and e.ts == session.ended for e in session.events)
