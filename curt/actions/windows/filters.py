"""What `Where-Object` leaves of a listing. As with `find`, a test of age rules nothing out."""

import posixpath
import re
from itertools import islice, product

from curt.actions.action import Word
from curt.actions.shell.readers.derive import derived
from curt.actions.shell.state import Items, unknown
from curt.actions.windows import syntax
from curt.actions.windows.values import MOST_ITEMS, Evaluator

_METHODS = {"startswith": "{}*", "endswith": "*{}", "contains": "*{}*", "equals": "{}"}
_ANY_REGULAR_EXPRESSION = unknown("(a match)")


def names_kept(step: Evaluator, arguments: list[syntax.Expression | syntax.Option]) -> Items | None:
    """Globs for the names that pass a filter, or None if any name may."""
    match [item for item in arguments if not _only_names_a_parameter(item)]:
        case [syntax.ScriptBlock(body=body)]:
            return _passing(step, syntax.sole_element(body))
        case [syntax.Literal(name), syntax.Option(test), value] if not isinstance(
            value, syntax.Option
        ):
            return _compared(step, name.lower(), test.lower(), value)
    return None


def narrowed(listed: Items, names: Items) -> Items:
    """The paths of a listing, with these names in place of a last `*`."""
    kept: list[Word] = []
    for path in listed:
        folder, last = posixpath.split(path.text)
        if last == "*" and len(kept) < MOST_ITEMS:
            kept += [derived(posixpath.join(folder, name.text), path, name) for name in names]
        else:
            kept.append(path)
    return tuple(kept)


def _only_names_a_parameter(argument: syntax.Expression | syntax.Option) -> bool:
    names = ("-filterscript", "-property", "-value")
    return isinstance(argument, syntax.Option) and argument.text.lower() in names


def _passing(step: Evaluator, test: syntax.Command | syntax.Expression | None) -> Items | None:
    match test:
        case syntax.Subexpression(body=body):
            return _passing(step, syntax.sole_element(body))
        case syntax.Operation(operator="-and", operands=operands):
            passing = (_passing(step, operand) for operand in operands)
            return next((names for names in passing if names is not None), None)
        case syntax.Operation(operator="-or", operands=operands):
            options = [_passing(step, operand) for operand in operands]
            return None if None in options else tuple(n for names in options for n in names or ())
        case syntax.Operation(operator="-contains", operands=[value, syntax.Member(name=name)]):
            return _compared(step, name, "-in", value)
        case syntax.Operation(operator=operator, operands=[syntax.Member(name=name), value]):
            return _compared(step, name, operator, value)
        case syntax.Member(target=syntax.Member(name=name), name=method, arguments=[value, *_]):
            shape = _METHODS.get(method)
            names = _compared(step, name, "-like", value) if shape else None
            return names and tuple(derived(str(shape).format(n.text), n) for n in names)
    return None


def _compared(step: Evaluator, name: str, operator: str, value: syntax.Expression) -> Items | None:
    if name in ("length", "count") and operator == "-eq" and value == syntax.Literal("0"):
        return ()  # nothing is lost with what is empty
    if name not in ("name", "basename", "extension", "fullname"):
        return None
    if not re.fullmatch("-[ic]?(?:eq|like|in|match)", operator):
        return None
    items = step.items(value)
    if operator.endswith("match"):
        return tuple(glob for item in items for glob in _as_globs(item))
    return tuple(_last_name(item, "*" if name == "extension" else "") for item in items)


def _last_name(pattern: Word, start: str) -> Word:
    """The last name in a pattern for a path, as `bin*` is in `*\\bin\\*`."""
    name = re.split(r"[\\/]", pattern.text.rstrip("\\/*"))[-1]
    return derived(start + name + ("*" if pattern.text.endswith("*") else ""), pattern)


def _as_globs(pattern: Word) -> list[Word]:
    """A regular expression as globs, if it is only plain alternatives."""
    plain = r"(?:[\w|-]|\\\.)*+"
    found = re.fullmatch(rf"(\^?)({plain})(?:\(({plain})\))?(\$?)", pattern.text)
    if found is None or pattern.computed:
        return [_ANY_REGULAR_EXPRESSION]
    start, stems, endings, end = found.groups(default="")
    before, after = "" if start else "*", "" if end else "*"
    names = islice(product(stems.split("|"), endings.split("|")), MOST_ITEMS)
    return [Word(before + "".join(name).replace("\\", "") + after) for name in names]
