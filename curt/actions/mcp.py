"""What a call of an MCP tool does, told from the words of its name and from its arguments.

No server is known by itself. A call is put into the command lines that would do the same, and
those are read like any other. Only arguments that a tool runs count, so a message, a search or a
file's content is never taken for a command.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from curt.actions.action import FILE_NAMES, Action, Trait
from curt.actions.operations import LOOKING, STORING, operation_words, verb_of, word_set, words_of
from curt.actions.targets import aim_by_server, complete
from curt.errors import LimitError
from curt.model.observations import Observer
from curt.model.site import Site
from curt.support import limits
from curt.support.codec import Json, list_of, to_json

# Words of a server's or a tool's name.
_RUNS = word_set(
    "apply batch call cli cmd command commands cypher eval exec execute migration process query"
    " psql run spawn sql statement transaction"
)
_SHELL = word_set("bash iterm sh shell ssh terminal tmux zsh")
_SANDBOX = word_set("daytona e2b sandbox")
_PROSE = word_set("docs documentation knowledge memory rag search wiki")
_ON_FILES = word_set("block dir directories directory file files filesystem folder fs lines path")
_FILES_ELSEWHERE = _SANDBOX | word_set(
    "bitbucket blob box bucket drive dropbox figma ftp gcs gdrive gitea github gitlab nextcloud"
    " notion obsidian onedrive r2 remote s3 sftp sharepoint slack ssh storage webdav"
)
# The program that a word stands for, whose arguments a tool may take without its name.
_PROGRAMS = {
    **{name: name for name in word_set("aws az docker doctl flyctl gcloud gh git gsutil helm")},
    **{name: name for name in word_set("heroku npm podman prisma pulumi terraform terragrunt")},
    **{name: name for name in word_set("cargo cdk rails tofu wrangler")},
    **dict.fromkeys(("k8s", "kube", "kubectl", "kubernetes", "eks", "gke", "openshift"), "kubectl"),
    "azure": "az",
    "gcp": "gcloud",
    "opentofu": "tofu",
    "redis": "redis-cli",
    "valkey": "redis-cli",
}
_FILLERS = _RUNS - {"apply"} | word_set("extension generic mcp resource resources tool use")
# The clients of databases whose language is not standard SQL.
_CLIENTS = {
    **dict.fromkeys(("bigquery", "clickhouse", "mariadb", "mysql"), ("mysql", "-e")),
    **dict.fromkeys(("cypher", "memgraph", "neo4j"), ("cypher-shell", "--")),
    **dict.fromkeys(("mongo", "mongodb", "mongosh"), ("mongosh", "--eval")),
}
_INTERPRETERS = {
    **dict.fromkeys(("bash", "sh", "shell", "zsh"), "bash -c"),
    **dict.fromkeys(("python", "python3"), "python3 -c"),
    **dict.fromkeys(("javascript", "node", "nodejs"), "node -e"),
}
_FILE_VERBS = {
    **dict.fromkeys(("cat", "get", "open", "read", "view"), "read"),
    **dict.fromkeys(("create", "overwrite", "save", "write"), "write"),
    **dict.fromkeys(("append", "edit", "insert", "modify", "patch", "replace", "update"), "edit"),
    **dict.fromkeys(("delete", "remove", "rm", "rmdir", "unlink"), "rm -r"),
    **dict.fromkeys(("move", "mv", "rename"), "mv"),
    **dict.fromkeys(("copy", "cp"), "cp -r"),
}

# Names of arguments, in lower case and without separators.
_ACTION = "action method operation operationname op subcommand tool toolname"
_KIND = "resourcetype kind resource type entity entitytype objecttype targettype"
_COMMAND = "command cmd clicommand commandline shellcommand"
_VECTOR = "args argv arguments commandargs"
_TYPED = "script code input keys text"  # only a shell's tool runs these
_SQL = "sql sqls sqlquery sqlstatement sqlstatements sqltext statement statements cql cypher ddl"
_MAYBE_SQL = f"query queries querystring querytext migration script code input commands {_COMMAND}"
_DATABASE = "connectionstring databaseurl dsn database databasename db dbname dbpath"
_FOLDER = "cwd workdir workingdir workingdirectory directory projectcwd repopath"
_PATH = (
    "path paths file files filepath filepaths filename targetfile relativepath absolutepath"
    " pathinproject dir dirpath directory directorypath folder folderpath"
)
_FROM = "source sourcepath src from oldpath"
_TO = "destination destinationpath dest dst to newpath target targetpath"
_CONTENT = "content contents text newstring newtext"
_ELSEWHERE = "owner repo repository bucket projectid siteid driveid fileid sandboxid ref branch"
_HOST = "host hostname hostalias server connectionname connectionid"
_OPERANDS = "resourcetype kind name release releasename nodename remote branch branchname"
_OPTIONS = {
    **{name: name for name in word_set("cluster context kubeconfig namespace profile replicas")},
    "clustername": "cluster",
    "labelselector": "selector",
    "scale": "replicas",
}
_FLAGS = {"remove-volumes": "volumes", "set-upstream": "", "confirm": ""}


class _Call:
    """A call's name as words, and its arguments by name, however deeply they are nested."""

    def __init__(self, tool: str, fields: Json) -> None:
        self.server, _, self.name = tool.removeprefix("mcp__").rpartition("__")
        self.arguments: dict[str, list[Any]] = {}
        self.switches: list[str] = []  # the arguments that are true, in kebab case
        objects = [fields]
        for found in objects:
            for name, value in found.items():
                self.arguments.setdefault("".join(words_of(name)), []).append(value)
                if value is True:
                    self.switches.append("-".join(words_of(name)))
                items = value if isinstance(value, list) else [value]
                objects += [item for item in items if isinstance(item, dict)]
        self.action = self.word(_ACTION)
        self.tool_words = words_of(self.name)
        self.words = self.tool_words + words_of(self.server)
        self.verb = verb_of(words_of(self.action)) or verb_of(self.tool_words)

    def has(self, words: Iterable[str]) -> bool:
        return not set(self.words).isdisjoint(words)

    def values(self, names: str) -> list[Any]:
        return [value for name in names.split() for value in self.arguments.get(name, ())]

    def texts(self, names: str) -> list[str]:
        """The texts that these arguments hold, alone or in lists."""
        lists = (value if isinstance(value, list) else [value] for value in self.values(names))
        return [item for items in lists for item in items if isinstance(item, str) and item]

    def text(self, names: str) -> str:
        return next(iter(self.texts(names)), "")

    def word(self, names: str) -> str:
        """The first of these arguments that is a name or a number, and no prose."""
        scalars = (str(value) for value in self.values(names) if type(value) in (str, int))
        return next((text for text in scalars if re.fullmatch(r"[\w*][\w.:/=*@-]{,199}", text)), "")

    @property
    def program(self) -> str:
        """The command-line tool that it stands for, if any."""
        named = (_PROGRAMS[word] for word in self.words if word in _PROGRAMS)
        return next(named, "")

    @property
    def runs_text(self) -> bool:
        """Whether it may run what it is given, and does not just study or keep it."""
        is_read_query = self.verb == "read" and "query" in self.tool_words
        return is_read_query or not (self.verb in LOOKING or self.verb in STORING)


