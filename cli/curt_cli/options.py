"""The arguments and options that commands share."""

import re
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curt.agents.registry import AGENTS
from curt.errors import CurtError, did_you_mean
from curt.model.session import Session
from curt.sources.selection import Filter, Selection, read
from curt.store.store import Store
from curt_cli.terminal import remark, warn


class Format(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"


class Rich(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"
    html = "html"


class Brief(StrEnum):
    text = "text"
    json = "json"


class Mode(StrEnum):
    shadow = "shadow"
    enforce = "enforce"


SESSION_HELP = "A file, the start of a session id, or `last`."

OneSession = Annotated[str, Argument(metavar="SESSION", help=SESSION_HELP, show_default=False)]
Sessions = Annotated[
    list[str] | None,
    Argument(
        metavar="SESSION",
        help="Files, folders, starts of session ids, or `last`. With none, the whole store.",
        show_default=False,
    ),
]
StoreFolder = Annotated[
    Path | None,
    Option(
        "--store", metavar="DIR", help="The store. Default: `CURT_HOME`, else your data folder."
    ),
]
FormatOption = Annotated[Format, Option("--format", "-f", help="The form of the output.")]
RichOption = Annotated[Rich, Option("--format", "-f", help="The form of the output.")]
BriefOption = Annotated[Brief, Option("--format", "-f", help="The form of the output.")]
OutputFile = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to stdout.")
]
Jobs = Annotated[
    int | None,
    Option("--jobs", "-j", metavar="N", min=1, help="Use this many processes. Default: all cores."),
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
    Option(
        metavar="WHEN",
        help="Only those active since a date, a time, `today`, or an age such as `7d`.",
    ),
]
Until = Annotated[
    str | None,
    Option(metavar="WHEN", help="Only those started by then. A date counts whole."),
]
Project = Annotated[
    str | None,
    Option(metavar="DIR", help="Only those in this project, by path or name."),
]
AgentFilter = Annotated[
    str | None,
    Option("--agent", metavar="AGENT", help="Only those of this agent."),
]

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def select(
    names: list[str] | None,
    store: Path | None,
    since: str | None = None,
    until: str | None = None,
    project: str | None = None,
    agent: str | None = None,
) -> Selection:
    keep = Filter(instant(since, days_on=0), instant(until, days_on=1), project, agent)
    return Selection(names or [], Store(store), keep)


def one(name: str, store: Path | None) -> Session:
    session = read(name, store)
    for problem in session.problems:
        warn(f"{session.path}: {problem}")
    return session


def instant(text: str | None, days_on: int) -> int | None:
    """Unix milliseconds. A bare day starts at local midnight, `days_on` days later."""
    if text is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+) ?([mhdw])", text):
            moment = datetime.now() - timedelta(**{_UNITS[age[2]]: int(age[1])})
        elif text in _DAYS_AGO:
            moment = datetime.combine(date.today(), time()) + timedelta(days_on - _DAYS_AGO[text])
        else:
            moment = datetime.fromisoformat(text) + timedelta(days_on if len(text) <= 10 else 0)
        return int(moment.timestamp() * 1000)
    except (ValueError, OverflowError):
        hint = "write 2026-12-01, 2026-12-01T14:30, today, yesterday, or an age: 90m, 12h, 7d, 2w"
        raise CurtError(f"`{text}` is not a time", hint) from None


def note_if_none(found: int, selection: Selection, is_needed: bool = False) -> None:
    """Where sessions are needed, having none is an error: a check of nothing must not pass."""
    if found:
        return
    why = f"There are no sessions in {selection.store.root} yet. Try `curt import` or `curt init`."
    why = "No session matches." if selection.names or not selection.store.is_empty() else why
    if selection.keep.agent and (hint := did_you_mean(selection.keep.agent, AGENTS)):
        why += f" For --agent, {hint}" * (selection.keep.agent not in AGENTS)
    if is_needed:
        raise CurtError(f"nothing to work on. {why}")
    remark(why)
