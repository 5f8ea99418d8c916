import threading
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from curt.support.workers import Workers, all_cores
from curt_cli import options
from curt_cli.terminal import note

if TYPE_CHECKING:
    from curt.viewer.server import Addresses


def command(
    sessions: options.Sessions = None,
    rules: Annotated[
        list[str] | None,
        Option(metavar="POLICY", help="Replay this policy, and again at each save. Repeatable."),
    ] = None,
    against: options.Against = None,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="Listen here. Default: any free port.")
    ] = 0,
    no_open: Annotated[
        bool, Option("--no-open", help="Only print the address, and start no browser.")
    ] = False,
    acks: options.AcksFile = None,
    since: options.Since = None,
    until: options.Until = None,
    project: options.Project = None,
    agent: options.AgentFilter = None,
    store: options.StoreFolder = None,
) -> None:
    """Browse sessions, the audit and a replay, kept up to date."""
    from curt.viewer.answers import Answerer
    from curt.viewer.library import Library
    from curt.viewer.server import serve

    def announce(addresses: "Addresses") -> None:
        print(addresses.lasting, flush=True)
        note("Whoever has that address on this machine can read the sessions. Ctrl-C stops.")
        if not no_open:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[addresses.once], daemon=True).start()

    selection = options.select(sessions, store, since, until, project, agent)
    dealt_with = options.acknowledgements(selection.store, acks)
    library = Library(selection, Workers(all_cores()), dealt_with)
    answerer = Answerer(library, rules or [], against or [])
    with suppress(KeyboardInterrupt):
        serve(answerer, port, announce)
