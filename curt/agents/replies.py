"""The envelopes of the answers to PreToolUse and Stop, which both agents share."""

from typing import TYPE_CHECKING

from curt.support.codec import Json, object_of, parse_json

if TYPE_CHECKING:
    from curt.support.process import Finished

CALL_EVENT = "PreToolUse"
SKILL_EVENT = "PreSkillShellCommand"  # Claude Code is about to run a command in a skill's text
GATED_EVENTS = (CALL_EVENT, SKILL_EVENT)
CONFIG_EVENT = "ConfigChange"  # Claude Code is about to load settings that have changed


def answer(event: str = CALL_EVENT, /, **fields: object) -> Json | None:
    """A reply with the fields that are set. With none, the user's own permissions decide."""
    given = {name: value for name, value in fields.items() if value is not None}
    return {"hookSpecificOutput": {"hookEventName": event, **given}} if given else None


def denial(reason: str, event: str = CALL_EVENT) -> Json | None:
    return answer(event, permissionDecision="deny", permissionDecisionReason=reason)


def back_to_work(reason: str) -> Json:
    """The answer to Stop that makes the agent go on, with the reason as its next input."""
    return {"decision": "block", "reason": reason}


def keep_settings(reason: str) -> Json:
    """The answer to ConfigChange that keeps the old settings in force. Nobody sees the reason."""
    return {"decision": "block", "reason": reason}


def notice(text: str) -> Json:
    """An answer that only the person sees."""
    return {"systemMessage": text}


def reply_in(stdout: str) -> Json:
    """What another hook printed. Plain text says nothing, and broken JSON is a ValueError."""
    if not stdout.lstrip().startswith("{"):
        return {}
    try:
        return object_of(parse_json(stdout.encode()))
    except ValueError:
        raise ValueError("its answer is not valid JSON") from None


def crash_of(finished: "Finished") -> str | None:
    """How another hook ended, with its last words, if that was not well."""
    status, last_line = finished.status, finished.stderr.strip().rpartition("\n")[2][:200]
    ending = f"exit status {status}" if status > 0 else f"killed by signal {-status}"
    return ": ".join(filter(None, [ending, last_line])) if status else None
