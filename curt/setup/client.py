"""Whether the agent's own program is recent enough for the hook."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from curt.agents.registry import headless_of, settings_of
from curt.support.places import path_outside

_TIMEOUT_SECONDS = 10


def client_version(agent: str, project: str, environment: Mapping[str, str]) -> str | None:
    """What the program on the PATH says. None if there is none, or it does not say."""
    program = shutil.which(headless_of(agent).PROGRAM, path=path_outside(project, environment))
    if program is None:
        return None
    with suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.check_output(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=environment,
            timeout=_TIMEOUT_SECONDS,
        )
        if found := re.search(rb"\d{1,9}\.\d{1,9}\.\d{1,9}", printed):
            return found[0].decode()
    return None


def is_before(version: str, other: str) -> bool:
    return [*map(int, version.split("."))] < [*map(int, other.split("."))]


def too_old(agent: str, version: str | None) -> str | None:
    """Why this version cannot have the hook, if it cannot."""
    versions = settings_of(agent).VERSIONS
    if version and is_before(version, versions.oldest):
        return f"{agent} is {version}, and before {versions.oldest} it {versions.trouble}"
    return None
