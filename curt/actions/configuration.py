"""The settings that one command would find: in its call, its environment and files on the disk.

A question of the kind `SETTING` has a subject such as `dotenv DATABASE_URL in /shop/.env`, or
`variable AWS_PROFILE`. Its answer is a name: empty if that is not set, None if there is no file.
"""

import re
from collections.abc import Iterator, Sequence

from curt.actions.action import Action
from curt.model.observations import SETTING, Observer
from curt.model.site import Site

PRODUCTION = r"(?i)(?<![a-z])(?<!non-|pre-)(prod|production|prd)(?![a-z])"
_DOTENV_FILE = r"[\w~./-]*\.env(?:rc|[.-][\w.-]+)?(?![\w/])"
_SETTING_VARIABLES = ". source set unset read export eval env"
_LOADERS = ("dotenv", "dotenvx", "env-cmd")
# These give a command variables from a source that curt cannot look at, or take some away.
_HIDING = (
    "aws-vault chamber direnv doppler envchain envdir heroku infisical netlify op railway sops"
    " sudo vercel"
)


class UnknownError(Exception):
    """A setting cannot be told. It has a message if that is because it could not be looked at."""


def name_in(key: str, value: str) -> str:
    """What may be kept of a setting. Of a URL, that is the host and the name of a database."""
    if not value:
        return ""
    if file := re.fullmatch(r"(?:file:|sqlite[\w+]*:(?:///?)?)([\w./:%-]+)(?:\?.*)?", value):
        return f"file:{file[1]}"
    # A password may hold any character, so a URL is refused if it is not clear where one ends.
    login = r"(?:[^?;]*@)?"
    url = rf"(?:jdbc:)?([\w+]+)://{login}([\w.-]*|\[[\d:]+\])(:\d+)?(/[\w.-]*)?(?:[?;][^@]*)?"
    if found := re.fullmatch(url, value):
        scheme, host, port, name = found.groups("")
        return f"{scheme}://{host}{port}{'' if scheme.startswith('http') else name}"
    if re.search(r"(?i)(URL|URI|DSN|registry)$", key) or not re.fullmatch(
        r"[\w .:/@~+()-]{,300}", value
    ):
        raise UnknownError
    if "://" in value and not value.startswith("unix:"):
        raise UnknownError
    return value


