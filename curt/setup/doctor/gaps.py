"""Calls that an agent's own transcripts hold, and the store does not."""

import os
import time
from collections.abc import Iterator, Mapping

from curt.agents.registry import transcripts_of
from curt.model.events import Call
from curt.model.session import Session
from curt.setup.doctor.findings import SetupFinding, note, ok, problem
from curt.setup.doctor.hooks import InstalledHook
from curt.sources.locate import Found
from curt.sources.merge import additions
from curt.sources.selection import Filter, Selection, read_log
from curt.store.store import Store

_RECENT_SECONDS = 7 * 24 * 3600
_MOST_FILES = 200


def missed_calls(
    hook: InstalledHook, project: str, environment: Mapping[str, str]
) -> Iterator[SetupFinding]:
    adapter = transcripts_of(hook.agent)
    store = Store(hook.store)
    dated = ((path.stat().st_mtime, path) for path in adapter.history(environment) if path.exists())
    recent = [path for when, path in sorted(dated) if when > time.time() - _RECENT_SECONDS]
    keep = Filter(project=None if hook.scope == "user" else project)
    installed = os.path.getmtime(hook.file) * 1000
    missed: dict[str, int] = {}
    earlier = 0
    selection = Selection(recent[-_MOST_FILES:], store, keep, is_lenient=True)
    # With no names, a selection would be the whole store.
    transcripts = selection.sessions(lambda _: None) if recent else []
    for transcript in transcripts:
        stored = read_log(Found(store.log_path(transcript.id), "listed"), lambda _: None)
        new = additions(stored or Session(transcript.header, []), transcript)
        calls = [e for e in new if isinstance(e, Call) and not e.inherited]
        calls = [call for call in calls if adapter.reaches_hooks(call)]
        if late := [call for call in calls if stored or call.ts >= installed]:
            missed[transcript.id] = len(late)
        earlier += len(calls) - len(late)
    if missed:
        where = ", ".join(f"{count:,} in {id[:13]}" for id, count in [*missed.items()][-3:])
        what = f"{hook.agent}: the hook missed {sum(missed.values()):,} recent calls ({where})"
        fix = "run `curt import` to add them, and restart any agent that began before `curt init`"
        yield problem("missed-calls", what, fix)
    else:
        yield ok("missed-calls", f"{hook.agent}: the hook missed no call in the last week")
    if earlier:
        what = f"{hook.agent}: {earlier:,} calls from before the hook are not in the store"
        yield note("missed-calls", what, "run `curt import`")
