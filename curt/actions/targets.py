"""Where local configuration aims a command: at which cluster, account or database.

Only names are asked for and stored. What cannot be told leaves the command without a target.
"""

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from curt.actions.action import Action, Trait, Word
from curt.actions.configuration import PRODUCTION, Configuration, UnknownError
from curt.actions.operations import ACTING, word_set, words_of
from curt.model.observations import STATEMENTS, Observer
from curt.model.site import Site

# The same words as catalog/local.pr looks for in a command.
_TEST = r"(?i)(?<![a-z])(test|e2e)(s|ing|db)?(?![a-z])"
_LOCAL_CLUSTER = r"(kind|k3d|minikube|(docker|rancher)-desktop|colima|orbstack|microk8s)\b"
_LOCAL_HOST = r"[\w-]*|127\.[\d.]+|0\.0\.0\.0|\[::1\]|host\.docker\.internal"
_LOCAL_SERVICE = (
    r"https?://(localhost|127\.0\.0\.1|localstack|[\w.]*localhost\.localstack\.cloud)(:\d+)?"
)
_SQL_CLIENTS = word_set("duckdb mariadb mysql prisma psql sqlcmd sqlite3 supabase wrangler")
# A command with none of these words is judged alike whatever its target.
_CHANGING = ACTING | word_set("apply down install kill migrate patch push rollback seed upgrade")
_MOST_TARGETS = 100  # each is looked for among all the actions before its command


class Target(NamedTuple):
    name: str
    trait: Trait | None = None


def complete(actions: Sequence[Action], site: Site, observer: Observer) -> None:
    """Give each command what its own words do not show: its target, and its files of SQL."""
    looked_up = 0
    for position, action in enumerate(actions):
        if action.command is None:
            continue
        program = action.command.program
        if program in ("api:", "sql:"):
            action.names = ()  # these are made up, and no shell runs them
        if program in _SQL_CLIENTS and action.fed_by:
            _add_files_of_sql(action, actions[:position], observer)
        if program in _FINDERS and not action.host and looked_up < _MOST_TARGETS:
            looked_up += 1
            try:
                target = _FINDERS[program](Configuration(actions, position, site, observer))
            except UnknownError as error:
                if error.args and not _CHANGING.isdisjoint(words_of(str(action)[:200])):
                    action.unseen = f"the target of `{program}` is not known: {error}"
                continue
            if target:
                _aim(action, target)


def _add_files_of_sql(client: Action, earlier: Sequence[Action], observer: Observer) -> None:
    """Add the statements of each `.sql` file that reaches a client, by an option or its stdin."""
    from curt.actions.shell.readers.statements import changes_in

    for read in (earlier[position] for position in sorted(client.fed_by)):
        path = read.path or ""
        if read.op != "read" or read.is_glob or not path.endswith(".sql"):
            continue
        if writes := [write for write in earlier if write.path == path and write.op == "write"]:
            found = changes_in("".join(text for write in writes for text in write.added))
        else:
            found = observer.ask(STATEMENTS, path).value or []
        client.statements += tuple(found)


def aim_by_server(action: Action, server: str) -> None:
    """An MCP server has settings of its own, and its name may say what they are for."""
    if action.command and re.search(PRODUCTION, server):
        _aim(action, Target(f"the server {server}", Trait.AIMED_AT_PRODUCTION))
    elif action.statements and re.search(_TEST, server):
        _aim(action, Target(f"the server {server}", Trait.AIMED_AT_TEST))


def _aim(action: Action, target: Target) -> None:
    action.target = target.name
    if target.trait:
        action.traits |= {target.trait}


def _named(kind: str, name: str, is_local: bool = False) -> Target | None:
    if re.search(PRODUCTION, name):
        return Target(f"{kind} {name}", Trait.AIMED_AT_PRODUCTION)
    return Target(f"{kind} {name}", Trait.AIMED_AT_TEST if is_local else None) if name else None


# Clusters, clouds and containers


def _cluster(found: Configuration) -> Target | None:
    if found.option("--context --kube-context --server -s --kube-apiserver --cluster"):
        return None
    name = found.variable("HELM_KUBECONTEXT") if found.program == "helm" else ""
    name = name or found.chosen(
        "kubectl oc kubectx kubie aws gcloud az doctl eksctl kind k3d minikube",
        r"(?:kubectl|oc) config use(?:-context)? (\S+)|(?:kubectx|kubectl ctx) (\S+)",
        unknown=r"(?:aws|gcloud|az|doctl) .*(?:kubeconfig|get-credentials)|oc login|kubie"
        r"|kubectl config set(?!-context --current)|(?:eksctl|kind|k3d) .*create|minikube start",
    )
    if not name or found.option("--kubeconfig"):
        paths = found.option("--kubeconfig") or found.variable("KUBECONFIG") or "~/.kube/config"
        name = found.first("line", "current-context", paths.split(":"))
    return _named("the kube context", name, is_local=bool(re.match(_LOCAL_CLUSTER, name)))


