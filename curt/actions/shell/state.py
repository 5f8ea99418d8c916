"""What is known of a shell at one point in a script, and how two such states are joined."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.action import Word
from curt.actions.shell.tree import Function
from curt.model.profiles import PROJECT_VARIABLES
from curt.model.site import WINDOWS_ENVIRONMENT, Site

Positions = frozenset[int]  # positions in the list of a call's actions
NOTHING: Positions = frozenset()

MOST_CHOICES = 16
FOLDER = "."  # the working folder is kept as a variable, by a name that no script can assign
FOLDER_STACK = ".."
ARGUMENTS = "@"
INHERITED = frozenset({FOLDER, "HOME", "TMPDIR", *PROJECT_VARIABLES})  # even without `export`


class Origin(Struct, frozen=True):
    """The actions that some text came from."""

    sources: Positions = NOTHING
    visible: Positions = NOTHING  # the sources whose text is still in it

    def __or__(self, other: "Origin") -> "Origin":
        if not other.sources:
            return self
        if not self.sources:
            return other
        return Origin(self.sources | other.sources, self.visible | other.visible)


NOWHERE = Origin()
Items = tuple[Word, ...]  # an array's items. A plain variable has one, and an unset one none


class Value(Struct, frozen=True):
    """What a variable may hold: any one of `choices`."""

    choices: tuple[Items, ...]
    origin: Origin = NOWHERE

    @classmethod
    def of(cls, *items: Word, origin: Origin = NOWHERE) -> "Value":
        return cls((items,), origin)

    @classmethod
    def one_of(cls, name: str, choices: Iterable[Items], origin: Origin = NOWHERE) -> "Value":
        """A value with these choices. Past `MOST_CHOICES`, an unknown one stands for the rest."""
        distinct = tuple(dict.fromkeys(choices))
        if len(distinct) > MOST_CHOICES:
            distinct = tuple(dict.fromkeys((*distinct[: MOST_CHOICES - 1], unknown_items(name))))
        return cls(distinct, origin)


def unknown(source: str, may_be_empty: bool = False) -> Word:
    return Word(source, computed=True, unknown=(source,), may_be_empty=may_be_empty)


def unknown_items(name: str) -> Items:
    return (unknown("$PWD" if name in (FOLDER, FOLDER_STACK) else f"${name}"),)


class State(Struct, frozen=True):
    """What is known of a shell at one point in a script."""

    variables: Mapping[str, Value]  # any other has whatever value the environment gave it
    exported: frozenset[str] = frozenset()
    functions: Mapping[str, tuple[Function | None, ...]] = {}  # None: perhaps not defined
    options: frozenset[str] = frozenset()  # by their long names, such as `errexit`
    not_empty: frozenset[str] = (
        frozenset()
    )  # the unknown words that a test has shown not to be empty
    found: frozenset[str] = frozenset()  # the words that a test has shown to be folders
    missing: frozenset[str] = frozenset()  # and those that it has shown to name no file
    if_cd_failed: tuple[Word, ...] = ()  # the folders that an unchecked `cd` may not have left
    is_reached: bool = True  # False after `exit` and its like

    @property
    def folders(self) -> list[Word]:
        return [items[0] for items in self.variables[FOLDER].choices]

    def get(self, name: str) -> Value:
        if name in self.variables:
            return self.variables[name]
        return Value.of(unknown(f"${name}", may_be_empty="nounset" not in self.options))

    def set(self, name: str, value: Value) -> "State":
        return replace(self, variables={**self.variables, name: value})

    def forget(self, names: Iterable[str], origin: Origin = NOWHERE) -> "State":
        """This state, with the values of these variables unknown."""
        forgotten = {name: Value((unknown_items(name),), origin) for name in names}
        return replace(self, variables={**self.variables, **forgotten}) if forgotten else self

    def restore(self, names: Iterable[str], earlier: "State") -> "State":
        """This state, with these variables as they were in an earlier one."""
        chosen = frozenset(names)
        variables = {name: value for name, value in self.variables.items() if name not in chosen}
        variables |= {name: earlier.variables[name] for name in chosen & earlier.variables.keys()}
        exported = (self.exported - chosen) | (earlier.exported & chosen)
        return replace(self, variables=variables, exported=exported)

    def for_new_shell(self) -> "State":
        """The part of this state that a child shell inherits."""
        passed = self.exported | INHERITED
        return State(
            variables={name: value for name, value in self.variables.items() if name in passed},
            exported=self.exported,
            functions={name: bodies for name, bodies in self.functions.items() if name in passed},
            not_empty=self.not_empty,
            if_cd_failed=self.if_cd_failed,
        )

    def unreached(self) -> "State":
        return replace(self, is_reached=False)

    def environment(self) -> tuple[str, ...]:
        """Each `NAME=value` that the script has exported."""
        return tuple(
            f"{name}={items[0].text}"
            for name in sorted(self.exported & self.variables.keys())
            for items in self.variables[name].choices
            if items
        )


@lru_cache(maxsize=64)
def initial_state(site: Site, cwd: str) -> State:
    known = {FOLDER: site.resolve(cwd or "."), "HOME": site.resolve("~"), "TMPDIR": "/tmp"}
    if site.platform == "windows":  # Git Bash has these too
        home = known["HOME"]
        known |= {name: path.replace("~", home) for name, path in WINDOWS_ENVIRONMENT.items()}
    if site.project:
        known |= dict.fromkeys(PROJECT_VARIABLES, site.project)
    variables = {name: Value.of(Word(text)) for name, text in known.items()}
    return State(variables | {ARGUMENTS: Value.of(unknown("$@"))})


def join(first: State, *others: State) -> State:
    """What is known where several paths meet."""
    for other in others:
        if other is not first and other.is_reached:
            first = _join_two(first, other) if first.is_reached else other
    return first


def _join_two(a: State, b: State) -> State:
    return State(
        variables=a.variables if a.variables is b.variables else _join_variables(a, b),
        exported=a.exported | b.exported,
        functions=a.functions if a.functions is b.functions else _join_functions(a, b),
        options=a.options & b.options,
        not_empty=a.not_empty & b.not_empty,
        found=a.found & b.found,
        missing=a.missing & b.missing,
        if_cd_failed=tuple(dict.fromkeys(a.if_cd_failed + b.if_cd_failed))[:MOST_CHOICES],
    )


def _join_variables(a: State, b: State) -> dict[str, Value]:
    joined = {**a.variables, **b.variables}
    for name in joined:
        left, right = a.get(name), b.get(name)
        if left is not right:
            choices = left.choices + right.choices
            joined[name] = Value.one_of(name, choices, left.origin | right.origin)
    return joined


def _join_functions(a: State, b: State) -> dict[str, tuple[Function | None, ...]]:
    return {
        name: tuple(dict.fromkeys(a.functions.get(name, (None,)) + b.functions.get(name, (None,))))
        for name in {**a.functions, **b.functions}
    }


def widen(before: State, after: State) -> State:
    """A state that covers any number of a loop's rounds, given the states around one round.

    Returns `before` itself if it covers them already.
    """
    if not after.is_reached:
        return before
    widened = before
    for name, value in after.variables.items():
        earlier = before.get(name)
        is_unknown = any(len(items) == 1 and items[0].is_unknown for items in earlier.choices)
        if not is_unknown and not set(value.choices) <= set(earlier.choices):
            choices = (*earlier.choices, unknown_items(name))
            widened = widened.set(name, Value.one_of(name, choices, earlier.origin))
    functions = _join_functions(before, after)
    options = before.options & after.options
    if functions != before.functions or options != before.options:
        return replace(widened, functions=functions, options=options)
    return widened
