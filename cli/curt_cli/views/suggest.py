"""`curt suggest --for` in a terminal."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from curt.permissions.registry import Proposal, Remaining
from curt.report.wording import count
from curt_cli.terminal import line, table, wrap

_CAUSES_SHOWN = 10


def draw_proposal(proposal: Proposal) -> Iterator[Text]:
    found = proposal.found
    saved = found.prompts_before - found.prompts_after
    prompts = f"{count(found.prompts_before, 'prompt')} in {count(found.sessions, 'session')}"
    entries = "1 entry" if len(found.allow) == 1 else f"{len(found.allow):,} entries"
    if found.allow:
        yield Text(
            f"{entries} for {proposal.list_name} would have saved {saved:,} of {prompts}.", "bold"
        )
        rows = [
            [
                f"{proposed.saves:,}",
                f"{proposed.shared:,}" if proposed.shared else "",
                proposed.entry,
            ]
            for proposed in found.allow
        ]
        yield from (Text(), *table(["Saves", "Shared", "Entry"], rows, right={0, 1}, fit=False))
    else:
        yield Text(f"No entry to propose for {prompts}.", "bold")
    for note in _notes(proposal):
        yield from wrap(Text(note, "dim"), 0)
    yield from _causes("Not proposed", [cause for cause in found.remaining if cause.removable])
    yield from _causes(
        "No rule removes", [cause for cause in found.remaining if not cause.removable]
    )


def _notes(proposal: Proposal) -> Iterator[str]:
    found = proposal.found
    if any(proposed.shared for proposed in found.allow):
        yield "A shared prompt is saved only together with another of these entries."
    if proposal.runs_project_code:
        yield "Tests, builds and tasks run the project's code, with whatever the agent wrote there."
    if found.left_out:
        yield f"Left out: {count(found.left_out, 'session')} of another client."


def _causes(title: str, causes: Sequence[Remaining]) -> Iterator[Text]:
    if not causes:
        return
    yield Text()
    yield Text(f"{title}: {count(sum(cause.prompts for cause in causes), 'prompt')}", "bold")
    rows = [[f"{cause.prompts:,}", cause.cause, cause.why] for cause in causes[:_CAUSES_SHOWN]]
    yield from table(["Prompts", "Cause", "Why"], rows, right={0}, fit=False)
    if rest := causes[_CAUSES_SHOWN:]:
        yield line(f"and {count(len(rest), 'rarer cause')}, which --format json lists", "dim")
