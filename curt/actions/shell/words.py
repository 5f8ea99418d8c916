"""Reads words by the shell's rules of quoting, into the parts that expansion acts on."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from curt.actions.action import Word
from curt.actions.shell.cursor import Cursor, UnreadableError, compiled
from curt.actions.shell.tree import Block, Computed, Parameter, Part, Substitution, Template, Text

_MOST_BRACE_WORDS = 100
_ANSI_ESCAPES = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))

# In each context, a run of characters that mean nothing special.
_UNQUOTED = r"""[^ \t\r\n;&|<>()'"\\$`]+"""
_DOUBLE_QUOTED = r'[^"\\$`]+'
_IN_BRACES = r"""[^}'"\\$`]+"""
_IN_UNQUOTED_BRACES = r"""(?:[^}'"\\$`<>]++|[<>](?!\())++"""
_DOCUMENT = r"[^\\$`]+"
_IN_GROUP = r"""[^()'"\\$`]+"""
_IN_REGULAR_EXPRESSION = r"""[^ \t\r\n;&<>()'"\\$`]+"""

_NAME = r"[A-Za-z_][A-Za-z_0-9]*|[0-9@*#?$!-]"
_BRACED = r"\$\{([A-Za-z_]\w*|\d+|[@*])(?:\[([@*]|\d{1,9})\])?(:?[-=+?]|##?|%%?|(?=\}))"
_ASSIGNED_IN_ARITHMETIC = (
    r"\b([A-Za-z_]\w*)\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|[-+]{2}\s*(\w+)"
)
_BRACKET_OR_QUOTED = r"""[()]|\\.|"[^"\n$`]*+"|'[^'\n]*+[']"""
_ZSH_ALTERNATIVES = r"\([^\s()|]*+\|[^\s()]*+\)"  # as in `*.(js|ts)`
_ZSH_QUALIFIERS = (  # as in `*(N)` and `*.log(.om[1,3])`
    r"\((?:#q)?(?:[oO][nLlamcdN]|[amcL][Mwhmskg]?[-+]?\d++|Y\d++|\[[-\d,]++\]|:[htreaAlu]"
    r"|[-^,/.@=*%prwxnNDFMTUGRWX])++\)(?![^\s;&|<>)])"
)
_ZSH_CODE_QUALIFIER = r"\((?:#q)?[-^/.@ND]*+(?:e[:{\['\"]|\+\w)"  # as in `*(e:'code':)`


class WordReader(Cursor, ABC):
    """Reads words. A subclass reads the commands in their substitutions."""

    @abstractmethod
    def enclosed(self, closing: str) -> Block:
        """Read the commands of a substitution, from the cursor to past its closing bracket."""

    @abstractmethod
    def script(self, text: str) -> Block:
        """The commands of a separate text."""

    def words(self, allows_zsh_globs: bool = False) -> list[Template]:
        """The word at the cursor, which braces may make into several."""
        start = self.at
        parts = self.word(allows_zsh_globs)
        return templates(parts, self.text[start : self.at]) if self.at > start else []

    def word(self, allows_zsh_globs: bool = False) -> list[Part]:
        self.budget.count_words(1)
        text, start = self.text, self.at
        if allows_zsh_globs and text.startswith("=(", start):  # zsh's `<(...)` with a real file
            return [self._substitution("<(", is_quoted=True)]
        parts = self._home()
        while True:
            parts += self._parts(_UNQUOTED, is_quoted=False)
            if text.startswith(("<(", ">("), self.at):
                parts.append(self._process_substitution())
                continue
            if not text.startswith("(", self.at):
                return parts
            group = self._glob_group(parts[-1] if parts else None, allows_zsh_globs)
            if group is None:
                return parts
            parts += group

    def regular_expression(self) -> Template:
        """The word after `=~`, in which `|` and parentheses are ordinary."""
        parts = self._parts(_IN_REGULAR_EXPRESSION, is_quoted=False)
        while self.sees(r"\("):
            parts += self._group() + self._parts(_IN_REGULAR_EXPRESSION, is_quoted=False)
        return _as_template(parts)

    def document(self, text: str) -> list[Part]:
        """A separate text in which quotes mean nothing, such as the body of a here-document."""
        reader = type(self)(text, self.budget)
        parts: list[Part] = [Text("", is_quoted=True)]
        while reader.at < len(text):
            if plain := reader.accept(_DOCUMENT):
                parts.append(Text(plain[0], is_quoted=True))
            elif text[reader.at] == "\\":
                parts.append(reader._escape(escapable="$`\\"))
            else:
                parts.append(reader._expansion(is_quoted=True))
        self.errors += reader.errors
        return parts

    def arithmetic(self) -> Computed | None:
        """The `((...))` or `$((...))` at the cursor. None for two subshells, as in `((a); b)`."""
        text, depth = self.text, 0
        inner = text.index("(", self.at) + 1
        end = len(text)
        for bracket in compiled(_BRACKET_OR_QUOTED).finditer(text, inner):
            self.budget.count_words(1)
            depth += {"(": 1, ")": -1}.get(bracket[0], 0)
            if depth == 0:
                end = bracket.end()
                break
        self.budget.count_rereading(end - inner)
        return self._computed(end + 1) if text.startswith(")", end) else None

    def _computed(self, end: int) -> Computed:
        """Arithmetic, from the cursor to `end`."""
        source = self.text[self.at : end]
        assigned = ["".join(names) for names in re.findall(_ASSIGNED_IN_ARITHMETIC, source)]
        self.at = end
        with self.budget.deeper():
            return Computed(source, self.document(source.removeprefix("$")), assigned)

    def _glob_group(self, before: Part | None, allows_zsh_globs: bool) -> list[Part] | None:
        """The parentheses at the cursor, if they belong to the word."""
        self.budget.count_words(1)
        prefix = before.text[-1] if isinstance(before, Text) and not before.is_quoted else ""
        is_extended = prefix in ("?", "*", "+", "@", "!", "=") and not self.sees(r"\([ \t]*+\)")
        may_qualify = allows_zsh_globs and before is not None and (prefix == "*" or not is_extended)
        if may_qualify and self.accept(_ZSH_QUALIFIERS):
            return []  # the glob without them stands for all that they may select
        if may_qualify and self.sees(_ZSH_CODE_QUALIFIER):
            self.errors += 1
        if is_extended:
            return self.attempt(self._group)
        if allows_zsh_globs and self.sees(_ZSH_ALTERNATIVES):
            group = self.attempt(self._group)
            return group and [Text("@"), *group]  # as bash writes it
        return None

    def _group(self) -> list[Part]:
        """From `(` to its `)`, with blanks and operators as ordinary text."""
        parts: list[Part] = []
        depth = 0
        while True:
            self.budget.count_words(1)
            bracket = self.expect(r"[()]")[0]
            parts.append(Text(bracket))
            depth += 1 if bracket == "(" else -1
            if depth == 0:
                return parts
            parts += self._parts(_IN_GROUP, is_quoted=False)

    def _home(self) -> list[Part]:
        if not self.text.startswith("~", self.at):
            return []
        if self.text[self.at + 1 : self.at + 2] not in "/ \t\r\n;&|<>)}":
            return []
        self.at += 1
        return [Parameter("~", "HOME", is_quoted=True)]

    def _parts(self, ordinary: str, is_quoted: bool) -> list[Part]:
        """Read up to the first character that is neither `ordinary` nor opens something."""
        parts: list[Part] = []
        while True:
            if plain := self.accept(ordinary):
                parts.append(Text(plain[0], is_quoted))
            following = self.text[self.at : self.at + 1]
            if following == "\\":
                escaped = self._escape(escapable='$`\\"' if is_quoted else None)
                if escaped.text:
                    parts.append(escaped)
            elif following == "'":
                parts += self._quoted(partial(self._single_quoted, is_quoted))
            elif following == '"' and ordinary != _DOUBLE_QUOTED:
                parts += self._quoted(self._double_quoted)
            elif not is_quoted and self.text.startswith("$'", self.at):
                parts += self._quoted(self._ansi_quoted)
            elif not is_quoted and self.text.startswith('$"', self.at):
                self.at += 1
            elif following in ("$", "`"):
                parts.append(self._expansion(is_quoted))
            else:
                return parts

    def _quoted(self, read: Callable[[], list[Part]]) -> list[Part]:
        self.budget.count_words(1)
        return self.attempt(read) or [self._unclosed()]

    def _unclosed(self) -> Text:
        """Take an opening that is never closed for plain text, so that what follows is read."""
        self.at += 1
        return Text(self.text[self.at - 1], is_quoted=True)

    def _until(self, pattern: str) -> str:
        """Consume the quoted string that `pattern` matches, and return the text inside the quotes.

        If the quote is never closed, move the cursor to the end and raise UnreadableError, so
        that `rewind` charges the whole failed search to the budget.
        """
        found = self.accept(pattern)
        if found is None:
            self.at = len(self.text)
            raise UnreadableError
        return found[1]

    def _single_quoted(self, is_in_double_quotes: bool) -> list[Part]:
        body = self._until("'([^']*+)'")
        if is_in_double_quotes:  # in `"${x:-'$(a)'}"` the quotes are ordinary characters
            return self.document(f"'{body}'")
        return [Text(body, is_quoted=True)]

    def _double_quoted(self) -> list[Part]:
        self.at += 1
        parts = self._parts(_DOUBLE_QUOTED, is_quoted=True)
        self._close('"')
        return parts or [Text("", is_quoted=True)]

    def _ansi_quoted(self) -> list[Part]:
        return [Text(unescape(self._until(r"(?s)\$'((?:[^'\\]|\\.)*+)'")), is_quoted=True)]

    def _escape(self, escapable: str | None) -> Text:
        escaped = self.text[self.at + 1 : self.at + 2]
        self.at += 1 + len(escaped)
        if escaped == "\n":
            return Text("", is_quoted=True)
        is_removed = escaped and (escapable is None or escaped in escapable)
        return Text(escaped if is_removed else f"\\{escaped}", is_quoted=True)

    def _expansion(self, is_quoted: bool) -> Part:
        self.budget.count_words(1)
        text, start = self.text, self.at
        if text[start] == "`":
            return self.attempt(partial(self._backquoted, is_quoted)) or self._unclosed()
        if name := compiled(_NAME).match(text, start + 1):
            self.at = name.end()
            return Parameter(text[start : self.at], name[0], is_quoted)
        if self.sees(r"\$\{[ \t\n|]"):  # since bash 5.3, `${ a; }` and `${| a; }` run commands
            return self._substitution("${", is_quoted)
        if text.startswith("${", start):
            with self.budget.deeper():
                return self.attempt(partial(self._braced, is_quoted)) or self._unclosed()
        if text.startswith("$((", start) and (computed := self.arithmetic()):
            return computed
        if text.startswith("$[", start):  # an old spelling of `$((`
            closing_at = text.find("]", start, start + 1000)
            if closing_at >= 0:
                return self._computed(closing_at + 1)
        if self.sees(r"\$(?:\\\n)*+\("):
            return self._substitution("$(", is_quoted)
        self.at += 1
        return Text("$", is_quoted)

    def _backquoted(self, is_quoted: bool) -> Substitution:
        start = self.at
        body = self._until(r"(?s)`((?:[^`\\]|\\.)*+)`")
        escapes = r'\\([$`\\"])' if is_quoted else r"\\([$`\\])"
        with self.budget.deeper():
            block = self.script(re.sub(escapes, r"\1", body))
        return Substitution(self.text[start : self.at], block, is_quoted)

    def _process_substitution(self) -> Substitution:
        return self._substitution(self.text[self.at : self.at + 2], is_quoted=True)

    def _substitution(self, opening: str, is_quoted: bool) -> Substitution:
        """Read the substitution at the cursor. `opening` is how bash writes its start."""
        self.expect(r".(?:\\\n)*+(?:\(|\{\|?)")
        start = self.at
        with self.budget.deeper():
            body = self.enclosed("}" if opening == "${" else ")")
        return Substitution(opening + self.text[start : self.at], body, is_quoted)

    def _braced(self, is_quoted: bool) -> Part:
        start = self.at
        head = self.sees(_BRACED)
        self.at = head.end() if head else start + 2
        is_pattern = head is not None and head[3][:1] in ("#", "%")
        if is_quoted:
            argument = self._parts(_IN_BRACES, is_quoted=not is_pattern)
        else:
            argument = self._home() + self._parts(_IN_UNQUOTED_BRACES, is_quoted=False)
            while self.text.startswith(("<(", ">("), self.at):
                argument.append(self._process_substitution())
                argument += self._parts(_IN_UNQUOTED_BRACES, is_quoted=False)
        self._close("}")
        source = self.text[start : self.at]
        if head is None:
            return Computed(source, argument)
        return Parameter(source, head[1], is_quoted, head[2] or "", head[3], argument)

    def _close(self, closing: str) -> None:
        if not self.text.startswith(closing, self.at):
            raise UnreadableError
        self.at += len(closing)


def has_wildcard(text: str) -> bool:
    is_extended = "(" in text and ("!(" in text or "@(" in text or "+(" in text)
    return "*" in text or "?" in text or "]" in text.partition("[")[2] or is_extended


def unescape(text: str) -> str:
    """Backslash escapes, as `$'...'` and `printf` read them."""
    return re.sub(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-cA-C][0-9a-fA-F]{3}|[0-7]{1,3}|.)", _escaped, text)


