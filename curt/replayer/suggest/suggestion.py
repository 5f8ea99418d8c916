"""`curt suggest`: a least-privilege policy drafted from history, and tried on that history."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from curt.analysis.saved import SavedActions, saved_actions
from curt.analysis.session import AnalysedSession
from curt.model.events import PolicySource
from curt.model.session import Session
from curt.policy.load import compile_enforceable, load_built_in, with_includes_read
from curt.policy.policy import Policy
from curt.replayer.replay import Replay, ReplaySummary, replay_one, total
from curt.replayer.rerun import Rerun
from curt.replayer.suggest import draft
from curt.replayer.suggest.draft import Candidate
from curt.replayer.suggest.habits import Habits, choose_allow_list, habits_of
from curt.sources.selection import Report, Selection
from curt.support.workers import Done, Workers

MOST_ASKED = 0.02


class Suggestion(Struct):
    """A drafted policy."""

    policy: str
    entries: int
    summary: ReplaySummary  # of replaying the history under `policy`
    review: list[str]  # what a person should look at


class _History(NamedTuple):
    """The sessions, which are read several times and interpreted once."""

    selection: Selection
    workers: Workers
    saved: SavedActions

    def map(
        self, stage: str, work: Callable[[AnalysedSession], Done], report: Report = lambda _: None
    ) -> Iterator[Done]:
        return self.selection.map(stage, self.saved.around(work), report, self.workers)


def suggest(selection: Selection, report: Report, workers: Workers) -> Suggestion:
    with saved_actions() as saved:
        return _suggest(_History(selection, workers, saved), report)


def _suggest(history: _History, report: Report) -> Suggestion:
    def replay(stage: str, policy: Policy) -> Replay:
        work = partial(replay_one, policy, None, False)
        return total(policy, history.map(stage, work))

    habits = Habits()
    for more in history.map("Reading", habits_of, report):
        habits.add(more)
    entries = choose_allow_list(habits.needs, int(habits.needs.total() * MOST_ASKED))
    candidates = [*draft.orderings(habits), *draft.bans(habits)]
    held, limits = _never_broken(candidates, history), [*draft.limits(habits)]
    rules = [
        *draft.allow_lists(entries),
        *draft.name_section([*held, *limits]),
        *draft.rule_section("What always held.", held),
        *draft.rule_section("Limits, with room to spare.", limits),
    ]
    summary = replay("Trying the draft", _compile(rules)).summary
    review = [
        *_risks(replay("Looking for risks", load_built_in("recommended"))),
        *draft.risky_entries(entries),
    ]
    text = "\n".join([*_heading(summary, review), *rules]) + "\n"
    return Suggestion(text, len(entries), summary, review)


def _never_broken(candidates: Sequence[Candidate], history: _History) -> list[Candidate]:
    """The candidates that held, each in the first of its forms that no call went against."""
    forms = [form for candidate in candidates for form in candidate.forms]
    work = partial(_broken_rules, _compile([*draft.name_section(candidates), *forms]))
    broken = set[str]().union(*history.map("Trying rules", work))
    held = []
    for candidate in candidates:
        if unbroken := [form for form in candidate.forms if form not in broken]:
            held.append(candidate._replace(forms=(unbroken[0],)))
    return held


def _broken_rules(policy: Policy, session: Session) -> set[str]:
    """The rules that a session went against.

    Every call goes ahead, as it did, so that one rule's denial cannot trip up another.
    """
    assessments = Rerun(session, policy).run(decision="allow").values()
    return {
        objection.rule.text for assessment in assessments for objection in assessment.objections
    }


def _compile(lines: Sequence[str]) -> Policy:
    return compile_enforceable(
        (with_includes_read(PolicySource("draft.pr", "pr", "\n".join(lines))),)
    )


def _risks(found: Replay) -> Iterator[str]:
    """A note for each rule of `recommended` that would have stopped a recorded call."""
    stopped = [call for call in found.calls if call.rule]
    first = {call.rule: call for call in reversed(stopped)}
    for rule, times in Counter(call.rule for call in stopped).items():
        call = first[rule]
        more = f" and {times - 1:,} more" if times > 1 else ""
        example = f"{call.session[:13]} #{call.n} `{call.target[:80]}`{more}"
        yield f"Seen, and `--rules recommended` would {call.now} ({rule}): {example}"


def _heading(summary: ReplaySummary, review: Sequence[str]) -> Iterator[str]:
    yield f"# Drafted by `curt suggest`. Sessions read: {summary.sessions:,}. {outcome(summary)}"
    yield "# It allows what the agent did, which may be more than it should do. Read it first."
    if review:
        yield "#\n# REVIEW"
        yield from (draft.comment(f"- {point}") for point in review)
    yield ""


def outcome(summary: ReplaySummary) -> str:
    asked = f"{summary.ask:,} ({summary.ask / max(summary.calls, 1):.1%})"
    return f"Of {summary.calls:,} calls it denies {summary.deny:,} and asks about {asked}."
