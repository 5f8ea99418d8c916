from collections.abc import Iterator

from rich.text import Text

from curt.policy.comparison.compare import Comparison, Difference
from curt.policy.comparison.examples import Example
from curt.report import policy_diff
from curt_cli.terminal import badge, call_label, line, table, wrap


def draw_comparison(report: Comparison) -> Iterator[Text]:
    style = "bold green" if report.same else "bold red" if report.looser else "bold"
    yield Text(policy_diff.headline(report), style)
    for difference in report.looser:
        yield from _draw_difference(Text("looser", "bold red"), difference)
    for difference in report.stricter:
        yield from _draw_difference(Text("stricter", "bold green"), difference)
    for each in report.unchecked:
        yield from (Text(), _title(Text("unchecked", "bold yellow"), each.rule, each.at))
        yield from wrap(line(f"{each.why[0].upper()}{each.why[1:]}."), 2)


def _title(kind: Text, rule: str, at: str) -> Text:
    return Text.assemble(kind, "  ", line(rule, "bold"), "  ", line(at, "dim"))


def _draw_difference(kind: Text, difference: Difference) -> Iterator[Text]:
    rows = [[line(row.numbers, "dim"), _draw_round(row)] for row in policy_diff.rounds(difference)]
    yield from (Text(), _title(kind, difference.rule, difference.at))
    yield from table([], rows, right={0}, indent=2, fit=False)
    yield Text.assemble("  was ", badge(difference.old), ", now ", badge(difference.new))


def _draw_round(row: policy_diff.Round) -> Text:
    if not row.calls:
        return Text(policy_diff.LEFT_OUT, "dim")
    label = Text(", then ").join(map(_label, row.calls))
    return label.append(f"  ({row.times:,} times)", "dim") if row.times > 1 else label


def _label(call: Example) -> Text:
    label = call_label(call.tool, policy_diff.target(call))
    label.rstrip()
    if call.branch:
        label.append_text(line(f"  on {call.branch}", "dim"))
    return label.append("  in a subagent", "dim") if call.subagent else label
