"""Tell a secret from the code, placeholders and prose that stand in the same places."""

import re
from enum import Enum
from functools import lru_cache

from curt.model.events import PLACEHOLDER_PREFIX
from curt.redaction.names import Hint

JUDGED_CHARS = 200  # a value is judged by its start, so that no text is read again and again


class Place(Enum):
    """How a value is written, which says what else it could be."""

    DATA = "a string, an option or a variable of the environment: it cannot be code"
    LINE = "the rest of a `name: value` line: data, or a variable or a type"
    LOOSE = "a bare word in code"
    NEARBY = "an argument or the next word, which may have nothing to do with the name"


_REFERENCE = (
    r"\\?\$(?:[{(]|\d$|(?:env:)?[A-Za-z_][\w.:>/-]*$)|[#%]?\{.*\}|\{\{|<.*>$|<[\w%<]+$|\[.*\]$"
    r"|%\(?\w+[%)]s?$|%[a-z]$|[@:*&!][a-z_.]+$|__\w+__$|@\w+@$|ENC[\[(]"
)
_STAND_IN = (
    r"(?i)(?<![a-z0-9])(?:your|insert|enter|replace|todo|tbd|fixme|dummy|fake|sample|placeholder|"
    r"example|redacted|hidden|masked|filtered|removed|here)(?![a-z0-9])|^your|change.?(?:me|this|it)"
    r"|x{5}|^x+$|\*{3}|•|…|\.\.\.|0{12}|example(?:key)?$|^(.)\1*$"
)
_LOCATION = (
    r"(?:~|\.{1,2})?/[\w.-]*[a-z]/|[~.]{0,2}/[a-z._-]+$|[A-Za-z]:\\|[a-z][\w+]*://|arn:|vault:"
    r"|0x[\da-fA-F]{40}$|[v^~]?\d+\.\d+\.\d+(?:-[a-z.]+\d*)?$"  # a wallet's address, a version
    r"|[a-z_.-]+(?:/[a-z\d_.-]+)+$|[a-z]{3,}/[a-z]{3,}[./_-]|[\w./-]+\.(?:pem|key|json|txt|ya?ml|p12|pfx|crt|pub|env|csv)$"
)
_KEYWORD = (
    r"(?i)true|false|yes|none|null|nil|undefined|required|optional|(?:en|dis)abled|empty|unset|"
    r"str|string|text|bytes|bool|boolean|number|integer|unknown|object|value|varchar|default|"
    r"include|omit|same-origin|inherit|write|read|bearer|basic|missing|invalid|incorrect|expired"
)
_JOINED_WORDS = r"_*[A-Za-z]+\d*(?:[_.:/-]+(?:[A-Za-z]+\d*|\d+))+"
_ID = r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{40}"  # a UUID, or a commit
_PATTERN = r"\(\?[:#P]|\[\^|\[[^\]]{0,20}(?:a-z|A-Z|0-9)|%[sd]$"  # a regex, or a format
_NAMES_A_SECRET = r"(?i)passw|passphrase|(?<![a-z])pass(?![a-z])|pwd|secret|token|key|cred|auth"
_PLAINLY_A_PASSWORD = r"[a-z]+(?:-[a-z\d]+){3,}|(?=.{7})[A-Za-z@$]{3,}\d[A-Za-z\d]*[!@#$%^&*]*"
_UNSAYABLE = r"(?i)^[^aeiouy]*$|[^aeiouy]{5}|q[^ul]|[jvz][^aeiouyzs]|[^aeiounb]j|[^aeiounr][xz]"


def looks_generated(value: str) -> bool:
    """Whether a value looks random, because too little of it reads as words.

    `x7KqT2mZ` does, and `hashedPassword2` does not.
    """
    value = value[:JUDGED_CHARS]
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    size = sum(map(len, pieces))
    least_size = 16 if value.isalpha() and value.islower() else 6
    if size < least_size or all(map(str.isdigit, pieces)):
        return False
    if re.search(r"\d[A-Za-z]+\d+[A-Za-z]+\d", value):
        return True
    is_choppy = len(pieces) > size * 0.36
    return sum(map(len, filter(_is_word, pieces))) < size * (0.75 if is_choppy else 0.45)


@lru_cache(maxsize=1024)
def _is_word(letters: str) -> bool:
    return len(letters) > 2 and not re.search(_UNSAYABLE, letters)


def looks_random(word: str) -> bool:
    """Whether a word could be a key, with no name to say so: it is random, and is no path."""
    return not re.match(_LOCATION, word) and _is_one_random_word(word) and is_literal(word)


def is_scrambled(word: str) -> bool:
    """Whether a word is neither prose nor the name of a program: `T3mXk29`, but not `python3`."""
    if not re.search("[A-Za-z]", word) or re.search(r"\d[a-z]+\d+[a-z]+\d", word[:JUDGED_CHARS]):
        return True
    return not word.islower() and (bool(re.search(r"\d", word)) or looks_generated(word))


def is_stand_in(value: str) -> bool:
    """Whether it is a mask, or words that ask for a secret: `sk-xxxxxxxx`, `your-key-here`."""
    return bool(re.search(_STAND_IN, value[:JUDGED_CHARS]))


