"""A PowerShell script as a small typed tree. Names are in lower case."""

from msgspec import Struct

# Expressions


class Literal(Struct):
    text: str


class Variable(Struct):
    name: str  # with its drive, as in `env:path`, but without its scope
    is_splatted: bool = False


class Interpolated(Struct):
    """A string or a bare word with variables or subexpressions in it."""

    parts: "list[Expression]"


class Array(Struct):
    items: "list[Expression]"


class Table(Struct):
    entries: "list[tuple[Expression, Statement]]"


class Subexpression(Struct):
    """`(body)`, `$(body)` or `@(body)`."""

    source: str
    body: "Body"


class Parameter(Struct):
    name: str
    default: "Expression | None" = None
    is_switch: bool = False


class ScriptBlock(Struct):
    source: str
    parameters: list[Parameter]
    body: "Body"


class TypeName(Struct):
    name: str  # without `system.`


class Member(Struct):
    """A property, or with `arguments` a call of a method."""

    source: str
    target: "Expression"
    name: str
    arguments: "list[Expression] | None" = None


class Operation(Struct):
    """An operator with its operands. A cast is `[type]`, and an index is `[]`."""

    source: str
    operator: str
    operands: "list[Expression]"


Expression = (
    Literal
    | Variable
    | Interpolated
    | Array
    | Table
    | Subexpression
    | ScriptBlock
    | TypeName
    | Member
    | Operation
)

# Statements


class Option(Struct):
    """`-Name`, or `-Name:value`."""

    text: str  # as it is written
    value: Expression | None = None


class Command(Struct):
    name: Expression
    arguments: list[Expression | Option]
    operator: str = ""  # `&` or `.`


class Stage(Struct):
    """One element of a pipeline. A redirection is an operator, such as `2>>`, and its file."""

    element: Command | Expression
    redirections: list[tuple[str, Expression]] = []
    line: int = 0  # how many lines come before it


class Chain(Struct):
    """Pipelines, each with the `&&` or `||` that stands before it."""

    pipelines: list[tuple[str, list[Stage]]]
    in_background: bool = False


class Assignment(Struct):
    target: Expression
    operator: str
    value: "Statement"


class If(Struct):
    """An `if`. So is a `switch`, or the handlers of a `try`, whose conditions are left empty."""

    branches: "list[tuple[Body, Body]]"
    otherwise: "Body" = []


class ForEach(Struct):
    name: str
    items: "Body"
    body: "Body"


class Loop(Struct):
    condition: "Body"
    body: "Body"


class Try(Struct):
    body: "Body"
    handlers: "list[Body]"
    last: "Body"


class Function(Struct):
    name: str
    block: ScriptBlock


class Jump(Struct):
    """`exit`, `return`, `throw`, `break` or `continue`."""

    keyword: str
    value: "Body"


class Unreadable(Struct):
    source: str


Statement = Chain | Assignment | If | ForEach | Loop | Try | Function | Jump | Unreadable
Body = list[Statement]


def sole_element(body: Body) -> Command | Expression | None:
    """The one command or expression that a body consists of, if that is all."""
    match body:
        case [Chain([(_, [Stage(element, [])])])]:
            return element
    return None
