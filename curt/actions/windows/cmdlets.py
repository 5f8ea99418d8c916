"""The cmdlets that curt knows: their aliases, their parameters, and what they do."""

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from curt.actions.action import Word
from curt.actions.shell.expand import EMPTY, joined
from curt.actions.shell.flow import Outcome, Stream
from curt.actions.shell.readers.derive import below, derived
from curt.actions.shell.state import Items, Origin, unknown
from curt.actions.windows.step import ABSENT, TEMPORARY
from curt.actions.windows.values import FALSE, TRUE, Evaluator, combined, items_in, parent_of

Argument = str | Items  # a parameter's name, as `-Name` or `-Name:`, or a value
Bound = dict[str, Items]  # by the parameter's full name

_COMMON_SWITCHES = "whatif confirm verbose debug"
_SYNONYMS = {"literalpath": "path", "lp": "path", "pspath": "path", "ea": "erroraction"}
_NOT_A_FILE = re.compile(r"(?i)(?:env|hk\w+|[\w.\\]*registry:|cert|alias|function|variable|iis):")


class Use(NamedTuple):
    """One use of a cmdlet."""

    step: Evaluator
    given: Bound

    def values(self, name: str) -> Items:
        return self.given.get(name, ())

    def flag(self, name: str, option: str) -> list[str]:
        return [option] if name in self.given else []

    def paths(self, name: str = "path") -> list[Word]:
        """The files that a parameter names. The registry and other drives hold none."""
        return [self.step.path(w) for w in self.values(name) if not _NOT_A_FILE.match(w.text)]

    def targets(self) -> list[Word]:
        """The files that it works on: those named or piped, narrowed by its filters."""
        if "path" in self.given:
            return self.narrowed(self.paths(), is_listing=False)
        return self.narrowed(list(map(self.step.path, self.piped())), is_listing=False)

    def piped(self) -> Items:
        stdin = self.step.flow.stdin
        return items_in(stdin, "$_") if stdin.is_piped else ()

    def narrowed(self, paths: list[Word], is_listing: bool) -> list[Word]:
        """Apply `-Filter`, `-Include` and `-Recurse`. A listing looks inside folders."""
        patterns = self.values("include") or self.values("filter")
        if not patterns and not is_listing:
            return paths
        levels = "**/" if "recurse" in self.given or "depth" in self.given else ""
        found = []
        for path in paths:
            folder, name = posixpath.split(path.text)
            names = patterns or (Word("*"),)
            if "*" in name:
                names = names if name in ("*", "*.*") else (derived(name, path),)
                path = derived(folder or ".", path)._replace(is_glob="*" in folder)
            elif not patterns and not levels and re.search(r"\.\w{1,5}$", name):
                found.append(path)  # it is most likely a file
                continue
            found += [below(path, self.step.path(derived(levels + n.text, n))) for n in names]
        return found

    def lists(self, items: Sequence[Word]) -> Outcome:
        origin = self.step.origin | self.step.flow.stdin.origin
        return Outcome.of(self.step.state, output=Stream(None, origin, tuple(items)))


class Cmdlet(NamedTuple):
    """A row of the table. Each text lists names, separated by spaces."""

    aliases: str = ""
    positional: str = ""  # the parameters that need no name, in order
    named: str = ""  # other parameters that take a value, if they matter
    switches: str = ""
    does: Callable[[Use], Outcome] | None = None

    def parameter(self, written: str) -> str | None:
        """The parameter that a name stands for. Any start of one will do, in any case."""
        name = written.strip("-:").lower()
        names = f"{self.switches} {self.positional} {self.named} {_COMMON_SWITCHES}".split()
        names += [*_SYNONYMS, "erroraction"]
        full = name if name in names else next((n for n in names if n.startswith(name)), "")
        return (full if full in self.positional.split() else _SYNONYMS.get(full, full)) or None

    def bind(self, arguments: Sequence[Argument]) -> Bound:
        """Give each argument to its parameter. Those left over go to `args`."""
        given: Bound = {}
        loose: list[Items] = []
        switches = f"{self.switches} {_COMMON_SWITCHES}".split()
        unread = list(reversed(arguments))
        while unread:
            argument = unread.pop()
            if not isinstance(argument, str):
                loose.append(argument)
                continue
            name = self.parameter(argument) or argument.strip("-:").lower()
            value: Items = (TRUE,)
            takes_value = argument.endswith(":") or name not in switches
            if takes_value and unread and not isinstance(following := unread[-1], str):
                value = following
                unread.pop()
            if name not in switches or value not in ((FALSE,), (Word("0"),)):
                given[name] = value
        free = [name for name in self.positional.split() if name not in given]
        given |= dict(zip(free, loose, strict=False))
        return given | {"args": tuple(item for items in loose[len(free) :] for item in items)}


