"""Find the values of a Kubernetes Secret, which are secret whatever their names.

A manifest may be cut short, numbered, part of a diff or a command, or escaped inside another
string, so no parser would take it. Two loose readers follow its nesting instead, one by
indentation and one by braces. `kind` often comes after `data`, so values are judged at the end.
"""

import re
from collections.abc import Iterable, Iterator

from curt.redaction.quoting import may_hold_command
from curt.redaction.values import is_literal, looks_generated
from curt.support.codec import Json

NEEDLES = ("kind",)
PATCH_NEEDLES = ("patch ",)
KIND = "kubernetes-secret"
VALUE_LABEL = "\0value"  # see `label_of`; no field has such a name
_ITEM_LABEL = "\0item"
_DATA_FIELDS = ("data", "stringData")

_SECRET_KIND = r"""kind\\*+["']?: *+\\*+["']?Secret(?:List)?\b(?P<escaped>\\++[nr])?"""
_KEY = r"(?P<key>[\w./-]{1,253}+)"
# A line's number, file or `echo '`, its indentation with the marks of lists and diffs, and its key.
_LINE = (
    r"""(?:(?:[\w./-]{1,200}?[:-])?? {0,8}+\d{1,6}+[\t→:-]|\w.{0,200}?["'](?=kind: ))?"""
    r"(?P<indent>(?:[ +>]|-(?!--))*+)"
    rf"""(?:["']?{_KEY}["']?(?P<sign>:(?!\S)| ?=(?=[^=\r]))[ \t]*+)?(?P<value>.*)"""
)
_ESCAPED_LINE = r"""(?:(?<=\\n)|(?<=["'])(?=kind: ))(?:[^\\\n]|\\++(?![nr]))++"""
_BRACE_OR_KEY = rf"""[{{}}]|(?<![\w./-]){_KEY}\\*+["']?\s{{0,9}}+:\s*+(?P<quote>\\{{0,15}}+["'])?"""
_QUOTED = r"""(\\{0,15}+["'])(.+?)\1(?:,|\s++#.*)?"""

# `kubectl patch secret NAME -p PATCH`. The last group that takes part is the patch.
_GAP = r"(?: |\\\n)++"
_PATCH_COMMAND = (
    rf"patch{_GAP}(?:-[\w=-]++{_GAP}(?:\w[\w-]*+{_GAP})??){{0,4}}secrets?(?=[ /])"
    r"(?:[^\n;&|]|(?<=\\)\n){0,300}?\s(?:-p|--patch)[ =]?\$?"
    r"""(?:'([^']*+)|"((?:[^"\\]|\\[\s\S])*+))"""
)
# An operation of a JSON Patch, its path if that is in the data, and the start of its value.
_OPERATION = r"\{[^{}]*+(?:\{[^{}]*+\}[^{}]*+)?\}"
_DATA_PATH = r"""path\\*+["']: *+\\*+["']/(?:data|stringData)(?:/[\w.-]++(?<!\.crt))?\\*+["']"""
_NEW_VALUE = r"""value\\*+["']: *+(?P<quote>\\{0,15}+["'])?"""


class _Mapping:
    """A mapping in the text, under the key `name` of its `parent`."""

    def __init__(self, parent: "_Mapping | None" = None, name: str = "", column: int = -1) -> None:
        self.parent = parent
        self.name = name
        self.column = column  # of its keys, in YAML
        self.kind = ""
        self.last_key = ""
        self.keys: set[str] = set()
        # The object whose data this is, or is a part of.
        self.holder: _Mapping | None = None
        if parent and parent.holder:
            self.holder = parent.holder
        elif name in _DATA_FIELDS:
            self.holder = parent

    @property
    def is_secret(self) -> bool:
        is_listed = self.parent is not None and self.parent.kind == "SecretList"
        return self.kind == "Secret" or is_listed

    @property
    def is_public(self) -> bool:
        """Whether its latest value is a certificate, or a part of one."""
        return self.name.endswith(".crt") or self.last_key.endswith(".crt")


Value = tuple[_Mapping, int, int]  # its mapping, start and end


