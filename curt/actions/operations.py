"""An API's operation as a command, so that the catalogue can judge it by its name.

MCP tools, GraphQL mutations and SDK methods name what they do. `delete_repository`,
`volumeDelete` and `DeleteDBInstance` become commands of a made-up program:

    api: delete repository
    api: delete volume
    api: delete instance db

The verb comes first, then what it is done to, in the singular, and then all the other words.
"""

import re
from collections.abc import Sequence

PROGRAM = "api:"


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A name's first verb is what it does, so `list_deleted_projects` and `get_purge_status` only look.
LOOKING = word_set(
    "analyse analyze ask browse check count describe diff estimate explain fetch find format"
    " generate get inspect lint list lookup parse plan preview read recommend review scan search"
    " show simulate status suggest summarize translate validate verify view watch"
)
STORING = word_set("add cancel comment create draft insert register save schedule set store undo")
ACTING = word_set(
    "archive clear deallocate del delete deploy deprovision deregister destroy drain drop empty"
    " erase flush flushall flushdb promote prune publish purge remove reset restore rm scale stop"
    " teardown terminate transfer truncate uninstall unpublish update wipe yank"
)
_ALSO_NOUNS = word_set("comment draft plan preview review schedule status store view")
_PREPOSITIONS = word_set("and at by for from in of on or to with")
_NO_NOUNS = word_set(
    "a an all api async batch bulk force hard manage management many multiple mutation now one"
    " permanent permanently recursive recursively single the tool write"
)
_VAGUE_NOUNS = ("", "resource", "entity")


def words_of(name: str) -> list[str]:
    """The words of a name in snake, kebab or camel case, in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z\d]+", name)]


def verb_of(words: Sequence[str]) -> str:
    """What a name of these words does. Empty if it has no verb that curt knows."""
    verbs = [word for word in words if word in LOOKING or word in STORING or word in ACTING]
    if len(verbs) > 1 and verbs[0] in _ALSO_NOUNS and words[-1] in ACTING:
        return words[-1]  # as in `vector_store_delete`
    return verbs[0] if verbs else ""


def operation_words(name: str, context: str = "", kind: str = "") -> list[str]:
    """The words of an operation's command, or none if it changes nothing that exists.

    `context` names the service. `kind` says what it acts on, if its own name does not.
    """
    words = words_of(name)
    verb = verb_of(words)
    if verb not in ACTING and (verb, words[-1:]) != ("create", ["release"]):
        return []
    at = words.index(verb)
    noun = _noun_of(words[at + 1 :]) or _noun_of(words[:at])
    if noun in _VAGUE_NOUNS:
        noun = _noun_of(words_of(kind)) or noun
    others = [
        word for word in words + words_of(context) if verb != word and _singular(word) != noun
    ]
    return [PROGRAM, verb, noun or "it", *dict.fromkeys(others)]


def _noun_of(words: Sequence[str]) -> str:
    """The word that a phrase is about: `member` in `project member from team`."""
    noun = ""
    for word in words:
        if word in _PREPOSITIONS:
            break
        if word not in _NO_NOUNS and not re.fullmatch(r"v?\d+", word):
            noun = word
    return _singular(noun)


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    return re.sub(r"(?<=x|h)(?<!cach)es$|(?<=ss)es$|(?<![siu])s$", "", word)
