import os
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace
from typer import Argument, Context, Option

from curt.errors import CurtError
from curt.sources.selection import Filter
from curt_cli import options
from curt_cli.output import emit, struct_grid
from curt_cli.progress import workers
from curt_cli.terminal import note, warn

if TYPE_CHECKING:
    from curt.auditor.history import HistoryEntry
    from curt.auditor.sql import Connection


def command(
    context: Context,
    words: Annotated[
        list[str] | None,
        Argument(metavar="PATH|COMMIT", help="Files or folders, or one commit. Paths follow `--`."),
    ] = None,
    patch: Annotated[bool, Option("--patch", "-p", help="Show each change as a diff.")] = False,
    limit: Annotated[
        int | None, Option("--max-count", "-n", metavar="N", min=1, help="Only the newest N.")
    ] = None,
    sources: Annotated[
        list[str] | None,
        Option("--from", metavar="PATH", help="Read this bundle, folder or file, not the store."),
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    form: options.TableFormat = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
) -> None:
    """Show who changed a file, or what led to a commit."""
    from curt.analysis.saved import saved_actions
    from curt.auditor import database, history
    from curt_cli.views.history import draw_history, listed

    paths, hash = _meanings(words or [], context.obj.passed_on)
    selection = options.select(sources, store, since, until, project, agent)
    tables = history.COMMIT_TABLES if hash else history.FILE_TABLES
    with saved_actions() if patch else nullcontext() as saved, workers() as pool:
        with database.tables_of(selection, tables, warn, pool, saved) as connection:
            made = history.commit_history(connection, hash)[:limit] if hash else []
            changed = _changes(connection, paths, selection.keep, limit) if paths else []
        if made and paths and (changed or os.path.lexists(paths[0])):
            hint = f"write `curt log -- {paths[0]}` for the path, or `curt log {paths[0]} --`"
            raise CurtError(f"`{paths[0]}` is both a path and a commit", hint)
        entries = made or changed
        if patch:
            is_text = form == "text"
            shown = listed(entries) if is_text else entries
            history.add_diffs(
                shown, selection.store, lambda _: None, pool, saved, from_copies=is_text
            )
    if not sources and selection.store.is_empty():
        options.report_if_empty(0, selection)
    elif not entries and hash and not any(map(os.path.lexists, paths)):
        note(f"No recorded call made commit {hash}. A rebase or a squash gives it a new hash.")
    elif not entries:
        note(f"No recorded call changed {', '.join(paths)}.")
    emit(
        form,
        output,
        json=lambda: entries,
        text=lambda: draw_history(entries, patch),
        csv=lambda: struct_grid(history.HistoryEntry, entries),
    )


def _meanings(words: list[str], from_dashes: list[str]) -> tuple[list[str], str | None]:
    """The paths and the hash that the words may stand for. Only a lone word can be either."""
    from curt_cli.here import hash_meant

    paths = from_dashes[1:]
    if not words and not paths:
        raise CurtError("name a path or a commit", "`curt log .` is all of the current folder")
    if not from_dashes:
        return words, hash_meant(words[0]) if len(words) == 1 else None
    if len(words) + bool(paths) > 1:
        raise CurtError("name one commit before `--` or paths after it, not both")
    if any(path.startswith("-") and not os.path.lexists(path) for path in paths[1:]):
        raise CurtError("all that follows `--` is a path", "put the options before it")
    hash = hash_meant(words[0]) if words else None
    if words and not hash:
        raise CurtError(f"`{words[0]}` is not a commit", "a path goes after `--`")
    return paths, hash


def _changes(
    connection: "Connection", words: list[str], keep: Filter, limit: int | None
) -> "list[HistoryEntry]":
    from curt.auditor.history import file_history
    from curt_cli.here import repository_here, wanted_path

    repository = repository_here()
    paths = [wanted_path(word, repository) for word in words]
    if keep.project:  # the user has said which sessions count
        paths = [replace(path, is_in_any_project=True) for path in paths]
    history = file_history(connection, paths, keep, limit)
    if history.elsewhere and all(path.from_root for path in paths):
        others = ", ".join(sorted(history.elsewhere)[:3])
        note(f"Left out, as it seems to be another repository (see --project): {others}")
    return history.entries
