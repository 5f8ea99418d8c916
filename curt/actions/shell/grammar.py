"""Reads compound commands with tree-sitter, and checks and repairs what it makes of them.

tree-sitter-bash sometimes joins two lines, or splits one command, and reports no error. So it is
trusted only for the nesting. Each simple command is read again from the text, and must end where
the grammar ended it. If it does not, it is hidden behind a plain word and the text is parsed again.

Repairs go into a mask of the same length as the text, so a position means the same in both.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice

from tree_sitter import Node

from curt.actions.shell.plain import PlainReader
from curt.actions.shell.tree import (
    AndOrList,
    Block,
    Case,
    Command,
    For,
    Function,
    Grouping,
    If,
    Parameter,
    Pipeline,
    Simple,
    Stage,
    Template,
    Test,
    Unreadable,
    While,
    block_of,
)
from curt.actions.shell.words import UnreadableError, arithmetic_end
from curt.support import grammars

_MOST_PARSED = 4_000_000  # characters other than spaces, over all the repairs of one text
_MOST_REPAIRS = 100
_PREFIX = r"(!|\btime(?: +-p)?)[ \t]+(?=[{(!]|(?:if|for|while|until|case)\b|\[\[)"
_ZSH_SUFFIX = r"(?<=>>)&[|!]?|(?<=[>&])(?<!&&)[|!]"  # as in `>>&`, `>!` and `&|`
_LISTS = ("list", "pipeline", "redirected_statement", "negated_command")
_OPERATORS = ("&&", "||", "|", "|&", "!")
_COMPOUND = (
    "subshell",
    "compound_statement",
    "if_statement",
    "case_statement",
    "for_statement",
    "c_style_for_statement",
    "while_statement",
    "function_definition",
)
_SIMPLE = (
    "command",
    "declaration_command",
    "unset_command",
    "test_command",
    "variable_assignment",
    "variable_assignments",
)
_STATEMENTS = frozenset((*_LISTS, *_COMPOUND, *_SIMPLE))


class GrammarReader(PlainReader):
    def __init__(self, text: str, depth: int = 0) -> None:
        super().__init__(text, depth)
        # One byte for each character, and no escapes, which the grammar takes for white space.
        # It needs quadratic time for `$[`.
        masked = re.sub(r"\\[^'\n]|\$\[", "..", re.sub(r"[^\t\n\r -~]", ".", text))
        masked = re.sub(r"(?<![^\s;&|(])\[(?=\s)", ".", masked)  # `[` is a command like any other
        masked = re.sub(_ZSH_SUFFIX, lambda suffix: " " * len(suffix[0]), masked)
        self._mask = bytearray(masked, "ascii")
        self._repairs_left = _MOST_REPAIRS
        self._parsed = 0
        self._negated: set[int] = set()  # where the commands begin whose `!` is hidden
        self._is_misread = False
        self._root = grammars.parse("bash", masked)

    def read(self) -> Block:
        self._hide_heredocs()
        self._hide_prefixes()
        while True:
            before = bytes(self._mask)
            self.words_read = 0
            self._is_misread = self._root.has_error or self._repairs_left < 0
            block = self._block(self._root.children)
            if not self._is_misread:
                return block
            if self._mask == before or not self._parse_again():
                return block_of(Unreadable(self.text)) + block

    def script(self, text: str) -> Block:
        return GrammarReader(text, self.depth).read()

    def enclosed(self) -> Block:
        opening = self._root.descendant_for_byte_range(self.at, self.at + 2)
        node = opening.parent if opening and opening.type in ("$(", "<(", ">(") else None
        if node is None or not node.type.endswith("_substitution") or node.has_error:
            return super().enclosed()  # the grammar did not see it, as in a here-document
        block = self._block(node.children)
        self.at = node.end_byte
        return block

    # Repairs

    def _hide(self, start: int, end: int, behind: str = "") -> None:
        self._mask[start:end] = behind.ljust(end - start).encode()

    def _parse_again(self) -> bool:
        self._parsed += len(self._mask) - self._mask.count(b" ")
        self._repairs_left = self._repairs_left - 1 if self._parsed <= _MOST_PARSED else -1
        if self._repairs_left >= 0:
            self._root = grammars.parse("bash", self._mask.decode())
        return self._repairs_left >= 0

    def _hide_heredocs(self) -> None:
        """The grammar fails on much that may follow `<<END` on the same line."""
        for opening in re.finditer("(?<!<)<<(?!<)", self.text):
            at = opening.start()
            token = self._root.descendant_for_byte_range(at, at + 1)
            if token is None or token.type not in ("<<", "<<-", "<"):
                continue
            if token.parent and token.parent.type == "binary_expression":
                continue
            with suppress(UnreadableError):
                heredoc = self.heredoc(at)
                self._hide(at, heredoc.opening_end, "<".ljust(heredoc.opening_end - at, "."))
                self._hide(heredoc.start, heredoc.closing_end)
                if not self._parse_again():
                    return

    def _hide_prefixes(self) -> None:
        """The grammar reads `! { a; }` and `time if ...` as simple commands."""
        for prefix in islice(re.finditer(_PREFIX, self._mask.decode()), _MOST_REPAIRS):
            token = self._root.descendant_for_byte_range(prefix.start(), prefix.start() + 1)
            if token and token.parent and token.parent.type in ("negated_command", "command_name"):
                self._hide(*prefix.span())
                if (prefix[1] == "!") != (prefix.start() in self._negated):
                    self._negated.add(prefix.end())
                self._parse_again()

    def _hide_command(self, start: int, behind: str) -> None:
        """Hide the text from `start` to the cursor, and spell out a line's end after it."""
        self._is_misread = True
        self._hide(start, self.at, behind * (self.at - start))
        if ending := re.compile(r"[ \t\r]*(?:#[^\n]*)?\n").match(self.text, self.at):
            self._hide(*ending.span(), ";")

    # Statements

    def _block(self, nodes: Iterable[Node]) -> Block:
        block: Block = []
        for node in _without_errors(nodes):
            if node.type in _STATEMENTS:
                block.append(self._statement(node))
            elif node.type == "command_name":  # all that an error left of a command
                block.append(AndOrList([Pipeline([self._stage([node])])]))
            elif node.type == "&" and block:
                block[-1].in_background = True
        return block

    def _statement(self, node: Node) -> AndOrList:
        """The grammar groups `a && b 2>&1 | c` as `(a && b) | c`, so lists are grouped anew."""
        pipelines = [Pipeline()]
        for is_operator, group in groupby(_flatten(node), lambda each: each.type in _OPERATORS):
            nodes = list(group)
            if not is_operator:
                pipelines[-1].stages.append(self._stage(nodes))
                pipelines[-1].is_negated ^= nodes[0].start_byte in self._negated
            for operator in nodes if is_operator else ():
                if operator.type in ("&&", "||"):
                    pipelines.append(Pipeline(joint=operator.type))
                pipelines[-1].is_negated ^= operator.type == "!"
        return AndOrList(pipelines)

    def _stage(self, nodes: Sequence[Node]) -> Stage:
        """A command and its redirections."""
        first, end = nodes[0], nodes[-1].end_byte
        is_compound = first.type in _COMPOUND or self.text.startswith("((", first.start_byte)
        start = first.end_byte if is_compound else first.start_byte
        try:
            with self.deeper():
                compound = self._compound(first) if is_compound else None
            self.at = start
            stage = self.stage() or Stage(Simple())
        except UnreadableError:
            self._is_misread = True
            return Stage(Simple())
        has_error = not is_compound and any(node.has_error for node in nodes)
        if self.at != end or has_error:
            self._hide_command(start, behind=" " if is_compound else ".")
        if compound is None:
            return stage
        self._is_misread |= stage.command != Simple()
        return Stage(compound, stage.redirections)

    # Compound commands

    def _compound(self, node: Node) -> Command:
        if arithmetic_end(self.text, node.start_byte) == node.end_byte and node.type != "subshell":
            self.at = node.start_byte
            if self.text.startswith("((", self.at):
                return Test([[self.arithmetic(node.end_byte)]])
        match node.type:
            case "if_statement":
                return self._if(node)
            case "case_statement":
                return self._case(node)
            case "for_statement":
                return self._for(node)
            case "c_style_for_statement":
                body = _field(node, "body")
                self.at = node.start_byte
                header = Test([[self.arithmetic(body.start_byte)]])
                return While(block_of(header), self._block(body.children))
            case "while_statement":
                condition = self._block(node.children)
                if node.children[0].type == "until":
                    condition = [
                        AndOrList([Pipeline([Stage(Grouping(condition))], is_negated=True)])
                    ]
                return While(condition, self._block(_field(node, "body").children))
            case "function_definition":
                body = _field(node, "body")
                nodes = [each for each in node.children if each.start_byte >= body.start_byte]
                return Function(self._source(_field(node, "name")), self._stage(nodes))
            case "subshell" | "compound_statement" if node.children[0].type != "((":
                return Grouping(self._block(node.children), is_subshell=node.type == "subshell")
        raise UnreadableError

    def _if(self, node: Node) -> If:
        command = If([], [])
        for clause in (node, *node.children):
            if clause.type == "else_clause":
                command.otherwise = self._block(clause.children)
            elif clause is node or clause.type == "elif_clause":
                parts = clause.children
                then = next((at for at, part in enumerate(parts) if part.type == "then"), 0)
                command.branches.append((self._block(parts[:then]), self._block(parts[then:])))
        return command

    def _case(self, node: Node) -> Case:
        command = Case(self._values(node), [])
        for item in _without_errors(node.children):
            if item.type == "case_item":
                command.words += self._values(item)
                command.arms.append(self._block(item.children))
                command.falls_through |= item.children[-1].type in (";&", ";;&")
        return command

    def _for(self, node: Node) -> For | While:
        name = self._source(_field(node, "variable"))
        words = self._values(node)
        if not any(child.type == "in" for child in node.children):
            words = [[Parameter("$@", "@", is_quoted=True)]]
        loop = For(name, words, self._block(_field(node, "body").children))
        is_menu = node.children[0].type == "select"
        return While(block_of(Test([])), block_of(loop)) if is_menu else loop

    def _values(self, node: Node) -> list[Template]:
        """The words in the head of a `for`, a `case` or one of its arms."""
        words: list[Template] = []
        self.at = node.start_byte
        for value in node.children_by_field_name("value"):
            if value.start_byte >= self.at:  # the grammar splits some words
                self.at = value.start_byte
                words += self.words()
            self._is_misread |= self.at < value.end_byte
        return words

    def _source(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]


def _field(node: Node, name: str) -> Node:
    child = node.child_by_field_name(name)
    if child is None:
        raise UnreadableError
    return child


def _without_errors(nodes: Iterable[Node]) -> Iterator[Node]:
    """The nodes, with each error replaced by what it holds."""
    stack = list(nodes)[::-1]
    while stack:
        node = stack.pop()
        if node.is_error:
            stack += reversed(node.children)
        else:
            yield node


def _flatten(statement: Node) -> Iterator[Node]:
    """Commands, redirections and operators, in the order in which they are written."""
    stack = [statement]
    while stack:
        node = stack.pop()
        if node.type in _LISTS:
            stack += reversed(node.children)
        elif node.type != "comment":
            yield node
