"""A script as a small typed tree: what `parse` makes and `interpret` follows."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

from curt.actions.action import Source, Word

if TYPE_CHECKING:
    from curt.actions.shell.flow import Flow, Outcome
    from curt.actions.shell.interpret import Interpreter
    from curt.actions.shell.state import State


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
    """`$(body)`, `${ body; }`, backquotes, `<(body)` or `>(body)`, as `source` shows."""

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
    """`name=value`, `name+=value`, `name[index]=value` or `name=(values)`."""

    name: str
    values: list[Template]  # one item, unless it is an array
    is_array: bool = False
    appends: bool = False
    index: list[Part] | None = None


class Redirection(Struct):
    """A redirection such as `2>file`, or a here-document."""

    descriptor: str
    operator: str
    target: Template  # for a here-document, its body


class Simple(Struct):
    """A command made only of words and assignments."""

    words: list[Template] = []
    assignments: list[Assignment] = []  # before the words
    declared: list[Assignment] = []  # after `export` and its like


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
    subject: list[Template]
    arms: "list[tuple[list[Template], Block]]"  # each arm's patterns, with what they guard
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
    """Marks a script that has a syntax error."""

    source: str


class Foreign(Struct):
    """A command of another language, which that language's own code follows."""

    follow: "Callable[[Interpreter, State, Flow], Outcome]"


Command = Simple | Test | Grouping | If | Case | For | While | Function | Unreadable | Foreign


class Stage(Struct):
    """One command of a pipeline, with its redirections."""

    command: Command
    redirections: list[Redirection] = []
    source: Source | None = None  # where it begins, if it is written in a file


class Pipeline(Struct):
    """One or more commands joined by `|`."""

    stages: list[Stage] = []
    joint: str = ""  # what stands before it in its statement: `&&`, `||` or nothing
    is_negated: bool = False


class AndOrList(Struct):
    """A statement: pipelines joined by `&&` and `||`."""

    pipelines: list[Pipeline]
    in_background: bool = False


Block = list[AndOrList]


def block_of(command: Command) -> Block:
    return [AndOrList([Pipeline([Stage(command)])])]
