"""The first stage: from text to a tree, by recursive descent over bash and zsh's common forms.

A syntax error never stops the reading, since a shell runs the lines before it, and another shell
may accept it. The error is counted, and the reader goes on in one of three ways:

- A construct that lacks its end, such as `fi`, ends where the one around it does.
- A token that nothing waits for is skipped.
- What began as words, such as a quote or an array, is read again as commands.

A script with any error begins with an `Unreadable` command, which makes the call opaque.
"""

import re
from bisect import bisect_left

from curt.actions.action import Source, Word
from curt.actions.shell.cursor import (
    BLANKS,
    CANNOT_BEGIN,
    END,
    KEYWORDS,
    OPENERS,
    WORD,
    WORD_END,
    Budget,
)
from curt.actions.shell.parse_simple import SimpleReader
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

_ANONYMOUS = "(anon)"  # zsh's name for a function that has none

_SEPARATORS = (";", "\n")
_BACKGROUND = ("&", "&!", "&|")
_ARM_ENDS = (";;", ";&", ";;&", ";|")


# These are rare, and so are compiled on first use.
_COMPOUND = rf"(?:\(|(?:\{{|\[\[|if|case|for|select|while|until|function){WORD_END})"
_TIME = r"time(?:[ \t]++-p)?(?:[ \t]++--)?"
_TIME_OF_COMPOUND = rf"(?:{_TIME}{WORD_END}{BLANKS})++(?={_COMPOUND}|!\s)"
_COPROCESS = rf"coproc{BLANKS}(?:(?!{_COMPOUND})\w++{BLANKS})?(?={_COMPOUND})"
_REPEAT = r"repeat[ \t]++[^\s;]++"
_FOREACH = r"foreach(?:[ \t]++\w++)++[ \t]*+\((?![ \t]*+\))"
_NAME = BLANKS + r"(?!#)([^ \t\r\n;&|<>()]++)"
_JOINED_BRACE = r"\{[\w./-]++[\s;]"  # zsh needs no blank after the brace, as in `{make all}`
_NO_PARAMETERS = rf"{BLANKS}\({BLANKS}\)"


def parse(text: str, depth: int = 0, source: Source | None = None) -> Block:
    """Parse a script. `depth` is how deeply it is nested already, as the argument of `eval` is.

    `source` is where the text begins, if it is in a file.
    """
    return _parse(text.replace("\0", ""), Budget(depth), source)  # bash drops NULs too


def _parse(text: str, budget: Budget, source: Source | None = None) -> Block:
    """Read the text as bash. If its braces suggest zsh, read it so too and keep the better tree."""
    words_before = budget.words
    reader = _ScriptReader(text, budget, source=source)
    block, errors = reader.block(), reader.errors
    if (errors or reader.looks_like_zsh) and "}" in text:
        budget.words = words_before
        zsh = _ScriptReader(text, budget, is_zsh=True, source=source)
        zsh_block = zsh.block()
        if zsh.errors < errors or (zsh.errors == errors and reader.looks_like_zsh):
            block, errors = zsh_block, zsh.errors
    return block_of(Unreadable(text)) + block if errors else block


