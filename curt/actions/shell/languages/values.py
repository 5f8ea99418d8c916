"""What an expression may stand for.

Text is a plain `str`, in which marks enclose each part that is unknown and each wildcard. A path is
text too. Numbers, booleans and None stand for themselves.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, product
from typing import Any, NamedTuple

from msgspec import Struct
from tree_sitter import Node

from curt.actions.action import Word

Value = Any
Narrowing = dict[str, tuple[str, ...]]  # by wildcard, the patterns that a test has narrowed it to

MOST_CHOICES = 32
LONGEST_TEXT = 20_000
_MOST_FOREIGN_CHOICES = 2

_UNKNOWN_PART = re.compile("\ue000([^\ue001]*)\ue001")  # holds how a shell would write it
_WILDCARD = re.compile("\ue002\\d+:([^\ue003]*)\ue003")  # holds its number and its pattern
_MARK = re.compile("[\ue000-\ue003]")


class Call(NamedTuple):
    """The arguments of one call."""

    arguments: list[Value]
    keywords: dict[str, Value]

    def get(self, position: int, *names: str) -> Value:
        """An argument by its position, or else as an option. None if it is not given."""
        return self.arguments[position] if position < len(self.arguments) else self.option(*names)

    def option(self, *names: str) -> Value:
        """A keyword argument, or a field of an object of options."""
        records = [given.fields for given in self.arguments if isinstance(given, Record)]
        tables = [self.keywords, *records]
        return next((table[name] for table in tables for name in names if name in table), None)


class Foreign(Struct, eq=False):
    """Something that the code does not define, known only by how it was reached."""

    name: str  # from its module on, as in `sqlite3.connect().cursor`
    calls: tuple[Call, ...] = ()  # one for each `()` in the name
    wildcards: frozenset[str] = frozenset()  # those that it was worked out from

    def member(self, name: str) -> "Foreign":
        return Foreign(f"{self.name[-300:]}.{name}", self.calls, self.wildcards)

    def called(self, call: Call) -> "Foreign":
        wildcards = self.wildcards | wildcards_in(*call.arguments)
        return Foreign(f"{self.name[-300:]}()", (*self.calls[-12:], call), wildcards)

    def steps(self) -> list[tuple[str, Call]]:
        """Each call in the chain, with the name of its function."""
        names = re.findall(r"([\w-]*)\(\)", self.name)
        return list(zip(names[::-1], self.calls[::-1], strict=False))[::-1]


class Items(Struct, eq=False):
    """A list, a tuple or a set. Unless it is exact, the values only show what it may hold."""

    values: list[Value]
    is_exact: bool = True


class Record(Struct, eq=False):
    """A dictionary, an object, a class or a module."""

    fields: dict[str, Value]
    is_exact: bool = True  # it has no other fields
    base: Value = None  # where other fields are looked up
    is_class: bool = False


class Scope(Struct, eq=False):
    """The variables of a module, or of a function that is running."""

    path: str  # of its file. Empty for inline code
    variables: dict[str, Value] = {}
    outer: "Scope | None" = None
    shared: set[str] = set()  # declared `global` or `nonlocal`

    def holder(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.outer
        return scope


class Function(Struct, eq=False):
    node: Node
    scope: Scope
    owner: Value = None  # the object whose method it is
    decorators: tuple[Foreign, ...] = ()


class OneOf(Struct):
    """A value that depends on a branch."""

    choices: tuple[Value, ...]


class Maybe(Struct):
    """A test whose result is unknown, with what each result would show about wildcards."""

    if_true: Narrowing = {}
    if_false: Narrowing = {}


UNKNOWN = Foreign("unknown")


def unknown_from(*values: Value) -> Foreign:
    return Foreign("unknown", wildcards=wildcards_in(*values))


def choices_of(value: Value) -> tuple[Value, ...]:
    return value.choices if isinstance(value, OneOf) else (value,)


def one_of(values: Iterable[Value]) -> Value:
    """A value that may be any of these. Of foreign ones, only the first few are kept."""
    distinct: list[Value] = []
    names: set[str] = set()
    for choice in chain.from_iterable(map(choices_of, values)):
        if isinstance(choice, Foreign):
            if choice.name in names or len(names) == _MOST_FOREIGN_CHOICES:
                continue
            names.add(choice.name)
        if choice not in distinct:
            distinct.append(choice)
        if len(distinct) > MOST_CHOICES:
            return UNKNOWN
    return OneOf(tuple(distinct)) if len(distinct) > 1 else next(iter(distinct), UNKNOWN)


def spread(function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function to each combination of the values' choices."""
    if not any(isinstance(value, OneOf) for value in values):
        return function(*values)
    combinations = islice(product(*map(choices_of, values)), MOST_CHOICES)
    return one_of([function(*combination) for combination in combinations])


