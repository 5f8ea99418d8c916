"""Reads PowerShell's strings, arguments and expressions."""

import re
from abc import ABC, abstractmethod

from curt.actions.shell.cursor import Cursor, UnreadableError
from curt.actions.windows import syntax
from curt.actions.windows.syntax import Body, Expression, Literal, Operation, Statement

_BLANK = r"[^\S\n]++|`(?:\r\n|\s)|<#(?s:.*?)(?:#>|\Z)|#[^\n]*+"
BLANKS = rf"(?:{_BLANK})*+"
LINES = rf"(?:{_BLANK}|\n)*+"
TYPE = r"\[([A-Za-z_][\w.+`]*+(?:\[(?:[\w., ]|\[[\w., \[\]]{0,200}\])*+\])*+)\]"
NUMBER = r"(?i:(?:0x[\da-f]++|\d++(?:\.\d++)?(?:e\d++)?|\.\d++)[dlu]?(?:[kmgtp]b)?)"
ARGUMENT_END = r"(?=[\s;|&(){},]|\Z)"

_VARIABLE = r"\$(?:\{([^}\n]{1,500})\}|((?:\w++:(?!:))?\w++|[$?^]))"
_SCOPE = re.compile(r"^(?:script|global|local|private|using|variable):")
_BARE = r"""[^\s;|&(){},'"`$]++"""
_ESCAPES = dict(zip("0abefnrtv", "\0\a\b\x1b\f\n\r\t\v", strict=True))
# The binary operators, from the loosest to the tightest.
_OPERATORS = (
    r"(?i)-(?:and|or|xor)\b|\?\?(?!=)",
    r"(?i)-(?:[ic]?(?:eq|ne|[gl][te]|(?:not)?(?:like|match|contains|in)|replace|split)"
    r"|is(?:not)?|as|join|b(?:and|x?or)|sh[lr])\b",
    r"\+(?![=+])|-(?![=\-A-Za-z])",
    r"(?i)[*/%](?![=>])|-f\b|\.\.",
)
_UNARY = r"(?i)-(?:b?not|join|split)\b|\+\+|--|[!,+-]"


