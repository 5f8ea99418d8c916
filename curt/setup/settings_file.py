"""Reading and writing the file that holds an agent's hooks: JSON, or a plugin with JSON in it."""

import json
import re
import stat
from contextlib import suppress
from pathlib import Path

from curt.agents.protocol import PLUGIN_SETTINGS
from curt.agents.registry import settings_of
from curt.errors import CurtError, about_lookalikes
from curt.support.codec import Json, decode_text, pretty_json
from curt.support.files import write_atomically

UNTOUCHED = "the file was left as it is: put it right and run `curt init` again"
_IN_PLUGIN = re.compile(f"^{re.escape(PLUGIN_SETTINGS)}", re.MULTILINE)


def read_settings(agent: str, path: str) -> Json:
    """The settings in a file, and none if there is no file. Raises CurtError if it is damaged."""
    text, layout = _read(Path(path)), settings_of(agent).LAYOUT
    try:
        if layout.plugin and text.strip():
            found = _IN_PLUGIN.search(text)
            if not found:
                raise CurtError(f"{path} is not a plugin that `curt init` wrote", UNTOUCHED)
            settings = json.JSONDecoder().raw_decode(text, found.end())[0]
        else:
            settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        where = f"{path}:{error.lineno}:{error.colno}"
        cause = about_lookalikes(text.split("\n")[error.lineno - 1]) or error.msg
        raise CurtError(f"{where}: not valid JSON: {cause}", UNTOUCHED) from None
    if not isinstance(settings, dict):
        raise CurtError(f"{path} does not hold a JSON object", UNTOUCHED)
    return settings


def text_for(agent: str, settings: Json) -> str:
    """The whole text of a new file with these settings."""
    plugin = settings_of(agent).LAYOUT.plugin
    if not plugin:
        return pretty_json(settings) + "\n"
    before, after = _IN_PLUGIN.split(plugin)
    return before + PLUGIN_SETTINGS + pretty_json(settings) + after.removeprefix("{}")


def is_stale_plugin(agent: str, path: str) -> bool:
    """Whether the file is a plugin whose code is not what this curt would write."""
    if not settings_of(agent).LAYOUT.plugin:
        return False
    text = _read(Path(path)).replace("\r\n", "\n")
    return bool(text) and text.strip() != text_for(agent, read_settings(agent, path)).strip()


def write_settings(agent: str, path: str, settings: Json) -> None:
    """Keep the file's own layout and mode, so its diff shows only the hook. Delete an empty one."""
    file = Path(path).resolve()  # settings are often a link into a dotfiles repository
    if not settings and not Path(path).is_symlink():
        file.unlink()
        with suppress(OSError):
            file.parent.rmdir()
        return
    original = _read(file)
    if settings_of(agent).LAYOUT.plugin or not original.strip():
        text = text_for(agent, settings)
    else:
        indent = re.search(r"^[ \t]+", original, re.MULTILINE)
        text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False)
        if original.endswith("\n"):
            text += "\n"
        if "\r\n" in original:
            text = text.replace("\n", "\r\n")
    mode = stat.S_IMODE(file.stat().st_mode) if file.exists() else 0o644
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(str(file), text.encode(errors="backslashreplace"), mode)


def _read(file: Path) -> str:
    try:
        return decode_text(file.read_bytes())
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise CurtError(f"{file} is not UTF-8", UNTOUCHED) from None
