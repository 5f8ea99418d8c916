"""Where Codex finds its rules, and how they must be saved."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

from curt.errors import PolicyError
from curt.support.codec import object_of, read_text

_SYSTEM_FOLDER = Path("/etc/codex")


def require_plain_utf8(name: str, data: bytes) -> None:
    if data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        message = "Codex does not start with a rules file that has a byte-order mark"
        raise PolicyError(message, "save it as UTF-8 without one", path=name, line=1)


def paths_in_force(root: str, environment: Mapping[str, str]) -> list[str]:
    """The system's, the user's and, if Codex trusts it, the project's from its top to `root`."""
    user = Path(environment.get("CODEX_HOME") or os.path.expanduser("~/.codex"))
    upward = [Path(root), *Path(root).parents]
    top = next((n for n, folder in enumerate(upward) if (folder / ".git").exists()), 0)
    trust = _trust_levels(user / "config.toml")
    folders = [_SYSTEM_FOLDER, user]
    for folder in reversed(upward[: top + 1]):
        if trust.get(str(folder), trust.get(str(upward[top]))) == "trusted":
            folders.append(folder / ".codex")
    found = (path for folder in folders for path in sorted(folder.glob("rules/*.rules")))
    return [str(path) for path in dict.fromkeys(found) if path.is_file()]


def _trust_levels(config: Path) -> dict[str, object]:
    try:
        settings = tomllib.loads(read_text(config)) if config.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise PolicyError(f"this is not TOML: {error}", path=str(config)) from None
    projects = object_of(settings.get("projects"))
    return {
        os.path.realpath(folder): object_of(each).get("trust_level")
        for folder, each in projects.items()
    }
