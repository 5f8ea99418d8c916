"""The private folder through which `curt run` and its hook processes talk."""

import os
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from curt.errors import CurtError
from curt.model.events import Decision
from curt.support.files import write_atomically

LOOP_GUARD = "guard-loops"
_UNATTENDED: dict[Decision, Decision] = {"warn": "allow", "ask": "deny"}


class _Settings(Struct):
    scopes: list[str]
    stop_on_deny: bool


class Run:
    """A supervised run, as both sides see it. To the hook it is the `Supervisor`."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def start(self, scopes: Sequence[str], stop_on_deny: bool) -> None:
        self._write("run", _Settings(list(scopes), stop_on_deny))

    @property
    def scopes(self) -> Sequence[str]:
        return self._settings().scopes

    def register_session(self, session: str, transcript: str) -> None:
        """This also shows that the run's own hook fires, whatever other hooks write to the log."""
        self._settings()
        if self.session() != (session, transcript):
            self._write("session", (session, transcript))

    def veto(self) -> tuple[str, str] | None:
        why = self.stop_reason()
        return ("curt-run", f"The run is over: {why}") if why else None

    def answer(self, decision: Decision, rule: str | None) -> Decision:
        """There is nobody to ask or to warn."""
        decision = _UNATTENDED.get(decision, decision)
        if decision == "deny":
            self._write("denied", True)
            if rule == LOOP_GUARD:
                self.stop("the loop guard denied a call.")
            elif self._settings().stop_on_deny:
                self.stop("a call was denied.")
        return decision

    def session(self) -> tuple[str, str] | None:
        """The session's id and the path of its transcript."""
        data = self._read("session")
        return msgspec.json.decode(data, type=tuple[str, str]) if data else None

    def has_denied(self) -> bool:
        return bool(self._read("denied"))

    def stop(self, why: str) -> None:
        """From now on the hook denies every call, however long the agent takes to die."""
        if not self.stop_reason():
            self._write("stop", why)

    def stop_reason(self) -> str | None:
        data = self._read("stop")
        return msgspec.json.decode(data, type=str) if data else None

    def _settings(self) -> _Settings:
        if data := self._read("run"):
            return msgspec.json.decode(data, type=_Settings)
        raise CurtError("the `curt run` that started this agent has ended")

    def _read(self, name: str) -> bytes:
        try:
            with open(os.path.join(self.folder, name), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return b""

    def _write(self, name: str, value: object) -> None:
        write_atomically(os.path.join(self.folder, name), msgspec.json.encode(value))