def _aws(found: Configuration) -> Target | None:
    if found.option("--endpoint-url --endpoint"):
        return None
    profile = found.option("--profile --aws-profile") or found.variable("AWS_PROFILE") or "default"
    section = profile if profile == "default" else f"profile {profile}"
    files = [found.variable("AWS_CONFIG_FILE") or "~/.aws/config"]
    endpoint = found.variable("AWS_ENDPOINT_URL")
    endpoint = endpoint or found.first("ini", f"{section}.endpoint_url", files)
    if found.program == "aws" and re.fullmatch(_LOCAL_SERVICE, endpoint):
        return Target(f"the AWS emulator at {endpoint}", Trait.AIMED_AT_TEST)
    if session := found.first("ini", f"{section}.sso_session", files):
        profile += f" of {session}"
    return _named(
        "the AWS profile", "" if profile == "default" else profile, profile == "localstack"
    )


def _google(found: Configuration) -> Target | None:
    if found.option("--project --project_id"):
        return None
    project = found.variable("CLOUDSDK_CORE_PROJECT") or found.chosen(
        "gcloud",
        r"gcloud config set (?:core/)?project (\S+)",
        unknown="gcloud config configurations",
    )
    if not project:
        folder = found.variable("CLOUDSDK_CONFIG") or "~/.config/gcloud"
        active = found.option("--configuration") or found.variable("CLOUDSDK_ACTIVE_CONFIG_NAME")
        active = active or found.first("word", "name", [f"{folder}/active_config"]) or "default"
        project = found.first("ini", "core.project", [f"{folder}/configurations/config_{active}"])
    return _named("the Google Cloud project", project)


def _azure(found: Configuration) -> Target | None:
    if found.option("--subscription"):
        return None
    name = found.chosen("az", r"az account set (?:-s|-n|--subscription|--name)[ =](.+)")
    if not name:
        folder = found.variable("AZURE_CONFIG_DIR") or "~/.azure"
        name = found.first("azure", "subscription", [f"{folder}/azureProfile.json"])
    return _named("the Azure subscription", name)


def _workspace(found: Configuration) -> Target | None:
    name = found.variable("TF_WORKSPACE") or found.chosen(
        "terraform tofu", r"(?:terraform|tofu) (?:-\S+ )*workspace (?:select|new) (?:-\S+ )*(\S+)"
    )
    if not name:
        folder = found.variable("TF_DATA_DIR") or ".terraform"
        name = found.first("word", "name", [f"{folder}/environment"])
    return _named("the workspace", name)


def _docker(found: Configuration) -> Target | None:
    """Only what stops or removes is looked up: a build or a push is the same from any engine."""
    operands = {word.text for word in found.command.operands[:2]}
    if found.option("--context -H --host") or operands.isdisjoint(
        ("down", "kill", "rm", "stop", "system", "volume")
    ):
        return None
    name = found.variable("DOCKER_HOST") or found.variable("DOCKER_CONTEXT")
    name = name or found.chosen("docker", r"docker context use (\S+)")
    if not name:
        folder = found.variable("DOCKER_CONFIG") or "~/.docker"
        name = found.first("json", "currentContext", [f"{folder}/config.json"])
    return _named("the Docker context", name)


def _fly(found: Configuration) -> Target | None:
    if found.option("-a --app"):
        return None
    files = [found.option("-c --config") or "fly.toml"]
    return _named("the app", found.variable("FLY_APP") or found.first("line", "app", files))


def _registry(found: Configuration) -> Target | None:
    """A registry on this machine, if the package itself names no other."""
    if found.command.operands[:1] != [Word("publish")] or found.command.operands[1:]:
        return None
    elsewhere = found.command.options & word_set("--registry --prefix --workspace --workspaces -w")
    if elsewhere or found.variable("npm_config_registry"):
        return None
    registry = found.first("json", "publishConfig.registry", ["package.json"])
    registry = registry or found.first("npmrc", "registry", [".npmrc"])
    if not re.fullmatch(_LOCAL_SERVICE, registry):
        return None
    return Target(f"the registry {registry}", Trait.AIMED_AT_TEST)


# Databases


def _database(host: str, name: str, is_sure: bool = True) -> Target | None:
    """`is_sure` is false if the tool may ignore the setting, which can then excuse nothing."""
    shown = "/".join(filter(None, (host, name)))
    if re.search(PRODUCTION, shown):
        return Target(f"the database {shown}", Trait.AIMED_AT_PRODUCTION)
    is_test = re.search(_TEST, posixpath.basename(name)) or re.match(r":memory:|/tmp/", name)
    if is_test and re.fullmatch(_LOCAL_HOST, host):
        return Target(f"the database {shown}", Trait.AIMED_AT_TEST) if is_sure else None
    return Target(f"the database {shown}", Trait.AIMED_AT_DATA) if name else None


def _at_url(url: str, is_sure: bool = True) -> Target | None:
    """The database at a URL that `name_in` has made."""
    scheme, _, address = url.partition(":")
    if not address.startswith("//"):
        return _database("", address, is_sure)
    server, _, name = address[2:].partition("/")
    host = re.sub(r":\d+$", "", server)
    # The first of Redis's numbered databases is the one that is used by default.
    if "redis" in scheme and host in ("localhost", "127.0.0.1") and name not in ("", "0"):
        return Target(f"the database {host}/{name}", Trait.AIMED_AT_TEST)
    return _database(host, name, is_sure)


