"""The reports of the commands that fill, check and clean the store."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from curt.agents.registry import agents_with
from curt.model.profiles import PROFILES
from curt.report.wording import count, short_ids
from curt_cli.terminal import Cell, badge, block, line, table, width, wrap

if TYPE_CHECKING:
    from curt.redaction.redactor import Redaction
    from curt.setup.doctor.findings import SetupFinding
    from curt.sources.importing import ImportReport
    from curt.store.scrub import Scrubbed, ScrubbedCopies
    from curt.store.store import Store
    from curt.store.verify import Verified


def draw_verified(reports: Sequence["Verified"]) -> Iterator[Text]:
    """The logs, and then the bundles that they came in, so that the verdict on those is last."""
    yield from _draw_verified_logs([report for report in reports if report.head or report.session])
    for bundle in reports:
        if not bundle.head and not bundle.session:
            yield Text.assemble("Bundle ", line(bundle.path, "bold"), ": ", badge(bundle.status))
            for detail in (*bundle.damage, *bundle.history):
                yield from wrap(line(detail), 2)


def _draw_verified_logs(reports: Sequence["Verified"]) -> Iterator[Text]:
    if not reports:
        return
    short = short_ids(log.session for log in reports)
    digits = 64 if width() >= 100 else 32  # `--expect` takes the start of a head
    rows: list[list[Cell]] = [
        [badge(log.status), line(short[log.session], "cyan"), f"{log.events:,}", log.head[:digits]]
        for log in reports
    ]
    header, *lines = table(["Status", "Session", "Events", "Head"], rows, right={2}, fit=False)
    yield header
    for report, row in zip(reports, lines, strict=True):
        yield row
        details = [report.path, *report.damage] if report.damage else []
        if report.lost:
            details.append(f"{count(report.lost, 'event')} lost")
        for detail in (*details, *report.history):
            yield from wrap(line(detail), 2)
    if len(reports) > 1:
        tally = sorted(Counter(log.status for log in reports).items())
        yield Text(", ".join(f"{n:,} {status}" for status, n in tally) + ".", "bold")


def draw_scrubbed(done: Sequence["Scrubbed"]) -> Iterator[Text]:
    changed = [log for log in done if log.events or log.discarded]
    for log in changed:
        text = f"{log.path}: {count(log.secrets, 'secret')} in {count(log.events, 'event')}"
        if log.discarded:
            text += f"; deleted {count(log.discarded, 'file')} of set-aside bytes"
        yield line(text)
    yield Text(f"Changed {len(changed):,} of {count(len(done), 'session')}.", "bold")
    if changed:
        yield Text(
            "Their heads are new. The agents' own transcripts and your backups are untouched."
        )


def copies_scrubbed(copies: "ScrubbedCopies") -> Iterator[str]:
    if copies.changed:
        yield f"Copies of files that were redacted again: {len(copies.changed):,}."
    if copies.deleted:
        yield f"Copies of files that were deleted: {len(copies.deleted):,}."


def copies_kept(settings: "Redaction") -> str:
    if not settings.keeps_copies:
        return "Copies of files are not kept."
    return (
        f"Copies of uncommitted files are kept for {count(settings.copy_days, 'day')}:"
        f" up to {settings.copy_file_mb:,} MiB each, and {settings.copy_total_mb:,} MiB in all."
    )


def draw_redaction(settings: "Redaction") -> Iterator[Text]:
    yield Text("Secrets are redacted." if settings.enabled else "Redaction is off.")
    yield Text("Outputs are kept." if settings.outputs else "Outputs are not kept.")
    yield Text(copies_kept(settings))
    yield from (line(f"Pattern: {pattern}") for pattern in settings.patterns)


def draw_findings(findings: Sequence["SetupFinding"]) -> Iterator[Text]:
    for finding in findings:
        first, *rest = block(finding.message)
        yield Text.assemble(badge(finding.status), " " * (9 - len(finding.status)), first)
        yield from (Text(" " * 9) + more for more in rest)
        if finding.fix:
            yield from wrap(line(f"fix: {finding.fix}", "bold"), 9)
    problems = sum(finding.status == "problem" for finding in findings)
    yield Text()
    yield Text(f"{count(problems, 'problem')}." if problems else "No problems.", "bold")


def draw_import(report: "ImportReport", store: "Store", has_paths: bool) -> Iterator[Text]:
    if not report.files:
        titles = ", ".join(PROFILES[agent].title for agent in agents_with("transcript"))
        usual = f"in the history of any of {titles}. Name its folder if it is elsewhere"
        yield Text(f"Found no sessions {'there' if has_paths else usual}.")
        return
    read = count(report.files, "file")
    read += f", {report.unchanged_files:,} unchanged" if report.unchanged_files else ""
    read += f", {report.failed:,} failed" if report.failed else ""
    if report.removed_sessions:
        left_out = count(report.removed_sessions, "session")
        yield Text(f"Left out {left_out} that `curt rm` deleted. Name a file to bring one back.")
    if not report.new_sessions and not report.updated_sessions:
        yield Text(f"Nothing {'was imported' if report.failed else 'new'} ({read}).")
        return
    sessions = count(report.new_sessions, "new session")
    sessions += f" and {report.updated_sessions:,} updated" if report.updated_sessions else ""
    yield Text(f"Imported {count(report.calls, 'call')}: {sessions} ({read}).", "bold")
    yield line(f"They are in {store.sessions}. Try `curt ls`.")
