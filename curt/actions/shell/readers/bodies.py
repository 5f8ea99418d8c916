"""What an HTTP request asks for in its body: SQL, GraphQL mutations, or a named action."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl

import msgspec

from curt.actions.action import Word
from curt.actions.operations import operation_words
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.shell.readers import transfers
from curt.actions.shell.readers.statements import looks_like_sql, split_statements

_CURL_BODY = (
    "-d -F --data --data-ascii --data-binary --data-raw --data-urlencode --form --form-string"
    " --json --url-query"
)
_SQL_FIELDS = ("sql", "statement", "statements", "stmt")
# Other fields, and a bare body, are SQL only at such an address. A search takes a `query` too.
_MAYBE_SQL_FIELDS = ("", "q", "query", "queries")
_SQL_ADDRESS = r"(?i)sql|query|exec|statement|database|\bdb\b|clickhouse|:(8123|8443)\b"
_GRAPHQL_TOKENS = r'"""(?s:.*?)(?:"""|\Z)|"(?:[^"\\]|\\.)*+"?|#.*|[{}()]|[$@]?\w+(?:\s*+:)?'

Fields = Iterator[tuple[str, str]]  # names, each with a text. A bare body has an empty name


def read_curl(found: Invocation, given: Arguments) -> None:
    transfers.read_curl(found, given)
    bodies = [word.text for word in given.values(_CURL_BODY)]
    bodies = [given.stdin or "" if body == "@-" else body for body in bodies]
    urls = given.operands + given.values("--url")
    _read_request(found, urls, bodies, given.values("-H --header"))


def read_wget(found: Invocation, given: Arguments) -> None:
    transfers.read_wget(found, given)
    bodies = [word.text for word in given.values("--post-data --body-data")]
    _read_request(found, given.operands, bodies, given.values("--header"))


def read_httpie(found: Invocation, given: Arguments) -> None:
    transfers.read_httpie(found, given)
    items = [re.sub(r"^(\w+)(:=|==)", r"\1=", word.text) for word in given.operands]
    bodies = [*items, *(word.text for word in given.values("--raw")), given.stdin or ""]
    _read_request(found, given.operands[:2], bodies, given.operands)


def read_forge_api(found: Invocation, given: Arguments) -> None:
    if given.operands and given.operands[0].text.endswith("graphql"):
        bodies = [word.text for word in given.values("-f -F --field --raw-field")]
        _read_request(found, [], [*bodies, given.stdin or ""], [])


def _read_request(
    found: Invocation, urls: Sequence[Word], bodies: Sequence[str], headers: Sequence[Word]
) -> None:
    addresses = " ".join(url.text for url in urls)
    queries = [url.text.partition("?")[2] for url in urls]
    takes_sql = any(url.computed for url in urls) or re.search(_SQL_ADDRESS, addresses)
    targets = (re.match(r"(?i)X-Amz-Target: ?\S*\.(\w+)", header.text) for header in headers)
    operations = [target[1] for target in targets if target]
    for body in filter(None, [*bodies, *queries]):
        for name, text in _fields(body):
            if name in ("Action", "action", "method", "operation") and text.isidentifier():
                operations.append(text)
            elif name in ("", "query", "mutation") and (mutations := mutations_in(text)):
                operations += mutations
            elif name in _SQL_FIELDS or (takes_sql and name in _MAYBE_SQL_FIELDS):
                found.statements += split_statements(text, "sql") if looks_like_sql(text) else []
    commands = filter(None, map(operation_words, dict.fromkeys(operations)))
    found.inner += [[Word(text) for text in words] for words in commands]


def _fields(body: str) -> Fields:
    if body.lstrip()[:1] in ("{", "["):
        yield from _json_fields(body)
    elif re.match(r"[\w.-]+=", body):
        yield from parse_qsl(body)
    else:
        yield "", body


def _json_fields(body: str) -> Fields:
    """Each string, with the name before it. What a shell has filled in may not be valid JSON."""
    name = ""
    for token in re.finditer(r'(?s)("(?:[^"\\]|\\.)*+"?)(\s*+:)?', body):
        try:
            text = msgspec.json.decode(re.sub(r"[\n\r\t]", r"\\n", token[1]), type=str)
        except (msgspec.DecodeError, UnicodeError):
            text = token[1].strip('"')
        if token[2]:
            name = text
        else:
            yield name, text


def mutations_in(document: str) -> list[str]:
    """The names of the mutations that a GraphQL document calls."""
    if not re.match(r"\s*(mutation|fragment|#)", document):
        return []
    names, depth, is_mutation = [], 0, False
    for token in re.findall(_GRAPHQL_TOKENS, document):
        if token in ("{", "("):
            depth += 1
        elif token in ("}", ")"):
            depth -= 1
        elif depth == 0 and token in ("mutation", "query", "fragment", "subscription"):
            is_mutation = token == "mutation"
        elif depth == 1 and is_mutation and token.isidentifier():
            names.append(token)
    return names
