"""A command line as the client reads it: simple commands, and the syntax that it gives up on."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from curt.permissions.claude import names
from curt.support import grammars
from curt.support.grammars import source
from curt.support.limits import COMMAND_CHARACTERS, SHELL_NESTING

COMPUTED = "\0"  # in a word, in place of text that only running it would give
UNPARSED = "a syntax error"
UNOBSERVED = "rare syntax"

_LONGEST_PARSED = 10_000
_SUBSHELL, _BACKGROUND, _SET_VARIABLE = "a subshell", "`&`", "a variable that the line sets"
_PIPED = "`|` or `;` in a command substitution"

# Checked on the raw text, so quotes do not hide them.
_SUSPECT_TEXT = {
    "a control character": re.compile(r"[\x00-\x08\x0b-\x1f\x7f]"),
    "an unusual space": re.compile(
        "[\u00a0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]"
    ),
    "an escaped space": re.compile(r"\\[ \t]|[^ \t\n\\]\\\n"),
    "a word that starts with `=`": re.compile(r"(?:^|[\s;&|])=[a-zA-Z_]"),
}
_QUOTED = re.compile(r"""\\.|'[^']*'?|"(?:[^"\\]|\\.)*"?""", re.DOTALL)
_QUOTE_IN_BRACES = re.compile(r"""\{[^{}'"]*['"]""")
# The usual way to pass a commit message.
_HEREDOC_AS_TEXT = re.compile(r"""(?s)\s*\$\(\s*cat\s*<<-?\s*['"](\w+)['"]\n.*\n[ \t]*\1\s*\)""")
_SEQUENCES = names("""
    program list pipeline negated_command if_statement elif_clause else_clause while_statement
    do_group
""")
_UNREAD = {
    "subshell": _SUBSHELL,
    "compound_statement": "a `{ }` group",
    "case_statement": "`case`",
    "function_definition": "a function",
    "c_style_for_statement": "an arithmetic loop",
    "command_substitution": "a command substitution",
    "process_substitution": "a process substitution",
    "expansion": "a variable",
    "brace_expression": "a brace expansion",
    "ansi_c_string": "`$'...'`",
    "variable_assignments": "several assignments",
    "array": "an array",
    "ERROR": UNPARSED,
}
_COMMANDS = ("command", "declaration_command", "unset_command")
_STATEMENTS = _SEQUENCES | {*_COMMANDS, "redirected_statement", "for_statement"}
_HARMLESS_VARIABLES = names("""
    PWD OLDPWD USER LOGNAME SHELL PATH HOSTNAME UID EUID RANDOM SECONDS TMPDIR ? $ ! # 0
""")


class LineWord(NamedTuple):
    text: str  # without its quotes
    raw: str
    is_glob: bool = False


class Redirect(NamedTuple):
    is_write: bool
    target: LineWord


class LinePart(NamedTuple):
    """A simple command. `assignments` are those in front of it."""

    words: tuple[LineWord, ...]
    assignments: tuple[str, ...]
    text: str  # as it was written, without its redirections


class ParsedLine(NamedTuple):
    """A command line as the client reads it. `obstacles` are syntax that no prefix can allow."""

    parts: tuple[LinePart, ...]
    redirects: tuple[Redirect, ...]
    obstacles: tuple[str, ...]

    @property
    def shows_files(self) -> bool:
        """Whether the client looks at the line's files. After most obstacles it does not."""
        return {_SUBSHELL, _BACKGROUND, _SET_VARIABLE, _PIPED}.issuperset(self.obstacles)


def read_line(command: str, home: str) -> ParsedLine:
    reader = _Reader(home)
    root = grammars.parse("bash", command[:COMMAND_CHARACTERS])
    reader.statement(root, 0)
    obstacles = [UNPARSED] if root.has_error else [*reader.obstacles, *_suspect_text(command)]
    return ParsedLine(tuple(reader.parts), tuple(reader.redirects), tuple(dict.fromkeys(obstacles)))


def _suspect_text(command: str) -> Iterator[str]:
    if len(command) > _LONGEST_PARSED:
        yield f"more than {_LONGEST_PARSED:,} characters"
    yield from (name for name, pattern in _SUSPECT_TEXT.items() if pattern.search(command))
    # Quotes are paired with no regard for heredocs, so a JSON body counts.
    if "{" in command and _QUOTE_IN_BRACES.search(_QUOTED.sub("'", command)):
        yield "a quote after an opening brace"


