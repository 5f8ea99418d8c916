"""A call as the gate sees it, and its split into actions."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.action import FILE_NAMES, Action, Trait, Word
from curt.actions.branches import Branches, branches_of
from curt.actions.globs import expand_braces
from curt.errors import LimitError
from curt.model.answers import HookAnswer
from curt.model.events import Call, Stop
from curt.model.session import RecordedCall
from curt.model.site import Site, is_within
from curt.model.tools import ALIASES, FILE_TOOLS, SHELL_TOOLS, SWITCHES, WRITTEN_FIELDS
from curt.support.codec import Json, list_of, object_of, text_of


class Request(Struct, dict=True):
    """`input` is None for a recording that did not keep it."""

    tool: str
    input: Json | None
    site: Site
    cwd: str = ""
    subagent: str | None = None
    links: dict[str, str] = {}
    # The redacted call, where that differs. State is keyed on it, so replay reaches the same state.
    stored: "Request | None" = None
    branch: str | None = None
    is_stop: bool = False  # it is no call, but the end of the main agent's turn
    answers: dict[str, HookAnswer] = {}  # of the policy's hooks, by their commands

    @classmethod
    def of(cls, call: Call, site: Site) -> "Request":
        if call.worktrees:
            site = replace(site, worktrees=tuple(call.worktrees))
        return cls(
            call.tool, call.input, site, call.cwd, call.subagent, call.links, branch=call.branch
        )

    @classmethod
    def to_stop(cls, stop: Stop, site: Site) -> "Request":
        return cls("stop", {}, site, branch=stop.branch, is_stop=True)

    @property
    def hook_uncertainty(self) -> str | None:
        return next((each.uncertainty for each in self.answers.values() if each.uncertainty), None)

    def field(self, name: str) -> str | None:
        value = self.input.get(name) if self.input else None
        return value if isinstance(value, str) else None

    def real_path(self, path: str) -> str:
        """Where a path led. The project keeps its own name, even if that is a link."""
        real, root = self.links.get(path, path), self.links.get(self.site.project)
        return self.site.project + real[len(root) :] if root and is_within(real, root) else real

    @cached_property
    def actions(self) -> list[Action]:
        """The call itself, then what it does, in the order in which that would happen."""
        if self.is_stop:
            return [Action("stop", ("stop",), text="stop")]
        actions = [self._call()]
        if self.tool in FILE_TOOLS:
            self._add_file(actions)
        elif self.tool == "apply_patch":
            self._add_patch(actions)
        elif self.tool in SHELL_TOOLS:
            self._add_commands(actions)
            if self._socket_url():
                self._add_hosts(actions)
        elif self.tool in ("WebFetch", "web__run") or self.field("url"):
            self._add_hosts(actions)
        if self.input and self.input.get("run_in_background") is True:
            for action in actions:
                action.unproven = "it ran in the background"
        for action in actions if self.links else ():
            action.real = self.real_path(action.path) if action.path else None
        return actions

    @cached_property
    def branches(self) -> list[Branches]:
        """For each action, the branches that it is on."""
        return branches_of(self.actions, self.branch, self.site, self.cwd)

    def _call(self) -> Action:
        tool = ALIASES.get(self.tool, self.tool)
        names = [tool]
        if (verb := self.field("action")) is not None:
            names.append(f"{tool}.{verb}")
        if tool in SWITCHES and self.input and self.input.get(SWITCHES[tool]):
            names.append(f"{tool}.{SWITCHES[tool]}")
        return Action("call", tuple(names), text=tool)

    def _socket_url(self) -> str:
        """What `Monitor` listens to, if it is given that in place of a command."""
        return text_of(object_of(self.input.get("ws")).get("url")) if self.input else ""

    def _add_file(self, actions: list[Action]) -> None:
        op, field = FILE_TOOLS[self.tool]
        if self.input is None:
            actions.append(Action("file", FILE_NAMES[op]))
        elif path := self.field(field):
            actions[0].path = self.site.resolve(path, self.cwd)
            edits = [self.input, *map(object_of, list_of(self.input.get("edits")))]
            action = Action("file", FILE_NAMES[op], actions[0].path, traits=self._file_traits())
            if op == "write":
                action.added = _texts(edits, WRITTEN_FIELDS)
                action.removed = _texts(edits, ["old_string"])
            actions.append(action)
        if self.tool == "Grep":
            try:
                actions += list(self._searched_files())
            except LimitError as error:
                actions.append(Action("file", ("read",), excess=error.message))

    def _file_traits(self) -> frozenset[Trait]:
        if self.tool == "Write":
            return frozenset({Trait.OVERWRITE})
        is_shown = self.tool == "Read" or self.field("output_mode") == "content"
        return frozenset({Trait.SHOWN} if is_shown else ())

    def _searched_files(self) -> Iterator[Action]:
        """Grep reads the files that its `glob` picks, at any depth. `!` leaves files out."""
        folder = self.site.resolve(self.field("path") or ".", self.cwd)
        for given in re.split(r"\s+|,(?![^{]*\})", self.field("glob") or ""):
            if given and not given.startswith("!"):
                for glob in expand_braces(given):
                    path = self.site.resolve("**/" + glob.removeprefix("**/"), folder)
                    traits = self._file_traits()
                    yield Action("file", ("read",), path, text=given, is_glob=True, traits=traits)

    def _add_patch(self, actions: list[Action]) -> None:
        from curt.actions.patch import patched_files

        if self.input is None:
            actions.append(Action("file", FILE_NAMES["write"]))
        for op, path, added, removed in patched_files(self.field("command") or ""):
            path = self.site.resolve(path, self.cwd)
            actions.append(Action("file", FILE_NAMES[op], path, added=added, removed=removed))

    def _add_hosts(self, actions: list[Action]) -> None:
        from curt.actions import hosts

        if self.input is None:
            actions.append(hosts.host_action(hosts.UNKNOWN, ""))
            return
        pages = map(object_of, list_of(self.input.get("open")))  # of Codex's `web__run`
        form = hosts.url if self.tool == "WebFetch" else hosts.full_url
        for written in (self.field("url") or self._socket_url(), *_texts(list(pages), ["ref_id"])):
            found = dict.fromkeys(hosts.hosts_in(Word(written), form))
            actions += [hosts.host_action(host, written) for host in found]

    def _add_commands(self, actions: list[Action]) -> None:
        field, is_posix = SHELL_TOOLS[self.tool]
        line = self.field(field)
        if self.input is None:
            actions.append(Action("command", ("shell",)))
        elif line and is_posix:
            from curt.actions.shell.interpret import add_shell_actions  # slow to load

            try:
                add_shell_actions(actions, line, self.site, self.cwd)
            except LimitError as error:
                opaque = Action("command", ("shell", "opaque"), text=line[:200], excess=str(error))
                actions[1:] = [opaque]
        elif line and line.strip():
            actions.append(Action("command", ("shell", "opaque"), text=line))


def actions_run(call: RecordedCall, site: Site) -> list[Action]:
    """What a recorded call did or tried. Where a hook rewrote it, that is the new input."""
    if call.actions is None:
        request = Request.of(call.event, site)
        if call.result and call.result.input is not None:
            request.input = call.result.input
        call.actions = request.actions
    return call.actions


def _texts(edits: list[Json], fields: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, (text_of(edit.get(field)) for edit in edits for field in fields)))
