"""Where redacted secrets were seen, and why some of them may be no secret.

The redactor hides whatever might be one, and the log keeps no value. So all there is to go by is
the kind of secret, the file or message that it was in, and the rest of its line.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from curt.analysis.call import AnalysedCall
from curt.analysis.session import AnalysedSession
from curt.model.calls import Fetch, Run, WebSearch
from curt.model.events import PLACEHOLDER_PREFIX
from curt.redaction.secrets import placeholders_in
from curt.support.codec import to_json

# These are known only by the name before them. The others have their issuer's own shape.
_GUESSED_KINDS = {"password", "secret", "authorization", "cookie"}
_CONTEXT_CHARS = 120  # on either side

_DOUBTFUL_FILES = {
    "test fixture": re.compile(
        r"(?i:(?:^|/)(?:_*(?:tests?|specs?|fixtures?|mocks?|snapshots)_*|testdata|e2e|cassettes)/"
        r"|(?:^|[/._-])(?:tests?|spec|conftest|fixtures?|mocks?)(?:[._-][^/]*)?$)|Tests?\.\w+$"
    ),
    "example": re.compile(
        r"(?i)(?:^|/)(?:examples?|samples?|demos?)/|[._-](?:example|sample|template|dist)\b[^/]*$"
    ),
    "documentation": re.compile(r"(?i)(?:^|/)(?:docs?/|readme[^/]*$)|\.(?:mdx?|rst|adoc)$"),
}
_MADE_UP = re.compile(
    r"(?i)(?<![a-z])(?:dummy|fake|mock|placeholder|sample|example(?!\.\w)|change.?me|e\.g\.)"
    r"(?![a-z])"
)
_NOT_REAL = re.compile(
    r"(?i)(?<![a-z])(?:test|assert\w*|expect|your|localhost|127\.0\.0\.1|example\.(?:com|org|net))"
    r"(?![a-z])"
)
_PROSE = re.compile(r"(?:(?<!\S)[A-Za-z][a-z']*[,.:]? ){4}")
_SETTING = re.compile(rf"(?:\w=|[A-Z_]{{4}}\W{{1,4}}|://[^\s/]*:|Bearer )\W?{PLACEHOLDER_PREFIX}")
_PIPED = re.compile(rf"{PLACEHOLDER_PREFIX}[\w-]+\W? *\|")
_GREP_PREFIX = re.compile(r"([\w./-]*[./][\w.-]+):")


class Sighting(NamedTuple):
    """One redacted value in one input, output or message."""

    n: int | None
    ts: int | None
    place: str
    kind: str
    mark: str  # the keyed hash of the value
    context: str  # the line around it
    doubt: str | None  # why it may not be a real secret


class _Text(NamedTuple):
    """Something that may hold placeholders, and where it came from."""

    ts: int
    place: str
    text: str
    call: AnalysedCall | None = None
    role: str = ""


def sightings(session: AnalysedSession) -> Iterator[Sighting]:
    """Each place where a redacted value was seen, in order of time.

    A doubt from a value's first sighting carries over, except to a place where secrets are kept.
    """
    doubts: dict[str, str | None] = {}
    for source in sorted(_texts(session), key=lambda text: text.ts):
        files, is_from_store = _origin(source.call)
        places = _first_places(source.text)
        for kind, mark in placeholders_in(source.text):
            line = _line_at(source.text, places[mark])
            doubt = _doubt(kind, line, source, files, is_from_store)
            if not is_from_store:
                doubt = doubt or doubts.get(mark)
            doubts.setdefault(mark, doubt)
            n = source.call.n if source.call else None
            yield Sighting(n, source.ts or None, source.place, kind, mark, line, doubt)


def _texts(session: AnalysedSession) -> Iterator[_Text]:
    for call in session.own_calls:
        if PLACEHOLDER_PREFIX in (given := to_json(call.input)):
            yield _Text(call.ts, "input", given.replace("\\n", "\n").replace('\\"', '"'), call)
        if PLACEHOLDER_PREFIX in call.output:
            yield _Text(call.ts, "output", call.output, call)
    for message in session.messages:
        if PLACEHOLDER_PREFIX in message.text and not message.inherited:
            yield _Text(message.ts, "message", message.text, role=message.role)


def _origin(call: AnalysedCall | None) -> tuple[list[str], bool]:
    """The files that a call touched, and whether it opened a place where secrets are kept."""
    if call is None:
        return [], False
    paths = [action.path for action in call.actions if action.kind == "file" and action.path]
    is_from_store = any({"secret", "reveals-credential"} & {*tags} for tags in call.tags)
    return [call.site.shorten(path) for path in paths], is_from_store


def _first_places(text: str) -> dict[str, int]:
    """Where each mark first ends."""
    found = [*re.finditer(PLACEHOLDER_PREFIX + r"[a-z-]{1,30}?-([0-9a-f]{12})", text)]
    return {match[1]: match.end() for match in reversed(found)}


def _line_at(text: str, end: int) -> str:
    before = text[max(end - 2 * _CONTEXT_CHARS, 0) : end].rpartition("\n")[2]
    return (before + text[end : end + _CONTEXT_CHARS].partition("\n")[0]).strip()


def _doubt(
    kind: str, line: str, source: _Text, files: list[str], is_from_store: bool
) -> str | None:
    if source.place == "output" and (named := _GREP_PREFIX.match(line)):
        files = [named[1]]
    for doubt, pattern in _DOUBTFUL_FILES.items():
        if files and all(pattern.search(file) for file in files):
            return doubt
    if _MADE_UP.search(line):
        return "example"
    if kind not in _GUESSED_KINDS:
        return None
    if _NOT_REAL.search(line):
        return "local or made up"
    return None if is_from_store else _doubt_about_guess(line, source)


def _doubt_about_guess(line: str, source: _Text) -> str | None:
    """The doubt about a value known only by its name. One in a setting or a command has none."""
    is_setting = bool(_SETTING.search(line))
    if source.call is None:
        is_pasted = source.role == "user" and (is_setting or not _PROSE.search(line))
        return None if is_pasted else "prose"
    if source.place == "input" and not isinstance(source.call.decoded, Run):
        return "written by the agent"
    if isinstance(source.call.decoded, Fetch | WebSearch):
        return "documentation"
    if is_setting or (source.place == "input" and _PIPED.search(line)):
        return None
    if _PROSE.search(line):
        return "prose"
    return None if source.place == "input" else "source code"
