"""The entry in an agent's settings that runs the hook."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata

from curt.agents.registry import settings_of
from curt.agents.replies import GATED_EVENTS
from curt.support.codec import Json
from curt.support.places import STATE_FOLDER

# Teams commit these lines, and Codex asks everyone to trust them again if they change.
# The user's script knows where curt is. Without one, look on the PATH and where installers put it.
_FIND_CURT = (
    f'f="$HOME/{STATE_FOLDER}/hook.sh"; [ -O "$f" ] && command . "$f"; '
    'PATH="${PATH:-/bin}:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin"; '
    'command -v curt >/dev/null && exec curt "$@"'
)
_MISSING = (
    "This project enforces a policy with curt, which was not found. "
    "Install it (pipx install . in a checkout of curt), then run: curt doctor"
)
_SILENT = f"{_FIND_CURT}; cat >/dev/null 2>&1; exit 0"
_BLOCKING = f'({_FIND_CURT}; echo "{_MISSING}" >&2; exit 2) || exit 2'


def hook_groups(
    agent: str, arguments: Sequence[str], fails_closed: bool, portable: bool = False
) -> Json:
    """For each event, a group that runs `curt record` with these arguments.

    A portable entry finds curt on any machine. Any other names this very curt.
    """

    def command(blocks: bool) -> str:
        start = portable_launcher(blocks) if portable else launcher()
        return shlex.join([*start, "record", "--agent", agent, *arguments])

    handlers = settings_of(agent).handlers(command(blocks=False))
    if fails_closed:  # otherwise a timeout or a missing curt would be a pass
        for event in handlers.keys() & GATED_EVENTS:
            handlers[event] |= {"command": command(blocks=True), "onFailure": "block"}
    return {event: [{"hooks": [handler]}] for event, handler in handlers.items()}


def portable_launcher(blocks: bool) -> list[str]:
    """Words that start curt wherever it is. Without curt they block the call, or do nothing.

    They name `/bin/sh` because an agent may use the user's own shell, which may not be POSIX.
    """
    return ["/bin/sh", "-c", _BLOCKING if blocks else _SILENT, "curt"]


def is_portable(words: Sequence[str]) -> bool:
    """Whether these are exactly curt's own words, which run nothing that a project supplies."""
    return list(words) in (portable_launcher(blocks=False), portable_launcher(blocks=True))


def launcher() -> list[str]:
    """A way to start this very curt that does not depend on PATH."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("curt-audit") or ():
            script = os.path.abspath(file.locate())
            if file.name == "curt" and os.path.isfile(script) and os.access(script, os.X_OK):
                return [script]
    return [sys.executable, "-P", "-m", "curt_cli"]  # -P: import nothing from the project
