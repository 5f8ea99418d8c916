"""The arguments and options that commands share."""

import re
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from curt.agents.registry import AGENTS
from curt.errors import CurtError, did_you_mean
from curt.model.events import Mode
from curt.model.session import Session
from curt.sources.selection import Filter, Selection, read
from curt.store.acknowledgements import Acknowledgements
from curt.store.store import Store
from curt_cli.terminal import note, warn

SESSION_HELP = "A file, the start of a session id, or `last`."
FORMAT = Option("--format", "-f", help="The format of the output.")

Sessions = Annotated[
    list[str] | None,
    Argument(
        metavar="SESSION",
        help="Files, folders, starts of session ids, or `last`. With none, the whole store.",
    ),
]
StoreFolder = Annotated[
    Path | None,
    Option("--store", metavar="DIR", help="The store. Default: `CURT_HOME` or your data folder."),
]
AcksFile = Annotated[
    Path | None,
    Option(
        "--acks",
        metavar="FILE",
        envvar="CURT_ACKS",
        help="A shared file of acknowledgements. Default: `CURT_ACKS` or the store's.",
    ),
]
Acknowledged = Annotated[
    bool, Option("--acknowledged", help="Also list the alerts that are dealt with.")
]
TextOrJson = Annotated[Literal["text", "json"], FORMAT]
TableFormat = Annotated[Literal["text", "json", "csv"], FORMAT]
ReportFormat = Annotated[Literal["text", "json", "csv", "html"], FORMAT]
OutputFile = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
]
Jobs = Annotated[
    int | None,
    Option("--jobs", "-j", metavar="N", min=1, help="Use this many processes. Default: all cores."),
]
Against = Annotated[
    list[str] | None,
    Option(
        metavar="POLICY",
        help="Compare with this policy, such as `main:team.pr`, not with what was recorded.",
    ),
]
HookRules = Annotated[
    list[str] | None,
    Option(metavar="POLICY", help="Judge each call by this policy. Repeat it to combine."),
]
HookMode = Annotated[
    Mode | None, Option(help="With --rules: only record verdicts (the default), or act on them.")
]
Resident = Annotated[
    bool, Option("--resident", help="Keep a worker running, which makes each hook much quicker.")
]
Since = Annotated[
    str | None,
    Option(metavar="WHEN", help="Only those active since a date, a time, `today` or an age: `7d`."),
]
Until = Annotated[
    str | None, Option(metavar="WHEN", help="Only those started by then. A date includes that day.")
]
Project = Annotated[
    str | None, Option(metavar="DIR", help="Only those in this project, by path or name.")
]
AgentFilter = Annotated[
    str | None, Option("--agent", metavar="AGENT", help="Only those of this agent.")
]

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_HOW_TO_FILL = """\
  curt import   brings in the sessions that your agents already have
  curt init     records new sessions in this project"""


def select(
    names: list[str] | None,
    store: Path | None,
    since: str | None = None,
    until: str | None = None,
    project: str | None = None,
    agent: str | None = None,
) -> Selection:
    keep = Filter(parse_time(since), parse_time(until, end_of_day=True), project, agent)
    return Selection(names or [], Store(store), keep)


def acknowledgements(store: Store, shared: Path | None) -> Acknowledgements:
    if shared and not shared.exists():
        warn(f"there is no {shared}, so nothing counts as acknowledged")
    return Acknowledgements(store.root, shared)


def comma_separated(values: list[str] | None) -> list[str]:
    """The values of an option that repeats, and also takes `a,b`."""
    return [part.strip() for value in values or [] for part in value.split(",")]


def read_session(name: str, store: Path | str | None) -> Session:
    session = read(name, store)
    for problem in session.problems:
        warn(f"{session.path}: {problem}")
    return session


def parse_time(text: str | None, end_of_day: bool = False) -> int | None:
    """Unix milliseconds. A day with no time stands for its start or its end, in local time."""
    if text is None:
        return None
    extra = timedelta(days=1 if end_of_day else 0)
    try:
        if age := re.fullmatch(r"(\d+) ?([mhdw])", text):
            moment = datetime.now() - timedelta(**{_UNITS[age[2]]: int(age[1])})
        elif text in _DAYS_AGO:
            moment = datetime.combine(date.today(), time()) - timedelta(_DAYS_AGO[text]) + extra
        else:
            moment = datetime.fromisoformat(text) + (extra if len(text) <= 10 else timedelta())
        return int(moment.timestamp() * 1000)
    except (ValueError, OverflowError):
        hint = "write 2026-12-01, 2026-12-01T14:30, today, yesterday, or an age: 90m, 12h, 7d, 2w"
        raise CurtError(f"`{text}` is not a time", hint) from None


def parse_duration(text: str) -> int:
    """Milliseconds."""
    if not (found := re.fullmatch(r"0*([1-9]\d{0,4}) ?([mhdw])", text)):
        raise CurtError(f"`{text}` is not a length of time", "write 30m, 1h or 2d")
    return timedelta(**{_UNITS[found[2]]: int(found[1])}) // timedelta(milliseconds=1)


def report_if_empty(found: int, selection: Selection, is_error: bool = False) -> None:
    """Say why no session was found. For a check that is an error, or it would pass on nothing."""
    if found:
        return
    why = "No session matches."
    if not selection.names and selection.store.is_empty():
        why = f"There are no sessions in {selection.store.root} yet.\n{_HOW_TO_FILL}"
    agent = selection.keep.agent
    if agent and agent not in AGENTS and (hint := did_you_mean(agent, AGENTS)):
        why += f"\nFor --agent, {hint}"
    if is_error:
        raise CurtError(f"nothing to work on. {why}")
    note(why)
