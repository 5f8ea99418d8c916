"""Database clients, and the tools that migrate, dump and drop."""

from curt.actions.shell.programs.program import Program

_STATEMENTS = "statements.read_statements"
_POSTGRES = "-h -p -U -d --host --port --username --dbname --maintenance-db"
_MYSQL = "-h -P -u -D -S --host --port --user --database --socket --protocol --defaults-file"
_MONGO = "-u -p --host --port --username --password --authenticationDatabase"


def _client(
    code: str = "", values: str = "", *, operands: str = "", reads: str = "", language: str = "sql"
) -> Program:
    return Program(operands, values, reads=reads, code=code, language=language, reader=_STATEMENTS)


_CLIENTS = {
    "psql|pgcli": _client(
        "-c --command",
        f"{_POSTGRES} -v -P -F -R -T -L -o --set --variable --pset --field-separator --output",
        reads="-f --file",
    ),
    "mysql|mariadb|mycli": Program(
        values=_MYSQL,
        attached="-p",
        code="-e --execute --init-command",
        abbreviates=True,
        language="mysql",
        reader=_STATEMENTS,
    ),
    "sqlite|duckdb": Program(
        "_ code...",
        "-separator -newline -nullvalue -vfs",
        reads="-init -f",
        code="-cmd -c -s",
        long=True,
        language="sql",
        reader=_STATEMENTS,
    ),
    "clickhouse-client|clickhouse-local, clickhouse client|local": _client(
        "-q --query",
        "-h -u -d -f --host --port --user --password --database --format",
        reads="--queries-file",
        language="mysql",
    ),
    "cockroach sql": _client(
        "-e --execute", "-d -u --url --host --database --user --certs-dir", reads="-f --file"
    ),
    # A made-up client, for statements that reach a database by another route.
    "sql:": Program("_ code...", strict=True, language="sql", reader=_STATEMENTS),
    "sqlcmd": _client("-Q -q --query", "-S -U -P -d -v -o -s -h -l -t --server", reads="-i"),
    "sqlplus": Program(long=True, language="sql", reader=_STATEMENTS),
    "cqlsh": _client(
        "-e --execute", "-u -p -k --username --password --keyspace", reads="-f --file"
    ),
    "bq": Program(values="--project_id --dataset_id --location --format"),
    "bq query": _client(
        values="-n --max_rows --destination_table --parameter", operands="code...", language="mysql"
    ),
    "snowsql, snow sql": _client(
        "-q --query", "-a -u -d -s -r -w -c -o -D --connection --dbname", reads="-f --filename"
    ),
    "trino|presto": _client("--execute", "--server --catalog --schema --user", reads="-f --file"),
    "usql": _client("-c --command", reads="-f --file"),
    "wrangler d1 execute": _client("--command", reads="--file"),
    "turso db shell": _client(values="--instance --location", operands="_ code"),
    "prisma db execute": _client(values="--url", reads="--file"),
    "supabase db query": _client(operands="code", reads="-f --file"),
    "heroku pg:psql|psql": _client("-c --command", reads="-f --file"),
    "fly|flyctl postgres|pg connect": _client(values="-d -u -p --database --user --password"),
    "rails db|dbconsole, manage.py dbshell": _client(),
    "cypher-shell": _client(
        values="-a -u -p -d -P --address --username --password --database --param --format",
        operands="code",
        reads="-f --file",
        language="cypher",
    ),
    "mongosh|mongo": _client("--eval", _MONGO, reads="-f --file", language="mongo"),
    "redis-cli|valkey-cli|keydb-cli": Program(
        values="-h -p -s -a -u -n -r -i -d -t --user --pass --pattern --count --cacert"
        " --cert --key",
        reads="--eval",
        strict=True,
        reader="statements.read_redis",
    ),
}

_TOOLS = {
    "dropdb|createdb|dropuser|createuser": Program(
        values="-h -p -U --host --port --username -O -T"
    ),
    "pg_dump|pg_dumpall|pg_restore": Program(
        values=f"{_POSTGRES} -F -j -n -N -L -S -t -T --format --jobs --schema --table",
        writes="-f --file",
    ),
    "mysqladmin|mariadb-admin|mysqldump|mariadb-dump": Program(
        values=_MYSQL, attached="-p", flags="--force", abbreviates=True
    ),
    "mongodump|mongorestore|mongoimport|mongoexport": Program(
        values=f"{_MONGO} -h -d -c -o --uri --db --collection --out"
    ),
    "prisma|drizzle-kit": Program(values="--schema --config --name"),
    "knex|sequelize|sequelize-cli": Program(values="--env --url --config --knexfile --to"),
    "typeorm": Program(values="-d --dataSource"),
    "alembic": Program(values="-c -n -x -m --config --name --message"),
    "dbmate": Program(values="-u -e -d --url --env --env-file --migrations-dir"),
    "migrate|goose": Program(values="-path -database -source -dir -table", long=True),
    "flyway": Program(long=True),
    "rails|rake": Program(values="-e --environment"),
    "artisan": Program(values="--env --database"),
    "manage.py|django-admin": Program(values="--settings --database"),
    "etcdctl": Program(values="--endpoints --user --cacert --cert --key"),
}

PROGRAMS = _CLIENTS | _TOOLS
