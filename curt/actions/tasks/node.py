"""The scripts of package.json, as each package manager runs them, and those of Deno."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

from curt.actions.action import Source, Word
from curt.actions.shell.code import Code, Files, TextFile
from curt.actions.shell.invocation import Arguments, Invocation
from curt.actions.shell.readers import interpreters
from curt.actions.tasks.text import Budget, line_of, strings_in
from curt.errors import LimitError
from curt.support.codec import parse_json

_RUN = ("run", "run-script", "rum", "urn")
_SHORT_NAMES = {"t": "test", "tst": "test"}
_NPM_SCRIPTS = ("test", "start", "stop", "restart")  # npm runs these without `run`
# The other managers run any script without `run`, unless one of their own commands has its name.
_COMMON_COMMANDS = "add audit create exec help i info init install link list outdated pack patch"
_OWN_COMMANDS = {
    "pnpm": "bin config dedupe deploy dlx doctor env fetch import licenses ls prune publish rb"
    " rebuild remove rm root server setup store uninstall unlink up update version why",
    "yarn": "autoclean bin cache check config dedupe dlx global import licenses login logout node"
    " npm owner plugin publish remove set tag team unlink up upgrade version versions why"
    " workspace workspaces",
    "bun": "a build c pm publish remove repl rm test unlink update upgrade why x",
}
# The project's own scripts that a manager's command runs, in order.
_INSTALLING = "preinstall install postinstall prepublish preprepare prepare postprepare"
_LIFECYCLES = {
    "install": _INSTALLING,
    "i": _INSTALLING,
    "ci": _INSTALLING,
    "pack": "prepack prepare postpack",
    "publish": "prepublishOnly prepack prepare postpack publish postpublish",
    "version": "preversion version postversion",
}
_SKIPPING_LIFECYCLE = "--ignore-scripts --package-lock-only --lockfile-only -g --global"
_CHOOSING = "--workspace -F --filter"
_ALL_WORKSPACES = {
    "npm": "--workspaces -ws --ws",
    "pnpm": "-r --recursive",
    "yarn": "",
    "bun": "--workspaces",
}
_MOST_WORKSPACES = 16


class Package(NamedTuple):
    """A package.json or a deno.json."""

    file: TextFile
    fields: dict[str, Any]

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file.path)

    def table(self, key: str) -> dict[str, Any]:
        value = self.fields.get(key)
        return value if isinstance(value, dict) else {}

    def script(self, name: str, arguments: Sequence[Word] = ()) -> Iterator[Code]:
        """The script of this name, if there is one."""
        text = self.table("scripts").get(name)
        if isinstance(text, str):
            yield self.code("scripts", name, text, arguments)

    def with_hooks(self, name: str, arguments: Sequence[Word] = ()) -> Iterator[Code]:
        """A script between its `pre` and its `post`, which get none of its arguments."""
        if name in self.table("scripts"):
            yield from self.script(f"pre{name}")
            yield from self.script(name, arguments)
            yield from self.script(f"post{name}")

    def code(self, table: str, name: str, text: str, arguments: Sequence[Word]) -> Code:
        line = line_of(self.file, rf'"{table}"\s*:', rf'"{re.escape(name)}"\s*:')
        settings = {f"config_{key}": value for key, value in self.table("config").items()}
        settings |= {key: self.fields.get(key) for key in ("name", "version")}
        environment = tuple(
            (f"npm_package_{key}", Word(value))
            for key, value in settings.items()
            if isinstance(value, str) and f"npm_package_{key}" in text
        )
        return Code(
            f'{text} "$@"' if arguments else text,
            Source(self.file.path, line, name),
            arguments=tuple(arguments),
            folder=self.folder,
            environment=environment,
        )


def package_in(file: TextFile | None) -> Package | None:
    """What a file of JSON holds. A runner refuses a damaged one, so then nothing is run."""
    if file is None:
        return None
    try:
        fields = parse_json(file.text.encode(errors="replace"))
    except ValueError:
        return None
    return Package(file, fields) if isinstance(fields, dict) else None


# npm, pnpm, yarn and bun


def read_manager(found: Invocation, given: Arguments) -> None:
    """A package manager runs the script that is named, or those that belong to its command."""
    manager = given.command.program
    if given.rest or manager not in _ALL_WORKSPACES:
        return
    first, *others = given.command.operands or [Word("install" if manager == "yarn" else "help")]
    name = _SHORT_NAMES.get(first.text, first.text)
    if name in _LIFECYCLES:
        names_packages = bool(others) and _LIFECYCLES[name] == _INSTALLING
        only_tells = name == "version" and not others and manager != "yarn"
        if not (names_packages or only_tells or given.has(f"{_SKIPPING_LIFECYCLE} -v --version")):
            found.code_finder = partial(_lifecycle, given, _LIFECYCLES[name].split())
        return
    if name in _RUN and others:
        first, *others = others
        name = first.text
    elif name in _RUN or not _runs_without_run(manager, name):
        return
    if manager != "npm":  # npm keeps the options before `--`, and the others pass them on
        words = given.command.words
        others = words[words.index(first) + 1 :]
        others = others[1:] if others[:1] == [Word("--")] else others
    elif given.has("-h --help"):
        return
    if not first.computed:
        found.code_finder = partial(_scripts, given, name, others)


def read_yarn_workspace(found: Invocation, given: Arguments) -> None:
    """The words after the workspace's name are another yarn command, which is run there."""
    if given.rest:
        workspace = given.operands[0]
        option = workspace._replace(text=f"--workspace={workspace.text}")
        yarn = given.command.words[0]
        found.inner = [[yarn, *given.rest]]
        found.names_script = True
        read_manager(found, Arguments([yarn, option, *given.rest]))


