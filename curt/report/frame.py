"""What surrounds a page, and where its links lead. The default is one self-contained file."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

from msgspec import Struct


def anchor(session: str, place: int | str | None = None) -> str:
    """The id of a call's row, by its number, or with no number that of the session's heading."""
    name = quote(session, safe="", errors="replace")
    return f"{name}:{'' if place is None else place}"


def address(page: str, **query: object) -> str:
    """That of one of the viewer's pages, from any other. Empty values are left out."""
    given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
    return f"./{page}?{given}" if given else f"./{page}"


class NavLink(NamedTuple):
    label: str
    address: str
    is_current: bool = False


class Pager(NamedTuple):
    """Which `part` of a list is on the page. There are `links` only if it has other parts."""

    part: str
    caption: str
    links: Sequence[NavLink]


class PageFrame(Struct, frozen=True):
    """Only a page of `curt view` has a `version`, by which its script asks for a newer one."""

    version: str | None = None
    navigation: Sequence[NavLink] = ()
    pager: Pager | None = None
    problems: Sequence[str] = ()

    @property
    def is_served(self) -> bool:
        return self.version is not None

    @property
    def is_partial(self) -> bool:
        return bool(self.pager and self.pager.links)

    def link(self, session: str, n: int | None = None, row: str = "") -> str:
        """To a session, to its call `n`, or to a `row` after that call, by its anchor."""
        row = row or anchor(session, n)
        if not self.is_served:
            return f"#{row}"
        page = address("session", id=session, call=n)
        return page if n is None else f"{page}#{row}"


ONE_FILE = PageFrame()
