"""The HTML pages. Each is one self-contained file, unless its `frame` says otherwise.

Jinja escapes every value, and the Content Security Policy allows only curt's own style and script.
"""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from msgspec.structs import asdict

from curt.analysis.session import analyse
from curt.auditor.summary import SessionSummary, summary_of
from curt.differ.diff import Diff
from curt.model.events import STRICTNESS
from curt.model.session import Session
from curt.replayer.replay import Replay, RuleChange, RuleTally
from curt.report import chapters, findings, replies, session_diff, tables, verdicts, wording
from curt.report import summary as summaries
from curt.report.chapters import Chapter
from curt.report.entries import KINDS, changed_entries
from curt.report.frame import ONE_FILE, PageFrame, address, anchor
from curt.report.wording import short_ids
from curt.store.acknowledgements import Acknowledgements
from curt.support.codec import hash_bytes

if TYPE_CHECKING:
    from curt.auditor.audits import AuditReport
    from curt.auditor.history import ChangedPath, HistoryEntry
    from curt.report.listing import Listing
_FOLDER = Path(__file__).parent
_ASSETS = {
    "page.css": "theme layout filters timeline net tables viewer",
    "page.js": "theme search filters strip address tuning live page",
}
_ONLY_SERVED = ("viewer", "tuning", "live")


def show(session: Session, acks: Acknowledgements | None = None) -> str:
    session = analyse(session)
    return story(chapters.recorded(session), summary_of(session, acks=acks), {}, ONE_FILE)


def story(
    chapter: Chapter, summary: SessionSummary | None, totals: Mapping[str, int], frame: PageFrame
) -> str:
    """A session's page. Where the chapter is only a part, `totals` count the kinds in the whole."""
    if summary:
        chapters.note_alerts(chapter, summary)
        found = {"alert": summary.alerts, "acknowledged": summary.acknowledged}
        totals = {**totals, **{kind: sum(bool(a.n) for a in own) for kind, own in found.items()}}
    return _render(
        "show.html", frame, chapter=chapter, summary=summary, totals=totals, is_story=True
    )


def call(session: Session, n: int) -> str:
    return _render("call.html", ONE_FILE, chapter=chapters.one_call(session, n), n=n)


def replay(
    report: Replay, parts: Sequence[Chapter], frame: PageFrame = ONE_FILE, mistake: str = ""
) -> str:
    """A replay's page. `mistake` is why the latest version of the policy is not the one shown."""
    bands = {"": _strictest_first(parts)}
    if report.changes is not None:
        bands = {
            shift: _strictest_first(chapters.with_shift(shift, part) for part in parts)
            for shift in (*verdicts.SHIFTS, "")
        }
    entries = [entry for chapter in parts for entry in chapter.entries]
    listed_filters = {("rule", entry.rule) for entry in entries}
    listed_filters |= {("cause", entry.cause) for entry in entries}
    listed_filters |= {("change", rule) for entry in entries for rule in entry.changes}
    rules = [*report.rules, *_unlisted_rules(report)]
    rules.sort(key=lambda rule: (_hits(rule), rule.matched), reverse=True)
    fields = tables.tally_fields(report)
    counted = [*STRICTNESS, "unsure", *(verdicts.SHIFTS if report.changes is not None else ())]
    return _render(
        "replay.html",
        frame,
        report=report,
        bands={shift: listed for shift, listed in bands.items() if listed},
        mistake=mistake,
        changes=tables.changes(sorted(report.changes or (), key=_effect, reverse=True)),
        causes=report.prompts and tables.causes(report.prompts),
        deciding=tables.tallies([rule for rule in rules if _hits(rule)], fields),
        idle=tables.tallies([rule for rule in rules if not _hits(rule)], fields),
        listed_filters=listed_filters,
        totals={kind: getattr(report.summary, kind) for kind in counted},
    )


def diff(
    report: Diff, a: Session, b: Session, frame: PageFrame = ONE_FILE, shown: slice = slice(None)
) -> str:
    entries = changed_entries(report.changes[shown], a, b)
    totals = asdict(report.summary)
    titles = (a.title, b.title)
    return _render("diff.html", frame, report=report, entries=entries, titles=titles, totals=totals)


