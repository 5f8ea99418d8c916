"""A call as the gate sees it, and its split into actions."""

from functools import cached_property

from msgspec import Struct

from curt.actions.action import Action
from curt.actions.paths import Site
from curt.actions.tools import ALIASES, FILE_TOOLS
from curt.codec import Json, text_of


class Request(Struct, dict=True):
    """`input` is None for a recording that did not keep it."""

    tool: str
    input: Json | None
    site: Site
    cwd: str = ""
    subagent: str | None = None

    def field(self, name: str) -> str | None:
        value = self.input.get(name) if self.input else None
        return value if isinstance(value, str) else None

    @cached_property
    def actions(self) -> list[Action]:
        """The call itself, then what it does, in the order in which that would happen."""
        tool = ALIASES.get(self.tool, self.tool)
        verb = self.field("action")
        call = Action("call", (tool,) if verb is None else (tool, f"{tool}.{verb}"))
        if self.input and self.input.get("run_in_background") is True:
            call.unproven = "it ran in the background"
        file_tool = FILE_TOOLS.get(self.tool)
        if file_tool and (path := text_of(self.field(file_tool.field))):
            call.path = self.site.resolve(path, self.cwd)
            return [call, Action("file", (file_tool.op,), call.path)]
        return [call]
