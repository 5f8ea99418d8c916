"""What drivers and ORMs do to a database, as the command of a client that would do the same.

Only calls that can destroy data become commands. The catalogue judges those like any other.
"""

import re
from collections.abc import Iterator

from curt.actions.shell.languages.values import (
    Call,
    Foreign,
    OneOf,
    Record,
    Value,
    choices_of,
    concatenated,
    is_plain,
    spread,
    text_of,
    unknown,
    variable,
    variable_in,
)

_TAKES_SQL = re.compile(
    r"(.*\.)?(execute(many|script|_sql|_query)?|exec(_driver_sql)?|query|run|raw|sql|unsafe|prepare"
    r"|none|command|\$(execute|query)Raw(Unsafe)?)\(\)|(postgres|.*\.neon)\(\)\(\)"
)
_DESTROYS = re.compile(r"(?im)(^|;)\s*(DROP|TRUNCATE|DELETE|UPDATE|ALTER|WITH\b.*\bDELETE)\s")
_CREATES = re.compile(r"(?i)\bCREATE (?:TEMP(?:ORARY)? )?(?:TABLE|DATABASE) (?!IF )([^\s(;]+)")
_DROPS = re.compile(r"(?i)\bDROP (?:TABLE|DATABASE) (?:IF EXISTS )?([^\s(;,]+)\s*(?:;|$)")

_DELETE, _DROP, _UPDATE = "DELETE FROM {}", "DROP TABLE {}", "UPDATE {} SET fields"
_DROP_ALL = "DROP SCHEMA public CASCADE"
# The end of a chain of calls that wipes a table or a database, and the statement that it sends.
_WIPES = {
    r"\.drop_all\(\)|\.dropAllTables\(\)|\.drop_tables\(\)|^sequelize.*\.drop\(\)": _DROP_ALL,
    r"\.(dropDatabase|clearDatabase|drop_database|dropSchema)\(\)": _DROP_ALL,
    r"\.__table__\.drop\(\)|\.(dropTable(IfExists)?|drop_table)\(\)": _DROP,
    r"\.objects(\.all\(\)(\.item)?)?\.a?delete\(\)|\.query(\(\))?\.delete\(\)": _DELETE,
    r"\.objects(\.all\(\))?\.update\(\)|\.query(\(\))?\.update\(\)": _UPDATE,
    r"^knex(\.knex)?\(\)(\(\)|\.(table|from)\(\))\.(del|delete|truncate)\(\)": _DELETE,
    r"^drizzle-orm.*\.delete\(\)|^kysely.*\.deleteFrom\(\)": _DELETE,
    r"^(sequelize.*\.truncate|typeorm.*\.clear)\(\)": _DELETE,
}
_MONGO_WIPES = {
    r"\.(dropDatabase|drop_database)\(\)": "db.dropDatabase()",
    r"\.(drop|dropCollection|drop_collection)\(\)": "db.{}.drop()",
}
_ADDRESSES = (
    "dsn", "url", "uri", "connectionString", "conninfo", "datasourceUrl", "connection", "filename",
    "storage",
)  # fmt: skip
_SETTINGS = {"host": ("host",), "dbname": ("dbname", "database", "db")}
_CONNECTS = re.compile(
    r"(?i)connect|create_?(async_)?(engine|pool|client)|client|pool|database|redis|from_url"
    r"|sequelize|knex|postgres|neon|sqlite|datasource|drizzle|^open$"
)


class Databases:
    """The databases that one program uses."""

    def __init__(self) -> None:
        self._made: set[str] = set()  # the tables that it created, which hold nobody's data
        self._mongoose: Call | None = None  # the connection that its models share

    def commands(self, result: Foreign, first: Value, is_last: bool) -> list[list[Value]]:
        """The commands that equal the last call in a chain. `first` is its first argument."""
        name, call = result.name, result.calls[-1]
        if name == "mongoose.connect()":
            self._mongoose = call
        if re.search(r"(?i)\.flush(all|db)\(\)$", name):
            return [_redis(result, name.rpartition(".")[2][:-2].upper())]
        if (
            "redis" in name
            and re.search(r"\.(del|delete|unlink)\(\)$", name)
            and _is_every_key(first)
        ):
            return [_redis(result, "FLUSHDB")]
        if re.search(r"(?i)mongo|motor|\.delete_many\(\)$|\.collection\(\)\.deleteMany", name):
            return self._mongo(result)
        if name.endswith("call_command()") and call.get(0) in ("flush", "reset_db"):
            return [["django-admin", call.get(0)]]
        if _TAKES_SQL.fullmatch(name) and isinstance(first, str | OneOf):
            statements = [self._destructive(sql) for sql in choices_of(first)]
        else:
            statements = [_wipe(result, is_last).format(_table(result))]
        return [
            command
            for statement in filter(None, statements)
            for command in _sql_commands(result, statement)
        ]

    def _destructive(self, sql: Value) -> str:
        """The SQL, if it may destroy data that the program did not make."""
        if not isinstance(sql, str):
            return ""
        sql = _DROPS.sub(lambda drop: "" if drop[1] in self._made else drop[0], sql)
        self._made.update(_CREATES.findall(sql))
        return sql.strip() if _DESTROYS.search(sql) else ""

    def _mongo(self, result: Foreign) -> list[list[Value]]:
        script = _match(_MONGO_WIPES, result.name)
        if re.search(r"\.delete(_m|M)any\(\)$", result.name) and _is_empty(result.calls[-1].get(0)):
            script = "db.{}.deleteMany({{}})"
        if not script:
            return []
        connections = [*_connections(result), *filter(None, [self._mongoose])]
        address = _address(connections) or unknown("connection")
        named = [call.get(0) for name, call in result.steps() if re.search("^db$|_database$", name)]
        member = re.search(r"Client\(\)\.([\w-]+)\.", result.name)
        database = next(filter(None, named), member[1] if member else None)
        return [
            ["mongosh", _with_database(text_of(choice), database), "--eval", script.format("items")]
            for choice in choices_of(address)
        ]


