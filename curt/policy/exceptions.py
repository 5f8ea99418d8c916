"""The exceptions that a person has granted in a session, and the rules that they lift."""

from collections.abc import Iterable

from msgspec import Struct

from curt.model.events import Call, ExceptionEvent, Stop
from curt.model.profiles import PROFILES, tool_named
from curt.model.timeline import RecordedCall
from curt.model.tools import ShellTool, SpawnTool
from curt.policy.protection import PROTECT_CURT
from curt.policy.verdict import Objection
from curt.support.codec import fingerprint

Lifts = dict[str, str]  # by the name of a rule: a sentence on who lifted it and why


class _Grant(Struct):
    lifts: Lifts
    asked: str  # a hash of what the denied call asked for
    until: int | None  # None if it holds for one call


class Exceptions(Struct):
    """The part of a gate's state that says which exceptions are in force."""

    grants: list[_Grant] = []

    def grant(self, event: ExceptionEvent) -> None:
        why = f"Lifted by an exception from {event.user}: {event.reason}"
        lifts = dict.fromkeys(event.rules, why)
        if event.until is not None:  # a free hand in the store would let the agent write its own
            lifts.pop(PROTECT_CURT, None)
        self.grants.append(_Grant(lifts, asked_for(event), event.until))

    def lifts_for(self, event: Call | Stop) -> Lifts:
        lifts: Lifts = {}
        for grant in self.grants:
            is_running = grant.until is not None and event.ts < grant.until
            if is_running or (isinstance(event, Call) and _is_once_for(grant, event)):
                lifts |= grant.lifts
        return lifts

    def use_up(self, call: Call) -> None:
        """End the exceptions that were for this call, which now goes ahead."""
        self.grants = [grant for grant in self.grants if not _is_once_for(grant, call)]


def lifted(objection: Objection, lifts: Lifts) -> Objection:
    """The objection, turned into an allow if an exception lifts it."""
    rule = objection.rule
    if rule.name in lifts and objection.holds_back and not rule.is_final:
        return Objection("allow", rule, lifts[rule.name], file=objection.file, is_lifted=True)
    return objection


def liftable(objections: Iterable[Objection]) -> list[str]:
    """The rules to lift so that a call can run. There are none if one of them is final."""
    rules = [objection.rule for objection in objections if objection.holds_back]
    if any(rule.is_final for rule in rules):
        return []
    return list(dict.fromkeys(rule.name for rule in rules))


def calls_let_through(event: ExceptionEvent, calls: Iterable[RecordedCall]) -> list[RecordedCall]:
    """The calls for which the hook lifted one of an exception's rules while that was in force."""
    later = [
        call
        for call in calls
        if call.ts >= event.ts and any({*event.rules} & {*v.lifted} for v in call.verdicts)
    ]
    if event.until is not None:
        return [call for call in later if call.ts < event.until]
    return [call for call in later if asked_for(call.event) == asked_for(event)][:1]


def _is_once_for(grant: _Grant, call: Call) -> bool:
    return grant.until is None and grant.asked == asked_for(call)


def asked_for(call: Call | ExceptionEvent) -> str:
    """A hash of a call's tool, folder, branch and input, without such fields as a timeout."""
    tool, fields = tool_named(call.tool, call.input), call.input or {}
    if isinstance(tool, ShellTool):
        meaningful = [fields.get(tool.main), fields.get(tool.socket), leaves_sandbox(call)]
    else:
        remark = "description" if isinstance(tool, SpawnTool) else None
        meaningful = [[name, fields[name]] for name in sorted(fields) if name != remark]
    return fingerprint([call.tool, call.cwd, call.branch, meaningful])


def leaves_sandbox(call: Call | ExceptionEvent) -> bool:
    """Whether a call's input asks to run outside the client's sandbox."""
    flags = (profile.escalation_fields[0] for profile in PROFILES.values())
    return any((call.input or {}).get(flag) in (True, "true") for flag in flags if flag)
