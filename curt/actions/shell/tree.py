"""A script as a small typed tree: what `parse` makes and `interpret` follows."""

from msgspec import Struct

from curt.actions.action import Word


class Text(Struct):
    text: str
    is_quoted: bool = False


class Parameter(Struct):
    """`$name`, or `${name[index]operator argument}`. A leading `~` is `$HOME`."""

    source: str
    name: str
    is_quoted: bool = False
    index: str = ""
    operator: str = ""
    argument: "list[Part]" = []


class Substitution(Struct):
    """`$(body)` or backquotes, or else `<(body)` or `>(body)`, as `source` shows."""

    source: str
    body: "Block"
    is_quoted: bool = False


class Computed(Struct):
    """Arithmetic, or another expansion that is not followed. Its `parts` may still run commands."""

    source: str
    parts: "list[Part]" = []
    assigns: list[str] = []


Part = Text | Parameter | Substitution | Computed
Template = Word | list[Part]  # a word as it is written: a `Word` if there is nothing to expand


class Assignment(Struct):
    """`values` has one item, unless it `is_array`."""

    name: str
    values: list[Template]
    is_array: bool = False
    appends: bool = False
    index: list[Part] | None = None


class Redirection(Struct):
    """The target of a here-document is its body."""

    descriptor: str
    operator: str
    target: Template


class Simple(Struct):
    """`assignments` stand before the words, and `declared` after `export` and its like."""

    words: list[Template] = []
    assignments: list[Assignment] = []
    declared: list[Assignment] = []


class Test(Struct):
    """`[[ ... ]]` or `(( ... ))`."""

    words: list[Template]


class Grouping(Struct):
    body: "Block"
    is_subshell: bool = False


class If(Struct):
    branches: "list[tuple[Block, Block]]"  # each condition, with what it guards
    otherwise: "Block"


class Case(Struct):
    words: list[Template]  # the subject and every pattern
    arms: "list[Block]"
    falls_through: bool = False


class For(Struct):
    name: str
    words: list[Template]
    body: "Block"


class While(Struct):
    condition: "Block"
    body: "Block"


class Function(Struct, eq=False):
    name: str
    body: "Stage"


class Unreadable(Struct):
    source: str


Command = Simple | Test | Grouping | If | Case | For | While | Function | Unreadable


class Stage(Struct):
    command: Command
    redirections: list[Redirection] = []


class Pipeline(Struct):
    """`joint` is what stands before it in its statement: `&&`, `||` or nothing."""

    stages: list[Stage] = []
    joint: str = ""
    is_negated: bool = False


class AndOrList(Struct):
    pipelines: list[Pipeline]
    in_background: bool = False


Block = list[AndOrList]


def block_of(command: Command) -> Block:
    return [AndOrList([Pipeline([Stage(command)])])]
