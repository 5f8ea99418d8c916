"""What the person typed, apart from what the client and hooks put around it."""

import re

from curt.model.events import Message

# The client sends the reason for a denied stop as if it were a prompt, so curt marks its own.
SENT_BACK = "Sent back by a hook: "

_HOOK_CONTEXT = r"(?s)\A<hook_context>.*?</hook_context>"
_ADDITIONS = r"<hook_context>|--- Content from referenced "
_SET_UP = ("<session_context>", "Here is the user's editor context", "Here is a summary of changes")
_FROM_THE_CLIENT = (SENT_BACK, "<state_snapshot>", "System: ")


def prompts_in(text: str, ts: int, id: str | None = None) -> list[Message]:
    """The prompt, and then what was added to it, such as the files that it names with `@`."""
    text = re.sub(_HOOK_CONTEXT, "", text).strip()
    if not text or text.startswith(_SET_UP):
        return []
    if text.startswith(_FROM_THE_CLIENT):
        return [Message(ts, "system", text, id)]
    addition = re.search(_ADDITIONS, text)
    end = addition.start() if addition else len(text)
    messages = [Message(ts, "user", text[:end].strip(), id), Message(ts, "system", text[end:])]
    return [message for message in messages if message.text]
