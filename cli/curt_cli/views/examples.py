from collections.abc import Iterator

from rich.text import Text

from curt.replayer.examples import ExampleReport, JudgedExample
from curt.report.wording import count
from curt_cli.terminal import badge, call_label, clip, line, wrap
from curt_cli.views.explain import draw_actions


def draw_examples(report: ExampleReport) -> Iterator[Text]:
    """Every command that was only tried. Of examples, the wrong ones."""
    shown = [each for each in report.examples if each.expected is None or each.is_wrong]
    for position, example in enumerate(shown):
        if position:
            yield Text()
        yield from _example(example)
    examples = count(report.passed + report.failed, "example")
    if report.failed:
        yield from (Text(), Text(f"{report.failed:,} of {examples} failed.", "bold red"))
    elif report.passed:
        yield Text(f"{examples} passed.", "bold green")


def _example(example: JudgedExample) -> Iterator[Text]:
    label = call_label(example.tool, example.text)
    if example.expected is None:
        yield clip(Text.assemble(badge(example.got), "  ", label))
    else:
        yield Text.assemble(line(example.example, "bold"), ": ", _mismatch(example))
        yield clip(Text("  ") + label)
    if example.reason:
        yield from wrap(line(example.reason), 2)
    if example.rewritten:
        command = example.rewritten.get("command", example.rewritten)
        yield from wrap(line(f"Rewritten to {command}"), 2)
    if example.unsure:
        yield from wrap(line(f"Unsure: {example.unsure}.", "yellow"), 2)
    if example.actions:
        yield from draw_actions(example.actions, indent=2)


def _mismatch(example: JudgedExample) -> Text:
    if example.name is None:
        expected = badge(example.expected or "")
        return Text.assemble("expected ", expected, ", but got ", badge(example.got))
    if example.got == "yes":
        return line(f"it should not be named {example.name}, but is")
    return line(f"it should be named {example.name}, but is not")
