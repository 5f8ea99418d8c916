"""The files in which any agent's hook could be switched off, by their paths alone.

A name here may have `*` in its last part.
"""

from fnmatch import fnmatchcase
from posixpath import normpath

from curt.model.profiles import PROFILES
from curt.model.tools import Profile


def _in_project(profile: Profile) -> list[str]:
    return [normpath(f"{profile.folder}/{name}") for name in profile.project_settings]


AGENT_FOLDERS = frozenset(profile.folder for profile in PROFILES.values())
IN_PROJECT = [name for profile in PROFILES.values() for name in _in_project(profile)]
# Those that lie among the project's own files, where most projects have none.
AMONG_OTHER_FILES = [name for name in IN_PROJECT if name.partition("/")[0] not in AGENT_FOLDERS]
AT_HOME = [
    normpath(f"~/{profile.folder_at_home}/{name}")
    for profile in PROFILES.values()
    for name in profile.user_settings
]


def ends_like(path: str, name: str) -> bool:
    """Whether the last parts of a path fit a name."""
    parts, patterns = path.split("/"), name.split("/")
    last = parts[-len(patterns) :]
    return len(last) == len(patterns) and all(map(fnmatchcase, last, patterns))


def is_project_settings(path: str) -> bool:
    return any(ends_like(path, name) for name in IN_PROJECT)


def agents_reading(path: str) -> list[Profile]:
    """The agents whose settings a file may be. A link or a moved folder leaves only its name."""
    named = [
        profile
        for profile in PROFILES.values()
        for name in (*profile.project_settings, *profile.user_settings)
        if ends_like(path, name.removeprefix("../"))
    ]
    placed = [p for p in named if f"/{p.folder}/" in path or f"/{p.folder_at_home}/" in path]
    return placed or named
