"""Self-contained HTML pages.

Jinja escapes every value, and the Content Security Policy allows only the page's own script.
"""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from functools import cache
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from curt.differ.diff import Change, Diff
from curt.model.session import Session
from curt.model.summary import summarise
from curt.replayer.replay import Replay
from curt.report import comparison, entries, prompts, stops, verdicts, wording
from curt.report.entries import Block, Chapter, Entry
from curt.support.codec import hash_bytes

if TYPE_CHECKING:
    from curt.auditor.audits import AuditReport, AuditResult

_TEMPLATES = Path(__file__).with_name("templates")
_DECISIONS = ("deny", "ask", "warn", "unsure", "allow", "none")  # the most urgent first
_KINDS = (*_DECISIONS, "changed", "added", "removed", "message")
_MAX_BARS = 15


class Bar(NamedTuple):
    label: str
    value: float
    percent: float


def show(session: Session) -> str:
    chapters = [entries.recorded(session)]
    return _timeline("show.html", chapters, session=session, info=summarise(session))


def replay(report: Replay, chapters: Sequence[Chapter]) -> str:
    def urgency(chapter: Chapter) -> int:
        return min(_KINDS.index(entry.kind) for entry in chapter.entries)

    listed = sorted((each for each in chapters if each.entries), key=urgency)
    causes = report.prompts and prompts.table(report.prompts)
    return _timeline("replay.html", listed, report=report, causes=causes)


def diff(report: Diff, a: Session, b: Session) -> str:
    changes = [_changed(change, a, b) for change in report.changes]
    return _timeline("diff.html", [Chapter("", "", changes)] if changes else [], report=report)


def audit(report: "AuditReport") -> str:
    return _render("audit.html", report=report, bars=_bars)


def _changed(change: Change, a: Session, b: Session) -> Entry:
    session, n = (b, change.b) if change.b else (a, change.a or 0)
    entry = entries.entry_of(session.calls[n - 1], session)
    entry.kind = change.kind
    entry.target = change.target[:300]
    entry.number = " ".join(f"{side}#{n}" for side, n in (("a", change.a), ("b", change.b)) if n)
    if change.fields:
        entry.remarks = [f"Differs in {', '.join(change.fields)}."]
        entry.blocks = [
            Block(name, [*comparison.pieces(field, context=300)])
            for name, field in change.fields.items()
        ]
    return entry


def _bars(result: "AuditResult") -> list[Bar]:
    if not result.chart:
        return []
    label, value = result.chart
    pairs = [
        (wording.plain(row[label]), float(row[value]))
        for row in result.rows[:_MAX_BARS]
        if isinstance(row[value], Number)
    ]
    top = max((amount for _, amount in pairs), default=0)
    return [Bar(name, amount, max(100 * amount / top, 0)) for name, amount in pairs if top > 0]


def _timeline(template: str, chapters: Sequence[Chapter], **values: Any) -> str:
    listed = [entry for chapter in chapters for entry in chapter.entries]
    kinds = Counter(entry.kind for entry in listed)
    return _render(
        template,
        chapters=chapters,
        kinds={kind: kinds[kind] for kind in _KINDS if kinds[kind]},
        tools=sorted({entry.tool for entry in listed if entry.number}),
        outcomes=sorted({entry.outcome for entry in listed if entry.number}),
        **values,
    )


def _render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.safe(value, keep_tabs=True) if type(value) is str else value,
    )
    script = (_TEMPLATES / "page.js").read_text("utf-8")
    environment.globals |= {
        "style": Markup((_TEMPLATES / "page.css").read_text("utf-8")),
        "script": Markup(script),
        "script_hash": b64encode(hash_bytes(script.encode())).decode(),
        "words": wording,
        "verdicts": verdicts,
        "stops": stops,
        "comparison": comparison,
    }
    return environment
