"""New words made from others. Each remembers which parts of its text are unknown."""

import posixpath
import re
from collections.abc import Sequence

from curt.actions.action import Word


def placeholder(name: str) -> Word:
    """A word whose value is unknown, written `${name}` so that a shell reads it as unknown too."""
    text = f"${{{name}}}"
    return Word(text, computed=True, unknown=(text,))


def derived(text: str, *sources: Word) -> Word:
    """A word whose text was cut from `sources`, or put together from them."""
    unknown = {part: None for word in sources for part in word.unknown if part in text}
    return Word(
        text,
        computed=bool(unknown) or any(word.computed and not word.unknown for word in sources),
        is_glob=any(word.is_glob for word in sources),
        unknown=tuple(unknown),
        has_quoted_tilde=any(word.has_quoted_tilde for word in sources[:1]),
    )


def joined(words: Sequence[Word]) -> Word:
    """The words as one, with spaces between them."""
    return Word(
        " ".join(word.text for word in words),
        computed=any(word.computed for word in words),
        unknown=tuple(dict.fromkeys(part for word in words for part in word.unknown)),
    )


def below(folder: Word, name: Word) -> Word:
    """The path of `name` in `folder`."""
    path = derived(posixpath.join(folder.text, name.text), folder, name)
    # An empty `"$x/"` is the root, but an empty `"$x"` is no folder at all.
    return path._replace(may_be_empty=folder.may_be_empty and not folder.is_unknown)


def copies(sources: Sequence[Word], target: Word) -> list[Word]:
    """The paths that copying `sources` to `target` writes."""
    if not sources:
        return []
    is_several = len(sources) > 1 or (sources[0].is_glob and not target.is_glob)
    is_folder = re.search(r"(^|/)(\.{1,2}|~|)$", target.text)  # it ends in `/`, `.`, `..` or `~`
    if not is_several and not is_folder:
        return [target]
    # The folder is known even if the name in it is not.
    return [
        below(target, Word(posixpath.basename(source.text.rstrip("/")), is_glob=source.is_glob))
        for source in sources
    ]