# Files


def _remove(use: Use) -> Outcome:
    return use.step.run_as(
        "rm", *use.flag("recurse", "-r"), "--", *use.targets(), *use.paths("args")
    )


def _destination(use: Use) -> list[Word]:
    return use.paths("destination")[:1] or [Word(".")]


def _copy(use: Use) -> Outcome:
    keeps = ["-n"] if all(map(use.step.is_absent, _destination(use))) else []
    return use.step.run_as(
        "cp", *keeps, *use.flag("recurse", "-r"), *use.targets(), *_destination(use)
    )


def _move(use: Use) -> Outcome:
    option = "-f" if "force" in use.given else "-n"
    return use.step.run_as("mv", option, *use.targets(), *_destination(use))


def _rename(use: Use) -> Outcome:
    targets = use.targets()[:1]
    renamed = [below(parent_of(old), name) for old in targets for name in use.paths("newname")[:1]]
    return use.step.run_as("mv", "-n", *targets, *renamed)


def _read(use: Use) -> Outcome:
    is_partial = not use.given.keys().isdisjoint(("tail", "totalcount", "head", "first", "last"))
    return _environment(use) or use.step.run_as("head" if is_partial else "cat", *use.targets())


def _search(use: Use) -> Outcome:
    stdin = use.step.flow.stdin
    files = use.targets() if "path" in use.given or (stdin.listed and not stdin.text) else []
    pattern = joined(use.values("pattern"), "|")
    return use.step.run_as("grep", *use.flag("quiet", "-q"), "-e", pattern, *files)


def _set_content(use: Use, appends: bool = False) -> Outcome:
    text = use.step.flow.stdin
    if values := use.values("value") or use.values("inputobject"):
        text = Stream(joined(values, "\n"), use.step.origin)
    elif text.text:
        text = replace(text, text=text.text._replace(text=text.text.text.removesuffix("\n")))
    appends = appends or "append" in use.given or "noclobber" in use.given
    return use.step.write(use.paths() + use.paths("filepath"), text, appends)


def _tee(use: Use) -> Outcome:
    return use.step.run_as("tee", *use.flag("append", "-a"), *use.paths("filepath"), *use.paths())


def _new_item(use: Use, kind: str = "") -> Outcome:
    paths = use.paths() if "path" in use.given else [Word(".")]
    if names := use.paths("name"):
        paths = [below(path, names[0]) for path in paths]
    kind = kind or joined(use.values("itemtype") + use.values("type")).text.lower()
    if kind.startswith("d"):
        outcome = use.step.run_as("mkdir", "-p", *paths)
    elif kind in ("", "f", "file"):  # only `-Force` replaces a file
        text = Stream(joined(use.values("value") or (EMPTY,)), use.step.origin)
        outcome = use.step.write(paths, text, appends="force" not in use.given)
    else:
        outcome = use.step.run_as("touch", *paths)
    return replace(outcome, output=Stream(listed=tuple(paths)))


def _zip(use: Use) -> Outcome:
    return use.step.run_as("zip", "-r", *use.paths("destinationpath"), *use.targets())


def _unzip(use: Use) -> Outcome:
    return use.step.run_as(
        "unzip", *use.targets(), "-d", *use.paths("destinationpath") or [Word(".")]
    )


# Paths


def _environment(use: Use) -> Outcome | None:
    """What `Get-ChildItem env:` and its like print."""
    drive, colon, name = joined(use.values("path")).text.upper().partition(":")
    if not colon or drive != "ENV":
        return None
    name = name.strip("\\/*")
    return use.step.run_as("printenv", name) if name else use.step.run_as("env")


def _list(use: Use) -> Outcome:
    paths = (
        use.paths() if "path" in use.given else [*map(use.step.path, use.piped())] or [Word(".")]
    )
    return _environment(use) or use.lists(use.narrowed(paths, is_listing=True))


def _get_item(use: Use) -> Outcome:
    paths = [path for target in use.targets() for path in use.step.absolute(target)]
    return _environment(use) or use.lists(paths)


def _join_path(use: Use) -> Outcome:
    parts = [use.values("path") or use.piped(), use.values("childpath")]
    paths = combined(parts + [(more,) for more in use.values("args")], "/")
    return use.lists([path._replace(may_be_empty=False) for path in paths])  # it refuses `$null`


def _split_path(use: Use) -> Outcome:
    paths = use.targets()
    if "leaf" in use.given:
        return use.lists([unknown(f"(Split-Path -Leaf {path.text})") for path in paths])
    return use.lists([parent_of(path) for path in paths])


