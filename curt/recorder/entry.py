"""The entry in an agent's settings that runs the hook."""

import shlex
from collections.abc import Sequence
from itertools import product

from curt.agents.registry import events_of, settings_of
from curt.model.profiles import PROFILES
from curt.support.codec import Json
from curt.support.places import STATE_FOLDER

# Teams commit these lines. The user's script knows where curt is. Without one, look on the PATH
# and where installers put it.
_FIND_CURT = (
    f'f="$HOME/{STATE_FOLDER}/hook.sh"; [ -O "$f" ] && command . "$f"; '
    'PATH="${PATH:-/bin}:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin"; '
    'command -v curt >/dev/null && exec curt "$@"'
)
# Python would run a `sitecustomize.py` on this path before curt's first line. The script starts it
# without, but a new teammate has no script yet.
_ISOLATE = "unset PYTHONPATH; "
_MISSING = (
    "This project enforces a policy with curt, which was not found. "
    "Install it (pipx install . in a checkout of curt), then run: curt doctor"
)
_SILENT = f"{_FIND_CURT}; cat >/dev/null 2>&1; exit 0"
_BLOCKING = f'({_FIND_CURT}; echo "{_MISSING}" >&2; exit 2) || exit 2'


def hook_groups(
    agent: str, arguments: Sequence[str], fails_closed: bool, start: Sequence[str] | None = None
) -> Json:
    """For each event, a group that runs `curt record` with these arguments.

    `start` is the words that start curt. Without it the entry is portable: it finds curt on any
    machine, so it may be committed, and a checkout may take it away again.
    """

    settings = settings_of(agent)

    def command(blocks: bool) -> str:
        words = start or portable_launcher(blocks, isolates=not PROFILES[agent].hashes_hooks)
        return shlex.join([*words, "record", "--agent", agent, *arguments])

    # Without a blocking command, a timeout or a missing curt would be a pass.
    blocking = command(blocks=True) if fails_closed else None
    handlers = settings.handlers(command(blocks=False), blocking)
    if start:
        for event in events_of(agent, "settings"):
            handlers.pop(event, None)
    return {event: [{"hooks": [handler]}] for event, handler in handlers.items()}


def portable_launcher(blocks: bool, isolates: bool = False) -> list[str]:
    """Words that start curt wherever it is. Without curt they block the call, or do nothing.

    They name `/bin/sh` because an agent may use the user's own shell, which may not be POSIX.
    """
    script = _BLOCKING if blocks else _SILENT
    return ["/bin/sh", "-c", _ISOLATE + script if isolates else script, "curt"]


def is_portable(words: Sequence[str]) -> bool:
    """Whether these are exactly curt's own words, which run nothing that a project supplies."""
    return any([*words] == portable_launcher(*how) for how in product((False, True), repeat=2))
