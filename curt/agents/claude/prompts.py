"""What a person typed, without the markup that Claude Code and its editors put around it."""

import re
from collections import defaultdict

from curt.model.events import Message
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


def blocks_of(content: object) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [object_of(block) for block in list_of(content)]


def tagged(text: str, tag: str) -> str:
    """What the first element of this name holds."""
    inside, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return inside.strip() if closed else ""


def prompt_of(content: object, ts: int) -> Message | None:
    """The message in a prompt's text or blocks. It is `system` unless a person asked it."""
    blocks = blocks_of(content)
    texts = [text_of(block.get("text")) for block in blocks]
    text = "\n".join(filter(None, map(_without_preambles, texts)))
    if not text and any(block.get("type") == "image" for block in blocks):
        text = "[image]"
    text = text or "\n".join(each for each in texts if each.startswith("<system-reminder>"))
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
        """Follow one operation. Returns the prompt that it handed over, if it did."""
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
        for position, each in enumerate(self._waiting):
            if each and each.text == named.text:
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

    def answered(self) -> None:
        """Note that the model spoke. The same words after that are another prompt."""
        self._this_step.clear()