def _test_path(use: Use) -> Outcome:
    state, names = use.step.state, {path.text for path in use.paths()}
    found = replace(state, not_empty=state.not_empty | names, found=state.found | names)
    missing = replace(state, found=state.found | {ABSENT + name for name in names})
    return Outcome(found, missing, output=Stream())


def _change_folder(program: str) -> Callable[[Use], Outcome]:
    def change(use: Use) -> Outcome:
        outcome = use.step.run_as(program, *use.paths()[:1])
        setting = use.values("erroraction") or use.step.lookup("erroractionpreference")
        if joined(setting).text.lower() == "stop":
            outcome.failed = outcome.ok
        return outcome

    return change


# The network and databases


def _request(use: Use) -> Outcome:
    words: list[Word | str] = ["curl"]
    if method := joined(use.values("method")).text.upper():
        words += ["-X", method]
    if headers := use.values("headers"):
        words += ["-H", derived(joined(headers).text.removeprefix("-"), *headers)]
    if form := use.values("form"):  # an item of the disk is sent as a file
        files = [item for item in form if use.step.site.is_absolute(item.text)]
        words += [word for file in files for word in ("-F", derived(f"@{file.text}", file))]
    if body := use.values("body") or form:
        words += ["--data-raw", joined(body)]
    elif use.step.flow.stdin.is_piped:
        words += ["-d", "@-"]
    for name, option in (("infile", "-T"), ("outfile", "-o")):
        words += [word for path in use.paths(name) for word in (option, path)]
    words += [word for proxy in use.values("proxy") for word in ("-x", proxy)]
    return use.step.run_as(*words, *use.values("uri"))


def _query(use: Use) -> Outcome:
    options = dict.fromkeys(("serverinstance", "sqlinstance", "connectionstring"), "-S")
    options |= {"database": "-d", "query": "-Q"}
    words = [w for name, option in options.items() for v in use.values(name) for w in (option, v)]
    files = [word for path in use.paths("inputfile") for word in ("-i", path)]
    return use.step.run_as("sqlcmd", *words, *files)


# Output


def _print(use: Use) -> Outcome:
    values = use.values("inputobject") + use.values("object") + use.values("args")
    return use.step.run_as("echo", *values) if values else _pass_on(use)


def _pass_on(use: Use) -> Outcome:
    stdin = use.step.flow.stdin
    return Outcome.of(use.step.state, output=replace(stdin, origin=stdin.origin | use.step.origin))


def _select(use: Use) -> Outcome:
    """Choosing only the names of settings leaves out their values."""
    chosen = {word.text.lower() for word in use.values("property") + use.values("expandproperty")}
    only_names = chosen and chosen <= {"name", "key", "path", "filename", "linenumber"}
    if only_names and use.step.flow.stdin.listed is None:
        return use.step.run_as("cut", "-f", "1")
    return _pass_on(use)


def _convert(use: Use) -> Outcome:
    origin = use.step.flow.stdin.origin | use.step.origin
    values = use.values("inputobject") or use.piped()
    return Outcome.of(use.step.state, output=Stream(joined(values) if values else None, origin))


def _summarise(use: Use) -> Outcome:
    return Outcome.of(
        use.step.state, output=Stream(origin=Origin(use.step.flow.stdin.origin.sources))
    )


_FILTERS = "filter include exclude"
_WEB = "method headers body form infile outfile proxy contenttype timeoutsec"
_WEB_SWITCHES = "usebasicparsing skipcertificatecheck skiphttperrorcheck usedefaultcredentials"

