"""A policy: files that must all allow a call, and the part of judging that needs no history."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.request import Request
from curt.errors import LimitError, PolicyError
from curt.model.site import Site
from curt.policy.engine import SomeEngine, Tags
from curt.policy.file import HOOK, Cause, PolicyFile, is_built_in, with_includes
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
    has_live_tags: bool = False  # they were recorded before redaction
    failure: str | None = None  # the limit that kept the request from being read


class Policy:
    """One or more files that must all allow a call. Get one from `curt.load_policy`."""

    def __init__(self, files: Sequence[PolicyFile], agent: str | None = None) -> None:
        """With an `agent`, the rules of other clients have no say."""
        self.files = files
        self.agent = agent
        self.has_native = any(file.is_native for file in files)
        self.is_native = self.has_native and all(file.is_native for file in files)
        self.native_rules = {rule for file in files if file.is_native for rule in file.rules}
        self._by_agent: dict[str, Policy] = {}
        self.rules = [rule for file in files for rule in file.rules]
        self.positions = {rule: position for position, rule in enumerate(self.rules)}
        self.engines = [engine for file in files for engine in file.engines]
        self.engines.append(Protection().erased())
        self.sources = [source for file in files for source in file.sources]
        sources = [each for source in self.sources for each in with_includes(source)]
        self.hash = fingerprint([(each.kind, each.text, *each.scopes) for each in sources])
        self.hooks = list(dict.fromkeys(each.text for each in sources if each.kind == HOOK))
        names = (each.name for each in sources if each.kind != HOOK)
        self.paths = [name for name in names if not is_built_in(name)]
        self.has_code = any(source.kind == "py" for source in self.sources)

    @property
    def nets(self) -> list[Net]:
        """One for each rule. That of a guard is empty."""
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

    def judges(self, agent: str) -> bool:
        """Whether it has anything to say of that agent's sessions."""
        return not self.files or any(file.client in (None, agent) for file in self.files)

    def for_agent(self, agent: str) -> "Policy":
        """The same rules, as they apply to one agent's sessions."""
        if not self.has_native:
            return self
        if agent not in self._by_agent:
            self._by_agent[agent] = Policy(self.files, agent)
        return self._by_agent[agent]

    def require_enforceable(self) -> None:
        if self.hooks:
            hint = "give it to `curt replay --rules`, or add it to the client's own hooks"
            raise PolicyError("only replay runs a hook", hint, path=f"{HOOK}:{self.hooks[0]}")
        for file in self.files:
            if file.is_native:
                message = "the client enforces these rules itself, so curt only replays them"
                hint = "give them to `curt replay --rules`, and give curt a .pr policy to enforce"
                raise PolicyError(message, hint, path=file.source.name)

    def placed_at(self, site: Site) -> Site:
        """The site, with this policy's files among curt's own."""
        return replace(site, own_files=(*site.own_files, *self.paths))

    def match(self, request: Request, live_tags: list[Tags] | None = None) -> Match:
        """`live_tags` are those that the hook gave the call, before it was redacted."""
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
        """A call that the client threw out has no tags, and concerns few engines."""
        prepared = [
            engine.prepare(request, []) if engine.counts_rejected_calls else None
            for engine in self.engines
        ]
        return Match(request, [], prepared)

    def match_stop(self, request: Request) -> Match:
        tags: list[Tags] = [file.tags(request) if file.stop_engine else [[]] for file in self.files]
        return Match(request, tags, self._prepare(request, tags))

    def needs_history(self, match: Match) -> Rule | None:
        """A rule that cannot safely judge this call without knowing all the earlier ones."""
        for engine, prepared in zip(self.engines, match.prepared, strict=False):
            if prepared and (rule := engine.needs_history(prepared)):
                return rule
        return None

    def alternatives(self, match: Match) -> Iterator[tuple[object, Match, str]]:
        """Other matches that may be the true one, and why. Like guesses share their key."""
        if match.failure:
            return
        for position, file in enumerate(self.files):
            if match.request.is_stop and not file.stop_engine:
                continue
            for guess in file.guesses(match.request, match.tags[position]):
                if match.has_live_tags and guess.uncertainty.cause is Cause.REDACTED:
                    continue
                tags = [*match.tags[:position], guess.tags, *match.tags[position + 1 :]]
                other = replace(match, prepared=self._prepare(match.request, tags))
                if other.prepared != match.prepared:
                    yield (position, guess.tag), other, guess.uncertainty.why

    def _match(self, request: Request, live_tags: list[Tags] | None) -> Match:
        original, request = request, self.rewritten(request)
        rewritten = None if request is original else request.input
        tags = [file.tags(request) for file in self.files]
        if live_tags and live_tags != tags and is_redacted(to_json(request.input)):
            pairs = zip(self.files, tags, live_tags, strict=False)
            tags = [_restored(file, request, own, live) for file, own, live in pairs]
        prepared = self._prepare(request, tags)
        return Match(request, tags, prepared, rewritten, has_live_tags=bool(live_tags))

    def _prepare(self, request: Request, tags: list[Tags]) -> list[object]:
        prepared = [
            engine.prepare(request, own) if self._has_say(file, engine, request) else None
            for file, own in zip(self.files, tags, strict=True)
            for engine in file.engines
        ]
        # A client's rules alone must give the client's verdict, so protect-curt keeps out.
        return [*prepared, None if self.is_native else self.engines[-1].prepare(request, [])]

    def _has_say(self, file: PolicyFile, engine: SomeEngine, request: Request) -> bool:
        if request.is_stop:
            return engine is file.stop_engine
        return self.agent is None or file.client in (None, self.agent)


def _restored(file: PolicyFile, request: Request, tags: Tags, live: Tags) -> Tags:
    """The tags that a call had before it was redacted.

    They are stored by position, and another version of curt may have split the call into other
    actions. Then each stored tag goes to the actions whose redacted words could have earned it.
    """
    if _line_up(live, tags):
        return live
    older = [at for at, action in enumerate(request.actions) if action.kind != "host"]
    if len(tags) == len(request.actions) and _line_up(live, [tags[at] for at in older]):
        by_position = dict(zip(older, live, strict=True))  # stored before hosts were actions
        return [by_position.get(at, own) for at, own in enumerate(tags)]
    stored = {tag for own in live for tag in own}
    for guess in list(file.guesses(request, tags)):
        if guess.uncertainty.cause is Cause.REDACTED and guess.tag in stored:
            pairs = zip(tags, guess.tags, strict=True)
            tags = [list(dict.fromkeys([*own, *guessed])) for own, guessed in pairs]
    return tags


def _line_up(live: Tags, tags: Tags) -> bool:
    return len(live) == len(tags) and all(
        one[:1] == other[:1] for one, other in zip(live[1:], tags[1:], strict=True)
    )
