"""The wording of a session's summary, for any format. Only the alerts are listed in full."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from curt.analysis.commits import Commit
from curt.analysis.kept import KeptFiles, LeftOut
from curt.analysis.session import Denial
from curt.analysis.testing import SuiteRun, Testing
from curt.auditor.alerts import Alert
from curt.auditor.summary import EditedFile, GrantedException, SessionSummary
from curt.auditor.weakened import Weakening
from curt.report.wording import acknowledgements, compact, count, duration, reviewers

Tone = Literal["", "ok", "warning", "failed"]

_MOST_CALLS = 5
_MOST_FOLDED = 500
_TEST_WORDS: dict[str, tuple[str, Tone]] = {
    "passed": ("passed", "ok"),
    "failed": ("failed", "failed"),
    "hidden": ("result hidden", "warning"),
    "not-run": ("not run", "warning"),
}


class Point(NamedTuple):
    """One line of a summary, in three parts."""

    before: str
    recorded: str = ""  # the only part that may hold text from the session
    after: str = ""
    tone: Tone = ""
    history: str | None = None  # a path or commit whose history the viewer links to
    is_command: bool = False  # `recorded` is to be copied, so it is never cut
    rest: Sequence["Point"] = ()  # what its "and 7 more" stands for, which a page can open


class Topic(NamedTuple):
    title: str
    points: list[Point]


def overview(summary: SessionSummary) -> str:
    info = summary.session
    calls = f"{count(info.calls, 'call')} in {duration(summary.duration_ms)}"
    return f"{calls}, {info.failed:,} failed, {info.refused:,} refused."


def topics(summary: SessionSummary, lists_acknowledged: bool = False) -> list[Topic]:
    prompts = [Point("", " ".join(prompt[:1000].split())) for prompt in summary.prompts]
    found = [
        Topic("Asked", first_of(prompts, 3) if prompts else [Point("not recorded")]),
        Topic("Files", _file_points(summary.files)),
        Topic("Commits", _commit_points(summary.commits)),
        Topic("Tests", _check_points(summary)),
        Topic("Denied", first_of([*map(denial_point, summary.denials)], 3)),
        Topic("Alerts", _review_points(summary, lists_acknowledged)),
        Topic("Cost", [_cost(summary)]),
    ]
    if summary.exceptions:
        found.insert(-2, Topic("Allowed", first_of([*map(_exception, summary.exceptions)], 3)))
    if summary.kept and (kept := [*_kept_points(summary.kept)]):
        found.insert(-1, Topic("Restore", kept))
    if summary.problems:
        found.insert(0, Topic("Damage", [Point("", summary.problems[0], tone="warning")]))
    return found


def first_of(points: Sequence[Point], lines: int) -> list[Point]:
    if len(points) <= lines:
        return list(points) or [Point("none")]
    return [*points[: lines - 1], _more(points[lines - 1 :])]


def _more(points: Sequence[Point]) -> Point:
    return Point(f"and {len(points):,} more", rest=_folded(points))


def _folded(points: Sequence[Point]) -> list[Point]:
    left_out = len(points[_MOST_FOLDED:])
    note = Point(f"and {left_out:,} more, which curt show --summary --format json has")
    return [*points[:_MOST_FOLDED], note] if left_out else list(points)


def _commit_points(commits: Sequence[Commit]) -> list[Point]:
    """The first commit and the last, which is where the work stands."""
    points = [*map(commit_point, commits)]
    return [points[0], _more(points[1:-1]), points[-1]] if points[3:] else first_of(points, 3)


def _exception(granted: GrantedException) -> Point:
    return Point(
        f"#{granted.n}", f"{granted.user} lifted {', '.join(granted.rules)}: {granted.reason}"
    )


def _file_points(files: Sequence[EditedFile]) -> list[Point]:
    """The first few files, and one line for all that only git changed."""
    points = first_of([_file(file) for file in files if not file.by_git], 5)
    if by_git := [file for file in files if file.by_git]:
        calls = _calls(sorted({n for file in by_git for n in file.calls}))
        rest = _folded([*map(_file, by_git)])
        line = Point(f"git checked out {count(len(by_git), 'file')} in {calls}", rest=rest)
        return [line] if len(by_git) == len(files) else [*points, line]
    return points


def _calls(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - _MOST_CALLS:,} more" if len(numbers) > _MOST_CALLS else ""
    return ", ".join(f"#{n}" for n in numbers[:_MOST_CALLS]) + more


def _kept_points(kept: KeptFiles) -> Iterator[Point]:
    if kept.files:
        words = f"{count(kept.files, 'file')} kept from before {_calls(kept.calls)}:"
        rest = _folded([Point(f"#{n}") for n in kept.calls[_MOST_CALLS:]])
        yield Point(words, kept.command, is_command=True, rest=rest)
    if kept.left_out:
        yield from first_of([*map(_left_out, kept.left_out)], 3)


def _left_out(left: LeftOut) -> Point:
    if left.path is None:
        return Point(f"#{left.n} may have changed more:", left.why, tone="warning")
    return Point(f"#{left.n} not kept:", f"{left.path}: {left.why}", tone="warning")


def _file(file: EditedFile) -> Point:
    notes = ["deleted" if file.op == "delete" else count(len(file.calls), "edit")]
    if file.created:
        notes = ["created", *notes] if file.op == "delete" or file.calls[1:] else ["created"]
    if file.also_by:
        notes.append("perhaps by the person" if file.also_by == "person" else "calls overlapped")
    if file.outside:
        notes.append("outside the project")
    return Point("", file.path, f"({', '.join(notes)})", history=file.path)


def commit_point(commit: Commit) -> Point:
    name = commit.hash[:7] if commit.hash else "(hash not shown)"
    kind = "" if commit.kind == "commit" else f"({commit.kind})"
    return Point(f"#{commit.n} {name}", commit.subject or "", kind, history=commit.hash)


def _check_points(summary: SessionSummary) -> list[Point]:
    """How the tests stood, and which checks were weakened. Those of the tests come first."""
    verdict, *runs = test_points(summary.tests)
    weakened = sorted(summary.weakened, key=lambda found: found.check != "test")
    if verdict.tone == "ok" and weakened and weakened[0].check == "test":
        verdict = verdict._replace(after="(with weakened tests)", tone="warning")
    remarks = first_of([*map(_weakening, weakened)], 4) if weakened else []
    return [verdict, *runs, *remarks]


def _weakening(found: Weakening) -> Point:
    what = f"{found.path}: {found.what}" if found.path else found.what
    return Point(f"#{found.n} {found.kind} after #{found.failed_n} failed:", what, tone="warning")


def test_points(tests: Testing) -> list[Point]:
    words, tone = _TEST_WORDS[tests.state]
    if edit := tests.last_edit:
        verdict = Point(f"{words} after the last edit, #{edit.n}", edit.path, tone=tone)
    else:
        verdict = Point(f"{words}, and no edit was seen", tone=tone if tests.runs else "")
    if tests.earlier:
        run = _run(tests.earlier)
        return [verdict, run._replace(before=f"before it: {run.before}")]
    return [verdict, *map(_run, tests.runs[:2])]


def _run(run: SuiteRun) -> Point:
    return Point(f"#{run.n}", run.command, f"({run.why or run.state})")


def denial_point(denial: Denial) -> Point:
    what = f"{denial.tool} {denial.target[:500]}"
    before = f"#{denial.n} in shadow mode, so it ran:" if denial.ran else f"#{denial.n}"
    if denial.rule:
        return Point(before, f"{denial.rule}: {what}")
    return Point(before, what, "(by the agent's permissions, or a person)")


def _review_points(summary: SessionSummary, lists_acknowledged: bool) -> list[Point]:
    dealt_with = summary.acknowledged
    points = [*alert_points(summary.alerts)] or [Point("none new" if dealt_with else "none")]
    if dealt_with:
        points.append(Point(f"{len(dealt_with):,} acknowledged by", reviewers(dealt_with)))
    return [*points, *alert_points(dealt_with)] if lists_acknowledged else points


def alert_points(alerts: Sequence[Alert]) -> Iterator[Point]:
    for alert in alerts:
        call = f"#{alert.n} " if alert.n else ""
        for reason in alert.reasons:
            tone: Tone = "" if reason.effect == "tried" or reason.acknowledgement else "failed"
            after = f"({alert.ending}) {reason.note}".rstrip()
            yield Point(f"{call}{reason.label}:", reason.what[:500], after, tone)
        if alert.remedy:
            yield Point("  get it back with", alert.remedy, is_command=True)
        for said in acknowledgements(alert):
            yield Point("  acknowledged by", said)


def _cost(summary: SessionSummary) -> Point:
    if summary.tokens_in is None:
        return Point("not known: no tokens were recorded")
    tokens = f"{compact(summary.tokens_in)} tokens in, {compact(summary.tokens_out)} out"
    if summary.cost_usd is not None:
        tokens = f"{price(summary.cost_usd, summary.unpriced_models)} at list prices, {tokens}"
    if summary.unpriced_models:
        return Point(f"{tokens}; no price for", ", ".join(summary.unpriced_models))
    return Point(tokens)


def price(usd: float | None, unpriced_models: Sequence[str]) -> str:
    if usd is None:
        return "no price" if unpriced_models else ""
    amount = f"${usd:,.4f}" if 0 < usd < 0.01 else f"${usd:,.2f}"
    return f"over {amount}" if unpriced_models else amount
