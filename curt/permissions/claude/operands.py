"""The programs whose file arguments the client examines. Those of any other go unseen."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from curt.permissions.claude.read_only import is_plain_sed
from curt.permissions.claude.syntax import LineWord


class FileProgram(NamedTuple):
    writes: bool = False
    valued: str = ""  # its options that take a value which is no file
    has_script: bool = False  # the first operand is a pattern or a program


_SEARCH = "-e --regexp -A -B -C -m --max-count --include --exclude --exclude-dir --context"
_READERS = """
    cd ls find cat uniq wc diff stat file strings hexdump od base64 sha256sum sha1sum md5sum
    tac rev fold expand fmt comm cmp pr
"""
FILE_PROGRAMS = {
    **dict.fromkeys(_READERS.split(), FileProgram()),
    **dict.fromkeys(("head", "tail"), FileProgram(valued="-n -c")),
    **dict.fromkeys(("cut", "paste", "sort", "column", "nl"), FileProgram(valued="-d -f -t -s -k")),
    **dict.fromkeys(("grep", "egrep", "fgrep"), FileProgram(valued=_SEARCH, has_script=True)),
    "rg": FileProgram(valued=f"{_SEARCH} -g --glob -t --type -T -r --max-depth", has_script=True),
    "sed": FileProgram(valued="-e --expression", has_script=True),
    "git diff": FileProgram(),
    "git grep": FileProgram(valued=_SEARCH, has_script=True),
    "awk": FileProgram(valued="-F -v", has_script=True),
    "jq": FileProgram(valued="--indent", has_script=True),
    **dict.fromkeys(("mkdir", "touch", "rm", "rmdir", "mv", "cp", "tee"), FileProgram(writes=True)),
}
_IMPLIED = {"cd": "~", "ls": ".", "find": ".", "rg": "."}
_GIVE_THE_SCRIPT = ("-e", "--regexp", "--expression", "-f")


def file_operands(words: Sequence[LineWord]) -> list[LineWord]:
    name, *arguments = words
    is_git = name.text == "git" and bool(arguments)
    if not (program := FILE_PROGRAMS.get(f"git {arguments.pop(0).text}" if is_git else name.text)):
        return []
    operands: list[LineWord] = []
    needs_script, rest = program.has_script, iter(arguments)
    for word in rest:
        if word.text == "--":
            operands += rest
        elif name.text == "find" and re.match(r"-(?![HLP]$)|[(!]", word.text):
            break
        elif not word.text.startswith("-"):
            operands.append(word)
        elif word.text in program.valued.split():
            next(rest, None)
        needs_script = needs_script and word.text not in _GIVE_THE_SCRIPT
    operands = operands[1:] if needs_script else operands
    if not operands and (implied := _IMPLIED.get(name.text)):
        return [LineWord(implied, implied)]
    return operands


def writes_files(words: Sequence[LineWord]) -> bool:
    """Whether the client takes a command to write the files that it names.

    Any `sed` that the client does not know to be read-only counts as writing its files.
    """
    if words[0].text == "sed":
        return not is_plain_sed([word.text for word in words[1:]], may_edit=False)
    return FILE_PROGRAMS.get(words[0].text, FileProgram()).writes
