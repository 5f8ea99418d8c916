"""The envelopes of the answers to PreToolUse and Stop, which both agents share."""

from curt.support.codec import Json


def answer(**fields: object) -> Json | None:
    """A reply with the fields that are set. With none, the user's own permissions decide."""
    given = {name: value for name, value in fields.items() if value is not None}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **given}} if given else None


def denial(reason: str) -> Json | None:
    return answer(permissionDecision="deny", permissionDecisionReason=reason)


def back_to_work(reason: str) -> Json:
    """The answer to Stop that makes the agent go on, with the reason as its next input."""
    return {"decision": "block", "reason": reason}


def notice(text: str) -> Json:
    """An answer that only the person sees."""
    return {"systemMessage": text}
