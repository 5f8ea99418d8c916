"""What curt knows of each agent, as data. Every module in this folder is one agent's profile.

Rules and the Python gate name a tool and no agent, so all the profiles' tools form one table.
"""

import os
from collections.abc import Mapping
from importlib import import_module

from curt.model.calls import Decoded
from curt.model.profiles import claude
from curt.model.tools import Profile, ShellTool, Tool
from curt.support.codec import Json
from curt.support.places import home_of


def _all_profiles() -> list[Profile]:
    files = sorted(os.listdir(os.path.dirname(__file__)))
    names = (name[:-3] for name in files if name.endswith(".py") and name[0].isalpha())
    return [import_module(f"{__name__}.{name}").PROFILE for name in names]


# The agent that is meant where none is named. Examples and made-up calls use its tools.
DEFAULT = claude.PROFILE
PROFILES = {profile.name: profile for profile in (DEFAULT, *_all_profiles())}
TOOLS = {name: tool for profile in PROFILES.values() for name, tool in profile.tools.items()}
ALIASES = {old: new for profile in PROFILES.values() for old, new in profile.aliases.items()}
PROJECT_VARIABLES = tuple(filter(None, (profile.project_variable for profile in PROFILES.values())))
_UNKNOWN_TOOL = Tool()


def tool_named(name: str) -> Tool:
    return TOOLS.get(name, _UNKNOWN_TOOL)


def decode(tool: str, fields: Json | None) -> Decoded:
    """What a call asks for. With no input on record, only its kind is known."""
    return tool_named(tool).decode(fields or {})


def usual_tool(kind: type[Tool]) -> str:
    """The name of the default agent's first tool of a kind."""
    return next(name for name, tool in DEFAULT.tools.items() if isinstance(tool, kind))


SHELL = usual_tool(ShellTool)


def made_up(kind: type[Tool], text: str) -> tuple[str, Json]:
    """The tool and input of a call of this kind, with `text` for its command, path or URL."""
    name = usual_tool(kind)
    return name, TOOLS[name].sample(text)


def shell_call(command: str) -> tuple[str, Json]:
    return SHELL, TOOLS[SHELL].sample(command)


def asks_for_background(fields: Json) -> bool:
    """Whether an input makes its call return before it has ended."""
    return any(fields.get(profile.background_field) is True for profile in PROFILES.values())


def went_to_background(detail: Json) -> bool:
    """Whether a result's detail says that its command is still running."""
    return any(profile.background_detail in detail for profile in PROFILES.values())


def without_error_tags(output: str) -> str:
    """A tool's error, without the tags that its agent put around it."""
    for profile in PROFILES.values():
        opening, closing = profile.error_tags
        output = output.removeprefix(opening).removesuffix(closing)
    return output


def project_named_by(environment: Mapping[str, str]) -> str:
    """The project's folder, if the agent that started this process has put it in a variable."""
    return next(filter(None, map(environment.get, PROJECT_VARIABLES)), "")


def moved_folders(environment: Mapping[str, str]) -> dict[str, str]:
    """Each agent's own folder that is not in its usual place, by its usual name."""
    moved = {}
    for profile in PROFILES.values():
        folder = os.path.normpath(profile.user_folder(environment))
        if folder.startswith("/") and folder != os.path.join(home_of(environment), profile.folder):
            moved[profile.folder] = folder
    return moved
