"""The first stage: from text to a tree."""

import re

from curt.actions.shell.plain import PlainReader
from curt.actions.shell.tree import Block, Unreadable, block_of
from curt.actions.shell.words import UnreadableError


def parse(text: str) -> Block:
    """What cannot be read is an `Unreadable` command, beside those that can."""
    text = text.replace("\0", "")  # as bash does
    try:
        return PlainReader(text).statements()
    except UnreadableError:
        from curt.actions.shell.grammar import GrammarReader  # loads tree-sitter

    block = GrammarReader(text).read()
    if "((" in text and _is_unreadable(block, text):
        # Where `((` is no arithmetic, it is two subshells. The grammar does not know that.
        spaced = re.sub(r"\((?=\()", "( ", text)
        if not _is_unreadable(retried := GrammarReader(spaced).read(), spaced):
            return block[:1] + retried
    return block


def _is_unreadable(block: Block, text: str) -> bool:
    return block[:1] == block_of(Unreadable(text))
