"""A call as the gate sees it, and its split into actions."""

import re
from collections.abc import Iterator
from functools import cached_property, partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from curt.actions.action import FILE_NAMES, Action, Trait, Word
from curt.actions.branches import Branches, branches_of
from curt.actions.globs import expand_braces
from curt.errors import LimitError
from curt.model.calls import (
    Decoded,
    Edit,
    Fetch,
    HookAnswer,
    OnOneFile,
    Other,
    Patch,
    Read,
    Run,
    Search,
    Write,
    patched_files,
)
from curt.model.events import Call, Stop
from curt.model.observations import Observation, Observer
from curt.model.profiles import (
    ALIASES,
    asks_for_background,
    decode,
    equivalent,
    tool_named,
    usual_tool,
)
from curt.model.site import Site, is_within
from curt.model.tools import FetchTool, ScriptTool
from curt.support.codec import Json

# The actions of one session's command lines, by line, language, folder and worktrees.
# They are kept with the answers that they depend on.
Interpreted = dict[tuple[str, str, str, tuple[str, ...]], tuple[list[Observation], list[Action]]]

_GIT_THAT_DESTROYS_NOTHING = frozenset({"status", "diff", "log", "show", "commit", "fetch", "push"})


class Request(Struct, dict=True):
    """A call or a stop to be judged, with what is known of where it is made."""

    tool: str
    input: Json | None  # None if the recording did not keep it
    site: Site
    cwd: str = ""
    subagent: str | None = None
    links: dict[str, str] = {}  # where its paths led, if through a symbolic link
    # The redacted call, where that differs. State is keyed on it, so replay reaches the same state.
    stored: "Request | None" = None
    branch: str | None = None
    is_stop: bool = False  # it is not a call, but the end of the main agent's turn
    answers: dict[str, HookAnswer] = {}  # of the policy's hooks, by their commands
    interpreted: Interpreted | None = None  # shared by the requests of an analysed session
    observer: Observer = msgspec.field(default_factory=Observer)
    is_kept: bool = False  # for one policy after another, so what maps make of it is worth keeping

    @classmethod
    def of(cls, call: Call, site: Site, interpreted: Interpreted | None = None) -> "Request":
        """The request for a call, with all that was observed on the machine and stored with it."""
        if call.worktrees:
            site = replace(site, worktrees=tuple(call.worktrees))
        return cls(
            tool=call.tool,
            input=call.input,
            site=site,
            cwd=call.cwd,
            subagent=call.subagent,
            links=call.links,
            branch=call.branch,
            interpreted=interpreted,
            observer=Observer(call.observed),
        )

    @classmethod
    def to_stop(cls, stop: Stop, site: Site) -> "Request":
        return cls("stop", {}, site, branch=stop.branch, is_stop=True)

    @property
    def hook_uncertainty(self) -> str | None:
        return next(filter(None, (answer.uncertainty for answer in self.answers.values())), None)

    def field(self, name: str) -> str | None:
        """The text in a field, which may be named as in the equivalent tool."""
        value = self.input.get(self.own_name(name)) if self.input else None
        return value if isinstance(value, str) else None

    def own_name(self, field: str) -> str:
        return self._equivalent[1].get(field, field)

    @property
    def like(self) -> str:
        """The name that rules have for the tool, whichever agent's it is."""
        return self._equivalent[0]

    @property
    def surely_like(self) -> str:
        """The same, but only in an agent's session. Elsewhere any tool may be called `Shell`."""
        return self.like if self.site.agent else self.tool

    @cached_property
    def _equivalent(self) -> tuple[str, dict[str, str]]:
        return equivalent(self.tool, self.input, self.site.agent)

    def real_path(self, path: str) -> str:
        """Where a path led. The project keeps its own name, even if that is a link."""
        real = self.links.get(path, path)
        real_project = self.links.get(self.site.project)
        if real_project and is_within(real, real_project):
            return self.site.project + real[len(real_project) :]
        return real

    @cached_property
    def decoded(self) -> Decoded:
        return decode(self.tool, self.input, self.site.agent)

    @cached_property
    def actions(self) -> list[Action]:
        """The call itself, then what it does, in the order in which that would happen."""
        if self.is_stop:
            return [Action("stop", ("stop",), text="stop")]
        actions = [self._call()]
        match decoded := self.decoded:
            case Run():
                self._add_commands(actions, decoded)
                if decoded.url:
                    actions += self._hosts(Fetch([decoded.url]))
            case Read() | Write() | Edit():
                self._add_file(actions, decoded)
            case Search():
                for path in (decoded.path, *decoded.more_paths):
                    self._add_file(actions, replace(decoded, path=path))
                    actions += self._searched_files(replace(decoded, path=path))
            case Patch():
                actions += self._patched_files(decoded)
            case Fetch():
                actions += self._hosts(decoded)
            case Other():
                if decoded.url:
                    actions += self._hosts(Fetch([decoded.url]))
                if self.input is not None and self.tool.startswith("mcp__"):
                    self._add_mcp(actions, self.input)
        # Other requests may share a command line's actions, so these make copies.
        if self.input and asks_for_background(self.input):
            actions = [replace(action, unproven="it ran in the background") for action in actions]
        if self.links:
            actions = [
                replace(action, real=self.real_path(action.path)) if action.path else action
                for action in actions
            ]
        if any(map(_may_destroy, actions)):
            from curt.actions.loss.marks import with_losses

            actions = with_losses(actions, self.site, self.observer)
        return actions

    @cached_property
    def memos(self) -> dict[str, object]:
        """What policies have worked out about a kept request. A changed copy starts with none."""
        return {}

    @cached_property
    def branches(self) -> list[Branches]:
        """For each action, the branches that it is on."""
        return branches_of(self.actions, self.branch, self.site, self.cwd)

    def _call(self) -> Action:
        tool = ALIASES.get(self.like, self.like)
        names = [tool]
        if (verb := self.field("action")) is not None:
            names.append(f"{tool}.{verb}")
        if (switch := tool_named(tool).switch) and self.input and self.input.get(switch):
            names.append(f"{tool}.{switch}")
        if isinstance(tool_named(tool), ScriptTool) and isinstance(self.decoded, Fetch):
            names.append(usual_tool(FetchTool))
        return Action("call", tuple(names), text=ALIASES.get(self.tool, self.tool))

    def _add_file(self, actions: list[Action], decoded: OnOneFile) -> None:
        action = Action(
            "file", FILE_NAMES["write" if isinstance(decoded, Write | Edit) else "read"]
        )
        if self.input is None:
            actions.append(action)
            return
        if not decoded.path:
            return
        action.path = actions[0].path = self.site.resolve(decoded.path, self.cwd)
        match decoded:
            case Write():
                action.traits = frozenset({Trait.OVERWRITE})
                action.added = (decoded.content,) if decoded.content else ()
            case Edit():
                action.added, action.removed = decoded.added, decoded.removed
            case Read() | Search():
                action.traits = _shown_if(decoded.shows_text)
        actions.append(action)

    def _searched_files(self, search: Search) -> list[Action]:
        """The files that a search's globs pick, at any depth. `!` leaves files out."""
        folder = self.site.resolve(search.path or ".", self.cwd)
        traits = _shown_if(search.shows_text)
        globs = re.split(r"\s+|,(?![^{]*\})", search.globs)
        reads = []
        try:
            for given in globs:
                if given and not given.startswith("!"):
                    for glob in expand_braces(given):
                        path = self.site.resolve("**/" + glob.removeprefix("**/"), folder)
                        reads.append(
                            Action("file", ("read",), path, text=given, is_glob=True, traits=traits)
                        )
        except LimitError as error:
            return [Action("file", ("read",), excess=error.message)]
        return reads

    def _patched_files(self, patch: Patch) -> Iterator[Action]:
        if self.input is None:
            yield Action("file", FILE_NAMES["write"])
        for file in patched_files(patch.text):
            path = self.site.resolve(file.path, self.cwd)
            action = Action(
                "file", FILE_NAMES[file.op], path, added=file.added, removed=file.removed
            )
            action.moved_to = file.moved_to and self.site.resolve(file.moved_to, self.cwd)
            action.traits = frozenset({Trait.OVERWRITE} if file.overwrites else ())
            yield action

    def _hosts(self, fetch: Fetch) -> Iterator[Action]:
        from curt.actions import hosts

        if self.input is None or fetch.has_computed_url:
            yield hosts.host_action(hosts.UNKNOWN, "")
        form = hosts.url if fetch.takes_bare_hosts else hosts.full_url
        for url in fetch.urls:
            for host in dict.fromkeys(hosts.hosts_in(Word(url), form)):
                yield hosts.host_action(host, url)

    def _add_mcp(self, actions: list[Action], fields: Json) -> None:
        from curt.actions.mcp import add_tool_actions

        first = len(actions)
        try:
            add_tool_actions(actions, self.tool, fields, self.site, self.cwd, self.observer)
        except LimitError as error:
            del actions[first:]  # as with a script, size is no reason to deny
            actions[0].unseen = f"its arguments were not read: {error}"

    def _add_commands(self, actions: list[Action], run: Run) -> None:
        line = run.line
        language = self.site.shell if run.language == "shell" else run.language
        if self.input is None:
            actions.append(Action("command", ("shell",)))
        elif line and language in ("shell", "powershell"):
            actions += self._shell_actions(actions[0], line, language)
        elif line.strip():
            actions.append(Action("command", ("shell", "opaque"), text=line))

    def _shell_actions(self, call: Action, line: str, language: str) -> list[Action]:
        if self.interpreted is None:
            return self._interpret(call, line, language)
        key = line, language, self.cwd, self.site.worktrees
        interpret = partial(self._interpret, call, line, language)
        return self.observer.cached(self.interpreted, key, interpret)

    def _interpret(self, call: Action, line: str, language: str) -> list[Action]:
        from curt.actions.shell.interpret import add_shell_actions  # slow to load
        from curt.actions.targets import complete

        if language == "powershell":
            from curt.actions.windows.powershell import as_tree as parse
        else:
            from curt.actions.shell.parse import parse

        actions = [call]  # actions refer to each other by position, and the call is at 0
        try:
            add_shell_actions(actions, line, self.site, self.cwd, self.observer, parse)
        except LimitError as error:
            return [Action("command", ("shell", "opaque"), text=line[:200], excess=str(error))]
        complete(actions, self.site, self.observer)
        return actions[1:]


def _may_destroy(action: Action) -> bool:
    """A quick test, which spares most calls the loading of `curt.actions.loss`."""
    command = action.command
    if command and command.program == "git" and command.operands:
        return command.operands[0].text not in _GIT_THAT_DESTROYS_NOTHING
    return "write" in action.names


def _shown_if(is_shown: bool) -> frozenset[Trait]:
    return frozenset({Trait.SHOWN} if is_shown else ())
