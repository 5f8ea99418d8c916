"""Long outputs, of which the transcript has the start and `<session>/tool-results/` the whole."""

import os
import re
import stat
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath

from curt.agents.content import content_text
from curt.model.events import Result
from curt.support.codec import Json, text_of
from curt.support.limits import MIB

FOLDER = "tool-results"
_NOTICE = re.compile(r"<persisted-output>\n[^\n]{0,100}? saved to: ([^\n]+)")
_FILE_BYTES = 64 * MIB
_TRANSCRIPT_BYTES = 512 * MIB  # for all the files that one transcript names


def session_folder(transcript: Path) -> Path:
    """The folder named after the session: beside its transcript, and above its subagents'."""
    if transcript.name.startswith("agent-"):
        for folder in transcript.absolute().parents:
            if folder.name == "subagents":
                return folder.parent
    return transcript.parent / transcript.name.partition(".jsonl")[0]


class SavedOutputs:
    """Reads the saved outputs of one transcript.

    A transcript may name any path, so only the file's name is used. It must be a regular file in
    the session's own folder, and no link is followed to it.
    """

    def __init__(self, transcript: str) -> None:
        self._folder = session_folder(Path(transcript))
        self._bytes_left = _TRANSCRIPT_BYTES

    def complete(self, result: Result, block: Json) -> None:
        """Give a result its whole output, if that was saved and is still there."""
        notice = _NOTICE.match(content_text(block.get("content")))
        path = text_of(result.detail.get("persistedOutputPath")) or (notice[1] if notice else "")
        if path and len(text := self._read(PureWindowsPath(path).name)) > len(result.output):
            result.output, result.whole = text, True

    def _read(self, name: str) -> str:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK  # opening a pipe must not wait
        try:
            with ExitStack() as stack:
                fd = None
                for step in (self._folder, FOLDER, name):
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
