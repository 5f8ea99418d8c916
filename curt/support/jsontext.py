"""Change the value that a JSON text holds, and leave the rest of the text as it was typed."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|(//[^\r\n]*|/\*.*?(?:\*/|\Z))', re.DOTALL)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def without_comments(text: str) -> str:
    """The text with spaces for its comments, so that everything else stays where it is."""
    return _STRING_OR_COMMENT.sub(lambda m: re.sub(r"[^\r\n]", " ", m[0]) if m[1] else m[0], text)


def comments_in(text: str) -> list[str]:
    return list(filter(None, _STRING_OR_COMMENT.findall(text)))


def rewritten(text: str, wanted: Any) -> str:
    """The text, edited to hold `wanted`. What it gains follows its indentation and line ends."""
    while True:
        document = _Document(text)
        whole = document.item_at(0, key=None, depth=0)
        if _is_same(whole.value, wanted):
            return text
        text = document.one_step_nearer(whole, wanted)


class _Item(NamedTuple):
    """The whole value, a member of an object or an element of a list, and where its text is."""

    key: str | None
    value: Any
    depth: int
    start: int  # of its key, if it has one
    value_start: int
    end: int


class _Document:
    """A text. Each edit returns another."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._bare = without_comments(text)
        indent = re.search(r'^[ \t]+(?=")', self._bare, re.MULTILINE)
        self._indent = indent[0] if indent else "  "
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def item_at(self, position: int, key: str | None, depth: int) -> _Item:
        start = self._next_value(position)
        value, end = _DECODER.raw_decode(self._bare, start)
        return _Item(key, value, depth, start, start, end)

    def one_step_nearer(self, whole: _Item, wanted: Any) -> str:
        """Mend the first difference between an item's value and the wanted one."""
        if type(whole.value) is not type(wanted) or not isinstance(wanted, dict | list):
            kept = self._comments_of(whole.value_start, whole)
            new = kept + self._laid_out(wanted, whole.depth)
            return self._text[: whole.value_start] + new + self._text[whole.end :]
        items = list(self._items_in(whole))
        if isinstance(wanted, list):
            for item, value in zip(items, wanted, strict=False):
                if not _is_same(item.value, value):
                    is_extra = len(items) > len(wanted)
                    return (
                        self._without(item, whole)
                        if is_extra
                        else self.one_step_nearer(item, value)
                    )
            if len(items) > len(wanted):
                return self._without(items[-1], whole)
            return self._with(self._laid_out(wanted[len(items)], whole.depth + 1), whole, items)
        for key, item in {item.key: item for item in items}.items():  # the last of a name counts
            if key not in wanted:
                return self._without(item, whole)
            if not _is_same(item.value, wanted[key]):
                return self.one_step_nearer(item, wanted[key])
        key = next(key for key in wanted if key not in whole.value)
        member = f"{self._laid_out(key, 0)}: {self._laid_out(wanted[key], whole.depth + 1)}"
        return self._with(member, whole, items)

    def _items_in(self, whole: _Item) -> Iterator[_Item]:
        position = whole.value_start + 1
        while self._next_value(position) < whole.end - 1:
            item = self.item_at(position, None, whole.depth + 1)
            if isinstance(whole.value, dict):
                item = self.item_at(item.end, item.value, item.depth)._replace(start=item.start)
            yield item
            position = item.end

    def _with(self, new: str, whole: _Item, items: list[_Item]) -> str:
        """Add a last item, after any comments."""
        last = items[-1].end if items else whole.value_start + 1
        closing = whole.end - 1
        comments = self._text[last:closing].rstrip()
        space = self._text[last + len(comments) : closing]
        if not items and "\n" not in space:
            space = self._line_start(whole.depth)
        added = ("," if items else "") + comments + self._line_start(whole.depth + 1) + new
        return self._text[:last] + added + space + self._text[closing:]

    def _without(self, item: _Item, whole: _Item) -> str:
        """Take an item out, with a comma. Comments that it had inside stay."""
        before, after = self._text[: item.start], self._text[item.end :]
        following = self._bare[item.end :].lstrip()
        preceding = self._bare[: item.start].rstrip()
        if following.startswith(","):
            comma = len(after) - len(following)
            after = after[:comma] + after[comma + 1 :]
        elif preceding.endswith(","):
            before = before[: len(preceding) - 1] + before[len(preceding) :]
        before += self._comments_of(item.start, item)
        trimmed = before.rstrip()
        if len(trimmed) == whole.value_start + 1 and after.lstrip().startswith(("]", "}")):
            return trimmed + after.lstrip()
        would_be_comment = not without_comments(trimmed + "x").endswith("x")
        is_line_over = after.startswith(("\r", "\n"))
        return (before if would_be_comment and not is_line_over else trimmed) + after

    def _comments_of(self, start: int, item: _Item) -> str:
        """The comments from `start` to the item's end, each on a line of its own."""
        comments = comments_in(self._text[start : item.end])
        return "".join(comment + self._line_start(item.depth) for comment in comments)

    def _next_value(self, position: int) -> int:
        """Where the next key, value or closing bracket is."""
        gap = _BETWEEN_VALUES.match(self._bare, position)
        assert gap
        return gap.end()

    def _line_start(self, depth: int) -> str:
        return self._newline + self._indent * depth

    def _laid_out(self, value: Any, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._line_start(depth))


def _is_same(one: Any, other: Any) -> bool:
    return one is other or bool(one == other)  # NaN is one object, and equals nothing