def audit(
    report: "AuditReport",
    excerpts: Iterable[Chapter] = (),
    frame: PageFrame = ONE_FILE,
    shown: slice = findings.ROWS_IN_ONE_FILE,
) -> str:
    """The audit's page. In a self-contained file, findings link to calls in the `excerpts`."""
    by_session = {chapter.info.id: chapter for chapter in excerpts}
    held = {
        (id, entry.n)
        for id, chapter in by_session.items()
        for entry in chapter.entries
        if entry.form == "call"
    }
    return _render(
        "audit.html",
        frame,
        report=report,
        excerpts=by_session.values(),
        held=held,
        shown=shown,
        around=chapters.AROUND,
        findings=findings,
        short=short_ids(findings.sessions_named(report)),
    )


def sessions(listing: "Listing", frame: PageFrame) -> str:
    return _render("sessions.html", frame, listing=listing)


def changed_files(files: Sequence["ChangedPath"], total: int, name: str, frame: PageFrame) -> str:
    return _render("files.html", frame, files=files, total=total, name=name)


def history(
    path: str,
    changes: Sequence["HistoryEntry"],
    shown: Sequence[Chapter],
    frame: PageFrame,
    exactly_of: str,
) -> str:
    """A path's history. `exactly_of` names a session if it is kept to that one's project."""
    return _render(
        "history.html",
        frame,
        path=path,
        exactly_of=exactly_of,
        chapters=shown,
        calls=len({(change.session, change.n) for change in changes}),
        sessions=len({change.session for change in changes}),
    )


def notice(title: str, text: str, frame: PageFrame) -> str:
    return _render("notice.html", frame, title=title, text=text)


def _unlisted_rules(report: Replay) -> Iterator[RuleTally]:
    """Tallies for the verdicts that no line of the policy gave, such as protect-curt's."""
    listed = {rule.rule for rule in report.rules}
    decided = Counter((c.rule, c.now) for c in report.calls if c.rule and c.rule not in listed)
    for rule in dict.fromkeys(rule for rule, _ in decided):
        denied, asked, warned = (decided[rule, decision] for decision in ("deny", "ask", "warn"))
        yield RuleTally(rule, "", rule, denied + asked + warned, denied, asked, warned)


def _hits(rule: RuleTally) -> int:
    return rule.denied + rule.asked + rule.warned + rule.allowed


def _effect(change: RuleChange) -> tuple[int, int]:
    return change.loosened + change.tightened, change.matched


def _strictest_first(parts: Iterable[Chapter]) -> list[Chapter]:
    return sorted((part for part in parts if part.entries), key=_strictness, reverse=True)


def _strictness(chapter: Chapter) -> int:
    return max(STRICTNESS[entry.decision or "allow"] for entry in chapter.entries)


def _render(template: str, frame: PageFrame, **values: Any) -> str:
    return _environment().get_template(template).render(frame=frame, **values)


@cache
def assets(is_served: bool = False) -> dict[str, str]:
    """The text of `page.css` and `page.js`, each joined from its parts."""
    return {
        name: "\n".join(
            (_FOLDER / "static" / part).with_suffix(Path(name).suffix).read_text("utf-8")
            for part in parts.split()
            if is_served or part not in _ONLY_SERVED
        )
        for name, parts in _ASSETS.items()
    }


def _csp_source(text: str) -> str:
    """The Content Security Policy source that allows this inline text."""
    return f"'sha256-{b64encode(hash_bytes(text.encode())).decode()}'"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.safe(value, keep_tabs=True) if type(value) is str else value,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.filters["markdown"] = replies.as_html
    environment.globals |= {
        "assets": assets(),
        "sources": {name: _csp_source(text) for name, text in assets().items()},
        "address": address,
        "anchor": anchor,
        "labels": KINDS,
        "words": wording,
        "verdicts": verdicts,
        "session_diff": session_diff,
        "summaries": summaries,
    }
    return environment
