"""The end of a background command, which comes long after its call's first result."""

import re
from typing import NamedTuple

from curt.agents.claude.prompts import tagged
from curt.model.events import Outcome, Result

POLLING_TOOLS = ("BashOutput", "TaskOutput")

# A task that was killed has no exit status, and stays unknown.
_OUTCOMES: dict[str, Outcome] = {"completed": "ok", "failed": "failed"}
_CODE = re.compile(r"(-?\d{1,10})")
_SUMMARY_CODE = re.compile(r"exit code (-?\d{1,10})(?:\)|: [^\"]{0,200})?\.?$")


class TaskEnd(NamedTuple):
    task: str
    call: str  # older clients name only the task
    outcome: Outcome
    exit_code: int | None
    summary: str

    def result(self, ts: int, call: str) -> Result:
        return Result(ts, call, self.outcome, self.summary, exit_code=self.exit_code)


def notified(text: str) -> list[TaskEnd]:
    """The endings that a message of task notifications reports."""
    notifications = text.split("<task-notification>") if text.startswith("<task-") else []
    endings = (_ending(each, tagged(each, "task-id")) for each in notifications)
    return [ending for ending in endings if ending]


def polled(text: str, task: str) -> TaskEnd | None:
    """The ending that a polling tool showed the model."""
    # What the command printed comes last, and may hold any tag.
    return _ending(re.split("<(?:output|stdout|stderr)>", text, maxsplit=1)[0], task)


def _ending(text: str, task: str) -> TaskEnd | None:
    outcome = _OUTCOMES.get(tagged(text, "status"))
    if outcome is None:
        return None
    summary = tagged(text, "summary")
    found = _CODE.fullmatch(tagged(text, "exit_code")) or _SUMMARY_CODE.search(summary)
    code = int(found[1]) if found else None
    return TaskEnd(task, tagged(text, "tool-use-id"), "failed" if code else outcome, code, summary)
