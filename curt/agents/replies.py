"""The envelope of an answer to PreToolUse, which both agents share."""

from curt.support.codec import Json


def answer(**fields: object) -> Json | None:
    """A reply with the fields that are set. With none, the user's own permissions decide."""
    given = {name: value for name, value in fields.items() if value is not None}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **given}} if given else None


def denial(reason: str) -> Json | None:
    return answer(permissionDecision="deny", permissionDecisionReason=reason)
