from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from curt.report.wording import count, short_ids
from curt_cli.terminal import Cell, badge, block, line, table, width, wrap

if TYPE_CHECKING:
    from curt.redaction.redactor import Redaction
    from curt.setup.doctor.findings import SetupFinding
    from curt.store.scrub import Scrubbed
    from curt.store.verify import Verified


def draw_verified(reports: Sequence["Verified"]) -> Iterator[Text]:
    short = short_ids(each.session for each in reports)
    digits = 64 if width() >= 100 else 32  # `--expect` takes the start of a head
    rows: Iterator[list[Cell]] = (
        [
            badge(each.status),
            line(short[each.session], "cyan"),
            f"{each.events:,}",
            each.head[:digits],
        ]
        for each in reports
    )
    lines = table(["Status", "Session", "Events", "Head"], rows, right={2}, fit=False)
    yield from [next(lines)] if reports else []
    for report in reports:
        yield next(lines)
        lost = [f"{count(report.lost, 'event')} lost"] if report.lost else []
        for detail in (
            *[report.path] * bool(report.damage),
            *report.damage,
            *lost,
            *report.history,
        ):
            yield from wrap(line(detail), 2)
    if len(reports) > 1:
        tally = Counter(each.status for each in reports)
        yield Text(
            ", ".join(f"{n:,} {status}" for status, n in sorted(tally.items())) + ".", "bold"
        )


def draw_scrubbed(done: Sequence["Scrubbed"]) -> Iterator[Text]:
    changed = [each for each in done if each.events or each.discarded]
    for each in changed:
        aside = f"; deleted {count(each.discarded, 'file')} of set-aside bytes" * bool(
            each.discarded
        )
        yield line(
            f"{each.path}: {count(each.secrets, 'secret')} in {count(each.events, 'event')}{aside}"
        )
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
        yield from wrap(line(f"fix: {each.fix}", "bold"), 9) if each.fix else ()
    problems = sum(each.status == "problem" for each in findings)
    yield from (
        Text(),
        Text(f"{count(problems, 'problem') if problems else 'No problems'}.", "bold"),
    )
