"""The SQL tables: their columns, and the rows that one session adds to each."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from curt.analysis.session import AnalysedSession
from curt.auditor import rows


class Table(NamedTuple):
    """One table. Its rows give TIMESTAMP columns in Unix milliseconds, and JSON ones as text."""

    about: str
    declaration: str
    rows: Callable[[AnalysedSession], Iterator[rows.Row]]

    @property
    def columns(self) -> dict[str, str]:
        return dict(column.split() for column in self.declaration.split(","))


TABLES = {
    "sessions": Table(
        "a session",
        """id VARCHAR, agent VARCHAR, project VARCHAR, started TIMESTAMP, ended TIMESTAMP,
        calls INTEGER, path VARCHAR, title VARCHAR, root VARCHAR, home VARCHAR,
        platform VARCHAR, branch VARCHAR, commit VARCHAR, repo VARCHAR, user VARCHAR,
        machine VARCHAR, claude_folder VARCHAR""",
        rows.sessions,
    ),
    "calls": Table(
        "a tool call",
        """session VARCHAR, n INTEGER, id VARCHAR, ts TIMESTAMP, tool VARCHAR, input JSON,
        command VARCHAR, outcome VARCHAR, duration_ms BIGINT, verdict VARCHAR, rule VARCHAR,
        reason VARCHAR, subagent VARCHAR, cwd VARCHAR, exit_code BIGINT, rejected BOOLEAN,
        target VARCHAR, turn INTEGER, prompt VARCHAR, run_ms BIGINT, branch VARCHAR""",
        rows.calls,
    ),
    "commands": Table(
        "a simple command in a shell call",
        """session VARCHAR, n INTEGER, program VARCHAR, argv VARCHAR[], operands VARCHAR[],
        options VARCHAR[], step INTEGER, piped_shell BOOLEAN""",
        rows.commands,
    ),
    "files": Table(
        "a file that a call reads or writes",
        "session VARCHAR, n INTEGER, op VARCHAR, path VARCHAR, deleted BOOLEAN, step INTEGER",
        rows.files,
    ),
    "changes": Table(
        "a file that a call changed, or may have",
        "session VARCHAR, n INTEGER, kind VARCHAR, path VARCHAR, checkout VARCHAR",
        rows.changes,
    ),
    "commits": Table(
        "a commit that a call made",
        """session VARCHAR, n INTEGER, kind VARCHAR, hash VARCHAR, subject VARCHAR,
        branch VARCHAR, checkout VARCHAR""",
        rows.commits,
    ),
    "hosts": Table(
        "a host that a call names as a destination",
        "session VARCHAR, n INTEGER, step INTEGER, host VARCHAR, address VARCHAR",
        rows.hosts,
    ),
    "actions": Table(
        "a step of a call: the call itself, a command, a file or a host",
        """session VARCHAR, n INTEGER, step INTEGER, what VARCHAR, folder VARCHAR, host VARCHAR,
        shown BOOLEAN, effect VARCHAR""",
        rows.actions,
    ),
    "tags": Table(
        "a name that the catalogue gives an action",
        "session VARCHAR, n INTEGER, step INTEGER, tag VARCHAR",
        rows.tags,
    ),
    "objections": Table(
        "a rule of `recommended` that would deny an action, or ask about it",
        "session VARCHAR, n INTEGER, step INTEGER, rule VARCHAR, decision VARCHAR, cause VARCHAR",
        rows.objections,
    ),
    "messages": Table(
        "a prompt or an answer",
        "session VARCHAR, ts TIMESTAMP, role VARCHAR, text VARCHAR, subagent VARCHAR",
        rows.messages,
    ),
    "usage": Table(
        "a request to the model",
        """session VARCHAR, ts TIMESTAMP, model VARCHAR, input_tokens BIGINT,
        output_tokens BIGINT, cache_read_tokens BIGINT, cache_write_tokens BIGINT,
        subagent VARCHAR, cost_usd DOUBLE, speed VARCHAR""",
        rows.usage,
    ),
    "secrets": Table(
        "a redacted secret in a call or a message",
        """session VARCHAR, n INTEGER, ts TIMESTAMP, place VARCHAR, kind VARCHAR, mark VARCHAR,
        context VARCHAR, doubt VARCHAR""",
        rows.secrets,
    ),
    "outputs": Table(
        "a call that has a result", "session VARCHAR, n INTEGER, text VARCHAR", rows.outputs
    ),
}

# Outputs are most of a log's bytes, and few queries want them.
CACHED = [name for name in TABLES if name != "outputs"]