CMDLETS = {
    "Remove-Item": Cmdlet("rm ri del erase rd rmdir", "path", _FILTERS, "recurse force", _remove),
    "Copy-Item": Cmdlet(
        "cp cpi copy", "path destination", _FILTERS, "recurse force passthru", _copy
    ),
    "Move-Item": Cmdlet("mv mi move", "path destination", _FILTERS, "force passthru", _move),
    "Rename-Item": Cmdlet("ren rni", "path newname", "", "force passthru", _rename),
    "New-Item": Cmdlet("ni", "path", "name itemtype type value", "force", _new_item),
    "mkdir": Cmdlet("md", "path", "name", "force", lambda use: _new_item(use, "directory")),
    "Get-Content": Cmdlet(
        "cat gc type", "path", "tail totalcount encoding", "raw force wait", _read
    ),
    "Import-Csv": Cmdlet("ipcsv", "path", does=_read),
    "Select-String": Cmdlet(
        "sls",
        "pattern path",
        f"context {_FILTERS}",
        "quiet simplematch casesensitive notmatch allmatches list raw",
        _search,
    ),
    "Set-Content": Cmdlet("", "path value", "encoding", "force nonewline passthru", _set_content),
    "Add-Content": Cmdlet(
        "ac", "path value", "encoding", "force nonewline", lambda use: _set_content(use, True)
    ),
    "Out-File": Cmdlet(
        "",
        "filepath",
        "path encoding inputobject",
        "append force noclobber nonewline",
        _set_content,
    ),
    "Export-Csv": Cmdlet("epcsv", "path", "", "append force notypeinformation", _set_content),
    "Tee-Object": Cmdlet("tee", "filepath", "path variable", "append", _tee),
    "Clear-Content": Cmdlet(
        "clc",
        "path",
        _FILTERS,
        "force",
        lambda u: u.step.run_as("truncate", "-s", "0", *u.targets()),
    ),
    "Compress-Archive": Cmdlet("", "path destinationpath", "", "force update", _zip),
    "Expand-Archive": Cmdlet("", "path destinationpath", "", "force", _unzip),
    "Get-ChildItem": Cmdlet(
        "ls gci dir",
        "path filter",
        "include exclude depth attributes",
        "recurse force file directory hidden name",
        _list,
    ),
    "Get-Item": Cmdlet("gi", "path", _FILTERS, "force", _get_item),
    "Resolve-Path": Cmdlet("rvpa", "path", "", "relative", _get_item),
    "Convert-Path": Cmdlet("cvpa", "path", does=_get_item),
    "Join-Path": Cmdlet("", "path childpath", "", "resolve", _join_path),
    "Split-Path": Cmdlet("", "path", "", "parent leaf resolve", _split_path),
    "Test-Path": Cmdlet("", "path", "pathtype", does=_test_path),
    "New-TemporaryFile": Cmdlet(does=lambda u: u.lists([u.step.place(f"{TEMPORARY}/tmpXXXX.tmp")])),
    "Get-Location": Cmdlet("pwd gl", does=lambda use: use.lists(use.step.state.folders)),
    "Set-Location": Cmdlet("cd sl chdir", "path", "", "passthru", _change_folder("cd")),
    "Push-Location": Cmdlet("pushd", "path", "", "passthru", _change_folder("pushd")),
    "Pop-Location": Cmdlet("popd", does=_change_folder("popd")),
    "Invoke-WebRequest": Cmdlet("iwr curl wget", "uri", _WEB, _WEB_SWITCHES, _request),
    "Invoke-RestMethod": Cmdlet("irm", "uri", _WEB, _WEB_SWITCHES, _request),
    "Start-BitsTransfer": Cmdlet(
        "",
        "source destination",
        does=lambda u: u.step.run_as("curl", "-o", *_destination(u), *u.values("source")),
    ),
    "Invoke-Sqlcmd": Cmdlet(
        "",
        "query",
        "serverinstance database inputfile connectionstring",
        "trustservercertificate",
        _query,
    ),
    "Invoke-DbaQuery": Cmdlet("", "sqlinstance query", "database", does=_query),
    "Write-Output": Cmdlet("echo write", "inputobject", "", "noenumerate", _print),
    "Write-Host": Cmdlet("", "object", "foregroundcolor", "nonewline", _print),
    "Select-Object": Cmdlet("select", "property", "expandproperty first last", "unique", _select),
    "Sort-Object": Cmdlet("sort", does=_pass_on),
    "Format-Table": Cmdlet("ft", "property", "", "autosize wrap", _select),
    "Format-List": Cmdlet("fl", "property", does=_select),
    "Out-String": Cmdlet(does=_pass_on),
    "Out-Host": Cmdlet("oh", does=_pass_on),
    "ConvertTo-Json": Cmdlet("", "inputobject", "depth", "compress", _convert),
    "ConvertFrom-Json": Cmdlet(does=lambda use: _convert(use._replace(given={}))),
    "Measure-Object": Cmdlet("measure", does=_summarise),
    "Out-Null": Cmdlet(does=lambda use: Outcome.of(use.step.state)),
    "Add-Type": Cmdlet(does=lambda use: use.step.opaque("Add-Type")),
    "Stop-Process": Cmdlet("kill spps", "id", "name", "force"),
    "Set-ItemProperty": Cmdlet("sp", "path name value"),
    "Remove-ItemProperty": Cmdlet("rp", "path name"),
    # These run code, which `powershell` follows.
    "Invoke-Expression": Cmdlet("iex", "command"),
    "Invoke-Command": Cmdlet("icm", "", "scriptblock computername session hostname"),
    "Start-Process": Cmdlet(
        "saps start",
        "filepath argumentlist",
        "args workingdirectory verb",
        "wait nonewwindow passthru",
    ),
    "ForEach-Object": Cmdlet("% foreach", "process"),
    "Where-Object": Cmdlet("? where"),
}
NAMES = {
    alias: name for name, row in CMDLETS.items() for alias in (name.lower(), *row.aliases.split())
}
