"""Whether an error in a transcript means that the call never ran."""

import re

from curt.model.events import Result
from curt.support.codec import Json, object_of, text_of

# Older clients mark a call that never ran only by what they tell the model.
_REJECTED = re.compile(
    r"<tool_use_error>|InputValidationError|String to replace not found|Found \d+ matches of the"
    r"|File has (not been read yet|been (unexpectedly )?modified)|No changes to make"
)
_REFUSED = re.compile(
    r"The user doesn't want to|Permission (to use|for this|denied by)|Claude requested permissions"
    r"|This (Bash )?command (requires approval|contains multiple operations)|PreToolUse:"
    r"|User (chose to stay in plan mode|rejected|denied|declined)|The agent proposed a plan that"
    r"|Hook PreToolUse:|Blocked by hook|Execution stopped by (PreToolUse )?hook"
    r"|.{0,300} (operation blocked by hook|was blocked\. For security)|\[Request interrupted"
)
# From this version on, the error of a command that ran opens with its exit code. Or else it is
# the shell that broke.
_EXIT_CODES_SINCE = [2, 0, 37]
_SHELL_BROKE = re.compile(
    r"Command (timed out|failed|was (aborted|killed|interrupted))|<error>|Interrupted"
    r"|(posix_)?spawn |E[A-Z2]{3,12}: |Shell |No suitable shell|Working directory "
)


def was_rejected(line: Json, result: Result) -> bool:
    """Whether the client threw the call out before any hook or rule saw it."""
    return bool(line.get("toolInputInvalid") or _REJECTED.match(result.output))


def was_denied(line: Json, result: Result, tool: str) -> bool:
    """Whether a hook, a permission rule or a person stopped the call."""
    if result.exit_code is not None:
        return False
    decision = object_of(line.get("permissionDecision")).get("decision")
    if line.get("toolDenialKind") or decision == "reject" or _REFUSED.match(result.output):
        return True
    version = [int(part) for part in re.findall(r"\d{1,9}", text_of(line.get("version")))]
    lacks_exit_code = tool == "Bash" and version >= _EXIT_CODES_SINCE
    return lacks_exit_code and decision != "accept" and not _SHELL_BROKE.match(result.output)
