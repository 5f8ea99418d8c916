"""Keys typed into a terminal multiplexer, and the shells of Windows."""

import re

from curt.actions.action import Word
from curt.actions.shell.arguments import Arguments
from curt.actions.shell.invocation import Invocation
from curt.actions.shell.readers.derive import derived, joined

_KEYS = {"Enter": "\n", "C-m": "\n", "C-j": "\n", "KPEnter": "\n", "Space": " "}
_OTHER_KEY = r"[CMS]-\S+|F\d+|Escape|Tab|BTab|BSpace|Up|Down|Left|Right|Home|End|[NP]Page"

# PowerShell takes any start of a parameter's name, in any case.
_POWERSHELL_CODE = ("-commandwithargs", "-cwa", "-encodedcommand", "-ec")
_POWERSHELL_VALUES = (
    "-executionpolicy -ep -workingdirectory -wd -windowstyle -inputformat -outputformat"
    " -configurationname -settingsfile"
)


def read_tmux(found: Invocation, given: Arguments) -> None:
    """Keys are taken for a line of shell only if Enter is among them."""
    keys = [
        word
        for word in given.operands
        if not re.fullmatch(_OTHER_KEY, word.text) or word.text in _KEYS
    ]
    typed = "".join(_KEYS.get(word.text, word.text) for word in keys)
    _enter(found, derived(typed, *keys))


def read_screen(found: Invocation, given: Arguments) -> None:
    """With `-X`, the words are a command of screen's own, and `stuff` types its text."""
    if not given.has("-X"):
        return
    found.inner = []
    if len(given.rest) > 1 and given.rest[0].text == "stuff":
        keys = given.rest[1]
        _enter(found, keys._replace(text=re.sub(r"\\[nr]|\^M|\r", "\n", keys.text)))


def _enter(found: Invocation, keys: Word) -> None:
    if line := keys.text.rpartition("\n")[0].strip():
        found.script = keys._replace(text=line)


def read_powershell(found: Invocation, given: Arguments) -> None:
    unread = given.command.words[:0:-1]
    is_file = given.syntax.key == "pwsh"  # what a bare operand is; to `powershell` it is code
    while unread and unread[-1].text.startswith("-") and unread[-1].text != "-":
        name = "-" + unread.pop().text.lower().lstrip("-")
        if "-version".startswith(name) or "-help".startswith(name):
            return
        if "-file".startswith(name) or any(each.startswith(name) for each in _POWERSHELL_CODE):
            is_file = "-file".startswith(name)
            break
        if any(each.startswith(name) for each in _POWERSHELL_VALUES.split()):
            del unread[-1:]
    rest = unread[::-1]
    if not rest or rest[0].text == "-":
        found.interprets_stdin = True
        found.opaque = [given.stdin] if given.stdin else []
    elif is_file:
        found.interprets = rest[:1]
    else:
        found.interprets = rest
        found.opaque = [joined(rest).text]


def read_cmd(found: Invocation, given: Arguments) -> None:
    words = given.command.words
    for at, word in enumerate(words[:-1]):
        if re.fullmatch("//?[ckCK]", word.text):  # Git Bash needs the slash doubled
            found.interprets = words[at + 1 :]
            found.opaque = [joined(found.interprets).text]
            return
