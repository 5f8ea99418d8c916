"""Judges a read or write of a path: by `Read` and `Edit` entries, folder and protected name."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise

from curt.model.site import Site, is_within
from curt.permissions.claude import names
from curt.permissions.claude.rulings import Ground, Ruling, by_entry
from curt.permissions.claude.settings import Answer, ListEntry, Permissions
from curt.support import regexes

_PROTECTED_FOLDERS = names(".git .claude .vscode .idea .husky .devcontainer .cargo .yarn .mvn")
_PROTECTED_FILES = names("""
    .mcp.json .claude.json .gitconfig .gitmodules .ripgreprc .envrc .bashrc .bash_profile
    .bash_login .bash_aliases .bash_logout .zshrc .zprofile .zshenv .zlogin .zlogout .profile
    .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs .pnpmfile.cjs bunfig.toml .bunfig.toml
    .bazelrc .bazelversion .bazeliskrc .pre-commit-config.yaml lefthook.yml lefthook.yaml
    .lefthook.yml .lefthook.yaml gradle-wrapper.properties maven-wrapper.properties
    .devcontainer.json pyrightconfig.json
""")


class Paths:
    """Judges paths in one project. A link is judged by its own name and by its target."""

    def __init__(self, permissions: Permissions, site: Site, links: Mapping[str, str]) -> None:
        self.site = site
        self._permissions = permissions
        self._links = links
        self._folders = [site.project, *map(site.resolve, permissions.folders)]

    def read(self, path: str, by_shell: bool = False) -> Ruling:
        """The ruling on reading a path.

        A read by a shell command is subject neither to `ask` entries nor to an allowed `Edit`.
        """
        entry = self.entry("deny", "Read", path)
        if not entry and not by_shell:
            entry = self.entry("ask", "Read", path)
        if entry:
            return self._by_entry(entry, path)
        if self.is_inside(path):
            return self._ruling("allow", Ground.BUILT_IN, path, "may be read without a rule")
        entry = self.entry("allow", "Read", path)
        if not entry and not by_shell:
            entry = self.entry("allow", "Edit", path)
        if entry:
            return self._by_entry(entry, path)
        return self._ruling("ask", Ground.READ_OUTSIDE, path, "is outside the project")

    def write(self, path: str, by_shell: bool = False) -> Ruling:
        """The ruling on writing a path. A write by a shell command ignores `ask` entries."""
        entry = self.entry("deny", "Edit", path)
        if not entry and not by_shell:
            entry = self.entry("ask", "Edit", path)
        if entry:
            return self._by_entry(entry, path)
        if any(map(_is_protected, self._both_names(path))):
            return self._ruling("ask", Ground.PROTECTED, path, "is protected")
        if self._permissions.mode == "plan":
            return self._ruling("ask", Ground.MODE, path, "is not edited in plan mode")
        if entry := self.entry("allow", "Edit", path):
            return self._by_entry(entry, path)
        if not self.is_inside(path):
            return self._ruling("ask", Ground.WRITE_OUTSIDE, path, "is outside the project")
        if self._permissions.mode == "acceptEdits":
            return self._ruling("allow", Ground.MODE, path, "may be edited in acceptEdits mode")
        return self._ruling("ask", Ground.EDIT, path, "has no `Edit` rule that allows it")

    def is_inside(self, path: str) -> bool:
        """Whether the path is in the project or in an additional directory."""
        return all(
            any(self.site.holds(folder, name) for folder in self._folders)
            for name in self._both_names(path)
        )

    def holds_a_working_folder(self, path: str) -> bool:
        return any(self.site.holds(path, folder) for folder in self._folders)

    def is_link(self, path: str) -> bool:
        return self._links.get(path, path).rpartition("/")[2] != path.rpartition("/")[2]

    def entry(self, answer: Answer, tool: str, path: str) -> ListEntry | None:
        """The entry of one list that covers a path.

        An allow must fit both names of a link, and the others either.
        """
        if not self._permissions.specific(answer, tool):
            return None
        found = [self._fitting(answer, tool, name) for name in self._both_names(path)]
        if answer == "allow" and not all(found):
            return None
        return next(filter(None, found), None)

    def _fitting(self, answer: Answer, tool: str, path: str) -> ListEntry | None:
        """The entry that covers one name. As in gitignore, a later `!pattern` takes it out."""
        found = None
        for entry in self._permissions.specific(answer, tool):
            specifier = entry.specifier or ""
            if not any(self._fits(entry, specifier.removeprefix("!"), path)):
                continue
            if specifier.startswith("!"):
                found = None
            elif not found:
                found = entry
        return found

    def _fits(self, entry: ListEntry, pattern: str, path: str) -> Iterator[bool]:
        """Whether the pattern fits the path, once for each root folder that holds the path."""
        is_allow = entry.answer == "allow"
        if pattern.startswith("//"):
            roots, pattern = [""], pattern[1:]
            path = re.sub(r"^([A-Z]):", r"/\1", path)
        elif pattern.startswith("~/"):
            roots, pattern = [self.site.resolve("~")], pattern[1:]
        elif pattern.startswith("/"):
            roots = [self.site.resolve("~/.claude" if entry.scope == "user" else ".")]
        else:
            roots = [self.site.project] if is_allow else self._folders
            pattern = pattern.removeprefix("./")
        for root in roots:
            if is_within(path.lower(), root.lower()):
                below = path[len(root) :].lstrip("/")
                yield bool(below) and regexes.fullmatch(_as_regex(pattern, is_allow), below)

    def _both_names(self, path: str) -> list[str]:
        """The path, and its target too if it leads through a link."""
        return list(dict.fromkeys([path, self._links.get(path, path)]))

    def _by_entry(self, entry: ListEntry, path: str) -> Ruling:
        return by_entry(entry, self.site.shorten(path))._replace(part=path)

    def _ruling(self, answer: Answer, ground: Ground, path: str, why: str) -> Ruling:
        subject = self._permissions.mode if ground is Ground.MODE else ""
        return Ruling(answer, ground, f"`{self.site.shorten(path)}` {why}.", subject, path)


def folder_of(glob: str) -> str:
    """The path by which the client judges a glob: the folders in front of its first wildcard."""
    plain = re.split(r"[*?\[]", glob, maxsplit=1)[0]
    return glob if plain == glob else plain[: plain.rfind("/") + 1]


def _is_protected(path: str) -> bool:
    steps = path.lower().replace("/.claude/worktrees/", "/").split("/")
    is_git_config = (".config", "git") in pairwise(steps)
    return (
        is_git_config or steps[-1] in _PROTECTED_FILES or not _PROTECTED_FOLDERS.isdisjoint(steps)
    )


@lru_cache(maxsize=4096)
def _as_regex(pattern: str, is_allow: bool) -> str:
    """A regex for a gitignore pattern. It also matches everything below what the pattern names."""
    from wcmatch import glob  # slow to load

    # The client drops a final `/**`, so outside allow `src/**` is a `src` at any depth.
    stem = pattern.removesuffix("/**").rstrip("/")
    is_anchored = "/" in stem or (is_allow and pattern.endswith("/**"))
    stem = (stem.lstrip("/") or "**") if is_anchored or not stem else f"**/{stem}"
    forms = [f"{stem}/**/*"] if pattern.endswith("/") else [stem, f"{stem}/**/*"]
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.IGNORECASE | glob.FORCEUNIX
    return "|".join(glob.translate(forms, flags=flags)[0])
