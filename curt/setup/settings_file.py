"""Reading and writing the file that holds an agent's hooks: JSON, or a plugin with JSON in it."""

import codecs
import json
import re
import stat
from contextlib import suppress
from pathlib import Path

from curt.agents.protocol import PLUGIN_SETTINGS
from curt.agents.registry import settings_of
from curt.errors import CurtError, about_lookalikes
from curt.support import jsontext
from curt.support.codec import Json, decode_text, pretty_json
from curt.support.files import write_atomically

UNTOUCHED = "the file was left as it is: put it right and run `curt init` again"
_IN_PLUGIN = re.compile(f"^{re.escape(PLUGIN_SETTINGS)}", re.MULTILINE)


def read_settings(agent: str, path: str) -> Json:
    """The settings in a file, and none if there is no file. Raises CurtError if it is damaged."""
    text, layout = _read(Path(path)), settings_of(agent).LAYOUT
    if layout.allows_comments:
        text = jsontext.without_comments(text)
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


def reason_to_rewrite(agent: str, path: str) -> str | None:
    """What is wrong with a file that holds curt's hook, apart from its settings."""
    layout, file = settings_of(agent).LAYOUT, Path(path)
    if layout.plugin:
        usual = text_for(agent, read_settings(agent, path))
        is_stale = _read(file).replace("\r\n", "\n").strip() != usual.strip()
        return "was edited, or written by another version of curt" if is_stale else None
    marks = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    if not layout.allows_bom and file.read_bytes().startswith(marks):
        return f"starts with a byte-order mark, so {agent} cannot read it"
    return None


def write_settings(agent: str, path: str, settings: Json) -> None:
    """Change only what differs, so that a diff shows just the hook. Delete a file left empty."""
    file = Path(path).resolve()  # settings are often a link into a dotfiles repository
    layout = settings_of(agent).LAYOUT
    original = "" if layout.plugin else _read(file)
    if jsontext.without_comments(original).strip():
        text = jsontext.rewritten(original, settings)
    else:
        text = "\n".join([*jsontext.comments_in(original), text_for(agent, settings)])
    has_comments = not layout.plugin and jsontext.comments_in(text)
    if not (settings or has_comments or Path(path).is_symlink()):
        file.unlink()
        with suppress(OSError):
            file.parent.rmdir()
            if file.parent.parent.name.startswith(".") and not file.parent.name.startswith("."):
                file.parent.parent.rmdir()  # the agent's own folder, if its hooks had one inside
        return
    if original and layout.allows_bom and file.read_bytes().startswith(codecs.BOM_UTF8):
        text = f"\ufeff{text}"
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
