from collections.abc import Iterator
from itertools import groupby

from rich.text import Text

from curt.policy.comparison.compare import Comparison, Difference
from curt.policy.comparison.examples import Example
from curt.report.wording import count
from curt.support.codec import to_json
from curt_cli.terminal import badge, call_label, line, table, wrap

_LONGEST_ROUND = 4  # of calls that are shown once, if they repeat
_MOST_ROWS = 12


def draw_comparison(report: Comparison) -> Iterator[Text]:
    yield _headline(report)
    for difference in report.looser:
        yield from _draw_difference(Text("looser", "bold red"), difference)
    for difference in report.stricter:
        yield from _draw_difference(Text("stricter", "bold green"), difference)
    for each in report.unchecked:
        yield from (Text(), _title(Text("unchecked", "bold yellow"), each.rule, each.at))
        yield from wrap(line(f"{each.why[0].upper()}{each.why[1:]}."), 2)


def _headline(report: Comparison) -> Text:
    if report.same:
        return Text("The same: no session gets another verdict.", "bold green")
    kinds = {"looser": report.looser, "stricter": report.stricter}
    changes = [f"{word} in {count(len(own), 'rule')}" for word, own in kinds.items() if own]
    text = f"The new policy is {' and '.join(changes)}." if changes else "No difference was found."
    if report.unchecked:
        text += f" {count(len(report.unchecked), 'rule')} could not be checked."
    return Text(text, "bold red" if report.looser else "bold")


def _title(kind: Text, rule: str, at: str) -> Text:
    return Text.assemble(kind, "  ", line(rule, "bold"), "  ", line(at, "dim"))


def _draw_difference(kind: Text, difference: Difference) -> Iterator[Text]:
    *earlier, last = difference.calls
    rows = [[line(numbers, "dim"), label] for numbers, label in _folded(earlier)]
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS // 2 : -2] = [
            [Text("…", "dim"), Text("--format json lists them all", "dim")]
        ]
    rows.append([line(str(len(difference.calls)), "dim"), _label(last)])
    yield from (Text(), _title(kind, difference.rule, difference.at))
    yield from table([], rows, right={0}, indent=2, fit=False)
    yield Text.assemble("  was ", badge(difference.old), ", now ", badge(difference.new))


def _folded(calls: list[Example]) -> Iterator[tuple[str, Text]]:
    """A row for each call, but one for a call or a round of calls that repeats."""
    at = 0
    while at < len(calls):
        size = max(range(1, _LONGEST_ROUND + 1), key=lambda size: _saved(calls, at, size))
        length = size + _saved(calls, at, size)
        label = Text(", then ").join(map(_label, calls[at : at + size]))
        if length == 1:
            yield str(at + 1), label
        else:
            yield f"{at + 1}-{at + length}", label.append(f"  ({length // size:,} times)", "dim")
        at += length


def _saved(calls: list[Example], start: int, size: int) -> int:
    """How many calls after the first round of this size only repeat it."""
    rounds = (calls[at : at + size] for at in range(start, len(calls), size))
    _, alike = next(groupby(rounds))
    return (sum(1 for _ in alike) - 1) * size


def _label(call: Example) -> Text:
    fields = call.input
    main = fields.get("command") or fields.get("file_path") or fields.get("url")
    is_usual = fields.keys() <= {
        "command",
        "file_path",
        "url",
        "content",
        "old_string",
        "new_string",
    }
    shown = main if main and is_usual and not fields.get("content") else to_json(fields)
    label = call_label(call.tool, shown if fields else "")
    label.rstrip()
    if call.branch:
        label.append_text(line(f"  on {call.branch}", "dim"))
    return label.append("  in a subagent", "dim") if call.subagent else label
