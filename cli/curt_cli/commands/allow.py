import os
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Abort, Argument, Option, confirm, prompt

from curt.errors import CurtError
from curt.model.summary import moment
from curt.report.wording import count
from curt.store.store import Store
from curt_cli import options
from curt_cli.terminal import line, local_time, note, show

if TYPE_CHECKING:
    from curt.model.session import Session
    from curt.model.timeline import RecordedCall


def command(
    name: Annotated[
        str | None,
        Argument(metavar="SESSION", help="The start of a session id, or `last`."),
    ] = None,
    call: Annotated[
        int | None,
        Option(metavar="N", help="The denied call. With none, show the latest denial and ask."),
    ] = None,
    reason: Annotated[
        str | None, Option(metavar="TEXT", help="Why. It is kept in the log, with your name.")
    ] = None,
    lasts: Annotated[
        str | None,
        Option("--for", metavar="TIME", help="Lift the rules in this session for `30m` or `1h`."),
    ] = None,
    store: options.StoreFolder = None,
) -> None:
    """Let a denied call through when the agent tries it again."""
    from curt.recorder import exceptions

    lasts_ms = None if lasts is None else options.parse_duration(lasts)
    session, denied = _find(name, call, Store(store))
    _show_denial(session, denied)
    rules = ", ".join(exceptions.rules_to_lift(denied))
    if reason == exceptions.REASON_TO_FILL_IN:  # the command was pasted as it stood
        if not sys.stdin.isatty():
            raise CurtError("nothing was allowed", f"put your own reason in place of {reason}")
        reason = None
    if call is None or reason is None:
        if not sys.stdin.isatty():
            full = exceptions.allow_command(session.id, denied.n, str(store) if store else None)
            full += f" --for {lasts.replace(' ', '')}" if lasts else ""
            raise CurtError("nothing was allowed, since there is no terminal to ask at", full)
        scope = f"in this session for {lasts}" if lasts else "for this call, once"
        reason = _ask(f"Lift {rules} {scope}?", reason)
        if reason is None:
            note("Nothing was allowed.")
            return
    granted = exceptions.grant(Store(store), session, denied, reason, lasts_ms, os.environ)
    until = local_time(moment(granted.until or 0))
    scope = f"until {until}" if until else "for this same call, once"
    show([line(f"Lifted {rules} {scope}. Tell the agent to try again.")])


def _find(name: str | None, n: int | None, store: Store) -> "tuple[Session, RecordedCall]":
    from curt.recorder.exceptions import latest_denial, recent_sessions

    if name is None and n is not None:
        raise CurtError("--call needs a session", "the denial gives the whole command")
    named = None if name is None else options.read_session(name, store.root)
    if named and n is not None:
        if not 1 <= n <= len(named.calls):
            total = count(len(named.calls), "call")
            raise CurtError(f"there is no call {n}: this session has {total}")
        return named, named.calls[n - 1]
    if found := latest_denial([named] if named else recent_sessions(store), os.getcwd()):
        return found
    raise CurtError(f"curt has denied no call in {'this session' if named else 'recent sessions'}")


def _show_denial(session: "Session", call: "RecordedCall") -> None:
    """The whole call, since a person must see what they approve."""
    from curt.policy.exceptions import leaves_sandbox
    from curt.support.codec import pretty_json
    from curt_cli.terminal import block

    when, folder = local_time(moment(call.ts)), call.event.cwd or session.project
    branch = f"  on {call.event.branch}" if call.event.branch else ""
    show([line(f"{session.id} #{call.n}  {call.tool}  {when}  {folder}{branch}", "bold")])
    show(block(call.command or pretty_json(call.input), indent=2))
    if leaves_sandbox(call.event):
        show([line("  It asks to run outside the sandbox.", "yellow")])
    if call.verdict and call.verdict.reason:
        show(block(call.verdict.reason, indent=2))
    for earlier in call.exceptions:
        note(f"{earlier.user} allowed this before, at {local_time(moment(earlier.ts))}.")


def _ask(question: str, reason: str | None) -> str | None:
    """The reason, or None if the person says no."""
    try:
        return (reason or prompt("Why", err=True)) if confirm(question, err=True) else None
    except Abort:
        return None
