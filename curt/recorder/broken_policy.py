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
_FILE_PROGRAMS = {"cat", "head", "tail", "nl", "grep", "rg", "sed", "tee", "cp", "apply_patch"}
_HARMLESS_PROGRAMS = {"cd", "echo", "printf"}


def last_loaded(
    session: Session, names: Sequence[str], redact: Callable[[str], str]
) -> Policy | None:
    """The version of the named policies that last judged a call in this session."""
    stored_names = [redact(name) for name in names]
    versions = {
        event.hash: event.sources
        for event in session.events
        if isinstance(event, PolicyEvent)
        and [source.name for source in event.sources] == stored_names
    }
    for event in reversed(session.events):
        if isinstance(event, VerdictEvent) and (sources := versions.get(event.policy)):
            if not all(map(_can_be_restored, sources)):
                return None
            return compile_sources(tuple(map(from_storage, sources)))
    return None


def _can_be_restored(source: PolicySource) -> bool:
    """Code in a log is never run, and a rule with a placeholder is no longer the same rule."""
    return not any(
        part.kind in ("py", HOOK) or is_redacted(part.text) for part in with_includes(source)
    )


def could_mend(request: Request, policy_files: Sequence[str]) -> bool:
    """Whether all that a call does is look at the policy, change it, or undo a merge."""
    actions = request.actions[1:]
    files = [action for action in actions if action.kind == "file"]
    commands = [action for action in actions if action.kind != "file"]
    names = {os.path.basename(path) for path in policy_files}
    if not all(_is_policy(file.path or "", names) for file in files):
        return False
    programs = _HARMLESS_PROGRAMS | _FILE_PROGRAMS if files else _HARMLESS_PROGRAMS
    others = [each for each in commands if not (each.command and each.command.program in programs)]
    return bool(files or others) and all(map(_is_mending_command, others))


def _is_policy(path: str, names: set[str]) -> bool:
    return path.endswith(".pr") or os.path.basename(path) in names  # any .pr may be an include


def _is_mending_command(action: Action) -> bool:
    command = action.command
    if command is None or not command.operands:
        return False
    if command.program == "git" and command.options & _WAYS_OUT_OF_A_MERGE:
        return True
    return command.operands[0].text in _MENDING_VERBS.get(command.program, ())
