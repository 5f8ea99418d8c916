"""The replay's page, which follows the policy's files as they are saved."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from curt.errors import CurtError
from curt.model.events import STRICTNESS, PolicySource
from curt.model.session import Session
from curt.permissions.load import compile_sources, read_for_review
from curt.policy.policy import Policy
from curt.replayer.replay import Replay, ReplayedCall, ReplayedStop, total
from curt.report import chapters, pages, verdicts
from curt.report.chapters import Chapter, ReplayDetails
from curt.report.frame import PageFrame
from curt.viewer.library import Shelf
from curt.viewer.memory import AnalysedSessions, Recent, SessionResults
from curt.viewer.page import Page, PageRequest, Paging, placeholder

_PAGING = Paging("Listed calls", 200)
_HOW_TO = (
    "Start `curt view --rules team.pr`, or `--rules recommended`, to see which calls a policy"
    " would deny. This page then follows the file as you save it."
)

_Sources = tuple[PolicySource, ...]
_Replayed = tuple[Replay, ReplayDetails]  # of one session


class _Policies(NamedTuple):
    """The compiled policies. They are cached by text, since compiling a Python net runs it."""

    new: Policy
    old: Policy | None


class _Row(NamedTuple):
    session: str
    n: int
    is_stop: bool


class ReplayPage:
    """The replay's page. A bad policy is an error at start-up, and later a note on the page."""

    def __init__(self, rules: Sequence[str], against: Sequence[str]) -> None:
        self._names = (rules, against)
        self._compiled = Recent[_Policies]()
        self._results = Recent[SessionResults[_Replayed]]()
        self._reports = Recent[tuple[Replay, list[_Row]]]()
        self._analysed = AnalysedSessions()
        self._last_good = self._load()

    def __call__(self, request: PageRequest) -> Page:
        if not self._names[0]:
            return Page("", partial(pages.notice, "No policy to replay", _HOW_TO))
        mistake, problems = "", []
        try:
            self._last_good = self._load()
            problems = [f"warning: {warning}" for warning in self._last_good.new.warnings]
        except CurtError as error:
            mistake = str(error)
        policies, shelf = self._last_good, request.shelf()
        key = (policies, shelf and shelf.edition)
        if not shelf or (request.would_wait(shelf) and key not in self._reports):
            return placeholder("Replaying")
        if not any(policy and policy.hooks for policy in policies):  # a hook is to be asked anew
            shelf = self._analysed.held_on(shelf)
        work = partial(chapters.replay_in_detail, *policies, False)
        results = self._results.get(policies, partial(SessionResults, request.library, work))
        report, rows = self._reports.get(key, partial(_replay, policies, results, shelf))
        part = _PAGING.asked(request.query, len(rows))

        def draw(frame: PageFrame) -> str:
            shown = _shown(rows[part.rows], results, shelf)
            sessions = [shelf.sessions[id] for id in shown]
            drawn = [*request.library.map(partial(_chapter, policies.new, shown), sessions)]
            places = {id: place for place, id in enumerate(shown)}
            drawn.sort(key=lambda chapter: places[chapter.info.id])
            return pages.replay(report, drawn, frame, mistake)

        cache_key = ([policy and policy.sources for policy in policies], shelf.edition, mistake)
        pager = _PAGING.pager(part, len(rows), "replay", {})
        return Page(cache_key, draw, pager, [*problems, *shelf.problems])

    def _load(self) -> _Policies:
        new, old = (
            tuple(source for name in names for source in read_for_review(name))
            for names in self._names
        )
        return self._compiled.get((new, old), partial(_compile, new, old))


def _compile(new: _Sources, old: _Sources) -> _Policies:
    return _Policies(compile_sources(new), compile_sources(old) if old else None)


def _replay(
    policies: _Policies, results: SessionResults[_Replayed], shelf: Shelf
) -> tuple[Replay, list[_Row]]:
    """The whole replay, and its rows. Changed verdicts come first, then the strictest sessions."""
    sessions = [*shelf.sessions.values()]
    results.add(sessions)
    replayed = filter(None, map(results.of, sessions))
    parts = sorted((part for part, _ in replayed), key=_strictness, reverse=True)
    items: list[ReplayedCall | ReplayedStop] = []
    for part in parts:
        items += [*part.calls, *part.stops]
    if policies.old:
        items.sort(key=lambda item: (*verdicts.SHIFTS, "").index(verdicts.shift_of(item)))
    rows = [_Row(item.session, item.n, isinstance(item, ReplayedStop)) for item in items]
    return total(policies.new, parts, policies.old), rows


def _strictness(part: Replay) -> int:
    decisions = [call.now for call in part.calls] + [stop.now for stop in part.stops]
    return max((STRICTNESS[decision] for decision in decisions), default=0)


def _shown(
    rows: list[_Row], results: SessionResults[_Replayed], shelf: Shelf
) -> dict[str, _Replayed]:
    """By session, its replay with only these rows."""
    wanted = set(rows)
    shown = {}
    for id in dict.fromkeys(row.session for row in rows):
        if replayed := results.of(shelf.sessions[id]):
            part, details = replayed
            calls = [call for call in part.calls if (id, call.n, False) in wanted]
            stops = [stop for stop in part.stops if (id, stop.n, True) in wanted]
            shown[id] = replace(part, calls=calls, stops=stops), details
    return shown


def _chapter(policy: Policy, shown: Mapping[str, _Replayed], session: Session) -> Chapter:
    return chapters.of_replay(policy, *shown[session.id], session)
