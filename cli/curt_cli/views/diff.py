from collections.abc import Iterator

from rich.text import Text

from curt.codec import to_json
from curt.jobs.diff import Change, Diff
from curt.session import Session
from curt_cli.terminal import clip, count, line

_MARKS = {"removed": ("-", "red"), "added": ("+", "green"), "changed": ("~", "yellow")}


def draw_diff(report: Diff, a: Session, b: Session) -> Iterator[Text]:
    summary = report.summary
    if report.same:
        yield Text(
            f"No difference: both made the same {count(summary.equal, 'call')}.", "bold green"
        )
        return
    yield Text(
        f"{summary.changed} changed, {summary.added} added, {summary.removed} removed,"
        f" {summary.equal} the same.",
        "bold",
    )
    for side, session in (("a", a), ("b", b)):
        yield clip(line(f"{side}: {session.path}, {count(len(session.calls), 'call')}", "dim"))
    yield Text()
    digits = len(str(max(len(a.calls), len(b.calls))))
    for change in report.changes:
        yield from _change(change, digits)


def _change(change: Change, digits: int) -> Iterator[Text]:
    mark, style = _MARKS[change.kind]
    sides = (f"{side}#{n}" if n else "" for side, n in (("a", change.a), ("b", change.b)))
    prefix = f"{mark} {' '.join(side.ljust(digits + 2) for side in sides)}  "
    yield clip(
        Text.assemble((prefix, style), line(change.tool, "bold"), " ", line(change.target[:500]))
    )
    indent = " " * len(prefix)
    for name, field in change.fields.items():
        before, after = line(_shown(field.a), "red"), line(_shown(field.b), "green")
        if len(before) + len(after) < 50:
            yield Text.assemble(indent, line(f"{name}: ", "dim"), before, " → ", after)
        else:
            yield Text.assemble(indent, line(f"{name}:", "dim"))
            yield clip(Text.assemble(indent, ("  - ", "red"), before))
            yield clip(Text.assemble(indent, ("  + ", "green"), after))


def _shown(value: object) -> str:
    return "(none)" if value is None else value if isinstance(value, str) else to_json(value)
