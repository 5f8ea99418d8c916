"""The files that a session wrote or deleted, as far as its calls show."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from curt.actions.action import Action, Trait
from curt.actions.traits import traits_of
from curt.model.session import RecordedCall
from curt.results.judged import JudgedSession


class ChangedFile(Struct):
    """`op` is the last thing done to it. A path that is computed is given as it was written."""

    path: str
    op: Literal["write", "delete"]
    calls: list[int]
    outside: bool  # of the project and its worktrees


def may_have_written(call: RecordedCall) -> bool:
    """A file tool that fails has changed nothing, but a command may have got part of the way."""
    return call.outcome != "refused" and (call.outcome != "failed" or call.command is not None)


def edits_in(judged: JudgedSession, call: RecordedCall) -> Iterator[tuple[int, Action]]:
    """Each write and deletion after its step, but for temporary files and removed build output."""
    if not may_have_written(call):
        return
    for step, action in enumerate(judged.request(call).actions):
        if action.op in (None, "read") or Trait.TEMPORARY in traits_of(action, judged.site):
            continue
        if action.op == "write" or "throwaway" not in judged.tags(call)[step]:
            yield step, action


def is_outside(judged: JudgedSession, action: Action) -> bool:
    return Trait.OUTSIDE in traits_of(action, judged.site)


def path_of(judged: JudgedSession, action: Action) -> str:
    return judged.site.shorten(action.path) if action.path else action.text or "(unknown)"


def changed_files(judged: JudgedSession) -> list[ChangedFile]:
    """The project's files come first, and among them those that were changed most often."""
    files: dict[str, ChangedFile] = {}
    for call in judged.calls:
        for _, action in edits_in(judged, call):
            path = path_of(judged, action)
            file = files.setdefault(path, ChangedFile(path, "write", [], is_outside(judged, action)))
            file.op = "delete" if action.op == "delete" else "write"
            if call.n not in file.calls[-1:]:
                file.calls.append(call.n)
    return sorted(files.values(), key=lambda file: (file.outside, -len(file.calls), file.path))