def secret_values(text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each value. `hits` are the places of the needle."""
    kinds = [kind for hit in hits if (kind := re.compile(_SECRET_KIND).match(text, hit))]
    if not kinds:
        return
    values = [
        *_by_indentation(text, r"[^\r\n]++", _Mapping()),
        *_by_braces(text, 0, len(text), _Mapping()),
    ]
    if any(kind["escaped"] for kind in kinds):
        values += _by_indentation(text, _ESCAPED_LINE, _Mapping())
    yield from _secrets_among(values, text)


def patched_values(text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    """The values in the patch of `kubectl patch secret`, which has no `kind` to go by."""
    resume_at = 0
    for hit in hits:
        if hit >= resume_at and (command := re.compile(_PATCH_COMMAND).match(text, hit)):
            offset, resume_at = command.span(command.lastindex or 0)
            patch = text[offset:resume_at]
            for start, end, kind in _secrets_among(_values_of_patch(patch), patch):
                yield offset + start, offset + end, kind


def _values_of_patch(patch: str) -> Iterator[Value]:
    secrets = _Mapping()
    secrets.kind = "SecretList"  # so that each mapping in it is a Secret
    yield from _by_braces(patch, 0, len(patch), secrets)
    yield from _by_indentation(patch.replace("\\n", " \n"), r"[^\r\n]++", secrets)
    secret = _Mapping(secrets)
    secret.last_key = "data"
    for operation in re.finditer(_OPERATION, patch):
        value = re.compile(_NEW_VALUE).search(patch, *operation.span())
        if not value or not re.search(_DATA_PATH, operation[0]):
            continue
        if value["quote"]:
            end = _end_of_value(value, operation.end())
            yield _Mapping(secret, "data"), *_before_any_command(patch, value.end(), end)
        else:
            yield from _by_braces(patch, value.end(), operation.end(), secret)


def _secrets_among(values: Iterable[Value], text: str) -> Iterator[tuple[int, int, str]]:
    for mapping, start, end in values:
        if mapping.holder and mapping.holder.is_secret and is_value(text[start:end]):
            yield start, end, KIND


def label_of(key: str, fields: Json, outer_label: str) -> str:
    """The label of a field, if any, in a manifest that is given as JSON values and not as text.

    `VALUE_LABEL` marks a Secret's values, and `_ITEM_LABEL` the items of a SecretList.
    """
    if outer_label == VALUE_LABEL:
        return "" if key.endswith(".crt") else VALUE_LABEL
    if key in _DATA_FIELDS and (fields.get("kind") == "Secret" or outer_label == _ITEM_LABEL):
        return VALUE_LABEL
    return _ITEM_LABEL if key == "items" and fields.get("kind") == "SecretList" else ""


def is_value(value: str) -> bool:
    """Whether a value of a Secret is worth hiding: no template, switch or empty mark."""
    return len(value) >= 4 and value not in ("true", "false", "null") and is_literal(value)


def _by_indentation(text: str, line_pattern: str, root: _Mapping) -> Iterator[Value]:
    """The values in YAML or a format like it, whose nesting is shown by indentation."""
    mapping = root
    for whole in re.finditer(line_pattern, text):
        line = re.compile(_LINE).match(text, *whole.span())
        if not line or not (line["key"] or line["value"].partition("#")[0].strip()):
            continue
        column = len(line["indent"])
        while column < mapping.column and mapping.parent:
            mapping = mapping.parent
        if line["value"].startswith("---") and not line["key"] and not column:
            mapping = root
            continue
        if column > mapping.column:
            mapping = _Mapping(mapping, mapping.last_key, column)
        elif _begins_another(mapping, line):
            mapping = _Mapping(mapping.parent, mapping.name, column)
        mapping.last_key = line["key"] or ""
        mapping.keys.add(mapping.last_key)
        if line["key"] == "kind":
            mapping.kind = re.split(r"\W+", line["value"].lstrip("\\\"'"))[0]
        if mapping.holder or line["key"] in _DATA_FIELDS:
            yield from _values_of_line(line, mapping)


def _begins_another(mapping: _Mapping, line: re.Match[str]) -> bool:
    """Whether the line begins the next item of a list, or the next of several files."""
    is_item = re.search(r"- $|.- {2,3}$", line["indent"][-5:])
    return bool(is_item) or (line["key"] in ("apiVersion", "kind") and line["key"] in mapping.keys)


def _values_of_line(line: re.Match[str], mapping: _Mapping) -> Iterator[Value]:
    text, start = line.string, line.start("value")
    value = line["value"].rstrip()
    if re.match(r"""["']?\{(?!\{)""", value):
        yield from _by_braces(text, start, line.end(), mapping)
    elif not mapping.holder or mapping.is_public or (value[:1] == "#" and line["sign"] == ":"):
        return
    elif line["key"] and (quoted := re.fullmatch(_QUOTED, value)):
        yield mapping, *_before_any_command(text, start + quoted.start(2), start + quoted.end(2))
    elif line["sign"] == ":":
        value = value.partition(" #")[0].rstrip()
        yield mapping, *_before_any_command(text, start, start + len(value))
    elif re.fullmatch(r"\S+", value) and (line["key"] or looks_generated(value)):
        # In a file that the Secret holds. Several words, or a plain one, could be a command.
        yield mapping, *_before_any_command(text, start, start + len(value))


def _by_braces(text: str, position: int, end: int, outer: _Mapping) -> Iterator[Value]:
    """The values in JSON or a format like it, whose nesting is shown by braces."""
    mapping = outer
    while token := re.compile(_BRACE_OR_KEY).search(text, position, end):
        position = token.end()
        if token[0] == "{":
            mapping = _Mapping(mapping, mapping.last_key)
        elif token[0] == "}":
            mapping = outer if mapping is outer else mapping.parent or outer
        elif mapping is not outer:
            mapping.last_key = token["key"]
            if mapping.holder and not text.startswith("{", position):
                position = _end_of_value(token, end)
                is_data = token["quote"] or looks_generated(text[token.end() : position])
                if is_data and not mapping.is_public:  # an unquoted word may be a variable
                    yield mapping, *_before_any_command(text, token.end(), position)
            elif token["key"] == "kind":
                mapping.kind = re.split(r"\W", text[position : position + 20])[0]


def _end_of_value(key: re.Match[str], end: int) -> int:
    """Where the value after this key ends. A string's two quotes are escaped alike."""
    closing = rf"(?<!\\){re.escape(key['quote'])}|\n" if key["quote"] else r"[^\w+/=-]"
    found = re.compile(closing).search(key.string, key.end(), end)
    return found.start() if found else end


def _before_any_command(text: str, start: int, end: int) -> tuple[int, int]:
    """The span of a value, cut short where a command could begin in it. A template stays whole."""
    value = text[start:end]
    if may_hold_command(value) and is_literal(value):
        return start, start + len(re.split(r"""[;&|<>]|\\?["']""", value)[0])
    return start, end
