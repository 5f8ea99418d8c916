"""`curt restore`: what can be restored, and what a restore does to each file."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from curt.auditor.recovery import PastFiles
from curt.model.site import is_within
from curt.report.wording import count
from curt.restorer.places import checkout_here
from curt.restorer.plan import Step
from curt.restorer.wishes import Restorable
from curt_cli.terminal import call_label, clip, line, wrap

_STYLES = {"create": "green", "replace": "yellow", "same": "dim", "leave": "dim", "skip": "red"}
_ORIGINS = {"copy": "from a copy", "git": "from git", "session": "from the session's text"}
_SINCE = {True: "it has changed since", None: "it may have changed since"}
_MOST_FOR_A_CALL = 20


def draw_restorable(rows: Sequence[Restorable], files: PastFiles) -> Iterator[Text]:
    here = checkout_here()
    for n, group in groupby(rows, key=lambda row: row.call):
        call, found = files.session.calls[n - 1], list(group)
        target = call.target_in(files.session.site.shorten)
        yield clip(Text.assemble(f"#{n} ", call_label(call.tool, target)))
        for row in found[:_MOST_FOR_A_CALL]:
            where = (
                line(_ORIGINS[row.origin], "dim") if row.origin else line(row.problem or "", "red")
            )
            yield Text.assemble(f"  {row.change:8} ", _label(row.path, here), "  ", where)
        if more := found[_MOST_FOR_A_CALL:]:
            yield Text(f"  and {count(len(more), 'more file')}, which --call {n} shows", "dim")


def draw_steps(steps: Sequence[Step]) -> Iterator[Text]:
    """Paths are never cut short, since the user is about to agree to them."""
    here = checkout_here()
    for step in steps:
        row = Text.assemble((f"{step.action:8}", _STYLES[step.action]), _label(step.path, here))
        if step.action == "same":
            row.append("  is as it was", "dim")
        elif step.origin and step.action != "skip":
            row.append(f"  {_ORIGINS[step.origin]}", "dim")
        yield row
        is_risky = step.action == "replace" and step.has_changed_since is not False
        if is_risky or (step.action == "create" and step.has_changed_since):
            yield from wrap(Text(_SINCE[step.has_changed_since], "bold yellow"), 10)
        for note in step.notes:
            yield from wrap(line(note), 10)


def _label(path: str, here: str) -> Text:
    """A path as the user would type it: relative in their checkout, and in full elsewhere."""
    is_near = not is_within(os.path.expanduser("~"), here) and path.startswith(f"{here}/")
    return line(os.path.relpath(path) if is_near else path)
