"""What the person typed, apart from what Codex and its editor extension put around it."""

import re
from bisect import bisect

from msgspec.structs import replace

from curt.agents.content import content_text
from curt.model.events import Message
from curt.support.codec import object_of, text_of

_REQUEST_HEADING = re.compile(r"(?m)^## My request(?: for Codex)?:")
_INJECTED = re.compile(
    r"\s*(</?[a-z_ ]+>|<[a-z_]+ [a-z_]+=|# AGENTS\.md"
    r"|Warning: (apply_patch was|The maximum number of|Your account was)"
    r"|Another language model started|You were originally given instructions)"
)


def split_preamble(message: Message) -> list[Message]:
    """A prompt from an editor as two messages: the editor's context, and the request."""
    headings = [*_REQUEST_HEADING.finditer(message.text)]
    if not headings or not message.text.lstrip().startswith(("# ", "## ", "<")):
        return [message]
    context = message.text[: headings[-1].start()].strip()
    request = message.text[headings[-1].end() :].strip()
    if not request:  # review comments, say, are themselves the request
        return [message]
    preamble = [replace(message, role="system", text=context, id=None)] if context else []
    return [*preamble, replace(message, text=request)]


def typed_text(content: object) -> str:
    """The text in a message to the model, without images and the blocks that Codex added."""
    texts = (text for text in text_blocks(content) if not _INJECTED.match(text))
    return "\n".join(texts)


def text_blocks(content: object) -> list[str]:
    if not isinstance(content, list):
        return [content_text(content)]
    return [text for block in content if (text := text_of(object_of(block).get("text")))]


class Prompts:
    """Pairs the two records of each prompt: the input to the model, and the one marked as typed.

    The oldest rollouts mark none, and one that was typed in mid-turn may have no mark.
    """

    def __init__(self) -> None:
        # Each is a text without its white space, and its position among the events.
        self._inputs: list[tuple[str, int]] = []
        self._marked: list[tuple[str, int]] = []

    def __bool__(self) -> bool:
        return bool(self._inputs or self._marked)

    def add_input(self, text: str, position: int) -> None:
        self._inputs.append(("".join(text.split()), position))

    def add_marked(self, content: object, position: int) -> None:
        text = "".join(text_blocks(content))
        self._marked.append(("".join(text.split()), position))

    def repeats(self) -> set[int]:
        """The positions of the inputs that only repeat a marked prompt."""
        waiting: dict[str, list[int]] = {}
        for text, position in self._inputs:
            waiting.setdefault(text, []).append(position)
        inputs = {position for _, position in self._inputs}
        repeats = set()
        for text, marked in self._marked:
            same = waiting.get(text, [])
            if same:
                after = bisect(same, marked)
                # The input comes just before its mark, unless it waited for a call to end.
                is_before = after == len(same) or (after > 0 and same[after - 1] == marked - 1)
                repeats.add(same.pop(after - 1 if is_before else after))
            elif marked - 1 in inputs:  # Codex reworded it for the model
                repeats.add(marked - 1)
        return repeats
