"""The places where a `.rules` file does not mean what it seems to say."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from curt.model.profiles import ALIASES, DEFAULT, SHELL, TOOLS
from curt.policy.nets.net import NetRule

if TYPE_CHECKING:
    from curt.policy.petriflow.parse import ToolMap


def traps(rules: Sequence[NetRule], maps: Sequence["ToolMap"]) -> Iterator[tuple[str, str]]:
    """Each trap in a file, as its `file:line` and a description."""
    for rule in rules:
        yield from ((rule.at, text) for text in _rule_traps(rule))
    for position, tool_map in enumerate(maps):
        yield from ((tool_map.at, text) for text in _pattern_traps(tool_map))
        yield from (
            (tool_map.at, text) for text in _shadowing_traps(tool_map, maps[:position], rules)
        )


def _rule_traps(rule: NetRule) -> Iterator[str]:
    match rule.text.split():
        case ["require", "human-approval", _, tool]:
            yield f"nobody can approve in a .rules file, so `{tool}` is always denied"
        case ["require", first, _, then] if first == then:
            yield f"`{first}` is its own prerequisite, so this rule never denies it"
        case ["require", first, _, then]:
            yield (
                f"once `{first}` has succeeded, a second `{first}` is denied until `{then}` runs;"
                f" and a `{then}` that fails cannot be retried"
            )
        case ["limit", tool, _, number, _, refill]:
            if not re.fullmatch(r"\+?[0-9]+", number):
                yield f"`{number}` is read as {rule.net.initial['budget']}"
            if (
                refill.lower().rstrip("s") in ("second", "minute", "hour", "day", "turn", "session")
                and refill != "session"
            ):
                yield f"`{refill}` is taken for the name of a tool, so the budget never comes back"
            elif refill != "session":
                yield (
                    f"`{refill}` is denied while no `{tool}` has been spent,"
                    f" and gives back only one `{tool}`, not the whole budget"
                )
    for tool in rule.net.gated:
        if re.search(r"[*,|\"']", tool):
            yield f"`{tool}` is one literal name: there are no wildcards, lists or quotes"
        if tool in DEFAULT.renamed:
            client, name = DEFAULT.title, ALIASES[tool]
            yield f"{client} now calls this tool `{name}`, so `{tool}` never matches"
        if "." in tool and (base := tool.partition(".")[0]) in rule.net.gated:
            yield f"in this rule a `{base}` call that has an action no longer counts as `{base}`"


def _pattern_traps(tool_map: "ToolMap") -> Iterator[str]:
    pattern = tool_map.pattern
    if len(pattern) > 1 and pattern[0] == pattern[-1] == "/":
        if escape := re.search(r"\\[AZz]", pattern):
            yield f"in a JavaScript regex `{escape[0]}` is just a letter: use ^ or $"
    elif re.fullmatch(r"/.+/[a-z]{1,3}", pattern):
        yield f"regexes take no flags here, so `{pattern}` is searched for as literal text"
    elif not re.fullmatch(r"\w(.*\w)?", pattern, re.ASCII):
        yield (
            f"`{pattern}` matches only with a letter or digit right beside its punctuation,"
            " so not after a space or a slash"
        )
    if (tool_map.tool, tool_map.field) == (SHELL, TOOLS[SHELL].main):
        yield (
            "this matches the command line's raw text: it also fires on a mention, as in `echo`,"
            " and misses other spellings, such as `-fr` for `-rf`"
        )


def _shadowing_traps(
    tool_map: "ToolMap", earlier: Sequence["ToolMap"], rules: Sequence[NetRule]
) -> Iterator[str]:
    """Traps that arise because a call gets only one name: that of the first map to match."""
    rivals = [
        rival for rival in earlier if rival.tool == tool_map.tool and rival.name != tool_map.name
    ]
    if rivals:
        yield (
            f"only the first map that matches counts, so a call that is also `{rivals[0].name}`"
            f" ({rivals[0].at}), as in `a && b`, is not `{tool_map.name}`"
        )
    if bypassed := [rule.at for rule in rules if tool_map.tool in rule.net.gated]:
        yield (
            f"a call that this maps is no longer `{tool_map.tool}`,"
            f" so it slips past {', '.join(bypassed)}"
        )
