"""Programs that copy or pack files: downloads, copies between machines, archivers, ln, install."""

import re

from curt.actions.action import Word
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.shell.readers.derive import below, copies, derived
from curt.actions.shell.readers.row import STDOUT
from curt.model.calls import FileOp

_EVERYTHING = Word("*", is_glob=True)
_BUCKET_DELETES = "--delete -d --delete-unmatched-destination-objects"

_TAR_PACKS = "-c -r -u --create --append --update"


def read_curl(found: Invocation, given: Arguments) -> None:
    found.prints_files = False  # what `-o -` prints is the reply
    if given.has("-O --remote-name --remote-name-all"):
        for url in given.operands + given.values("--url"):
            if name := _file_name(url):
                found.files.append(("write", name))
                found.overwrites.append(name)
    if folder := given.value("--output-dir"):
        found.overwrites = [below(folder, word) for word in found.overwrites]
        found.files = [
            (op, below(folder, word) if op == "write" else word) for op, word in found.files
        ]


def read_wget(found: Invocation, given: Arguments) -> None:
    """wget writes a file named after the URL. It overwrites none, but numbers the new one."""
    found.prints_files = False
    if given.has("-O --output-document --spider"):
        return
    folder = given.value("-P --directory-prefix")
    for url in given.operands:
        name = _file_name(url) or Word("index.html")
        found.files.append(("write", below(folder, name) if folder else name))


def _file_name(url: Word) -> Word | None:
    address = re.split(r"[?#]", url.text)[0].split("://")[-1]
    name = address.rpartition("/")[2] if "/" in address or url.computed else ""
    return derived(name, url)._replace(is_glob=False) if name else None


def read_httpie(found: Invocation, given: Arguments) -> None:
    """Items such as `@file`, `field@file` and `field=@file` send a file."""
    for item in given.operands[1:]:
        if marked := re.match(r"[\w\[\]-]*(?::?=)?@([^;]+)", item.text):
            found.files.append(("read", derived(marked[1], item)))


def read_copy(found: Invocation, given: Arguments) -> None:
    _transfer(found, given.operands)


def read_pod_copy(found: Invocation, given: Arguments) -> None:
    """A copy to or from a pod, whose path may start with the namespace, as in `prod/db:/tmp`."""
    operands = [
        word._replace(text=re.sub(r"^[\w-]+/(?=[\w.-]+:)", "", word.text))
        for word in given.operands
    ]
    _transfer(found, operands)


def read_rsync(found: Invocation, given: Arguments) -> None:
    """rsync copies a folder's contents if it has a final slash, and otherwise the folder itself."""
    *folders, target = given.operands or [Word("")]
    sources = [
        word._replace(text=f"{word.text}.") if word.text.endswith("/") else word for word in folders
    ]
    _transfer(found, [*sources, target], moves=given.has("--remove-source-files"))
    if any(option == "--del" or option.startswith("--delete") for option in given.options):
        for source in sources:
            name = _split_host(source)[1].text.rpartition("/")[2]
            copied = "*" if name == "." else f"{name}/*"
            _prune(found, target, derived(copied, source, _EVERYTHING))


def read_rclone(found: Invocation, given: Arguments) -> None:
    subcommand = given.syntax.key.split()[-1]
    _transfer(found, given.operands, moves=subcommand.startswith("move"))
    if subcommand == "sync" and len(given.operands) > 1:
        _prune(found, given.operands[-1])


def read_bucket(found: Invocation, given: Arguments) -> None:
    _transfer(found, given.operands, moves=given.syntax.key.endswith(" mv"))
    if given.has(_BUCKET_DELETES) and len(given.operands) > 1:
        _prune(found, given.operands[-1])


def _transfer(found: Invocation, operands: list[Word], moves: bool = False) -> None:
    """Add the effects of copying to the last operand. Any operand may be on another host."""
    if len(operands) < 2:
        return
    sources = [_split_host(word) for word in operands[:-1]]
    for host, path in sources:
        _touch(found, "read", host, path)
        if moves:
            _touch(found, "delete", host, path)
    host, target = _split_host(operands[-1])
    for copy in copies([path for _, path in sources], target):
        _touch(found, "write", host, copy)


def _prune(found: Invocation, target: Word, contents: Word = _EVERYTHING) -> None:
    """Add the deletes of a sync, which removes from the target what the source lacks."""
    host, folder = _split_host(target)
    _touch(found, "delete", host, below(folder, contents))


def _touch(found: Invocation, op: FileOp, host: str, path: Word) -> None:
    if not host:
        found.files.append((op, path))
    elif "://" not in host:  # an object in a bucket is no file
        found.remote_files.append((op, host, path))


def _split_host(word: Word) -> tuple[str, Word]:
    """`user@host:path` as its host and its path. A local path has an empty host."""
    if url := re.match(r"(\w+://[^/]*)(.*)", word.text):
        return url[1], derived(url[2], word)
    remote = re.match(r"(?:[^/:@]*@)?((?:\$\{[^}]*\}|[^/:{])++):(.*)", word.text)
    is_local = re.match(r"[A-Za-z]:[/\\]|[.~]", word.text)
    if not remote or is_local:
        return "", word
    return remote[1], derived(remote[2] or ".", word)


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
    """Rewrite tar's old style of options: `tar cfz a b` becomes `tar -c -f a -z b`."""
    program, letters, *rest = words
    options = []
    for letter in letters.text[:32]:
        options.append(Word(f"-{letter}"))
        if letter in "fCTXb" and rest:
            options.append(rest.pop(0))
    return [program, *options, *rest]


def read_zip(found: Invocation, given: Arguments) -> None:
    """zip packs files into its first operand. Those after `-x` or `-i` are only patterns."""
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
