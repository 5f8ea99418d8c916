"""What one call did to files, whether by a file tool, a patch or the shell.

A `Change` is one write or deletion. A `ChangedFile` adds up a call's changes to one path.
"""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.action import FILE_NAMES, Action, Command, Trait
from curt.actions.request import Request
from curt.actions.traits import traits_of
from curt.model.calls import (
    Edit,
    Other,
    Patch,
    Replacement,
    Run,
    Write,
    patch_sections,
    signed_runs,
)
from curt.model.files import FileChange
from curt.model.site import Site, glob_skips, is_within
from curt.model.timeline import RecordedCall

if TYPE_CHECKING:
    from curt.analysis.call import AnalysedCall

ChangeKind = Literal["create", "edit", "write", "delete", "restore"]

_PRINTS_AS_GIVEN = {"cat", "tee", "echo"}
_STAND_IN = re.compile(r"\$\{(?:input|match)_of_(\w+)\}")  # as the shell's readers write one


class Change(NamedTuple):
    """One write or deletion. Its action has no path if that is computed."""

    step: int  # the position of the action, or of the git command that restores the file
    action: Action
    is_restore: bool = False
    seen: FileChange | None = None  # None if only the call's text suggests it
    is_by_git: bool = False  # git went from one committed version to another, as in a checkout

    @property
    def op(self) -> Literal["write", "delete"]:
        return "delete" if self.action.op == "delete" else "write"

    @property
    def is_device(self) -> bool:
        return (self.action.path or "").startswith("/dev/")

    def is_outside(self, site: Site) -> bool:
        return Trait.OUTSIDE in traits_of(self.action, site)

    def label(self, site: Site) -> str:
        """The path for display. One that is computed is given as it was written."""
        if path := self.action.path:
            return site.shorten(path)
        return f"(files from {self.supplier})" if self.supplier else self.action.text or "(unknown)"

    @property
    def supplier(self) -> str | None:
        """The program, such as xargs, that fills in a path which the call never spells out."""
        found = None if self.action.path else _STAND_IN.search(self.action.text)
        return found[1] if found else None


class ChangedFile(Struct):
    """All that one call did to one file."""

    path: str  # may be a glob
    kind: ChangeKind  # `write` replaces all of the file, and `restore` has git do so
    before: str | None = None  # all that it held, where the call shows that
    after: str | None = None
    replacements: list[Replacement] = []
    removed: tuple[str, ...] = ()  # the parts that an edit took out
    added: tuple[str, ...] = ()  # text that went in, where no more is known
    seen: FileChange | None = None
    is_by_git: bool = False


def changes_in(request: Request) -> list[Change]:
    changes = []
    for step, action in enumerate(request.actions):
        if action.op in ("write", "delete"):
            changes.append(Change(step, action))
        elif action.command and action.command.program == "git" and not action.host:
            for path in _restored_paths(action.command, action.folder, request.site):
                write = Action("file", FILE_NAMES["write"], path, by=step)
                changes.append(Change(step, write, is_restore=True))
    return changes


def changed_files(changes: Iterable[Change], call: "AnalysedCall") -> list[ChangedFile]:
    """The changes added up for each file, with links resolved."""
    files: dict[str, ChangedFile] = {}
    request = call.as_run
    for change in changes:
        if change.seen:
            seen = _as_seen(change, change.seen, call)
            files[seen.path] = seen
        elif file := _with_text(change, call, request):
            file.path = request.real_path(file.path)
            files[file.path] = _combined(files[file.path], file) if file.path in files else file
    return list(files.values())


def _as_seen(change: Change, seen: FileChange, call: "AnalysedCall") -> ChangedFile:
    """A change that the hook saw, with any text that the call shows of it."""
    path = change.action.path or seen.path
    shown = call.suggested_files.get(path)
    if shown is None or shown.kind == "delete" or seen.after is None:
        shown = ChangedFile(path, "restore" if change.is_restore else "edit")
    kind = shown.kind
    if seen.after is None:
        kind = "delete"
    elif seen.before is None and kind != "restore":
        kind = "create"
    elif kind == "create":
        kind = "write"
    return replace(shown, kind=kind, seen=seen, is_by_git=change.is_by_git)


def _combined(first: ChangedFile, second: ChangedFile) -> ChangedFile:
    """Two changes to one file as one. The text between them is not worked out."""
    kind = first.kind
    if second.kind == "delete":
        kind = "delete"
    elif first.kind == "delete" and second.kind == "create":
        kind = "write"
    added = (*_new_text(first), *_new_text(second))
    removed = first.removed + second.removed
    return ChangedFile(first.path, kind, first.before, removed=removed, added=added)


def _new_text(change: ChangedFile) -> tuple[str, ...]:
    return change.added if change.after is None else (change.after,)


