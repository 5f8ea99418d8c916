"""Run an installed entry as the agent would, with a temporary store.

A cloned project can put anything in its settings. So only words that are exactly curt's own are
run, no shell reads the file's text, and the project supplies no program.
"""

import glob
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from tempfile import TemporaryDirectory

from msgspec import Struct

from curt.agents.registry import settings_of
from curt.errors import CurtError
from curt.log.read import parse_log
from curt.model.events import Call
from curt.model.profiles import PROJECT_VARIABLES, shell_call
from curt.model.session import Session
from curt.model.site import is_within
from curt.recorder.entry import is_portable
from curt.recorder.judge import FAILURE
from curt.recorder.launch import launcher, managed_launcher
from curt.recorder.resident import lifecycle, script
from curt.store.store import Store
from curt.support.codec import Json, object_of, parse_json, to_json
from curt.support.files import read_settled
from curt.support.places import path_outside

_TIMEOUT_SECONDS = 30
_SESSION = "doctor"
_MODULE_WORDS = (["-P", "-m", "curt_cli"], launcher()[1:], managed_launcher()[1:])


def own_launcher(
    words: Sequence[str], project: str, environment: Mapping[str, str]
) -> list[str] | None:
    """The words that start curt, ready to run. None if they may start something else."""
    if is_portable(words):
        return [*words]
    first, *rest = words
    name = os.path.basename(first)
    is_module = re.fullmatch(r"curt|python[\d.]*", name) and rest in _MODULE_WORDS
    if not is_module and [name, *rest] != ["curt"] and [*words] != launcher():
        return None
    program = shutil.which(os.path.expanduser(first), path=environment.get("PATH"))
    if program is None:
        raise CurtError(f"`{first}` cannot be found or run")
    found = [os.path.abspath(program), *rest]
    folder = os.path.realpath(os.path.dirname(found[0]))
    is_this_curt = folder == os.path.realpath(os.path.dirname(sys.executable))
    return found if is_this_curt or not is_within(folder, project) else None


def trial_payloads(agent: str, folder: str) -> dict[str, Json]:
    # Every policy objects to this, by protect-curt if by nothing else.
    call = Call(0, "trial", *shell_call("curt init --remove"), cwd=folder)
    return settings_of(agent).trial_payloads(_SESSION, call)


class Trial(Struct):
    """A made-up session. Its one call is only announced: nothing runs it."""

    agent: str
    folder: str
    environment: Mapping[str, str]
    commands: Mapping[str, Sequence[str]]  # by event

    def run(self, judges: bool, enforces: bool) -> None:
        """Raises CurtError unless the call is recorded, judged and stopped as expected."""
        settings = settings_of(self.agent)
        with TemporaryDirectory(prefix="curt-doctor-") as store:
            payloads = trial_payloads(self.agent, self.folder).items()
            *_, reply = [self._send(event, payload, store) for event, payload in payloads]
            calls = _read(Store(store).log_path(_SESSION)).calls
        if not calls:
            raise CurtError("it recorded no call")
        if judges and calls[0].verdict is None:
            raise CurtError("it recorded no verdict")
        if calls[0].verdict and calls[0].verdict.rule == FAILURE:
            raise CurtError(calls[0].verdict.reason or "it could not judge a call")
        if enforces and not settings.stops_call(reply):
            raise CurtError("it let through a call that it must stop")

    def _send(self, event: str, payload: Json, store: str) -> Json:
        variables = dict.fromkeys(PROJECT_VARIABLES, self.folder)
        variables["PATH"] = path_outside(self.folder, self.environment)
        try:
            done = subprocess.run(
                [*self.commands[event], "--store", store],  # the last `--store` counts
                input=to_json(payload).encode(),
                capture_output=True,
                cwd=self.folder,
                env={**self.environment, **variables},
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise CurtError(f"it gave no answer in {_TIMEOUT_SECONDS} s") from None
        except OSError as error:
            raise CurtError(str(error)) from None
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if done.returncode:
            raise CurtError(said or f"it exited with {done.returncode}")
        try:
            return object_of(parse_json(done.stdout or b"{}"))
        except ValueError:
            raise CurtError("it printed something that is not a reply") from None


def _read(path: str) -> Session:
    if not os.path.exists(path):
        raise CurtError("it recorded nothing")
    return parse_log(read_settled(path), path)


def worker_failure() -> str | None:
    """Why no worker serves, once the one that a trial started has had time to load."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    requests = os.path.join(glob.escape(script.workers_folder()), "*", "request")
    while time.monotonic() < deadline:
        health = lifecycle.health()
        if not health.running:
            return health.problem or f"none started in {script.workers_folder()}"
        if glob.glob(requests):
            return None
        time.sleep(0.05)
    return f"none was ready after {_TIMEOUT_SECONDS} s"
