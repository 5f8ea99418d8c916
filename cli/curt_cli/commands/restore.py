import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Abort, Argument, Option, confirm

from curt.errors import CurtError
from curt.report.wording import count
from curt.store.store import Store
from curt_cli import options
from curt_cli.output import emit
from curt_cli.terminal import note, show, warn

if TYPE_CHECKING:
    from curt.auditor.recovery import PastFiles
    from curt.restorer.places import Places
    from curt.restorer.plan import Plan


def command(
    name: Annotated[str | None, Argument(metavar="SESSION", help=options.SESSION_HELP)] = None,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH", help="Only these files, or those in these folders."),
    ] = None,
    call: Annotated[
        int | None,
        Option(metavar="N", help="Undo this call. With none, list what can be restored."),
    ] = None,
    and_later: Annotated[bool, Option("--and-later", help="Also undo the calls after it.")] = False,
    to: Annotated[
        str | None, Option(metavar="DIR", help="Write into this folder, not into the project.")
    ] = None,
    staged: Annotated[
        bool, Option("--staged", help="Give the versions that only git's index held.")
    ] = False,
    undo: Annotated[
        str | None, Option(metavar="ID", help="Put back what an earlier restore replaced.")
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    form: options.TextOrJson = "text",
    store: options.StoreFolder = None,
) -> None:
    """Put back the files that a call changed or deleted."""
    from curt.auditor.recovery import PastFiles
    from curt.restorer.places import Places, checkout_here
    from curt.restorer.plan import plan_to_undo

    will_ask = not yes and form == "text" and sys.stdin.isatty() and sys.stdout.isatty()
    if undo is not None:
        if name or call is not None or and_later or to is not None or staged:
            raise CurtError("--undo takes no session, and none of the options for one")
        plan = plan_to_undo(Store(store), undo)
    elif name is None:
        raise CurtError("no session was named", "`curt restore last` lists what can be restored")
    elif to == "":
        raise CurtError("--to is empty")
    else:
        files = PastFiles(options.read_session(name, store), Store(store), checkout_here())
        places = Places(files.project, paths or [], to, will_ask)
        if call is None:
            if and_later or to or staged or yes:
                raise CurtError(
                    "say which call to undo, with --call N", "list them with no options"
                )
            _list(files, places, name, form)
            return
        plan = _plan(files, places, call, and_later, staged)
    _restore(plan, yes, will_ask, form, store)


def _list(files: "PastFiles", places: "Places", name: str, form: str) -> None:
    from curt.restorer.wishes import restorable
    from curt_cli.views.restore import draw_restorable

    rows = list(restorable(files, places.is_wanted))
    emit(form, None, json=lambda: rows, text=lambda: draw_restorable(rows, files))
    if any(row.origin for row in rows):
        note(f"To get files back: curt restore {shlex.quote(name)} --call N [PATH...]")
    else:
        note("There is nothing to restore.")


def _plan(files: "PastFiles", places: "Places", n: int, and_later: bool, staged: bool) -> "Plan":
    from curt.auditor.replaced import why_no_change
    from curt.restorer.plan import Plan
    from curt.restorer.wishes import wishes_for

    total = len(files.session.calls)
    if not 1 <= n <= total:
        raise CurtError(f"there is no call {n}: this session has {count(total, 'call')}")
    calls = files.session.calls[n - 1 : None if and_later else n]
    for call in calls:
        for gap in dict.fromkeys(event.gap for event in (call.kept, call.changed) if event):
            if gap:
                warn(f"files of call {call.n} may be missing: {gap}")
    wishes = wishes_for(files, calls, places.is_wanted, staged)
    which = f"call {n} and those after it" if and_later else f"call {n}"
    hint = "without --call, this lists what each call changed"
    if staged and not wishes:
        raise CurtError(f"git's index held no other version of what {which} changed")
    if unknown := places.not_found([wish.path for wish in wishes]):
        raise CurtError(f"{which} did not change {unknown[0]}", hint)
    if not wishes:
        raise CurtError(why_no_change(calls[0]), hint)
    plan = Plan(files.store, files.session.id)
    for wish in wishes:
        plan.add(wish, places)
    return plan


def _restore(plan: "Plan", yes: bool, will_ask: bool, form: str, store: Path | None) -> None:
    report = plan.report
    try:
        if not _show_and_write(plan, yes, will_ask, form):
            note("Nothing was written." + ("" if will_ask else " Add --yes to do this."))
            return
        written = sum(step.action in ("create", "replace") for step in report.files)
        note(f"Restored {count(written, 'file')}." if written else "Nothing was written.")
    finally:  # even after Ctrl-C
        if report.undo:
            words = ["curt", "restore", "--undo", report.undo]
            words += ["--store", str(store.absolute())] if store else []
            note(f"To put back what this replaced: {shlex.join(words)}")
    if skipped := sum(step.action == "skip" for step in report.files):
        raise CurtError(f"{count(skipped, 'file')} could not be restored")


def _show_and_write(plan: "Plan", yes: bool, will_ask: bool, form: str) -> bool:
    """Returns False if there are files to write, and the user has not agreed."""
    from curt_cli.views.restore import draw_steps

    steps = plan.report.files
    if yes:
        plan.carry_out()
    emit(form, None, json=lambda: plan.report, text=lambda: draw_steps(steps))
    if yes or not plan.size:
        return True
    if not will_ask or not _confirm(f"Write {count(plan.size, 'file')}?"):
        return False
    planned = [step for step in steps if step.action != "skip"]
    plan.carry_out()
    show(draw_steps([step for step in planned if step.action == "skip"]))
    return True


def _confirm(question: str) -> bool:
    try:
        return confirm(question, err=True)
    except Abort:
        return False
