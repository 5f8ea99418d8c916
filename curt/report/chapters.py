"""A session's part of a page: as it was recorded, as it was replayed, or around a finding."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from curt.analysis.session import analyse
from curt.auditor.summary import SessionSummary
from curt.model import events
from curt.model.session import Session
from curt.model.summary import SessionInfo, summarise
from curt.model.timeline import RecordedCall, RecordedMessage, RecordedStop
from curt.policy.nets.net import NetRule
from curt.policy.policy import Policy
from curt.replayer.explain import DenyingNets, denying_nets, recorded_policy
from curt.replayer.replay import (
    Replay,
    ReplayedCall,
    ReplayedStop,
    effects_of_changes,
    replay_with_reruns,
)
from curt.replayer.rerun import Judged, Rerun
from curt.report import verdicts
from curt.report.entries import Entry, EntryMaker, edited_paths, place_of_message
from curt.report.nets import figure
from curt.report.search import terms_in
from curt.report.wording import acknowledgements, granted
from curt.store.store import Store

AROUND = 3  # calls on each side of a finding
_ROOM_IN_AN_EXCERPT = 2000
_PROMPTS_A_SESSION = 3
_EMPTY_TAG = re.compile(r"<([\w-]+)>\s*</\1>")  # how a client notes that a command printed nothing


class Chapter(Struct):
    """One session's part of a page."""

    info: SessionInfo
    length: int  # counts all of the session's calls, listed or not
    problems: list[str]
    entries: list[Entry]


class ReplayDetails(Struct):
    """What a page shows of a replay's calls beyond the report, and would be slow to find again."""

    files: dict[int, list[str]] = {}  # that each call edited, unless it runs a script or a task
    nets: DenyingNets = {}
    lifted: set[int] = set()  # the calls that an exception lets through
    call_changes: dict[int, list[str]] = {}  # the changed rules behind each changed verdict
    stop_changes: dict[int, list[str]] = {}


def recorded(
    session: Session, part: range | None = None, with_nets: bool = True, store: Store | None = None
) -> Chapter:
    """The whole session, or the calls with these numbers and what was said after each.

    With a `store`, which only the local viewer gives, it has diffs from the copies.
    """
    session = analyse(session)
    whole = range(len(session.calls) + 1)
    if part is None:
        part = whole
    elif 1 in part:
        part = range(part.stop)  # what was said before any call goes with the first
    maker = EntryMaker.for_calls(session, len(part), store)
    calls = {
        call.n: maker.with_real_diffs(maker.call(call), call)
        for call in session.calls
        if call.n in part
    }
    if with_nets:
        _draw_recorded_nets(session, calls)
    stops = {
        stop.n: maker.stop(stop, verdict.action, [*filter(None, [verdict.reason])])
        for stop in session.stops
        if (verdict := stop.verdict) and stop.after in part
    }
    return _chapter(maker, calls, stops, said_after=part)


def uncut(chapter: Chapter, session: Session, place: str, terms: Sequence[re.Pattern[str]]) -> None:
    """Give their whole texts to the row at `place`, and to those whose cut hides a term."""
    maker = EntryMaker(session, sys.maxsize)
    said = (item for item in session.numbered_timeline if isinstance(item, RecordedMessage))
    messages = {place_of_message(message): message for message in said}
    for entry in chapter.entries:
        entry.is_markdown &= entry.place != place  # a link to a line counts them as written
        if not (terms or entry.place == place) or entry.form == "stop" or not entry.is_cut:
            continue
        if entry.form == "call":
            whole = maker.call(maker.session.calls[entry.n - 1])
        else:
            whole = maker.message(messages[entry.place], sys.maxsize)
        if entry.place == place or any(whole.shows(t) and not entry.shows(t) for t in terms):
            entry.blocks[: len(whole.blocks)] = whole.blocks  # diffs from the copies follow them


def note_alerts(chapter: Chapter, summary: SessionSummary) -> None:
    """Say on each call what the audits found in it, and who has dealt with that."""
    calls = {entry.n: entry for entry in chapter.entries if entry.form == "call"}
    for kind, alerts in (("alert", summary.alerts), ("acknowledged", summary.acknowledged)):
        for alert in alerts:
            if entry := calls.get(alert.n or 0):
                labels = dict.fromkeys(reason.label for reason in alert.reasons)
                entry.marks.append(kind)
                entry.remarks.append(f"Alert: {'; '.join(labels)}.")
                entry.remarks += [f"Acknowledged by {said}" for said in acknowledgements(alert)]