def _with_text(change: Change, call: RecordedCall, request: Request) -> ChangedFile | None:
    """The change with the text that went in and out. None for a device or a computed path."""
    action, path = change.action, change.action.path
    if not path:
        return None
    if change.is_restore:
        return ChangedFile(path, "restore")
    if change.op == "delete":
        return ChangedFile(path, "delete")
    if change.is_device:
        return None
    if action.source:
        return ChangedFile(
            path, "edit"
        )  # a script may never get to this line, so no text is claimed
    doer = request.actions[action.by or 0]
    program = doer.command.program if doer.command else None
    folder = doer.folder or request.cwd
    match request.decoded:
        case Patch(text):
            return _patched(path, action, text, folder, request.site)
        case Run(line) if program == "apply_patch":
            return _patched(path, action, line, folder, request.site)
        case Run() | Other():
            return _by_shell(path, action, program)
        case Write(content=content):
            before = call.result.before if call.result else None
            return ChangedFile(path, "create" if call.created_file else "write", before, content)
        case Edit(replacements=replacements):
            return ChangedFile(
                path, "edit", replacements=replacements, removed=action.removed, added=action.added
            )
    return None


def _by_shell(path: str, action: Action, program: str | None) -> ChangedFile:
    if Trait.OVERWRITE not in action.traits:
        return ChangedFile(path, "edit", added=action.added)
    if action.added and program in _PRINTS_AS_GIVEN:
        return ChangedFile(path, "write", after=action.added[0])
    return ChangedFile(path, "write", added=action.added)


def _patched(path: str, action: Action, patch: str, folder: str, site: Site) -> ChangedFile:
    change = ChangedFile(path, "edit", added=action.added)
    for section in patch_sections(patch):
        if site.resolve(section.moved_to or section.path, folder) == path:
            body = section.body.partition("\n*** End Patch")[0] + "\n"
            if section.verb == "Add":
                return ChangedFile(path, "create", after="".join(signed_runs(body, "+")))
            change.replacements += _hunks(body)
            change.removed += signed_runs(body, "-")
    return change


def _hunks(body: str) -> Iterator[Replacement]:
    for hunk in re.split(r"(?m)^(?:@@|\*\*\*).*\n", body.strip("\n") + "\n"):
        lines = hunk.split("\n")[:-1]
        old = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("+"))
        new = "".join(f"{line[1:]}\n" for line in lines if not line.startswith("-"))
        if old != new:
            yield Replacement(old, new)


def _restored_paths(git: Command, folder: str | None, site: Site) -> Iterator[str]:
    """The paths of `git restore` or `git checkout --`. Without `--`, a word may be a branch."""
    words, operands, options = git.words, git.operands, git.options
    texts = [word.text for word in words]
    verb = operands[0].text if operands else None
    only_index = options & {"--staged", "-S"} and not options & {"--worktree", "-W"}
    if verb == "restore" and not only_index:
        paths = operands[1:]
    elif verb == "checkout" and "--" in texts:
        paths = words[texts.index("--") + 1 :]
    else:
        paths = [word for word in operands if verb == "checkout" and word.text == "."]
    for word in paths:
        if folder and not word.computed:
            yield site.resolve(word.text, folder)


def is_glob(path: str) -> bool:
    """Whether a path has a wildcard. Brackets do not count, since `[id].tsx` is a common name."""
    return "*" in path or "?" in path


def reaches(changed: str, path: str, is_recursive: bool) -> bool:
    """Whether a change to `changed`, which may be a shell's glob, is one to `path`."""
    if not is_glob(changed):
        return is_within(path, changed) if is_recursive else path == changed
    patterns, parts = changed.split("/"), path.split("/")
    fits = len(patterns) <= len(parts) if is_recursive else len(patterns) == len(parts)
    return fits and all(map(_fits_glob, parts, patterns))


def _fits_glob(name: str, pattern: str) -> bool:
    return name == pattern or (not glob_skips(name, pattern) and fnmatchcase(name, pattern))


def diff_of(change: ChangedFile) -> str | None:
    """Hunks as in a unified diff, with line numbers only for a whole file. None if unknown."""
    if change.after is not None:
        is_known = change.before is not None or change.kind == "create"
        heading = None if is_known else "@@ what it replaced is not shown by the call @@"
        lines = list(_hunk_lines(change.before or "", change.after, heading))
    else:
        parts = change.replacements or [
            *(Replacement(text, "") for text in change.removed),
            *(Replacement("", text) for text in change.added),
        ]
        lines = []
        for old, new, everywhere in parts:
            lines += _hunk_lines(old, new, "@@ everywhere @@" if everywhere else "@@")
    return "".join(f"{line}\n" for line in lines) or None


def _hunk_lines(old: str, new: str, heading: str | None) -> Iterator[str]:
    from curt.analysis.hunks import hunk_lines  # the libraries behind it are slow to load

    return hunk_lines(old, new, heading)
