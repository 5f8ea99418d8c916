"""The chosen sessions and their alerts, as batches of spans."""

from collections.abc import Iterator
from typing import IO

from curt.auditor import audits, database
from curt.auditor.alerts import Alert
from curt.otlp import variables, wire
from curt.otlp.spans import Trace
from curt.sources.selection import Report, Selection
from curt.support.workers import Workers


class Export:
    """Runs the audits at once. `batches` then reads one session at a time."""

    def __init__(
        self, selection: Selection, with_content: bool, report: Report, workers: Workers
    ) -> None:
        self._selection = selection
        self._with_content = with_content
        self._resource = variables.resource()
        self._alerts: dict[str, list[Alert]] = {}
        chosen = [audit for audit in audits.choose([], []) if audit.what]
        with database.tables_of(selection, audits.tables_for(chosen), report, workers) as tables:
            found = audits.run_audits(tables, chosen)
        self.sessions = found.sessions
        for alert in found.alerts:
            self._alerts.setdefault(alert.session, []).append(alert)

    def batches(self) -> Iterator[wire.Batch]:
        return wire.batches(self._spans(), self._resource)

    def write(self, file: IO[bytes]) -> None:
        """A request on each line, as in the files of OpenTelemetry's Collector."""
        for batch in self.batches():
            file.write(batch.body + b"\n")

    def _spans(self) -> Iterator[wire.Span]:
        # The audits have already reported whatever cannot be read.
        for session in self._selection.sessions(lambda problem: None):
            redactor = self._selection.store.read_only_redactor(even_if_off=True)
            trace = Trace(session, redactor, self._with_content)
            yield from trace.spans(self._alerts.get(session.id, []))
