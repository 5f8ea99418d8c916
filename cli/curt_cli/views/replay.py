from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from curt.events import STRICTNESS
from curt.jobs.replay import Replay, ReplayedCall, ReplaySummary, RuleTally
from curt_cli.terminal import Cell, badge, clip, count, line, short_ids, table, wrap

_EXAMPLES = 3
_VERBS = {"deny": "denies", "ask": "asks about", "warn": "warns of"}


def draw_replay(report: Replay, all_calls: bool) -> Iterator[Text]:
    yield from _headline(report.summary)
    if report.summary.sessions > 1 and not all_calls:
        yield from _by_rule(report.calls)
    else:
        yield from _one_by_one(report.calls, name_sessions=report.summary.sessions > 1)
    if report.rules:
        yield Text()
        yield from _tallies(report.rules)


def _headline(summary: ReplaySummary) -> Iterator[Text]:
    calls = count(summary.calls, "call")
    where = f" in {count(summary.sessions, 'session')}" if summary.sessions != 1 else ""
    style = "bold red" if summary.newly_denied else "bold green"
    yield Text(f"{summary.newly_denied:,} of {calls}{where} would now be denied.", style)
    others = {
        "would still be denied": summary.deny - summary.newly_denied,
        "would no longer be denied": summary.newly_allowed,
        "would need approval": summary.ask,
        "would get a warning": summary.warn,
        "would be rewritten": summary.rewritten,
        "cannot be judged for sure": summary.unsure,
        "never got past the client, so went unjudged": summary.rejected,
    }
    if sentences := [f"{number:,} {what}." for what, number in others.items() if number]:
        yield from wrap(Text(" ".join(sentences)), 0)


def _one_by_one(calls: Sequence[ReplayedCall], name_sessions: bool) -> Iterator[Text]:
    digits = len(str(max((call.n for call in calls), default=0)))
    indent, session = digits + 12, None
    for call in calls:
        if call.session != session:
            session = call.session
            yield from (Text(), line(session, "cyan")) if name_sessions else (Text(),)
        number = f"#{call.n}".rjust(digits + 3)
        verdict = badge(call.now) + Text(" " * (7 - len(call.now)))
        yield clip(Text.assemble(number, "  ", verdict, _what(call)))
        for detail in _details(call):
            yield from wrap(detail, indent)


def _what(call: ReplayedCall) -> Text:
    return Text.assemble(line(call.tool, "bold"), " ", line(call.target[:500]))


def _details(call: ReplayedCall) -> Iterator[Text]:
    if call.reason:
        yield line(call.reason, "dim")
    if call.because:
        yield Text(f"This follows from the denial of #{call.because}.", "dim")
    if call.was != "allow":
        yield Text.assemble(("It was ", "dim"), badge(call.was), (" before.", "dim"))
    if call.rewritten:
        yield line(f"Rewritten to {call.rewritten.get('command', call.rewritten)}", "dim")
    if call.unsure:
        yield line(f"Unsure: {call.unsure}.", "yellow")


def _by_rule(calls: Sequence[ReplayedCall]) -> Iterator[Text]:
    short = short_ids({call.session for call in calls})
    groups: dict[tuple[str, str], list[ReplayedCall]] = {}
    for call in sorted(calls, key=lambda call: -STRICTNESS[call.now]):
        if call.rule:
            groups.setdefault((call.now, call.at or call.rule), []).append(call)
        elif call.was != "allow":
            groups.setdefault(("allow", "Now allowed"), []).append(call)
        if call.unsure:
            groups.setdefault(("unsure", "Unsure"), []).append(call)
    for (kind, title), members in sorted(
        groups.items(),
        key=lambda item: ([*_VERBS, "allow", "unsure"].index(item[0][0]), -len(item[1])),
    ):
        sessions = count(len({call.session for call in members}), "session")
        extent = f"{count(len(members), 'call')} in {sessions}"
        heading = f"{title} {_VERBS[kind]} {extent}" if kind in _VERBS else f"{title}: {extent}"
        yield from (Text(), line(heading, "bold"))
        if kind in _VERBS:
            yield from wrap(line((members[0].reason or "").removeprefix(f"{title}: "), "dim"), 2)
        yield from _examples(members, short, with_doubt=kind == "unsure")
    if groups:
        yield from (Text(), Text("Replay one session, or add --all, to see every call.", "dim"))


def _examples(
    calls: Sequence[ReplayedCall], short: dict[str, str], with_doubt: bool
) -> Iterator[Text]:
    """The commonest calls of a group, each once."""
    times = Counter((call.tool, call.target) for call in calls)
    first = {(call.tool, call.target): call for call in reversed(calls)}
    rows: list[list[Cell]] = []
    for key, number in times.most_common(_EXAMPLES):
        call = first[key]
        notes = [
            f"{number} times" if number > 1 else "",
            f"follows from #{call.because}" if call.because else "",
            (call.unsure or "") if with_doubt else "",
        ]
        note = line(", ".join(filter(None, notes)), "dim")
        rows.append([line(short[call.session], "cyan"), f"#{call.n}", _what(call), note])
    yield from table([], rows, right={1}, indent=2)
    if rest := len(calls) - sum(number for _, number in times.most_common(_EXAMPLES)):
        yield Text(f"  and {rest:,} more", "dim")


def _tallies(rules: Sequence[RuleTally]) -> Iterator[Text]:
    fields = ["matched", "denied"]
    fields += [name for name in ("asked", "warned") if any(getattr(r, name) for r in rules)]
    rows: list[list[Cell]] = [
        [
            rule.text,
            line(rule.at, "dim"),
            *(f"{getattr(rule, name):,}" for name in fields),
            Text("" if rule.matched else "never matched", "yellow"),
        ]
        for rule in rules
    ]
    headers = ["Rule", "At", *map(str.capitalize, fields), ""]
    return table(headers, rows, right=range(2, 2 + len(fields)))