def is_literal(value: str) -> bool:
    """False for variables, templates and masks, which say where a secret is but hold none."""
    if PLACEHOLDER_PREFIX in value or re.search(r"\$[{(]|`|\{\{", value) or is_stand_in(value):
        return False
    is_generated_word = re.fullmatch(r"\$(?=.*[a-z])(?=.*[A-Z])\w{8,}", value)
    return not re.match(_REFERENCE, value) or bool(is_generated_word and looks_generated(value))


def is_secret(value: str, hint: Hint, place: Place) -> bool:
    """Whether a value is a secret, given what its name suggests and how it is written."""
    value = value[:JUDGED_CHARS]
    if len(value) < 4 or re.fullmatch(_KEYWORD, value) or re.match(_LOCATION, value):
        return False
    if hint is Hint.KEY and re.fullmatch(_ID, value):
        return False
    if hint not in (Hint.PASSWORD, Hint.SECRET):
        return len(value) >= 16 and _is_one_random_word(value) and is_literal(value)
    if not is_literal(value) or re.search(_PATTERN, value):
        return False
    if re.search(r"\s", value):
        if place in (Place.DATA, Place.LINE) and _is_random_with_operators(value):
            return True
        return hint is Hint.PASSWORD and place in (Place.DATA, Place.LINE) and not _is_prose(value)
    if place is not Place.DATA and _is_code(value):
        return False
    if place is Place.NEARBY:
        is_chosen = hint is Hint.PASSWORD and re.fullmatch(_PLAINLY_A_PASSWORD, value)
        return bool(is_chosen) or (len(value) >= 10 and _is_one_random_word(value))
    if len(value) >= 8 and _is_one_random_word(value):
        return True
    return _may_be_chosen(value, hint, place)


def _is_random_with_operators(value: str) -> bool:
    """Whether it is random text in which operators stand by chance, as in `x7 & T3mXk29`."""
    words = [word for word in re.split(r"[\s;|&]+", value) if len(word) > 3]
    has_operator = bool(re.search("[;|&] ", value))
    return has_operator and all(map(is_scrambled, words)) and any(map(looks_generated, words))


def _is_one_random_word(value: str) -> bool:
    """Whether it is one random word, and not a path, a name with a hash in it, or short words."""
    if re.search(r"\s|ABCDEF|abcdef|^[a-z]+[:/][\w.-]+[:/]|^sha\d+[:-]", value) or _is_code(value):
        return False
    return looks_generated(value) and not re.fullmatch(_JOINED_WORDS, value)


def _is_code(value: str) -> bool:
    """Whether it is an attribute, a call, a lookup or a generic type."""
    found = re.match(r"[&*!@(\[]*([A-Za-z_$][\w$]*)(?:\??\.[A-Za-z_]|->|::|[(\[<])", value)
    if not found or (not found[1].islower() and looks_generated(found[1])):
        return False
    return not re.search(r"[#%^~]|\d[A-Za-z]+\d+[A-Za-z]+\d", value)


def _is_prose(value: str) -> bool:
    """Whether it is a label or a message, and not a passphrase."""
    return bool(
        re.search(_NAMES_A_SECRET, value)
        or re.search(r"^\s|\s$|^[A-Z][a-z]+,? [^\d]*$|[.:?]$|[^\x00-\x7f]|^-| [-=|&+?(]", value)
        or re.search(r"(?i)\b(?:the|must|not|to|of|if|or|for|is|str|string)\b", value)
    )


def _may_be_chosen(value: str, hint: Hint, place: Place) -> bool:
    """Whether a person may have picked these words, digits and marks as a secret."""
    if not value.isascii() and not re.search(r"\d", value):
        return False  # a translated label
    if not re.search("[A-Za-z]", value):
        return hint is Hint.PASSWORD and place is not Place.LOOSE and value.isdigit()
    if re.fullmatch(r"_?[A-Z][A-Z\d]*(_[A-Z\d]+)+|_[a-z_]+\d?", value):
        return False  # a constant, or the name of a variable
    is_identifier = bool(re.fullmatch(r"[A-Za-z_]\w*[?!]?", value))
    has_digit = bool(re.search(r"\d", value))
    names_itself = bool(re.search(_NAMES_A_SECRET, value))
    if place is not Place.DATA and is_identifier:
        if names_itself and not re.search(r"\d\d$", value):
            return False
        if re.match(r"(?i)u?int\d|bytes\d", value):
            return False  # a type
        if not has_digit:
            is_plain_word = value.isalpha() and value.islower()
            return hint is Hint.PASSWORD and place is Place.LINE and is_plain_word
    if has_digit or re.search(r"\w[!@#$%^&]|\w\*\w", value):
        if hint is Hint.SECRET:
            return len(value) >= 8
        return len(value) >= (6 if place is Place.LOOSE else 4)
    if place is Place.LOOSE:
        return False
    is_long = len(value) >= 20 or len(re.findall("[-_.]", value)) >= 3
    if names_itself:
        return place is Place.DATA and bool(re.match(r"(?i)(?:my|super|top|very)[a-z]", value))
    return hint is Hint.PASSWORD or is_long
