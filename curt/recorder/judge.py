"""The hook's judgement of one call or stop, with or without a log to go by."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from curt.actions.request import Request
from curt.agents.payload import Answer, Payload
from curt.agents.registry import effect_of
from curt.errors import describe
from curt.model.events import STOP, Call, Header, PolicyEvent, Result, Stop, VerdictEvent
from curt.model.site import Site
from curt.policy.engine import Tags
from curt.policy.exceptions import liftable
from curt.policy.gate import Assessment, Gate
from curt.policy.load import for_storage
from curt.policy.nets.net import as_text
from curt.policy.policy import Match, Policy
from curt.policy.verdict import Objection, Verdict
from curt.recorder import facts
from curt.recorder.history import HeadStart, History
from curt.recorder.observe import MachineObserver, observe
from curt.recorder.options import Context, HookOptions, Supervisor
from curt.recorder.policies import MAY_MEND, PolicyLoader, could_mend
from curt.recorder.reply import Response, failure, failure_reason
from curt.store.ledger import Ledger
from curt.store.recording import FarBehindError, Recording
from curt.store.store import Store
from curt.support.checkouts import branch_at
from curt.support.codec import to_json
from curt.support.places import store_root
from curt.version import __version__

if TYPE_CHECKING:
    from curt.agents.protocol import Hooks

FAILURE = "curt-error"  # in place of a rule, where curt could not judge a call
_TRIAL_SIZE = 10_000  # a larger call costs more to match twice than loading does
_LONG_LOG = 1_000  # events
_BACK_TO_WORK = "curt: {reason} See to that before you end your turn. If you cannot, say why."
_FOR_THE_AGENT = (
    "If it is needed, ask the user to run `{command}`, then try the same call again."
    " Do not run that yourself."
)
_FOR_THE_PERSON = "curt denied call #{n}. To let it through once: {command}"


class Judge:
    """Gives the verdict on one payload, and adds it to the log."""

    def __init__(
        self,
        payload: Payload,
        options: HookOptions,
        context: Context,
        hooks: "Hooks",
        store: Store,
        supervisor: Supervisor | None,
    ) -> None:
        self.payload = payload
        self.options = options
        self.context = context
        self.hooks = hooks
        self.store = store
        self.supervisor = supervisor
        self._policies = PolicyLoader(options.rules, payload, context, hooks, store, supervisor)
        self.observer: MachineObserver | None = None  # once it has looked at the call
        # For a long log: the work that `catch_up` is to do, and then its result.
        self._backlog: Callable[[], HeadStart] | None = None
        self._head_start: HeadStart | None = None
        # The verdict that was enforced on the call, and the objection behind it.
        self._enforced: tuple[VerdictEvent, Objection | None] | None = None

    def load(self, header: Header) -> None:
        """Load the policy and parsers before the log is locked. Judging reports any failure."""
        with suppress(Exception):
            policy, site = self._policies.load(header)
            call = self.hooks.call_of(self.payload)
            if not (self.context.is_warm or policy.has_code) and len(to_json(call)) < _TRIAL_SIZE:
                policy.match(Request.of(call, site))  # this compiles what the call will need
                self.store.read_only_redactor().event(call)

    def store_policy(self, log: Recording) -> None:
        """Store the policy as a session starts, in case it is gone by the first call."""
        with suppress(Exception):  # that call reports any failure
            policy, site = self._policy_for(log)
            stored = (event.hash for event in log.read().events if isinstance(event, PolicyEvent))
            if policy.hash not in stored:
                log.add(_policy_event(self.payload.ts, policy, site))

    def catch_up(self) -> None:
        """Do the work that `FarBehindError` was raised for. Judging reports any failure."""
        assert self._backlog
        with suppress(Exception):
            self._head_start = self._backlog()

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

    def with_way_out(self, response: Response) -> Response:
        """Add the calls that a verdict rests on and, to a denial, how a person can overrule it.

        Their numbers take the whole log to work out, so call this once it is unlocked.
        """
        if self._enforced is None:
            return response
        verdict, first = self._enforced
        answer = response.answer
        is_denied = effect_of(answer.decision, self.hooks, self.payload) == "deny"
        is_offered = is_denied and verdict.liftable and not self.supervisor
        if not (is_offered or (answer.reason and first and (first.rests_on or first.would_count))):
            return response
        from curt.recorder.exceptions import allow_command, call_numbers, grounds

        numbers = call_numbers(self.store.log_path(self.payload.session))
        lines, notices = [answer.reason, grounds(first, numbers) if first else ""], [answer.notice]
        if is_offered and (n := numbers.get(verdict.call)):
            root = self.store.root
            is_usual = root == store_root(None, self.context.environment, self.context.folder)
            command = allow_command(self.payload.session, n, None if is_usual else root)
            lines.append(_FOR_THE_AGENT.format(command=command))
            notices.insert(0, _FOR_THE_PERSON.format(n=n, command=command))
            answer = replace(answer, decision="deny")  # it is one, if the client cannot ask
        reason, notice = ("\n".join(filter(None, part)) for part in (lines, notices))
        return response._replace(answer=replace(answer, reason=reason, notice=notice))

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
        request = Request.of(call, Site.recorded(log.header))
        if error is self._policies.error and could_mend(request, self.options.rules):
            return self._conclude(log, call, Verdict("ask", FAILURE, f"{MAY_MEND} {error}"))
        self._conclude(log, call, Verdict("deny", FAILURE, failure_reason(error)))
        return failure(error, denies=True)

    def decide_without_log(self, header: Header, error: Exception) -> Response:
        """Judge a call that cannot be recorded. It is denied if a rule with state covers it."""
        cause = f"curt could not record this call: {describe(error)}"
        policy, site = self._policies.load(header)
        call = self.hooks.call_of(self.payload)
        call.branch = branch_at(call.cwd)
        observer = MachineObserver(site, self.context.environment)
        match = policy.match(observe(call, observer, policy))
        verdict = (
            _denial_for_lack_of_history(policy, match, cause)
            or Gate(policy).judge(call.id, match).verdict
        )
        return self._respond(self._answer(verdict))._replace(stderr=f"{cause}\n")

    def _decide(self, log: Recording, raw: Call) -> Response:
        """Judge a call. Rules match it raw, but state is keyed on it redacted, as in replay."""
        policy, site = self._policy_for(log)
        stored_site = _as_stored(site, log)
        observer = MachineObserver(site, self.context.environment, log)
        request = observe(raw, observer, policy)
        self.observer = observer
        stored = log.add(raw)
        if stored != raw or stored_site != site:
            shared = request.interpreted if stored_site == site else None
            request.stored = Request.of(stored, stored_site, shared)
        match = policy.match(request)
        history = self._history(log, Gate.at(stored_site, policy), stored)
        # Reuse the earlier verdict only if this call id matched the same tags.
        if (earlier := history.earlier_verdict()) and earlier.names == match.tags:
            # The stored rewrite is redacted, so it must not be what runs.
            verdict = Verdict(earlier.action, earlier.rule, earlier.reason, match.rewritten)
            if not self.options.enforces:
                return _shadow(raw.tool, verdict)
            self._enforced = earlier, None
            return self._respond(self._answer(verdict))
        assessment = history.gate.assess(stored, match)
        if log.ledger.gap and (
            denial := _denial_for_lack_of_history(policy, match, _about_damage(log.ledger))
        ):
            assessment = Assessment(denial, [], assessment.opinions)
        verdict = assessment.verdict
        before = len(log.added)
        if not history.has_policy:
            log.add(_policy_event(raw.ts, policy, site))
        event = self._verdict_event(raw.id, verdict, policy.hash, match.tags)
        event.liftable, event.lifted = liftable(assessment.objections), assessment.lifted
        response = self._conclude(log, raw, verdict, event)
        history.remember(log, match, log.added[before:])
        if self.options.enforces:
            self._enforced = event, next(iter(assessment.objections), None)
            return (
                response
                if policy.rules
                else response.with_warning(_no_rules_in(self.options.rules))
            )
        markings = history.gate.markings_of(assessment.involved).items()
        shown = (f"{rule.name} {as_text(marking)}" for (rule, _), marking in markings if marking)
        return _shadow(raw.tool, verdict, "; ".join(shown))

    def _decide_stop(self, log: Recording) -> Response:
        policy, site = self._policy_for(log)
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

    def _policy_for(self, log: Recording) -> tuple[Policy, Site]:
        header = facts.unredacted(log.header, self.payload, self.context, self.store)
        return self._policies.load(header, log)

    def _history(self, log: Recording, gate: Gate, now: Call | Stop) -> History:
        """The gate's state now. Raises FarBehindError, once, if that is slow to work out."""
        history = History(gate, self.options.mode, now)
        earlier = history.restore(log, self._head_start)
        if earlier is None:
            earlier = log.read().timeline
            if len(earlier) > _LONG_LOG and self._backlog is None:
                self._backlog = partial(history.head_start, earlier, log.head, log.ledger.gap)
                raise FarBehindError
        history.follow(earlier, log.added)
        return history

    def _with_policy_warning(self, response: Response) -> Response:
        if self._policies.error is None:
            return response
        warning = f"this session keeps the last policy that it loaded. {self._policies.error}"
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
        self, log: Recording, call: Call, verdict: Verdict, event: VerdictEvent | None = None
    ) -> Response:
        log.add(event or self._verdict_event(call.id, verdict, policy=""))
        answer = self._answer(verdict)
        if self.options.enforces and effect_of(answer.action, self.hooks, self.payload) == "deny":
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


