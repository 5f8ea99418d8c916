"""The `map` statement: what it matches, its conditions, and the name that it gives."""

import re

from curt.actions.action import FILE_NAMES
from curt.actions.globs import expand_braces
from curt.errors import LimitError
from curt.policy.pr.commands import ANY_OPERANDS
from curt.policy.pr.pieces import (
    read_name,
    read_pattern,
    read_quoted_list,
    read_regex,
    read_selector,
    read_tool_and_field,
)
from curt.policy.pr.syntax import (
    Condition,
    FieldMap,
    HostMap,
    Map,
    NameMap,
    PathMap,
    RunMap,
    Selector,
)
from curt.policy.tokens import Line, Token

_FORMS: dict[type[Map], str] = {
    FieldMap: 'write `map Tool.field PATTERN as NAME`; PATTERN is a word, "text" or /regex/',
    RunMap: 'write `map run "WORDS" [except "WORDS"] as NAME`',
    PathMap: 'write `map read|write|delete "GLOB" [except "GLOB"] as NAME`',
    HostMap: 'write `map host "GLOB" [except "GLOB"] as NAME`',
    NameMap: "write `map A, B [with|except|by|from C] as NAME`",
}
_ANY_FORM = (
    'write `map run "git push" as NAME` for a command, `map read|write|delete|host "GLOB" as NAME`,'
    " or `map Tool.field PATTERN as NAME`"
)
_ON_NAMES = ("with", "except", "by", "from")
_ON_TEXT = ("matching", "sql")
_CLAUSES = "|".join(["as", *_ON_NAMES, *_ON_TEXT])
_NAMES_FOLLOW = rf"[\w*:@/-]+(\s*,|\s+({_CLAUSES})\s)"
_OPERATORS = {"|", "||", "&&", ";", ">", "<", ">>"}

_HOST_EXAMPLE = 'write "example.com", or "*.example.com" for its subdomains'


def parse_map(line: Line) -> Map:
    mapping = _read_subject(line)
    form = _FORMS[type(mapping)]
    while (keyword := line.peek().text) in _ON_NAMES or keyword in _ON_TEXT:
        line.accept(keyword)
        mapping.conditions.append(_read_condition(line, keyword, form))
    line.expect("as", form)
    mapping.name = read_name(line, form)
    if "*" in mapping.name.text:
        raise line.error(mapping.name, "a map gives one name, so it cannot be a glob", form)
    line.finish(form)
    if mapping.conditions:
        mapping.shown = ""  # its pattern alone would mislead
    return mapping


def _read_subject(line: Line) -> Map:
    """Read what a map matches, up to its conditions. That decides the kind of map."""
    if line.sees(_NAMES_FOLLOW):
        return NameMap(line, shown="", names=_read_names(line, _FORMS[NameMap]))
    if line.accept("run"):
        patterns, exceptions = _read_patterns_and_exceptions(line, "a command")
        for words in (*patterns, *exceptions):
            _check_words(line, words)
        return RunMap(
            line, shown=_shown(patterns), patterns=_texts(patterns), exceptions=_texts(exceptions)
        )
    if line.accept("host"):
        return _host_map(line)
    is_remote = line.accept("remote")
    if op := next((op for op in FILE_NAMES if line.accept(op)), None):
        globs, exceptions = _read_patterns_and_exceptions(line, "a glob")
        if empty := next((glob for glob in (*globs, *exceptions) if not glob.text), None):
            raise line.error(empty, "this glob is empty", _FORMS[PathMap])
        return PathMap(
            line,
            shown=_shown(globs),
            op=op,
            globs=_texts(globs),
            exceptions=_texts(exceptions),
            is_remote=is_remote,
        )
    if is_remote:
        raise line.error(line.peek(), "expected `read`, `write` or `delete`", _FORMS[PathMap])
    tool, field = read_tool_and_field(line, _ANY_FORM)
    regex, shown = read_pattern(line, _FORMS[FieldMap])
    return FieldMap(line, shown=shown, tool=tool, field=field, regex=regex)


def _host_map(line: Line) -> HostMap:
    globs, exceptions = _read_patterns_and_exceptions(line, "a host", _FORMS[HostMap])
    return HostMap(
        line,
        shown=_shown(globs) + (f" except {_shown(exceptions)}" if exceptions else ""),
        globs=_host_globs(line, globs),
        exceptions=_host_globs(line, exceptions),
    )


def _read_condition(line: Line, keyword: str, form: str) -> Condition:
    if keyword in _ON_NAMES:
        return Condition(keyword, names=_read_names(line, form))
    if found := read_regex(line, before=_CLAUSES):
        return Condition(keyword, regex=found[0])
    raise line.error(line.peek(), f"expected a /regex/ after `{keyword}`")


def _read_names(line: Line, form: str) -> Selector:
    names = read_selector(line, form)
    if glob := next((token for token in names.tokens if "*" in token.text), None):
        raise line.error(glob, "a map builds on whole names, not globs", "list them with commas")
    return names


def _read_patterns_and_exceptions(
    line: Line, what: str, hint: str | None = None
) -> tuple[list[Token], list[Token]]:
    """Read the quoted patterns, and those after `except`.

    An `except NAME`, with no quotes, is left for the conditions.
    """
    wanted = read_quoted_list(line, what, hint)
    if line.sees(r"except(?!\s+\w[\w:-]*[\s,])") and line.accept("except"):
        return wanted, read_quoted_list(line, what, hint)
    return wanted, []


def _texts(tokens: list[Token]) -> tuple[str, ...]:
    return tuple([token.text for token in tokens])


def _shown(tokens: list[Token]) -> str:
    return ", ".join([f'"{token.text}"' for token in tokens])


def _check_words(line: Line, words: Token) -> None:
    """Raise if the pattern of a `map run` could never fit a command."""
    split = words.text.split()
    if not split or split[0].startswith("-") or split[0] == ANY_OPERANDS:
        raise line.error(words, "a command starts with its program", "write `*` for any program")
    if not _OPERATORS.isdisjoint(split):
        operator = next(word for word in split if word in _OPERATORS)
        hint = "map each command by itself; `a|b` with no spaces means a or b"
        raise line.error(words, f"a map matches one command, so `{operator}` never occurs", hint)


def _host_globs(line: Line, tokens: list[Token]) -> tuple[str, ...]:
    """The globs of a `map host`, with their braces expanded, spelt as the hosts of actions are."""
    return tuple(
        _normal_host_glob(glob, line, token)
        for token in tokens
        for glob in _without_braces(line, token)
    )


def _without_braces(line: Line, token: Token) -> list[str]:
    try:
        return expand_braces(token.text) or [""]
    except LimitError as error:
        raise line.error(token, error.message) from None


def _normal_host_glob(glob: str, line: Line, token: Token) -> str:
    from curt.actions.hosts import UNKNOWN, normal_host  # few policies need it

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
    raise line.error(token, "this is not a host", _HOST_EXAMPLE)
