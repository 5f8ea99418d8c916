"""A policy: files that must all allow a call, and the part of judging that needs no history."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.action import UNKNOWN_LOSS, Action
from curt.actions.request import Request
from curt.errors import LimitError, PolicyError
from curt.model.events import Decision
from curt.model.observations import TEXT_LOST, TEXT_NOT_KEPT
from curt.model.profiles import DEFAULT, shell_call
from curt.model.site import Site
from curt.policy.engine import SomeEngine, Tags
from curt.policy.file import Cause, PolicyFile, with_includes
from curt.policy.nets.engine import net_of
from curt.policy.nets.net import Net
from curt.policy.protection import Protection
from curt.policy.verdict import Rule
from curt.redaction.secrets import is_redacted
from curt.support import regexes
from curt.support.codec import Json, fingerprint, to_json


class Match(Struct):
    """A request with its tags from each file, and what each engine prepared from them."""

    request: Request  # after any rewrite
    tags: list[Tags]
    prepared: list[object]
    rewritten: Json | None = None
    has_live_tags: bool = False  # whether the hook recorded its tags before redaction
    failure: str | None = None  # the limit that kept the request from being read


class Policy:
    """One or more files that must all allow a call. Get one from `curt.load_policy`."""

    predicts_prompts = False  # whether an `ask` stands for one of a client's own prompts
    hooks: Sequence[str] = ()  # the commands that must be asked about a call before it is matched

    def __init__(self, books: Sequence[PolicyFile], agent: str | None = None) -> None:
        """`books` are the policy's files. With an `agent`, files for other agents are ignored."""
        self.files = files = books
        self.agent = agent
        self.rules = [rule for file in files for rule in file.rules]
        self.positions = {rule: position for position, rule in enumerate(self.rules)}
        self.engines = [engine for file in files for engine in file.engines]
        self.engines.append(Protection().erased())
        self.protects_curt = not files or any(file.protects_curt for file in files)
        self.sources = [source for file in files for source in file.sources]
        parts = (part for source in self.sources for part in with_includes(source))
        self.hash = fingerprint([(part.kind, part.text, *part.scopes) for part in parts])
        self.paths = [path for file in files for path in file.paths]
        self.has_code = any(source.kind == "py" for source in self.sources)

    @property
    def nets(self) -> list[Net]:
        """The net of each rule. A guard's is empty."""
        return [net_of(rule) for rule in self.rules]

    @property
    def warnings(self) -> list[PolicyError]:
        return [warning for file in self.files for warning in file.warnings()]

    @property
    def judges_stops(self) -> bool:
        return any(file.stop_engine for file in self.files)

    @property
    def scopes(self) -> list[str]:
        """The folders that its guards measure paths against, as they are written."""
        return [scope for engine in self.engines for scope in engine.scopes()]

    @property
    def names_in_rules(self) -> frozenset[str]:
        """The names and tools that its nets use."""
        return frozenset(name for file in self.files for name in file.names_in_rules())

    @cached_property
    def minds_unseen_code(self) -> bool:
        """Whether a rule could object to something that a script or a task does."""
        anything = self.match(Request(*shell_call("$ANYTHING"), Site.of("/project")))
        return bool(self.scopes) or any(self.alternatives(anything))

    @cached_property
    def _minds_losses(self) -> bool:
        return any(file.minds_losses for file in self.files)

    def placed_at(self, site: Site) -> Site:
        """The site, with this policy's files among curt's own."""
        return replace(site, own_files=(*site.own_files, *self.paths))

    def match(self, request: Request, live_tags: list[Tags] | None = None) -> Match:
        """Tag a call and let each engine prepare it.

        `live_tags` are the tags that the hook gave the call before it was redacted.
        """
        try:
            return regexes.sharing_one_limit(self._match, request, live_tags)
        except LimitError as error:
            return Match(request, [], [], failure=error.message)

    def rewritten(self, request: Request) -> Request:
        """The request after every file's rewrites."""
        for file in self.files:
            if (changed := file.rewrite(request)) is not None:
                stored = request.stored
                if stored:
                    stored = replace(stored, input=file.rewrite(stored) or stored.input)
                request = replace(request, input=changed, stored=stored)
        return request

    def match_rejected(self, request: Request) -> Match:
        """Match a call that the client rejected. It has no tags, and concerns few engines."""
        prepared = [
            engine.prepare(request, []) if engine.counts_rejected_calls else None
            for engine in self.engines
        ]
        return Match(request, [], prepared)

    def match_stop(self, request: Request) -> Match:
        tags: list[Tags] = [file.tags(request) if file.stop_engine else [[]] for file in self.files]
        return Match(request, tags, self._prepare(request, tags))

    def unseen_in(self, match: Match, decision: Decision) -> str | None:
        """What could not be looked at for a call, if that might have made the decision stricter."""
        if decision == "deny" or not (self._minds_losses or self.minds_unseen_code):
            return None
        for action in match.request.actions:
            is_loss = action.unseen.startswith(UNKNOWN_LOSS)
            if action.unseen and (self._minds_losses if is_loss else self.minds_unseen_code):
                return action.unseen
        return None

    def needs_history(self, match: Match) -> Rule | None:
        """A rule that cannot safely judge this call without knowing all the earlier ones."""
        for engine, prepared in zip(self.engines, match.prepared, strict=False):
            if prepared and (rule := engine.needs_history(prepared)):
                return rule
        return None

    def alternatives(self, match: Match) -> Iterator[tuple[object, Match, str]]:
        """Other matches that may be the true one, where part of the call is hidden.

        Each comes with a key, which is equal for the same guess about other calls, and with the
        reason for the doubt.
        """
        if match.failure:
            return
        for position, file in enumerate(self.files):
            if match.request.is_stop and not file.stop_engine:
                continue
            for guess in file.guesses(match.request, match.tags[position]):
                if match.has_live_tags and guess.uncertainty.cause is Cause.REDACTED:
                    continue
                tags = [*match.tags[:position], guess.tags, *match.tags[position + 1 :]]
                other = replace(match, prepared=self._prepare(match.request, tags, like=match))
                if other.prepared != match.prepared:
                    yield (position, guess.tag), other, guess.uncertainty.why

    def _match(self, request: Request, live_tags: list[Tags] | None) -> Match:
        original, request = request, self.rewritten(request)
        rewritten = None if request is original else request.input
        tags = [file.tags(request) for file in self.files]
        if live_tags and live_tags != tags and _is_incomplete(request):
            pairs = zip(self.files, tags, live_tags, strict=False)
            tags = [
                _tags_before_redaction(file, request, found, live) for file, found, live in pairs
            ]
        prepared = self._prepare(request, tags)
        return Match(request, tags, prepared, rewritten, has_live_tags=bool(live_tags))

    def _prepare(
        self, request: Request, tags: list[Tags], like: Match | None = None
    ) -> list[object]:
        """`like` is the same call with other tags, which make no difference to protect-curt."""
        prepared = [
            engine.prepare(request, file_tags) if self._applies(file, engine, request) else None
            for file, file_tags in zip(self.files, tags, strict=True)
            for engine in file.engines
        ]
        if like:
            return [*prepared, like.prepared[-1]]
        protection = self.engines[-1].prepare(request, []) if self.protects_curt else None
        return [*prepared, protection]

    def _applies(self, file: PolicyFile, engine: SomeEngine, request: Request) -> bool:
        """Whether one of a file's engines is asked about this request."""
        if request.is_stop:
            return engine is file.stop_engine
        return self.agent is None or file.judges(self.agent)

    # `curt.permissions` overrides the rest, for a policy that includes a client's own rules.

    @property
    def usual_agent(self) -> str:
        """The agent that a made-up call is taken to come from."""
        return DEFAULT.name

    def judges(self, agent: str) -> bool:
        """Whether any of its rules apply to that agent's sessions."""
        return True

    def lacks_client_rules_for(self, agent: str) -> bool:
        """Whether it has clients' own rules, and none of them is for this agent."""
        return False

    def for_agent(self, agent: str) -> "Policy":
        """The same rules, as they apply to one agent's sessions."""
        return self

    def can_stop_attachments(self, rule: Rule) -> bool:
        """Whether a rule holds for a file that a prompt attaches. No hook is asked about those."""
        return False

    def can_lift_prompts(self, rule: Rule | None) -> bool:
        """Whether an allow by this rule spares the user a prompt that the client would show."""
        return False

    def rules_to_explain(self, involved: Collection[Rule]) -> list[Rule]:
        """The rules to list when a call is explained, given those that it concerned."""
        return self.rules

    def require_comparable(self) -> None:
        """Raise an error if it cannot be compared with another policy by its text alone."""