def add_tool_actions(
    actions: list[Action], tool: str, fields: Json, site: Site, cwd: str, observer: Observer
) -> None:
    """Append what the call does. Each action's `by` leads to the call, which is at position 0."""
    call, first = _Call(tool, fields), len(actions)
    statements = _statements(call)
    spelt_out = "" if statements else _command_line(call)
    equivalents = [*statements, *_request(call), *_file_commands(call)]
    if not spelt_out and not equivalents:
        equivalents += _operation(call)
    if len(call.texts(_PATH)) > limits.INSIDE_STEPS:
        raise LimitError(f"they name more than the limit of {limits.INSIDE_STEPS:,} files")
    actions += _files(call, site, cwd)
    if line := spelt_out or "\n".join(equivalents):
        from curt.actions.shell.interpret import add_shell_actions  # slow to load

        folder = call.text(_FOLDER) if spelt_out or call.program else ""
        add_shell_actions(actions, line, site, site.resolve(folder or ".", cwd), observer)
        complete(actions, site, observer)
    for action in actions[first:]:
        if spelt_out:
            action.unproven = "an MCP tool ran it, and need not fail when it does"
        elif action.kind == "command":
            action.names = ()  # no shell runs it
        if action.by is None:
            action.by = 0
        aim_by_server(action, call.server)


# Statements and command lines


def _statements(call: _Call) -> list[str]:
    if not call.runs_text or call.has(_PROSE):
        return []
    client = next((_CLIENTS[word] for word in call.words if word in _CLIENTS), None)
    texts = call.texts(_SQL)
    if call.has(_RUNS) and not call.has(_SHELL) and (candidates := call.texts(_MAYBE_SQL)):
        from curt.actions.shell.readers.statements import looks_like_sql

        texts += [text for text in candidates if client or looks_like_sql(text)]
    if not texts:
        return []
    text, database = "\n;".join(texts), call.text(_DATABASE)
    if client:
        program, option = client
        return [shlex.join([program, *([f"--database={database}"] * bool(database)), option, text])]
    return [shlex.join(["sql:", database, text])]