def items_of(value: Value) -> Items:
    """What a loop over the value goes through."""
    if isinstance(value, Items):
        return value
    if isinstance(value, Record):
        return Items([*value.fields, *([] if value.is_exact else [UNKNOWN])], value.is_exact)
    if isinstance(value, OneOf):
        items = [item for choice in value.choices for item in items_of(choice).values]
        return Items(items[:MOST_CHOICES], is_exact=False)
    return Items([value.member("item") if isinstance(value, Foreign) else UNKNOWN], is_exact=False)


def truth(value: Value) -> bool | Maybe:
    if isinstance(value, Maybe):
        return value
    if isinstance(value, OneOf):
        first, *others = map(truth, value.choices)
        if all(other == first for other in others):
            return first
        return truth(unknown_from(value))
    if isinstance(value, Foreign):  # an unknown test lets only some of a wildcard's files through
        some: Narrowing = {mark: (vague(mark),) for mark in value.wildcards}
        return Maybe(some, some)
    if isinstance(value, Items):
        return bool(value.values) if value.is_exact else Maybe()
    if isinstance(value, Record):
        return bool(value.fields) or Maybe()
    if isinstance(value, str) and not _UNKNOWN_PART.sub("", value) and value:
        return Maybe()
    return bool(value)


def negated(test: bool | Maybe) -> bool | Maybe:
    return Maybe(test.if_false, test.if_true) if isinstance(test, Maybe) else not test


def either(first: bool | Maybe, second: bool | Maybe) -> bool | Maybe:
    if isinstance(first, bool):
        return first or second
    if isinstance(second, bool):
        return second or first
    shared = first.if_true.keys() & second.if_true.keys()
    if_true = {mark: (first.if_true[mark] + second.if_true[mark])[:MOST_CHOICES] for mark in shared}
    return Maybe(if_true, first.if_false | second.if_false)


def any_of(tests: Iterable[bool | Maybe]) -> bool | Maybe:
    result: bool | Maybe = False
    for test in tests:
        result = either(result, test)
    return result


# Text


def shell_part(written: str) -> str:
    """Text that is unknown here, and that a shell would write like this."""
    return f"\ue000{written}\ue001"


def variable(name: str) -> str:
    return shell_part(f"${{{name}}}")


def unknown(name: str) -> str:
    return variable("value_of_" + re.sub(r"[\W_]+", "_", name[-30:], flags=re.ASCII).strip("_"))


def unknown_names_in(line: str) -> list[str]:
    return re.findall(r"\$\{(value_of_\w*)\}", line)


HOME = variable("HOME")


def variable_in(value: Value) -> str:
    """The name of the environment variable that the value is, if it is one."""
    found = isinstance(value, str) and re.fullmatch(
        "\ue000\\$\\{(?!value_of)(\\w+)\\}\ue001", value
    )
    return found[1] if found else ""


def wildcard(number: int, pattern: str) -> str:
    return f"\ue002{number}:{pattern}\ue003"


def pattern_of(text: str) -> str:
    return _WILDCARD.sub(r"\1", text)


def vague(text: str) -> str:
    """The text with unknown names for its wildcards: it stands for some of the files, not all."""
    return _WILDCARD.sub(lambda mark: re.sub(r"\*+|\?", unknown("name"), mark[1]), text)


