"""The page that compares two sessions."""

from functools import partial

from curt.analysis.session import analyse
from curt.differ.diff import Diff, diff
from curt.report import pages
from curt.viewer.memory import Recent
from curt.viewer.paging import Paging
from curt.viewer.visit import Page, Visit, placeholder

_PAGING = Paging("Differences", 200)
_CALLS_COMPARED_AT_ONCE = 1000


class DiffPage:
    def __init__(self) -> None:
        self._reports = Recent[Diff]()

    def __call__(self, visit: Visit) -> Page:
        a, a_stamp = visit.library.session(visit.query.get("a", ""))
        b, b_stamp = visit.library.session(visit.query.get("b", ""))
        a, b = analyse(a), analyse(b)
        basis = (a.id, a_stamp, b.id, b_stamp)
        is_long = len(a.calls) + len(b.calls) > _CALLS_COMPARED_AT_ONCE
        if is_long and not visit.can_wait and basis not in self._reports:
            return placeholder("Comparing")
        report = self._reports.get(basis, partial(diff, a, b))
        part = _PAGING.asked(visit.query, len(report.changes))
        return Page(
            basis,
            lambda frame: pages.diff(report, a, b, frame, shown=part.rows),
            _PAGING.pager(part, len(report.changes), "diff", {"a": a.id, "b": b.id}),
            [f"{side.path}: {problem}" for side in (a, b) for problem in side.problems],
        )
