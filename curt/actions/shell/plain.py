"""Reads simple commands, and the lists and pipelines of them that most calls are.

It is the quick path, and also the check on the grammar: it knows where a simple command ends.
"""

import re
from typing import NamedTuple

from curt.actions.action import Word
from curt.actions.shell.tree import (
    AndOrList,
    Assignment,
    Block,
    Pipeline,
    Redirection,
    Simple,
    Stage,
    Template,
    Test,
)
from curt.actions.shell.words import UnreadableError, WordReader, literal, templates

_DECLARING = tuple(map(Word, ("export", "local", "declare", "typeset", "readonly")))
_RESERVED = frozenset(
    "! { } if then elif else fi for select while until do done case esac function".split()  # noqa: SIM905
)
_SPECIAL = _RESERVED | {word.text for word in _DECLARING}
_WORDS_A_COMMAND = 5  # what reading one costs, beside its words
_ZSH_OPERATORS = {"&!": "&", "&|": "&", ">>&": "&>>"}  # and how bash writes them

_BLANKS = r"(?:[ \t\r]|\\\n)*+"
_LITERAL = r"""(?:[\w./=:@%+,^-]++|'[^']*+'|"[^"$`\\]*+")"""  # a word with nothing to expand
_EACH_LITERAL = re.compile(_LITERAL)
_LITERAL_TARGET = re.compile(r"[\w./-]++(?![^ \t\n;&|)])")
_TOKEN = re.compile(
    _BLANKS + rf"(?:(?P<literals>(?:{_LITERAL}(?:[ \t]++|(?=[\n;&|)])|\Z)){{1,32}}+)"
    r"|(?P<redirection>(?P<descriptor>[0-9]*)"
    r"(?P<operator><<[<-]?|<[&>]|<(?!\()|(?:&>>?|>(?!\()>?&?)[|!]?))"
    r"|(?P<other>(?=[^;&|()\n#])))"
)
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z_0-9]*)(\[[^\]\n]{0,200}\])?(\+?)=")
_OPERATOR = re.compile(_BLANKS + r"(?:#[^\n]*)?(&&|\|[|&]?|&[|!]?|[;)\n]|\Z)")
_SPACE = r"(?:[ \t\r\n]|\\\n|#[^\n]*)*+"
_DELIMITER = _BLANKS + r"""((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)"""
_REST_OF_LINE = r"""(?s)(?:[ \t]#[^\n]*|'[^']*'|"(?:[^"\\]|\\.)*+"|\\.|[^\n])*+\n"""


class Heredoc(NamedTuple):
    """Where the parts of a here-document are."""

    opening_end: int
    line_end: int
    start: int
    end: int
    closing_end: int
    expands: bool  # its delimiter is not quoted


