"""The entry in an agent's settings that runs the hook."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata

from curt.agents.registry import settings_of
from curt.support.codec import Json


def hook_groups(agent: str, arguments: Sequence[str], fails_closed: bool) -> Json:
    """For each event, a group that runs `curt record` with these arguments."""
    command = shlex.join([*launcher(), "record", "--agent", agent, *arguments])
    handlers = settings_of(agent).handlers(command)
    if fails_closed:  # otherwise a timeout or a missing curt would be a pass
        handlers["PreToolUse"]["onFailure"] = "block"
    return {event: [{"hooks": [handler]}] for event, handler in handlers.items()}


def launcher() -> list[str]:
    """A way to start this very curt that does not depend on PATH."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("curt-audit") or ():
            script = os.path.abspath(file.locate())
            if file.name == "curt" and os.path.isfile(script) and os.access(script, os.X_OK):
                return [script]
    return [sys.executable, "-P", "-m", "curt_cli"]  # -P: import nothing from the project
