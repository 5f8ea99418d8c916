"""The audit's page."""

from functools import partial

from curt.auditor import audits
from curt.auditor.audits import AuditReport
from curt.report import pages
from curt.viewer.library import Library, Shelf
from curt.viewer.memory import Recent
from curt.viewer.paging import Paging
from curt.viewer.visit import Page, Visit, placeholder

_PAGING = Paging("In each list, rows", 100)


class AuditPage:
    def __init__(self) -> None:
        self._reports = Recent[AuditReport]()

    def __call__(self, visit: Visit) -> Page:
        shelf = visit.shelf()
        if not shelf or (visit.would_wait(shelf) and shelf.edition not in self._reports):
            return placeholder("Auditing")
        report = self._reports.get(shelf.edition, partial(_audit, visit.library, shelf))
        tables = (each.rows for each in report.audits if not each.what)
        longest = max(len(report.alerts), *map(len, tables))
        part = _PAGING.asked(visit.query, longest)
        return Page(
            shelf.edition,
            lambda frame: pages.audit(report, frame=frame, shown=part.rows),
            _PAGING.pager(part, longest, "audit", {}),
            shelf.problems,
        )


def _audit(library: Library, shelf: Shelf) -> AuditReport:
    chosen = audits.choose([], [])
    with library.tables(audits.tables_for(chosen), shelf) as connection:
        return audits.run_audits(connection, chosen)
