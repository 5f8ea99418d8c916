"""What curt knows of each agent, as data. Every module in this folder is one agent's profile.

Rules and the Python gate name a tool and no agent, so all the profiles' tools form one table.
Where agents use one name for tools with different fields, the session's agent tells which it is,
or else the call's input.
"""

import os
import posixpath
from collections.abc import Mapping
from functools import lru_cache
from importlib import import_module

from curt.model.calls import Decoded
from curt.model.profiles import claude
from curt.model.tools import Profile, ShellTool, Tool
from curt.support.codec import Json, text_of
from curt.support.places import home_of


def _all_profiles() -> list[Profile]:
    files = sorted(os.listdir(os.path.dirname(__file__)))
    names = (name[:-3] for name in files if name.endswith(".py") and name[0].isalpha())
    return [import_module(f"{__name__}.{name}").PROFILE for name in names]


def _forms_by_name() -> dict[tuple[str, str], list[Tool]]:
    """The forms of each tool, by its name and agent. Those of all agents are under no agent."""
    forms: dict[tuple[str, str], list[Tool]] = {}
    for profile in PROFILES.values():
        for name, tool in profile.named_tools():
            forms.setdefault((name, profile.name), []).append(tool)
            forms.setdefault((name, ""), []).append(tool)
    return forms


# The agent that is meant where none is named. Examples and made-up calls use its tools.
DEFAULT = claude.PROFILE
PROFILES = {profile.name: profile for profile in (DEFAULT, *_all_profiles())}
_FORMS = _forms_by_name()
# The tools that rules name. Each of the others is like one of these.
TOOLS = {name: forms[0] for (name, agent), forms in _FORMS.items() if not (agent or forms[0].like)}
ALIASES = {old: new for profile in PROFILES.values() for old, new in profile.aliases.items()}
PROJECT_VARIABLES = tuple(filter(None, (profile.project_variable for profile in PROFILES.values())))
_UNKNOWN_TOOL = Tool()


def tool_named(name: str, fields: Json | None = None, agent: str = "") -> Tool:
    """The tool of this name whose fields fit the input best. Of equals, it is the first."""
    forms = _forms_of(name, agent)
    if len(forms) == 1 or not fields:
        return forms[0]
    return _best_form(name, agent, tuple(fields))


def _forms_of(name: str, agent: str) -> list[Tool]:
    return _FORMS.get((name, agent)) or _FORMS.get((name, ""), [_UNKNOWN_TOOL])


@lru_cache(maxsize=256)
def _best_form(name: str, agent: str, fields: tuple[str, ...]) -> Tool:
    return max(_forms_of(name, agent), key=lambda form: (form.main in fields, form.fit(fields)))


def equivalent(name: str, fields: Json | None, agent: str = "") -> tuple[str, dict[str, str]]:
    """The tool that rules know a call's as, and the call's own names for that tool's fields."""
    tool = tool_named(name, fields, agent)
    like = tool.like or name
    other = TOOLS.get(like, _UNKNOWN_TOOL)
    return like, {} if other is tool else tool.names_for(other)


def as_equivalent(name: str, fields: Json | None) -> tuple[str, Json | None]:
    """A call's tool and input, as rules know them."""
    like, own_names = equivalent(name, fields)
    theirs = {own: name for name, own in own_names.items()}
    return like, fields and {theirs.get(name, name): value for name, value in fields.items()}


def folder_of(name: str, fields: Json | None, cwd: str) -> str:
    """Where a call runs: the folder that its input names, or else `cwd`."""
    tool = tool_named(name, fields)
    given = text_of(fields.get(tool.folder)) if fields and isinstance(tool, ShellTool) else ""
    return posixpath.normpath(posixpath.join(cwd, given)) if given else cwd


def decode(tool: str, fields: Json | None, agent: str = "") -> Decoded:
    """What a call asks for. With no input on record, only its kind is known."""
    return tool_named(tool, fields, agent).decode(fields or {})


def usual_tool(kind: type[Tool]) -> str:
    """The name of the default agent's first tool of a kind."""
    return next(name for name, tool in DEFAULT.named_tools() if isinstance(tool, kind))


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


def background_job(detail: Json) -> str:
    """The client's name for the command that a result's detail says is still running."""
    names = (profile.background_detail for profile in PROFILES.values())
    return next((str(detail[name]) for name in names if name in detail), "")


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
        usual = os.path.join(home_of(environment), profile.folder_at_home)
        if folder.startswith("/") and folder != usual:
            moved[profile.folder_at_home] = folder
    return moved