def _is_incomplete(request: Request) -> bool:
    """Whether the log may hold less of a call, or of what was observed, than the hook saw."""
    observed = request.observer.observations
    is_text_missing = any(found.unseen in (TEXT_NOT_KEPT, TEXT_LOST) for found in observed)
    return is_text_missing or is_redacted(to_json([request.input, observed]))


def _tags_before_redaction(file: PolicyFile, request: Request, tags: Tags, live: Tags) -> Tags:
    """The tags that a call had before it was redacted.

    They are stored by position, and another version of curt may have split the call into other
    actions. Then each stored tag goes to the actions whose redacted words could have earned it.
    """
    if _line_up(live, tags):
        return live
    if len(tags) == len(request.actions):
        for positions in _earlier_splits(request.actions):
            if _line_up(live, [tags[at] for at in positions]):
                by_position = dict(zip(positions, live, strict=True))
                return [by_position.get(at, names) for at, names in enumerate(tags)]
        unseen = next((at for at, action in enumerate(request.actions) if action.unseen), None)
        if unseen is not None and len(live) > len(tags):
            return _with_tags_from_inside(tags, live, unseen)
    stored = {tag for names in live for tag in names}
    for guess in list(file.guesses(request, tags)):
        if guess.uncertainty.cause is Cause.REDACTED and guess.tag in stored:
            pairs = zip(tags, guess.tags, strict=True)
            tags = [list(dict.fromkeys([*names, *guessed])) for names, guessed in pairs]
    return tags


def _with_tags_from_inside(tags: Tags, live: Tags, position: int) -> Tags:
    """Give the command at `position` the tags of what the hook saw in its script."""
    known = {tag for names in tags for tag in names}
    inner = dict.fromkeys(tag for names in live for tag in names if tag not in known)
    return [[*names, *inner] if at == position else names for at, names in enumerate(tags)]


def _earlier_splits(actions: Sequence[Action]) -> Iterator[list[int]]:
    """The positions of the actions that earlier versions of curt found in a call."""
    spelt_out = [at for at, action in enumerate(actions) if action.source is None]
    yield spelt_out
    yield [at for at in spelt_out if actions[at].kind != "host"]


def _line_up(live: Tags, tags: Tags) -> bool:
    """Whether two lists of tags are for the same actions, judging by each one's first name."""
    return len(live) == len(tags) and all(
        one[:1] == other[:1] for one, other in zip(live[1:], tags[1:], strict=True)
    )
