"""The shortest allow-list that leaves only a few calls to be asked about."""

from collections import Counter
from collections.abc import Mapping

from curt.replayer.suggest.habits import OPAQUE, Habit

Needs = Mapping[frozenset[Habit], int]


def choose(needs: Needs, budget: int) -> set[Habit]:
    """The entries to keep.

    Start from all that was used, and drop what costs fewest questions while `budget` lasts.
    """
    kept = {entry for need in needs for entry in need if entry.kind != "other" or entry == OPAQUE}
    subdivided = {e.text.partition(" ")[0] for e in kept if e.kind == "run" and " " in e.text}
    allowed = {need: count for need, count in needs.items() if need <= kept}
    budget -= sum(needs.values()) - sum(allowed.values())
    costs: Counter[Habit] = Counter()
    users: dict[Habit, list[frozenset[Habit]]] = {entry: [] for entry in kept}
    for need, count in allowed.items():
        for entry in need:
            costs[entry] += count
            users[entry].append(need)

    def priority(entry: Habit) -> tuple[bool, int, Habit]:
        """The order of dropping. An entry that allows far more than was seen goes first."""
        is_broad = entry == OPAQUE or (entry.kind == "run" and entry.text in subdivided)
        return not (is_broad and costs[entry] <= budget), costs[entry], entry

    while kept and costs[cheapest := min(kept, key=priority)] <= budget:
        kept.remove(cheapest)
        budget -= costs[cheapest]
        for need in users[cheapest]:
            costs.subtract(dict.fromkeys(need, allowed.pop(need, 0)))
    return {entry for entry in kept if not _is_covered(entry, kept)}


def _is_covered(entry: Habit, kept: set[Habit]) -> bool:
    """Whether the entry is a subcommand of a program that is allowed whole."""
    program, _, subcommand = entry.text.partition(" ")
    return entry.kind == "run" and bool(subcommand) and Habit("run", program) in kept