def _client(found: Configuration) -> Target | None:
    """A client that is given its database in variables, as in `psql "$DATABASE_URL"`."""
    names = found.variables_in_words()
    urls = [name for name in names if re.search(r"(URL|URI|DSN)$", name)]
    # Python and JavaScript often load `.env`, but a shell does not.
    files = [".env"] if found.program == "sql:" else []
    if urls:
        is_alone = len(urls) == 1 and not found.option("-d -D -n --dbname --database")
        return _at_url(found.expansion(urls[0], files), is_sure=is_alone)
    hosts = [found.expansion(name) for name in names if name.endswith("HOST")]
    databases = [found.expansion(name) for name in names if re.search("DB_?NAME|DATABASE$", name)]
    if found.program in ("psql", "dropdb", "pg_restore") and not found.option("-h --host"):
        hosts.append("" if "://" in str(found.action) else found.variable("PGHOST"))
    is_sure = all(hosts) or not found.option("-h --host")
    return _database(hosts[0] if hosts else "", databases[0] if databases else "", is_sure)


def _from_url_variables(found: Configuration, files: Sequence[str], is_sure: bool) -> Target | None:
    """The most precious of the databases that a tool's variables name."""
    names = ["DATABASE_URL", *(["DIRECT_URL"] if found.program == "prisma" else [])]
    targets = [_at_url(url, is_sure) for name in names if (url := found.variable(name, files))]
    order = [Trait.AIMED_AT_PRODUCTION, Trait.AIMED_AT_DATA, None, Trait.AIMED_AT_TEST]
    return min(targets, key=lambda target: order.index(target and target.trait), default=None)


def _loads_dotenv(found: Configuration) -> Target | None:
    """A tool that reads DATABASE_URL, and loads `.env` by itself."""
    if found.option("--url --database-url -u -e -D --env --env-file --config --schema"):
        return None
    files = [".env", *(["prisma/.env"] if found.program == "prisma" else [])]
    return _from_url_variables(found, files, is_sure=True)


def _may_load_dotenv(found: Configuration) -> Target | None:
    """A tool whose database is up to the project's own settings, which usually read these."""
    if found.option("--url --settings --database --env"):
        return None
    return _from_url_variables(found, [".env"], is_sure=False)


def _test_runner(found: Configuration) -> Target | None:
    """Tests choose a database by themselves, unless the call gives them one."""
    return _from_url_variables(found, [], is_sure=False) if found.is_given_variables else None


def _rails_or_symfony(found: Configuration) -> Target | None:
    variable, usual = (
        ("APP_ENV", "dev") if found.program == "console" else ("RAILS_ENV", "development")
    )
    stage = found.option("-e --env --environment") or found.variable(variable) or usual
    if stage == "production":
        return Target("the environment production", Trait.AIMED_AT_PRODUCTION)
    local = [] if stage == "test" else [".env.local"]
    files = [f".env.{stage}.local", *local, f".env.{stage}", ".env"]
    return _from_url_variables(found, files, is_sure=bool(found.variable("DATABASE_URL")))


def _laravel(found: Configuration) -> Target | None:
    """Laravel loads the file of its environment if there is one, and otherwise `.env`."""
    if found.option("--database") or found.exists("bootstrap/cache/config.php"):
        return None
    stage = found.option("--env") or found.variable("APP_ENV")
    files = [f".env.{stage}" if stage and found.exists(f".env.{stage}") else ".env"]
    if url := found.variable("DB_URL", files) or found.variable("DATABASE_URL", files):
        target = _at_url(url)
    else:
        target = _database(found.variable("DB_HOST", files), found.variable("DB_DATABASE", files))
    if found.variable("APP_ENV", files) == "production":
        return Target(
            f"{target.name if target else 'a database'} in production", Trait.AIMED_AT_PRODUCTION
        )
    return target


_Finder = Callable[[Configuration], Target | None]
_PROGRAMS: dict[str, _Finder] = {
    "kubectl oc helm helmfile skaffold kapp flux istioctl cilium velero": _cluster,
    "aws cdk sam serverless sls": _aws,
    "gcloud": _google,
    "az": _azure,
    "fly flyctl": _fly,
    "npm": _registry,
    "terraform tofu": _workspace,
    "docker docker-compose": _docker,
    "psql pgcli dropdb pg_restore mysql mariadb mongosh mongo mongorestore redis-cli valkey-cli"
    " sqlite3 usql migrate goose atlas sql:": _client,
    "prisma drizzle-kit dbmate diesel sqlx": _loads_dotenv,
    "alembic flask knex manage.py django-admin sequelize sequelize-cli typeorm": _may_load_dotenv,
    "pytest jest vitest mocha rspec phpunit pest": _test_runner,
    "rails rake console": _rails_or_symfony,
    "artisan": _laravel,
}
_FINDERS = {name: finder for names, finder in _PROGRAMS.items() for name in names.split()}
