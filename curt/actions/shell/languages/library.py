"""What the standard libraries' functions and operators return, for text, paths and lists."""

import operator
import posixpath
import re
from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING

from curt.actions.shell.languages.values import (
    HOME,
    MOST_CHOICES,
    UNKNOWN,
    Call,
    Foreign,
    Function,
    Items,
    Maybe,
    Record,
    Value,
    any_of,
    concatenated,
    is_plain,
    items_of,
    joined_path,
    narrow,
    negated,
    one_of,
    pattern_of,
    spread,
    text_of,
    truth,
    unknown,
    unknown_from,
    variable_in,
    wildcards_in,
    without_marks,
)

if TYPE_CHECKING:
    from curt.actions.shell.languages.expressions import Evaluator

NOT_MODELLED = object()

_TEMPORARY = "/tmp/" + unknown("temporary")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MOST_ITEMS = 500
# These tests tell files from folders. They do not pick some files by name or by age.
KIND_TEST = re.compile(r"(?i)(.*\.)?(is_?(file|dir(ectory)?|(sym(bolic)?)?link)|l?exists(sync)?)")


def _by_name(table: dict[str, Value]) -> dict[str, Value]:
    return {name: value for names, value in table.items() for name in names.split()}


def parent(path: str) -> str:
    folder, name = posixpath.split(path.rstrip("/"))
    is_name = folder and name not in (".", "..") and (is_plain(name) or wildcards_in(name))
    return folder if is_name else posixpath.join(path, "..")


def _name(path: str) -> Value:
    name = posixpath.basename(path.rstrip("/"))
    return UNKNOWN if name in (".", "..", HOME) else name


def _suffix(path: str) -> Value:
    if is_plain(path):
        return posixpath.splitext(path)[1]
    return Foreign("path suffix", (Call([path], {}),), wildcards_in(path))


def _stem(path: str) -> Value:
    return posixpath.splitext(_name(path))[0] if is_plain(_name(path)) else unknown_from(path)


def _expand_user(path: str) -> str:
    return re.sub(r"^~(?=/|$)", HOME, path)


def _node_join(*parts: Value) -> Value:
    """Unlike Python's, Node's `join` does not start anew at an absolute part."""
    return joined_path(*parts[:1], *(text_of(part).lstrip("/") for part in parts[1:]))


PATH_ATTRIBUTES: dict[str, Callable[[str], Value]] = {
    "parent": parent,
    "parents": lambda path: Items([path := parent(path) for _ in range(6)]),
    "name": _name,
    "suffix": _suffix,
    "stem": _stem,
    "path": str,
    "pathname": lambda url: url.removeprefix("file://"),
}
_CONSTANTS = _by_name(
    {
        "pathlib.Path.home os.homedir": HOME,
        "pathlib.Path.cwd os.getcwd process.cwd Deno.cwd": ".",
        "tempfile.gettempdir os.tmpdir": "/tmp",
        "tempfile.mkdtemp tempfile.mktemp tempfile.TemporaryDirectory Deno.makeTempDir": _TEMPORARY,
        "tempfile.NamedTemporaryFile": Record({"name": _TEMPORARY}, is_exact=False),
        "tempfile.mkstemp": Items([UNKNOWN, _TEMPORARY]),
    }
)
_OF_A_PATH = _by_name(
    {
        "str String os.fspath os.path.abspath os.path.realpath os.path.normpath path.normalize"
        " contextlib.closing fs.realpath shlex.quote textwrap.dedent sqlalchemy.text"
        " sqlalchemy.sql.text psycopg2.sql.SQL psycopg.sql.SQL psycopg2.sql.Identifier"
        " psycopg.sql.Identifier drizzle-orm.sql drizzle-orm.sql.raw": str,
        "url.fileURLToPath": lambda url: url.removeprefix("file://"),
        "os.path.expanduser": _expand_user,
        "os.path.expandvars": lambda path: re.sub(r"^\$\{?HOME\b\}?", HOME, path),
        "os.path.dirname path.dirname": parent,
        "os.path.basename path.basename": _name,
        "path.extname": _suffix,
        "os.path.splitext": lambda path: Items([unknown_from(path), _suffix(path)]),
        "fs.mkdtemp": lambda prefix: prefix + unknown("temporary"),
        "shlex.split": lambda line: Foreign("shell line", (Call([line], {}),)),
    }
)
_JOINS = _by_name(
    {
        "pathlib.Path pathlib.PurePath os.path.join path.resolve": joined_path,
        "path.join path.posix.join": _node_join,
    }
)
_SAME_ITEMS = {"list", "tuple", "set", "frozenset", "sorted", "reversed", "Array.from", "Set"}
_SAME_ITEMS |= {"tqdm.tqdm", "Promise.all", "Object.keys"}
_SAME_TEXT = {"resolve", "absolute", "as_posix", "toString", "decode", "encode"}
_TEXT_METHODS = _by_name(
    {
        "lower toLowerCase": str.lower,
        "upper toUpperCase": str.upper,
        "strip trim": str.strip,
        "rstrip": str.rstrip,
        "lstrip": str.lstrip,
    }
)


