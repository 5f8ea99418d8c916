"""Paths as the recording's machine understood them, whichever machine reads the recording."""

import posixpath
import re

from msgspec import Struct
from msgspec.structs import replace

from curt.model.events import Header
from curt.model.profiles import PROFILES

# Where Windows keeps things, unless someone has moved them.
WINDOWS_ENVIRONMENT = {
    "USERPROFILE": "~",
    "HOMEDRIVE": "",  # the two are used together
    "HOMEPATH": "~",
    "TEMP": "~/AppData/Local/Temp",
    "TMP": "~/AppData/Local/Temp",
    "APPDATA": "~/AppData/Roaming",
    "LOCALAPPDATA": "~/AppData/Local",
    "ONEDRIVE": "~/OneDrive",
    "SYSTEMDRIVE": "C:",
    "SYSTEMROOT": "C:/Windows",
    "WINDIR": "C:/Windows",
    "PROGRAMFILES": "C:/Program Files",
    "PROGRAMFILES(X86)": "C:/Program Files (x86)",
    "PROGRAMDATA": "C:/ProgramData",
    "PUBLIC": "C:/Users/Public",
    "COMSPEC": "cmd",
}
_MACOS_ROOTS = ("/Users/", "/Volumes/", "/private/")
# On macOS these three folders are links into /private.
_LINKED_INTO_PRIVATE = re.compile(r"(?ais)(?:/private)?(/(?:etc|tmp|var)(?:/.*)?)")
# Transcripts do not list worktrees, but those in these folders of a checkout show in their paths.
_WORKTREE_FOLDERS = (
    ".worktrees",
    *filter(None, (profile.worktrees for profile in PROFILES.values())),
)
_WORKTREE = re.compile(rf"/(?:{'|'.join(map(re.escape, _WORKTREE_FOLDERS))})/[^/]+")


def platform_of(project: str) -> str:
    """`windows`, `macos` or `linux`, as far as the project's path shows."""
    if project[1:2] == ":" or project.startswith("\\\\"):
        return "windows"
    return "macos" if project.startswith(_MACOS_ROOTS) else "linux"


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies beneath it. Both must be in normal form."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def worktree_holding(path: str) -> str | None:
    """The innermost worktree that a path is in, if that lies inside another checkout."""
    ends = [found.end() for found in _WORKTREE.finditer(path)]
    return path[: ends[-1]] if ends else None


def outer_checkout(path: str) -> str:
    """The checkout whose worktree holds a path, or else the path itself."""
    found = _WORKTREE.search(path)
    return path[: found.start()] if found else path


def glob_skips(name: str, pattern: str) -> bool:
    """Whether a shell passes over a name for being hidden, whatever else its pattern says."""
    return name.startswith(".") and not pattern.startswith(".")


def home_above(transcript: str) -> str:
    """The home folder that an agent's transcript lies in, if its path shows one."""
    folders = "|".join(re.escape(profile.folder_at_home) for profile in PROFILES.values())
    found = re.match(rf"(.+?)[/\\](?:{folders})[/\\]", transcript)
    return found[1] if found else ""


