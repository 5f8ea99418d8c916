"""The wording of a replay, shared by the terminal, the HTML page and Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from curt.model.events import STRICTNESS
from curt.policy.file import HOOK
from curt.replayer.replay import PromptTally, Replay, ReplayedCall, ReplayedStop, ReplaySummary
from curt.report.wording import command_or_input, count

_VERBS = {"deny": "denies", "ask": "asks about", "warn": "warns of"}
SHIFTS = ("loosened", "tightened")
UNSEEN = "Unsure, as curt could not look further"
STOPS_LISTED = 10  # unless all are asked for


class Group(NamedTuple):
    """The calls that one rule decided, that changed in one way, or that are unsure."""

    kind: str
    name: str
    calls: list[ReplayedCall]

    @property
    def heading(self) -> str:
        sessions = count(len({call.session for call in self.calls}), "session")
        extent = f"{count(len(self.calls), 'call')} in {sessions}"
        if self.is_rule:
            return f"{self.name} {_VERBS[self.kind]} {extent}"
        return f"{self.name}: {extent}"

    @property
    def is_rule(self) -> bool:
        return self.kind in _VERBS

    @property
    def lifts_a_denial(self) -> bool:
        return self.kind == "loosened" and self.calls[0].was == "deny"

    @property
    def reason(self) -> str:
        if self.kind != "unsure" and all(_is_by_hook(call) for call in self.calls):
            return _reasons_of_hook(self.calls)
        reason = self.calls[0].reason or ""
        if self.kind in SHIFTS:
            is_one_rule = len({call.at for call in self.calls}) == 1
            return reason if is_one_rule else ""
        return reason.removeprefix(f"{self.name}: ") if self.is_rule else ""


def _is_by_hook(call: ReplayedCall) -> bool:
    return (call.rule or "").startswith(f"{HOOK}:")


def _reasons_of_hook(calls: Sequence[ReplayedCall]) -> str:
    """The commonest reasons that a hook gave, since it is one rule with many."""
    reasons = Counter(call.reason for call in calls)
    listed = [f"{reason} ({times:,})" for reason, times in reasons.most_common(3)]
    if len(reasons) > len(listed):
        listed.append("…")
    return "; ".join(listed)


def headline(report: Replay) -> str:
    if report.prompts:
        return _prompts_headline(report.prompts, report.summary, _extent(report.summary, "of"))
    if report.changes is None:
        return f"{report.summary.newly_denied:,} of {_extent(report.summary)} would now be denied."
    return _shifts(report)


def _extent(summary: ReplaySummary, preposition: str = "in") -> str:
    where = f" {preposition} {count(summary.sessions, 'session')}" if summary.sessions != 1 else ""
    return f"{count(summary.calls, 'call')}{where}"


def _shifts(report: Replay) -> str:
    summary, calls = report.summary, _extent(report.summary)
    rules = count(len(report.changes), "rule") if report.changes else "No rule"
    if not summary.loosened and not summary.tightened:
        return f"{rules} changed. Every verdict on {calls} stays the same."
    shifts = f"{count(summary.loosened, 'verdict')} loosened and {summary.tightened:,} tightened"
    if stops := sum(stop.was != stop.now for stop in report.stops):
        return f"{rules} changed. {shifts}, {stops:,} of them on stops."
    return f"{rules} changed. {shifts}, on {calls}."


def is_alarming(report: Replay) -> bool:
    """Whether `--check` fails."""
    summary = report.summary
    if summary.newly_denied or any(stop.is_newly_denied for stop in report.stops):
        return True
    return report.changes is not None and summary.loosened > 0


def untested(report: Replay) -> str:
    """A sentence on the changed rules that made no difference to these sessions, if any."""
    number = sum(not (change.loosened or change.tightened) for change in report.changes or ())
    if not number:
        return ""
    check = "curt check NEW" if report.prompts else "curt check NEW --against OLD"
    return (
        f"These sessions show no effect of {count(number, 'change')}. `{check}` needs no history."
    )


def other_counts(report: Replay) -> str:
    summary = report.summary
    stopped = {
        "would now be denied": 0 if report.changes is None else summary.newly_denied,
        "would still be denied": summary.deny - summary.newly_denied,
        "would no longer be denied": summary.newly_allowed,
        "would need approval": summary.ask,
    }
    others = {
        **({} if report.prompts else stopped),  # with prompts, the headline has these
        "would get a warning": summary.warn,
        "would be rewritten": summary.rewritten,
        "cannot be judged for sure": summary.unsure - summary.unseen,
        "went by the command alone, as curt could not look further": summary.unseen,
        "made the hook crash, time out or answer wrongly": summary.hook_failures,
        "had been thrown out by the agent's client, and no policy sees those": summary.rejected,
    }
    shifts = [_shifts(report)] if report.prompts and report.changes is not None else []
    counts = (
        f"{count(number, 'call') if report.prompts else format(number, ',')} {what}."
        for what, number in others.items()
        if number
    )
    return " ".join([*shifts, *counts, *_other_clients(summary)])


def remarks(call: ReplayedCall) -> Iterator[str]:
    """The sentences that follow a verdict's reason."""
    if call.because:
        yield f"This follows from the denial of #{call.because}."
    if call.was != "allow":
        yield _earlier(call)
    if call.rewritten:
        yield f"Rewritten to {command_or_input(call.tool, call.rewritten)}"
    if call.unsure:
        yield uncertainty(call)