class ExpressionReader(Cursor, ABC):
    """Reads expressions. A subclass reads the statements inside them."""

    @abstractmethod
    def statements(self, closing: str) -> Body:
        """Read statements, from the cursor to past the closing bracket."""

    @abstractmethod
    def statement(self) -> Statement: ...

    @abstractmethod
    def script_block(self) -> syntax.ScriptBlock: ...

    # Arguments

    def argument(self) -> Expression:
        """One argument of a command, which commas may make an array."""
        items = [self.single_argument()]
        while self.accept(BLANKS + "," + LINES):
            items.append(self.single_argument())
        return items[0] if len(items) == 1 else syntax.Array(items)

    def single_argument(self) -> Expression:
        self.budget.count_words(1)
        if splatted := self.accept(r"@(\w++)" + ARGUMENT_END):
            return syntax.Variable(splatted[1].lower(), is_splatted=True)
        # These end at their closing mark, so `"a"b` is two arguments. `$a\b` and `a"b"` are one.
        if self.sees(r"""['"({]|\$\(|@[({'"]""") or self.sees(
            rf"(?:{_VARIABLE})(?:\.[A-Za-z_]|\[|::)"
        ):
            return self._with_members()
        parts: list[Expression] = []
        while True:
            if plain := self.accept(_BARE):
                parts.append(Literal(plain[0]))
            elif self.sees(r"""['"]"""):
                parts.append(self._primary())
            elif self.sees(r"\$|`(?!\r?\n)"):
                parts.append(self._expansion())
            elif parts:
                return parts[0] if len(parts) == 1 else _as_string(parts)
            else:
                raise UnreadableError

    # Expressions

    def expression(self, takes_commas: bool = True) -> Expression:
        start = self.at
        with self.budget.deeper():
            condition = self._binary(0, takes_commas)
            if not self.accept(BLANKS + r"\?\s" + LINES):
                return condition
            first = self.expression(takes_commas)
            self.expect(LINES + ":" + LINES)
            operands = [condition, first, self.expression(takes_commas)]
        return Operation(self._since(start), "?", operands)

    def _binary(self, level: int, takes_commas: bool) -> Expression:
        """Operators of one level. They share one node, so a long sum makes no deep tree."""
        if level == len(_OPERATORS):
            items = [self._unary()]
            while takes_commas and self.accept(BLANKS + "," + LINES):
                items.append(self._unary())
            return items[0] if len(items) == 1 else syntax.Array(items)
        start, operators = self.at, []
        operands = [self._binary(level + 1, takes_commas)]
        while self.accept(BLANKS) and (operator := self.accept(_OPERATORS[level])):
            self.accept(LINES)
            operators.append(operator[0].lower())
            operands.append(self._binary(level + 1, takes_commas))
        if not operators:
            return operands[0]
        return Operation(self._since(start), " ".join(dict.fromkeys(operators)), operands)

    def _unary(self) -> Expression:
        self.budget.count_words(1)
        start = self.at
        operator = self.accept(_UNARY) or self.accept(TYPE + r"""(?=[ \t]*+[$@('"\[\d{])""")
        if operator is None:
            value = self._with_members()
            is_counted = self.accept(r"\+\+|--|[ \t]++(?:\+\+|--)(?=\s*?[\n;)}])")
            return Operation("", "++", [value]) if is_counted else value
        self.accept(LINES)
        with self.budget.deeper():
            operand = self._unary()
        return Operation(self._since(start), operator[0].lower(), [operand])

    def _with_members(self) -> Expression:
        start = self.at
        value = self._primary()
        for _ in range(30):  # a longer chain is left unread
            if self.accept(r"\??\[" + LINES):
                index = self.expression()
                self.expect(LINES + r"\]")
                value = Operation(self._since(start), "[]", [value, index])
            elif self.accept(r"""(?:\??\.|::)(?:\r?\n\s*+)?(?=[\w$'"(])"""):
                word = self.accept(r"\w++")
                named = Literal(word[0]) if word else self._primary()
                name = named.text.lower() if isinstance(named, Literal) else ""
                if not name:
                    value = Operation(self._since(start), "[]", [value, named])
                arguments = self._method_arguments()
                value = syntax.Member(self._since(start), value, name, arguments)
            else:
                break
        return value

    def _method_arguments(self) -> list[Expression] | None:
        if self.sees(r"\{"):
            return [self.script_block()]
        if not self.accept(r"\(" + LINES):
            return None
        arguments = []
        while not self.accept(r"\)"):
            arguments.append(self.expression(takes_commas=False))
            self.accept(LINES + ",?" + LINES)
        return arguments

    def _primary(self) -> Expression:
        start = self.at
        if self.accept(r"[$@]?\("):
            body = self.statements(")")
            return syntax.Subexpression(self._since(start), body)
        if self.sees(r"\{"):
            return self.script_block()
        if self.accept(r"@\{"):
            return self._table()
        if self.accept(r"@'[ \t\r]*+(?=\n)"):
            return Literal(self._until(r"(?s)(.*?)\r?\n'@")[1:])
        if self.accept(r'@"[ \t\r]*+\n'):
            return self._string(r'(?:[^`$\r\n]++|\r?\n(?!"@)|\r(?!\n))++', r'(?:\r?\n|(?<=\n))"@')
        if self.accept("'"):
            return Literal(self._until("((?:[^']++|'')*+)'").replace("''", "'"))
        if self.accept('"'):
            return self._string(r'(?:[^"`$]++|"")++', '"')
        if name := self.accept(TYPE):
            return syntax.TypeName(name[1].lower().removeprefix("system."))
        if self.sees(_VARIABLE):
            return self._expansion()
        return Literal(self.expect(NUMBER)[0])

    def _table(self) -> syntax.Table:
        entries: list[tuple[Expression, Statement]] = []
        with self.budget.deeper():
            while self.accept(rf"{LINES}(?:;{LINES})*+") and not self.accept(r"\}"):
                word = self.accept(r"[\w.-]++")
                key = Literal(word[0]) if word else self._unary()
                self.expect(BLANKS + "=" + LINES)
                entries.append((key, self.statement()))
        return syntax.Table(entries)

    # Strings

    def _string(self, ordinary: str, closing: str) -> Expression:
        parts: list[Expression] = []
        while True:
            if plain := self.accept(ordinary):
                parts.append(Literal(plain[0].replace('""', '"') if closing == '"' else plain[0]))
            if self.accept(closing):
                return _as_string(parts)
            parts.append(self._expansion())

    def _expansion(self) -> Expression:
        """What a `$` or a backtick begins."""
        self.budget.count_words(1)
        if escaped := self.accept(r"(?s)`(.)"):
            return Literal(_ESCAPES.get(escaped[1], escaped[1]))
        if variable := self.accept(_VARIABLE):
            return syntax.Variable(_SCOPE.sub("", (variable[1] or variable[2]).lower()))
        return self._primary() if self.sees(r"\$\(") else Literal(self.expect(r"\$")[0])

    def _until(self, pattern: str) -> str:
        """The text up to a closing quote. A search in vain is charged to the budget."""
        if found := self.accept(pattern):
            return found[1]
        self.at = len(self.text)
        raise UnreadableError

    def _since(self, start: int) -> str:
        """The start of the text that was just read, to show in place of an unknown value."""
        return self.text[start : min(self.at, start + 200)].strip()


def _as_string(parts: list[Expression]) -> Expression:
    texts = [part.text for part in parts if isinstance(part, Literal)]
    return Literal("".join(texts)) if len(texts) == len(parts) else syntax.Interpolated(parts)
