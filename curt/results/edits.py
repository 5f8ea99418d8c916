"""The files that a session wrote or deleted, as far as its calls show."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from curt.actions.action import FILE_NAMES, Action, Trait
from curt.actions.traits import traits_of
from curt.model.session import RecordedCall
from curt.results.changes import may_have_written, restored_by
from curt.results.judged import JudgedSession


class EditedFile(Struct):
    """`op` is the last thing done to it. A path that is computed is given as it was written."""

    path: str
    op: Literal["write", "delete"]
    calls: list[int]
    outside: bool  # of the project and its worktrees


def edits_in(judged: JudgedSession, call: RecordedCall) -> Iterator[tuple[int, Action]]:
    """Each write and deletion after its step, but for temporary files and removed build output."""
    for step, action in _writes(judged, call) if may_have_written(call) else ():
        is_device = (action.path or "").startswith("/dev/")
        if is_device or Trait.TEMPORARY in traits_of(action, judged.site):
            continue
        if action.op == "write" or "throwaway" not in judged.tags(call)[step]:
            yield step, action


def _writes(judged: JudgedSession, call: RecordedCall) -> Iterator[tuple[int, Action]]:
    for step, action in enumerate(judged.request(call).actions):
        if action.op in ("write", "delete"):
            yield step, action
        elif action.command and action.command.program == "git" and not action.host:
            for file in restored_by(action.command, action.folder, judged.site):
                yield step, Action("file", FILE_NAMES["write"], file.path, by=step)


def is_outside(judged: JudgedSession, action: Action) -> bool:
    return Trait.OUTSIDE in traits_of(action, judged.site)


def path_of(judged: JudgedSession, action: Action) -> str:
    return judged.site.shorten(action.path) if action.path else action.text or "(unknown)"


def edited_files(judged: JudgedSession) -> list[EditedFile]:
    """The project's files come first, and among them those that were changed most often."""
    files: dict[str, EditedFile] = {}
    for call in judged.calls:
        for _, action in edits_in(judged, call):
            path = path_of(judged, action)
            file = files.setdefault(path, EditedFile(path, "write", [], is_outside(judged, action)))
            file.op = "delete" if action.op == "delete" else "write"
            if call.n not in file.calls[-1:]:
                file.calls.append(call.n)
    return sorted(files.values(), key=lambda file: (file.outside, -len(file.calls), file.path))
