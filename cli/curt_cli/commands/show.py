import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from curt.errors import CurtError
from curt.model.session import Session
from curt.report.wording import count, safe
from curt.store.acknowledgements import Acknowledgements
from curt.store.store import Store
from curt.support.codec import to_json
from curt_cli import options
from curt_cli.output import emit, html_pages, reporting_backup, struct_grid
from curt_cli.terminal import show, warn

_POLL_SECONDS = 0.2


def command(
    name: Annotated[str, Argument(metavar="SESSION", help=options.SESSION_HELP)],
    call: Annotated[
        int | None, Option(metavar="N", help="Show this call's whole input and output.")
    ] = None,
    summary: Annotated[
        bool, Option("--summary", help="One screen for a reviewer, also as `markdown`.")
    ] = False,
    follow: Annotated[
        bool, Option("--follow", help="Keep showing what is recorded, until Ctrl-C.")
    ] = False,
    before: Annotated[
        bool, Option("--before", help="With --call: print the text that it replaced.")
    ] = False,
    file: Annotated[
        str | None, Option(metavar="PATH", help="With --before: which of the call's files.")
    ] = None,
    acknowledged: options.Acknowledged = False,
    acks: options.AcksFile = None,
    form: Annotated[Literal["text", "json", "csv", "markdown", "html"], options.FORMAT] = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show one session's timeline, or a summary of it."""
    if sum([call is not None or before or bool(file), summary, follow]) > 1:
        raise CurtError("give only one of --call, --summary and --follow")
    if follow:
        _follow(name, form, output, Store(store))
        return
    session = options.read_session(name, store)
    total = len(session.calls)
    if call is not None and not 1 <= call <= total:
        raise CurtError(f"there is no call {call}: this session has {count(total, 'call')}")
    dealt_with = options.acknowledgements(Store(store), acks)
    if summary:
        _summarise(session, form, output, Store(store), dealt_with, acknowledged)
    elif before or file:
        _show_before(session, call if before else None, file, form, output, Store(store))
    else:
        _show_timeline(session, call, form, output, dealt_with)


def _show_timeline(
    session: Session, call: int | None, form: str, output: Path | None, acks: Acknowledgements
) -> None:
    from curt.model.summary import CallInfo, timeline
    from curt_cli.views.sessions import draw_call, draw_timeline

    listing = timeline(session)
    calls = [listing.calls[call - 1]] if call else listing.calls
    changes = session.calls[call - 1].real_changes if call else None
    emit(
        form,
        output,
        json=lambda: calls[0] if call else listing,
        text=lambda: (
            draw_call(calls[0], changes or []) if call else draw_timeline(session, listing)
        ),
        csv=lambda: struct_grid(CallInfo, calls),
        html=lambda: html_pages().call(session, call) if call else html_pages().show(session, acks),
    )


def _summarise(
    session: Session,
    form: str,
    output: Path | None,
    store: Store,
    acks: Acknowledgements,
    lists_acknowledged: bool,
) -> None:
    from curt.auditor.summary import summary_of
    from curt.report import markdown
    from curt_cli.views.summary import draw_summary

    report = summary_of(session, store, acks)
    emit(
        form,
        output,
        text=lambda: draw_summary(report, lists_acknowledged),
        json=lambda: report,
        markdown=lambda: markdown.summary(report, lists_acknowledged),
    )


def _follow(name: str, form: str, output: Path | None, store: Store) -> None:
    from curt.sources.following import LiveTimeline
    from curt_cli.views.sessions import draw_news

    if form not in ("text", "json") or output:
        raise CurtError("--follow writes text or json, and only to stdout")
    with suppress(KeyboardInterrupt):
        timeline = LiveTimeline(name, store, warn)
        while True:
            news = timeline.news()
            if form == "json":
                sys.stdout.buffer.writelines(
                    f"{to_json(update.as_json())}\n".encode() for update in news
                )
                sys.stdout.flush()
            elif news:
                show(line for update in news for line in draw_news(update))
            time.sleep(_POLL_SECONDS)


def _show_before(
    session: Session,
    call: int | None,
    file: str | None,
    form: str,
    output: Path | None,
    store: Store,
) -> None:
    """Print the text that a call replaced, byte for byte. Any warnings go to stderr."""
    from curt.auditor.replaced import replaced_by
    from curt.sources.output_file import open_output

    if call is None:
        raise CurtError("this takes both --call N and --before", "`curt log PATH` finds the call")
    if form not in ("text", "json"):
        raise CurtError(f"--before cannot be shown as {form}", "it has text, json")
    found = replaced_by(session, call, store, file)
    for warning in found.warnings:
        warn(warning)
    data = found.text.encode(errors="surrogateescape")
    found.text = data.decode(errors="replace")
    if form == "json":
        if found.text.encode() != data:
            found.warnings.append("it is not UTF-8, so only the text format gives its bytes")
        emit(form, output, json=lambda: found)
    elif output and str(output) != "-":
        with reporting_backup(output), open_output(output) as opened:
            opened.write(data)
    elif sys.stdout.isatty():
        sys.stdout.write(safe(found.text, keep_tabs=True))
    else:
        sys.stdout.buffer.write(data)
