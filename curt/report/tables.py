"""A replay's tables as values: the rules that changed, the causes of prompts, and the tallies.

The terminal, Markdown and HTML each have one printer for a `Table`. Cells hold raw text, which
the printer escapes.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from curt.replayer.replay import PromptTally, Replay, RuleChange, RuleTally
from curt.report.wording import count

_MOST_CAUSES = 12
_MOST_CHANGED_CAUSES = 6

ColumnKind = Literal[
    # curt's own words
    "word",
    "phrase",
    "figure",
    # text from a policy or a recording, which is untrusted
    "name",
    "place",
    "example",
]


class Column(NamedTuple):
    heading: str
    kind: ColumnKind


class Cell(NamedTuple):
    text: str
    tone: str = ""  # what it means, such as `denied`, for a printer that has colours
    details: Sequence[tuple[str, str]] = ()  # lines beneath it: curt's words, then untrusted text
    filter: tuple[str, str] | None = None  # the name and value of the page's filter for its calls


class Table(NamedTuple):
    columns: list[Column]
    rows: list[list[Cell]]
    note: str = ""  # says what the rows leave out


def changes(changed: Sequence[RuleChange], limit: int | None = None) -> Table:
    """The rules that differ from the other policy's, and their effect on the sessions."""
    columns = [
        Column("Change", "word"),
        Column("Rule", "name"),
        Column("At", "place"),
        Column("In these sessions", "phrase"),
    ]
    rows = [
        [
            Cell(change.change),
            Cell(change.text, details=_how_it_changed(change), filter=_filter_for(change)),
            Cell(change.at),
            Cell(_effect(change), "loosened" if change.loosened else ""),
        ]
        for change in changed[:limit]
    ]
    left_out = len(changed) - len(rows)
    return Table(columns, rows, f"And {left_out:,} more." if left_out else "")


def _filter_for(change: RuleChange) -> tuple[str, str] | None:
    return ("change", change.rule) if change.loosened or change.tightened else None


def _how_it_changed(change: RuleChange) -> list[tuple[str, str]]:
    details = []
    if change.was:
        details.append(("was", change.was))
    if change.maps:
        details.append(("through the maps of", ", ".join(change.maps)))
    return details


def _effect(change: RuleChange) -> str:
    shifts = {"loosened": change.loosened, "tightened": change.tightened}
    if any(shifts.values()):
        return ", ".join(f"{word} {number:,}" for word, number in shifts.items() if number)
    if change.rule == "rewrite":
        return "may change what any rule sees"
    if change.matched:
        return f"changed none of {count(change.matched, 'verdict')}"
    return "never reached"


def causes(prompts: PromptTally) -> Table:
    """The commonest causes of prompts and, against another policy, those that changed most."""
    is_compared = prompts.was is not None
    changed = [cause for cause in prompts.causes if is_compared and cause.now != cause.was]
    changed.sort(key=lambda cause: -abs(cause.now - cause.was))
    changed = changed[:_MOST_CHANGED_CAUSES]
    commonest = prompts.causes[: _MOST_CAUSES - len(changed)]
    listed = {cause.cause for cause in (*changed, *commonest)}

    headings = ["Prompts", "Before"] if is_compared else ["Prompts"]
    columns = [Column(heading, "figure") for heading in headings]
    columns += [Column("Cause", "name"), Column("For example", "example")]
    rows = []
    for cause in prompts.causes:
        if cause.cause in listed:
            numbers = [cause.now, cause.was] if is_compared else [cause.now]
            label = f"{cause.cause} ({cause.at})" if cause.at else cause.cause
            row = [Cell(f"{number:,}") for number in numbers]
            rows.append([*row, Cell(label, filter=("cause", cause.cause)), Cell(cause.example)])

    others = [cause.now for cause in prompts.causes if cause.now and cause.cause not in listed]
    note = f"And {count(sum(others), 'prompt')} of {count(len(others), 'other cause')}."
    return Table(columns, rows, note if others else "")


def tally_fields(report: Replay) -> list[str]:
    """The counts of a `RuleTally` that apply. Only a client's rules can allow a call."""
    fields = ["matched", "denied", "asked", "warned"]
    return [*fields, "allowed"] if report.prompts else fields


def tallies(rules: Sequence[RuleTally], fields: Sequence[str]) -> Table:
    """A row for each rule, with the counts that `fields` names."""
    columns = [Column("Rule", "name"), Column("At", "place")]
    columns += [Column(field.capitalize(), "figure") for field in fields]
    rows = []
    for rule in rules:
        row = [Cell(rule.text, filter=("rule", rule.rule)), Cell(rule.at)]
        for field in fields:
            number = getattr(rule, field)
            row.append(Cell(f"{number:,}", field if number else "zero"))
        rows.append(row)
    return Table(columns, rows)
