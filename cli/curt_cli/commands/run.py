import signal
from enum import StrEnum
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Argument, Context, Exit, Option

from curt.agents.registry import agents_with
from curt.errors import CurtError
from curt.store.store import Store
from curt_cli import options
from curt_cli.commands import DeniedError
from curt_cli.terminal import complain, show, warn

_AGENTS = agents_with("headless")
Agent = StrEnum("Agent", {agent: agent for agent in _AGENTS})  # type: ignore[misc]


def command(
    context: Context,
    agent: Annotated[Agent, Argument(metavar="AGENT", help=f"{' or '.join(_AGENTS)}.")],
    prompt: Annotated[list[str], Argument(metavar="PROMPT", help="What to ask of it.")],
    workdir: Annotated[Path, Option(metavar="DIR", help="The project.")] = Path(),
    scope: Annotated[
        list[str] | None,
        Option(
            metavar="PATH", help="Allow writes only here, from the workdir. Repeat it for more."
        ),
    ] = None,
    rules: Annotated[
        list[str] | None, Option(metavar="POLICY", help="Enforce this too. Repeat it for more.")
    ] = None,
    guardrails: Annotated[bool, Option(help="Enforce the three built-in guards.")] = True,
    stop_on_deny: Annotated[
        bool, Option("--stop-on-deny", help="End at the first denial.")
    ] = False,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", min=0.001, help="Stop the agent after this long.")
    ] = None,
    store: options.StoreFolder = None,
) -> None:
    """Supervise a headless run. Whatever follows `--` goes to the agent.

    Exits 0 after a clean run, 1 after an error, a timeout or Ctrl-C, and 2 if a call was denied.
    """
    from curt.supervisor.supervise import Job, policy_for, supervise
    from curt_cli.views.run import LiveView, draw_ending

    if not guardrails and (scope or not rules):
        raise CurtError("--no-guardrails needs --rules, and leaves no guard for --scope to narrow")
    policies = [*dict.fromkeys(["guardrails"] * guardrails + (rules or []))]
    job = Job(
        agent.value,
        " ".join(prompt),
        str(workdir),
        policies,
        scope or [],
        context.obj.passed_on,
        stop_on_deny,
        timeout,
    )
    for warning in policy_for(job).warnings:
        warn(str(warning))
    interrupted, view = Event(), LiveView(str(workdir.resolve()))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: interrupted.set())
    ending = supervise(job, Store(store), lambda event: show(view.draw(event)), interrupted.is_set)
    show(draw_ending(ending, view))
    if ending.error:
        complain("error", ending.error)
    if ending.is_denied:
        raise DeniedError
    if ending.error or ending.stopped:
        raise Exit(1)
