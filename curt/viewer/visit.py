"""A request for a page, and what a page's function answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from curt.errors import CurtError
from curt.report import pages
from curt.report.frame import PageFrame, Pager
from curt.viewer.library import Library, Shelf


class Visit(NamedTuple):
    """A reader who has just come cannot wait. The script of an open page can."""

    library: Library
    query: Mapping[str, str]
    can_wait: bool

    def text(self, name: str) -> str:
        return self.query.get(name, "").strip()

    def number(self, name: str) -> int:
        text = self.text(name) or "1"
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            raise CurtError(f"`{name}` is a number, not `{text}`")
        return int(text)

    def shelf(self) -> Shelf | None:
        return self.library.shelf() if self.can_wait else self.library.shelf_at_hand()

    def would_wait(self, shelf: Shelf) -> bool:
        """Whether work on all sessions would keep a reader waiting for the first screen."""
        return not self.can_wait and self.library.is_large(shelf.sessions.values())


class Page(NamedTuple):
    """`basis` is all that it is drawn from. A sketch has none, so its script asks again soon."""

    basis: object
    draw: Callable[[PageFrame], str]
    pager: Pager | None = None
    problems: Sequence[str] = ()


def placeholder(doing: str) -> Page:
    return Page(None, lambda frame: pages.notice(f"{doing}…", "", frame))