def _match(table: dict[str, str], name: str) -> str:
    return next((value for end, value in table.items() if re.search(f"(?:{end})$", name)), "")


def _is_empty(condition: Value) -> bool:
    """Whether a query's condition lets every row through."""
    if isinstance(condition, Record) and set(condition.fields) == {"where"}:
        condition = condition.fields["where"]
    return condition is None or (
        isinstance(condition, Record) and condition.is_exact and not condition.fields
    )


def _is_every_key(key: Value) -> bool:
    """Whether a key of Redis was taken from a listing of them all."""
    steps = key.steps() if isinstance(key, Foreign) else []
    listings = [call for name, call in steps if name in ("keys", "scan_iter")]
    return any(call.get(0, "match", "pattern") in (None, "*") for call in listings)


def _wipe(result: Foreign, is_last: bool) -> str:
    """The statement that an ORM's call sends, if it wipes a table or a database."""
    name, call = result.name, result.calls[-1]
    first, method = call.get(0), name.rpartition(".")[2]
    if method == "deleteMany()" and _is_empty(first):
        return _DELETE
    if method == "updateMany()" and call.option("data") and _is_empty(call.option("where")):
        return _UPDATE
    if method == "destroy()" and first and (call.option("truncate") is True or _is_empty(first)):
        return _DELETE
    if method == "sync()" and call.option("force") is True:
        return _DROP_ALL
    if method == "to_sql()" and call.option("if_exists") == "replace":
        return _DROP
    if method == "synchronize()" and first is True:
        return _DROP_ALL
    if method == "execute()" and isinstance(first, Foreign) and first.name.endswith(".delete()"):
        return _DELETE
    if re.search(r"supabase.*\.delete\(\)\.(neq|gte?)\(\)$", name) and call.get(0) == "id":
        return _DELETE  # Supabase wants a filter, so this is how all rows are deleted
    return _match(_WIPES, name) if is_last else ""


def _table(result: Foreign) -> str:
    """The name of the table or the model that a chain of calls is about, as far as it shows."""
    given = [call.get(0) for call in result.calls[-2:]]
    names = [name for name in given if is_plain(name) and name.isidentifier()]
    model = re.search(r"(\w+)\.(objects|query|deleteMany|updateMany|destroy)\b", result.name)
    return names[-1] if names else model[1] if model else "rows"


# Connections


def _connections(result: Foreign, depth: int = 0) -> Iterator[Call]:
    """The calls that may have made the connection, also those behind an argument."""
    for name, call in result.steps():
        if _CONNECTS.search(name) and not re.match("drop|clear", name):
            yield call
        for argument in [*call.arguments, *call.keywords.values()][:6]:
            if isinstance(argument, Foreign) and depth < 2:
                yield from _connections(argument, depth + 1)


def _setting(connections: list[Call], *names: str) -> Value:
    for call in connections:
        nested = call.option("connection")
        value = call.option(*names) or Call([nested], {}).option(*names)
        if isinstance(value, str | OneOf):
            return value
    return None


def _address(connections: list[Call]) -> Value:
    firsts = [call.get(0) for call in connections if isinstance(call.get(0), str | OneOf)]
    return _setting(connections, *_ADDRESSES) or next(iter(firsts), None)


def _with_database(address: str, database: Value) -> str:
    server = re.match(r"[\w+]+://[^/]*", address)
    return f"{server[0]}/{text_of(database)}" if server and database else address


def _redis(result: Foreign, command: str) -> list[Value]:
    connections = list(_connections(result))
    address, host = _address(connections), _setting(connections, "host")
    return ["redis-cli", *(["-u", address] if address else ["-h", host] if host else []), command]


def _sql_commands(result: Foreign, sql: str) -> Iterator[list[Value]]:
    connections, library = list(_connections(result)), result.name.lower()
    settings = {name: _setting(connections, *keys) for name, keys in _SETTINGS.items()}
    for choice in choices_of(_address(connections)):
        address = text_of(choice) if choice else ""
        if file := re.match(r"(?:sqlite|duckdb)[\w+]*:(?:///?)?(.*)", address):
            yield ["sqlite3", file[1] or ":memory:", sql]
        elif re.search("sqlite|duckdb", library):
            unnamed = ":memory:" if library.startswith("duckdb") else unknown("database")
            yield ["sqlite3", address or settings["dbname"] or unnamed, sql]
        elif "://" in address or variable_in(address):
            yield ["sql:", re.sub(r"^(\w+)\+\w+://", r"\1://", address), sql]
        else:
            given = settings | dict(re.findall(r"(\w+)=(\S+)", address))  # `host=db dbname=shop`
            name = given["dbname"] or (address if "=" not in address else "")
            if given["host"]:
                name = spread(concatenated, "sql://", given["host"], "/", name)
            yield ["sql:", name or (variable("DATABASE_URL") if "prisma" in library else ""), sql]
