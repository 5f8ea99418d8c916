"""The first stage: from text to a tree."""

from curt.actions.shell.plain import PlainReader
from curt.actions.shell.tree import Block
from curt.actions.shell.words import UnreadableError


def parse(text: str) -> Block:
    """What cannot be read is an `Unreadable` command, beside those that can."""
    text = text.replace("\0", "")  # as bash does
    try:
        return PlainReader(text).statements()
    except UnreadableError:
        from curt.actions.shell.grammar import GrammarReader  # loads tree-sitter

        return GrammarReader(text).read()
