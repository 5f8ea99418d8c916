"""What surrounds a page, and where its links lead. The default is one self-contained file."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

from msgspec import Struct


def anchor(session: str, place: int | str | None = None) -> str:
    """The HTML id of a row, such as a call by its number, or else of the session's heading."""
    name = quote(session, safe="", errors="replace")
    return f"{name}:{'' if place is None else place}"


def address(page: str, **query: object) -> str:
    """The relative URL of one of the viewer's pages. Empty values are left out."""
    given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
    return f"./{page}?{given}" if given else f"./{page}"


class NavLink(NamedTuple):
    label: str
    address: str
    is_current: bool = False


class Pager(NamedTuple):
    """Which part of a long list is on the page."""

    part: str
    caption: str
    links: Sequence[NavLink]  # to the other parts, if there are any


class PageFrame(Struct, frozen=True):
    """What surrounds a page's content: navigation, a pager and any problems."""

    version: str | None = None  # only in `curt view`, whose script polls for a newer one
    navigation: Sequence[NavLink] = ()
    pager: Pager | None = None
    problems: Sequence[str] = ()

    @property
    def is_served(self) -> bool:
        return self.version is not None

    @property
    def is_partial(self) -> bool:
        return bool(self.pager and self.pager.links)

    def link(self, session: str, n: int | None = None) -> str:
        """The URL of a session, or of its call `n`."""
        row = anchor(session, n)
        if not self.is_served:
            return f"#{row}"
        page = address("session", id=session, call=n)
        return page if n is None else f"{page}#{row}"


ONE_FILE = PageFrame()
