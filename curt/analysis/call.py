"""A recorded call, with what it did. Each part is worked out once, when it is first read."""

from functools import cache, cached_property

from msgspec import field
from msgspec.structs import replace

from curt.actions.action import Action, Trait
from curt.actions.nesting import outer_positions
from curt.actions.request import Interpreted, Request
from curt.actions.traits import traits_of
from curt.analysis.changes import Change, ChangedFile, changed_files, changes_in
from curt.analysis.seen import SeenChanges
from curt.analysis.texts import SessionObserver, SessionTexts
from curt.model.calls import HookAnswer, Run
from curt.model.site import Site
from curt.model.timeline import RecordedCall
from curt.policy.engine import Tags
from curt.policy.load import load_built_in
from curt.policy.policy import Match, Policy

_MOST_SITES = 3  # the session's own, and those of two policies that are compared


@cache
def recommended() -> Policy:
    """The built-in policy. It adds no tags to the catalogue's, so one match serves both."""
    return load_built_in("recommended")


class AnalysedCall(RecordedCall, kw_only=True, dict=True, eq=False):
    """A call of an `AnalysedSession`. It is equal only to itself, so it can be a key."""

    site: Site
    interpreted: Interpreted  # the session's
    texts: SessionTexts
    answers: dict[str, HookAnswer] = field(default_factory=dict)  # of each `hook:`, asked once
    kept_requests: dict[Site, Request] | None = None  # if it is to be replayed again and again

    def request_at(self, site: Site) -> Request:
        """The request under a policy whose `site` protects other files."""
        kept = self.kept_requests
        if kept and site in kept:
            return kept[site]
        request = Request.of(self.event, site, self.interpreted)
        request.observer = SessionObserver(self.event.observed, self.texts, self.n)
        if kept is not None:
            if len(kept) == _MOST_SITES:
                kept.clear()
            kept[site], request.is_kept = request, True
        return request

    @cached_property
    def request(self) -> Request:
        """What the agent asked for."""
        return self.request_at(self.site)

    @cached_property
    def as_run(self) -> Request:
        """What ran or was tried. That is the request, unless a hook rewrote its input."""
        if self.result and self.result.input is not None:
            return replace(self.request, input=self.result.input)
        return self.request

    @cached_property
    def actions(self) -> list[Action]:
        return self.as_run.actions

    def doer_of(self, action: Action) -> Action:
        """The command that touches this file or names this host, or else the action itself."""
        return self.actions[action.by] if action.kind != "command" and action.by else action

    @cached_property
    def match(self) -> Match:
        """The call as `recommended` sees it."""
        policy = recommended()
        stored = (verdict.names for verdict in self.verdicts if verdict.policy == policy.hash)
        return policy.match(self.as_run, next(stored, None))

    @property
    def tags(self) -> Tags:
        """The catalogue's tags for each action. A call past a limit has only built-in ones."""
        if self.match.tags:
            return self.match.tags[0]
        return [list(action.names) for action in self.actions]

    @cached_property
    def changes(self) -> list[Change]:
        """Each write and deletion, in order. Every account of what changed starts from these."""
        if self.changed is None or self.outcome == "refused":
            return self.suggested
        return SeenChanges(self).merged()

    @cached_property
    def suggested(self) -> list[Change]:
        """The changes that the call's text suggests, whatever the hook saw."""
        if self.outcome == "refused":
            return []
        if self.outcome == "failed" and not isinstance(self.decoded, Run):
            return []  # only a command can fail part of the way through
        return [change for change in changes_in(self.as_run) if not self._is_by_product(change)]

    @property
    def edits(self) -> list[Change]:
        """The changes, without devices, temporary files, build output and tasks' unseen work."""
        return [change for change in self.changes if self._is_edit(change)]

    @cached_property
    def changed_files(self) -> list[ChangedFile]:
        """The changes to known paths, added up for each file, with the text that the call shows."""
        return changed_files(self.changes, self)

    @cached_property
    def suggested_files(self) -> dict[str, ChangedFile]:
        return {file.path: file for file in changed_files(self.suggested, self)}

    def _is_by_product(self, change: Change) -> bool:
        """Whether it is a script's change to a file that is unknown, temporary or build output."""
        if not self.actions[change.step].source:
            return False
        is_temporary = Trait.TEMPORARY in traits_of(change.action, self.site)
        return not change.action.path or is_temporary or "throwaway" in self.tags[change.step]

    def _is_edit(self, change: Change) -> bool:
        if change.seen:
            return Trait.TEMPORARY not in traits_of(change.action, self.site)
        way = (change.step, *outer_positions(self.as_run, change.step))
        if any((source := self.actions[step].source) and source.task for step in way):
            return False
        if change.is_device or Trait.TEMPORARY in traits_of(change.action, self.site):
            return False
        return change.op == "write" or "throwaway" not in self.tags[change.step]
