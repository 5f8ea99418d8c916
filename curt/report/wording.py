"""Values as short, safe text, shared by the terminal, the HTML pages and Markdown."""

import re
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING

from curt.model.calls import Patch, Run
from curt.model.events import ExceptionEvent
from curt.model.profiles import decode
from curt.model.site import outer_checkout
from curt.support.codec import Json, any_to_json

if TYPE_CHECKING:
    from curt.auditor.alerts import Alert
    from curt.auditor.audits import AuditReport

# Control characters, and those that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# Who else could have made a change that the hook saw.
ALSO_BY = {
    "call": "another call was running, and may have done this",
    "person": "the person may have done this",
}


def safe(text: str, keep_tabs: bool = False) -> str:
    """Text that cannot move the cursor, change a colour or hide what follows it."""
    text = (text if keep_tabs else text.expandtabs(4)).replace("\r\n", "\n")
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def granted(event: ExceptionEvent) -> str:
    """Who lifted which rules, for how long, and why."""
    scope = "once" if event.until is None else f"for {duration(event.until - event.ts)}"
    return f"{event.user} lifted {', '.join(event.rules)} {scope}: {event.reason}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return ""
    for unit, size in (("h", 3_600_000), ("min", 60_000), ("s", 1000)):
        if milliseconds >= size:
            return f"{milliseconds / size:.1f} {unit}"
    return f"{milliseconds} ms"


def short_ids(ids: Iterable[str]) -> dict[str, str]:
    """For each id, a prefix that no other id has."""
    # A version 7 UUID, as Codex has, begins with the time, so its neighbours share eight digits.
    # So does an id like `ses_d356b5e2d`, after its type.
    lengths = {id: 13 if id[13:15] == "-7" or id[3:4] == "_" else 8 for id in sorted(ids)}
    for one, other in pairwise(lengths):
        if one[:8] != other[:8]:
            continue
        needed = next((i for i, letter in enumerate(one) if letter != other[i]), len(one)) + 1
        lengths[one], lengths[other] = max(lengths[one], needed), max(lengths[other], needed)
    return {id: id[:length] for id, length in lengths.items()}


def subagent_label(id: str) -> str:
    """Enough of a subagent's id to tell it from others. One that names its type ends at random."""
    return f"[{id[-7:] if '_' in id else id[:7]}]"


def plain(value: object) -> str:
    """Any value from a record or a query, as the text of a cell."""
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ", "milliseconds" if value.microsecond else "seconds")
    if isinstance(value, bool | list | dict | tuple):
        return any_to_json(value)
    return str(value)


def compact(number: float | None) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number and number >= size:
            return f"{float(number) / size:.1f}{unit}"
    return f"{float(number or 0):,g}"


def audit_headline(report: "AuditReport") -> str:
    """How many alerts there are. Only a full audit can say that there are none."""
    scope = f"in {count(report.calls, 'call')} of {count(report.sessions, 'session')}."
    new = "new " if report.acknowledged else ""
    if report.is_partial:
        rows = sum(len(audit.rows) for audit in report.audits)
        ran = f"{count(len(report.audits), 'audit')} {'were' if report.audits[1:] else 'was'} run"
        return f"Only {ran}: {count(rows, f'{new}finding')} {scope}"
    found = count(report.alert_count, f"{new}alert") if report.alert_count else f"No {new}alerts"
    return f"{found} {scope}"


def reviewers(alerts: "Sequence[Alert]") -> str:
    """Who acknowledged these alerts."""
    found = (reason.acknowledgement for alert in alerts for reason in alert.reasons)
    names = sorted({entry.by for entry in found if entry})
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")


def acknowledgements(alert: "Alert") -> list[str]:
    """Who acknowledged an alert, when, and their note."""
    found = (reason.acknowledgement for reason in alert.reasons)
    lines = (f"{entry.by}, {_utc(entry.ts)}: {entry.note}" for entry in found if entry)
    return [*dict.fromkeys(lines)]


def _utc(ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(ms / 1000))


def whereabouts(project: str, folder: str) -> str:
    """A project's name, with the folder as a path within it or else in full."""
    root = project.replace("\\", "/").rstrip("/")
    # A worktree's own name is often only a number, so it goes with its repository's.
    name = root[outer_checkout(root).rfind("/") + 1 :]
    path = folder.replace("\\", "/") or root
    if f"{path}/".startswith(f"{root}/"):
        return name + path.removeprefix(root)
    return f"{name}, in {folder}"


def opening(text: str, length: int) -> str:
    """How a text begins, on one line, and cut between words if there is room for any."""
    line = " ".join(text.lstrip()[: 10 * length].split())
    if len(line) <= length:
        return line
    whole_words = line[:length].rpartition(" ")[0]
    return f"{whole_words if len(whole_words) > length // 2 else line[:length]}…"


def around_calls(text: str) -> list[str]:
    """The text, split so that every second piece is the number in a mention such as `#12`."""
    return re.split(r"#(\d+)", text)


def command_or_input(tool: str, input: Json) -> str:
    """A rewritten call: its command line or patch, or else its whole input."""
    match decode(tool, input):
        case Run(text) | Patch(text) if text:
            return text
    return str(input)
