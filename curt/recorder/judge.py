"""The hook's judgement of one call or stop, with or without a log to go by."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import replace

from curt.actions.request import Request
from curt.agents.payload import Answer, Payload
from curt.errors import LimitError, PolicyError, describe
from curt.model.events import STOP, Call, Header, PolicyEvent, Result, Stop, VerdictEvent
from curt.model.site import Site
from curt.policy.engine import Tags
from curt.policy.gate import Gate
from curt.policy.guards.base import Guard
from curt.policy.load import for_storage, load_policy_at, policy_files
from curt.policy.nets.net import as_text
from curt.policy.policy import Match, Policy
from curt.policy.verdict import Verdict
from curt.recorder import facts
from curt.recorder.history import HeadStart, History
from curt.recorder.options import Context, HookOptions, Supervisor
from curt.recorder.project import policy_root, project_of, settings_files
from curt.recorder.reply import Response, failure, failure_reason
from curt.store.recording import FarBehindError, Recording
from curt.store.store import Store
from curt.support.checkouts import branch_at
from curt.support.codec import to_json
from curt.version import __version__

if TYPE_CHECKING:
    from curt.agents.protocol import Hooks

FAILURE = "curt-error"  # in place of a rule, where curt could not judge a call
_TRIAL_SIZE = 10_000  # a larger call costs more to match twice than loading does
_LONG_LOG = 1_000  # events
_BACK_TO_WORK = "curt: {reason} See to that before you end your turn. If you cannot, say why."


class Judge(Struct):
    payload: Payload
    options: HookOptions
    context: Context
    hooks: "Hooks"
    store: Store
    supervisor: Supervisor | None
    _loaded: dict[Site, tuple[Policy, Site]] = field(default_factory=dict)
    _policy_error: PolicyError | None = None  # why the policy's files do not load, if they don't
    _work_out: Callable[[], HeadStart] | None = None  # set along with raising `FarBehindError`
    _head_start: HeadStart | None = None

    def load(self, header: Header) -> None:
        """Load the policy and parsers before the log is locked. Judging reports any failure."""
        with suppress(Exception):
            policy, site = self._load_once(header)
            call = self.hooks.call_of(self.payload)
            if not (self.context.is_warm or policy.has_code) and len(to_json(call)) < _TRIAL_SIZE:
                policy.match(Request.of(call, site))  # this compiles what the call will need
                self.store.read_only_redactor().event(call)

    def store_policy(self, log: Recording) -> None:
        """Store the policy as a session starts, in case it is gone by the first call."""
        with suppress(Exception):  # that call reports any failure
            header = facts.unredacted(log.header, self.payload, self.context, self.store)
            policy, site = self._load_once(header)
            stored = (event.hash for event in log.read().events if isinstance(event, PolicyEvent))
            if policy.hash not in stored:
                log.add(_policy_event(self.payload.ts, policy, site))

    def catch_up(self) -> None:
        """Do the work that `FarBehindError` was raised for. Judging reports any failure."""
        assert self._work_out
        with suppress(Exception):
            self._head_start = self._work_out()

    def decide(self, log: Recording, call: Call) -> Response:
        """Judge a call, and add both it and the verdict to the log."""
        if self.supervisor and (veto := self.supervisor.veto()):
            log.add(call)
            return self._conclude(log, call, Verdict("deny", *veto))
        try:
            return self._with_policy_warning(self._decide(log, call))
        except FarBehindError:
            raise
        except Exception as error:
            log.add(call)  # it is still worth recording
            return self.give_up(log, call, error)

    def decide_stop(self, log: Recording) -> Response:
        """Judge the end of a turn. Whatever goes wrong, the agent may stop."""
        try:
            return self._decide_stop(log)
        except FarBehindError:
            raise
        except Exception as error:
            return Response(stderr=failure(error, denies=False).stderr)

    def give_up(self, log: Recording, call: Call, error: Exception) -> Response:
        """Deny a call that cannot be judged, unless it could mend the policy that is the cause."""
        if not self.options.enforces:
            return failure(error, denies=False)
        if error is self._policy_error:
            from curt.recorder.broken_policy import MAY_MEND, could_mend

            if could_mend(Request.of(call, Site.recorded(log.header)), self.options.rules):
                return self._conclude(log, call, Verdict("ask", FAILURE, f"{MAY_MEND} {error}"))
        self._conclude(log, call, Verdict("deny", FAILURE, failure_reason(error)))
        return failure(error, denies=True)

    def decide_without_log(self, header: Header, error: Exception) -> Response:
        """Rules that keep no state still work. A call that any other rule covers is denied."""
        cause = f"curt could not record this call: {describe(error)}"
        policy, site = self._load_once(header)
        call = self.hooks.call_of(self.payload)
        call.branch = branch_at(call.cwd)
        call.worktrees = facts.worktrees(call, site.project)
        match = policy.match(_request_with_links(policy, call, site))
        verdict = _blind_denial(policy, match, cause) or Gate(policy).judge(call.id, match).verdict
        return self._respond(self._answer(verdict))._replace(stderr=f"{cause}\n")

    def _decide(self, log: Recording, raw: Call) -> Response:
        """Match rules on the raw call, but key state on the redacted one, as replay will."""
        header = facts.unredacted(log.header, self.payload, self.context, self.store)
        policy, site = self._load_once(header, log)
        stored_site = _as_stored(site, log)
        raw.worktrees = facts.worktrees(raw, site.project)
        request = _request_with_links(policy, raw, site)
        stored = log.add(raw)
        if stored != raw or stored_site != site:
            request.stored = Request.of(stored, stored_site)
        match = policy.match(request)
        history = self._history(log, Gate.at(stored_site, policy), stored)
        # Reuse the earlier verdict only if this call id matched the same tags.
        if (earlier := history.earlier_verdict()) and earlier.names == match.tags:
            # The stored rewrite is redacted, so it must not be what runs.
            verdict = Verdict(earlier.action, earlier.rule, earlier.reason, match.rewritten)
            return (
                self._respond(self._answer(verdict))
                if self.options.enforces
                else _shadow(raw.tool, verdict)
            )
        assessment = history.gate.judge(raw.id, match)
        verdict = assessment.verdict
        if log.ledger.gap:
            verdict = _blind_denial(policy, match, _about_damage(log.ledger.gap)) or verdict
        before = len(log.added)
        if not history.has_policy:
            log.add(_policy_event(raw.ts, policy, site))
        response = self._conclude(log, raw, verdict, policy.hash, match.tags)
        history.remember(log, match, log.added[before:])
        if self.options.enforces:
            return (
                response
                if policy.rules
                else response.with_warning(_no_rules_in(self.options.rules))
            )
        markings = history.gate.markings_of(assessment.involved).items()
        shown = (f"{rule.name} {as_text(marking)}" for (rule, _), marking in markings if marking)
        return _shadow(raw.tool, verdict, "; ".join(shown))

    def _decide_stop(self, log: Recording) -> Response:
        header = facts.unredacted(log.header, self.payload, self.context, self.store)
        policy, site = self._load_once(header, log)
        if not policy.judges_stops or (self.supervisor and self.supervisor.veto()):
            return Response()
        stop = log.add(
            Stop(self.payload.ts, self.payload.is_sent_back, branch_at(self.payload.folder))
        )
        history = self._history(log, Gate.at(_as_stored(site, log), policy), stop)
        verdict = history.pending_stop
        if verdict is None:  # another hook with this policy has answered, or a worker meant to
            unsent = (e for e in log.already_stored if history.is_own_verdict(e) and e.call == STOP)
            return next(
                (self._respond_to_stop(Verdict(e.action, e.rule, e.reason)) for e in unsent),
                Response(),
            )
        before = len(log.added)
        if not history.has_policy:
            log.add(_policy_event(stop.ts, policy, site))
        log.add(self._verdict_event(STOP, verdict, policy.hash))
        history.remember(log, None, log.added[before:])
        return self._respond_to_stop(verdict)

    def _history(self, log: Recording, gate: Gate, now: Call | Stop) -> History:
        """Raises FarBehindError, once, rather than work through a long log under its lock."""
        history = History(gate, self.options.mode, now)
        earlier = history.restore(log, self._head_start)
        if earlier is None:
            earlier = log.read().timeline
            if len(earlier) > _LONG_LOG and self._work_out is None:
                self._work_out = partial(history.head_start, earlier, log.head, log.ledger.gap)
                raise FarBehindError
        history.follow(earlier, log.added)
        return history

    def _with_policy_warning(self, response: Response) -> Response:
        if self._policy_error is None:
            return response
        warning = f"this session keeps the last policy that it loaded. {self._policy_error}"
        if self.options.enforces:
            return response.with_warning(warning)
        return response._replace(stderr=f"{response.stderr}curt record: {warning}\n")

    def _respond_to_stop(self, verdict: Verdict) -> Response:
        if not self.options.enforces:
            return _shadow("stop", verdict)
        if verdict.action == "deny":
            return Response(Answer("deny", _BACK_TO_WORK.format(reason=verdict.reason)))
        return Response(Answer(notice=f"curt: {verdict.reason}" if verdict.reason else ""))

    def _verdict_event(
        self, id: str, verdict: Verdict, policy: str, tags: list[Tags] | None = None
    ) -> VerdictEvent:
        return VerdictEvent(
            ts=self.payload.ts,
            call=id,
            policy=policy,
            mode=self.options.mode,
            action=verdict.action,
            rule=verdict.rule,
            at=verdict.at,
            reason=verdict.reason,
            names=tags or [],
            input=verdict.input,
            curt=__version__,
        )

    def _conclude(
        self,
        log: Recording,
        call: Call,
        verdict: Verdict,
        policy: str = "",
        tags: list[Tags] | None = None,
    ) -> Response:
        log.add(self._verdict_event(call.id, verdict, policy, tags))
        answer = self._answer(verdict)
        if self.options.enforces and self.hooks.ANSWERS[answer.action] == "deny":
            # The client may never report the refusal itself.
            log.add(
                Result(call.ts, call.id, "refused", verdict.reason or "", subagent=call.subagent)
            )
        return self._respond(answer)

    def _answer(self, verdict: Verdict) -> Verdict:
        """The verdict as the agent is to hear it."""
        if self.supervisor is None:
            return verdict
        return replace(verdict, action=self.supervisor.answer(verdict.action, verdict.rule))

    def _respond(self, answer: Verdict) -> Response:
        reason = f"curt: {answer.reason}" if answer.action != "allow" else ""
        return Response(Answer(answer.action, reason, answer.input))

    def _load_once(self, header: Header, log: Recording | None = None) -> tuple[Policy, Site]:
        """The log's header may name another project than the payload did."""
        if (key := Site.recorded(header)) not in self._loaded:
            self._loaded[key] = self._policy_and_site(header, log)
        return self._loaded[key]

    def _policy_and_site(self, header: Header, log: Recording | None) -> tuple[Policy, Site]:
        environment, rules = self.context.environment, self.options.rules
        start = self.hooks.project_root(self.payload, environment, header.project)
        start = os.path.normpath(os.path.join(self.context.folder, start))
        project = project_of(start, rules, environment)
        root = policy_root(project, rules, environment)
        policy = self._policy_at(root, log)
        own = (*policy_files(root, policy.paths), self.store.root)
        # A file that appeared in the project would take the place of one found further off.
        named = [path for folder in {root, project} for path in policy_files(folder, rules)]
        paths = [
            os.path.abspath(path) for path in (*own, *named, *settings_files(project, environment))
        ]
        protected = sorted({*paths, *facts.follow(paths).values()})
        site = replace(Site.recorded(header), own_files=own, protected=tuple(protected))
        return policy, policy.placed_at(site)

    def _policy_at(self, root: str, log: Recording | None) -> Policy:
        """The policy's files as they are. If they are broken or empty, as the log last had them."""
        rules, scopes = self.options.rules, self.supervisor.scopes if self.supervisor else ()
        policy: Policy | None
        try:
            policy = load_policy_at(root, rules, scopes)
            policy.require_enforceable()
        except PolicyError as caught:
            policy, error = None, caught
        else:
            empty = [source.name for source in policy.sources if not source.text.strip()]
            if not empty:
                return policy
            error = PolicyError("it is empty", path=empty[0])
        if log is None:
            raise error
        from curt.recorder.broken_policy import last_loaded

        earlier = last_loaded(log.read(), rules, self.store.redactor().text)
        if policy and (earlier is None or earlier.hash == policy.hash):
            return policy  # it was empty from the start
        self._policy_error = error
        if earlier is None:
            raise error
        return earlier