def _suspect_arguments(words: list[LineWord]) -> Iterator[str]:
    program = words[0].text
    for before, word in pairwise(words):
        if program in ("export", "printf") and COMPUTED in word.text:
            yield f"a computed `{program}`"
        is_one_line = word.raw.count("\n") == 3 and _HEREDOC_AS_TEXT.fullmatch(word.raw.strip('"'))
        if is_one_line and not before.text.startswith(("-m", "--")):
            yield "a one-line heredoc as an operand"


class _Reader:
    """Reads a line. It goes on past an obstacle, since deny entries still see what follows."""

    def __init__(self, home: str) -> None:
        self.parts: list[LinePart] = []
        self.redirects: list[Redirect] = []
        self.obstacles: list[str] = []
        self._variables = {"HOME": home or COMPUTED}

    def statement(self, node: Node, depth: int) -> None:
        if depth > SHELL_NESTING:
            self._give_up("deep nesting")
        elif node.type in _SEQUENCES:
            self._sequence(node, depth)
        elif node.type in _COMMANDS:
            self._command(node, depth)
        elif node.type == "redirected_statement":
            for child in node.named_children:
                self.statement(child, depth + 1)
        elif node.type.endswith("_redirect"):
            self._redirect(node, depth)
        elif node.type == "variable_assignment":
            name, _, value = self._assignment(node, depth).partition("=")
            self._variables[name] = value
            if name in ("PATH", "IFS"):
                self._give_up(f"a change of {name}")
        elif node.type == "for_statement":
            self._loop(node, depth)
        elif node.type == "test_command":
            words = [LineWord("[", "["), *self._operands(node, depth)]
            self.parts.append(LinePart(tuple(words), (), source(node)))
        elif node.type != "comment":
            self._unread(node, depth)

    def _sequence(self, node: Node, depth: int) -> None:
        pending = node.children[::-1]
        while pending:
            child = pending.pop()
            if child.type == "list":  # a long `&&` chain is a deep tree
                pending += child.children[::-1]
            elif child.type == "&":
                self._give_up(_BACKGROUND)
            elif child.is_named:
                self.statement(child, depth + 1)

    def _loop(self, node: Node, depth: int) -> None:
        for value in node.children_by_field_name("value"):
            self._value(value, depth)
        self._variables.pop(source(node.child_by_field_name("variable")), None)
        for body in node.children_by_field_name("body"):
            self.statement(body, depth + 1)

    def _command(self, node: Node, depth: int) -> None:
        words: list[LineWord] = []
        assignments, kept = [], []
        for child in node.children:
            if child.type.endswith("_redirect"):
                self._redirect(child, depth)
                continue
            kept.append(source(child))
            if child.type != "variable_assignment":
                words.append(self._word(child, depth))
            elif words:
                words.append(LineWord(self._assignment(child, depth), source(child)))
            else:
                self._assignment(child, depth)
                assignments.append(source(child))
        text = source(node) if len(kept) == node.child_count else " ".join(kept)
        if words:
            self.obstacles += _suspect_arguments(words)
            self.parts.append(LinePart(tuple(words), tuple(assignments), text))

    def _assignment(self, node: Node, depth: int) -> str:
        name, value = source(node.child_by_field_name("name")), node.child_by_field_name("value")
        return f"{name}={self._value(value, depth) if value else ''}"

    def _value(self, node: Node, depth: int) -> str:
        if node.type == "command_substitution":
            return self._substitution(node, depth)
        return self._text(node, depth, may_be_computed=True)

    def _redirect(self, node: Node, depth: int) -> None:
        if node.type == "heredoc_redirect":
            self._heredoc(node, depth)
            return
        operator = next((child.type for child in node.children if not child.is_named), "")
        targets = [child for child in node.named_children if child.type != "file_descriptor"]
        words = [self._word(target, depth) for target in targets]
        if len(words) > 1:
            self._give_up("an argument after a redirection")
        if words and node.type == "file_redirect":
            is_descriptor = operator.endswith("&") and words[0].text.isdigit()
            if not is_descriptor and words[0].text != "/dev/null":
                self.redirects.append(Redirect(">" in operator, words[0]))

    def _heredoc(self, node: Node, depth: int) -> None:
        for child in node.named_children:
            if child.type == "heredoc_start":
                if source(child)[0] not in "'\"\\":
                    self._give_up("a heredoc with an unquoted delimiter")
            elif child.type == "heredoc_body":
                self._look_inside(child, depth)
            elif child.type == "file_redirect":
                self._give_up("a redirection after a heredoc's delimiter")
                self._look_inside(child, depth)
            elif child.type not in ("heredoc_end", "file_descriptor"):
                self._give_up("a command on the line that opens a heredoc")
                self.statement(child, depth + 1)

    def _operands(self, test: Node, depth: int) -> Iterator[LineWord]:
        pending = test.named_children[::-1]
        while pending:
            node = pending.pop()
            if node.type.endswith("_expression"):
                pending += node.named_children[::-1]
            else:
                yield self._word(node, depth)

    def _word(self, node: Node, depth: int) -> LineWord:
        if node.type == "command_name":
            node = node.children[0]
        raw, text = source(node), self._text(node, depth)
        pieces = node.children if node.type == "concatenation" else [node]
        bare = "".join(source(piece) for piece in pieces if piece.type in ("word", "number"))
        if "{" in bare and re.search(r"\{[^{}]*(?:,|\.\.)[^{}]*\}", bare):
            self._give_up("a brace expansion")
        if text.startswith("-") and COMPUTED in text:
            self._give_up("a computed option")
        if "\n" in text and re.search(r"\n[ \t]*#", text):
            self._give_up("a quoted line that starts with `#`")
        return LineWord(text, raw, bool(re.search(r"(?<!\\)[*?\[]", bare)))

    def _text(self, node: Node, depth: int, may_be_computed: bool = False) -> str:
        kind, raw = node.type, source(node)
        if kind == "raw_string":
            return raw[1:-1]
        if kind == "string":
            return self._string(node, depth, may_be_computed)
        if kind == "concatenation":
            return "".join(self._text(child, depth, may_be_computed) for child in node.children)
        if kind == "simple_expansion":
            return self._variable(raw[1:], may_be_computed=False)
        if kind == "arithmetic_expansion" and not re.search(r"[A-Za-z_$`]", raw[1:]):
            return raw
        if kind in _UNREAD or node.named_child_count:
            self._unread(node, depth)
            return COMPUTED
        return re.sub(r"\\(.)", r"\1", raw) if "\\" in raw else raw

    def _string(self, node: Node, depth: int, may_be_computed: bool) -> str:
        """The value of a double-quoted string.

        The client accepts a computed part only if there are two other characters beside it.
        """
        raw, text, position = node.text or b"", "", 1
        for child in node.named_children:
            if child.type == "string_content":
                continue
            inner = source(child)
            start = child.start_byte - node.start_byte + len(inner) - len(inner.lstrip())
            text += _unescaped(raw[position:start])
            position = child.end_byte - node.start_byte
            if child.type == "command_substitution":
                text += self._substitution(child, depth)
            elif child.type == "simple_expansion":
                text += self._variable(inner.lstrip()[1:], may_be_computed=True)
            else:
                text += self._text(child, depth)
        text += _unescaped(raw[position:-1])
        if COMPUTED in text and len(text.replace(COMPUTED, "")) < 2 and not may_be_computed:
            self._give_up("a command substitution" if b"$(" in raw else "a variable")
        return text

    def _substitution(self, node: Node, depth: int) -> str:
        if _HEREDOC_AS_TEXT.fullmatch(source(node)):
            return "text"
        if node.named_child_count > 1 or any(child.type == "pipeline" for child in node.children):
            self._give_up(_PIPED)
        for child in node.named_children:
            self.statement(child, depth + 1)
        return COMPUTED

    def _variable(self, name: str, may_be_computed: bool) -> str:
        value = self._variables.get(name, COMPUTED)
        is_known = name in self._variables or name in _HARMLESS_VARIABLES
        is_one_word = value and not re.search(r"[\0\s*?\[]", value)
        if not is_known or not (may_be_computed or is_one_word):
            self._give_up("a variable")
        elif name != "HOME" and COMPUTED not in value:
            self._give_up(_SET_VARIABLE)
        return value if len(value) < 4096 else COMPUTED  # `A=$A$A` doubles it

    def _unread(self, node: Node, depth: int) -> None:
        """Note syntax that the client does not read, and collect the commands inside it."""
        self._give_up(_UNREAD.get(node.type, UNOBSERVED))
        self._look_inside(node, depth)

    def _look_inside(self, node: Node, depth: int) -> None:
        pending = node.named_children[::-1]
        while pending:
            child = pending.pop()
            if child.type in _STATEMENTS:
                self.statement(child, depth + 1)
            else:
                pending += child.named_children[::-1]

    def _give_up(self, obstacle: str) -> None:
        self.obstacles.append(obstacle)


def _unescaped(quoted: bytes) -> str:
    text = quoted.decode(errors="replace")
    return re.sub(r'\\([$`"\\])', r"\1", text) if "\\" in text else text
