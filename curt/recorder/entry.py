"""The entry in an agent's settings that runs the hook."""

import shlex
from collections.abc import Sequence

from curt.agents.registry import events_of, settings_of
from curt.agents.shared.settings import BLOCKS_ON_FAILURE_VARIABLE
from curt.model.profiles import PROFILES
from curt.support.codec import Json
from curt.support.places import STATE_FOLDER

_FOLDERS = ".local/bin:/opt/homebrew/bin:/usr/local/bin"
_MISSING = (
    'echo "This project enforces a policy with curt, which was not found. '
    'Install it (pipx install . in a checkout of curt), then run: curt doctor" >&2; exit 2'
)
_DO_NOTHING = "cat >/dev/null 2>&1; exit 0"

# Teams commit these lines. The user's script knows where curt is. Without one, look on the PATH
# and where installers put it, and keep Python from running a `sitecustomize.py` on PYTHONPATH.
# Gemini CLI fills in `$NAME`, `${NAME}` and `${NAME:-x}` as it loads an entry, so none is used.
_FIND_CURT = (
    f'unset PYTHONPATH; f="${{HOME-}}/{STATE_FOLDER}/hook.sh"; '
    '[ -O "${f-}" ] && command . "${f-}"; '
    f'PATH="${{PATH:=/bin}}:${{HOME-}}/{_FOLDERS}"; '
    'command -v curt >/dev/null && exec curt "$@"'
)
# A failure of any kind becomes the status 1, which agents report and then pass over, or else 0.
_RECORDING = f'({_FIND_CURT}; {_DO_NOTHING}) || [ -n "${{{BLOCKS_ON_FAILURE_VARIABLE}-}}" ]'
_NEVER_FAILING = f"({_FIND_CURT}; {_DO_NOTHING}); exit 0"
# Gemini CLI blocks on the status 2 only if something was printed.
_BLOCKING = f'({_FIND_CURT}; {_MISSING}) || {{ echo "curt gave no verdict." >&2; exit 2; }}'

# The text for an agent that hashes its hooks, which must never change.
_FROZEN_FIND_CURT = (
    f'f="$HOME/{STATE_FOLDER}/hook.sh"; [ -O "$f" ] && command . "$f"; '
    f'PATH="${{PATH:-/bin}}:$HOME/{_FOLDERS}"; '
    'command -v curt >/dev/null && exec curt "$@"'
)
_FROZEN_RECORDING = f"{_FROZEN_FIND_CURT}; {_DO_NOTHING}"
_FROZEN_BLOCKING = f"({_FROZEN_FIND_CURT}; {_MISSING}) || exit 2"

_SCRIPTS = (_RECORDING, _NEVER_FAILING, _BLOCKING, _FROZEN_RECORDING, _FROZEN_BLOCKING)


def hook_groups(
    agent: str, arguments: Sequence[str], fails_closed: bool, start: Sequence[str] | None = None
) -> Json:
    """For each event, the list in the settings that runs `curt record` with these arguments.

    `start` is the words that start curt. Without it the entry is portable: it finds curt on any
    machine, so it may be committed, and a checkout may take it away again.
    """
    settings = settings_of(agent)

    def command(blocks: bool) -> str:
        words = start or portable_launcher(agent, blocks)
        flags = shlex.join(["record", "--agent", agent, *arguments])
        if not PROFILES[agent].hashes_hooks:
            flags = flags.replace("$", "$''")  # the same to a shell, but no variable's name
        return f"{shlex.join(words)} {flags}"

    # Without a blocking command, a timeout or a missing curt would be a pass.
    blocking = command(blocks=True) if fails_closed else None
    handlers = settings.handlers(command(blocks=False), blocking)
    if start:
        for event in events_of(agent, "settings"):
            handlers.pop(event, None)
    if settings.LAYOUT.has_groups:
        return {event: [{"hooks": [handler]}] for event, handler in handlers.items()}
    return {event: [handler] for event, handler in handlers.items()}


def portable_launcher(agent: str, blocks: bool) -> list[str]:
    """Words that start curt wherever it is. Without curt they block the call, or do nothing."""
    if PROFILES[agent].hashes_hooks:
        return _running(_FROZEN_BLOCKING if blocks else _FROZEN_RECORDING)
    if blocks:
        return _running(_BLOCKING)
    return _running(_NEVER_FAILING if settings_of(agent).LAYOUT.blocks_on_failure else _RECORDING)


def is_portable(words: Sequence[str]) -> bool:
    """Whether these are exactly curt's own words, which run nothing that a project supplies."""
    return any([*words] == _running(script) for script in _SCRIPTS)


def _running(script: str) -> list[str]:
    """It names `/bin/sh` because an agent may use the user's own shell, which may not be POSIX."""
    return ["/bin/sh", "-c", script, "curt"]