class PlainReader(WordReader):
    def __init__(self, text: str, depth: int = 0) -> None:
        super().__init__(text, depth)
        self._heredocs: dict[int, Heredoc] = {}  # by where the `<<` is
        self._resumes: dict[int, int] = {}  # from the end of a line to the end of its documents

    def script(self, text: str) -> Block:
        return PlainReader(text, self.depth).statements()

    def enclosed(self) -> Block:
        self.at += 2
        return self.statements(closing=")")

    def statements(self, closing: str = "") -> Block:
        block: Block = []
        joint = ""  # the operator that still waits for its right side
        while True:
            stage = self.stage()
            found = _OPERATOR.match(self.text, self.at)
            if found is None:
                raise UnreadableError
            operator = _ZSH_OPERATORS.get(found[1], found[1])
            self.at = self._resumes.get(found.end(), found.end())
            if stage is None and operator == "\n":
                continue
            if stage is None and (joint or operator != closing):
                raise UnreadableError
            if stage is not None:
                if not joint:
                    block.append(AndOrList([Pipeline([stage])]))
                elif joint in ("|", "|&"):
                    block[-1].pipelines[-1].stages.append(stage)
                else:
                    block[-1].pipelines.append(Pipeline([stage], joint))
                block[-1].in_background = operator == "&"
            if operator == closing:
                return block
            if operator in ("", ")"):
                raise UnreadableError
            joint = "" if operator in (";", "&", "\n") else operator

    def stage(self) -> Stage | None:
        """The simple command at the cursor, if there is one. The cursor stops at its end."""
        simple = Simple()
        stage = Stage(simple)
        text, start = self.text, self.at
        while (token := _TOKEN.match(text, self.at)) and (kind := token.lastgroup):
            if kind == "redirection":
                stage.redirections.append(self._redirection(token))
                continue
            literals = _EACH_LITERAL.findall(token[kind]) if kind == "literals" else []
            if simple.words:
                is_special = simple.words[0] in _DECLARING
            else:
                is_special = not literals or "=" in literals[0] or literals[0] in _SPECIAL
            if literals and not is_special:
                self.count(len(literals))
                simple.words += map(_literal, literals)
                self.at = token.start(kind) + len(token[kind].rstrip(" \t"))
            else:
                self.at = token.start(kind)
                self._one_word(stage, simple, is_special)
        if self.at == start:
            return None
        self.count(_WORDS_A_COMMAND)
        return stage

    def _one_word(self, stage: Stage, simple: Simple, may_assign: bool) -> None:
        start, is_first = self.at, not simple.words
        if may_assign and (assignment := _ASSIGNMENT.match(self.text, start)):
            target = simple.assignments if is_first else simple.declared
            target.append(self._assignment(assignment))
        elif is_first and self.text.startswith(("[[ ", "[[\n"), start):
            stage.command = self._test()
        else:
            simple.words += self.words()
            source = self.text[start : self.at]
            if is_first and (source in _RESERVED or source.startswith("!(")):
                raise UnreadableError

    def words(self) -> list[Template]:
        """The word at the cursor, which braces may make into several."""
        start = self.at
        parts = self.word()
        if self.at == start:
            raise UnreadableError
        return templates(parts, self.text[start : self.at])

    def _test(self) -> Test:
        self.at += 2
        words: list[Template] = []
        while self._take(r"(?:[ \t\r\n&|()]|[<>](?!\()|\\\n)*+(\]\](?![^\s;&|)<>]))?")[1] is None:
            words += self.words()
        return Test(words)

    def _assignment(self, head: re.Match[str]) -> Assignment:
        assignment = Assignment(head[1], [], appends=bool(head[3]))
        if head[2]:
            self.at = head.start(2)
            assignment.index = self.document(head.end(2))
        self.at = head.end()
        if not self.text.startswith("(", self.at):
            assignment.values.append(self.word())
            return assignment
        assignment.is_array = True
        self.at += 1
        while not self._take(_SPACE + r"(\)?)")[1]:
            assignment.values += self.words()
        return assignment

    def _redirection(self, token: re.Match[str]) -> Redirection:
        self.count(1)
        descriptor = token["descriptor"]
        operator = token["operator"].rstrip("|!")  # these only override `noclobber`
        operator = _ZSH_OPERATORS.get(operator, operator)
        if operator in ("<<", "<<-"):
            return Redirection(descriptor, "<<", self._body(self.heredoc(token.start("operator"))))
        self.at = token.end()
        self._take(_BLANKS)
        if target := _LITERAL_TARGET.match(self.text, self.at):
            self.at = target.end()
            return Redirection(descriptor, operator, _literal(target[0]))
        return Redirection(descriptor, operator, (self.words() or [Word("")])[0])

    def _body(self, heredoc: Heredoc) -> Template:
        self.at = heredoc.start
        text = self.text[heredoc.start : heredoc.end]
        body = self.document(heredoc.end) if heredoc.expands else Word(text)
        self.at = heredoc.opening_end
        return body

    def heredoc(self, at: int) -> Heredoc:
        """The here-document whose `<<` is at this position."""
        if at in self._heredocs:
            return self._heredocs[at]
        text = self.text
        opening = re.compile("<<(-?)" + _DELIMITER).match(text, at)
        if opening is None:
            raise UnreadableError
        line_end = text.find("\n", at) + 1 or len(text)
        if line_end not in self._resumes:  # quotes and backslashes may carry the line on
            line = re.compile(_REST_OF_LINE).match(text, opening.end())
            line_end = line.end() if line else line_end
        start = self._resumes.get(line_end, line_end)
        delimiter = re.sub(r"""['"\\]""", "", opening[2])
        end, closing_end = _closing_line(text, start, delimiter, is_indented=bool(opening[1]))
        self._resumes[line_end] = closing_end
        self._heredocs[at] = Heredoc(
            opening_end=opening.end(),
            line_end=line_end,
            start=start,
            end=end,
            closing_end=closing_end,
            expands=delimiter == opening[2],
        )
        return self._heredocs[at]


def _literal(source: str) -> Word:
    return literal(source[1:-1], is_quoted=True) if source[0] in "'\"" else Word(source)


def _closing_line(text: str, start: int, delimiter: str, is_indented: bool) -> tuple[int, int]:
    indent = r"\t*" if is_indented else ""
    closing = re.compile(rf"(?m)^{indent}{re.escape(delimiter)}(?:\r?\n|\r?\Z|(?=\)))")
    found = closing.search(text, start)
    return found.span() if found else (len(text), len(text))
