from collections.abc import Iterator

from rich.text import Text

from curt.policy.nets.net import as_text
from curt.replayer.explain import Explanation, NetAccount
from curt_cli.terminal import Cell, badge, clip, line, table, wrap


def draw_explanation(story: Explanation) -> Iterator[Text]:
    title = Text.assemble(f"#{story.n} ", badge(story.now), " ", line(story.tool, "bold"), " ")
    yield clip(title + line(story.target[:500]))
    involved = any(net.involved for net in story.nets)
    why = story.reason or ("Every rule that applies allows it." if involved else "No rule applies.")
    yield from wrap(line(why), 0)
    if story.because:
        yield Text(f"This follows from the denial of #{story.because}.")
    if story.unsure:
        yield line(f"Unsure: {story.unsure}.", "yellow")
    actions: list[list[Cell]] = [
        [
            each.kind,
            each.text[:200],
            line(", ".join(each.names), "cyan"),
            line(each.unproven or "", "dim"),
        ]
        for each in story.actions
    ]
    last = "Success unproven because" if any(each.unproven for each in story.actions) else ""
    yield from (Text(), *table(["Action", "What", "Names", last], actions))
    yield from (Text(), *table(["Rule", "At", "Says", "Before", "After"], map(_row, story.nets)))


def _row(net: NetAccount) -> list[Cell]:
    style = "" if net.involved else "dim"
    return [
        line(f"{net.text} [{net.file}]" if net.file else net.text, style),
        line(net.at, "dim"),
        badge(net.says) if net.involved else Text("-", "dim"),
        *(line(as_text(marking), style) for marking in (net.before, net.after)),
    ]
