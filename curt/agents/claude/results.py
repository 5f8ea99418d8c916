"""What only a transcript tells of a result: whether the call ran, and its whole output."""

import os
import re
import stat
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath

from curt.agents.content import content_text
from curt.model.events import Result
from curt.support.codec import Json, object_of, text_of
from curt.support.limits import MIB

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
# From this version on, the error of a command that ran opens with its exit code, unless the shell
# itself broke.
_EXIT_CODES_SINCE = [2, 0, 37]
_SHELL_BROKE = re.compile(
    r"Command (timed out|failed|was (aborted|killed|interrupted))|<error>|Interrupted"
    r"|(posix_)?spawn |E[A-Z2]{3,12}: |Shell |No suitable shell|Working directory "
)

SAVED_OUTPUTS = "tool-results"
_SAVED_NOTICE = re.compile(r"<persisted-output>\n[^\n]{0,100}? saved to: ([^\n]+)")
_FILE_BYTES = 64 * MIB
_TRANSCRIPT_BYTES = 512 * MIB  # for all the files that one transcript names


def was_rejected(line: Json, result: Result) -> bool:
    """Whether the client rejected the call as invalid, before any hook or rule saw it."""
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


def session_folder(transcript: Path) -> Path:
    """The folder named after the session: beside its transcript, and above its subagents'."""
    if transcript.name.startswith("agent-"):
        for folder in transcript.absolute().parents:
            if folder.name == "subagents":
                return folder.parent
    return transcript.parent / transcript.name.partition(".jsonl")[0]


class SavedOutputs:
    """Reads long outputs from `<session>/tool-results/`. The transcript has only their start.

    A transcript may name any path, so only the file's name is used. It must be a regular file in
    the session's own folder, and no link is followed to it.
    """

    def __init__(self, transcript: str) -> None:
        self._folder = session_folder(Path(transcript))
        self._bytes_left = _TRANSCRIPT_BYTES

    def complete(self, result: Result, block: Json) -> None:
        """Give a result its whole output, if that was saved and is still there."""
        notice = _SAVED_NOTICE.match(content_text(block.get("content")))
        path = text_of(result.detail.get("persistedOutputPath"))
        if not path and notice:
            path = notice[1]
        if not path:
            return
        text = self._read(PureWindowsPath(path).name)
        if len(text) > len(result.output):
            result.output = text
            result.whole = True

    def _read(self, name: str) -> str:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # opening a pipe must not wait
        try:
            with ExitStack() as stack:
                fd = None
                for step in (self._folder, SAVED_OUTPUTS, name):
                    fd = os.open(step, flags, dir_fd=fd)
                    stack.callback(os.close, fd)
                return self._text_of(fd) if fd is not None else ""
        except (OSError, ValueError):
            return ""

    def _text_of(self, fd: int) -> str:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode) or status.st_size > min(_FILE_BYTES, self._bytes_left):
            return ""
        self._bytes_left -= status.st_size
        return os.read(fd, status.st_size).decode(errors="replace")
