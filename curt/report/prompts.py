"""The wording of a replay of a client's own rules, which is about prompts more than denials."""

from collections.abc import Iterator
from typing import NamedTuple

from curt.replayer.prompts import PromptTally
from curt.replayer.replay import ReplaySummary
from curt.report.wording import count

_ROWS = 12
_MOST_CHANGED = 6


class CauseRow(NamedTuple):
    """The `label` adds where the cause stands, if it is a rule."""

    cause: str
    label: str
    figures: list[str]
    example: str


class CauseTable(NamedTuple):
    """`rest` says what is not listed."""

    figures: list[str]
    rows: list[CauseRow]
    rest: str


def headline(prompts: PromptTally, summary: ReplaySummary, extent: str) -> str:
    if prompts.was is None:
        return f"{count(prompts.now, 'prompt')} and {count(summary.deny, 'denial')} in {extent}."
    return " ".join(_differences(prompts, prompts.was, summary))


def _differences(prompts: PromptTally, was: int, summary: ReplaySummary) -> Iterator[str]:
    if prompts.now < was:
        yield f"{count(was - prompts.now, 'fewer prompt')} (of {was:,})."
    elif prompts.now > was:
        yield f"{count(prompts.now - was, 'more prompt')} (on top of {was:,})."
    else:
        yield f"As many prompts as before ({was:,})."
    if prompts.unasked:
        were = "was" if prompts.unasked == 1 else "were"
        yield f"{count(prompts.unasked, 'call')} that {were} denied would now run unasked."
    if summary.newly_denied:
        yield f"{count(summary.newly_denied, 'call')} would now be denied."


def other_clients(summary: ReplaySummary) -> Iterator[str]:
    if summary.left_out:
        yield f"Left out: {count(summary.left_out, 'session')} of another client."
    if summary.without_client_rules:
        sessions = count(summary.without_client_rules, "session")
        yield f"Only curt's own rules judged {sessions} of another client."


def table(prompts: PromptTally) -> CauseTable:
    """The commonest causes and, against another policy, those that changed most."""
    is_compared = prompts.was is not None
    changed = [each for each in prompts.causes if is_compared and each.now != each.was]
    changed.sort(key=lambda each: -abs(each.now - each.was))
    changed = changed[:_MOST_CHANGED]
    listed = {each.cause for each in (*changed, *prompts.causes[: _ROWS - len(changed)])}
    rows = [
        CauseRow(
            each.cause,
            f"{each.cause} ({each.at})" if each.at else each.cause,
            [f"{number:,}" for number in ([each.now, each.was] if is_compared else [each.now])],
            each.example,
        )
        for each in prompts.causes
        if each.cause in listed
    ]
    others = [each.now for each in prompts.causes if each.now and each.cause not in listed]
    rest = f"And {count(sum(others), 'prompt')} of {count(len(others), 'other cause')}."
    return CauseTable(
        ["Prompts", "Before"] if is_compared else ["Prompts"], rows, rest if others else ""
    )
