"""Whether a test run passed, going by its runner's summary, where its exit status is hidden.

`view_of` reads the call, and says how much of the run's output will be shown. `state_in` reads that
output. A summary that shows a failure is always believed. One that shows a pass is believed only if
nothing could have hidden a failure, or printed that summary in the runner's place.
"""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from curt.actions.action import Action, Command, Trait
from curt.actions.request import Request
from curt.actions.runners import AFTERWORDS, FAILURE_LINES, RUNNERS, TROUBLE, Runner
from curt.model.calls import Run
from curt.model.events import PLACEHOLDER_PREFIX, Result
from curt.model.profiles import PROFILES

_ECHOES = {"echo", "printf"}
_QUIET = {"cd", "pushd", "popd", "true", ":", "exit", "set", "export", "sleep"}
# These say so when a task fails, or else stop at its first failure.
_TASK_RUNNERS = {"npm", "pnpm", "yarn", "bun", "make", "gmake", "just", "task", "mise", "rake"}
_KEEPS_GOING = {"-r", "--recursive", "-ws", "--workspaces", "-k", "--keep-going", "--filter"}
_ERRORS_REDIRECTED = r"2>(?!&1)"
_TRIMMED_LINES = 3  # a client drops the blank lines at both ends of an output
_LONGEST_LINE = 500
_CLIENT_NOTES = "|".join(note for profile in PROFILES.values() for note in profile.output_notes)
_CUT_BY_CLIENT = "|".join(
    note for profile in PROFILES.values() for note in profile.truncation_notes
)


class View(Struct):
    """How a run's output reaches the result of its call."""

    runner: int | None  # its place in `RUNNERS`, or None if only the output can tell
    runs: int  # how many test runs the call has
    can_prove: bool = True  # whether it can show a pass, and not only a failure
    head: int | None = None  # the most lines that a `head` lets through
    tail: int | None = None
    needs_start: bool = False
    echoed: list[str] | None = None  # regexes for what later commands print, if that is known


def view_of(request: Request, position: int) -> View | None:
    """The view of the command at `position`. None if a summary in the output may not be its own."""
    stored = request.stored or request  # a view is saved, and replay must reach the same one
    if len(stored.actions) != len(request.actions):
        return None
    actions, run = stored.actions, stored.actions[position]
    if not run.command or not isinstance(stored.decoded, Run):
        return None
    commands = {at: action.command for at, action in enumerate(actions) if action.command}
    wrappers = _callers(actions, position)
    own = [at for at in commands if at == position or position in _callers(actions, at)]
    filters = [at for at in commands if position in actions[at].fed_by and at not in own]
    others = [at for at in commands if at not in {*wrappers, *own, *filters}]
    if not any(Trait.SHOWN in actions[at].traits for at in (position, *filters)):
        return None
    if any(_may_imitate(action, position) for action in actions):
        return None
    last = max((at for at in own if commands[at].program not in _QUIET | _ECHOES), default=position)
    runner = _runner_of(run.command)
    if runner is None:
        runner = _runner_of(commands[last])
    other_runs = [at for at in others if _is_run(commands[at])]
    view = View(runner, 1 + sum(actions[at].by not in other_runs for at in other_runs))
    view.echoed = _echoed_by([commands[at] for at in commands if at > last and at not in filters])
    for at in filters:
        _add_filter(view, commands[at])
    if _runner_of(run.command) is None:
        _add_launcher(view, actions, own, last)
    is_timed = any(commands[at].program == "timeout" for at in wrappers if at in commands)
    if (
        re.search(_ERRORS_REDIRECTED, stored.decoded.line)
        or any(at > position for at in other_runs)
        or any("background" in actions[at].unproven for at in (position, *filters))
        or (is_timed and (runner is None or RUNNERS[runner].repeats))
        or (Trait.SHOWN not in run.traits and _may_be_stale(actions, run, filters))
    ):
        view.can_prove = False
    return view


def _callers(actions: Sequence[Action], position: int) -> list[int]:
    callers = []
    while position := actions[position].by or 0:
        callers.append(position)
    return callers


def _runner_of(command: Command) -> int | None:
    line = " ".join([command.program, *(word.text for word in command.words[1:9])])
    fitting = (at for at, row in enumerate(RUNNERS) if re.match(rf"({row.command})(?![\w-])", line))
    return next(fitting, None)


def _is_run(command: Command) -> bool:
    runs_tests = any(word.text.startswith("test") for word in command.operands)
    return (runs_tests and command.program in _TASK_RUNNERS) or _runner_of(command) is not None


def _may_imitate(action: Action, run: int) -> bool:
    """Whether an action may print a summary that is not from the run: an old log, or an `echo`."""
    if Trait.SHOWN not in action.traits or run in action.fed_by:
        return False
    if action.command and action.command.program in _ECHOES:
        text = " ".join(word.text for word in action.command.operands).replace("\\n", "\n")
        text = _plain(text.replace("\\t", "\t"))
        return bool(action.fed_by) or any(
            _lines(f"{row.passed}|{row.failed}", text) for row in RUNNERS
        )
    return action.op == "read"


def _may_be_stale(actions: Sequence[Action], run: Action, readers: Sequence[int]) -> bool:
    """Whether a run's log may be an older one, as in `make && pytest > log; tail log`."""
    unshared = (at for at in run.needs if any(at not in actions[by].needs for by in readers))
    commands = (actions[at].command for at in unshared)
    return any(command and command.program not in _QUIET for command in commands)


