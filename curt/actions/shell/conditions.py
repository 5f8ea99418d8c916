"""Decides a script's conditions where their words are known, so that a dead branch is skipped.

A script holds every task that it can do, and its arguments choose one. A call's own line is not
treated so: what it spells out counts on every branch. Each answer is None if it is not known.
"""

import operator
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from curt.actions.action import Word
from curt.actions.shell import tree
from curt.actions.shell.state import ARGUMENTS, Items, State, Value

Answer = bool | None

_COMPARISONS = {
    "-eq": operator.eq,
    "-ne": operator.ne,
    "-lt": operator.lt,
    "-le": operator.le,
    "-gt": operator.gt,
    "-ge": operator.ge,
}
_ARITHMETIC = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
}
_TERM = r"\s*\$?(#|\w+)\s*"
_SUM = rf"\$?\(\({_TERM}(?:([=!<>]=|[<>+-]){_TERM})?\)\)"
_NUMBER = r"-?[0-9]{1,18}"
_SWITCHED_ON = ("1", "true", "yes", "y", "on")
_SET_ONLY_IN_CI = ("$CI", "$GITHUB_ACTIONS", "$GITLAB_CI", "$CIRCLECI", "$TRAVIS", "$BUILDKITE")
_EQUALITIES = ("=", "==", "!=", "=~")
_PLAIN_EXPRESSION = r"(?:[\w^$()|-]|\[(?:\w(?:-\w)?)++\]\+?){1,40}"
_NOT_FOR_FNMATCH = r"\[[\^:]|[(\\]"
_LONGEST_TEST = 100
_NO_OPTION = Word("?")
_OPTIONS_READ = "getopts read"  # how many options it has read, by a name that no script can assign


def agreed(answers: Iterable[Answer]) -> Answer:
    """The answer, if every way that the words can turn out gives the same."""
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None


def _any_of(answers: Iterable[Answer]) -> Answer:
    distinct = set(answers)
    return True if True in distinct else None if None in distinct else False


def _negated(answer: Answer) -> Answer:
    return None if answer is None else not answer


def holds(words: Sequence[Word], state: State) -> Answer:
    """Whether the words of `test` or `[[ ]]` make a true expression."""
    texts = [word.text for word in words]
    if len(texts) > _LONGEST_TEST or "(" in texts:
        return None
    for joint in ("||", "-o", "&&", "-a"):
        if at := _joint_in(texts, joint):
            sides = [holds(words[:at], state), holds(words[at + 1 :], state)]
            is_or = joint in ("||", "-o")
            return _any_of(sides) if is_or else _negated(_any_of(map(_negated, sides)))
    match texts:
        case []:
            return False
        case [_] | ["-n", _]:
            return _is_filled(words[-1], state)
        case ["-z", _]:
            return _negated(_is_filled(words[1], state))
        case [_, "=" | "==", _]:
            return _fits(words[0], words[2], state)
        case [_, "!=", _]:
            return _negated(_fits(words[0], words[2], state))
        case [_, "=~", _]:
            return _has_match(words[0], words[2])
        case [left, comparison, right] if comparison in _COMPARISONS:
            if re.fullmatch(_NUMBER, left) and re.fullmatch(_NUMBER, right):
                return bool(_COMPARISONS[comparison](int(left), int(right)))
        case ["!", *_]:
            return _negated(holds(words[1:], state))
    return None


def _joint_in(texts: list[str], joint: str) -> int:
    """Where two tests are joined, or 0. In `$1 = -o` and its like, the word is only a value."""
    at = 0
    while at < len(texts) - 2:
        if texts[at + 1] in (*_EQUALITIES, *_COMPARISONS):
            at += 3
        elif texts[at] == joint and at:
            return at
        elif re.fullmatch("-[b-np-zA-Z]", texts[at]):  # a test such as `-n`, with its operand
            at += 2
        else:
            at += 1
    return at if 0 < at == len(texts) - 2 and texts[at] == joint else 0


def _is_filled(word: Word, state: State) -> Answer:
    if word.text in _SET_ONLY_IN_CI and is_from_environment(word, state):
        return False
    return None if word.is_unknown or word.is_glob else bool(word.text)


def _has_match(word: Word, expression: Word) -> Answer:
    """`=~`, for the short expressions that Python reads as bash does, and cannot spend long on."""
    if word.computed or word.is_glob or len(word.text) > 100 or expression.computed:
        return None
    if not re.fullmatch(_PLAIN_EXPRESSION, expression.text) or expression.text.count("+") > 1:
        return None
    try:
        return re.search(expression.text, word.text) is not None
    except re.error:
        return None


def fits_any(word: Word, patterns: Iterable[Word], state: State) -> Answer:
    return _any_of(_fits(word, pattern, state) for pattern in patterns)


