"""Pair the calls of two sessions.

Each call is first reduced to what counts as a difference. Calls are then aligned agent by agent,
since subagents interleave in any order.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

from msgspec import Struct

from curt.differ.align import Item, Likeness, align
from curt.model import events
from curt.model.calls import Edit, OnOneFile, Patch, Read, Write
from curt.model.profiles import as_equivalent, tool_named
from curt.model.session import Session
from curt.model.timeline import RecordedCall
from curt.support.codec import Json, canonical_json, list_of, text_of

PROJECT = "$PROJECT"


class ComparedCall(Struct):
    """A call, reduced to what counts as a difference."""

    call: RecordedCall
    target: str
    facts: Json  # what is compared
    item: Item  # what it is aligned by


def comparable(session: Session, outputs: bool) -> list[ComparedCall]:
    normalise = cache(normaliser(session))  # folders and paths recur
    batches = _batches(session)
    return [_reduce(call, normalise, batches[call.id], outputs) for call in session.calls]


def _reduce(
    call: RecordedCall, normalise: Callable[[str], str], batch: int, outputs: bool
) -> ComparedCall:
    tool, fields = _comparable_request(call, call.input)
    facts = {
        "tool": tool,
        "input": _map_text(fields, normalise),
        "outcome": call.outcome,
        "verdict": call.verdict.action if call.verdict else "allow",
    }
    if call.result and call.result.input is not None:
        facts["ran_as"] = _map_text(_comparable_request(call, call.result.input)[1], normalise)
    if call.command is not None and (cwd := normalise(call.event.cwd)) not in ("", PROJECT):
        facts["cwd"] = cwd  # the same command does something else there
    if outputs:
        facts["output"] = normalise(call.output)
    target = normalise(call.target_in(lambda path: normalise(path).removeprefix(f"{PROJECT}/")))
    request = tool, canonical_json(facts["input"])
    keys = canonical_json(facts), request, (tool, target)
    return ComparedCall(call, target, facts, Item(keys, batch))


def _comparable_request(call: RecordedCall, fields: Json | None) -> tuple[str, Json | None]:
    """The tool and input as any agent would give them. Some keep a file's path relative."""
    tool, fields = as_equivalent(call.tool, fields)
    name = tool_named(tool, fields).main
    if fields and isinstance(call.decoded, Read | Write | Edit) and call.event.cwd.startswith("/"):
        path = text_of(fields.get(name))
        if path and not path.startswith(("/", "~")):
            fields = fields | {name: posixpath.normpath(f"{call.event.cwd}/{path}")}
    return tool, fields


def _batches(session: Session) -> dict[str, int]:
    """A number for each call, shared by calls that one agent asked for or ran at once."""
    turns = {
        text_of(call): number
        for number, event in enumerate(session.events)
        if isinstance(event, events.Note) and event.name == events.BATCH
        for call in list_of(event.data.get("calls"))
    }
    will_end = {call.id for call in session.calls if call.result}
    batches: dict[str, int] = {}
    running: dict[str | None, set[str]] = {}
    latest: dict[str | None, str] = {}
    for event in session.timeline:  # the raw events will do, and numbering them all takes time
        if isinstance(event, events.Result):
            will_end.discard(event.call)
            running.get(event.subagent, set()).discard(event.call)
        elif isinstance(event, events.Call) and event.id not in batches:
            overlapping = running.setdefault(event.subagent, set())
            before = latest.get(event.subagent, "")
            is_same_turn = before in turns and turns[before] == turns.get(event.id)
            batches[event.id] = batches[before] if overlapping or is_same_turn else len(batches)
            latest[event.subagent] = event.id
            if event.id in will_end:
                overlapping.add(event.id)
    return batches


def normaliser(session: Session) -> Callable[[str], str]:
    """A function that replaces the project's path, the home folder and generated ids in a text."""
    ids: list[object] = [session.id]
    for call in session.calls:
        detail = call.result.detail if call.result else {}
        ids += [call.subagent, *(value for name, value in detail.items() if name.endswith("Id"))]
    replacements = {id: "$ID" for id in ids if isinstance(id, str) and len(id) >= 6}
    if len(project := session.project.rstrip("/\\")) > 1:
        # Claude Code names a project's scratch folders after its path.
        spellings = (project, project.replace("\\", "/"), re.sub(r"[^A-Za-z0-9]", "-", project))
        replacements |= dict.fromkeys(spellings, PROJECT)
    if len(home := session.header.home.rstrip("/\\")) > 1:
        replacements.setdefault(home, "~")
    if not replacements:
        return lambda text: text
    longest_first = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    pattern = re.compile(rf"(?:{longest_first})(?![\w-])")

    def replace(match: re.Match[str]) -> str:
        before = match.string[match.start() - 1 : match.start()]
        return match[0] if before.isalnum() else replacements[match[0]]

    return partial(pattern.sub, replace)


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


Thread = list[ComparedCall]  # calls in the order in which they were made
CallPair = tuple[ComparedCall | None, ComparedCall | None]  # None on the side that lacks it

