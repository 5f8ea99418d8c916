"""Expansion: from words as they are written to the words that a command gets."""

import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from curt.actions.action import Word
from curt.actions.shell.conditions import is_from_environment, known_items, value_of
from curt.actions.shell.flow import LONGEST_TEXT, Outcome, concatenate
from curt.actions.shell.state import (
    ARGUMENTS,
    FOLDER,
    MOST_CHOICES,
    NOTHING,
    NOWHERE,
    Items,
    State,
    Value,
    unknown,
    unknown_items,
)
from curt.actions.shell.tree import (
    Assignment,
    Computed,
    Parameter,
    Part,
    Substitution,
    Template,
    Text,
)
from curt.actions.shell.words import has_wildcard, literal

EMPTY = Word("")
_MOST_ITEMS = 1000
_LONGEST_TRIMMED = 500
_PARTS_A_STEP = 10


class _Piece(NamedTuple):
    """One way in which a part of a word can turn out. Only an array gives several items."""

    items: Items
    is_quoted: bool = True
    is_split: bool = False


class Expander:
    """Expands the words of one command. Each method returns every way that they can turn out.

    Expansion can assign, so `state` is updated. `origin` gathers where the text came from.
    """

    def __init__(
        self,
        state: State,
        home: str,
        substitute: Callable[[Substitution, State], Outcome],
        count_in_script: Callable[[int], None] | None,  # counts steps. None outside a script
    ) -> None:
        self._count_in_script = count_in_script
        self._is_in_script = count_in_script is not None
        self._parts_expanded = 0
        self.state = state
        self.origin = NOWHERE
        self.proved = NOTHING  # the actions that the last substitution's success proves
        self._home = home
        self._substitute = substitute

    def words(self, templates: Iterable[Template]) -> list[Items]:
        lines: list[list[Word]] = [[]]
        for template in templates:
            choices = self._fields(template, room=MOST_CHOICES // len(lines))
            if len(choices) > 1:
                lines = [[*line, *fields] for line in lines for fields in choices]
            else:
                for line in lines:
                    line += choices[0]
        return [tuple(line) for line in lines]

    def text(self, template: Template) -> list[Word]:
        """Expand one word without splitting it or taking it as a glob, as on the right of `=`."""
        if isinstance(template, Word):
            return [template]
        return [
            concatenate(*[joined(piece.items) for piece in pieces])
            for pieces in self._combinations(template, MOST_CHOICES)
        ]

    def assign(self, assignment: Assignment) -> Value:
        name, outer = assignment.name, self.origin
        self.origin = NOWHERE
        if assignment.is_array:
            choices = self.words(assignment.values)
        else:
            choices = [(word,) for word in self.text(assignment.values[0])]
        if assignment.appends:
            earlier = self._lookup(name)
            choices = [_append(old, new, assignment.is_array) for old in earlier for new in choices]
        if assignment.index is not None:
            self.text(assignment.index)
        is_followed = assignment.index is None and all(map(_is_small, choices))
        value = Value.one_of(name, choices if is_followed else [unknown_items(name)], self.origin)
        self.state = self.state.set(name, value)
        self.origin |= outer
        return value

    def _fields(self, template: Template, room: int) -> list[Items]:
        if isinstance(template, Word):
            return [(template,)]
        separators = self._separators()
        choices = [_split(pieces, separators) for pieces in self._combinations(template, room)]
        if template and isinstance(template[0], Parameter) and template[0].name == "HOME":
            choices = [tuple(map(self._with_tilde, fields)) for fields in choices]
        return list(dict.fromkeys(choices))

    def _with_tilde(self, word: Word) -> Word:
        """Write the home folder as `~`, which is how rules and people know it."""
        is_home = word.text == self._home or word.text.startswith(self._home + "/")
        return word._replace(text="~" + word.text[len(self._home) :]) if is_home else word

    def _separators(self) -> str | None:
        """The characters of `$IFS`, or None if they are not known."""
        if "IFS" not in self.state.variables:
            return " \t\n"
        items, *others = self.state.variables["IFS"].choices
        if others or (items and items[0].computed):
            return None
        return items[0].text if items else " \t\n"

    def _combinations(self, parts: Sequence[Part], room: int) -> list[list[_Piece]]:
        """Every way that the parts can turn out. One that would exceed `room` ways is unknown."""
        combinations: list[list[_Piece]] = [[]]
        size = 0
        for part in parts:
            self._parts_expanded += 1
            if self._count_in_script and self._parts_expanded % _PARTS_A_STEP == 0:
                self._count_in_script(1)
            pieces = self._pieces(part)
            if isinstance(part, Text) and part is not parts[0] and part.text[:1] == "~":
                pieces = [_Piece((literal(part.text, is_quoted=True),), part.is_quoted)]  # `"$x"~`
            if not isinstance(part, Text):
                size += max(len(item.text) for piece in pieces for item in (*piece.items, EMPTY))
                if len(pieces) * len(combinations) > room or size > 16 * LONGEST_TEXT:
                    pieces = [_Piece((unknown(part.source),))]
            if len(pieces) > 1:
                combinations = [[*before, piece] for before in combinations for piece in pieces]
            else:
                for before in combinations:
                    before.append(pieces[0])
        return combinations

    def _pieces(self, part: Part) -> list[_Piece]:
        if self._is_in_script and isinstance(part, Computed | Parameter):
            text = value_of(part.source, self.state)
            if text is not None:
                return [_Piece((Word(text),))]
            start = re.fullmatch(r"\$\{@:([1-9])\}", part.source)
            if start and (arguments := known_items(self.state)) is not None:
                return [_Piece(arguments[int(start[1]) - 1 :])]
        match part:
            case Text():
                return [_Piece((literal(part.text, part.is_quoted),), part.is_quoted)]
            case Computed():
                self.text(part.parts)
                self.state = self.state.forget(part.assigns)
                return [_Piece((unknown(part.source),))]
            case Substitution():
                return [self._output(part)]
            case Parameter():
                return list(dict.fromkeys(self._parameter(part)))

    def _output(self, part: Substitution) -> _Piece:
        outcome = self._substitute(part, self.state)
        output = outcome.output
        self.origin |= output.origin
        self.proved = outcome.proved
        if part.source[0] in "<>":
            return _Piece((unknown(part.source),))
        if output.listed:
            return _Piece(output.listed)
        if output.text is None:
            return _Piece((self._apply_not_empty(unknown(part.source, may_be_empty=True)),))
        word = output.text._replace(text=output.text.text.rstrip("\n"))
        return _Piece((word,), part.is_quoted, is_split=not part.is_quoted)

    # Parameters

    def _lookup(self, name: str) -> tuple[Items, ...]:
        value = self.state.get(FOLDER if name == "PWD" else name)
        self.origin |= value.origin
        return value.choices

    def _apply_not_empty(self, word: Word) -> Word:
        """Clear `may_be_empty` if an earlier test has shown that the word is not empty."""
        is_tested = word.may_be_empty and word.unknown[0] in self.state.not_empty
        return word._replace(may_be_empty=False) if is_tested else word

    def _maybe_unset(self, word: Word) -> Word:
        if not is_from_environment(word, self.state):
            return word
        return self._apply_not_empty(word._replace(may_be_empty=True))

    def _parameter(self, part: Parameter) -> list[_Piece]:
        name, index = part.name, part.index or "0"
        if name in ("@", "*"):
            name, index = ARGUMENTS, name
        elif name.isdecimal() and name.strip("0") and len(name) < 9:
            name, index = ARGUMENTS, str(int(name) - 1)
        choices = [self._select(items, index, part) for items in self._lookup(name)]
        if self._is_in_script and self._stops_the_script(part, choices):
            self.state = self.state.unreached()
        if part.operator:
            return self._apply_operator(part, choices)
        if index != "@":
            choices = [items or (EMPTY,) for items in choices]
        return [_Piece(items, part.is_quoted, not part.is_quoted) for items in choices]

    def _stops_the_script(self, part: Parameter, choices: list[Items]) -> bool:
        """Whether an argument is missing that `${1:?}` or `set -u` requires."""
        is_required = "?" in part.operator or (
            not part.operator and "nounset" in self.state.options
        )
        return is_required and part.name.isdecimal() and not any(choices)

    def _is_setting_left_alone(self, items: Items, defaults: list[_Piece]) -> bool:
        """Whether this is like `${MODE:-dev}` in a script, and the call does not set `MODE`."""
        texts = [item.text for piece in defaults for item in piece.items]
        is_word = len(texts) == 1 and texts[0].isalnum()
        return self._is_in_script and is_word and is_from_environment(joined(items), self.state)

    def _select(self, items: Items, index: str, part: Parameter) -> Items:
        items = tuple(map(self._apply_not_empty, items))
        if index == "@" or (index == "*" and not part.is_quoted):
            return items
        if index == "*":
            return (joined(items),) if items else ()
        # An unknown item or a glob may stand for many, which moves those after it.
        position = int(index)
        is_moved = any(item.is_unknown or item.is_glob for item in items[:position])
        if is_moved or (part.name.isdecimal() and items == unknown_items(ARGUMENTS)):
            return (unknown(f"${part.name}" if part.name.isdecimal() else part.source),)
        return items[position : position + 1]

    def _apply_operator(self, part: Parameter, choices: list[Items]) -> list[_Piece]:
        """Expand `${x:-y}`, `${x#y}` and the other forms that have an operator."""
        operator = part.operator.removeprefix(":")
        arguments = self._combinations(part.argument, MOST_CHOICES)
        if operator[0] in "#%":
            patterns = [_pattern(pieces) for pieces in arguments]
            trimmed = [
                tuple(_trim(item, pattern, part) for item in items or (EMPTY,))
                for items in choices
                for pattern in patterns
            ]
            return [_Piece(items, part.is_quoted, not part.is_quoted) for items in trimmed]
        given = [_as_piece(pieces, part) for pieces in arguments]
        if self._is_in_script and operator == "-" and not part.argument:  # only there for `set -u`
            choices = [tuple(map(self._maybe_unset, items)) or (EMPTY,) for items in choices]
            return [_Piece(items, part.is_quoted, not part.is_quoted) for items in choices]
        nothing = [_Piece((EMPTY,), part.is_quoted)]
        pieces: list[_Piece] = []
        for items in choices:
            is_unknown = len(items) == 1 and items[0].is_unknown
            is_missing = not items or (part.operator[0] == ":" and items == (EMPTY,))
            if operator in "-=" and is_unknown and self._is_setting_left_alone(items, given):
                is_missing = True
            if not is_missing:
                kept = tuple(item._replace(may_be_empty=False) for item in items)
                value_piece = _Piece(kept, part.is_quoted, not part.is_quoted)
                pieces += given if operator == "+" else [value_piece]
            if (is_missing or is_unknown) and operator != "?":
                pieces += nothing if operator == "+" else given
        if operator == "=":
            value = Value.one_of(part.name, [piece.items for piece in pieces], self.origin)
            self.state = self.state.set(part.name, value)
        elif operator == "?":
            checked = {item.text for items in choices for item in items}
            self.state = replace(self.state, not_empty=self.state.not_empty | checked)
        return pieces or [_Piece((unknown(part.source),))]


def joined(items: Sequence[Word], separator: str = " ") -> Word:
    if len(items) == 1:
        return items[0]
    return concatenate(*items)._replace(text=separator.join([item.text for item in items]))


def _append(earlier: Items, added: Items, is_array: bool) -> Items:
    if is_array or not earlier:
        return earlier + added
    return (concatenate(earlier[0], added[0]), *earlier[1:])


def _is_small(items: Items) -> bool:
    return len(items) <= _MOST_ITEMS and sum([len(item.text) for item in items]) <= LONGEST_TEXT


def _as_piece(pieces: list[_Piece], part: Parameter) -> _Piece:
    """The `y` of `${x:-y}`, which is split unless it is quoted."""
    if part.is_quoted:
        return _Piece(_split(pieces, "") or (EMPTY,))
    split = [piece._replace(is_split=not piece.is_quoted) for piece in pieces]
    if any(piece.is_quoted for piece in pieces):
        return _Piece(_split(split, " \t\n"))
    word = concatenate(*[joined(piece.items) for piece in pieces])
    return _Piece((word,), is_quoted=False, is_split=True)


def _pattern(pieces: list[_Piece]) -> str | None:
    """The `y` of `${x#y}` as a pattern for `fnmatch`, or None if it cannot be one."""
    words = [(joined(piece.items), piece.is_quoted) for piece in pieces]
    if any(word.computed or "[^" in word.text or "[:" in word.text for word, _ in words):
        return None
    return "".join(
        re.sub(r"[*?\[]", r"[\g<0>]", word.text) if is_quoted else word.text
        for word, is_quoted in words
    )


def _trim(word: Word, pattern: str | None, part: Parameter) -> Word:
    """`${x#pattern}` and `${x%pattern}`, and their doubled forms that remove the most."""
    text = word.text
    if pattern == "/" and part.operator[0] == "%" and text.endswith("/"):
        return word._replace(text=text[:-1])
    if pattern is None or word.computed or word.is_glob or len(text) > _LONGEST_TRIMMED:
        return unknown(part.source, word.may_be_empty)
    lengths = range(len(text) + 1)
    for length in reversed(lengths) if len(part.operator) == 2 else lengths:
        if part.operator[0] == "#" and fnmatchcase(text[:length], pattern):
            return Word(text[length:])
        if part.operator[0] == "%" and fnmatchcase(text[len(text) - length :], pattern):
            return Word(text[: len(text) - length])
    return word


def _split(pieces: list[_Piece], separators: str | None) -> Items:
    """Join the pieces of one word, and split it where unquoted values hold separators."""
    fields: list[list[Word]] = [[]]
    for piece in pieces:
        for number, item in enumerate(piece.items):
            words = _split_item(item, separators) if piece.is_split else [item]
            for position, word in enumerate(words):
                if number or position:
                    fields.append([])
                if word.text or piece.is_quoted:
                    fields[-1].append(word if piece.is_quoted else _unquoted(word))
    return tuple(concatenate(*field) for field in fields if field)


def _unquoted(word: Word) -> Word:
    return word._replace(is_glob=True) if has_wildcard(word.outline("")) else word


def _split_item(item: Word, separators: str | None) -> list[Word]:
    if separators is None:
        return [unknown(item.text)]
    if not any(separator in item.outline("") for separator in separators):
        return [item]
    if item.computed:  # its unknown parts may hold separators too
        unknown_parts = (
            "|".join(map(re.escape, sorted(item.unknown, key=len, reverse=True))) or "(?!)"
        )
        texts = re.findall(f"(?:{unknown_parts}|[^{re.escape(separators)}])+", item.text)
        return [_part_of(item, text) for text in texts]
    return [Word(text) for text in re.split(f"[{re.escape(separators)}]", item.text)]


def _part_of(word: Word, text: str) -> Word:
    unknown_parts = tuple(hole for hole in word.unknown if hole in text)
    return Word(text, computed=bool(unknown_parts), unknown=unknown_parts)