def _escaped(match: re.Match[str]) -> str:
    escape = match[1]
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    return chr(int(escape[1:], 16)) if escape[1:] else _ANSI_ESCAPES.get(escape, match[0])


def templates(parts: list[Part], source: str) -> list[Template]:
    """The words that one word becomes once its braces are expanded."""
    has_braces = "{" in source and ("," in source or ".." in source)
    words = _expand_braces(parts, source) if has_braces else [parts]
    return [_as_template(word) for word in words]


def _as_template(parts: list[Part]) -> Template:
    """A plain `Word` if every part is text, and otherwise the parts."""
    texts = [part for part in parts if isinstance(part, Text)]
    if len(texts) < len(parts) or not parts:
        return parts
    unquoted = "".join([part.text for part in texts if not part.is_quoted])
    return Word(
        "".join([part.text for part in texts]),
        is_glob=has_wildcard(unquoted),
        has_quoted_tilde=texts[0].is_quoted and texts[0].text.startswith("~"),
    )


def literal(text: str, is_quoted: bool) -> Word:
    return Word(text, has_quoted_tilde=is_quoted and text.startswith("~"))


def _expand_braces(parts: list[Part], source: str) -> list[list[Part]]:
    # Only unquoted text takes part. Every other part is held by its number between two NULs.
    pattern = "".join(
        part.text if isinstance(part, Text) and not part.is_quoted else f"\0{number}\0"
        for number, part in enumerate(parts)
    )
    if "{" not in pattern:
        return [parts]
    import bracex  # few words have braces

    try:
        expanded = bracex.expand(pattern, limit=_MOST_BRACE_WORDS)
    except (bracex.ExpansionLimitException, RecursionError, ValueError):
        return [[Computed(source, parts)]]
    return [_restore_parts(word, parts) for word in expanded]


def _restore_parts(pattern: str, parts: list[Part]) -> list[Part]:
    pieces = enumerate(pattern.split("\0"))
    return [parts[int(piece)] if at % 2 else Text(piece) for at, piece in pieces if piece]
