"""Whether the tests passed after the last edit. It takes the same proof as in the gate."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from curt.actions.nesting import outer_positions
from curt.actions.summaries import state_in, view_of
from curt.analysis.call import AnalysedCall
from curt.analysis.session import AnalysedSession

RunState = Literal["passed", "failed", "hidden"]


class SuiteRun(Struct):
    """A command that the catalogue names `test`. `why` says what hid its result."""

    n: int
    command: str
    state: RunState
    why: str | None = None


class LastEdit(Struct):
    n: int
    path: str


class Testing(Struct):
    """How the tests stood at the end of a session.

    A failure decides until the same command is run again, and otherwise the latest run does.
    """

    state: RunState | Literal["not-run"]
    last_edit: LastEdit | None
    runs: list[SuiteRun]  # the last run of each command since that edit, the deciding one first
    earlier: SuiteRun | None  # if there are no such runs, the last one before the edit


def testing_of(session: AnalysedSession) -> Testing:
    history = _latest_first(session)
    by_command: dict[str, SuiteRun] = {}
    last_edit = None
    for item in history:
        if isinstance(item, LastEdit):
            last_edit = item
            break
        later = by_command.setdefault(item.command, item)
        if later.state == "hidden" and item.state != "hidden":
            by_command[item.command] = item  # nothing was edited in between, so this still holds
    if runs := sorted(by_command.values(), key=lambda run: (run.state != "failed", -run.n)):
        return Testing(runs[0].state, last_edit, runs, None)
    earlier = next((run for run in history if isinstance(run, SuiteRun)), None)
    return Testing("not-run", last_edit, [], earlier)


def _latest_first(session: AnalysedSession) -> Iterator[SuiteRun | LastEdit]:
    """Test runs, and edits in the project. Going backwards, most calls need never be parsed."""
    for call in reversed(session.calls):
        if call.outcome == "refused":
            continue
        steps: dict[int, SuiteRun | LastEdit] = dict(runs_in(call))
        for edit in call.edits:
            makers = (edit.step, *edit.action.fed_by, *outer_positions(call.as_run, edit.step))
            is_report = any(isinstance(steps.get(at), SuiteRun) for at in makers)
            if not is_report and not edit.is_outside(session.site):
                steps[edit.step] = LastEdit(call.n, edit.label(session.site))
        yield from (steps[step] for step in sorted(steps, reverse=True))


def runs_in(call: AnalysedCall) -> Iterator[tuple[int, SuiteRun]]:
    """The test runs of a call, with their steps. A run inside another is part of that one."""
    actions = call.actions
    if not any(action.command for action in actions):
        return
    tags = call.tags
    tests = [at for at, names in enumerate(tags) if "test" in names and "harmless" not in names]
    for step in tests:
        if any(outer in tests for outer in outer_positions(call.as_run, step)):
            continue
        why = actions[step].unproven
        has_failed = call.outcome == "failed" or bool(call.result and call.result.exit_code)
        if not why and call.outcome == "unknown":
            why = "its outcome was not recorded"
        if not why and has_failed:
            commands = (action for action in actions if action.kind == "command")
            if any(step in command.needs for command in commands):
                why = "its call failed, perhaps in a later command"
        state: RunState = "failed" if has_failed else "passed"
        if why:
            view = view_of(call.as_run, step)
            state = (view and call.result and state_in(call.result, view)) or "hidden"
        yield step, SuiteRun(call.n, str(actions[step]), state, why if state == "hidden" else None)
