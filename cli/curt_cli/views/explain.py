"""Why a call got its verdict: `replay --explain`, and `check --try` and `--test`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from curt.policy.nets.net import as_text
from curt.replayer.explain import ActionAccount, Explanation, NetAccount
from curt.report.wording import command_or_input, count
from curt_cli.terminal import Cell, badge, call_label, clip, line, table, wrap

if TYPE_CHECKING:
    from curt.replayer.examples import ExampleReport, JudgedExample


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
            action.kind,
            action.text[:200],
            line(", ".join(action.names), "cyan"),
            line(action.unproven or "", "dim"),
        ]
        for action in actions
    ]
    last = "Success unproven because" if any(action.unproven for action in actions) else ""
    headers = ["Action", "What", "Names", last]
    if any(action.source for action in actions):
        headers.insert(2, "In")
        for row, action in zip(rows, actions, strict=True):
            row.insert(2, line(action.source or "", "dim"))
    return table(headers, rows, indent=indent)


def _row(net: NetAccount) -> list[Cell]:
    style = "" if net.involved else "dim"
    return [
        line(f"{net.text} [{net.file}]" if net.file else net.text, style),
        line(net.at, "dim"),
        badge(net.says) if net.involved else Text("-", "dim"),
        *(line(as_text(marking), style) for marking in (net.before, net.after)),
    ]


def draw_examples(report: "ExampleReport") -> Iterator[Text]:
    """Every command given to `--try`, or the examples of `--test` that failed."""
    shown = [example for example in report.examples if example.expected is None or example.is_wrong]
    for position, example in enumerate(shown):
        if position:
            yield Text()
        yield from _example(example)
    examples = count(report.passed + report.failed, "example")
    if report.failed:
        yield from (Text(), Text(f"{report.failed:,} of {examples} failed.", "bold red"))
    elif report.passed:
        yield Text(f"{examples} passed.", "bold green")


def _example(example: "JudgedExample") -> Iterator[Text]:
    label = call_label(example.tool, example.text)
    if example.expected is None:
        yield clip(Text.assemble(badge(example.got), "  ", label))
    else:
        yield Text.assemble(line(example.example, "bold"), ": ", _mismatch(example))
        yield clip(Text("  ") + label)
    if example.reason:
        yield from wrap(line(example.reason), 2)
    if example.rewritten:
        command = command_or_input(example.tool, example.rewritten)
        yield from wrap(line(f"Rewritten to {command}"), 2)
    if example.unsure:
        yield from wrap(line(f"Unsure: {example.unsure}.", "yellow"), 2)
    if example.actions:
        yield from draw_actions(example.actions, indent=2)


def _mismatch(example: "JudgedExample") -> Text:
    if example.name is None:
        expected = badge(example.expected or "")
        return Text.assemble("expected ", expected, ", but got ", badge(example.got))
    if example.got == "yes":
        return line(f"it should not be named {example.name}, but is")
    return line(f"it should be named {example.name}, but is not")
