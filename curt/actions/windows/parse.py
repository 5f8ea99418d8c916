"""Reads PowerShell's statements. A syntax error makes one statement unreadable, and no more."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

from curt.actions.shell.cursor import Budget, UnreadableError, compiled
from curt.actions.windows import syntax
from curt.actions.windows.expressions import (
    ARGUMENT_END,
    BLANKS,
    LINES,
    NUMBER,
    TYPE,
    ExpressionReader,
)
from curt.actions.windows.syntax import Body, Expression, Literal, Stage, Statement

# PowerShell takes typographic quotes for plain ones.
_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\ufeff", "''\"\" ")
_KEYWORD_END = r"(?=[\s;(){}\[$'\"]|\Z)"
_KEYWORD = (
    r"(?i)(?::\w++\s++)?(if|foreach(?=\s*+[(-]\s*+[$p])|for|while|do|try|trap|switch|function"
    r"|filter|class|enum|(?:dynamicparam|begin|process|end|clean)(?=\s*+\{)|exit|return|throw|break|continue)"
    + _KEYWORD_END
)
_STATEMENT_END = r"[\n;)}]|\Z"
_EXPRESSION_START = (
    rf"""(?i)[$@('"{{\[!,+]|-(?:not|join|split|-?[\d$(])|{NUMBER}(?![\w\\]|\.[^.])"""
)
_OPTION = r"""[-\u2013\u2014][A-Za-z_?][^\s;|&(){},.\[:'"]*+(?::|""" + ARGUMENT_END + ")"


def parse(text: str, depth: int = 0) -> syntax.ScriptBlock:
    parser = _Parser(text.translate(_PLAIN), Budget(depth))
    parameters = parser.attempt(parser.declared_parameters) or []
    return syntax.ScriptBlock("", parameters, parser.statements(""))


class _Parser(ExpressionReader):
    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in compiled("\n").finditer(self.text)]

    def statements(self, closing: str) -> Body:
        body: Body = []
        with self.budget.deeper():
            while self.accept(rf"{LINES}(?:;{LINES})*+") and self.at < len(self.text):
                if self.text[self.at] == closing:
                    self.at += 1
                    return body
                self.budget.count_words(5)
                statement = self.attempt(self.statement)
                if statement is None:  # go on at the next place where a command could begin
                    skipped = self.expect(r"(?s).[^\n;|&(){}]*+[|&({]*+")[0]
                    statement = syntax.Unreadable(skipped)
                body.append(statement)
        return [*body, syntax.Unreadable(f"a missing {closing}")] if closing else body

    def statement(self) -> Statement:
        found = self.accept(_KEYWORD)
        if found is None:
            return self._chain()
        keyword = found[1].lower()
        readers: dict[str, Callable[[], Statement]] = {
            "if": self._if,
            "foreach": self._foreach,
            "for": self._loop,
            "while": self._loop,
            "do": self._do,
            "try": self._try,
            "switch": self._switch,
            "function": self._function,
            "filter": self._function,
        }
        if keyword in readers:
            return readers[keyword]()
        if keyword in ("break", "continue"):
            self.accept(r"[ \t]++\w++")  # a label
            return syntax.Jump(keyword, [])
        if keyword in ("exit", "return", "throw"):
            self.accept(BLANKS)
            return syntax.Jump(keyword, [] if self.sees(_STATEMENT_END) else [self._chain()])
        if keyword == "enum":
            self.expect(r"[\w\s:]++\{[^{}]*+\}")
            return syntax.Try([], [], [])
        if keyword == "class":
            raise UnreadableError
        self.accept(BLANKS + f"(?:{TYPE})?")
        body = self._braces()
        return syntax.If([([], body)]) if keyword == "trap" else syntax.Try(body, [], [])

    # Pipelines

    def _chain(self) -> Statement:
        stages = [self._stage()]
        first = stages[0].element
        if not isinstance(first, syntax.Command) and (sign := self.accept(r"(?:[-+*/%]|\?\?)?=")):
            self.accept(LINES)
            with self.budget.deeper():
                return syntax.Assignment(first, sign[0], self.statement())
        pipelines = [("", stages)]
        while joint := self.accept(rf"(&&|\|\|){LINES}|{LINES}\|{LINES}"):
            if joint[1]:
                pipelines.append((joint[1], []))
            # What came before a broken stage is kept, and the rest is read as a new statement.
            stage = self.attempt(self._stage)
            broken = syntax.Subexpression("", [syntax.Unreadable(joint[0].strip())])
            pipelines[-1][1].append(stage or Stage(broken))
        in_background = self.accept("&") is not None
        if not in_background and not self.sees(_STATEMENT_END):
            rest = syntax.Unreadable(self.text[self.at : self.at + 80])
            return syntax.Try([syntax.Chain(pipelines), rest], [], [])
        return syntax.Chain(pipelines, in_background)

    def _stage(self) -> Stage:
        line = bisect_left(self._line_ends, self.at)
        redirections: list[tuple[str, Expression]] = []
        if self.sees(_EXPRESSION_START):
            value = self.expression()
            while self.accept(BLANKS) and self._redirection(redirections):
                pass
            return Stage(value, redirections, line)
        operator = self.accept(rf"""(&(?!&)|\.(?=[\s$'"({{])){BLANKS}""")
        command = syntax.Command(self.single_argument(), [], operator[1] if operator else "")
        while self.accept(BLANKS) and not self.sees(r"[\n;|&)}]|\Z"):
            if self._redirection(redirections):
                continue
            if verbatim := self.accept(r"--%(?!\S)([^\n|]*+)"):
                command.arguments += map(Literal, verbatim[1].split())
            elif option := self.accept(_OPTION):
                self.budget.count_words(1)
                has_value = option[0].endswith(":") and self.accept(BLANKS + r"(?=[^\n;|&)}])")
                given = self.argument() if has_value else None
                command.arguments.append(
                    syntax.Option("-" + option[0][1:].removesuffix(":"), given)
                )
            elif argument := self.attempt(self.argument):
                command.arguments.append(argument)
            else:
                break
        return Stage(command, redirections, line)

    def _redirection(self, redirections: list[tuple[str, Expression]]) -> bool:
        if self.accept(r"[1-6*]>&[12]"):
            return True
        if operator := self.accept(rf"([1-6*]?>>?|<){BLANKS}"):
            redirections.append((operator[1], self.single_argument()))
        return operator is not None

    # Blocks

    def script_block(self) -> syntax.ScriptBlock:
        self.expect(LINES + r"\{")
        start = self.at
        parameters = self.declared_parameters()
        body = self.statements("}")
        return syntax.ScriptBlock("{" + self._since(start), parameters, body)

    def declared_parameters(self) -> list[syntax.Parameter]:
        """The `param(...)` at the start of a script or a block, with any attributes before it."""
        self.accept(rf"(?i){LINES}(?:using namespace [\w.]++;?{LINES})*+")
        while self.sees(r"\[[\w.]++\s*+\("):
            self._attribute()
        return self._parameters() if self.accept(r"(?i)param\s*+\(") else []

    def _attribute(self) -> None:
        self.expect(r"\[[\w.]++\s*+\(" + LINES)
        while not self.accept(r"\)\s*+\]" + LINES):
            if not self.accept(r"[A-Za-z]\w*+(?:\s*+=)?|,"):
                self.expression(takes_commas=False)
            self.accept(LINES)

    def _parameters(self) -> list[syntax.Parameter]:
        parameters = []
        is_switch = False
        while self.accept(LINES + ",?" + LINES) and not self.accept(r"\)"):
            self.budget.count_words(1)
            if kind := self.accept(TYPE):
                is_switch = kind[1].lower() == "switch"
            elif name := self.accept(rf"\$(\w++)({LINES}={LINES})?"):
                default = self.expression(takes_commas=False) if name[2] else None
                parameters.append(syntax.Parameter(name[1].lower(), default, is_switch))
                is_switch = False
            else:
                self._attribute()
        return parameters

    def _braces(self) -> Body:
        self.expect(LINES + r"\{")
        return self.statements("}")

    def _parentheses(self) -> Body:
        self.expect(LINES + r"\(")
        return self.statements(")")

    def _goes_on_with(self, keyword: str) -> bool:
        return self.accept(rf"(?i){LINES}(?:{keyword}){_KEYWORD_END}") is not None

    # Control flow

    def _if(self) -> Statement:
        branches = [(self._parentheses(), self._braces())]
        while self._goes_on_with("elseif"):
            branches.append((self._parentheses(), self._braces()))
        return syntax.If(branches, self._braces() if self._goes_on_with("else") else [])

    def _foreach(self) -> Statement:
        name = self.expect(r"(?i)\s*+(?:-parallel\s*+)?\(\s*+\$(\w++)\s++in\b")[1]
        return syntax.ForEach(name.lower(), self.statements(")"), self._braces())

    def _loop(self) -> Statement:
        return syntax.Loop(self._parentheses(), self._braces())

    def _do(self) -> Statement:
        body = self._braces()
        if not self._goes_on_with("while|until"):
            raise UnreadableError
        return syntax.Loop([], body + self._parentheses())

    def _try(self) -> Statement:
        body, handlers = self._braces(), []
        while self._goes_on_with("catch"):
            self.accept(rf"(?:[\s,]*+{TYPE})*+")
            handlers.append(self._braces())
        return syntax.Try(body, handlers, self._braces() if self._goes_on_with("finally") else [])

    def _switch(self) -> Statement:
        self.accept(r"(?:\s++-\w++)*+")
        branches: list[tuple[Body, Body]] = [(self._parentheses(), [])]
        self.expect(LINES + r"\{")
        while self.accept(rf"{LINES};?{LINES}") and not self.accept(r"\}"):
            pattern = syntax.Chain([("", [Stage(self.argument())])])
            branches.append(([pattern], self._braces()))
        return syntax.If(branches)

    def _function(self) -> Statement:
        name = self.expect(r"\s++(?:\w++:)?([^\s({]++)\s*+")[1]
        parameters = self._parameters() if self.accept(r"\(") else []
        block = self.script_block()
        block.parameters += parameters
        return syntax.Function(name.lower(), block)
