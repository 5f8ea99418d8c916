"""Rules on hosts that do not mean what they seem to: a host is not its command."""

from collections.abc import Iterator

from curt.errors import PolicyError
from curt.policy.pr.file import PrRules
from curt.policy.pr.syntax import HostMap, NameMap, Restrict, fits


def host_traps(file: PrRules) -> Iterator[PolicyError]:
    host_maps = [each for each in file.maps if isinstance(each, HostMap)]
    hiding = next((each for each in file.maps if each.given == "host"), None)
    if hiding and host_maps and hiding not in host_maps:
        message = "this map hides the built-in name `host`"
        yield hiding.line.error(hiding.name, message, "give it another name")
    on_hosts = {each.given for each in host_maps} | (set() if hiding else {"host"})
    on_either = {each.given for each in file.maps if isinstance(each, NameMap)}
    only_on_hosts = on_hosts - {each.given for each in file.maps if each not in host_maps}
    for rule in file.statements.values():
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
