"""A session's branch, commit, repository, user and machine, from all the events that tell."""

from collections.abc import Iterable, Sequence

from curt.model.events import Call, Event, Facts


def facts_of(log: Sequence[Event]) -> Facts:
    """The earliest word on each fact. What a fork copied or a subagent saw only fills gaps."""
    told = [event for event in log if isinstance(event, Facts)]
    calls = (e for e in log if isinstance(e, Call) and not e.inherited and not e.subagent)
    names = [event.name for event in told if event.name]
    if (first := next(calls, None)) and first.branch:
        told.append(Facts(first.ts, first.branch))
    told.sort(key=lambda each: (each.inherited, bool(each.subagent), each.ts))
    branch = next((each.branch for each in told if each.branch or each.commit), None)
    return Facts(
        ts=told[0].ts if told else 0,
        branch=branch,
        commit=_first(each.commit for each in told if each.branch == branch),
        repo=_first(each.repo for each in told),
        user=_first(each.user for each in told),
        machine=_first(each.machine for each in told),
        name=names[-1] if names else None,  # a session can be renamed
    )


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)
