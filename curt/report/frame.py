"""What surrounds a page, and where its links lead. The default is one self-contained file."""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct


def anchor(session: str, place: int | str | None = None) -> str:
    """The id of a call's row, by its number, or with no number that of the session's heading."""
    name = quote(session, safe="", errors="replace")
    return f"{name}:{'' if place is None else place}"


def link_in_page(session: str, n: int | None) -> str:
    return f"#{anchor(session, n)}"


class NavLink(NamedTuple):
    label: str
    address: str
    is_current: bool = False


class PageFrame(Struct, frozen=True):
    """`static` is the address under which a server has `rendering.assets()`, if one does.

    `link` gives the address of a session's call or, with no number, of the session. `pager` leads
    to the other parts of a long page.
    """

    static: str | None = None
    navigation: Sequence[NavLink] = ()
    pager: Sequence[NavLink] = ()
    link: Callable[[str, int | None], str] = link_in_page

    @property
    def leads_elsewhere(self) -> bool:
        """Whether a link can reach a call that is not on the page."""
        return self.link is not link_in_page


ONE_FILE = PageFrame()
