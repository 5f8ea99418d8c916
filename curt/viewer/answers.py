"""From a page's name and query to its HTML, or to word that the reader has it already."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from http import HTTPStatus

from curt.errors import CurtError, describe
from curt.report import pages
from curt.report.frame import NavLink, PageFrame, address
from curt.support.codec import hash_bytes
from curt.viewer.audit import AuditPage
from curt.viewer.diff import DiffPage
from curt.viewer.history import HistoryPage
from curt.viewer.library import Library, NoSuchSessionError
from curt.viewer.replay import ReplayPage
from curt.viewer.session import session_page
from curt.viewer.sessions import SessionsPage
from curt.viewer.visit import Page, Visit

_NAVIGATION = {"": "Sessions", "audit": "Audit", "replay": "Replay", "file": "Files"}


class Answerer:
    def __init__(self, library: Library, rules: Sequence[str], against: Sequence[str]) -> None:
        if against and not rules:
            raise CurtError("--against compares two policies", "name the new one with --rules")
        self._library = library
        self._has_rules = bool(rules)
        self._pages: dict[str, Callable[[Visit], Page]] = {
            "": SessionsPage(),
            "session": session_page,
            "audit": AuditPage(),
            "replay": ReplayPage(rules, against),
            "file": HistoryPage(),
            "diff": DiffPage(),
        }

    def first_page(self) -> str:
        """The replay if there is a policy, or the session if only one was named, or the list."""
        if self._has_rules:
            return address("replay")
        named = [*self._library.shelf().sessions] if self._library.selection.is_one else []
        return address("session", id=named[0]) if len(named) == 1 else address("")

    def answer(self, name: str, query: Mapping[str, str], has: str | None) -> tuple[int, str]:
        """An open page says which version it `has`."""
        if name not in self._pages:
            return _answer(name, _failure("No such page", name), has, HTTPStatus.NOT_FOUND)
        try:
            page = self._pages[name](Visit(self._library, query, can_wait=has is not None))
            return _answer(name, page, has, HTTPStatus.OK)
        except Exception as error:  # one bad page must not end the viewer, or go unexplained
            page = _failure("This cannot be shown", describe(error))
            return _answer(name, page, has, _status_of(error))


def _answer(name: str, page: Page, has: str | None, status: int) -> tuple[int, str]:
    basis = ascii((page.basis, page.pager, page.problems))
    version = "" if page.basis is None else hash_bytes(basis.encode())[:8].hex()
    if version and version == has:
        return HTTPStatus.NO_CONTENT, ""
    navigation = [NavLink(label, address(to), to == name) for to, label in _NAVIGATION.items()]
    return status, page.draw(PageFrame(version, navigation, page.pager, page.problems))


def _failure(title: str, cause: str) -> Page:
    return Page(cause, partial(pages.notice, title, cause))


def _status_of(error: Exception) -> int:
    if isinstance(error, NoSuchSessionError):
        return HTTPStatus.NOT_FOUND
    is_input = isinstance(error, CurtError)
    return HTTPStatus.BAD_REQUEST if is_input else HTTPStatus.INTERNAL_SERVER_ERROR
