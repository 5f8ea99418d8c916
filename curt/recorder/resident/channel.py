"""A worker's end of its FIFOs. hook.sh is the other end.

A free worker offers a slot: a folder with the FIFOs `request` and `reply`. A hook claims it by
creating `taken`. Each slot serves one request and its name is never used again, so a hook that
died or came late cannot disturb the next.
"""

import os
import select
import shutil
import time
from typing import NamedTuple

from curt.recorder.launch import hook_variables
from curt.recorder.reply import Reply
from curt.recorder.resident.script import SEPARATOR, TIMEOUT_SECONDS
from curt.support.files import PRIVATE_FILE, PRIVATE_FOLDER

_MOST_BYTES = 4 << 20  # a larger payload could outlast the hook's time limit


class Delivery(NamedTuple):
    """What a hook sends to a worker."""

    protocol: str
    folder: str
    payload: bytes
    arguments: list[str]  # those after `record`
    environment: dict[str, str]

    @classmethod
    def of(cls, fields: list[bytes]) -> "Delivery":
        protocol, folder, payload, count, *rest = fields
        words = [os.fsdecode(field) for field in rest]
        values = zip(hook_variables(), words[int(count) :], strict=True)
        environment = {name: value for name, value in values if value}
        arguments = words[1 : int(count)]
        return cls(protocol.decode(), os.fsdecode(folder), payload, arguments, environment)


class Slot:
    def __init__(self, seat: str) -> None:
        self.path = f"{seat}-{os.getpid()}-{os.urandom(6).hex()}"
        folder, name = os.path.split(self.path)
        draft = os.path.join(folder, f".{name}")  # hooks do not see it until it is complete
        os.mkdir(draft, PRIVATE_FOLDER)
        self._request = _open_fifo(os.path.join(draft, "request"))
        self._reply = _open_fifo(os.path.join(draft, "reply"))
        os.symlink(f"/proc/{os.getpid()}/ns/mnt", os.path.join(draft, "mounts"))
        os.rename(draft, self.path)

    def wait(self, seconds: float) -> bool:
        """Whether a request has begun to arrive."""
        return bool(select.select([self._request], [], [], seconds)[0])

    def is_taken(self) -> bool:
        return os.path.exists(os.path.join(self.path, "taken"))

    def receive(self) -> Delivery | None:
        """Read a request, or None if it is too large or cut short.

        A NUL ends each field, and the first field is the number of the others.
        """
        data, ends = bytearray(), 0
        while len(data) < _MOST_BYTES and self.wait(TIMEOUT_SECONDS):
            data += (chunk := os.read(self._request, 1 << 16))
            ends += chunk.count(0)
            if ends and ends > int(data[: data.index(0)]):
                return Delivery.of(bytes(data).split(b"\0")[1:-1])
        return None

    def begin(self, now: int) -> None:
        """Say what time the events will have. If the worker dies, that identifies them."""
        self._send(f"{now}\n")

    def answer(self, reply: Reply) -> None:
        stderr = reply.stderr.replace(SEPARATOR, " ").replace("\0", " ")
        fields = [str(reply.status), reply.stdout, stderr, "end\n"]  # JSON escapes both
        self._send(SEPARATOR.join(fields))

    def close(self) -> None:
        """Delete the slot. A hook that has had no answer by now does the work itself."""
        os.close(self._request)
        os.close(self._reply)
        shutil.rmtree(self.path, ignore_errors=True)

    def _send(self, text: str) -> None:
        rest = memoryview(text.encode(errors="backslashreplace"))
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while rest and select.select([], [self._reply], [], max(deadline - time.monotonic(), 0))[1]:
            rest = rest[os.write(self._reply, rest) :]


def _open_fifo(path: str) -> int:
    """Open both ways, since systems disagree on how a FIFO behaves before its other end is open."""
    os.mkfifo(path, PRIVATE_FILE)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)