class Site(Struct, frozen=True, cache_hash=True):
    """Where a session ran. Normal paths are absolute and use `/`, as in `C:/dev/shop`."""

    project: str = ""
    home: str = ""
    platform: str = "linux"
    own_files: tuple[str, ...] = ()  # the policy in force and the store
    protected: tuple[str, ...] = ()  # what else could switch the hook off
    worktrees: tuple[str, ...] = ()  # other checkouts of the project's repository
    moved: tuple[tuple[str, str], ...] = ()  # an agent's usual folder's name, and where it is
    shell: str = "shell"  # the language that the agent's usual shell tool runs here
    agent: str = ""  # if the session is known to be of one that has a profile

    @classmethod
    def of(cls, project: str, home: str = "", platform: str = "") -> "Site":
        bare = cls(platform=platform or platform_of(project))
        root = bare.resolve(project) if project else ""
        # Without a recorded home, the usual place for one is the best guess.
        guess = re.match(r"/root\b|(?:[A-Z]:)?/(?:home|Users)/[^/]+", root)
        # A hook under WSL or in a container has a home that is not that of the Windows paths.
        if home and (bare.platform != "windows" or bare.resolve(home)[1:2] == ":" or not root):
            home = bare.resolve(home)
        elif guess:
            home = guess[0]
        return cls(root, home, bare.platform)

    @classmethod
    def recorded(cls, header: Header) -> "Site":
        site = cls.of(header.project, header.home, header.platform)
        moved = tuple((name, site.resolve(path)) for name, path in header.moved.items())
        profile = PROFILES.get(header.agent)
        shell = profile.windows_shell if profile and site.platform == "windows" else "shell"
        return replace(site, moved=moved, shell=shell, agent=profile.name if profile else "")

    def usual(self, path: str) -> tuple[str, str] | None:
        """For a path in an agent's moved folder: that folder's usual name, and the usual path."""
        for name, folder in self.moved:
            if self.holds(folder, path):
                return name, self.resolve(f"~/{name}") + path[len(folder) :]
        return None

    def resolve(self, path: str, cwd: str = "") -> str:
        """The normal form of `path`. A relative one starts at `cwd`, else at the project."""
        if self.platform == "windows":
            path = _windows_spelling(path)
        if path == "~" or path.startswith("~/"):
            path = (self.home or "/~") + path[1:]
        if not self.is_absolute(path):
            start = self.resolve(cwd) if cwd else self.project
            path = f"{start}/{path}"
        if self.platform != "windows":
            return posixpath.normpath("/" + path.lstrip("/"))
        drive, rest = (path[:2], path[2:]) if path[1:2] == ":" else ("", path)
        return drive + posixpath.normpath(rest or "/")

    def is_absolute(self, path: str) -> bool:
        return path.startswith("/") or (self.platform == "windows" and path[1:2] == ":")

    def native(self, path: str) -> str:
        """A normal path as its own platform writes it."""
        return path.replace("/", "\\") if self.platform == "windows" else path

    def fold(self, path: str) -> str:
        """The form in which two normal paths can be compared."""
        return path if self.platform == "linux" else path.lower()

    def names_of(self, path: str) -> tuple[str, ...]:
        """A normal path and any other name that it has.

        On macOS `/etc` is `/private/etc`. On Windows `/Users` is that folder of the current drive.
        """
        if self.platform == "windows" and path[1:2] == ":":
            return path, path[2:]
        if self.platform == "macos" and (linked := _LINKED_INTO_PRIVATE.fullmatch(path)):
            return linked[1], f"/private{linked[1]}"
        return (path,)

    def holds(self, folder: str, path: str) -> bool:
        """`is_within`, as this platform compares names."""
        return is_within(self.fold(path), self.fold(folder))

    def checkout_of(self, path: str) -> str:
        """The worktree of the project that holds `path`, or else the project itself."""
        worktree = worktree_holding(path)
        if worktree and worktree != self.project and self.holds(self.project, worktree):
            return worktree
        holding = (top for top in self.worktrees if self.holds(top, path))
        return max(holding, key=len, default=self.project)

    def shorten(self, path: str) -> str:
        """For display: a path inside the project, without the project."""
        normal, root = self.resolve(path), self.project.rstrip("/") + "/"
        inside = self.project and self.fold(normal).startswith(self.fold(root))
        return normal[len(root) :] if inside else path


def _windows_spelling(path: str) -> str:
    """One spelling for `d:\\x`, `\\\\?\\D:\\x`, Git Bash's `/d/x` and WSL's `/mnt/d/x`."""
    path = path.replace("\\", "/").removeprefix("//?/")
    drive = re.match(r"([A-Za-z]):|/(?:cygdrive/|mnt/)?([A-Za-z])(?=/|$)", path)
    return f"{(drive[1] or drive[2]).upper()}:{path[drive.end() :]}" if drive else path
