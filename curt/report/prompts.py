"""The wording of a replay of a client's own rules, which is about prompts more than denials."""

from collections.abc import Iterator

from curt.replayer.prompts import PromptTally
from curt.replayer.replay import ReplaySummary
from curt.report.wording import count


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
