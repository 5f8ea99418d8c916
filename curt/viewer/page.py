"""What the viewer's pages share: the request, the page that answers it, and paging."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from curt.errors import CurtError
from curt.report import pages
from curt.report.frame import NavLink, PageFrame, Pager, address
from curt.viewer.library import Library, Shelf

MOST_ROWS = 20_000  # on one page, whatever its address asks for


class PageRequest(NamedTuple):
    """One HTTP request for a page."""

    library: Library
    query: Mapping[str, str]
    can_wait: bool  # true for an open page's background polls, and false for a first load

    def text(self, name: str) -> str:
        return self.query.get(name, "").strip()

    def number(self, name: str) -> int:
        text = self.text(name) or "1"
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            raise CurtError(f"`{name}` is a number, not `{text}`")
        return int(text)

    def shelf(self) -> Shelf | None:
        """The sessions on view, or None if reading them would hold up a first load."""
        return self.library.shelf() if self.can_wait else self.library.shelf_if_quick()

    def would_wait(self, shelf: Shelf) -> bool:
        """Whether work on all sessions would keep a reader waiting for the first screen."""
        return not self.can_wait and self.library.is_large(shelf.sessions.values())


class Page(NamedTuple):
    """A page that is ready to be drawn."""

    cache_key: object  # changes whenever the page would; None makes the browser poll again soon
    draw: Callable[[PageFrame], str]
    pager: Pager | None = None
    problems: Sequence[str] = ()


def placeholder(doing: str) -> Page:
    """A page that only says what is being done, until a poll brings the real one."""
    return Page(None, lambda frame: pages.notice(f"{doing}…", "", frame))


class ListPart(NamedTuple):
    """The rows from `first` to `last`, counted from 1. A URL writes it as `201-400` or `201-`."""

    first: int
    last: int | None  # None for all the rest

    def __str__(self) -> str:
        return f"{self.first}-{self.last or ''}"

    @property
    def rows(self) -> slice:
        start = self.first - 1
        return slice(start, min(self.last or start + MOST_ROWS, start + MOST_ROWS))


class Paging(NamedTuple):
    """Splits a long list into parts of `size` rows."""

    noun: str
    size: int

    def asked(self, query: Mapping[str, str], total: int, row: int = 1) -> ListPart:
        """The part that the address names if the list is that long, or else the one with `row`."""
        if not (text := query.get("part")):
            return self.holding(row, total)
        if not (ends := re.fullmatch(r"([1-9][0-9]{0,8})-([1-9][0-9]{0,8})?", text)):
            raise CurtError(f"`{text}` is not a part of a list", "write `1-200`, or `1-` for all")
        first = int(ends[1])
        if first > max(total, 1):
            return self.holding(total, total)
        return ListPart(first, max(int(ends[2]), first) if ends[2] else None)

    def holding(self, row: int, total: int) -> ListPart:
        start = max(min(row, total) - 1, 0) // self.size * self.size
        return ListPart(start + 1, start + self.size if start + self.size < total else None)

    def pager(self, part: ListPart, total: int, page: str, query: Mapping[str, str]) -> Pager:
        """The caption and the links to other parts. Each link keeps `query`."""
        start, stop = part.rows.start, min(part.rows.stop, total)
        rows: dict[str, int] = {}
        if start:
            rows |= {"First": 1, "Previous": start}
        if stop < total:
            rows |= {"Next": stop + 1, "Last": total}
        links = [
            NavLink(label, address(page, **query, part=str(self.holding(row, total))))
            for label, row in rows.items()
        ]
        return Pager(str(part), f"{self.noun} {start + 1:,} to {stop:,} of {total:,}", links)