def function_result(code: "Evaluator", name: str, call: Call) -> Value:
    """What a function of a standard library returns, or NOT_MODELLED."""
    first = call.get(0, "path")
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in _JOINS:
        return _JOINS[name](*call.arguments)
    if name in _OF_A_PATH:
        return _OF_A_PATH[name](first) if isinstance(first, str) else first or UNKNOWN
    if name in _SAME_ITEMS:
        items = items_of(first) if call.arguments else Items([])
        return Items(list(items.values), items.is_exact)
    match name:
        case "os.listdir" | "fs.readdir":
            return Items([code.glob("*", first or ".")], is_exact=False)
        case "os.scandir":
            return _listing(code, first or ".", "*")
        case "os.walk":
            root = joined_path(first, code.glob("**", first))
            names = [Items([code.glob("*", root)], is_exact=False) for _ in ("folders", "files")]
            return Items([Items([root, *names])], is_exact=False)
        case (
            "glob.glob"
            | "glob.iglob"
            | "glob"
            | "glob.sync"
            | "fast-glob"
            | "fast-glob.sync"
            | ("globby.globby" | "fs.glob")
        ):
            patterns = first.values if isinstance(first, Items) else [first]
            folder = call.option("cwd", "root_dir") or ""
            paths = [code.glob(text_of(pattern), folder) for pattern in patterns]
            if call.option("absolute"):
                paths = [joined_path(folder, path) for path in paths]
            return Items(paths, is_exact=False)
        case "fnmatch.fnmatch" if is_plain(call.get(1)):
            return _fits(text_of(first), call.get(1))
        case "URL" | "url.URL" if isinstance(call.get(1), str) and call.get(1).startswith(
            "file://"
        ):
            return joined_path(parent(call.get(1).removeprefix("file://")), first)
        case "len":
            return len(first.values) if isinstance(first, Items) and first.is_exact else UNKNOWN
        case "bool" | "Boolean":
            return truth(first)
        case "any" if isinstance(first, Items) and first.is_exact:
            return any_of(map(truth, first.values))
        case "enumerate":
            items = items_of(first)
            return Items([Items([UNKNOWN, item]) for item in items.values], items.is_exact)
        case "dict" if not call.arguments:
            return Record(dict(call.keywords))
        case "Object.entries" | "Object.values" if isinstance(first, Record):
            return record_method(first, "items" if "entries" in name else "values", call)
    return NOT_MODELLED


def _listing(code: "Evaluator", folder: Value, pattern: str) -> Items:
    return Items([joined_path(folder, code.glob(pattern, folder))], is_exact=False)


