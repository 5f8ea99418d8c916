from collections.abc import Iterator

from rich.text import Text

from curt.policy.check import Check, NetReport
from curt.policy.nets.analysis import MOST_STATES
from curt.report.wording import count
from curt_cli.terminal import block, line, table, wrap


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
