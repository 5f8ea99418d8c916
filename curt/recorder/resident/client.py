"""`curt record --resident`: what the hook does about the workers when Python has to run."""

import os
from collections.abc import Callable

from curt.recorder.resident import script

Reply = tuple[str, str, int]  # stdout, stderr and the exit status


def with_workers(arguments: list[str], record: Callable[[list[str], int | None], Reply]) -> Reply:
    """Hand over to the script, unless that is what called. Else record, and start a worker."""
    fallback = os.environ.pop(script.FALLBACK, None)
    if fallback is None and script.is_ours() and script.is_whole():
        # The script returns only if curt has just been uninstalled.
        words = ['. "$0"; exit 1', script.script_path(), "record", *arguments]
        os.execv("/bin/sh", ["sh", "-c", *words])
    from contextlib import suppress

    from curt.recorder.resident import lifecycle

    time, _, slot = (fallback or "").partition(":")
    with suppress(Exception):  # no trouble with a worker may cost the event
        lifecycle.stop_if_stuck(slot)
    reply = record(arguments, int(time) if time.isdecimal() else None)
    with suppress(Exception):
        if script.owner() is None or (script.is_ours() and not script.is_whole()):
            script.write_script()
        if script.is_ours() and not (slot and lifecycle.health().running):
            lifecycle.start()
    return reply
