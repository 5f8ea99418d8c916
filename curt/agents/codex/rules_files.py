"""Where Codex finds its rules."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

from curt.agents.codex.settings import CONFIG_FILE, SYSTEM_FOLDER
from curt.agents.shared.settings import system_path
from curt.errors import PolicyError
from curt.model.profiles.codex import PROFILE
from curt.support.checkouts import Checkout, tops_above
from curt.support.codec import object_of, read_text


def paths_in_force(root: str, environment: Mapping[str, str]) -> list[str]:
    """The system's, the user's and, if Codex trusts it, the project's from its top to `root`."""
    user = Path(PROFILE.user_folder(environment))
    top = next(tops_above(root), root)
    trust = _trust_levels(user / CONFIG_FILE)
    folders = [Path(system_path(SYSTEM_FOLDER, environment)), user]
    for folder in reversed(Checkout(top, top).up_from(root)):
        if trust.get(folder, trust.get(top)) == "trusted":
            folders.append(Path(folder, PROFILE.folder))
    found = (path for folder in folders for path in sorted(folder.glob("rules/*.rules")))
    return [str(path) for path in dict.fromkeys(found) if path.is_file()]


def _trust_levels(config: Path) -> dict[str, object]:
    try:
        settings = tomllib.loads(read_text(config)) if config.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise PolicyError(f"this is not TOML: {error}", path=str(config)) from None
    projects = object_of(settings.get("projects"))
    return {
        os.path.realpath(folder): object_of(notes).get("trust_level")
        for folder, notes in projects.items()
    }
