"""The actions of one call, as the interpreter finds them."""

from collections.abc import Iterable

from msgspec.structs import replace

from curt.actions.action import FILE_NAMES, IF_CD_FAILED, Action, Source, Trait, Word
from curt.actions.shell.flow import Flow, Machine
from curt.actions.shell.paths import (
    ELSEWHERE,
    KnownFolders,
    fits_any_folder,
    is_file,
    locate,
    may_be_root,
    outline_of,
)
from curt.actions.shell.state import FOLDER, NOTHING, Origin, Positions, State
from curt.errors import LimitError
from curt.model.calls import FileOp
from curt.model.observations import IS_NEW, Observer
from curt.model.site import Site, is_within
from curt.support import limits

_TRAIT_SETS = {trait: frozenset({trait}) for trait in Trait}  # shared between actions


class ActionList:
    """The growing list of a call's actions. A method that adds some returns their positions."""

    def __init__(self, actions: list[Action], site: Site, observer: Observer) -> None:
        self.actions = actions
        self.observer = observer
        self.site = site
        self._writes: dict[tuple[str, str], list[int]] = {}  # by host and path
        self.sources_traced = 0
        self._folders = KnownFolders(actions)
        # The position of a delete, and the path that it hits instead if a `cd` failed.
        self._stray_deletes: list[tuple[int, Word]] = []

    def site_of(self, flow: Flow) -> Site:
        return ELSEWHERE if flow.machine else self.site

    def add(self, action: Action, flow: Flow, machine: Machine | None) -> int:
        self._check_room()
        self._count_sources(len(action.fed_by))
        action.needs = flow.needs
        action.source = flow.source
        if flow.source and Trait.RUNS_INPUT in action.traits and self._is_fetched_inside(action):
            age = Trait.NEW_SCRIPT if self._is_new(flow.source) else Trait.OLD_SCRIPT
            action.traits |= _TRAIT_SETS[age]
        if machine:
            action.host = machine.host
            action.traits |= _TRAIT_SETS[Trait.REMOTE]
        self.actions.append(action)
        return len(self.actions) - 1

    def opaque(
        self, text: str, flow: Flow, code: Positions = NOTHING, is_piped: bool = False
    ) -> Positions:
        """Add a command that cannot be read. `code` holds the actions that produced its text."""
        names = ("shell", "opaque", "piped-shell") if is_piped else ("shell", "opaque")
        action = Action("command", names, text=text, by=flow.by, fed_by=code)
        if code or is_piped:
            action.traits = frozenset({Trait.RUNS_INPUT})
        return frozenset({self.add(action, flow, flow.machine)})

    def files(self, op: FileOp, word: Word, state: State, flow: Flow) -> list[int]:
        """Add one action for each file that the word may name."""
        if not is_file(word):
            return []
        paths = self.paths(word, state, flow)
        # A script that was there before is trusted to get the variables that it needs.
        if op == "delete" and may_be_root(word) and (not flow.source or self._is_new(flow.source)):
            paths.append(Word("/*", is_glob=True))
        files = [self.file(op, path, word.text, flow, flow.machine) for path in paths]
        if op == "delete" and state.if_cd_failed and fits_any_folder(word):
            strays = (locate(word, folder, self.site_of(flow)) for folder in state.if_cd_failed)
            self._stray_deletes += [(files[0], path) for path in strays if path not in paths]
        return files

    def is_folder(self, path: Word, site: Site) -> bool:
        return self._folders.exists(path, site)

    def add_stray_deletes(self) -> None:
        """Add what is deleted only if a `cd` failed. These come after all other actions."""
        for position, path in self._stray_deletes:
            intended = self.actions[position]
            if not path.computed:
                self._check_room()
                stray = replace(intended, path=path.text, outline=None, unproven=IF_CD_FAILED)
                self.actions.append(stray)

    def file(self, op: FileOp, path: Word, text: str, flow: Flow, machine: Machine | None) -> int:
        path, machine, is_disposable = _through_mounts(path, machine)
        action = Action("file", FILE_NAMES[op], text=text, is_glob=path.is_glob)
        if path.computed:
            action.outline = outline_of(path, ELSEWHERE if machine else self.site)
        else:
            action.path = path.text
        if machine:
            action.names = ()
            action.remote_op = op
        if is_disposable:
            action.traits = frozenset({Trait.DISPOSABLE})
        position = self.add(action, flow, machine)
        if op == "write":
            self._writes.setdefault((action.host, path.text), []).append(position)
        elif self._writes:
            action.fed_by = self._sources(action.host, path.text)
        return position

    def host(self, host: str, written: str, flow: Flow, by: int | None = None) -> int:
        from curt.actions.hosts import host_action

        action = host_action(host, written)
        if by is not None:
            action.by = by
            action.fed_by = self.actions[by].fed_by
        return self.add(action, flow, flow.machine)

    def writers(self, word: Word, state: State, flow: Flow) -> Positions:
        """The earlier actions whose output is in this file."""
        if not self._writes:
            return NOTHING
        writers = NOTHING
        for path in self.paths(word, state, flow):
            real_path, machine, _ = _through_mounts(path, flow.machine)
            writers |= self._sources(machine.host if machine else "", real_path.text)
        return writers

    def writes_to(self, path: str) -> list[int]:
        """The actions that write this file of this machine, in order."""
        return self._writes.get(("", path), [])

    def only_path(self, files: list[int]) -> str | None:
        """The path, if these file actions name just one file, on this machine."""
        file = self.actions[files[0]] if len(files) == 1 else None
        return file.path if file and file.op and not file.is_glob else None

    def origin_of(self, files: Iterable[int]) -> Origin:
        """The origin of the text that these file actions read."""
        visible = frozenset(files)
        earlier = [self.actions[at].fed_by for at in visible] if self._writes else ()
        return Origin(visible.union(*earlier), visible)

    def mark(self, positions: Iterable[int], trait: Trait) -> None:
        traits = _TRAIT_SETS[trait]
        for position in positions:
            action = self.actions[position]
            action.traits = action.traits | traits if action.traits else traits

    def mark_unproven(self, positions: Iterable[int], reason: str) -> None:
        """Record why the call's success does not prove these actions. The first reason stays."""
        for position in positions:
            action = self.actions[position]
            action.unproven = action.unproven or reason

    def rewind(self, count: int) -> None:
        """Remove all but the first `count` actions."""
        del self.actions[count:]
        self._folders.rewind(count)
        while self._stray_deletes and self._stray_deletes[-1][0] >= count:
            self._stray_deletes.pop()
        for positions in self._writes.values():
            positions[:] = [position for position in positions if position < count]

    def _is_new(self, script: Source) -> bool:
        """Whether a script was written or changed in this session."""
        return bool(self.writes_to(script.path) or self.observer.ask(IS_NEW, script.path).value)

    def _is_fetched_inside(self, action: Action) -> bool:
        """Whether code that a script runs may come from a host that only scripts name."""
        fetching = [
            host for host in self.actions if host.kind == "host" and host.by in action.fed_by
        ]
        return bool(fetching) and all(host.source for host in fetching)

    def _check_room(self) -> None:
        if len(self.actions) > limits.ACTIONS:
            raise LimitError(f"it has more than the limit of {limits.ACTIONS:,} commands and files")

    def paths(self, word: Word, state: State, flow: Flow) -> list[Word]:
        site = self.site_of(flow)
        paths = [locate(word, items[0], site) for items in state.variables[FOLDER].choices]
        return list(dict.fromkeys(paths)) if len(paths) > 1 else paths

    def _sources(self, host: str, path: str) -> Positions:
        writes = self._writes.get((host, path), ())
        sources = [self.actions[position].fed_by for position in writes]
        self._count_sources(sum(map(len, sources)))
        return NOTHING.union(*sources)

    def _count_sources(self, count: int) -> None:
        self.sources_traced += count
        if self.sources_traced > limits.SHELL_SOURCES:
            limit = f"{limits.SHELL_SOURCES:,}"
            raise LimitError(f"its commands feed each other in more than the limit of {limit} ways")


def _through_mounts(path: Word, machine: Machine | None) -> tuple[Word, Machine | None, bool]:
    """Follow container mounts to a file's real path and machine.

    The third value says whether the file disappears with its container.
    """
    while machine:
        mounts = [mount for mount in machine.mounts if is_within(path.text, mount[0])]
        if not mounts:
            may_be_mounted = bool(machine.mounts) and (
                path.computed or any(_may_hold(path, target) for target, _ in machine.mounts)
            )
            return path, machine, machine.is_disposable and not may_be_mounted
        target, source = max(mounts, key=lambda mount: len(mount[0]))
        if source is None:
            break
        path = Word(
            text=source.text.rstrip("/") + path.text[len(target.rstrip("/")) :] or "/",
            computed=source.computed or path.computed,
            is_glob=path.is_glob,
            unknown=source.unknown + path.unknown,
        )
        machine = machine.parent
    return path, machine, False


def _may_hold(path: Word, target: str) -> bool:
    """Whether a path or glob may include the mount point `target`."""
    return target.startswith(path.text.partition("*")[0])