class Configuration:
    """The settings of the command at `position`. What can't be told raises `UnknownError`."""

    def __init__(
        self, actions: Sequence[Action], position: int, site: Site, observer: Observer
    ) -> None:
        self.action = actions[position]
        assert self.action.command
        self.command = self.action.command
        self.program = self.command.program
        self._actions = actions
        self._position = position
        self._site = site
        self._observer = observer

    def option(self, names: str) -> str:
        """The value of one of these options of the command."""
        for option in sorted(self.command.options):
            name, _, value = option.partition("=")
            if value and name in names.split():
                return value
        return ""

    @property
    def is_given_variables(self) -> bool:
        """Whether the call sets a URL for the command, or loads a file such as `.env`."""
        loaders = self._earlier(" ".join([_SETTING_VARIABLES, *_LOADERS]))
        is_set = any("_URL=" in setting for setting in self.action.environment)
        return is_set or any(re.search(_DOTENV_FILE, str(action)) for _, action in loaders)

    def variables_in_words(self) -> list[str]:
        """The variables that each make up a word of the command, or an option's value."""
        words = (word.text for word in self.command.words if word.computed)
        found = (
            re.fullmatch(r"(?:--?[\w-]+=?)?\$\{?(\w+)(?::?\?[^}]*)?\}?", text) for text in words
        )
        return [variable[1] for variable in found if variable]

    def expansion(self, name: str, files: Sequence[str] = ()) -> str:
        """What the shell puts for `$name`. That need not be exported."""
        return self._inherited(name, exported_only=False) or self.first("dotenv", name, files)

    def variable(self, name: str, files: Sequence[str] = ()) -> str:
        """A variable in the command's environment, or else in the `files` that it loads."""
        settings = [*self.action.environment, *(word.text for word in self.command.operands)]
        values = {text.partition("=")[2] for text in settings if text.startswith(f"{name}=")}
        if len(values) > 1:
            raise UnknownError
        for value in values:
            other = re.fullmatch(r"\$\{?(\w+(?:URL|URI|DSN))\}?", value)
            return self.expansion(other[1]) if other else name_in(name, value)
        overriding, loaded = self._files_of_wrappers()
        return (
            self.first("dotenv", name, overriding)
            or self._inherited(name, exported_only=True)
            or self.first("dotenv", name, [*loaded, *files])
        )

    def chosen(self, programs: str, choice: str, unknown: str = "(?!)") -> str:
        """The name that one of these programs has switched to earlier in the call, as a context.

        The regex `choice` captures it, and `unknown` fits commands that switch to something else.
        """
        for position, action in self._earlier(programs):
            if found := re.match(choice, str(action)):
                name = next(filter(None, found.groups()))
                if not re.fullmatch(r"\w[\w .:/@-]*", name):
                    raise UnknownError
                # If the switch fails and the command still runs, the old choice holds.
                if position not in self.action.needs and not re.search(PRODUCTION, name):
                    raise UnknownError
                return name
            if re.match(unknown, str(action)):
                raise UnknownError
        return ""

    def first(self, format: str, key: str, files: Sequence[str]) -> str:
        """A setting, from the first of these files that has it."""
        return next(filter(None, (self._in_file(format, key, file) for file in files)), "")

    def exists(self, file: str) -> bool:
        return self._in_file("file", "nothing", file) is not None

    def _in_file(self, format: str, key: str, file: str, user: Action | None = None) -> str | None:
        folder = (user or self.action).folder
        if "$" in file or (folder is None and file[:1] not in ("/", "~")):
            raise UnknownError
        path = self._site.resolve(file, folder or "/")
        earlier = self._actions[: self._position]
        if any(action.path == path and action.op != "read" for action in earlier):
            raise UnknownError  # the call changes it first
        return self._ask(f"{format} {key} in {path}")

    def _ask(self, subject: str) -> str | None:
        found = self._observer.ask(SETTING, subject)
        if found.unseen:
            raise UnknownError(found.unseen)
        return found.value if isinstance(found.value, str) else None

    def _earlier(self, programs: str) -> Iterator[tuple[int, Action]]:
        """The runs of these programs on this machine before the command, from the latest back."""
        wanted = programs.split()
        for position in reversed(range(self._position)):
            action = self._actions[position]
            if action.command and action.command.program in wanted and not action.host:
                yield position, action

    def _inherited(self, name: str, exported_only: bool) -> str:
        """A variable as the shell has it: from a file that the call loaded, or from the agent."""
        commands = [action for _, action in self._earlier(_SETTING_VARIABLES)]
        exports_all = r"set -\w*a|set -o allexport" + rf"|export (.* )?{name}\b"
        for action in commands:
            text = str(action)
            if re.match(rf"(unset|read|env -u) .*\b{name}\b|env -i", text):
                raise UnknownError
            if not re.match(r"(source|\.) |(export|eval|env) .*(\$\(|`)", text):
                continue
            files = re.findall(_DOTENV_FILE, text)
            is_sourced = text.startswith(("source ", ". "))
            if not files and not is_sourced and not re.match(r"(export|env) \w+=", text):
                raise UnknownError
            hides = exported_only and is_sourced
            hides = hides and not any(re.match(exports_all, str(other)) for other in commands)
            for file in reversed(files):
                if value := self._in_file("exported" if hides else "dotenv", name, file, action):
                    return value
        return self._ask(f"variable {name}") or ""

    def _files_of_wrappers(self) -> tuple[list[str], list[str]]:
        """The files that `dotenv` and its like load: those that win over the shell, and others."""
        overriding: list[str] = []
        loaded: list[str] = []
        action = self.action
        while action.by:
            action = self._actions[action.by]
            program = action.command.program if action.command else ""
            options = action.command.options if action.command else set()
            if program in _HIDING.split() or (program == "dotenv" and "-c" in options):
                raise UnknownError
            if program in _LOADERS or "--env-file" in options:
                files = re.findall(_DOTENV_FILE, str(action)) or [".env"]
                wins = program == "env-cmd" or options & {"-o", "--override", "--overload"}
                (overriding if wins else loaded).extend(files)
        return overriding, loaded
