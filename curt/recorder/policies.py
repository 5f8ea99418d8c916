"""The policy that a hook goes by, and what it does when that is missing or does not load."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import replace

from curt.actions.action import Action
from curt.actions.request import Request
from curt.agents.payload import Payload
from curt.errors import PolicyError
from curt.model.events import Header, PolicyEvent, PolicySource, VerdictEvent
from curt.model.session import Session
from curt.model.site import Site
from curt.policy.file import HOOK, with_includes
from curt.policy.load import compile_enforceable, from_storage, load_policy_at, policy_files
from curt.policy.policy import Policy
from curt.recorder import facts
from curt.recorder.options import Context, Supervisor
from curt.recorder.project import policy_root, project_of, settings_files
from curt.redaction.secrets import is_redacted
from curt.store.recording import Recording
from curt.store.store import Store

if TYPE_CHECKING:
    from curt.agents.protocol import Hooks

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


class PolicyLoader(Struct):
    """Loads the policy that the hook's flags name, for one payload."""

    rules: Sequence[str]
    payload: Payload
    context: Context
    hooks: "Hooks"
    store: Store
    supervisor: Supervisor | None
    error: PolicyError | None = None  # why its files do not load, if they do not
    _loaded: dict[Site, tuple[Policy, Site]] = field(default_factory=dict)

    def load(self, header: Header, log: Recording | None = None) -> tuple[Policy, Site]:
        """The policy, and the site with the files that protect-curt guards.

        It is kept for each site, since the log's header may name another project than the payload.
        """
        if (key := Site.recorded(header)) not in self._loaded:
            self._loaded[key] = self._policy_and_site(header, log)
        return self._loaded[key]

    def _policy_and_site(self, header: Header, log: Recording | None) -> tuple[Policy, Site]:
        environment, rules = self.context.environment, self.rules
        start = self.hooks.project_root(self.payload, environment, header.project)
        start = os.path.normpath(os.path.join(self.context.folder, start))
        project = project_of(start, rules, environment)
        root = policy_root(project, rules, environment)
        policy = self._policy_at(root, log)
        own_files = (*policy_files(root, policy.paths), self.store.root)
        # A file that appeared in the project would take the place of one found further off.
        named = [path for folder in {root, project} for path in policy_files(folder, rules)]
        paths = [
            os.path.abspath(path)
            for path in (*own_files, *named, *settings_files(project, environment))
        ]
        protected = sorted({*paths, *facts.follow(paths).values()})
        site = replace(Site.recorded(header), own_files=own_files, protected=tuple(protected))
        return policy, policy.placed_at(site)

    def _policy_at(self, root: str, log: Recording | None) -> Policy:
        """The policy's files as they are. If they are broken or empty, as the log last had them."""
        rules = self.rules
        policy: Policy | None
        try:
            policy = load_policy_at(root, rules, self.supervisor.scopes if self.supervisor else ())
        except PolicyError as caught:
            policy, error = None, caught
        else:
            empty = [source.name for source in policy.sources if not source.text.strip()]
            if not empty:
                return policy
            error = PolicyError("it is empty", path=empty[0])
        if log is None:
            raise error
        earlier = _last_loaded(log.read(), rules, self.store.redactor().text)
        if policy and (earlier is None or earlier.hash == policy.hash):
            return policy  # it was empty from the start
        self.error = error
        if earlier is None:
            raise error
        return earlier


def _last_loaded(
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
    return compile_enforceable(tuple(map(from_storage, latest)))


def _can_be_restored(source: PolicySource) -> bool:
    """Code in a log is never run, and a rule with a placeholder is no longer the same rule."""
    for part in with_includes(source):
        statements = (line for line in part.text.split("\n") if not line.lstrip().startswith("#"))
        if part.kind in ("py", HOOK) or any(map(is_redacted, statements)):
            return False
    return True


def could_mend(request: Request, rules: Sequence[str]) -> bool:
    """Whether all that a call does is look at the policy, change it, or undo a merge."""
    actions = request.actions[1:]
    files = [action for action in actions if action.kind == "file"]
    commands = [action for action in actions if action.kind != "file"]
    names = {os.path.basename(path) for path in rules}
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
