"""Reads the parts of a script that hold only words.

Those are simple commands, with their assignments, redirections and here-documents, and `[[ ]]`.
"""

import re

from msgspec import Struct

from curt.actions.action import Word
from curt.actions.shell.cursor import BLANKS, COMMENT, WORD_END, Budget, UnreadableError, compiled
from curt.actions.shell.tree import Assignment, Redirection, Simple, Stage, Template, Test
from curt.actions.shell.words import WordReader, literal, unescape

_DECLARING_NAMES = ("export", "local", "declare", "typeset", "readonly")
_DECLARING = tuple(map(Word, _DECLARING_NAMES))
_COMMAND_COST = 5  # how many words a command counts as, on top of those that it has
_ZSH_REDIRECTIONS = {">>&": "&>>"}  # each with bash's spelling

_LITERAL = r"""(?:[\w./=:@%+,^-]++|'[^']*+'|"[^"$`\\]*+")"""  # a word with nothing to expand
_ONE_LITERAL = re.compile(_LITERAL)
# The next piece of a simple command. Most words are literal, and are taken many at a time.
_PIECE = re.compile(
    BLANKS + rf"(?:(?P<literals>(?:{_LITERAL}(?:[ \t]++|(?=[\n;&|)])|\Z)){{1,32}}+)"
    r"|(?P<redirection>(?P<descriptor>[0-9]*+|\{\w++\})"
    r"(?P<operator><<[<-]?|<[&>]|<(?!\()|(?:&>>?|>(?!\()>?&?)(?:\||!(?![ \t]*+[\n;&|)]))?))"
    r"|(?P<word>(?=[^;&|()\n#]|(?<=\r)#|\([^\s()|]++\|[^\s()]++\))))"
)

# These are compiled on first use, since a cold hook pays for each.
_ASSIGNMENT = (
    r"([A-Za-z_](?:[A-Za-z_0-9]|\\\n)*+)(\[(?:[^\[\]\n]|\[[^\[\]\n]*+\]){0,200}+\])?(\+?)="
)
_LITERAL_TARGET = BLANKS + r"([\w./-]++)(?![^ \t\n;&|)])"
_DELIMITER = (
    BLANKS + r"""(?!#)((?:'[^'\n]*'|"(?:[^"\\\n]|\\[\s\S])*+"|\\[\s\S]|\$\{[^${}(\n]*+\}"""
    r"""|(?!\$\{)[^ \t\r\n;&|<>()'"\\])++)(?!\(|\$\{)"""
)
_QUOTED_IN_DELIMITER = r"""\$'([^']*)'|'([^']*)'|\$?"((?:[^"\\]|\\.)*+)"|\\(.)"""
_LINE = r"([^\n]*+)\n?"
_CONTINUED_LINE = r"((?:[^\\\n]++|\\[\s\S]?)*+)\n?"
_TEST_OPERATOR = r"&&|\|\||[()]|!(?=\s)|\]\](?![^\s;&|)<>])"
_COMPARISON = r"[<>](?!\()|(?:[=!]=|=~?|-[a-z]++)(?=[\s\\(])"


class _Heredoc(Struct):
    """A here-document whose body is still to come, after the end of the line."""

    redirection: Redirection
    opened_at: int
    delimiter: str
    is_indented: bool  # opened with `<<-`
    expands: bool  # its delimiter is not quoted
    is_left_over: bool = False  # the substitution that opened it ended on the same line


