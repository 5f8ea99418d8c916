"""`curt check` in a terminal: a policy's findings, and how it differs from another."""

from collections.abc import Iterator

from rich.text import Text

from curt.policy.check import Check, NetReport
from curt.policy.comparison.compare import Comparison, Difference
from curt.policy.comparison.examples import Example
from curt.policy.nets.analysis import MOST_STATES
from curt.report import policy_diff
from curt.report.wording import count
from curt_cli.terminal import badge, block, call_label, line, table, wrap


def draw_check(report: Check) -> Iterator[Text]:
    nets = count(len(report.nets), "net")
    if report.client_rules is not None:
        rules = count(report.client_rules, "permission rule")
        nets = f"{nets} and {rules}" if report.nets else rules
    if report.findings:
        yield Text(f"{count(len(report.findings), 'finding')} in {nets}.", "bold red")
    else:
        yield Text(f"No findings in {nets}.", "bold green")
    for finding in report.findings:
        where = line(finding.at, "bold")
        kind = (f"{finding.kind}: ", "yellow")
        yield Text()
        yield from wrap(Text.assemble(where, ": ", kind, line(finding.message)), 0)
        if finding.excerpt:
            yield from block(finding.excerpt)
        if finding.hint:
            yield line(f"  hint: {finding.hint}", "dim")
    if any(finding.kind == "trap" for finding in report.findings):
        yield Text()
        yield Text("A .pr file has none of these traps: see docs/reference/petriflow.md.", "dim")
    if report.nets:
        rows = [[line(net.rule), line(net.at, "dim"), line(_states(net))] for net in report.nets]
        yield from (Text(), *table(["Net", "At", "Reachable states"], rows, right={2}))


def _states(net: NetReport) -> str:
    if net.states is not None:
        return f"{net.states:,}"
    return f"over {MOST_STATES:,}" if net.bounded else "unbounded"


def draw_comparison(report: Comparison) -> Iterator[Text]:
    style = "bold green" if report.same else "bold red" if report.looser else "bold"
    yield Text(policy_diff.headline(report), style)
    for difference in report.looser:
        yield from _draw_difference(Text("looser", "bold red"), difference)
    for difference in report.stricter:
        yield from _draw_difference(Text("stricter", "bold green"), difference)
    for rule in report.unchecked:
        yield from (Text(), _title(Text("unchecked", "bold yellow"), rule.rule, rule.at))
        yield from wrap(line(f"{rule.why[0].upper()}{rule.why[1:]}."), 2)


def _title(kind: Text, rule: str, at: str) -> Text:
    return Text.assemble(kind, "  ", line(rule, "bold"), "  ", line(at, "dim"))


def _draw_difference(kind: Text, difference: Difference) -> Iterator[Text]:
    yield from (Text(), _title(kind, difference.rule, difference.at))
    if difference.note:
        yield Text(f"  {difference.note}")
        return
    rows = [[line(row.numbers, "dim"), _draw_round(row)] for row in policy_diff.rounds(difference)]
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