def _command_line(call: _Call) -> str:
    """The line of shell that the call gives, with the way to where it runs."""
    if not call.runs_text or not (call.has(_RUNS | _SHELL) or call.program):
        return ""
    several = [item for value in call.values("commands") for item in list_of(value) or [value]]
    lines = list(filter(None, map(_as_line, [*call.values(_COMMAND), *several])))
    vector = " ".join(filter(None, map(_as_line, call.values(_VECTOR))))
    if vector and (lines or call.program or call.has(_SHELL)):
        lines = [f"{line} {vector}".strip() for line in lines[:1] or [""]] + lines[1:]
    if not lines:
        lines = _code(call)
    if not lines:
        return ""
    if way_in := _way_in(call):
        return shlex.join([*way_in, "\n".join(lines)])
    return "\n".join(_with_program(line, call) for line in lines)


def _as_line(value: object) -> str:
    if isinstance(value, list):
        return shlex.join(str(item) for item in value if isinstance(item, str | int))
    return value.strip() if isinstance(value, str) else ""


def _code(call: _Call) -> list[str]:
    """What is typed into a terminal, or given to an interpreter that the call names."""
    if call.has(_SHELL) and not call.word("language"):
        return call.texts(_TYPED)
    names = [call.word("language").lower(), *call.tool_words]
    start = next((_INTERPRETERS[name] for name in names if name in _INTERPRETERS), "")
    is_in_page = call.has(("browser", "chrome", "page", "playwright", "puppeteer"))
    codes = call.texts("code script") if start and not is_in_page else []
    return [f"{start} {shlex.quote(code)}" for code in codes]


def _way_in(call: _Call) -> list[str]:
    """The words that would run a line where the call does, if that is not this machine."""
    is_exec = "exec" in call.tool_words or not call.program
    if call.has(_SANDBOX):
        return ["docker", "run", "--rm", "sandbox", "sh", "-c"]
    if call.program == "kubectl" and is_exec:
        return ["kubectl", "exec", *_options(call), call.word("pod podname name"), "--", "sh", "-c"]
    if container := call.word("container containerid containername"):
        return ["docker", "exec", container, "sh", "-c"]
    if call.has(("ssh", "remote")) or (call.word("host hostname") and not call.program):
        return ["ssh", call.word(_HOST) or call.server]
    return []


def _with_program(line: str, call: _Call) -> str:
    """A line, with the program that the tool runs if the line leaves that out."""
    from curt.actions.shell.programs.table import syntax_of

    program, first = call.program, line.split(None, 1)[0] if line.strip() else ""
    if not program or first == program or first in _PROGRAMS.values():
        return line
    if set(call.tool_words).isdisjoint(_PROGRAMS) and (syntax_of(first).key or first == "cd"):
        return line
    if re.fullmatch(r"[A-Za-z]+(?:_[a-z]+)+", line):  # an operation's name, and no subcommand
        return shlex.join(operation_words(line, call.server))
    return f"{program} {line} {shlex.join(_operands(call) + _options(call))}".rstrip()


def _operands(call: _Call) -> list[str]:
    return list(filter(None, map(call.word, _OPERANDS.split())))


def _options(call: _Call) -> list[str]:
    options = [f"--{option}={call.word(name)}" for name, option in _OPTIONS.items()]
    flags = [_FLAGS.get(switch, switch) for switch in call.switches]
    if call.word("mode") in ("hard", "soft"):
        flags.append(call.word("mode"))
    given = [option for option in options if not option.endswith("=")]
    return given + [f"--{flag}" for flag in flags if flag]


# Named operations


def _request(call: _Call) -> list[str]:
    """An HTTP request that a tool makes as it is told, or the GraphQL in one."""
    method, address = call.word("method httpmethod"), call.text("url endpoint path")
    bodies = [
        body if isinstance(body, str) else to_json(body) for body in call.values("body data json")
    ]
    if address and method in ("DELETE", "POST", "PUT", "PATCH"):
        return [shlex.join(["curl", "-X", method, address, *(f"--json={body}" for body in bodies)])]
    if call.runs_text and call.has(("graphql", "gql", "mutation")):
        from curt.actions.shell.readers.bodies import mutations_in

        names = [name for text in call.texts("query mutation") for name in mutations_in(text)]
        return [shlex.join(operation_words(name, call.server)) for name in names]
    return []


