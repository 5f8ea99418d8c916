from collections.abc import Iterator, Sequence

from rich.text import Text

from curt.policy.nets.net import as_text
from curt.replayer.explain import ActionAccount, Explanation, NetAccount
from curt_cli.terminal import Cell, badge, call_label, clip, line, table, wrap


def draw_explanation(call: Explanation) -> Iterator[Text]:
    label = call_label(call.tool, call.target)
    yield clip(Text.assemble(f"#{call.n} ", badge(call.now), " ", label))
    involved = any(net.involved for net in call.nets)
    why = call.reason or ("Every rule that applies allows it." if involved else "No rule applies.")
    yield from wrap(line(why), 0)
    if call.because:
        yield Text(f"This follows from the denial of #{call.because}.")
    if call.unsure:
        yield line(f"Unsure: {call.unsure}.", "yellow")
    yield from (Text(), *draw_actions(call.actions))
    if call.nets:
        headers = ["Rule", "At", "Says", "Before", "After"]
        shown = len(headers) if any(net.before or net.after for net in call.nets) else 3
        yield from (Text(), *table(headers[:shown], (_row(net)[:shown] for net in call.nets)))


def draw_actions(actions: Sequence[ActionAccount], indent: int = 0) -> Iterator[Text]:
    rows: list[list[Cell]] = [
        [
            each.kind,
            each.text[:200],
            line(", ".join(each.names), "cyan"),
            line(each.unproven or "", "dim"),
        ]
        for each in actions
    ]
    last = "Success unproven because" if any(each.unproven for each in actions) else ""
    return table(["Action", "What", "Names", last], rows, indent=indent)


def _row(net: NetAccount) -> list[Cell]:
    style = "" if net.involved else "dim"
    return [
        line(f"{net.text} [{net.file}]" if net.file else net.text, style),
        line(net.at, "dim"),
        badge(net.says) if net.involved else Text("-", "dim"),
        *(line(as_text(marking), style) for marking in (net.before, net.after)),
    ]
