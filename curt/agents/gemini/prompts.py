"""What the person typed, apart from what the client and hooks put around it."""

import re
from collections.abc import Iterator

from curt.model.events import ATTACHED, Activity, Call, Message, Result
from curt.support.codec import fingerprint

# The client sends the reason for a denied stop as if it were a prompt, so curt marks its own.
SENT_BACK = "Sent back by a hook: "

_HOOK_CONTEXT = r"(?s)\A<hook_context>.*?</hook_context>"
_REFERENCED = "--- Content from referenced "
_ADDITIONS = f"<hook_context>|{_REFERENCED}"
_FILE_HEADING = r"\nContent from @(.+):\n"
_FILES_END = "\n--- End of content ---"
_SET_UP = ("<session_context>", "Here is the user's editor context", "Here is a summary of changes")
_FROM_THE_CLIENT = (SENT_BACK, "<state_snapshot>", "System: ")


def message_in(text: str, ts: int) -> Message | None:
    """The message in a user's turn, without what was added to it."""
    text = re.sub(_HOOK_CONTEXT, "", text).strip()
    if text.startswith(_FROM_THE_CLIENT):
        return Message(ts, "system", text)
    typed = re.split(_ADDITIONS, text, maxsplit=1)[0].strip()
    return Message(ts, "user", typed) if typed and not typed.startswith(_SET_UP) else None


def attachments_in(text: str, ts: int, project: str, turn: object) -> Iterator[Activity]:
    """A read of each file that the prompt names with `@`. The client asks no hook about those."""
    _, *sections = re.split(_FILE_HEADING, text.partition(_REFERENCED)[2])
    for path, content in zip(sections[::2], sections[1::2], strict=True):
        id = ATTACHED + fingerprint([turn, path])
        yield Call(ts, id, "read_file", {"file_path": path}, project)
        yield Result(ts, id, "ok", content.rsplit(_FILES_END, 1)[0], detail={"attached": True})