_ALIKE = 0.5  # the share of their text that two targets must have in common, in whole words
_LONGEST = 4000  # only the start of a longer target is compared
_PREAMBLE = re.compile(r"(?:cd \S+ *(?:&&|;|\n)\s*|\w+=\S* +)*")
_SUBCOMMAND = re.compile(r"[a-z][a-z-]*")
_OPERATOR = re.compile(r"[|;&\n]")


def pair_calls(a: Thread, b: Thread) -> list[CallPair]:
    """Pair every call, in the order of `a`. One that only `b` has goes before b's next pair."""
    partners: dict[int, ComparedCall] = {}  # by the number of the call in `a`
    for ours, theirs in _pair_threads(a, b):
        our_items = [compared.item for compared in ours]
        their_items = [compared.item for compared in theirs]
        found = align(our_items, their_items, _likeness(ours, theirs))
        partners |= {ours[i].call.n: theirs[j] for i, j in found.items()}
    paired = {compared.call.n for compared in partners.values()}
    added_before: dict[int, list[CallPair]] = {}  # by the number of the next paired call in `b`
    added: list[CallPair] = []
    for compared in b:
        if compared.call.n in paired:
            added_before[compared.call.n] = added
            added = []
        else:
            added.append((None, compared))
    pairs: list[CallPair] = []
    for compared in a:
        if partner := partners.get(compared.call.n):
            pairs += added_before[partner.call.n]
        pairs.append((compared, partner))
    return pairs + added


def _pair_threads(a: Thread, b: Thread) -> Iterator[tuple[Thread, Thread]]:
    """The two main agents, then the subagents that have most in common."""
    ours = _by_agent(a)
    theirs = _by_agent(b)
    yield ours.pop(None, []), theirs.pop(None, [])
    keys_a = {agent: _keys(thread) for agent, thread in ours.items()}
    keys_b = {agent: _keys(thread) for agent, thread in theirs.items()}
    similarity = {
        (x, y): (keys_a[x] & keys_b[y]).total() / (keys_a[x] | keys_b[y]).total()
        for x, y in product(ours, theirs)
    }
    for x, y in sorted(similarity, key=lambda pair: -similarity[pair]):
        if x in ours and y in theirs:
            yield ours.pop(x), theirs.pop(y)


def _by_agent(calls: Thread) -> dict[str | None, Thread]:
    threads: dict[str | None, Thread] = {}
    for compared in calls:
        threads.setdefault(compared.call.subagent, []).append(compared)
    return threads


def _keys(thread: Thread) -> Counter[int]:
    return Counter(hash(key) for compared in thread for key in compared.item.keys)


class _Shape(NamedTuple):
    """What the score looks at in a call's target."""

    words: frozenset[str]
    size: int  # the total length of those words
    start: Sequence[str] = ()  # of a command: its first words
    is_simple: bool = False  # one command, and no list or pipeline


def _likeness(a: Sequence[ComparedCall], b: Sequence[ComparedCall]) -> Likeness:
    """A score for whether two calls with different targets are versions of one call.

    A file tool's calls score 0: they are alike only on the same file, and those are paired already.
    """
    ours = cache(lambda i: _shape(a[i]))
    theirs = cache(lambda j: _shape(b[j]))
    tools_a = [compared.facts["tool"] for compared in a]
    tools_b = [compared.facts["tool"] for compared in b]
    is_on_file = [isinstance(compared.call.decoded, OnOneFile) for compared in a]

    def score(i: int, j: int) -> float:
        if tools_a[i] != tools_b[j] or is_on_file[i]:
            return 0
        return _score(ours(i), theirs(j))

    return score


def _shape(compared: ComparedCall) -> _Shape:
    text = compared.target[:_LONGEST]
    if compared.call.command is None:
        is_patch = isinstance(compared.call.decoded, Patch)
        words = text.split(", ") if is_patch else re.findall(r"\w+", text)
        return _Shape(frozenset(words), sum(map(len, set(words))))
    text = _PREAMBLE.sub("", text, count=1)
    words = text.split()
    return _Shape(
        frozenset(words), sum(map(len, set(words))), words[:3], not _OPERATOR.search(text)
    )


def _score(one: _Shape, other: _Shape) -> float:
    if one.start and other.start and not _may_run_the_same(one.start, other.start):
        return 0
    shared = 2 * sum(map(len, one.words & other.words)) / (one.size + other.size or 1)
    if shared >= _ALIKE:
        return shared
    # `git commit -m ...` is the same step whatever its message, and `pytest` whatever is added.
    shorter, longer = sorted((one.start[:2], other.start[:2]), key=len)
    is_same_step = one.is_simple and other.is_simple and shorter == longer[: len(shorter)]
    return shared if is_same_step and (len(shorter) < 2 or _has_subcommand(shorter)) else 0


def _may_run_the_same(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether two commands may run the same program, as `uv run pytest` and `pytest` do."""
    if one[0] != other[0]:
        return one[0] in other or other[0] in one
    # `git add` is not a version of `git diff`.
    if one[0] == "git" and _has_subcommand(one) and _has_subcommand(other):
        return one[1] == other[1]
    return True


def _has_subcommand(start: Sequence[str]) -> bool:
    return len(start) > 1 and _SUBCOMMAND.fullmatch(start[1]) is not None