def _earlier(item: ReplayedCall | ReplayedStop) -> str:
    return "The verdict is unchanged." if item.was == item.now else f"It was {item.was} before."


def shift_of(item: ReplayedCall | ReplayedStop) -> str:
    """Which of `SHIFTS` the verdict has undergone, or an empty string."""
    if item.was == item.now:
        return ""
    return "loosened" if STRICTNESS[item.now] < STRICTNESS[item.was] else "tightened"


def uncertainty(call: ReplayedCall) -> str:
    return f"Unsure: {call.unsure}."


def groups(report: Replay) -> list[Group]:
    """The report's calls in groups: changed verdicts first, then the strictest and the largest.

    A client's prompts are left to the table of causes, unless they changed.
    """
    found: dict[tuple[str, ...], list[ReplayedCall]] = {}
    for call in sorted(report.calls, key=lambda call: -STRICTNESS[call.now]):
        if report.changes is not None and (kind := shift_of(call)):
            name = f"{kind.capitalize()} from {call.was} to {call.now}"
            by = "" if report.prompts else call.at or ""  # an allow-list has too many rules
            found.setdefault((kind, name, by), []).append(call)
        elif call.now == "ask" and report.prompts:
            pass
        elif call.rule and call.now != "allow":
            found.setdefault((call.now, call.at or call.rule), []).append(call)
        elif call.was != "allow":
            found.setdefault(("allow", "Now allowed"), []).append(call)
        if call.unsure:
            found.setdefault(("unsure", UNSEEN if call.unseen else "Unsure"), []).append(call)
    order = [*SHIFTS, *_VERBS, "allow", "unsure"]
    listed = (Group(kind, name, members) for (kind, name, *_), members in found.items())
    return sorted(
        listed,
        key=lambda group: (
            order.index(group.kind),
            group.name == UNSEEN,
            not group.lifts_a_denial,
            -len(group.calls),
        ),
    )


def _prompts_headline(prompts: PromptTally, summary: ReplaySummary, extent: str) -> str:
    if prompts.was is None:
        return f"{count(prompts.now, 'prompt')} and {count(summary.deny, 'denial')} in {extent}."
    return " ".join(_prompt_differences(prompts, prompts.was, summary))


def _prompt_differences(prompts: PromptTally, was: int, summary: ReplaySummary) -> Iterator[str]:
    if prompts.now < was:
        yield f"{count(was - prompts.now, 'fewer prompt')} (of {was:,})."
    elif prompts.now > was:
        yield f"{count(prompts.now - was, 'more prompt')} (on top of {was:,})."
    else:
        yield f"As many prompts as before ({was:,})."
    if prompts.unasked:
        were = "was" if prompts.unasked == 1 else "were"
        yield f"{count(prompts.unasked, 'call')} that {were} denied would now run unasked."
    if summary.newly_denied:
        yield f"{count(summary.newly_denied, 'call')} would now be denied."


def _other_clients(summary: ReplaySummary) -> Iterator[str]:
    if summary.left_out:
        yield f"Left out: {count(summary.left_out, 'session')} of another client."
    if summary.without_client_rules:
        sessions = count(summary.without_client_rules, "session")
        yield f"Only curt's own rules judged {sessions} of another client."


def stops_headline(stops: Sequence[ReplayedStop]) -> str:
    counts = Counter(stop.now for stop in stops)
    new = sum(stop.is_newly_denied for stop in stops)
    lifted = sum(stop.was == "deny" and stop.now != "deny" for stop in stops)
    others = {
        "would still be denied": counts["deny"] - new,
        "would no longer be denied": lifted,
        "would be reported to the person": counts["ask"] + counts["warn"],
        "cannot be judged for sure": sum(stop.unsure is not None for stop in stops),
    }
    rest = (f"{number:,} {what}." for what, number in others.items() if number)
    return " ".join([f"{count(new, 'stop')} would now be denied.", *rest])


def most_urgent_stops(stops: Sequence[ReplayedStop]) -> list[ReplayedStop]:
    """The few stops to list. Changed verdicts come first, since those need review."""
    return sorted(stops, key=lambda stop: (stop.was == stop.now, -STRICTNESS[stop.now]))[
        :STOPS_LISTED
    ]


def stop_place(stop: ReplayedStop) -> str:
    return f"after #{stop.after}" if stop.after else "before any call"


def stop_remarks(stop: ReplayedStop) -> Iterator[str]:
    if stop.reason:
        yield stop.reason
    if stop.because:
        yield f"This follows from the denial of #{stop.because}."
    if stop.was != "allow":
        yield _earlier(stop)
    if stop.unsure:
        yield f"Unsure: {stop.unsure}."