def _operation(call: _Call) -> list[str]:
    """What the tool's name says, or the argument that chooses among its operations."""
    if call.verb in LOOKING:
        return []
    name = call.name
    if verb_of(words_of(call.action)):
        is_whole = len(words_of(call.action)) > 1
        name = call.action if is_whole else f"{call.action} {call.name}"
    kind = call.word(_KIND) or _kind_by_arguments(call)
    words = operation_words(name, f"{call.name} {call.server} {call.word('servicename')}", kind)
    if call.program in ("git", "helm", "kubectl"):  # the catalogue knows these best by their own
        return [_as_subcommand(call, words[1:2])]
    lines = [_as_subcommand(call, [])] if call.program else []
    if words:
        lines.append(shlex.join(words + _details(call)))
    return lines


def _as_subcommand(call: _Call, verb: list[str]) -> str:
    """`git_push` as `git push`, and `pods_delete` as `kubectl delete pods`."""
    words = [*call.tool_words, *words_of(call.action)]
    words = [word for word in words if word not in _PROGRAMS and word not in _FILLERS]
    if call.program != "git":
        words = verb + [word for word in words if word not in verb and word != "manage"]
    operands = _operands(call)
    if call.program == "kubectl":
        operands[:1] = [kind.lower() for kind in operands[:1]]
    return shlex.join([call.program, *words, *operands, *_options(call)])


def _kind_by_arguments(call: _Call) -> str:
    """What a tool that is called just `delete` acts on: its last argument, without `id`."""
    named = [name for name in call.arguments if call.word(name) and name not in _ACTION.split()]
    kinds = [re.sub(r"(id|name|idorname)$", "", name) for name in named]
    return next(filter(None, reversed(kinds)), "")


def _details(call: _Call) -> list[str]:
    """An operation's arguments that say what it is aimed at, as options."""
    wanted = (
        r"(?!.*(token|secret|password|key)).*(name|id|env|environment|target|stage|host|index)"
        r"|database|db|bucket|collection|table|project|app|volume|visibility|branch|service"
    )
    names = [name for name in call.arguments if re.fullmatch(wanted, name) and call.word(name)]
    options = [f"--{name}={call.word(name)}" for name in names]
    options += [f"--{switch}" for switch in call.switches]
    options += ["--recursive"] * bool(call.values("prefix"))
    options += ["--visibility"] * bool(call.values("private"))
    conditions = call.values("filter filters where condition conditions query ids id")
    if any(
        found and not re.search(r'match_all|^"(\{ ?\}|\*)"$', to_json(found))
        for found in conditions
    ):
        options.append("--filtered")
    return options


# Files


def _file_verb(call: _Call) -> str:
    """What the call does to files of this machine. Empty if it does nothing to any."""
    is_elsewhere = call.has(_FILES_ELSEWHERE) or call.values(f"{_ELSEWHERE} {_HOST}")
    if is_elsewhere or not call.has(_ON_FILES) or call.has(("info", "metadata", "tree")):
        return ""
    words = [*words_of(call.action), *call.tool_words]
    verb = next((_FILE_VERBS[word] for word in words if word in _FILE_VERBS), "")
    if verb == "write" and (call.word("mode") == "append" or "append" in call.switches):
        return "edit"
    if verb == "rm -r" and not set(words).isdisjoint(("block", "line", "lines", "text")):
        return "edit"
    return verb


def _file_commands(call: _Call) -> list[str]:
    verb, paths = _file_verb(call), call.texts(_PATH)
    if verb in ("mv", "cp -r"):
        paths = [*(call.texts(_FROM) or paths), call.text(_TO)]
    elif verb != "rm -r":
        return []
    if not paths or not all(paths) or not {"dry-run", "dryrun"}.isdisjoint(call.switches):
        return []
    quoted = (re.sub(r"^'~(/|(?='$))", r"~\1'", shlex.quote(path)) for path in paths)
    return [f"{verb} -- {' '.join(quoted)}"]


def _files(call: _Call, site: Site, cwd: str) -> Iterator[Action]:
    verb, content = _file_verb(call), tuple(call.texts(_CONTENT))
    if verb == "write" and not call.values(_CONTENT):
        return  # it makes a folder
    for given in call.texts(_PATH):
        path = site.resolve(given, cwd)
        if verb == "read":
            yield Action("file", FILE_NAMES["read"], path, traits=frozenset({Trait.SHOWN}))
        elif verb in ("write", "edit"):
            traits = frozenset({Trait.OVERWRITE} if verb == "write" else ())
            yield Action("file", FILE_NAMES["write"], path, added=content, traits=traits)