def text_method(code: "Evaluator", text: str, name: str, call: Call) -> Value:
    """What a method of a string or a path returns, or NOT_MODELLED."""
    first = call.get(0)
    is_literal = all(map(is_plain, call.arguments))
    if name in _SAME_TEXT:
        return text
    if name in _TEXT_METHODS and is_literal and len(call.arguments) <= ("strip" in name):
        keeps_marks = is_plain(text) or "strip" in name or name == "trim"
        return _TEXT_METHODS[name](text, *call.arguments) if keeps_marks else text
    match name:
        case "expanduser":
            return _expand_user(text)
        case "joinpath":
            return joined_path(text, *call.arguments)
        case "with_name":
            return joined_path(parent(text), first)
        case "with_suffix" if is_plain(posixpath.basename(text)):
            return concatenated(posixpath.splitext(text)[0], first)
        case "iterdir":
            return _listing(code, text, "*")
        case "glob" | "rglob":
            return _listing(code, text, ("**/" if name == "rglob" else "") + text_of(first))
        case "endswith" | "endsWith" | "startswith" | "startsWith":
            shape = "*{}" if name[0] == "e" else "{}*"
            ends = first.values if isinstance(first, Items) else [first]
            return any_of(_has_part(text, shape, end) for end in ends)
        case "includes":
            return _has_part(text, "*{}*", first)
        case "join":
            items = items_of(first).values
            return spread(concatenated, *[part for item in items for part in (text, item)][1:])
        case "split" if is_literal and first != "":
            return (
                Items(text.split(first), is_plain(text))
                if not wildcards_in(text)
                else unknown_from(text)
            )
        case "replace" if is_plain(text) and is_literal and len(call.arguments) == 2 and first:
            return concatenated(text.replace(first, call.arguments[1][:200]))
        case "format":
            return _formatted(text, r"\{(\w*)[^{}]*\}", call)
    return NOT_MODELLED


def _formatted(template: str, field: str, call: Call) -> Value:
    """Fill in a template. `field` finds its fields, and holds their names in a group."""
    unused = iter(call.arguments)
    pieces: list[Value] = re.split(field, template) if is_plain(template) else [UNKNOWN]
    for at in range(1, len(pieces), 2):
        name = pieces[at]
        if not name:
            pieces[at] = next(unused, UNKNOWN)
        else:
            pieces[at] = call.get(int(name)) if name in list("0123456789") else call.option(name)
    return spread(concatenated, *pieces)


def list_method(code: "Evaluator", items: Items, name: str, call: Call) -> Value:
    """What a method of a list returns. It may change the list."""
    first = call.get(0)
    match name:
        case "append" | "push" | "add" | "extend" | "update":
            added = items_of(first) if name in ("extend", "update") else Items(call.arguments)
            items.values += map(code.narrowed, added.values[: MOST_ITEMS - len(items.values)])
            items.is_exact &= added.is_exact and not code.is_in_doubt
            return None
        case "includes" | "has":
            return contains(items, first)
        case "indexOf" | "index" if items.is_exact and all(map(is_plain, [*items.values, first])):
            return items.values.index(first) if first in items.values else -1
        case "slice":
            return sliced(items, first, call.get(1))
        case "concat":
            return reduce(partial(binary, "+"), map(items_of, call.arguments), items)
        case "join":
            return text_method(code, text_of(first or ","), "join", Call([items], {}))
        case "copy" | "values":
            return Items(list(items.values), items.is_exact)
        case "forEach" | "map" | "flatMap" | "filter" | "find" | "some":
            return _each(code, items, name, first)
    items.is_exact = False  # it may have been sorted, or have lost an item
    if name in ("sort", "reverse"):
        return items
    return one_of([*items.values, UNKNOWN]) if name in ("pop", "shift") else UNKNOWN


def _each(code: "Evaluator", items: Items, method: str, function: Value) -> Value:
    results = Items([], items.is_exact and method != "flatMap")
    tests: list[bool | Maybe] = []

    def visit(item: Value) -> None:
        result = code.call(function, Call([item], {}))
        if method in ("filter", "find", "some"):
            tests.append(truth(result))
            code.branch(tests[-1], lambda: results.values.append(code.narrowed(item)))
            results.is_exact &= isinstance(tests[-1], bool)
        else:
            results.values += items_of(result).values if method == "flatMap" else [result]

    code.loop(items, visit)
    del results.values[MOST_ITEMS:]
    if method == "some":
        return any_of(tests if items.is_exact else [*tests, Maybe()])
    if method == "find":
        return (
            next(iter(results.values), None)
            if results.is_exact
            else one_of([*results.values, None])
        )
    return results


def record_method(record: Record, name: str, call: Call) -> Value:
    """What a method of a dictionary returns, or NOT_MODELLED."""
    match name:
        case "get" if is_plain(call.get(0)):
            return record.fields.get(call.get(0), call.get(1) if record.is_exact else UNKNOWN)
        case "keys":
            return items_of(record)
        case "values":
            return Items(list(record.fields.values()), record.is_exact)
        case "items":
            return Items([Items(list(pair)) for pair in record.fields.items()], record.is_exact)
        case "update" | "pop" | "setdefault":
            record.is_exact = False
    return NOT_MODELLED


