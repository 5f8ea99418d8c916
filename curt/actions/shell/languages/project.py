"""What a program finds around it: its arguments, its environment and the project's modules.

This module loads no parser, so that code with nothing of interest costs little.
"""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence

from curt.actions.action import Word
from curt.actions.shell.code import TextFile

_MOST_MODULES = 12
_MOST_LOOKUPS = 80
_LARGEST_FILE = 200_000  # characters
_LONGEST_AVERAGE_LINE = 500  # past this, a file was minified or generated

# Code with none of these touches no file and runs nothing that curt can see.
_OF_INTEREST = re.compile(
    r"rmtree|rimraf|subprocess|child_process|Bun\.|execa|shelljs|\$`|shutil|truncate"
    r"|unlink|rmdir|remove|system\b|popen|\brm(Sync)?\b|emptyDir|rename|os\.replace|copyFile|\bcp"
    r"|\bopen\(|\.(read|write)_(text|bytes)\(|(read|write|append)(Text)?File|fs-extra"
    r"|[Dd]elete|DELETE|[Dd]rop|DROP|TRUNCATE|UPDATE|update|[Ff]lush|FLUSH|destroy|\.del\(|force"
    r"|curt_cli|curt\.(recorder|store)"
    r"|[Tt]erminate|[Pp]urge|prune|runpy|to_sql|paramiko|fabric|[Gg]it\b|clear|\.sql\b|Path\b.*\.replace\("
)
_PYTHON_IMPORT = re.compile(
    r"(?:^\ufeff?|;)[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t(]+([\w.]+)", re.MULTILINE
)
_RELATIVE_IMPORT = re.compile(r"""(?:from|import|require)[ (]*["'](\.\.?/[^"'\n]*)["']""")
_EXTENSIONS = (".js", ".ts", ".mjs", ".cjs", "/index.js", "/index.ts")


def is_of_interest(text: str) -> bool:
    return _OF_INTEREST.search(text) is not None


def is_readable(text: str) -> bool:
    """Whether a file is small enough to follow, and was written by hand."""
    return len(text) <= min(_LARGEST_FILE, (text.count("\n") + 10) * _LONGEST_AVERAGE_LINE)


def imports_in(text: str, is_python: bool) -> Iterator[str]:
    """At a glance, the modules that the code imports and that may be the project's own."""
    if not is_python:
        yield from _RELATIVE_IMPORT.findall(text)
        return
    for package, name in _PYTHON_IMPORT.findall(text):
        if (package or name).partition(".")[0] not in sys.stdlib_module_names:
            yield package or name
            if package:
                yield f"{package.removesuffix('.')}.{name}"


class Project:
    """The surroundings of one program. Without `read`, no file can be looked at."""

    def __init__(
        self,
        is_python: bool,
        script: str = "",
        arguments: Sequence[Word] = (),
        variables: Mapping[str, Word] | None = None,
        read: Callable[..., TextFile | None] | None = None,
    ) -> None:
        self.is_python = is_python
        self.arguments = arguments
        self.variables = variables or {}  # those that the call sets
        self._script = script
        self._read = read
        self._files: dict[tuple[str, ...], TextFile | None] = {}

    def file(self, *paths: str) -> TextFile | None:
        """The first of these files that exists, while the limits allow another."""
        if paths not in self._files and self._read and len(self._files) < _MOST_LOOKUPS:
            has_room = sum(map(bool, self._files.values())) < _MOST_MODULES
            found = self._read(*paths) if has_room else None
            self._files[paths] = found if found and is_readable(found.text) else None
        return self._files.get(paths)

    def module(self, name: str, importer: str) -> TextFile | None:
        """The project's module that a file imports by this name."""
        folder = posixpath.dirname(importer)
        paths = self._python_paths(name, folder) if self.is_python else _node_paths(name, folder)
        return self.file(*dict.fromkeys(map(posixpath.normpath, paths))) if paths else None

    def _python_paths(self, name: str, folder: str) -> list[str]:
        plain = name.lstrip(".")
        if levels := len(name) - len(plain):
            roots = [posixpath.join(folder, *[".."] * (levels - 1))]
        elif plain.partition(".")[0] in sys.stdlib_module_names:
            return []
        else:
            roots = [posixpath.dirname(self._script), ".", "src"]
        starts = [posixpath.join(root or ".", *plain.split(".")) for root in roots]
        return [start + end for start in starts for end in (".py", "/__init__.py")]


def _node_paths(name: str, folder: str) -> list[str]:
    if not name.startswith(("./", "../")) or "node_modules" in name or name.endswith(".json"):
        return []
    path = posixpath.join(folder, name)
    if re.search(r"\.[cm]?[jt]s$", path):
        return [path, re.sub("js$", "ts", path)]  # TypeScript imports `a.ts` as `a.js`
    return [path + extension for extension in _EXTENSIONS]
