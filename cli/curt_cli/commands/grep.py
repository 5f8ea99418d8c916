from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from curt.auditor.search import PLACES, Hit, SessionHits, TextSearch, place_named
from curt.report.wording import safe, short_ids
from curt.store.store import SUFFIX
from curt_cli import options
from curt_cli.output import emit_stream
from curt_cli.progress import workers
from curt_cli.terminal import line, warn


def command(
    pattern: Annotated[
        str, Argument(metavar="PATTERN", help="A regular expression. Put `--` before a leading -.")
    ],
    sessions: options.Sessions = None,
    ignore_case: Annotated[bool, Option("--ignore-case", "-i", help="Match either case.")] = False,
    is_fixed: Annotated[
        bool, Option("--fixed-strings", "-F", help="The pattern is plain text.")
    ] = False,
    within: Annotated[
        list[str] | None,
        Option(
            "--in",
            metavar="PLACE",
            help=f"Search only {', '.join(PLACES.values())}. Repeat it to combine.",
        ),
    ] = None,
    names_only: Annotated[
        bool, Option("--sessions-with-matches", "-l", help="Print only the sessions' ids.")
    ] = False,
    counts_only: Annotated[
        bool, Option("--count", "-c", help="Print how many lines match in each session.")
    ] = False,
    limit: Annotated[
        int | None,
        Option("--max-count", "-m", metavar="N", min=0, help="At most N lines of each session."),
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    form: options.TableFormat = "text",
    output: options.OutputFile = None,
    jobs: options.Jobs = None,
    store: options.StoreFolder = None,
) -> None:
    """Search prompts, replies, inputs and outputs."""
    places = [*map(place_named, options.comma_separated(within) or PLACES)]
    search = TextSearch(pattern, ignore_case, is_fixed, places, 1 if names_only else limit)
    selection = options.select(sessions, store, since, until, project, agent)
    with workers(jobs) as pool:
        if names_only or counts_only:
            counts = selection.map("Searching", search.count, warn, pool)
            draw = _draw_name if names_only else _draw_count
            batches = ([counted] for counted in counts if counted)
            found = emit_stream(form, output, SessionHits, batches, draw)
        else:
            ids = short_ids(Path(log).name.removesuffix(SUFFIX) for log in selection.store.logs())
            hits = selection.map("Searching", search.hits, warn, pool)
            found = emit_stream(form, output, Hit, hits, lambda hit: _draw_hit(hit, ids))
    if not found:
        if not selection.names and selection.store.is_empty():
            options.report_if_empty(0, selection)
        raise Exit(1)


def _draw_hit(hit: Hit, ids: Mapping[str, str]) -> Text:
    """The session and the call, as `curt show SESSION --call N` takes them, and then the line."""
    drawn = Text.assemble(line(ids.get(hit.session, hit.session), "magenta"), " ")
    if hit.n is not None:
        drawn += Text.assemble((f"#{hit.n} ", "green"), line(hit.tool or "", "bold"), " ")
    drawn.append(f"{hit.place}: ", "cyan")
    done = 0
    for start, end in hit.spans:  # piece by piece, since escaping moves the matches
        drawn.append(safe(hit.text[done:start]))
        drawn.append(safe(hit.text[start:end]), "bold red")
        done = end
    return drawn.append(safe(hit.text[done:]))


def _draw_name(found: SessionHits) -> Text:
    return line(found.session, "magenta")


def _draw_count(found: SessionHits) -> Text:
    return Text.assemble(_draw_name(found), f":{found.count}")