def _fits(word: Word, pattern: Word, state: State) -> Answer:
    """Whether a word fits a pattern. A switch such as `$FORCE` is off unless the call sets it."""
    if pattern.is_glob and pattern.text == "*":
        return True
    if pattern.text.lower() in _SWITCHED_ON and is_from_environment(word, state):
        return False
    if word.computed or word.is_glob or pattern.computed or "~" in word.text[:1] + pattern.text[:1]:
        return None
    if not pattern.is_glob:
        return word.text == pattern.text
    if re.search(_NOT_FOR_FNMATCH, pattern.text):
        return None
    return fnmatchcase(word.text, pattern.text)


def is_from_environment(word: Word, state: State) -> bool:
    """Whether a word is just a variable that nothing in sight has set."""
    name = word.text.removeprefix("$")
    return word.is_unknown and name.isidentifier() and name not in state.variables


def cases_of(command: tree.Command, state: State) -> list[State]:
    """One state for each value of the variable that a test looks at.

    So `[ -z "$x" ] && exit` leaves only the values of `x` that are not empty.
    """
    match command:
        case tree.Test(words) | tree.Simple([Word("[" | "test"), *words]):
            parts = (part for word in words if isinstance(word, list) for part in word)
        case _:
            return [state]
    for part in parts:
        if isinstance(part, tree.Parameter) and len((value := state.get(part.name)).choices) > 1:
            return [state.set(part.name, Value((items,), value.origin)) for items in value.choices]
    return [state]


def _only_choice(name: str, state: State) -> Items | None:
    items, *others = state.get(name).choices
    return None if others else items


def known_items(state: State, name: str = ARGUMENTS) -> Items | None:
    """The items of an array or the positional parameters, if it is known how many there are."""
    items = _only_choice(name, state)
    is_open = items is None or any(item.is_unknown or item.is_glob for item in items)
    return None if is_open else items


def has_used_argument(before: State, after: State) -> bool:
    """Whether `shift` or `getopts` has moved on between two states."""
    return any(before.get(name) != after.get(name) for name in (ARGUMENTS, _OPTIONS_READ))


def value_of(source: str, state: State) -> str | None:
    """The value of the expansions that scripts test: `$#`, `${#a[@]}`, `${x,,}` and arithmetic."""
    if source in ("$#", "${#}", "${#@}"):
        source = "((#))"
    elif found := re.fullmatch(r"\$\{#(\w+)\[[@*]\]\}", source):
        items = known_items(state, found[1])
        return None if items is None else str(len(items))
    elif found := re.fullmatch(r"\$\{(\w+)(,,|\^\^)\}", source):
        match known_items(state, found[1]):
            case (Word(text, computed=False),):
                return text.lower() if found[2] == ",," else text.upper()
    number = _calculate(source, state)
    return None if number is None else str(number)


def _calculate(source: str, state: State) -> int | None:
    """Arithmetic with at most one operator, as in `$((OPTIND - 1))`."""
    found = re.fullmatch(_SUM, source)
    if found is None:
        return None
    left = _number(found[1], state)
    if not found[2]:
        return left
    right = _number(found[3], state)
    return None if left is None or right is None else int(_ARITHMETIC[found[2]](left, right))


def _number(term: str, state: State) -> int | None:
    if term == "#":
        arguments = known_items(state)
        return None if arguments is None else len(arguments)
    if not term.isdecimal():
        term = " ".join(item.text for item in _only_choice(term, state) or ())
    return int(term) if re.fullmatch(_NUMBER, term) else None


def next_option(letters: str, name: str, state: State) -> tuple[bool, State] | None:
    """What `getopts` does: whether it finds another option, and the state after that."""
    arguments = known_items(state)
    if arguments is None:
        return None
    options, used = _options_in(arguments, letters)
    read = _number(_OPTIONS_READ, state) or 0
    state = state.set("OPTIND", Value.of(Word(str(used + 1))))
    if read >= len(options):
        return False, state.set(name, Value.of(_NO_OPTION)).set(_OPTIONS_READ, Value.of())
    letter, value = options[read]
    state = state.set(name, Value.of(letter)).set("OPTARG", Value.of(value))
    return True, state.set(_OPTIONS_READ, Value.of(Word(str(read + 1))))


def _options_in(arguments: Items, letters: str) -> tuple[list[tuple[Word, Word]], int]:
    """Each option's letter and value, and how many arguments they take up."""
    options, unread = [], list(reversed(arguments))
    while unread and re.match("-.", unread[-1].text) and (word := unread.pop()).text != "--":
        for end, letter in enumerate(word.text[1:], 2):
            attached = word._replace(text=word.text[end:])
            takes_value = f"{letter}:" in letters
            if takes_value and (attached.text or unread):
                options.append((Word(letter), attached if attached.text else unread.pop()))
                break
            is_valid = letter in letters and not takes_value
            options.append((Word(letter) if is_valid else _NO_OPTION, Word("")))
    return options, len(arguments) - len(unread)