def located(text: str, listed_in: dict[int, str]) -> str:
    """A path, in which a wildcard counts only under the folder whose listing it came from."""

    def check(mark: re.Match[str]) -> str:
        folder = listed_in.get(int(mark[0][1:].partition(":")[0]))
        if folder is None or _outline(folder) == _outline(text[: mark.start()]):
            return mark[0]
        return vague(mark[0])

    return _WILDCARD.sub(check, text)


def _outline(folder: str) -> str:
    return posixpath.normpath(_WILDCARD.sub("*", folder))


def wildcards_in(*values: Value) -> frozenset[str]:
    found: set[str] = set()
    for choice in chain.from_iterable(map(choices_of, values)):
        if isinstance(choice, str):
            found.update(mark[0] for mark in _WILDCARD.finditer(choice))
        elif isinstance(choice, Foreign):
            found |= choice.wildcards
    return frozenset(found)


def narrow(value: Value, narrowing: Narrowing) -> Value:
    """The value, with its wildcards as the tests so far have narrowed them."""
    if isinstance(value, OneOf):
        return one_of(narrow(choice, narrowing) for choice in value.choices)
    if not isinstance(value, str):
        return value
    texts = [value]
    for mark in sorted(wildcards_in(value) & narrowing.keys()):
        start = mark.partition(":")[0]
        marks = [f"{start}:{pattern}\ue003" for pattern in narrowing[mark]]
        texts = [text.replace(mark, new) for text in texts for new in marks][:MOST_CHOICES]
    return one_of(texts)


def is_plain(value: Value) -> bool:
    """Whether this is text that is known in full."""
    return isinstance(value, str) and not _MARK.search(value)


def without_marks(literal: str) -> str:
    return _MARK.sub("\ufffd", literal)


def text_of(value: Value) -> str:
    if isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    return unknown(value.name if isinstance(value, Foreign) else "expression")


def concatenated(*values: Value) -> Value:
    texts = list(map(text_of, values))
    return "".join(texts) if sum(map(len, texts)) < LONGEST_TEXT else UNKNOWN


def joined_path(*values: Value) -> Value:
    """Join the parts of a path. One that is absolute, or the home folder, starts it anew."""
    texts = list(map(text_of, values)) or ["."]
    start = max((at for at, text in enumerate(texts) if text.startswith(HOME)), default=0)
    return concatenated(posixpath.join(*texts[start:]))


def as_line(text: str) -> str:
    """Text that is meant for a shell, with its unknown parts as variables."""
    return _MARK.sub("", pattern_of(text))


def as_path(text: str) -> Word:
    """A path in code as a word of shell. In code, a plain `~` is not the home folder."""
    if text.startswith("~"):
        text = f"./{text}"
    elif text.startswith(HOME):
        text = "~" + text.removeprefix(HOME)
    parts = tuple(dict.fromkeys(_UNKNOWN_PART.findall(text)))
    is_glob = any(re.search(r"[*?[]", pattern) for pattern in _WILDCARD.findall(text))
    return Word(as_line(text), computed=bool(parts), is_glob=is_glob, unknown=parts)


def quoted(text: str) -> str:
    """The text as one word of shell."""
    return "".join(_quoted_parts(text)) or "''"


def _quoted_parts(text: str) -> Iterator[str]:
    for at, stretch in enumerate(_WILDCARD.split(text)):
        is_pattern = at % 2 == 1
        for place, part in enumerate(_UNKNOWN_PART.split(stretch)):
            if place % 2:
                yield f'"{part}"'
            elif is_pattern:
                yield re.sub(r"[^\w*?.\[\]/-]", r"\\\g<0>", part)
            elif part:
                yield shlex.quote(part)


def text_from(word: Word) -> str:
    """A word of shell as text."""
    text = without_marks(word.text)
    if word.computed:
        return unknown("argument").join(without_marks(word.outline("\0")).split("\0"))
    return wildcard(0, text) if word.is_glob else text