def kinds_in(session: Session) -> dict[str, int]:
    """How many calls there are of each kind that can be told without reading a command."""
    kinds = Counter[str](call.outcome for call in session.calls)
    kinds.update(verdict.action for call in session.calls if (verdict := call.verdict))
    return kinds


def one_call(session: Session, n: int) -> Chapter:
    """A call in full, under its prompt."""
    session = analyse(session)
    maker = EntryMaker(session, sys.maxsize)
    calls = {n: maker.call(session.calls[n - 1])}
    calls[n].is_open = True
    _draw_recorded_nets(session, calls)
    return _chapter(maker, calls, {})


def excerpt(wanted: Mapping[str, Mapping[int, str]], session: Session) -> Chapter | None:
    """The calls around those that are `wanted` of this session, each with the words to show."""
    marks = wanted.get(session.id, {})
    near = {n + step for n in marks for step in range(-AROUND, AROUND + 1)}
    if not near:
        return None
    maker = EntryMaker(session, _ROOM_IN_AN_EXCERPT)
    calls = {call.n: maker.call(call) for call in maker.session.calls if call.n in near}
    chapter = _chapter(maker, calls, {})
    uncut(chapter, maker.session, "", terms_in(" ".join(marks.values())))
    return chapter


def replayed(
    policy: Policy, against: Policy | None, is_whole: bool, session: Session
) -> tuple[Replay, Chapter]:
    """A session's replay and its chapter. With `is_whole`, that has every call and message."""
    session = analyse(session)
    report, details = replay_in_detail(policy, against, is_whole, session)
    listed = _sample(report.calls) if report.prompts and not is_whole else report.calls
    with_messages = is_whole and not report.summary.left_out
    return report, of_replay(policy, replace(report, calls=listed), details, session, with_messages)


def replay_in_detail(
    policy: Policy, against: Policy | None, all_calls: bool, session: Session
) -> tuple[Replay, ReplayDetails]:
    """A session's replay, and the details that its chapter will need.

    An allowed call is listed if an allow rule or an exception is what lets it through.
    """
    report, rerun, old = replay_with_reruns(policy, against, True, session)
    details = ReplayDetails()
    if rerun is None:
        return report, details
    if not all_calls:
        report.calls = [call for call in report.calls if call.is_notable or call.rule]
        report.stops = [stop for stop in report.stops if stop.is_notable]
    calls = [rerun.session.calls[call.n - 1] for call in report.calls]
    details.lifted = {
        call.n for call in calls if call in rerun.matches and rerun.assessments[call].lifted
    }
    if rerun.session.interpreted:  # else the policy needed no actions, and most calls never will
        plain = (call for call in calls if not any(action.source for action in call.actions))
        details.files = {call.n: edited_paths(call) for call in plain}
    if old:
        stops = [rerun.session.stops[stop.n - 1] for stop in report.stops]
        details.call_changes = {call.n: _changes_behind(call, report, old, rerun) for call in calls}
        details.stop_changes = {stop.n: _changes_behind(stop, report, old, rerun) for stop in stops}
    if denials := {call.n: call.rule for call in report.calls if call.now == "deny"}:
        details.nets = denying_nets(rerun, denials)
    return report, details


def _changes_behind(item: Judged, report: Replay, old: Rerun, new: Rerun) -> list[str]:
    assert report.changes is not None
    effects = effects_of_changes(old, new, item)
    return [report.changes[position].rule for position, was, now in effects if was != now]


def of_replay(
    policy: Policy,
    report: Replay,
    details: ReplayDetails,
    session: Session,
    with_messages: bool = False,
) -> Chapter:
    """The report's calls and stops, and the messages between them if `with_messages`."""
    session = analyse(session)
    maker = EntryMaker.for_calls(session, len(session.calls))
    calls = {}
    for call in report.calls:
        as_recorded = session.calls[call.n - 1]
        entry = calls[call.n] = maker.call(as_recorded, details.files.get(call.n))
        entry.decision = call.now
        entry.rule = call.rule
        entry.cause = call.cause if report.prompts and call.now == "ask" else None
        entry.remarks = [*filter(None, [call.reason]), *verdicts.remarks(call)]
        entry.remarks += map(granted, as_recorded.exceptions)
        if call.unsure:
            entry.marks.append("unsure")
        if call.n in details.lifted:
            entry.marks.append("exception")
        if report.changes is not None:
            _mark_shift(entry, call, details.call_changes[call.n])
    _draw_nets(calls, policy, details.nets)
    stops = {}
    for stop in report.stops:
        stops[stop.n] = maker.stop(
            session.stops[stop.n - 1], stop.now, [*verdicts.stop_remarks(stop)]
        )
        stops[stop.n].rule = stop.rule
        if report.changes is not None:
            _mark_shift(stops[stop.n], stop, details.stop_changes[stop.n])
    said_after = range(len(session.calls) + 1) if with_messages else ()
    return _chapter(maker, calls, stops, said_after)


