"""The history of a file or of a commit, from the SQL tables, as plain values."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache, partial
from posixpath import basename
from typing import Any

from msgspec import Struct

from curt.analysis.changes import is_glob
from curt.analysis.commits import is_same_hash
from curt.analysis.saved import SavedActions
from curt.analysis.session import analyse
from curt.auditor.contents import Contents, FileDiff, diff_in_log
from curt.auditor.sql import Connection, literal, query
from curt.auditor.wanted import FOLDER_KINDS, WantedPath
from curt.errors import CurtError
from curt.model.session import Session
from curt.model.summary import moment
from curt.sources.selection import Filter, Report, Selection
from curt.store.store import Store
from curt.support.workers import Workers

FILE_TABLES = ("sessions", "calls", "changes")
COMMIT_TABLES = (*FILE_TABLES, "commits", "tags")


class HistoryEntry(Struct):
    """A change to a file, a test run or a commit, with its call and the prompt behind that."""

    session: str
    n: int
    ts: datetime | None
    kind: str  # a kind of change, `test`, or `commit`
    path: str | None
    commit: str | None
    subject: str | None
    outcome: str
    tool: str
    target: str
    prompt: str | None
    subagent: str | None
    branch: str | None
    agent: str
    project: str
    repo: str | None
    user: str | None
    checkout: str | None
    log: str
    seen: bool = False  # by the hook, on the disk
    also_by: str | None = None
    exception: str | None = None  # who let the call through a rule, and why
    diff: str | None = None
    no_diff: str | None = None  # why there is none


class FileHistory(Struct):
    entries: list[HistoryEntry] = []
    elsewhere: set[str] = set()  # checkouts with the same path that seem to be other repositories


class ChangedPath(Struct):
    """A file that a project's sessions changed, and how often."""

    path: str  # relative to the project, if it is inside it
    project: str
    changes: int
    sessions: int
    latest: datetime | None
    latest_session: str


# The changes, each with its path from the project's root if it is inside that.
_LOCATED = """
    select changes.*, project as owner,
        starts_with(changes.path, root || '/') is true as is_inside,
        if(is_inside, changes.path[len(root) + 2:], changes.path) as spelling
    from changes join sessions on session = sessions.id
"""
_CHANGED_PATHS = """
    select spelling, owner, count(*), count(distinct session), epoch_ms(max(ts)) as latest,
        first(session order by ts desc nulls last)
    from ({located}) join calls using (session, n)
    where {when}
    group by spelling, owner, is_inside
    order by is_inside desc, bool_and(by_git), latest desc nulls last, spelling, owner
"""
# `found` has the columns session, n, kind, path, checkout, hash, subject, seen and also_by.
_ENTRIES = """
    select session, n, epoch_ms(ts), kind, found.path, hash, subject, outcome, tool, target, prompt,
        subagent, calls.branch, agent, project, repo, sessions.user, checkout, sessions.path,
        seen, also_by, if(verdict = 'allow', reason, null)
    from ({found}) found join calls using (session, n) join sessions on session = sessions.id
    where {when}
    order by ts desc nulls last, session, n desc,
        kind = 'commit' desc, kind = 'test' desc, found.path
"""
_CHANGES = "select *, null as hash, null as subject from {changes} where {where}"
# An amend takes in the commit before it, so that one does not end the stretch.
_LED_TO = """
    with in_session as (
        select *, lead(kind) over (partition by checkout order by n) as next_kind
        from commits where session = {session}
    ), made as (from in_session where hash = {hash} order by n limit 1),
    stretch as (
        select session, n as last, checkout as root, coalesce((
            select max(n) from in_session
            where n < made.n and checkout is not distinct from made.checkout
                and next_kind is distinct from 'amend'
        ), 0) as previous from made
    )
    select session, n, 'commit' as kind, null as path, checkout, hash, subject,
        false as seen, null as also_by
    from made
    union all
    select session, n, kind, path, checkout, null, null, seen, also_by
    from changes join stretch using (session)
    where n > previous and n <= last and starts_with(path || '/', coalesce(root, '') || '/')
    union all
    select distinct session, n, 'test', null, null, null, null, false, null
    from tags join stretch using (session) join calls using (session, n)
    where session = {session} and n > previous and n <= last and tag = 'test'
        and outcome != 'refused'
"""


def file_history(
    connection: Connection, paths: Sequence[WantedPath], keep: Filter, limit: int | None = None
) -> FileHistory:
    """The changes to any of these paths, newest first. `keep` bounds the time of each."""
    history = FileHistory()

    @cache
    def is_wanted(path: str, kind: str, checkout: str | None, repo: str | None) -> bool:
        for wanted in paths:
            root = wanted.root_of(path, kind, checkout, repo)
            if wanted.is_here(path, kind) or (root and wanted.is_ours(root, repo)):
                return True
            if root:
                history.elsewhere.add(root)
        return False

    found = _CHANGES.format(changes="changes", where=_may_match(paths))
    for entry in _entries(connection, found, keep):
        if len(history.entries) == limit:
            break
        if entry.path and is_wanted(entry.path, entry.kind, entry.checkout, entry.repo):
            history.entries.append(entry)
    return history


