"""What the hook goes by when its policy is missing or does not load."""

import os
from collections.abc import Callable, Sequence

from curt.actions.action import Action
from curt.actions.request import Request
from curt.model.events import PolicyEvent, PolicySource, VerdictEvent
from curt.model.session import Session
from curt.policy.file import HOOK, with_includes
from curt.policy.load import compile_sources, from_storage
from curt.policy.policy import Policy
from curt.redaction.secrets import is_redacted

# Commands that show what is wrong, or that bring back another version of a file.
_MENDING_VERBS = {
    "git": {"status", "diff", "show", "log", "add", "checkout", "switch", "restore", "stash"},
    "curt": {"check", "doctor"},
}
_WAYS_OUT_OF_A_MERGE = {"--abort", "--merge"}  # the second is `git reset`'s
_TEXT_PROGRAMS = {
    *("cd", "echo", "printf", "cat", "head", "tail", "nl", "wc", "grep", "rg"),
    *("sed", "tee", "cp", "apply_patch"),
}
MAY_MEND = "The policy does not load, and this call may mend it."


def last_loaded(
    session: Session, names: Sequence[str], redact: Callable[[str], str]
) -> Policy | None:
    """The version of the named policies that this session last went by."""
    stored_names = [redact(name) for name in names]
    versions: dict[str, list[PolicySource]] = {}
    latest = None
    for event in session.events:
        if isinstance(event, PolicyEvent) and [s.name for s in event.sources] == stored_names:
            latest = versions[event.hash] = event.sources
        elif isinstance(event, VerdictEvent):  # a version is stored only the first time
            latest = versions.get(event.policy, latest)
    if latest is None or not all(map(_can_be_restored, latest)):
        return None
    return compile_sources(tuple(map(from_storage, latest)))


def _can_be_restored(source: PolicySource) -> bool:
    """Code in a log is never run, and a rule with a placeholder is no longer the same rule."""
    for part in with_includes(source):
        statements = (line for line in part.text.split("\n") if not line.lstrip().startswith("#"))
        if part.kind in ("py", HOOK) or any(map(is_redacted, statements)):
            return False
    return True


def could_mend(request: Request, policy_files: Sequence[str]) -> bool:
    """Whether all that a call does is look at the policy, change it, or undo a merge."""
    actions = request.actions[1:]
    files = [action for action in actions if action.kind == "file"]
    commands = [action for action in actions if action.kind != "file"]
    names = {os.path.basename(path) for path in policy_files}
    if not all(_is_policy(file.path or "", names) for file in files):
        return False
    others = [action for action in commands if not _only_handles_text(action)]
    return bool(files or others) and all(map(_is_mending_command, others))


def _only_handles_text(action: Action) -> bool:
    return action.command is not None and action.command.program in _TEXT_PROGRAMS


def _is_policy(path: str, names: set[str]) -> bool:
    return path.endswith(".pr") or os.path.basename(path) in names  # any .pr may be an include


def _is_mending_command(action: Action) -> bool:
    command = action.command
    if command is None or not command.operands:
        return False
    if command.program == "git" and command.options & _WAYS_OUT_OF_A_MERGE:
        return True
    return command.operands[0].text in _MENDING_VERBS.get(command.program, ())
