"""Where a restore may write.

A log can come from anyone, and can name any project and any path. So the permission comes from
the user: from the checkout that they are in, the paths that they name, or their answer.
"""

import os
import shlex
from collections.abc import Sequence

from curt.errors import CurtError
from curt.model.settings_files import is_project_settings
from curt.model.site import is_within
from curt.support.checkouts import Checkout, top_of
from curt.support.places import folders_up, home_of


def checkout_here() -> str:
    """The top of the checkout that the user is in, or else the current folder."""
    try:
        folder = os.getcwd()
    except FileNotFoundError:  # that folder may be what the call deleted
        return "/"
    # A client's sandbox can leave an empty `.git` in a folder above, which is no checkout.
    return Checkout.of(folder, os.environ).top if top_of(folder) else folder


class Places:
    """`named` and `to` are as the user typed them. `will_ask` is true if they confirm the list."""

    def __init__(self, project: str, named: Sequence[str], to: str | None, will_ask: bool) -> None:
        self.project = project
        self.to = None if to is None else os.path.realpath(to)
        self._will_ask = will_ask
        self._here = checkout_here()
        self._too_wide = folders_up(os.path.realpath(home_of(os.environ)))
        self._named = {given: self._meanings(given) for given in named}

    def is_wanted(self, path: str) -> bool:
        return not self._named or bool(self._names_for(path))

    def not_found(self, paths: Sequence[str]) -> list[str]:
        """The names that stand for none of these paths."""
        return [
            given
            for given, meanings in self._named.items()
            if not any(is_within(path, meaning) for path in paths for meaning in meanings)
        ]

    def is_outside_and_unnamed(self, path: str) -> bool:
        """Whether a path is outside the project, and the user did not name it or its folder."""
        if self._is_in_project(path):
            return False
        return not any(
            name not in self._too_wide and not is_within(self.project, name)
            for name in self._names_for(path)
        )

    def destination(self, path: str) -> str:
        """Where a file goes. Raises an error if the user has not allowed that."""
        is_plain = "\0" not in path and {"", ".", ".."}.isdisjoint(path.split("/")[1:])
        if not is_plain or not (path.startswith("/") or self._is_in_project(path)):
            raise CurtError("this is no path that the hook would record")
        if self.to:
            inside = path[len(self.project) :] if self._is_in_project(path) else path
            return os.path.join(self.to, inside.lstrip("/"))
        if self._is_in_project(path) and not os.path.isdir(self.project):
            hint = f"name its new place with --to DIR, or add --to {shlex.quote(self.project)}"
            raise CurtError("its project is not there any more", hint)
        folders = (self._here, *self._names_for(path))
        if not self._will_ask and not any(
            is_within(path, folder) and folder not in self._too_wide for folder in folders
        ):
            hint = "run this in its checkout, or name the file"
            raise CurtError("it is not in the checkout that you are in", hint)
        return path

    def check_unproven(self, path: str) -> None:
        """Bytes that the log chose become an agent's settings only if the user says so."""
        is_allowed = self._will_ask or path in self._names_for(path)
        if is_project_settings(path.lower()) and not is_allowed:
            raise CurtError("it holds an agent's settings, and there is no copy", "name the file")

    def _is_in_project(self, path: str) -> bool:
        return bool(self.project) and is_within(path, self.project)

    def _names_for(self, path: str) -> list[str]:
        meanings = (meaning for meanings in self._named.values() for meaning in meanings)
        return [meaning for meaning in meanings if is_within(path, meaning)]

    def _meanings(self, given: str) -> list[str]:
        """The recorded paths that an argument may stand for."""
        if not given:
            raise CurtError("a PATH is empty")
        folder, name = os.path.split(os.path.abspath(given))
        path = os.path.join(os.path.realpath(folder), name)
        target = os.path.realpath(given)  # to name a link is not to name what lies outside
        meanings = [path, target] if self._is_in_project(target) else [path]
        may_have_moved_here = self.to or not os.path.isdir(self.project)
        if may_have_moved_here and is_within(path, self._here) and not self._is_in_project(path):
            meanings.append(self.project + path[len(self._here) :])
        return meanings
