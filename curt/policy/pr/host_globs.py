"""The globs of `map host`, spelt as the hosts of actions are."""

import re

from curt.actions.globs import expand_braces
from curt.actions.hosts import UNKNOWN, normal_host
from curt.errors import LimitError
from curt.policy.tokens import Line, Token

_EXAMPLE = 'write "example.com", or "*.example.com" for its subdomains'


def host_globs(line: Line, tokens: list[Token]) -> tuple[str, ...]:
    return tuple(_normal(glob, line, token) for token in tokens for glob in _expanded(line, token))


def _expanded(line: Line, token: Token) -> list[str]:
    try:
        return expand_braces(token.text) or [""]
    except LimitError as error:
        raise line.error(token, error.message) from None


def _normal(glob: str, line: Line, token: Token) -> str:
    if glob.startswith("."):
        raise line.error(token, "no host starts with a dot", f'write "*{glob}"')
    if (host := normal_host(glob)) != UNKNOWN:
        return host
    if re.fullmatch(r"[\w.*?\[\]!-]+|(?=.*:.*:)[\da-fA-F:*?]+", glob):
        return glob.lower().removesuffix(".")
    if re.fullmatch(r"[\d.]+/\d+", glob):
        raise line.error(token, "a host is matched as text, not by network", 'write "10.0.0.*"')
    if re.search(r"[,\s]", glob):
        raise line.error(token, "this is more than one host", 'write "a.example", "b.example"')
    if inside := re.fullmatch(r"(?:[\w*+]+://)?(?:[^/@]*@)?([\w.*-]+)(?:[:/].*)?", glob):
        message = "a host has no scheme, user, port or path"
        raise line.error(token, message, f'write "{inside[1]}"')
    raise line.error(token, "this is not a host", _EXAMPLE)
