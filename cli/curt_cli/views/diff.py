"""`curt diff` in a terminal."""

from collections.abc import Iterator

from rich.text import Text

from curt.differ.diff import Change, Diff, FieldChange
from curt.report import session_diff
from curt.report.wording import plain, safe
from curt_cli.terminal import clip, line, table, width, wrap
from curt_cli.views.summary import draw_point

_MARKS = {"removed": ("-", "red"), "added": ("+", "green"), "changed": ("~", "yellow")}
# As `git diff --word-diff` marks them, so that they show without colour too.
_WORDS = {"same": ("{}", ""), "removed": ("[-{}-]", "red"), "added": ("{{+{}+}}", "green")}
_LINES_PER_FIELD = 4


def draw_diff(report: Diff) -> Iterator[Text]:
    """The two sessions' results and totals, and then the calls that differ."""
    for title, lines in session_diff.results(report):
        for at, (side, point) in enumerate(lines):
            label = Text.assemble((f"{'' if at else title:9}", "bold"), (f"{side:5}", "cyan"))
            yield draw_point(label, point)
    labels, of_a, of_b = zip(*session_diff.figures(report), strict=True)
    rows = [["a", *of_a, report.a.session], ["b", *of_b, report.b.session]]
    yield from (Text(), *table(["", *labels, "Session"], rows, right=range(1, len(labels) + 1)))
    yield from (
        Text(),
        Text(session_diff.headline(report), "bold green" if report.same else "bold"),
    )
    if not report.same:
        yield from (Text(session_diff.first_difference(report)), Text())
    digits = len(str(max(report.a.calls, report.b.calls)))
    columns = width()
    for change in report.changes:
        yield from _change(change, digits, columns)


def _change(change: Change, digits: int, columns: int) -> Iterator[Text]:
    mark, style = _MARKS[change.kind]
    sides = (f"{side}#{n}" if n else "" for side, n in (("a", change.a), ("b", change.b)))
    prefix = f"{mark} {' '.join(side.ljust(digits + 2) for side in sides)}  "
    outcomes = session_diff.outcomes(change)
    ending = "" if outcomes == "ok" else f"  ({outcomes})"
    head = line(f"{prefix}{change.tool} {change.target[:500]}")  # joining Texts is slow
    head.stylize(style, 0, len(prefix))
    head.stylize("bold", len(prefix), len(prefix) + len(change.tool))
    yield clip(head, max(columns - len(ending), 20)).append(ending, "dim")
    room = max(columns - len(prefix), 20)
    details = {name: _field(field) for name, field in change.fields.items() if name != "outcome"}
    details |= {label: line(error, "red") for label, error in session_diff.errors(change)}
    for name, detail in details.items():
        text = Text.assemble(line(f"{name}: ", "dim"), detail)
        yield from wrap(clip(text, room * _LINES_PER_FIELD), len(prefix))


def _field(field: FieldChange) -> Text:
    before, after = ("(none)" if side is None else plain(side) for side in (field.a, field.b))
    if len(before + after) < 50 and not (" " in before and " " in after):
        return Text.assemble(line(before, "red"), " → ", line(after, "green"))
    marked = Text()
    for kind, text in session_diff.pieces(field):
        form, style = _WORDS[kind]
        shown = text if len(text) < 200 else f"{text[:120]}…{text[-40:]}"
        marked.append(form.format(safe(shown).replace("\n", "⏎")), style)
    return marked
