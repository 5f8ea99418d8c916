"""The user's hook script: it says where curt is installed, and passes events to the workers."""

import os
import shlex
import sys
import zlib

from curt.recorder.launch import hook_variables, launcher
from curt.support.places import state_folder

SEPARATOR = "\x1e"  # between the fields of a reply
FALLBACK = "CURT_FALLBACK"  # set when the script leaves the work to `curt record`
TIMEOUT_SECONDS = 2  # Codex gives a session's end 3

_TEMPLATE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "hook.sh")
_OWNER = {"curt_python": sys.executable, "curt_package": _TEMPLATE}


def script_path() -> str:
    return os.path.join(state_folder(), "hook.sh")


def workers_folder() -> str:
    return os.path.join(state_folder(), "workers")


def owner() -> dict[str, str] | None:
    """The paths of the curt that the script starts. None if the script or that curt is gone."""
    try:
        with open(script_path(), encoding="utf-8", errors="surrogateescape") as file:
            found = dict(word.split("=", 1) for word in shlex.split(file.readline()))
        can_run = os.access(found["curt_python"], os.X_OK)
        return found if can_run and os.path.isfile(found["curt_package"]) else None
    except (OSError, ValueError, KeyError):
        return None


def is_ours() -> bool:
    """Whether the script starts this very curt. One environment's Python has several names."""
    found = owner()
    return found is not None and _installation(found) == _installation(_OWNER)


def is_whole() -> bool:
    """Whether the script is this user's own, undamaged, and as this version would write it."""
    with open(script_path(), "rb") as file:
        is_own = os.fstat(file.fileno()).st_uid == os.geteuid()
        return is_own and file.read().endswith(_body().encode())


def _installation(paths: dict[str, str]) -> list[str]:
    return [os.path.realpath(os.path.dirname(paths[name])) for name in _OWNER]


def protocol() -> str:
    """A checksum of the script. A worker answers only the one that its own code would write."""
    text = " ".join([*_installation(_OWNER), _sender(), _body()])
    return f"{zlib.crc32(os.fsencode(text)):08x}"


def write_script() -> None:
    """Point this user's entries at this curt."""
    from contextlib import suppress

    from curt.support.files import write_atomically

    lines = [
        " ".join(f"{name}={shlex.quote(path)}" for name, path in _OWNER.items()),
        f"curt_protocol={protocol()} curt_workers={shlex.quote(workers_folder())}",
        f'curt_run() {{ {shlex.join(launcher())} "$@"; }}',
        _sender(),
        _body(),
    ]
    text = os.fsencode("\n".join(lines))
    make_state_folder()
    with suppress(OSError), open(script_path(), "rb") as file:
        if file.read() == text:
            return
    write_atomically(script_path(), text)


def make_state_folder() -> None:
    """Make the private folder. Raises PermissionError if it is another user's."""
    from curt.support.files import PRIVATE_FOLDER, make_private_folder

    make_private_folder(folder := state_folder())
    status = os.stat(folder)
    if status.st_uid != os.geteuid():
        raise PermissionError(1, "It belongs to another user", folder)
    if status.st_mode & 0o077:
        os.chmod(folder, PRIVATE_FOLDER)


def _sender() -> str:
    """The shell function that sends a worker its arguments, and then the variables."""
    names = hook_variables()
    values = " ".join(f'"${name}"' for name in names)
    return f"""curt_send() {{ printf '%s\\000' $(($# + {len(names)})) "$@" {values}; }}"""


def _body() -> str:
    with open(_TEMPLATE, encoding="utf-8") as template:
        return f"curt_timeout={TIMEOUT_SECONDS} curt_separator='{SEPARATOR}'\n\n{template.read()}"
