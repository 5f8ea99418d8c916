"""What one call did to each file, whether by a file tool, a patch or the shell."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from curt.actions.action import Action, Command, Trait
from curt.actions.patch import patch_sections, signed_runs
from curt.actions.request import Request
from curt.model.session import RecordedCall
from curt.model.site import Site
from curt.model.tools import SHELL_TOOLS
from curt.support.codec import list_of, object_of, text_of

ChangeKind = Literal["create", "edit", "write", "delete", "restore"]

_PRINTS_AS_GIVEN = {"cat", "tee", "echo"}


class Replacement(NamedTuple):
    old: str
    new: str
    everywhere: bool = False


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
    return call.outcome != "refused" and (call.outcome != "failed" or call.tool in SHELL_TOOLS)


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
            if "apply_patch" in (call.tool, program):
                yield _patched(action.path, action, doer.folder or request.cwd, request)
            elif call.tool in SHELL_TOOLS:
                yield _by_shell(action.path, action, program)
            else:
                yield _by_file_tool(action.path, action, call, request)


def _by_file_tool(path: str, action: Action, call: RecordedCall, request: Request) -> ChangedFile:
    result = call.result
    if Trait.OVERWRITE in action.traits:
        is_new = result and (
            result.detail.get("type") == "create" or result.output.startswith("File created")
        )
        before = result.before if result else None
        return ChangedFile(path, "create" if is_new else "write", before, request.field("content"))
    fields = request.input or {}
    replacements = [
        Replacement(old, text_of(edit.get("new_string")), edit.get("replace_all") is True)
        for edit in (fields, *map(object_of, list_of(fields.get("edits"))))
        if isinstance(old := edit.get("old_string"), str)
    ]
    return ChangedFile(
        path, "edit", replacements=replacements, removed=action.removed, added=action.added
    )


def _by_shell(path: str, action: Action, program: str | None) -> ChangedFile:
    if Trait.OVERWRITE not in action.traits:
        return ChangedFile(path, "edit", added=action.added)
    if action.added and program in _PRINTS_AS_GIVEN:
        return ChangedFile(path, "write", after=action.added[0])
    return ChangedFile(path, "write", added=action.added)


def _patched(path: str, action: Action, folder: str, request: Request) -> ChangedFile:
    change = ChangedFile(path, "edit", added=action.added)
    for section in patch_sections(request.field("command") or ""):
        if request.site.resolve(section.moved_to or section.path, folder) == path:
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