def _as_stored(site: Site, log: Recording) -> Site:
    return replace(Site.recorded(log.header), own_files=site.own_files, protected=site.protected)


def _policy_event(ts: int, policy: Policy, site: Site) -> PolicyEvent:
    sources = [for_storage(source) for source in policy.sources]
    return PolicyEvent(ts, policy.hash, sources, list(site.own_files), list(site.protected))


def _blind_denial(policy: Policy, match: Match, cause: str) -> Verdict | None:
    """Where earlier calls are not all known: a denial, if a rule needs them to judge this one."""
    if rule := policy.needs_history(match):
        reason = f"{rule.at}: this rule depends on the session's log. {cause}"
        return Verdict("deny", rule.name, reason, at=rule.at)
    return None


def _about_damage(gap: str) -> str:
    way_out = "start a new session"
    if gap.startswith("corrupt at "):  # an import leaves a log alone whose frames are all sound
        way_out = f"run `curt import`, which restores it from the transcript, or {way_out}"
    return f"That log is damaged ({gap}). To go on, the user can {way_out}."


def _no_rules_in(files: Sequence[str]) -> str:
    return f"there are no rules in {', '.join(files)}, so only protect-curt is enforced"


def _request_with_links(policy: Policy, call: Call, site: Site) -> Request:
    """Notes in the call where its paths lead, and the folders that they are measured against."""
    request = Request.of(call, site)
    with suppress(LimitError):  # the gate will deny the call, and name the limit
        if links := facts.follow_actions(policy.rewritten(request).actions):
            guards = (engine for engine in policy.engines if isinstance(engine, Guard))
            scopes = (site.resolve(path) for guard in guards for path in guard.paths)
            call.links = links | facts.follow([site.project, *scopes])
    return Request.of(call, site) if call.links else request


def _shadow(what: str, verdict: Verdict, markings: str = "") -> Response:
    parts = [f"{verdict.action} {what}", verdict.reason, markings]
    return Response(stderr=f"curt (shadow): {' | '.join(filter(None, parts))}\n")
