"""The private folder through which `curt run` and its hook processes talk."""

import os

import msgspec
from msgspec import Struct

from curt.errors import CurtError

LOOP_GUARD = "guard-loops"


class Run(Struct):
    folder: str
    scopes: list[str]
    stop_on_deny: bool

    @classmethod
    def open(cls, folder: str) -> "Run":
        try:
            with open(os.path.join(folder, "run"), "rb") as file:
                return msgspec.json.decode(file.read(), type=cls)
        except FileNotFoundError:
            raise CurtError("the `curt run` that started this agent has ended") from None

    def save(self) -> None:
        self._write("run", self)

    def note_session(self, session: str, transcript: str) -> None:
        """This also shows that the run's own hook fires, whatever other hooks write to the log."""
        if self.session() != (session, transcript):
            self._write("session", (session, transcript))

    def session(self) -> tuple[str, str] | None:
        """The session's id and the path of its transcript."""
        data = self._read("session")
        return msgspec.json.decode(data, type=tuple[str, str]) if data else None

    def note_denial(self, rule: str) -> None:
        self._write("denied", True)
        if rule == LOOP_GUARD:
            self.stop("the loop guard denied a call.")
        elif self.stop_on_deny:
            self.stop("a call was denied.")

    def has_denied(self) -> bool:
        return bool(self._read("denied"))

    def stop(self, why: str) -> None:
        """From now on the hook denies every call, however long the agent takes to die."""
        if not self.stop_reason():
            self._write("stop", why)

    def stop_reason(self) -> str | None:
        data = self._read("stop")
        return msgspec.json.decode(data, type=str) if data else None

    def _read(self, name: str) -> bytes:
        try:
            with open(os.path.join(self.folder, name), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return b""

    def _write(self, name: str, value: object) -> None:
        draft = os.path.join(self.folder, f"{name}.{os.getpid()}")
        with open(draft, "wb") as file:
            file.write(msgspec.json.encode(value))
        os.replace(draft, os.path.join(self.folder, name))