def changed_paths(connection: Connection, keep: Filter) -> list[ChangedPath]:
    """Every changed file, the latest first. Those outside a project, mostly temporary, are last."""
    rows = query(connection, _CHANGED_PATHS.format(located=_LOCATED, when=_when(keep))).rows
    return [
        ChangedPath(path, project, changes, sessions, moment(latest or 0), session)
        for path, project, changes, sessions, latest, session in rows
    ]


def changes_counted(
    connection: Connection, path: str, project: str, keep: Filter
) -> list[HistoryEntry]:
    """Just the changes that one of the `changed_paths` counts."""
    where = f"spelling = {literal(path)} and owner = {literal(project)}"
    return [*_entries(connection, _CHANGES.format(changes=f"({_LOCATED})", where=where), keep)]


def _may_match(paths: Sequence[WantedPath]) -> str:
    """An SQL condition that cheaply rules out most changes to other paths."""
    spellings = [name for path in paths for name in (*path.absolute, path.from_root)]
    names = {"" if is_glob(name) else basename(name) for name in spellings if name is not None}
    tests = [f"contains(path, {literal(name)})" for name in names]
    return " or ".join([*tests, f"kind in {FOLDER_KINDS}", "regexp_matches(path, '[*?]')"])


def commit_history(connection: Connection, hash: str) -> list[HistoryEntry]:
    """The call that made a commit, then the edits and test runs since the commit before it."""
    given = literal(hash.lower())
    made = connection.execute(
        f"""select distinct session, hash from commits
        where starts_with(hash, {given}) or starts_with({given}, hash) order by all"""
    ).fetchall()
    hashes = sorted({found for _, found in made}, key=lambda found: (len(found), found))
    if not all(is_same_hash(found, hashes[-1]) for found in hashes):
        raise CurtError(f"more than one commit begins with {hash}", f"they are {', '.join(hashes)}")
    queries = (_LED_TO.format(session=literal(id), hash=literal(found)) for id, found in made)
    entries = (entry for query in queries for entry in _entries(connection, query, Filter()))
    return sorted(entries, key=lambda entry: entry.kind != "commit")


def _when(keep: Filter) -> str:
    bounds = {">=": keep.since, "<": keep.until}
    tests = [f"epoch_ms(ts) {sign} {ms}" for sign, ms in bounds.items() if ms is not None]
    return " and ".join(tests) or "true"


def _entries(connection: Connection, found: str, keep: Filter) -> Iterator[HistoryEntry]:
    cursor = connection.execute(_ENTRIES.format(found=found, when=_when(keep)))
    rows: list[Any]
    while rows := cursor.fetchmany(1000):
        for session, n, ts, *rest in rows:
            yield HistoryEntry(session, n, moment(ts or 0), *rest)


def add_diffs(
    entries: Sequence[HistoryEntry],
    store: Store,
    report: Report,
    workers: Workers,
    saved: SavedActions | None = None,
    *,
    from_copies: bool = False,
) -> None:
    """Fill in each `diff`. The tables do not hold them, so this reads the entries' logs.

    `from_copies` reads the store's copies and git too, which is for the terminal alone.
    """
    wanted: dict[str, set[tuple[int, str]]] = {}
    for entry in entries:
        if entry.path:
            wanted.setdefault(entry.log, set()).add((entry.n, entry.path))
    if not wanted:
        return
    diffs: dict[tuple[str, int, str], FileDiff] = {}
    diffs_of = partial(_diffs, wanted, store if from_copies else None)
    work = saved.around(diffs_of) if saved else diffs_of
    for found in Selection([*wanted], store).map("Reading", work, report, workers):
        diffs.update(found)
    for entry in entries:
        key = entry.session, entry.n, entry.path or ""
        entry.diff, entry.no_diff = diffs.get(key, FileDiff(None))


def _diffs(
    wanted: Mapping[str, set[tuple[int, str]]], store: Store | None, session: Session
) -> dict[tuple[str, int, str], FileDiff]:
    session = analyse(session)
    changes = wanted[session.path]
    numbers = {n for n, _ in changes}
    diff = Contents(session, store).diff if store else diff_in_log
    return {
        (session.id, call.n, file.path): diff(file)
        for call in session.own_calls
        if call.n in numbers
        for file in call.changed_files
        if (call.n, file.path) in changes
    }
