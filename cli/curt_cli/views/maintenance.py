"""The reports of the commands that fill, check and clean the store."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from curt.model.profiles import PROFILES
from curt.report.wording import count, short_ids
from curt_cli.terminal import Cell, badge, block, line, table, width, wrap

if TYPE_CHECKING:
    from curt.redaction.redactor import Redaction
    from curt.setup.doctor.findings import SetupFinding
    from curt.sources.importing import ImportReport
    from curt.store.scrub import Scrubbed
    from curt.store.store import Store
    from curt.store.verify import Verified


def draw_verified(reports: Sequence["Verified"]) -> Iterator[Text]:
    if not reports:
        return
    short = short_ids(each.session for each in reports)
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
        tally = sorted(Counter(each.status for each in reports).items())
        yield Text(", ".join(f"{n:,} {status}" for status, n in tally) + ".", "bold")


def draw_scrubbed(done: Sequence["Scrubbed"]) -> Iterator[Text]:
    changed = [each for each in done if each.events or each.discarded]
    for each in changed:
        text = f"{each.path}: {count(each.secrets, 'secret')} in {count(each.events, 'event')}"
        if each.discarded:
            text += f"; deleted {count(each.discarded, 'file')} of set-aside bytes"
        yield line(text)
    yield Text(f"Changed {len(changed):,} of {count(len(done), 'session')}.", "bold")
    if changed:
        yield Text(
            "Their heads are new. The agents' own transcripts and your backups are untouched."
        )


def draw_redaction(settings: "Redaction") -> Iterator[Text]:
    yield Text("Secrets are redacted." if settings.enabled else "Redaction is off.")
    yield Text("Outputs are kept." if settings.outputs else "Outputs are not kept.")
    yield from (line(f"Pattern: {each}") for each in settings.patterns)


def draw_findings(findings: Sequence["SetupFinding"]) -> Iterator[Text]:
    for each in findings:
        first, *rest = block(each.message)
        yield Text.assemble(badge(each.status), " " * (9 - len(each.status)), first)
        yield from (Text(" " * 9) + more for more in rest)
        if each.fix:
            yield from wrap(line(f"fix: {each.fix}", "bold"), 9)
    problems = sum(each.status == "problem" for each in findings)
    yield Text()
    yield Text(f"{count(problems, 'problem')}." if problems else "No problems.", "bold")


def draw_import(report: "ImportReport", store: "Store", has_paths: bool) -> Iterator[Text]:
    if not report.files:
        folders = " or ".join(f"~/{profile.folder}" for profile in PROFILES.values())
        variables = " and ".join(filter(None, (p.folder_variable for p in PROFILES.values())))
        usual = f"in {folders}, or where {variables} point"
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
