"""Whether the tests passed after the last edit. As for the gate, only an exit status proves it."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from curt.model.session import RecordedCall
from curt.results.edits import edits_in, is_outside, path_of
from curt.results.judged import JudgedSession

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
    """`runs` holds the last run of each command since `last_edit`, the deciding one first.

    A failure decides until the same command is run again, and otherwise the latest run does.
    Where there is no such run, `earlier` is the last one before that edit.
    """

    state: RunState | Literal["not-run"]
    last_edit: LastEdit | None
    runs: list[SuiteRun]
    earlier: SuiteRun | None


def testing_of(judged: JudgedSession) -> Testing:
    history = _latest_first(judged)
    by_command: dict[str, SuiteRun] = {}
    last_edit = None
    for each in history:
        if isinstance(each, LastEdit):
            last_edit = each
            break
        later = by_command.setdefault(each.command, each)
        if later.state == "hidden" and each.state != "hidden":
            by_command[each.command] = each  # nothing was edited in between, so this still holds
    if runs := sorted(by_command.values(), key=lambda run: (run.state != "failed", -run.n)):
        return Testing(runs[0].state, last_edit, runs, None)
    earlier = next((each for each in history if isinstance(each, SuiteRun)), None)
    return Testing("not-run", last_edit, [], earlier)


def _latest_first(judged: JudgedSession) -> Iterator[SuiteRun | LastEdit]:
    """Test runs, and edits in the project. Going backwards, most calls need never be parsed."""
    for call in reversed(judged.session.calls):
        if call.outcome == "refused":
            continue
        steps: dict[int, SuiteRun | LastEdit] = dict(_runs_in(judged, call))
        for step, action in edits_in(judged, call):
            is_report = any(isinstance(steps.get(at), SuiteRun) for at in action.fed_by)
            if not is_report and not is_outside(judged, action):
                steps[step] = LastEdit(call.n, path_of(judged, action))
        yield from (steps[step] for step in sorted(steps, reverse=True))


def _runs_in(judged: JudgedSession, call: RecordedCall) -> Iterator[tuple[int, SuiteRun]]:
    actions = judged.request(call).actions
    if not any(action.command for action in actions):
        return
    tags = judged.tags(call)
    tests = [at for at, names in enumerate(tags) if "test" in names and "harmless" not in names]
    for step in tests:
        why = actions[step].unproven
        has_failed = call.outcome == "failed" or bool(call.result and call.result.exit_code)
        if not why and call.outcome == "unknown":
            why = "its outcome was not recorded"
        if not why and has_failed:
            sequels = (each for each in actions if each.kind == "command" and step in each.needs)
            if any(sequels):
                why = "its call failed, perhaps in a later command"
        state: RunState = "hidden" if why else "failed" if has_failed else "passed"
        yield step, SuiteRun(call.n, str(actions[step]), state, why or None)
