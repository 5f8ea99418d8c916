"""Messages in the user's role: what a person typed, and notices that a background command ended.

The markup that Claude Code and its editors put around a prompt is taken off.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from curt.model.events import Message, Outcome, Result
from curt.support.codec import Json, list_of, object_of, text_of

_PREAMBLE = re.compile(r"\s*<(ide_\w+|system-reminder)>.*?</\1>\s*", re.DOTALL)
SENT_BACK = "Stop hook feedback:"  # the start of the reason why a hook denied a stop
_MACHINE_TEXT = (
    "<task-notification>",
    '{"task_id":',
    "<bash-",
    "<command-name>",  # a command for the client. One for the model opens with its message
    "<local-command-",
    "<system-reminder>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "[Request interrupted",
    SENT_BACK,
)

POLLING_TOOLS = ("BashOutput", "TaskOutput")

# A task that was killed has no exit status, and stays unknown.
_OUTCOMES: dict[str, Outcome] = {"completed": "ok", "failed": "failed"}
_CODE = re.compile(r"(-?\d{1,10})")
_SUMMARY_CODE = re.compile(r"exit code (-?\d{1,10})(?:\)|: [^\"]{0,200})?\.?$")


def blocks_of(content: object) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [object_of(block) for block in list_of(content)]


def tagged(text: str, tag: str) -> str:
    """The text inside the first `<tag>` element. Empty if there is none."""
    inside, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inside.strip() if closed else ""


def prompt_of(content: object, ts: int) -> Message | None:
    """The message in a prompt's text or blocks. Its role is `system` unless a person wrote it."""
    blocks = blocks_of(content)
    texts = [text_of(block.get("text")) for block in blocks]
    text = "\n".join(filter(None, map(_without_preambles, texts)))
    if not text and any(block.get("type") == "image" for block in blocks):
        text = "[image]"
    if not text:
        text = "\n".join(part for part in texts if part.startswith("<system-reminder>"))
    role = "system" if text.startswith(_MACHINE_TEXT) else "user"
    if text.startswith("<command-") and (name := tagged(text, "command-name")):
        text = f"{name} {tagged(text, 'command-args')}".strip()
    return Message(ts, role, text) if text else None


def _without_preambles(text: str) -> str:
    start = 0
    while preamble := _PREAMBLE.match(text, start):
        start = preamble.end()
    return text[start:]


class PromptQueue:
    """Prompts typed while the agent works.

    `dequeue` starts a turn, which has a line of its own, and `popAll` takes prompts back. `remove`
    hands one over in mid-turn, and only some versions write it again as an attachment.
    """

    def __init__(self) -> None:
        self._waiting: list[Message | None] = []
        # The prompts since the model last spoke, by text and by whether the queue gave them.
        self._this_step: defaultdict[tuple[str, bool], list[Message]] = defaultdict(list)

    def apply(self, operation: object, named: Message | None) -> Message | None:
        """Follow an operation on the prompt that it names. Returns any that it handed over."""
        if operation == "enqueue":
            self._waiting.append(named)
        elif operation == "popAll":
            self._waiting.clear()
        elif operation in ("dequeue", "remove"):
            taken = self._take(named)
            if operation == "remove" and taken and self.is_new(taken, from_queue=True):
                if re.fullmatch(r"/[\w:-]+", taken.text.partition(" ")[0]):
                    taken.role = "system"  # a slash command is never sent in mid-turn
                return taken
        return None

    def _take(self, named: Message | None) -> Message | None:
        if named is None:
            return self._waiting.pop(0) if self._waiting else None
        for position, waiting in enumerate(self._waiting):
            if waiting and waiting.text == named.text:
                return self._waiting.pop(position)
        return named

    def is_new(self, prompt: Message, from_queue: bool = False) -> bool:
        """Whether this is the first of the two records that a prompt may have."""
        if twins := self._this_step[prompt.text, not from_queue]:
            first = twins.pop()
            first.id = first.id or prompt.id
            return False
        self._this_step[prompt.text, from_queue].append(prompt)
        return True

    def note_reply(self) -> None:
        """Note that the model spoke. The same words after that are another prompt."""
        self._this_step.clear()


class TaskEnd(NamedTuple):
    """The end of a background command, which comes long after its call's first result."""

    task: str
    call: str  # older clients name only the task
    outcome: Outcome
    exit_code: int | None
    summary: str

    def result(self, ts: int, call: str) -> Result:
        return Result(ts, call, self.outcome, self.summary, exit_code=self.exit_code)


def notified_endings(text: str) -> list[TaskEnd]:
    """The ends of background commands that a message of task notifications reports."""
    if not text.startswith("<task-"):
        return []
    notices = text.split("<task-notification>")
    endings = (_ending(notice, tagged(notice, "task-id")) for notice in notices)
    return [ending for ending in endings if ending]


def polled_ending(text: str, task: str) -> TaskEnd | None:
    """The end of a background command, if the output of one of the `POLLING_TOOLS` shows it."""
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
