"""The HTML pages. Each is one self-contained file, unless its `frame` says otherwise."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from curt.differ.diff import Diff
from curt.model.events import STRICTNESS
from curt.model.session import Session
from curt.replayer.replay import Replay, RuleTally
from curt.report import chapters, findings, prompts
from curt.report.changes import changed_entries
from curt.report.chapters import Chapter
from curt.report.entries import rule_label
from curt.report.frame import ONE_FILE, PageFrame
from curt.report.rendering import render
from curt.report.wording import short_ids
from curt.results.summary import SessionSummary, summary_of

if TYPE_CHECKING:
    from curt.auditor.audits import AuditReport


def show(session: Session, frame: PageFrame = ONE_FILE) -> str:
    return story(chapters.recorded(session), summary_of(session), frame)


def story(chapter: Chapter, summary: SessionSummary | None, frame: PageFrame = ONE_FILE) -> str:
    """A session's page, for a chapter that may be only a part of it."""
    return render("show.html", frame, chapter=chapter, summary=summary)


def call(session: Session, n: int, frame: PageFrame = ONE_FILE) -> str:
    return render("call.html", frame, chapter=chapters.one_call(session, n), n=n)


def fragment(chapter: Chapter, frame: PageFrame = ONE_FILE) -> str:
    """Only the rows, for the script's `mergeRows` to put in a page that is already open."""
    return render("fragment.html", frame, chapter=chapter)


def replay(report: Replay, parts: Sequence[Chapter], frame: PageFrame = ONE_FILE) -> str:
    listed = sorted((each for each in parts if each.entries), key=_strictness, reverse=True)
    rules = sorted(report.rules, key=lambda rule: (_hits(rule), rule.matched), reverse=True)
    return render(
        "replay.html",
        frame,
        report=report,
        chapters=listed,
        causes=report.prompts and prompts.table(report.prompts),
        deciding=[rule for rule in rules if _hits(rule)],
        idle=[rule for rule in rules if not _hits(rule)],
        listed_rules={entry.rule for chapter in listed for entry in chapter.entries},
        rule_label=rule_label,
        totals={kind: getattr(report.summary, kind) for kind in (*STRICTNESS, "unsure")},
    )


def diff(report: Diff, a: Session, b: Session, frame: PageFrame = ONE_FILE) -> str:
    entries = changed_entries(report, a, b)
    return render("diff.html", frame, report=report, entries=entries, titles=(a.title, b.title))


def audit(
    report: "AuditReport", excerpts: Iterable[Chapter] = (), frame: PageFrame = ONE_FILE
) -> str:
    """A finding opens its call in the `excerpts`, unless the frame's links lead elsewhere."""
    by_session = {each.info.id: each for each in excerpts}
    held = {
        (id, entry.n)
        for id, chapter in by_session.items()
        for entry in chapter.entries
        if entry.form == "call"
    }
    return render(
        "audit.html",
        frame,
        report=report,
        excerpts=by_session.values(),
        held=held,
        around=chapters.AROUND,
        findings=findings,
        short=short_ids(findings.sessions_named(report)),
    )


def _hits(rule: RuleTally) -> int:
    return rule.denied + rule.asked + rule.warned + rule.allowed


def _strictness(chapter: Chapter) -> int:
    return max(STRICTNESS[entry.decision or "allow"] for entry in chapter.entries)
