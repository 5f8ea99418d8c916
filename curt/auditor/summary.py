"""`curt show --summary`: what a reviewer wants to know of a session, as one plain value."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from curt.actions.action import as_written
from curt.analysis.call import recommended
from curt.analysis.commits import Commit, commits_of
from curt.analysis.kept import KeptFiles, kept_files
from curt.analysis.session import AnalysedSession, Denial, analyse, denials_in
from curt.analysis.testing import Testing, testing_of
from curt.auditor.alerts import Alert
from curt.auditor.weakened import Weakening, weakenings
from curt.model.events import Outcome
from curt.model.prices import Cost, session_cost
from curt.model.session import Session
from curt.model.summary import SessionInfo, summarise
from curt.store.acknowledgements import Acknowledgements
from curt.store.copies import Copies
from curt.store.store import Store


class EditedFile(Struct):
    """A file that the session edited. A path that is computed is given as it was written."""

    path: str
    op: Literal["write", "delete"]  # the last thing done to it
    calls: list[int]
    outside: bool  # of the project and its worktrees
    created: bool = False  # the hook saw it appear, and it was not there before the session
    by_git: bool = False  # only checkouts, merges and the like changed it
    also_by: Literal["call", "person"] | None = None  # who else could have made a change


class RiskyCall(Struct):
    """A call with an action that the catalogue tags `risky`."""

    n: int
    what: str  # the first such action
    kinds: list[str]
    outcome: Outcome


class GrantedException(Struct):
    """A person's yes to a denied call."""

    n: int
    user: str
    rules: list[str]
    reason: str


class SessionSummary(Struct):
    """What a session was asked, what it did, and what it cost."""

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
    problems: list[str]  # what could not be read, and so may be missing from the rest
    kept: KeptFiles | None = None
    weakened: list[Weakening] = []
    acknowledged: list[Alert] = []  # these are not in `alerts`
    exceptions: list[GrantedException] = []
    last_reply: str | None = None  # of the main agent


def summary_of(
    session: Session, store: Store | None = None, acks: Acknowledgements | None = None
) -> SessionSummary:
    """With a `store`, copies that have expired there count as left out."""
    from curt.auditor.audits import audit_session  # DuckDB is slow to load

    session = analyse(session)
    audit = audit_session(session, acks.read() if acks else None)
    tokens_in, tokens_out = session.tokens or (None, None)
    cost = session_cost(session) or Cost(None, [])
    return SessionSummary(
        session=summarise(session),
        duration_ms=session.ended - session.started,
        prompts=_said_by("user", session) or [*filter(None, [session.title])],
        files=_edited_files(session),
        commits=commits_of(session),
        tests=testing_of(session),
        weakened=weakenings(session),
        denials=denials_in(session.own_calls, session.site),
        risky=sorted(_risky_calls(session), key=lambda call: call.outcome == "refused"),
        alerts=audit.alerts,
        acknowledged=audit.acknowledged,
        tokens_in=tokens_in,
        tokens_out=tokens_out,
        cost_usd=cost.usd,
        unpriced_models=cost.unpriced_models,
        problems=session.problems,
        kept=kept_files(session, Copies(store) if store else None),
        exceptions=[
            GrantedException(call.n, granted.user, granted.rules, granted.reason)
            for call in session.own_calls
            for granted in call.exceptions
        ],
        last_reply=next(reversed(_said_by("assistant", session)), None),
    )


def _edited_files(session: AnalysedSession) -> list[EditedFile]:
    """The edited files: the project's first, git's last, and otherwise the most changed first."""
    files: dict[str, EditedFile] = {}
    for call in session.own_calls:
        for edit in call.edits:
            if edit.supplier:
                continue
            path, seen = edit.label(session.site), edit.seen
            if path not in files:
                files[path] = EditedFile(path, edit.op, [], edit.is_outside(session.site))
                files[path].created = bool(seen and not seen.before)
                files[path].by_git = True
            file = files[path]
            file.op = edit.op
            file.by_git &= edit.is_by_git
            file.also_by = file.also_by or (seen.also_by if seen else None)
            if call.n not in file.calls[-1:]:
                file.calls.append(call.n)
    return sorted(
        files.values(), key=lambda file: (file.by_git, file.outside, -len(file.calls), file.path)
    )


def _said_by(role: str, session: Session) -> list[str]:
    """One side of the talk between the person and the main agent."""
    own = (message for message in session.messages if not (message.subagent or message.inherited))
    return [message.text for message in own if message.role == role and message.text.strip()]


def _risky_calls(session: AnalysedSession) -> Iterator[RiskyCall]:
    risks = recommended().names_in_rules
    for call in session.own_calls:
        tags = call.tags
        if steps := [step for step, names in enumerate(tags) if "risky" in names]:
            doer = call.doer_of(call.actions[steps[0]])
            target = f"{call.tool} {call.target_in(session.site.shorten)}"
            what = str(as_written(doer, call.actions)) if doer.kind == "command" else target
            kinds = risks & {name for step in steps for name in tags[step]}
            yield RiskyCall(call.n, what, sorted(kinds), call.outcome)