def _mark_shift(entry: Entry, item: ReplayedCall | ReplayedStop, changes: list[str]) -> None:
    if shift := verdicts.shift_of(item):
        entry.marks.append(shift)
        entry.changes = changes
        if changes:
            entry.remarks.append(f"{shift.capitalize()} by the change to {', '.join(changes)}.")


def with_shift(shift: str, chapter: Chapter) -> Chapter:
    """The entries whose verdicts moved that way, under their prompts. With "", all the others."""
    entries: list[Entry] = []
    prompt = None
    for entry in chapter.entries:
        if shift and entry.form == "prompt":  # it may head other verdicts too, elsewhere on a page
            prompt = replace(entry, anchor=f"{shift}-{entry.anchor}")
        elif entry.form == "prompt":
            prompt = entry
        elif shift == next((mark for mark in entry.marks if mark in verdicts.SHIFTS), ""):
            entries += [prompt, entry] if prompt else [entry]
            prompt = None
    return replace(chapter, entries=entries)


def of_changes(kinds: Mapping[int, Mapping[str, str]], session: Session, store: Store) -> Chapter:
    """The calls in `kinds`, which says what each did to which paths, opened on those diffs."""
    maker = EntryMaker.for_calls(session, len(kinds), store)
    calls = {}
    for call in maker.session.calls:
        if call.n not in kinds:
            continue
        entry = calls[call.n] = maker.call(call)
        if kinds[call.n]:
            entry.marks.append("edit")
            entry.notes["edit"] = ", ".join(dict.fromkeys(kinds[call.n].values()))
        if diffs := maker.diffs(call, kinds[call.n]):
            entry.blocks = diffs
            entry.is_open = True
    return _chapter(maker, calls, {})


def _sample(calls: list[ReplayedCall]) -> list[ReplayedCall]:
    """Each denial, now or before, but only a session's first few prompts of each kind."""
    seen = Counter[tuple[str, str]]()
    kept = []
    for call in calls:
        kind = (call.was, call.now)
        seen[kind] += 1
        if "deny" in kind or seen[kind] <= _PROMPTS_A_SESSION:
            kept.append(call)
    return kept


def _draw_recorded_nets(session: Session, calls: Mapping[int, Entry]) -> None:
    denials = {
        call.n: verdict.rule
        for call in session.calls
        if call.n in calls and (verdict := call.verdict) and verdict.action == "deny"
    }
    if denials and (policy := recorded_policy(session)):
        _draw_nets(calls, policy, denying_nets(Rerun(session, policy), denials))


def _draw_nets(calls: Mapping[int, Entry], policy: Policy, nets: DenyingNets) -> None:
    for n, entry in calls.items():
        for position, marking in nets.get(n, ()):
            rule = policy.rules[position]
            assert isinstance(rule, NetRule)
            entry.nets.append(figure(rule, marking))


def _chapter(
    maker: EntryMaker,
    calls: Mapping[int, Entry],
    stops: Mapping[int, Entry],
    said_after: Collection[int] = (),
) -> Chapter:
    """The entries in order of time, each under its prompt.

    Other messages are listed only where they follow a call whose number is in `said_after`.
    """
    session = maker.session
    entries = []
    unlisted_prompt = None
    for item in session.numbered_timeline:
        entry = None
        if isinstance(item, RecordedCall):
            entry = calls.get(item.n)
        elif isinstance(item, RecordedStop):
            entry = stops.get(item.n)
        elif isinstance(item, RecordedMessage) and _has_words(item.event):
            if item.after in said_after:
                entry = maker.message(item)
            if item.is_prompt:
                unlisted_prompt = None if entry else item
        if entry:
            if unlisted_prompt:
                entries.append(maker.message(unlisted_prompt))
                unlisted_prompt = None
            entries.append(entry)
    return Chapter(summarise(session), len(session.calls), session.problems, entries)


def _has_words(message: events.Message) -> bool:
    text = message.text.strip()
    return bool(text) and not (message.role == "system" and _EMPTY_TAG.fullmatch(text))
