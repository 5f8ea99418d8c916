"""One session's page."""

from curt.report import chapters, pages
from curt.report.frame import PageFrame
from curt.results.summary import summary_of
from curt.viewer.paging import Paging
from curt.viewer.visit import Page, Visit

_PAGING = Paging("Calls", 200)
_CALLS_SUMMED_AT_ONCE = 500  # the summary and the nets take reading every command


def session_page(visit: Visit) -> Page:
    session, stamp = visit.library.session(visit.query.get("id", ""))
    total = len(session.calls)
    part = _PAGING.asked(visit.query, total, visit.number("call"))
    numbers = range(1, total + 1)[part.rows] or range(1, 2)
    is_sketch = not visit.can_wait and total > _CALLS_SUMMED_AT_ONCE

    def draw(frame: PageFrame) -> str:
        chapter = chapters.recorded(session, numbers, with_nets=not is_sketch)
        summary = None if is_sketch else summary_of(session)
        return pages.story(chapter, summary, chapters.kinds_in(session), frame)

    pager = _PAGING.pager(part, total, "session", {"id": session.id})
    return Page(None if is_sketch else stamp, draw, pager)
