from typing import Annotated

from typer import Exit, Option

from curt_cli import options
from curt_cli.output import emit
from curt_cli.progress import workers
from curt_cli.terminal import complain, note


def command(
    sessions: options.Sessions = None,
    pattern: Annotated[
        list[str] | None,
        Option(metavar="REGEX", help="Redact this too, as a regex and as plain text."),
    ] = None,
    form: options.TextOrJson = "text",
    store: options.StoreFolder = None,
) -> None:
    """Redact stored sessions and copies again after a leak. It deletes the caches too."""
    from curt.redaction.redactor import check_pattern
    from curt.sources.upkeep import logs_to_scrub
    from curt.store.scrub import scrub, scrub_copies
    from curt_cli.views.maintenance import copies_scrubbed, draw_scrubbed

    selection = options.select(sessions, store)
    patterns = [check_pattern(text) for text in pattern or []]
    with workers() as pool:
        logs = logs_to_scrub(selection)
        done = scrub(logs, selection.store, patterns, pool)
        copies = scrub_copies(logs if selection.names else None, selection.store, patterns, pool)
    for sentence in copies_scrubbed(copies):
        note(sentence)
    options.report_if_empty(len(done), selection)
    emit(form, None, json=lambda: done, text=lambda: draw_scrubbed(done))
    if failures := [log.failure for log in done if log.failure] + copies.failures:
        for failure in failures:
            complain("error", failure)
        raise Exit(2)
