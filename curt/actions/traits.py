"""The traits of an action that depend on where the project and the home folder are."""

from functools import lru_cache

from curt.actions.action import Action, Trait
from curt.model.site import Site

TEMPORARY_FOLDERS = (
    "/tmp",
    "/var/tmp",
    "/var/folders",
    "/dev/shm",
    "/private/tmp",
    "/private/var/tmp",
    "/private/var/folders",
    "~/AppData/Local/Temp",
)


def traits_of(action: Action, site: Site) -> frozenset[Trait]:
    """A file goes by where it really is, and a command by the folder that it runs in."""
    path = action.folder
    if action.kind == "file":
        path = action.real or action.path or action.outline
    if path is None or not site.is_absolute(path):
        return action.traits
    is_remote = Trait.REMOTE in action.traits
    traits = _of_place(path, is_remote, site)
    if any(Trait.TEMPORARY not in _of_place(left, is_remote, site) for left in action.if_cd_failed):
        traits -= {Trait.TEMPORARY}
    return action.traits | traits


@lru_cache(maxsize=4096)
def _of_place(path: str, is_remote: bool, site: Site) -> frozenset[Trait]:
    names = site.names_of(path)
    if not is_remote and site.project and any(site.holds(site.checkout_of(n), n) for n in names):
        return frozenset()
    # A project or a home may itself lie in a temporary folder, and is no less precious for that.
    precious = [each for each in (site.project, site.home) if each and not is_remote]
    is_near = any(site.holds(a, b) or site.holds(b, a) for a in precious for b in names)
    for folder in TEMPORARY_FOLDERS:
        if site.holds(site.resolve(folder), path) and (folder.startswith("~") or not is_near):
            return frozenset({Trait.OUTSIDE, Trait.TEMPORARY})
    return frozenset({Trait.OUTSIDE})
