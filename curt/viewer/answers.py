"""Route a request to its page, and answer with HTML or with 204 if nothing has changed."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from http import HTTPStatus

from curt.errors import CurtError, describe
from curt.report import pages
from curt.report.frame import NavLink, PageFrame, address
from curt.support.codec import hash_bytes
from curt.viewer.library import Library, NoSuchSessionError
from curt.viewer.page import Page, PageRequest
from curt.viewer.queries import AuditPage, HistoryPage
from curt.viewer.replay import ReplayPage
from curt.viewer.sessions import DiffPage, SessionsPage, session_page

_NAVIGATION = {"": "Sessions", "audit": "Audit", "replay": "Replay", "file": "Files"}


class Answerer:
    def __init__(self, library: Library, rules: Sequence[str], against: Sequence[str]) -> None:
        if against and not rules:
            raise CurtError("--against compares two policies", "name the new one with --rules")
        self._library = library
        self._has_rules = bool(rules)
        self._pages: dict[str, Callable[[PageRequest], Page]] = {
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

    def answer(
        self, name: str, query: Mapping[str, str], shown_version: str | None
    ) -> tuple[int, str]:
        """The HTTP status and HTML. `shown_version` is what a polling page already shows."""
        if name not in self._pages:
            return _answer(
                name, _failure("No such page", name), shown_version, HTTPStatus.NOT_FOUND
            )
        try:
            request = PageRequest(self._library, query, can_wait=shown_version is not None)
            page = self._pages[name](request)
            return _answer(name, page, shown_version, HTTPStatus.OK)
        except Exception as error:  # one bad page must not end the viewer, or go unexplained
            page = _failure("This cannot be shown", describe(error))
            return _answer(name, page, shown_version, _status_of(error))


def _answer(name: str, page: Page, shown_version: str | None, status: int) -> tuple[int, str]:
    cache_key = ascii((page.cache_key, page.pager, page.problems))
    version = "" if page.cache_key is None else hash_bytes(cache_key.encode())[:8].hex()
    if version and version == shown_version:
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
