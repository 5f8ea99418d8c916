"""The one way to ask git: it runs nothing that a repository configures, and writes nothing."""

import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from curt.support.places import path_outside

# Of the environment's own settings, only those that say where the user's configuration is.
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_VARIABLES = {
    "GIT_OPTIONAL_LOCKS": "0",  # the index is not refreshed, so no hook runs
    "GIT_NO_LAZY_FETCH": "1",  # a partial clone fetches nothing
    "GIT_ALLOW_PROTOCOL": "",  # nor does one under an older git
}
_SETTINGS = {"core.fsmonitor": "", "core.hooksPath": os.devnull}
_FILTER_OFF = {"clean": "", "smudge": "", "process": "", "required": "false"}
_FIRST_WITH_SETTINGS = (2, 31)  # older versions ignore `GIT_CONFIG_COUNT`
_CONVERSIONS = ("eol", "filter", "ident", "working-tree-encoding")  # attributes
_NO_CONVERSION = ("unspecified", "unset", "lf")
_WANTS_CRLF = r"(?im)^core\.(?:autocrlf(?!=(?:false|input)$)|eol=crlf)"
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=normal"),
    *("--ignored=matching", "--ignore-submodules=all", "--branch", "--no-ahead-behind"),
)

Standing = Literal["committed", "changed", "untracked", "ignored"]


class GitError(OSError):
    """git gave no answer."""


class Entry(NamedTuple):
    """A file, or a whole untracked or ignored folder, that differs from the last commit."""

    standing: Standing
    is_folder: bool = False
    is_staged: bool = False  # the index differs from the commit
    is_edited: bool = False  # the file differs from the index
    is_conflict: bool = False
    committed: str = ""  # the id of its text in the commit
    staged: str = ""  # and in the index
    committed_mode: int = 0


class Blob(NamedTuple):
    id: str
    mode: int  # 0 if there is no such file


