from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from curt.errors import CurtError
from curt.model.profiles import PROFILES
from curt.permissions.registry import agents_with_suggestions, suggest_of
from curt_cli import options
from curt_cli.output import emit
from curt_cli.progress import workers
from curt_cli.terminal import block, note, warn

if TYPE_CHECKING:
    from curt.sources.selection import Selection

_CLIENTS = agents_with_suggestions()
Client = StrEnum("Client", {agent: agent for agent in _CLIENTS})  # type: ignore[misc]


def command(
    sessions: options.Sessions = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    jobs: options.Jobs = None,
    form: options.TextOrJson = "text",
    output: options.OutputFile = None,
    store: options.StoreFolder = None,
    client: Annotated[
        Client | None,
        Option("--for", help="Draft this client's allow entries. -o then writes its settings."),
    ] = None,
    rules: Annotated[
        list[str] | None,
        Option(metavar="SETTINGS", help="With --for: the settings to add to. Repeatable."),
    ] = None,
) -> None:
    """Draft a least-privilege policy from what the sessions did."""
    from curt.replayer.suggest.suggestion import outcome, suggest

    selection = options.select(sessions, store, since, until, project, agent)
    if client:
        _suggest_entries(client.value, selection, rules or [], jobs, form, output)
        return
    if rules:
        raise CurtError(f"--rules needs --for {' or '.join(_CLIENTS)}")
    with workers(jobs) as pool:
        draft = suggest(selection, warn, pool)
    options.report_if_empty(draft.summary.calls, selection, is_error=True)
    emit(form, output, json=lambda: draft, text=lambda: block(draft.policy.rstrip()))
    if output:
        note(f"Wrote {output}. {outcome(draft.summary)}")
        risks = [f"Review: {risk}" for risk in draft.review]
        note("\n".join(risks) or "Nothing in it looks risky.")


def _suggest_entries(
    client: str,
    selection: "Selection",
    rules: list[str],
    jobs: int | None,
    form: str,
    output: Path | None,
) -> None:
    from curt_cli.views.suggest import draw_proposal

    with workers(jobs) as pool:
        proposal = suggest_of(client).propose(rules, output, selection, warn, pool)
    found = proposal.found
    if found.left_out and not found.sessions:
        raise CurtError(f"none of these sessions is {PROFILES[client].title}'s")
    options.report_if_empty(found.sessions, selection, is_error=True)
    if str(output) == "-":
        emit("settings", None, settings=proposal.settings.decode)
        return
    emit(form, None, json=lambda: found, text=lambda: draw_proposal(proposal))
    if output:
        _write_settings(output, proposal.settings)


def _write_settings(path: Path, settings: bytes) -> None:
    from curt.sources.output_file import backup_path, open_output

    if path.is_file() and path.read_bytes() == settings:
        note(f"{path} needs no change.")
        return
    backup = backup_path(path, is_policy=True)
    with open_output(path, is_policy=True) as file:
        file.write(settings)
    note(f"Wrote {path}." + (f" The old file is now {backup}." if backup else ""))
