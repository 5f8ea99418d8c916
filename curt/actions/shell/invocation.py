"""What one simple command does."""

from typing import NamedTuple

from msgspec import Struct

from curt.actions.action import Command, Word
from curt.model.calls import FileOp


class Elsewhere(NamedTuple):
    """A machine or a container, whose paths are not this machine's."""

    host: str
    folder: str | None = None  # where commands start there, if that is given
    mounts: tuple[tuple[Word, str], ...] = ()  # a local path or a volume's name, and its path there
    is_disposable: bool = False  # a container made for this one command


class Invocation(Struct):
    """What one simple command does, as far as its words and its stdin show."""

    command: Command
    files: list[tuple[FileOp, Word]] = []
    folders: list[Word] = []  # where it changes to before it does anything
    inner: list[list[Word]] = []  # the commands that it runs
    script: Word | None = None  # a line of shell that it runs
    runs_stdin: bool = False  # stdin is a shell script
    hides_failure: bool = False
    scripts: list[Word] = []  # further lines of shell, as from `os.system` in inline Python
    opaque: list[str] = []  # code that it runs and that cannot be read, such as PowerShell
    elsewhere: Elsewhere | None = None  # where `inner`, `script` and a script on stdin run
    remote_files: list[tuple[FileOp, str, Word]] = []  # with their host, as in `scp a host:b`
    hosts: dict[str, str] = {}  # its destinations, each with the word that names it
    environment: list[str] = []  # each `NAME=value` that it sets for what it runs
    overwrites: list[Word] = []  # those of its written files whose old text is lost
    statements: list[str] = []  # what a database client is told to run
    # Code that it runs in a language other than the shell: stdin, or this word's text or file.
    interprets_stdin: bool = False
    interprets: list[Word] = []
    prints_files: bool = False  # the text of the files that it reads is in its output
    prints_stdin: bool = False  # and likewise the text of its stdin
    lists: list[Word] | None = None  # the paths that it prints, as globs, if it prints only paths
