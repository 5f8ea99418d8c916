"""`curt show --summary`: what a reviewer wants to know of a session, as one plain value."""

from collections.abc import Iterator

from msgspec import Struct

from curt.auditor.alerts import Alert
from curt.model.events import Outcome
from curt.model.prices import Cost, session_cost
from curt.model.session import Session
from curt.model.summary import SessionInfo, summarise
from curt.results.commits import Commit, commits_of
from curt.results.denials import Denial, denials_in
from curt.results.edits import EditedFile, edited_files
from curt.results.judged import JudgedSession, risk_names
from curt.results.testing import Testing, testing_of


class RiskyCall(Struct):
    """`what` is its first action that the catalogue names `risky`."""

    n: int
    what: str
    kinds: list[str]
    outcome: Outcome


class SessionSummary(Struct):
    """`problems` names what could not be read, and so may be missing from the rest."""

    session: SessionInfo
    duration_ms: int
    prompts: list[str]
    files: list[EditedFile]
    commits: list[Commit]
    tests: Testing
    denials: list[Denial]
    risky: list[RiskyCall]
    alerts: list[Alert]
    tokens_in: int | None
    tokens_out: int | None
    cost_usd: float | None
    unpriced_models: list[str]
    problems: list[str]


def summary_of(session: Session) -> SessionSummary:
    judged = JudgedSession(session)
    tokens_in, tokens_out = session.tokens or (None, None)
    cost = session_cost(session) or Cost(None, [])
    return SessionSummary(
        session=summarise(session),
        duration_ms=session.ended - session.started,
        prompts=_prompts(session),
        files=edited_files(judged),
        commits=commits_of(session),
        tests=testing_of(judged),
        denials=denials_in(judged.calls, judged.site),
        risky=sorted(_risky_calls(judged), key=lambda call: call.outcome == "refused"),
        alerts=_alerts(session),
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        cost_usd=cost.usd,
        unpriced_models=cost.unpriced_models,
        problems=session.problems,
    )


def _alerts(session: Session) -> list[Alert]:
    """Those of `curt audit SESSION`, from the same queries."""
    from curt.auditor import audits, database  # DuckDB is slow to load, and no other page needs it

    chosen = [audit for audit in audits.choose([], []) if audit.level == "alert"]
    with database.connect(session) as connection:
        return audits.run_audits(connection, chosen).alerts


def _prompts(session: Session) -> list[str]:
    own = (each for each in session.messages if not each.subagent and not each.inherited)
    prompts = [each.text for each in own if each.role == "user" and each.text.strip()]
    return prompts or list(filter(None, [session.title]))


def _risky_calls(judged: JudgedSession) -> Iterator[RiskyCall]:
    for call in judged.calls:
        tags = judged.tags(call)
        if steps := [step for step, names in enumerate(tags) if "risky" in names]:
            actions = judged.request(call).actions
            first = actions[steps[0]]
            doer = actions[first.by] if first.kind != "command" and first.by else first
            target = f"{call.tool} {call.target_in(judged.site.shorten)}"
            what = str(doer) if doer.kind == "command" else target
            kinds = risk_names() & {name for step in steps for name in tags[step]}
            yield RiskyCall(call.n, what, sorted(kinds), call.outcome)
