"""The places where a `.pr` file does not mean what it seems to say."""

from collections.abc import Iterator, Sequence

from curt.errors import PolicyError
from curt.policy.pr.syntax import HostMap, Limit, Map, NameMap, Restrict, RuleStatement, fits


def traps_in(maps: Sequence[Map], rules: Sequence[RuleStatement]) -> Iterator[PolicyError]:
    for rule in rules:
        if isinstance(rule, Limit) and "*" in rule.target.patterns:
            yield rule.line.error(
                rule.target.tokens[rule.target.patterns.index("*")],
                "`*` counts every action, and one call can have many",
                f"to count calls, write `limit call to {rule.count}`",
            )
    yield from _host_traps(maps, rules)


def _host_traps(maps: Sequence[Map], rules: Sequence[RuleStatement]) -> Iterator[PolicyError]:
    """Traps in rules about hosts.

    A host is an action of its own, and has none of its command's names.
    """
    host_maps = [mapping for mapping in maps if isinstance(mapping, HostMap)]
    hiding = next((mapping for mapping in maps if mapping.given == "host"), None)
    if hiding and host_maps and hiding not in host_maps:
        message = "this map hides the built-in name `host`"
        yield hiding.line.error(hiding.name, message, "give it another name")
    on_hosts = {mapping.given for mapping in host_maps} | (set() if hiding else {"host"})
    on_either = {mapping.given for mapping in maps if isinstance(mapping, NameMap)}
    only_on_hosts = on_hosts - {mapping.given for mapping in maps if mapping not in host_maps}
    for rule in rules:
        for token in rule.target.tokens:
            is_glob = token.text != "*" and "*" in token.text
            if is_glob and (missed := sorted(n for n in only_on_hosts if fits(token.text, n))):
                yield rule.line.error(token, "no glob fits a host", f"list `{missed[0]}` by name")
        if not isinstance(rule, Restrict):
            continue
        targets = {*rule.target.patterns}
        for token in rule.unless.tokens:
            if token.text in only_on_hosts and targets.isdisjoint(on_hosts | on_either):
                message = f"`{token.text}` names hosts, and `{rule.target}` never is one"
                yield rule.line.error(token, message, "restrict `host` in a rule of its own")
            elif targets <= only_on_hosts and not any(
                fits(token.text, name) for name in on_hosts | on_either
            ):
                message = f"no host is ever `{token.text}`"
                hint = f"write `map host by {token.text} as NAME` for the hosts of such a command"
                yield rule.line.error(token, message, hint)