class _ScriptReader(SimpleReader):
    """Reads statements, pipelines and compound commands."""

    def __init__(
        self, text: str, budget: Budget, is_zsh: bool = False, source: Source | None = None
    ) -> None:
        super().__init__(text, budget, is_zsh)
        self._source = source
        self._line_ends = [end.start() for end in re.finditer("\n", text)] if source else []
        self._awaited: tuple[str, ...] = (END,)  # the tokens that the open constructs wait for
        self.looks_like_zsh = False  # a command's name began with a brace

    def script(self, text: str) -> Block:
        return _parse(text, self.budget)

    def enclosed(self, closing: str) -> Block:
        outer = self._awaited, self.heredocs, self.closing
        self._awaited, self.heredocs, self.closing = (END,), [], closing
        block = self.block(closing)
        if self.text.startswith(closing, self.at):
            self.at += 1
        else:
            self.errors += 1
        unread = self.heredocs
        for heredoc in unread:
            heredoc.is_left_over = True
        self._awaited, self.heredocs, self.closing = outer
        self.heredocs += unread
        return block

    # Tokens

    def _take(self, *tokens: str) -> str | None:
        """Move past the next token, if it is one of these."""
        token = self.peek()
        if token not in tokens:
            return None
        self.at = self.token_end
        if token == "\n" and self.heredocs:
            self.read_heredocs()
        return token

    def _require(self, token: str) -> None:
        if not self._take(token):
            self.errors += 1

    def _peek_past_lines(self) -> str:
        self.skip_lines()
        token = self.peek()
        if self.closing == "}" and self.text.startswith("}", self.at):
            return "}"  # the word goes on after it, as in `${ pwd; }/src`
        return token

    # Lists and pipelines

    def block(self, *ends: str, is_condition: bool = False) -> Block:
        """Statements, up to one of `ends` or a token that a construct further out waits for.

        In zsh a condition also ends where no separator follows it, as in `if [[ a ]] { b }`.
        """
        outer = self._awaited
        self._awaited = awaited = ends + outer
        block: Block = []
        while (token := self._peek_past_lines()) not in awaited:
            statement = self._statement()
            if statement is None:
                self.errors += 1
                self.budget.count_words(1)
                self._take(token)
                continue
            block.append(statement)
            separator = self._take(*_SEPARATORS, *_BACKGROUND)
            statement.in_background = separator in _BACKGROUND
            if separator is None and self.peek() not in awaited:
                if is_condition:
                    break
                self.errors += 1
        self._awaited = outer
        return block

    def _block_until(self, end: str) -> Block:
        block = self.block(end)
        self._require(end)
        return block

    def _statement(self) -> AndOrList | None:
        """Pipelines joined by `&&` and `||`. None, with nothing read, if no command begins here."""
        first = self._pipeline("")
        if first is None:
            return None
        pipelines = [first]
        while joint := self._take("&&", "||"):
            self._peek_past_lines()
            if pipeline := self._pipeline(joint):
                pipelines.append(pipeline)
            else:
                self.budget.count_words(1)
                self.errors += 1
        return AndOrList(pipelines)

    def _pipeline(self, joint: str) -> Pipeline | None:
        pipeline = Pipeline([], joint)
        has_prefix = False
        while (token := self.peek()) == "!" or (token == "time" and self.sees(_TIME_OF_COMPOUND)):
            self.budget.count_words(1)
            self.expect("!" if token == "!" else _TIME_OF_COMPOUND)
            if token == "!":
                pipeline.is_negated = not pipeline.is_negated
            has_prefix = True
        first = self._stage()
        if first is None and not has_prefix:
            return None
        pipeline.stages.append(first or Stage(Simple()))
        while self._take("|", "|&"):
            self._peek_past_lines()
            if stage := self._stage():
                pipeline.stages.append(stage)
            else:
                self.budget.count_words(1)
                self.errors += 1
        return pipeline

    def _stage(self) -> Stage | None:
        """A command, with its redirections and its place."""
        token, start = self.peek(), self.at
        stage = self._command(token)
        if stage and self._source:
            line = self._source.line + bisect_left(self._line_ends, start)
            stage.source = self._source._replace(line=line)
        return stage

    def _command(self, token: str) -> Stage | None:
        if token != WORD:
            if token not in KEYWORDS or token in CANNOT_BEGIN or token in self._awaited:
                return None
            self.budget.count_words(1)
            with self.budget.deeper():
                command = self._compound(token)
            if command is not None:
                return Stage(command, self.redirections())
        start = self.at
        if self.text.startswith("{", start) and self.sees(_JOINED_BRACE):
            self.looks_like_zsh = True
            if self.is_zsh:
                self.at += 1
                with self.budget.deeper():
                    return Stage(Grouping(self._block_until("}")), self.redirections())
        stage = self.simple_command()
        name_end = self.at
        if self.peek() == "(" and _is_one_word(stage) and self.accept(_NO_PARAMETERS):
            with self.budget.deeper():
                return Stage(self._function(self.text[start:name_end].rstrip()))
        return stage

    # Compound commands

    def _compound(self, token: str) -> Command | None:
        """Read the compound command that a keyword opens.

        Returns None, with nothing read, if the keyword is only the name of a simple command here.
        """
        match token:
            case "(":
                return self._parenthesised()
            case "{":
                return self._braces()
            case "[[":
                return self.attempt(self.test)
            case "if":
                return self._if()
            case "case":
                return self._case()
            case "for" | "select":
                return self._for(token)
            case "while" | "until":
                return self._while(token)
            case "function":
                return self._named_function()
            case "foreach" if self.sees(_FOREACH):
                return self._for(token)
            case "repeat":
                return self._repeat()
            case "coproc" if self.accept(_COPROCESS):
                stage = self._stage() or Stage(Simple())
                return Grouping([AndOrList([Pipeline([stage])], in_background=True)])
        return None

    def _parenthesised(self) -> Command:
        if self.text.startswith("((", self.at) and (computed := self.arithmetic()):
            return Test([[computed]])
        if self.accept(_NO_PARAMETERS):
            return self._anonymous_function()
        self._take("(")
        return Grouping(self._block_until(")"), is_subshell=True)

    def _braces(self) -> Grouping:
        body = self._braced_block()
        if self.accept(BLANKS + r"always[ \t]*+(?=\{\s)"):  # zsh
            body += self._braced_block()
        return Grouping(body)

    def _braced_block(self) -> Block:
        self._require("{")
        return self._block_until("}")

    def _short_body(self) -> Block:
        """What zsh allows in place of `do ... done` or `then ... fi`: braces, or one statement."""
        if self.peek() == "{":
            return self._braced_block()
        if statement := self._statement():
            return [statement]
        self.errors += 1
        return []

    def _if(self) -> If:
        command = If([], [])
        is_short = False
        while self._take("elif" if command.branches else "if"):
            self.budget.count_words(1)
            condition = self.block("then", "fi", is_condition=True)
            is_short = not self._take("then")
            body = self._short_body() if is_short else self.block("elif", "else", "fi")
            command.branches.append((condition, body))
        if self._take("else"):
            is_short = is_short and self.peek() == "{"
            command.otherwise = self._short_body() if is_short else self.block("fi")
        if not is_short:
            self._require("fi")
        return command

    def _case(self) -> Case:
        self._take("case")
        subject = self.next_words()
        command = Case(subject or [], [])
        self.skip_lines()
        if subject is None or not self.accept("in" + WORD_END):
            self.errors += 1
            return command
        while self._peek_past_lines() != "esac":
            self.budget.count_words(1)
            patterns = self.attempt(self._patterns) or []
            command.arms.append((patterns, self.block("esac", *_ARM_ENDS)))
            arm_end = self._take(*_ARM_ENDS)
            if arm_end is None:
                break
            if arm_end != ";;":
                command.falls_through = True
        self._require("esac")
        return command

    def _patterns(self) -> list[Template]:
        self._take("(")
        patterns = self.required_words(allows_zsh_globs=True)
        while self._take("|"):
            patterns += self.required_words(allows_zsh_globs=True)
        self.expect(r"\)")
        return patterns

    # Loops

    def _loop_body(self) -> Block:
        self._take(";")
        self._peek_past_lines()
        return self._block_until("done") if self._take("do") else self._short_body()

    def _while(self, keyword: str) -> While:
        self._take(keyword)
        condition = self.block("do", "done", is_condition=True)
        if keyword == "until":
            condition = [AndOrList([Pipeline([Stage(Grouping(condition))], is_negated=True)])]
        return While(condition, self._loop_body())

    def _for(self, keyword: str) -> Command:
        self._take(keyword)
        self.peek()
        if self.text.startswith("((", self.at) and (header := self.arithmetic()):
            return While(block_of(Test([[header]])), self._loop_body())
        names = self._loop_names()
        if not names:
            self.errors += 1
            return Grouping([])
        words = self._loop_words()
        if keyword == "foreach":
            self._take(";")
            body = self._block_until("end")
        else:
            body = self._loop_body()
        for name in reversed(names[1:]):  # zsh deals the words out, so each name may get any
            body = block_of(For(name, words, body))
        loop = For(names[0], words, body)
        return While(block_of(Test([])), block_of(loop)) if keyword == "select" else loop

    def _loop_names(self) -> list[str]:
        names = []
        found = self.accept(_NAME)
        while found:
            self.budget.count_words(1)
            names.append(found[1])
            found = self.accept(rf"{BLANKS}(?!(?:in|do){WORD_END})(\w++){WORD_END}")
        return names

    def _loop_words(self) -> list[Template]:
        if self.peek() == "(":  # zsh
            return self.attempt(self.word_list) or []
        self.skip_lines()
        if not self.accept("in" + WORD_END):
            return [[Parameter("$@", "@", is_quoted=True)]]
        words: list[Template] = []
        while (more := self.next_words(allows_zsh_globs=True)) is not None:
            words += more
        if self.peek() not in _SEPARATORS:
            self.errors += 1
        return words

    def _repeat(self) -> While | None:
        """zsh's `repeat` with a compound body. Before a simple command it is read as a wrapper."""
        has_do = "do" not in self._awaited and self.sees(rf"{_REPEAT}[\s;]++do{WORD_END}")
        if not has_do and not self.sees(rf"{_REPEAT}[ \t]++{_COMPOUND}"):
            return None
        self._take("repeat")
        return While(block_of(Test(self.next_words() or [])), self._loop_body())

    # Functions

    def _named_function(self) -> Command:
        self._take("function")
        name = None if self.peek() == "{" else self.accept(_NAME)
        self.accept(_NO_PARAMETERS)
        return self._function(name[1]) if name else self._anonymous_function()

    def _function(self, name: str) -> Command:
        """The definition whose body comes next. zsh allows a simple command on the same line."""
        is_on_same_line = self.peek() != "\n"
        is_compound = self._peek_past_lines() in OPENERS
        body = self._stage() if is_compound or is_on_same_line else None
        if body is None:
            self.errors += 1
            return Grouping([])
        return Function(name, body)

    def _anonymous_function(self) -> Grouping:
        """zsh's `() { body } arguments`, which runs at once."""
        errors = self.errors
        definition = self._function(_ANONYMOUS)
        if not isinstance(definition, Function):
            return Grouping([])
        call = Simple([Word(_ANONYMOUS)])
        if self.errors == errors:  # after a broken body, the words may be the next command
            while self.peek() == WORD and (words := self.next_words(allows_zsh_globs=True)):
                call.words += words
        return Grouping(block_of(definition) + block_of(call))


def _is_one_word(stage: Stage | None) -> bool:
    match stage:
        case Stage(Simple([_], [], []), []):
            return True
    return False
