"""What one call did to each file, whether by a file tool, a patch or the shell."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from curt.actions.action import Action, Command, Trait
from curt.actions.request import Request
from curt.model.calls import Edit, Patch, Replacement, Run, Write
from curt.model.patch import patch_sections, signed_runs
from curt.model.session import RecordedCall
from curt.model.site import Site

ChangeKind = Literal["create", "edit", "write", "delete", "restore"]

_PRINTS_AS_GIVEN = {"cat", "tee", "echo"}


class ChangedFile(Struct):
    """`write` replaces all of a file, and `restore` has git do so. A path may be a glob."""

    path: str
    kind: ChangeKind
    before: str | None = None  # all that it held, where the call shows that
    after: str | None = None
    replacements: list[Replacement] = []
    removed: tuple[str, ...] = ()  # the parts that an edit took out
    added: tuple[str, ...] = ()  # text that went in, where no more is known


def may_have_written(call: RecordedCall) -> bool:
    """A file tool that fails has changed nothing, but a command may have got part of the way."""
    if call.outcome == "failed":
        return isinstance(call.decoded, Run)
    return call.outcome != "refused"


def changes_by(call: RecordedCall, request: Request) -> list[ChangedFile]:
    """One for each path."""
    if not may_have_written(call):
        return []
    changes: dict[str, ChangedFile] = {}
    for change in _each_change(call, request):
        change.path = request.real_path(change.path)
        if first := changes.get(change.path):  # the steps between are not worked out
            kind: ChangeKind = "delete" if change.kind == "delete" else first.kind
            kind = "write" if (first.kind, change.kind) == ("delete", "create") else kind
            added = (*_new_text(first), *_new_text(change))
            removed = first.removed + change.removed
            change = ChangedFile(change.path, kind, first.before, removed=removed, added=added)
        changes[change.path] = change
    return list(changes.values())


def _new_text(change: ChangedFile) -> tuple[str, ...]:
    return change.added if change.after is None else (change.after,)


def _each_change(call: RecordedCall, request: Request) -> Iterator[ChangedFile]:
    for action in request.actions:
        if action.command and action.command.program == "git" and not action.host:
            yield from restored_by(action.command, action.folder, request.site)
        elif action.path and action.op == "delete":
            yield ChangedFile(action.path, "delete")
        elif action.path and action.op == "write" and not action.path.startswith("/dev/"):
            doer = request.actions[action.by or 0]
            program = doer.command.program if doer.command else None
            folder, path = doer.folder or request.cwd, action.path
            match decoded := request.decoded:
                case Patch(text):
                    yield _patched(path, action, text, folder, request.site)
                case Run(line) if program == "apply_patch":
                    yield _patched(path, action, line, folder, request.site)
                case Run():
                    yield _by_shell(path, action, program)
                case Write():
                    kind: ChangeKind = "create" if call.created_file else "write"
                    before = call.result.before if call.result else None
                    yield ChangedFile(path, kind, before, decoded.content)
                case Edit():
                    yield ChangedFile(
                        path, "edit", None, None, decoded.replacements, action.removed, action.added
                    )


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


def restored_by(git: Command, folder: str | None, site: Site) -> Iterator[ChangedFile]:
    """`git restore PATH` and `git checkout -- PATH`. Without `--`, the word may be a branch."""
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
            yield ChangedFile(site.resolve(word.text, folder), "restore")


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
    from difflib import unified_diff

    old_lines, new_lines = (re.findall(r".*\n|.+", text) for text in (old, new))
    for line in list(unified_diff(old_lines, new_lines))[2:]:  # past the two file names
        yield heading if heading and line.startswith("@@") else line.removesuffix("\n")