def _echoed_by(later: Sequence[Command]) -> list[str] | None:
    """A regex for each line that these commands may print. None if they do more than echo."""
    if any(command.program not in _QUIET | _ECHOES for command in later):
        return None
    lines = []
    for command in later:
        if command.program in _ECHOES:
            text = " ".join(word.outline("\0") for word in command.operands)
            lines += _plain(re.sub(r"%[sd]", "\0", text).replace("\\n", "\n")).split("\n")
    return [re.escape(line).replace("\0", r"\S*") for line in lines if line.count("\0") < 3]


def _add_launcher(view: View, actions: Sequence[Action], own: Sequence[int], last: int) -> None:
    """Narrow the view of a script or a task, which may do more than run one runner."""
    commands = [command for at in own if (command := actions[at].command)]
    has_contents = any(actions[at].source != actions[own[0]].source for at in own)
    if view.echoed is None or view.runs > 1 or (has_contents and view.runner is None):
        view.can_prove = False
    inner_runs = (at for at in own if (command := actions[at].command) and _is_run(command))
    beside = [at for at in inner_runs if at != last and at not in _callers(actions, last)]
    view.needs_start = (
        any(at not in actions[last].needs for at in beside)
        or (view.runner is None and commands[0].program not in _TASK_RUNNERS)
        or any(c.program in _TASK_RUNNERS and _keeps_going(c) for c in commands)
    )


def _keeps_going(command: Command) -> bool:
    return any(word.text.partition("=")[0] in _KEEPS_GOING for word in command.words)


def _add_filter(view: View, command: Command) -> None:
    """Narrow the view by a command that the run's output passes through."""
    program, count = command.program, _line_count(command)
    if program in ("cat", "tee"):
        return
    if view.head is not None:
        view.can_prove = False  # the number of lines no longer tells whether `head` cut any
    elif program == "head" and count:
        view.head = count
    elif program == "tail" and count:
        view.tail = min(count, view.tail or count)
    elif view.tail is not None or not _drops_only_noise(command):
        view.can_prove = False


def _line_count(command: Command) -> int | None:
    """The N of `head` or `tail`, if that is its only option."""
    if not command.options:
        return 10
    files = {word.text for word in command.operands}
    given = "".join(word.text for word in command.words[1:] if word.text not in files)
    count = re.fullmatch(r"(?:-|-n|--lines=?)(\d{1,9})", given)
    return int(count[1]) if count else None


def _drops_only_noise(command: Command) -> bool:
    """Whether it is a `grep -v` for plain words that are not those of a failure."""
    if command.program not in ("grep", "egrep") or "-v" not in command.options:
        return False
    if not command.operands or not command.options <= {"-v", "-E", "-F", "-i", "-vE", "-Ev", "-iv"}:
        return False
    pattern = command.operands[0]
    texts = [text.strip("^$").lower() for text in re.split(r"\\?\|", pattern.text) if text != "^$"]
    return not pattern.computed and all(
        re.fullmatch(r"\w[\w ./:-]{2,}", text)
        and not re.search(text, FAILURE_LINES.lower())
        and not re.search("fail|err", text)
        for text in texts
    )


def state_in(result: Result, view: View) -> Literal["passed", "failed"] | None:
    """What a call's output shows of a run. None if it shows neither for certain."""
    output = _plain(result.output)
    runners = RUNNERS if view.runner is None else [RUNNERS[view.runner]]
    if any(_lines(runner.failed, output) for runner in runners):
        return "failed" if view.runs == 1 else None
    if result.outcome != "ok" or result.exit_code or not view.can_prove:
        return None
    # An import may later bring the whole of an output that was cut. The answer must not change.
    if result.length or result.whole or re.search(_CUT_BY_CLIENT, result.output):
        return None
    if re.search(rf"(?m)^({TROUBLE})", output) or any(_lines(r.failed, output) for r in RUNNERS):
        return None
    return "passed" if any(_proves_pass(runner, output, view) for runner in runners) else None


def _proves_pass(runner: Runner, output: str, view: View) -> bool:
    summaries = _lines(runner.passed, output)
    if len(summaries) < view.runs:
        return False
    length = len(output.split("\n"))
    # The placeholder of a secret may stand for many lines.
    longest = float("inf") if PLACEHOLDER_PREFIX in output else length + _TRIMMED_LINES
    if view.head is not None and longest >= view.head:
        return False
    if view.tail is not None and longest >= view.tail:
        if view.needs_start or (runner.repeats and runner.lead):
            return False
        # Ahead of a summary that opens a short output, there was at most a blank line.
        is_bare = length < view.tail and summaries[-1].start() == 0 and not runner.is_set_apart
        if runner.lead and not is_bare and not _lines(runner.lead, output[: summaries[-1].end()]):
            return False
    if view.echoed is None:
        return len(summaries) == view.runs or runner.repeats
    expected = "|".join(filter(None, [runner.then, AFTERWORDS, *view.echoed]))
    rest = filter(None, output[summaries[-1].end() :].split("\n"))
    return all(re.fullmatch(expected, line) for line in rest)


def _plain(output: str) -> str:
    """The output without colour, indents and the client's own notes."""
    uncoloured = re.sub(r"\x1b(\[[\d;:?]*[A-Za-z]|\(B)", "", output)
    lines = (line.strip()[:_LONGEST_LINE] for line in uncoloured.splitlines())
    return "\n".join(line for line in lines if not re.fullmatch(_CLIENT_NOTES, line)).strip()


def _lines(pattern: str, output: str) -> list[re.Match[str]]:
    return list(re.finditer(rf"(?m)^(?:{pattern})$", output))
