"""File tools whose operands change their role with the options: archivers, ln and install."""

from curt.actions.action import Word
from curt.actions.shell.arguments import Arguments
from curt.actions.shell.invocation import Invocation
from curt.actions.shell.readers.derive import below, copies
from curt.actions.shell.readers.row import STDOUT

_TAR_PACKS = "-c -r -u --create --append --update"


def read_ln(found: Invocation, given: Arguments) -> None:
    if len(given.operands) == 1:
        found.files += [("write", link) for link in copies(given.operands, Word("."))]
    if not given.has("-f --force"):
        found.overwrites = []


def read_install(found: Invocation, given: Arguments) -> None:
    if given.has("-d --directory"):
        found.files = [("write", folder) for folder in given.operands]
        found.overwrites = []


def read_tar(found: Invocation, given: Arguments) -> None:
    words = given.command.words
    if len(words) > 1 and words[1].text.isalpha():
        given = Arguments(_with_dashes(words))
        found.command.options |= given.options
    archive = given.value("-f --file") or Word("-")
    folder = given.value("-C --directory")
    if given.has(_TAR_PACKS):
        members = [below(folder, word) if folder else word for word in given.operands]
        found.files += [("read", member) for member in members]
        found.files.append(("write", archive))
        found.prints_files = archive.text in STDOUT
        if given.has("-c --create") and not found.prints_files:
            found.overwrites.append(archive)
        if given.has("--remove-files"):
            found.files += [("delete", member) for member in members]
        return
    found.files.append(("read", archive))
    found.prints_files = given.has("-O --to-stdout")
    if folder and given.has("-x --extract --get") and not found.prints_files:
        found.files.append(("write", folder))


def _with_dashes(words: list[Word]) -> list[Word]:
    """`tar cfz a b` is `tar -c -f a -z b`."""
    program, letters, *rest = words
    options = []
    for letter in letters.text[:32]:
        options.append(Word(f"-{letter}"))
        if letter in "fCTXb" and rest:
            options.append(rest.pop(0))
    return [program, *options, *rest]


def read_zip(found: Invocation, given: Arguments) -> None:
    """Every operand after `-x` or `-i` is a pattern."""
    words = given.command.words
    end = next((at for at, word in enumerate(words) if word.text in ("-x", "-i")), len(words))
    operands = Arguments(words[:end]).operands
    if not operands:
        return
    archive, *members = operands
    if not given.has("-d --delete"):
        found.files += [("read", member) for member in members]
    found.files.append(("write", archive))
    found.prints_files = archive.text in STDOUT
    if given.has("-m --move"):
        found.files += [("delete", member) for member in members]


def read_unzip(found: Invocation, given: Arguments) -> None:
    found.prints_files = given.has("-p -c")
    if folder := given.value("-d"):
        found.files.append(("write", folder))


def read_compressor(found: Invocation, given: Arguments) -> None:
    found.prints_files = bool(given.operands) and given.has("-c --stdout")
    found.prints_stdin = not given.operands and not given.has("-o")