def sliced(items: Value, start: Value, stop: Value) -> Value:
    if not isinstance(items, Items):
        return items if isinstance(items, Foreign) else unknown_from(items)
    if items.is_exact and all(end is None or type(end) is int for end in (start, stop)):
        return Items(items.values[start:stop])
    # Only some of the files, as when all but the newest backups are deleted.
    some = truth(unknown_from(*items.values))
    assert isinstance(some, Maybe)
    return Items([narrow(item, some.if_true) for item in items.values], is_exact=False)


# Operators


def binary(sign: str, left: Value, right: Value) -> Value:
    match sign:
        case "==" | "===" | "is":
            return _equal(left, right)
        case "!=" | "!==" | "is not":
            return negated(_equal(left, right))
        case "in":
            return contains(right, left)
        case "not in":
            return negated(contains(right, left))
        case "+" if isinstance(left, Items) or isinstance(right, Items):
            first, second = items_of(left), items_of(right)
            values = first.values + second.values
            is_exact = first.is_exact and second.is_exact and len(values) <= MOST_ITEMS
            return Items(values[:MOST_ITEMS], is_exact)
        case "+" if isinstance(left, str) or isinstance(right, str):
            return concatenated(left, right)
        case "+" if type(left) is type(right) is int and abs(left) < MOST_ITEMS:
            return left + right
        case "/" if isinstance(left, str) or isinstance(right, str):
            return joined_path(left, right)
        case "%" if isinstance(left, str):
            given = right.values if isinstance(right, Items) else [right]
            return _formatted(left, r"%(?:\((\w+)\))?[sdr]", Call(given, {}))
        case _ if sign in _ORDERINGS and type(left) is type(right) is int:
            return _ORDERINGS[sign](left, right)
    return unknown_from(left, right)


def or_default(value: Value, default: Value) -> Value:
    """An environment variable that the call does not set, with the default that the code gives.

    The default is taken to hold, but an address is often set outside the call.
    """
    is_address = re.search(r"URL|URI|DSN|HOST", variable_in(value))
    return value if value == HOME else one_of([value, default]) if is_address else default


def contains(container: Value, item: Value) -> bool | Maybe:
    if isinstance(container, str):
        return _has_part(container, "*{}*", item)
    items = items_of(container)
    tests = [_equal(item, value) for value in items.values[: MOST_CHOICES * 4]]
    is_whole = items.is_exact and len(tests) == len(items.values)
    return any_of(tests if is_whole else [*tests, truth(unknown_from(item))])


def _equal(left: Value, right: Value) -> bool | Maybe:
    if is_plain(left) and not is_plain(right):
        left, right = right, left
    if left is right and isinstance(left, Record):
        return True
    if isinstance(left, Record) and isinstance(right, Record) and "exports" in left.fields:
        return False  # as in `require.main === module`
    if _is_constant(left) and _is_constant(right):
        return bool(left == right)
    if right is None and not variable_in(left) and isinstance(left, str | Items | Function):
        return False
    if is_plain(right) and isinstance(left, str):
        return _fits(left, right)
    if is_plain(right) and isinstance(left, Foreign) and left.name == "path suffix":
        return _has_part(left.calls[0].arguments[0], "*{}", right)
    return truth(unknown_from(left, right))


def _is_constant(value: Value) -> bool:
    return value is None or isinstance(value, int) or is_plain(value)


def _has_part(text: str, shape: str, part: Value) -> bool | Maybe:
    """Whether text has this part at the place that `shape` shows, as in `*{}` for its end."""
    if not is_plain(part):
        return truth(unknown_from(text))
    if is_plain(text):
        return {"*{}": text.endswith, "{}*": text.startswith}.get(shape, text.__contains__)(part)
    return _fits(text, shape.format(part))


def _fits(text: str, pattern: str) -> Maybe:
    """The test of a name against a pattern. The names that fail it are most of a folder."""
    name = posixpath.basename(text)
    if name not in wildcards_in(name):
        return Maybe()
    known = pattern_of(name)
    if known != "*" and not pattern.startswith("*"):
        pattern = pattern.removesuffix("*") + known if known[0] == "*" == pattern[-1] else pattern
    elif known != "*" and known.endswith("*"):
        pattern = known + pattern[1:]
    return Maybe({name: (without_marks(pattern),)})
