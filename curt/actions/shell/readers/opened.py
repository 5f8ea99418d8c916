"""The files that inline Python or JavaScript opens by a known path, and whether it prints one."""

import re

from tree_sitter import Node

from curt.actions.action import Word
from curt.actions.shell.readers.values import Values, arguments_of, keyword, method_of, owner_of
from curt.support.uses import Scope

_OPENS = ("open", "io.open", "codecs.open")
_FILE_FUNCTION = re.compile(
    r"(?:fs|fs\.promises|fs-extra|Deno)\.(read|write|append)(?:Text)?File(?:Sync)?"
)
_MODES = {"read": "r", "write": "w", "append": "a"}
_PATH_METHODS = {"read_text": "r", "read_bytes": "r", "write_text": "w", "write_bytes": "w"}

_PRINTS = re.compile(r"print|pprint\.pprint|console\.(log|error)|(sys|process)\.stdout\.write")
# What these give back still shows the text of their first argument, or of their owner.
_KEEPING_FUNCTIONS = re.compile(r"str|String|json\.(loads?|dumps)|JSON\.\w+|yaml\.(safe_)?load")
_KEEPING_METHODS = re.compile(r"read(lines?)?|r?strip|trim|decode|toString|splitlines|get")
_LONGEST_CHAIN = 20


def opened_by(call: Node, scope: Scope, values: Values) -> list[tuple[Word, str]]:
    """Each path that the call may open, with a mode as Python's `open` takes it."""
    name = scope.name_of(call.child_by_field_name("function"))
    arguments, method = arguments_of(call), method_of(call)
    if name in _OPENS:
        path = arguments[0] if arguments else keyword(call, "file")
        mode = _mode(call, arguments[1:], values)
    elif arguments and (function := _FILE_FUNCTION.fullmatch(name)):
        path, mode = arguments[0], _MODES[function[1]]
    elif method in _PATH_METHODS:
        path, mode = owner_of(call), _PATH_METHODS[method]
    elif method == "open":
        path, mode = owner_of(call), _mode(call, arguments, values)
    else:
        return []
    return [(each, mode) for each in values.of(path) if each.text and not each.computed]


def prints_a_file(call: Node, scope: Scope, values: Values) -> bool:
    name = scope.name_of(call.child_by_field_name("function"))
    printed = arguments_of(call) if _PRINTS.fullmatch(name) else []
    return any(_is_text_of_a_file(each, scope, values) for each in printed)


def _mode(call: Node, arguments: list[Node], values: Values) -> str:
    given = arguments[0] if arguments else keyword(call, "mode")
    mode = values.of(given)[0] if given else Word("r")
    return "r+" if mode.computed else mode.text


def _is_text_of_a_file(node: Node | None, scope: Scope, values: Values) -> bool:
    for _ in range(_LONGEST_CHAIN):
        if node is None:
            break
        if node.type in ("call", "call_expression") and opened_by(node, scope, values):
            return True
        node = _made_from(node, scope, values)
    return False


def _made_from(node: Node, scope: Scope, values: Values) -> Node | None:
    """The expression whose text this one shows, in whole or in part."""
    field = node.child_by_field_name
    match node.type:
        case "identifier":
            return values.given_to(node)
        case "subscript" | "subscript_expression":
            return field("value") or field("object")
        case "await_expression":
            return node.named_children[0] if node.named_children else None
        case "call" | "call_expression":
            if _KEEPING_FUNCTIONS.fullmatch(scope.name_of(field("function"))):
                return next(iter(arguments_of(node)), None)
            if _KEEPING_METHODS.fullmatch(method_of(node)):
                return owner_of(node)
    return None