def _runs_without_run(manager: str, name: str) -> bool:
    if manager == "npm":
        return name in _NPM_SCRIPTS
    return name not in f"{_COMMON_COMMANDS} {_OWN_COMMANDS[manager]}".split()


def _scripts(
    given: Arguments, name: str, arguments: Sequence[Word], files: Files
) -> Iterator[Code]:
    manager = given.command.program
    for package in _chosen_packages(given, arguments, files):
        is_modern_yarn = re.match(r"yarn@(?!1\.)", str(package.fields.get("packageManager")))
        if (manager == "yarn" and is_modern_yarn) or (
            manager == "npm" and given.has("--ignore-scripts")
        ):
            yield from package.script(name, arguments)
        else:
            yield from package.with_hooks(name, arguments)


def _lifecycle(given: Arguments, names: list[str], files: Files) -> Iterator[Code]:
    for package in _chosen_packages(given, (), files):
        for name in names:
            yield from package.script(name)


def _chosen_packages(given: Arguments, passed: Sequence[Word], files: Files) -> Iterator[Package]:
    """The nearest package, or the workspaces that the options choose. `passed` are not options."""
    manager = given.command.program
    root = package_in(files.nearest("package.json"))
    if root is None:
        return
    passed_on = {word.text.partition("=")[0] for word in passed}

    def own(options: str) -> str:
        return " ".join(option for option in options.split() if option not in passed_on)

    chosen = given.values(own(f"{_CHOOSING} -w" if manager == "npm" else _CHOOSING))
    if chosen or given.has(own(_ALL_WORKSPACES[manager])):
        yield from _workspaces(root, chosen, files)
    else:
        yield root


def _workspaces(root: Package, chosen: Sequence[Word], files: Files) -> Iterator[Package]:
    """The workspaces that fit these names or paths, or else all of them."""
    wanted = [word.text.removesuffix("...").strip("{}").removeprefix("./") for word in chosen]
    paths = _workspace_files(root, files)
    for pattern in wanted or ["*"]:
        # A folder is mostly named after its package, and trying that first saves reading others.
        ending = f"/{posixpath.basename(pattern)}/package.json"
        for count, path in enumerate(sorted(paths, key=lambda path: not path.endswith(ending))):
            if count == _MOST_WORKSPACES:
                raise LimitError(f"it may run tasks in more than {_MOST_WORKSPACES} workspaces")
            package = package_in(files.read(path))
            if package is None:
                continue
            name = str(package.fields.get("name"))
            names = (name, posixpath.basename(name), posixpath.relpath(package.folder, root.folder))
            if any(fnmatchcase(name, pattern) for name in names):
                yield package
                if "*" not in pattern:
                    break


def _workspace_files(root: Package, files: Files) -> list[str]:
    listed = root.table("workspaces").get("packages") or root.fields.get("workspaces")
    if not listed:
        file = files.read(posixpath.join(root.folder, "pnpm-workspace.yaml"))
        section = re.search(r"(?m)^packages:.*\n((?:[\s#-].*\n?)*)", file.text) if file else None
        listed = re.findall(r"""(?m)^ *- *["']?([^\s"']+)""", section[1]) if section else []
    paths = []
    for folder in strings_in(listed)[:_MOST_WORKSPACES]:
        path = posixpath.join(root.folder, folder.replace("**", "*"), "package.json")
        if not folder.startswith("!"):
            paths += files.matching(path) if "*" in path else [path]
    return paths


