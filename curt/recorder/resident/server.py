"""A resident worker. It runs the hook's own handler, for one request at a time."""

import gc
import os
import resource
import sys
import time
from contextlib import chdir, suppress
from importlib import import_module
from io import BytesIO

from curt.errors import CurtError
from curt.model.profiles import shell_call
from curt.policy.gate import Gate
from curt.policy.load import load_built_in
from curt.recorder.handler import record
from curt.recorder.launch import locating_variables
from curt.recorder.options import Context, parse_flags
from curt.recorder.reply import Reply
from curt.recorder.resident import lifecycle, script
from curt.recorder.resident.channel import Delivery, Slot
from curt.store.checkpoint import LOADED_CODE
from curt.support.files import code_stamp

_IDLE_SECONDS = 900
_TICK_SECONDS = 1
_USUAL_CALL = "git status && npm test && make && python build.py && rm old.txt"  # only judged
_USUAL_MODULES = ("judge", "disk.losses", "disk.versions")


class Worker:
    def __init__(self, seat: str) -> None:
        self._seat = seat
        self._protocol = script.protocol()
        self._slot = Slot(seat)

    def serve(self, idle_seconds: float) -> None:
        """Answer requests until it has been idle for long, is out of date, or loses its slot."""
        try:
            last = time.monotonic()
            while time.monotonic() - last < idle_seconds and os.path.isdir(self._slot.path):
                was_taken = self._slot.is_taken()
                if self._slot.wait(min(idle_seconds, _TICK_SECONDS)):
                    request = self._slot.receive()
                    if request and not self._is_current(request):
                        return
                    self._finish(_answer(request, self._slot) if request else None)
                    last = time.monotonic()
                elif was_taken:  # by a hook that has died
                    self._finish(None)
        finally:
            self._slot.close()

    def _is_current(self, request: Delivery) -> bool:
        return request.protocol == self._protocol and code_stamp() == LOADED_CODE

    def _finish(self, reply: Reply | None) -> None:
        """Send the reply. The next slot is offered first, so that the next event finds one free."""
        used, self._slot = self._slot, Slot(self._seat)
        if reply:
            used.answer(reply)
        used.close()


def _answer(request: Delivery, slot: Slot) -> Reply | None:
    """The reply to a request, or None to leave the work to the hook."""
    with suppress(CurtError, OSError), chdir(request.folder):
        options = parse_flags(request.arguments)
        # A Python net may keep state, read any variable, or take its time.
        if options.run or any(name.lower().endswith(".py") for name in options.rules):
            return None
        for name in locating_variables():
            os.environ.pop(name, None)
            if name in request.environment:  # `~` in a path reads the process's own
                os.environ[name] = request.environment[name]
        context = Context(request.environment, may_detach=True, is_warm=True)
        slot.begin(context.now)
        return record(BytesIO(request.payload), options, context)
    return None


def _idle_seconds() -> float:
    with suppress(ValueError):
        return max(float(os.environ.get("CURT_RESIDENT_IDLE", "")), 0.01)
    return _IDLE_SECONDS


def _shed_inheritance(seat_lock: int) -> None:
    os.set_inheritable(seat_lock, False)
    os.umask(0o077)
    for kind, _ in lifecycle.LIMITS.values():
        hard = resource.getrlimit(kind)[1]
        with suppress(ValueError):  # macOS refuses an unlimited number of open files
            resource.setrlimit(kind, (hard, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold raw payloads


def _warm_up() -> None:
    """Load what most sessions need, so that no call waits for it."""
    Gate(load_built_in("recommended")).call("", *shell_call(_USUAL_CALL))
    for module in _USUAL_MODULES:
        import_module(f"curt.recorder.{module}")


def main(seat: str, seat_lock: int) -> None:
    _shed_inheritance(seat_lock)
    lifecycle.clear_slots(seat)
    if not script.is_ours():
        return
    script.write_script()  # after an upgrade, this renews it
    _warm_up()
    gc.freeze()
    worker = Worker(seat)
    # Until here stderr is the file that `health` reads. From here it could quote a payload.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    worker.serve(_idle_seconds())


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