class Git:
    """Asks git in one folder. `seconds_left` gives the time that a question may take."""

    def __init__(
        self,
        folder: str,
        top: str,
        environment: Mapping[str, str],
        seconds_left: Callable[[], float],
    ) -> None:
        self.top = top
        self._folder = folder
        self._seconds_left = seconds_left
        self._variables = {
            name: value
            for name, value in environment.items()
            if name in _KEPT_VARIABLES or not name.startswith("GIT_")
        }
        self._variables |= _VARIABLES | {"PATH": path_outside(top, environment)}

    def ask(self, *arguments: str) -> str:
        """What git prints for a question about commits and refs, and not about the files."""
        return self._run(arguments, _SETTINGS).strip()

    def status(self) -> "Status":
        entries: dict[str, Entry] = {}
        head = ""
        for line in self._ask_about_tree(*_STATUS).split("\0"):
            if line[:1] in ("?", "!"):
                standing: Standing = "untracked" if line[0] == "?" else "ignored"
                path = os.path.join(self.top, line[2:].rstrip("/"))
                entry = Entry(standing, is_folder=line.endswith("/"))
                if old := entries.get(path):  # it was taken out of the index only
                    entry = entry._replace(
                        committed=old.committed, committed_mode=old.committed_mode
                    )
                entries[path] = entry
            elif line[:1] == "1":
                _, states, _, mode, _, _, committed, staged, name = line.split(" ", 8)
                entries[os.path.join(self.top, name)] = Entry(
                    "changed",
                    is_staged=states[0] != ".",
                    is_edited=states[1] != ".",
                    committed=committed,
                    staged=staged,
                    committed_mode=int(mode, 8),
                )
            elif line[:1] == "u":
                _, _, _, _, mode, _, _, _, ours, _, name = line.split(" ", 10)
                entries[os.path.join(self.top, name)] = Entry(
                    "changed",
                    is_edited=True,
                    is_conflict=True,
                    committed=ours,
                    committed_mode=int(mode, 8),
                )
            elif line.startswith("# branch.oid ") and not line.endswith("(initial)"):
                head = line.split()[2]
        return Status(self.top, entries, head)

    def between(self, old: str, new: str) -> dict[str, tuple[Blob, Blob]]:
        """Each file that differs between two commits. An empty name stands for no commit."""
        if not (old and new):
            empty = self.ask("hash-object", "-t", "tree", "--stdin")
            old, new = old or empty, new or empty
        listing = self.ask("diff-tree", "-r", "-z", "--no-renames", old, new)
        found = re.findall(r":(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)", listing)
        return {
            os.path.join(self.top, name): (Blob(was, int(old_mode, 8)), Blob(now, int(new_mode, 8)))
            for old_mode, new_mode, was, now, name in found
        }

    def unwatched(self, path: str) -> dict[str, str]:
        """What status is silent on, at or below a path, each with the id that the index has.

        Those are submodules, and files marked `assume-unchanged` or `skip-worktree`.
        """
        listing = self._ask_about_tree("ls-files", "-z", "-v", "-s", "--", f":(literal){path}")
        found = re.findall(r"\0(?:[a-zS] \d+|. 160000) (\w+) \d\t([^\0]+)", "\0" + listing)
        return {os.path.join(self.top, name): blob for blob, name in found}

    def blob(self, id: str) -> bytes:
        """The bytes that git holds under an id, or under `COMMIT:PATH`."""
        return os.fsencode(self._run(("cat-file", "blob", "--end-of-options", id), _SETTINGS))

    def blobs(self, ids: Sequence[str]) -> dict[str, bytes]:
        """Many blobs at once, by their full ids. Those that git lacks are left out."""
        printed = self._run(("cat-file", "--batch"), _SETTINGS, "".join(f"{id}\n" for id in ids))
        stream, found = io.BytesIO(os.fsencode(printed)), {}
        for id in ids:
            _, kind, *size = stream.readline().split()
            data = stream.read(int(size[0]) + 1)[:-1] if size else b""
            if kind == b"blob":
                found[id] = data
        return found

    def unconverted(self, names: Sequence[str]) -> set[str]:
        """Those of these files that git would check out just as it holds them."""
        if re.search(_WANTS_CRLF, self.ask("config", "--list")):
            return set()
        question = ("check-attr", "-z", "--stdin", *_CONVERSIONS)
        fields = self._run(question, _SETTINGS, "".join(f"{name}\0" for name in names)).split("\0")
        answers = zip(fields[::3], fields[2::3], strict=False)
        return set(names) - {name for name, value in answers if value not in _NO_CONVERSION}

    def checked_out(self, id: str, name: str) -> bytes:
        """Those bytes with the line endings and encoding that git would give the file `name`."""
        question = ("cat-file", "--filters", f"--path={name}", "--end-of-options", id)
        return os.fsencode(self._ask_about_tree(*question))

    def filter_of(self, name: str) -> str | None:
        """The filter, such as `lfs`, through which git stores a file."""
        value = self._ask_about_tree("check-attr", "-z", "filter", "--", name).split("\0")[2]
        return None if value in ("unspecified", "unset", "set") else value

    def _ask_about_tree(self, *arguments: str) -> str:
        return self._run((f"--work-tree={self.top}", *arguments), self._settings_without_filters)

    @cached_property
    def _settings_without_filters(self) -> dict[str, str]:
        keys = self.ask("config", "-z", "--name-only", "--list").split("\0")
        if "core.hookspath" not in keys:  # which this class sets
            raise GitError("git is older than {}.{}".format(*_FIRST_WITH_SETTINGS))
        filters = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
        return _SETTINGS | {
            f"{name}.{key}": value for name in filters for key, value in _FILTER_OFF.items()
        }

    def _run(self, arguments: tuple[str, ...], settings: Mapping[str, str], given: str = "") -> str:
        import subprocess

        variables = self._variables | {"GIT_CONFIG_COUNT": str(len(settings))}
        for n, (key, value) in enumerate(settings.items()):
            variables |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        # An old git reads this one from the command line, at least.
        command = ["git", "-c", "core.fsmonitor=", "-C", self._folder, *arguments]
        try:
            printed = subprocess.check_output(
                command,
                input=os.fsencode(given),
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=variables,
                timeout=self._seconds_left(),
            )
        except subprocess.TimeoutExpired:
            raise GitError("git took too long") from None
        except (subprocess.SubprocessError, OSError):
            raise GitError("git gave no answer") from None
        return os.fsdecode(printed)


class Status(NamedTuple):
    """How a checkout differs from its last commit, by absolute paths."""

    top: str
    entries: dict[str, Entry]
    head: str = ""  # the last commit, if there is one

    def entry(self, path: str) -> Entry:
        """The entry of a path, or of the nearest folder above it that has one."""
        while len(path) > len(self.top):
            if path in self.entries:
                return self.entries[path]
            path = os.path.dirname(path)
        return Entry("committed")

    def below(self, folder: str) -> list[str]:
        """The paths of the entries inside a folder."""
        return [path for path in self.entries if path.startswith(folder + "/")]
