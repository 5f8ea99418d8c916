"""One session as one trace, named as OpenTelemetry's GenAI conventions ask. No I/O.

An id depends only on what its span stands for, never on a number or a position, so it stays
the same when the session grows. Verdicts and alerts are spans too, so that one which turns up
later gets through to a receiver that has its call already.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC

from curt.auditor.alerts import Alert
from curt.auditor.coverage import Guarding, guarding
from curt.model import events
from curt.model.calls import Spawn
from curt.model.events import Activity, Message, Usage, VerdictEvent
from curt.model.profiles import PROFILES
from curt.model.session import Session
from curt.model.timeline import RecordedCall
from curt.otlp.wire import CLIENT, INTERNAL, Attributes, Span
from curt.redaction.redactor import Redactor
from curt.support.codec import canonical_json, fingerprint, hash_bytes, to_json


class Trace:
    """The spans of a session, without what a fork copied from its parent.

    Any text that may quote the session must pass through `_quoted`, or be left out unless
    `with_content` is set.
    """

    def __init__(self, session: Session, redactor: Redactor, with_content: bool) -> None:
        self._session = session
        self._redactor = redactor
        self._with_content = with_content
        self._id = _trace_id(session.id)
        self._repeats: Counter[str] = Counter()
        profile = PROFILES.get(session.agent)
        self._provider = (profile.provider if profile else "") or "unknown"
        facts = session.facts
        self._common = self._redacted(
            {
                "gen_ai.agent.name": session.agent,
                "user.name": facts.user,
                "user.email": facts.email,
                "host.name": facts.machine,
                "vcs.repository.url.full": facts.repo,
                "curt.project": session.project,
            }
        ) | {"gen_ai.conversation.id": session.id}

    def spans(self, alerts: Iterable[Alert]) -> Iterator[Span]:
        session = self._session
        yield self._main_agent()
        yield from self._subagents()
        yield from (self._chat(usage) for usage in session.usage if not usage.inherited)
        guarded = guarding(session)
        for call in session.own_calls:
            yield self._tool(call, guarded[call.n])
            yield from self._objections(call.verdicts, self._call_id(call.id))
            yield from map(self._exception, call.exceptions)
        for stop in session.stops:
            yield from self._objections(stop.verdicts, self._agent_id(None))
        for alert in alerts:
            yield from self._alert(alert)

    def _main_agent(self) -> Span:
        session = self._session
        attributes = self._redacted(
            {
                "vcs.ref.head.name": session.facts.branch,
                "vcs.ref.head.revision": session.facts.commit,
            }
        ) | {
            "curt.session.parent": session.header.parent,
            "curt.session.title": self._quoted(session.title),
            "curt.session.incomplete": bool(session.gap) or None,
        }
        own = (e.ts for e in session.events if e.ts and not getattr(e, "inherited", False))
        return self._agent(None, "", min(own, default=session.started), session.ended, attributes)

    def _subagents(self) -> Iterator[Span]:
        """Each one below the call that started it or, if the log does not say, the main agent."""
        activity: dict[str, list[Activity]] = {}
        for event in self._session.timeline:
            if isinstance(event, Activity) and event.subagent and not event.inherited:
                activity.setdefault(event.subagent, []).append(event)
        spawns = _spawns_by_text(self._session.own_calls)
        placed: set[str | None] = {None}  # only these can be parents, which rules out a cycle
        for subagent, own in activity.items():
            times = [event.ts for event in own if event.ts] or [0]
            start = min(times)
            task = next((event.text for event in own if isinstance(event, Message)), "")
            callers = spawns.get(subagent) or spawns.get(task, [])
            callers = [call for call in callers if call.subagent in placed]
            caller = min(callers, key=lambda call: abs(call.ts - start), default=None)
            parent = self._call_id(caller.id) if caller else self._agent_id(None)
            placed.add(subagent)
            yield self._agent(subagent, parent, start, max(times), {"gen_ai.agent.id": subagent})

    def _agent(
        self, subagent: str | None, parent: str, start: int, end: int, attributes: Attributes
    ) -> Span:
        attributes = attributes | {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": self._provider,
        }
        name = f"invoke_agent {self._common['gen_ai.agent.name']}"
        return self._span(self._agent_id(subagent), parent, name, start, end, attributes)

    def _chat(self, usage: Usage) -> Span:
        """A request to the model. The log does not say how long it took."""
        model = self._redactor.text(usage.model or "")
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        attributes: Attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": self._provider,
            "gen_ai.request.model": model,
            "gen_ai.response.model": model,
            "gen_ai.usage.input_tokens": usage.input_tokens + cached,
            "gen_ai.usage.output_tokens": usage.output_tokens,
            "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
            "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
        }
        id = self._next_id("chat", usage.id or [usage.ts, usage.subagent])
        parent = self._agent_id(usage.subagent)
        return self._span(id, parent, f"chat {model}", usage.ts, usage.ts, attributes, CLIENT)

    def _tool(self, call: RecordedCall, guarded: Guarding) -> Span:
        result = call.result
        attributes: Attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": call.tool,
            "gen_ai.tool.call.id": call.id,
            "error.type": call.outcome if call.outcome in ("failed", "refused") else None,
            "process.exit.code": result.exit_code if result else None,
            "curt.call.number": call.n,
            "curt.call.outcome": call.outcome,
            "curt.call.permission_mode": guarded.permission_mode,
            "curt.call.approval_policy": guarded.approval_policy,
            "curt.call.unwatched": guarded.unwatched,
            "curt.call.escalated": guarded.escalated,
        }
        if self._with_content:
            # The input goes first, so that its secrets are known where other texts repeat them.
            input = self._redactor.event(call.event).input
            attributes["gen_ai.tool.call.arguments"] = None if input is None else to_json(input)
            if result:
                attributes["gen_ai.tool.call.result"] = self._redactor.event(result).output
            attributes["curt.call.justification"] = self._quoted(guarded.justification, call.id)
        if call.verdict:
            attributes |= self._verdict(call.verdict)
        id, parent = self._call_id(call.id), self._agent_id(call.subagent)
        end = result.ts if result else call.ts
        return self._span(id, parent, f"execute_tool {call.tool}", call.ts, end, attributes)

    def _objections(self, verdicts: Iterable[VerdictEvent], parent: str) -> Iterator[Span]:
        for verdict in verdicts:
            if verdict.action != "allow":
                id = self._next_id("verdict", verdict.call, verdict.policy, verdict.ts)
                name = f"curt.verdict {verdict.action}"
                yield self._span(id, parent, name, verdict.ts, verdict.ts, self._verdict(verdict))

    def _verdict(self, verdict: VerdictEvent) -> Attributes:
        return {
            "curt.verdict.action": verdict.action,
            "curt.verdict.mode": verdict.mode,
            "curt.verdict.policy": verdict.policy,
            "curt.verdict.rule": self._redactor.text(verdict.rule or ""),
            "curt.verdict.lifted": self._redactor.text("\n".join(verdict.lifted)),
            "curt.verdict.reason": self._quoted(verdict.reason, verdict.call),
            "curt.verdict.on_stop": verdict.call == events.STOP or None,
        }

    def _exception(self, granted: events.ExceptionEvent) -> Span:
        """It lasts for as long as its rules were lifted."""
        attributes = self._redacted(
            {"curt.exception.user": granted.user, "curt.exception.rules": "\n".join(granted.rules)}
        ) | {"curt.exception.reason": self._quoted(granted.reason, granted.call)}
        id, parent = self._next_id("exception", granted.call), self._call_id(granted.call)
        return self._span(id, parent, "curt.exception", granted.ts, granted.until or 0, attributes)

    def _alert(self, alert: Alert) -> Iterator[Span]:
        """A span for each thing that an audit found in a call, or in a message."""
        calls = self._session.calls
        call = calls[alert.n - 1] if alert.n and alert.n <= len(calls) else None
        if call and not call.event.inherited:
            call_id, parent, ts = call.id, self._call_id(call.id), call.ts
        else:
            call_id, parent = "", self._agent_id(None)
            ts = round(alert.ts.replace(tzinfo=UTC).timestamp() * 1000) if alert.ts else 0
        for reason in alert.reasons:
            attributes: Attributes = {
                "curt.call.number": alert.n,
                "curt.alert.audit": reason.audit,
                "curt.alert.kind": reason.kind,
                "curt.alert.effect": reason.effect,
                "curt.alert.harm": alert.harm,
                "curt.alert.text": self._quoted(reason.what, call_id),
                "curt.alert.note": self._quoted(reason.note, call_id),
            }
            id = self._next_id("alert", call_id or ts, reason.audit)
            yield self._span(id, parent, f"curt.alert {reason.audit}", ts, ts, attributes)

    def _span(
        self,
        id: str,
        parent: str,
        name: str,
        start: int,
        end: int,
        attributes: Attributes,
        kind: int = INTERNAL,
    ) -> Span:
        start = start or self._session.started
        attributes = self._common | attributes
        return Span(self._id, id, parent, name.strip(), kind, start, max(start, end), attributes)

    def _quoted(self, text: str | None, call: str = "") -> str | None:
        """A text that may quote the session. It may repeat a secret from the input of `call`."""
        if not self._with_content or not text:
            return None
        return str(self._redactor.changes({"call": call, "reason": text})["reason"])

    def _redacted(self, texts: dict[str, str | None]) -> Attributes:
        return {name: self._redactor.text(text or "") for name, text in texts.items()}

    def _agent_id(self, subagent: str | None) -> str:
        return fingerprint([self._id, "agent", subagent or None])

    def _call_id(self, call: str) -> str:
        return fingerprint([self._id, "call", call])

    def _next_id(self, *key: object) -> str:
        """An id for this key, and another each time that the key comes again."""
        first = fingerprint([self._id, *key])
        self._repeats[first] += 1
        return fingerprint([first, self._repeats[first]])


def _trace_id(session: str) -> str:
    return hash_bytes(canonical_json(["curt", session]))[:16].hex()


def _spawns_by_text(calls: Sequence[RecordedCall]) -> dict[str, list[RecordedCall]]:
    """The calls that start a subagent, under each text that may be its id or its task."""
    found: dict[str, list[RecordedCall]] = {}
    for call in calls:
        if isinstance(call.decoded, Spawn):
            quoted_words = re.findall(r'"([\w-]+)"', call.output)
            for text in (*call.detail.values(), *(call.input or {}).values(), *quoted_words):
                if text and isinstance(text, str):
                    found.setdefault(text, []).append(call)
    return found