def _as_stored(site: Site, log: Recording) -> Site:
    return replace(Site.recorded(log.header), own_files=site.own_files, protected=site.protected)


def _policy_event(ts: int, policy: Policy, site: Site) -> PolicyEvent:
    sources = [for_storage(source) for source in policy.sources]
    return PolicyEvent(ts, policy.hash, sources, list(site.own_files), list(site.protected))


def _denial_for_lack_of_history(policy: Policy, match: Match, cause: str) -> Verdict | None:
    """Where earlier calls are not all known: a denial, if a rule needs them to judge this one."""
    if rule := policy.needs_history(match):
        reason = f"{rule.at}: this rule depends on the session's log. {cause}"
        return Verdict("deny", rule.name, reason, at=rule.at)
    return None


def _about_damage(ledger: Ledger) -> str:
    way_out = "start a new session"
    if ledger.is_corrupt:  # an import leaves a log alone whose frames are all sound
        way_out = f"run `curt import`, which restores it from the transcript, or {way_out}"
    return f"That log is damaged ({ledger.gap}). To go on, the user can {way_out}."


def _no_rules_in(files: Sequence[str]) -> str:
    return f"there are no rules in {', '.join(files)}, so only protect-curt is enforced"


def _shadow(what: str, verdict: Verdict, markings: str = "") -> Response:
    parts = [f"{verdict.action} {what}", verdict.reason, markings]
    return Response(stderr=f"curt (shadow): {' | '.join(filter(None, parts))}\n")