def read_monorepo(found: Invocation, given: Arguments) -> None:
    """turbo, lerna and `yarn workspaces` run a script in each workspace that has it."""
    names = [word.text for word in given.operands]
    if "run" in names[:2]:
        names = names[names.index("run") + 1 :]
    elif given.command.program != "turbo":
        return
    if names and not given.has("-h -n --help --dry --dry-run --graph"):
        chosen = given.values("-F --filter --scope --include")
        names = names if given.command.program == "turbo" else names[:1]
        found.code_finder = partial(_in_workspaces, names, chosen)


def _in_workspaces(names: list[str], chosen: list[Word], files: Files) -> Iterator[Code]:
    if root := package_in(files.nearest("package.json")):
        for package in _workspaces(root, chosen, files):
            for name in names:
                yield from package.with_hooks(name)


# Other programs that run a package's scripts


def read_bun(found: Invocation, given: Arguments) -> None:
    """bun is an interpreter if it is given code, and otherwise a package manager."""
    interpreters.read_bun(found, given)
    if not found.interprets and not found.interprets_stdin:
        read_manager(found, given)


def read_node(found: Invocation, given: Arguments) -> None:
    """node is an interpreter, but `node --run` runs a script, without its `pre` and `post`."""
    if name := given.value("--run"):
        found.inner = []
        found.code_finder = partial(_one_script, name.text, given.rest)
    else:
        interpreters.read_code(found, given)


def _one_script(name: str, arguments: Sequence[Word], files: Files) -> Iterator[Code]:
    if package := package_in(files.nearest("package.json")):
        yield from package.script(name, arguments)


def read_run_all(found: Invocation, given: Arguments) -> None:
    """npm-run-all runs the scripts that fit its patterns."""
    found.hides_failure = given.has("-c --continue-on-error -r --race")
    found.code_finder = partial(_matching, [word.text for word in given.operands], False)


def read_concurrently(found: Invocation, given: Arguments) -> None:
    """Each operand is a line of shell, or names scripts as `npm:watch-*` does."""
    short_forms = [
        re.fullmatch(r"(?:npm|pnpm|yarn|bun|node):(.+)", word.text) for word in given.operands
    ]
    if patterns := [short_form[1] for short_form in short_forms if short_form]:
        found.code_finder = partial(_matching, patterns, True)


def _matching(patterns: list[str], crosses_colons: bool, files: Files) -> Iterator[Code]:
    """The scripts that fit each pattern in turn. To npm-run-all, `*` stops at a colon."""
    package = package_in(files.nearest("package.json"))
    if package is None:
        return
    for pattern in patterns:
        glob, *words = pattern.split() or [""]
        arguments = [Word(word) for word in words if word != "--"]
        for name in package.table("scripts"):
            has_depth = crosses_colons or "**" in glob or name.count(":") == glob.count(":")
            if has_depth and fnmatchcase(name, glob):
                yield from package.with_hooks(name, arguments)


# Deno and Composer, whose files are much the same


def read_deno_task(found: Invocation, given: Arguments) -> None:
    if given.operands:
        words, name = given.command.words, given.operands[0]
        found.code_finder = partial(_deno_tasks, name.text, words[words.index(name) + 1 :])


def _deno_tasks(name: str, arguments: Sequence[Word], files: Files) -> Iterator[Code]:
    package = package_in(files.nearest("deno.json", "deno.jsonc", "package.json"))
    if package and package.table("tasks"):
        yield from _deno_task(package, name, arguments, set())
    elif package:
        yield from package.with_hooks(name, arguments)


def _deno_task(
    package: Package, name: str, arguments: Sequence[Word], started: set[str]
) -> Iterator[Code]:
    if name in started:
        return
    started.add(name)
    Budget().spend(depth=len(started))
    task = package.table("tasks").get(name)
    if isinstance(task, dict):
        for dependency in strings_in(task.get("dependencies")):
            yield from _deno_task(package, dependency, (), started)
        task = task.get("command")
    if isinstance(task, str):
        yield package.code("tasks", name, task, arguments)


def read_composer(found: Invocation, given: Arguments) -> None:
    """Composer runs a script by its name, with or without `run-script`."""
    words = given.operands
    if words and words[0].text in _RUN:
        words = words[1:]
    if words and not given.has("-h --help -l --list"):
        found.code_finder = partial(_composer_script, words[0].text, words[1:])


def _composer_script(name: str, arguments: Sequence[Word], files: Files) -> Iterator[Code]:
    package = package_in(files.read("composer.json"))
    if package is None:
        return
    for step in strings_in(package.table("scripts").get(name)):
        if not re.fullmatch(r"[\w\\]+::\w+|@putenv .*", step):  # those are no commands
            line = re.sub(r"^@(?=php |composer )", "", step)
            yield package.code("scripts", name, re.sub("^@", "composer run ", line), arguments)
