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
    """An action's traits, with those of its place: a file's real path, or a command's folder."""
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
    is_in_checkout = any(site.holds(site.checkout_of(name), name) for name in names)
    if is_in_checkout and site.project and not is_remote:
        return frozenset()
    # A project or a home may itself lie in a temporary folder, and is no less precious for that.
    precious = [] if is_remote else [folder for folder in (site.project, site.home) if folder]
    is_near = any(
        site.holds(folder, name) or site.holds(name, folder)
        for folder in precious
        for name in names
    )
    for folder in TEMPORARY_FOLDERS:
        if site.holds(site.resolve(folder), path) and (folder.startswith("~") or not is_near):
            return frozenset({Trait.OUTSIDE, Trait.TEMPORARY})
    return frozenset({Trait.OUTSIDE})