class SimpleReader(WordReader):
    """Reads simple commands and tests, and keeps the here-documents that await their bodies."""

    def __init__(self, text: str, budget: Budget, is_zsh: bool = False) -> None:
        super().__init__(text, budget)
        self.is_zsh = is_zsh  # follow zsh where it conflicts with bash, as at the end of `{ a }`
        self.closing = ""  # the bracket that ends the substitution being read, if any
        self.heredocs: list[_Heredoc] = []

    def rewind(self, start: int) -> None:
        super().rewind(start)
        while self.heredocs and self.heredocs[-1].opened_at >= start:
            self.heredocs.pop()

    def skip_lines(self) -> None:
        """Pass blanks, comments and line ends, and read the here-documents that follow those."""
        while self.heredocs and self.peek() == "\n":
            self.at += 1
            self.read_heredocs()
        if self.peek() == "\n":
            self.accept(rf"(?:[ \t\r\n]++|\\\n|{COMMENT})*+")

    # Simple commands

    def simple_command(self) -> Stage | None:
        """The simple command at the cursor, if there is one. The cursor stops at its end."""
        command = Simple()
        stage = Stage(command)
        text, start = self.text, self.at
        while (piece := _PIECE.match(text, self.at)) and (kind := piece.lastgroup):
            if kind == "redirection":
                stage.redirections += self._redirection(piece)
                continue
            literals = _ONE_LITERAL.findall(piece[kind]) if kind == "literals" else []
            if command.words:
                may_assign = command.words[0] in _DECLARING
            else:
                may_assign = not literals or "=" in literals[0] or literals[0] in _DECLARING_NAMES
            if literals and not may_assign:
                self.budget.count_words(len(literals))
                command.words += map(_literal, literals)
                self.at = piece.start(kind) + len(piece[kind].rstrip(" \t"))
                continue
            self.at = piece.start(kind)
            if not self._add_word(command, may_assign):
                break
        if self.at == start:
            return None
        self.budget.count_words(_COMMAND_COST)
        return stage

    def _add_word(self, command: Simple, may_assign: bool) -> bool:
        """Add the word or assignment at the cursor. False if the command ends here."""
        if may_assign and (head := self.sees(_ASSIGNMENT)):
            assignments = command.declared if command.words else command.assignments
            assignments.append(self._assignment(head))
            return True
        if self.is_zsh and self.sees(r"\}" + WORD_END):
            return False
        if self.is_zsh and (last := self.accept(rf"{_LITERAL}(?=\}}{WORD_END})")):  # `{make all}`
            self.budget.count_words(1)
            command.words.append(_literal(last[0]))
            return True
        start = self.at
        command.words += self.words(allows_zsh_globs=bool(command.words))
        return self.at > start

    def _assignment(self, head: re.Match[str]) -> Assignment:
        assignment = Assignment(head[1].replace("\\\n", ""), [], appends=bool(head[3]))
        if head[2]:
            assignment.index = self.document(head[2])
        self.at = head.end()
        items = self.attempt(self.word_list) if self.text.startswith("(", self.at) else None
        assignment.is_array = items is not None
        assignment.values = [self.word()] if items is None else items
        return assignment

    def word_list(self) -> list[Template]:
        """Words in parentheses, as in an array."""
        self.expect(r"\(")
        words: list[Template] = []
        self.skip_lines()
        while not self.accept(r"\)"):
            words += self.required_words(allows_zsh_globs=True)
            self.skip_lines()
        return words

    def next_words(self, allows_zsh_globs: bool = False) -> list[Template] | None:
        """What the next word on this line becomes. None if an operator or a comment comes first."""
        self.accept(BLANKS)
        start = self.at
        words = [] if self.text.startswith("#", start) else self.words(allows_zsh_globs)
        return words if self.at > start else None

    def required_words(self, allows_zsh_globs: bool = False) -> list[Template]:
        words = self.next_words(allows_zsh_globs)
        if words is None:
            raise UnreadableError
        return words

    # Redirections

    def redirections(self) -> list[Redirection]:
        """Read the redirections that follow a compound command."""
        found: list[Redirection] = []
        while (piece := _PIECE.match(self.text, self.at)) and piece.lastgroup == "redirection":
            found += self._redirection(piece)
        return found

    def _redirection(self, piece: re.Match[str]) -> list[Redirection]:
        """Read a redirection: none if its target is missing, and several if braces expand it."""
        self.budget.count_words(1)
        self.at = piece.end()
        descriptor = piece["descriptor"]
        operator = piece["operator"].rstrip("|!")  # these only override `noclobber`
        operator = _ZSH_REDIRECTIONS.get(operator, operator)
        if operator in ("<<", "<<-"):
            if delimiter := self.accept(_DELIMITER):
                return [self._open_heredoc(descriptor, delimiter[1], operator == "<<-")]
        elif target := self.accept(_LITERAL_TARGET):
            return [Redirection(descriptor, operator, Word(target[1]))]
        elif (words := self.next_words()) is not None:
            return [Redirection(descriptor, operator, word) for word in words or [Word("")]]
        self.errors += 1
        return []

    def _open_heredoc(self, descriptor: str, written: str, is_indented: bool) -> Redirection:
        redirection = Redirection(descriptor, "<<", Word(""))
        written = written.replace("\\\n", "")
        delimiter = re.sub(_QUOTED_IN_DELIMITER, _unquoted, written)
        expands = delimiter == written
        self.heredocs.append(_Heredoc(redirection, self.at, delimiter, is_indented, expands))
        return redirection

    def read_heredocs(self) -> None:
        """Fill in the bodies that the last line opened. The cursor is at the start of the first."""
        heredocs, self.heredocs = self.heredocs, []
        for heredoc in heredocs:
            start = self.at
            end, self.at = self._closing_line(heredoc)
            if heredoc.is_left_over and end == len(self.text):
                # Bash takes its body from the very next line, which may have been read as a quote.
                self.errors += 1
                self.rewind(start)
                continue
            body = self.text[start:end]
            heredoc.redirection.target = self.document(body) if heredoc.expands else Word(body)

    def _closing_line(self, heredoc: _Heredoc) -> tuple[int, int]:
        """Where the body ends, and where the script goes on."""
        delimiter = heredoc.delimiter
        lines = compiled(_CONTINUED_LINE if heredoc.expands else _LINE)
        for line in lines.finditer(self.text, self.at):
            content = line[1].replace("\\\n", "")
            if heredoc.is_indented:
                content = content.lstrip("\t")
            if not content.startswith(delimiter):
                continue
            rest = content[len(delimiter) :]
            if rest in ("", "\r"):
                return line.span()
            if self.closing == ")" and ")" in rest:  # as in bash
                return line.start(), line.end(1) - len(rest)
        return len(self.text), len(self.text)

    # Tests

    def test(self) -> Test:
        """Read from `[[` to `]]`. Operators are kept as words, and nesting is not checked."""
        self.expect(r"\[\[")
        words: list[Template] = []
        may_begin_term = True
        while True:
            self.skip_lines()
            operator = self.accept(_TEST_OPERATOR)
            if operator is None and may_begin_term:
                words += self._test_term()
                may_begin_term = False
            elif operator is None:
                raise UnreadableError
            elif operator[0] == "]]":
                return Test(words)
            else:
                self.budget.count_words(1)
                words.append(Word(operator[0]))
                may_begin_term = operator[0] != ")"

    def _test_term(self) -> list[Template]:
        """`word`, `-f word` or `word == word`."""
        is_unary = self.sees(r"-[A-Za-z][ \t\\]")
        words = self.required_words()
        self.accept(BLANKS)
        if self.sees(_TEST_OPERATOR) and not self.sees(r"!"):
            return words
        if is_unary:
            return words + self.required_words()
        comparison = self.accept(_COMPARISON)
        if comparison is None:
            return words
        if comparison[0] not in "<>":
            words.append(Word(comparison[0]))
        self.accept(BLANKS)
        if comparison[0] == "=~":
            return [*words, self.regular_expression()]
        return words + self.required_words(allows_zsh_globs=True)


def _literal(source: str) -> Word:
    return literal(source[1:-1], is_quoted=True) if source[0] in "'\"" else Word(source)


def _unquoted(quoted: re.Match[str]) -> str:
    ansi_quoted, single_quoted, double_quoted, escaped = quoted.groups("")
    double_quoted = re.sub(r'\\([$`\\"])', r"\1", double_quoted)
    return unescape(ansi_quoted) or single_quoted or double_quoted or escaped
