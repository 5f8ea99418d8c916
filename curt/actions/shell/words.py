"""Reads words by the shell's rules of quoting, into the parts that expansion acts on."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from curt.actions.action import Word
from curt.actions.shell.tree import Block, Computed, Parameter, Part, Substitution, Template, Text
from curt.errors import LimitError
from curt.support import limits

_MOST_BRACE_WORDS = 100
_ANSI_ESCAPES = dict(zip("abefnrtv\\'\"", "\a\b\x1b\f\n\r\t\v\\'\"", strict=True))

# In each context, a run of characters that mean nothing special.
_UNQUOTED = re.compile(r"""(?:[?*+@!]\([^()$`\n]*\)|[^ \t\r\n;&|<>()'"\\$`])+""")
_DOUBLE_QUOTED = re.compile(r'[^"\\$`]+')
_IN_BRACES = re.compile(r"""[^}'"\\$`]+""")
_DOCUMENT = re.compile(r"[^\\$`]+")
_NAME = re.compile(r"[A-Za-z_][A-Za-z_0-9]*|[0-9@*#?$!-]")

# These are rare, and so are compiled on first use.
_BRACED = r"\$\{([A-Za-z_]\w*|\d+|[@*])(?:\[([@*]|\d{1,9})\])?(:?[-=+?]|##?|%%?|(?=\}))"
_ASSIGNED_IN_ARITHMETIC = (
    r"\b([A-Za-z_]\w*)\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|[-+]{2}\s*(\w+)"
)


class UnreadableError(Exception):
    """This reader cannot go on. The text may be malformed, or may need the full grammar."""


class WordReader(ABC):
    """A cursor over `text`. A subclass reads the commands that a word holds."""

    def __init__(self, text: str, depth: int = 0) -> None:
        self.text = text
        self.at = 0
        self.depth = depth
        self.words_read = 0

    @abstractmethod
    def enclosed(self) -> Block:
        """The commands from the `$(` or `<(` at the cursor to its `)`."""

    @abstractmethod
    def script(self, text: str) -> Block:
        """The commands of a separate text."""

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self.depth >= limits.SHELL_NESTING:
            raise limits.too_nested()
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def count(self, words: int) -> None:
        """Refuse a script that is too long before all of it has been read."""
        self.words_read += words
        if self.words_read > limits.SHELL_WORDS:
            raise LimitError(f"it has more than the limit of {limits.SHELL_WORDS:,} words")

    def word(self) -> list[Part]:
        self.count(1)
        parts = self._home()
        while True:
            parts += self._parts(_UNQUOTED, is_quoted=False)
            if not self.text.startswith(("<(", ">("), self.at):
                return parts
            parts.append(self._substitution(is_quoted=True))

    def document(self, end: int) -> list[Part]:
        """Text up to `end` in which quotes mean nothing, as in a here-document."""
        parts: list[Part] = [Text("", is_quoted=True)]
        while self.at < end:
            if plain := _DOCUMENT.match(self.text, self.at, end):
                parts.append(Text(plain[0], is_quoted=True))
                self.at = plain.end()
            elif self.text[self.at] == "\\":
                parts.append(self._escape(escapable="$`\\"))
            else:
                parts.append(self._expansion(is_quoted=True))
        return parts

    def arithmetic(self, end: int) -> Computed:
        source = self.text[self.at : end]
        assigned = ["".join(names) for names in re.findall(_ASSIGNED_IN_ARITHMETIC, source)]
        self.at += source.startswith("$")
        with self.deeper():
            return Computed(source, self.document(end), assigned)

    def _home(self) -> list[Part]:
        if not self.text.startswith("~", self.at):
            return []
        if self.text[self.at + 1 : self.at + 2] not in "/ \t\r\n;&|<>)}":
            return []
        self.at += 1
        return [Parameter("~", "HOME", is_quoted=True)]

    def _parts(self, ordinary: re.Pattern[str], is_quoted: bool) -> list[Part]:
        """Read up to the first character that is neither `ordinary` nor opens something."""
        parts: list[Part] = []
        while True:
            if plain := ordinary.match(self.text, self.at):
                parts.append(Text(plain[0], is_quoted))
                self.at = plain.end()
            following = self.text[self.at : self.at + 1]
            if following == "\\":
                escaped = self._escape(escapable='$`\\"' if is_quoted else None)
                parts += [escaped] if escaped.text else []
            elif following == "'":
                parts += self._single_quoted(is_quoted)
            elif following == '"' and ordinary is not _DOUBLE_QUOTED:
                self.at += 1
                parts += self._parts(_DOUBLE_QUOTED, is_quoted=True) or [Text("", is_quoted=True)]
                self._expect('"')
            elif not is_quoted and self.text.startswith("$'", self.at):
                body = self._take(r"(?s)\$'((?:[^'\\]|\\.)*+)'")[1]
                parts.append(Text(unescape(body), is_quoted=True))
            elif not is_quoted and self.text.startswith('$"', self.at):
                self.at += 1
            elif following in ("$", "`"):
                parts.append(self._expansion(is_quoted))
            else:
                return parts

    def _single_quoted(self, is_in_double_quotes: bool) -> list[Part]:
        start = self.at
        body = self._take("'([^']*)'")[1]
        if not is_in_double_quotes:
            return [Text(body, is_quoted=True)]
        end, self.at = self.at, start  # in `"${x:-'$(a)'}"` the quotes are ordinary characters
        return self.document(end)

    def _escape(self, escapable: str | None) -> Text:
        escaped = self.text[self.at + 1 : self.at + 2]
        self.at += 1 + len(escaped)
        if escaped == "\n":
            return Text("", is_quoted=True)
        is_removed = escaped and (escapable is None or escaped in escapable)
        return Text(escaped if is_removed else f"\\{escaped}", is_quoted=True)

    def _expansion(self, is_quoted: bool) -> Part:
        self.count(1)
        text, start = self.text, self.at
        if text[start] == "`":
            body = self._take(r"(?s)`((?:[^`\\]|\\.)*+)`")[1]
            escapes = r'\\([$`\\"])' if is_quoted else r"\\([$`\\])"
            with self.deeper():
                block = self.script(re.sub(escapes, r"\1", body))
            return Substitution(text[start : self.at], block, is_quoted)
        if name := _NAME.match(text, start + 1):
            self.at = name.end()
            return Parameter(text[start : self.at], name[0], is_quoted)
        if text.startswith("${", start):
            with self.deeper():
                return self._braced(is_quoted)
        if text.startswith("$((", start) and (end := arithmetic_end(text, start + 1)):
            return self.arithmetic(end)
        if text.startswith("$[", start) and (end := text.find("]", start, start + 1000) + 1):
            return self.arithmetic(end)
        if text.startswith("$(", start):
            return self._substitution(is_quoted)
        self.at += 1
        return Text("$", is_quoted)

    def _substitution(self, is_quoted: bool) -> Substitution:
        start = self.at
        with self.deeper():
            body = self.enclosed()
        return Substitution(self.text[start : self.at], body, is_quoted)

    def _braced(self, is_quoted: bool) -> Part:
        start = self.at
        head = re.compile(_BRACED).match(self.text, start)
        self.at = head.end() if head else start + 2
        is_pattern = head is not None and head[3][:1] in ("#", "%")
        argument = [] if is_quoted else self._home()
        argument += self._parts(_IN_BRACES, is_quoted and not is_pattern)
        self._expect("}")
        source = self.text[start : self.at]
        if head is None:
            return Computed(source, argument)
        return Parameter(source, head[1], is_quoted, head[2] or "", head[3], argument)

    def _take(self, pattern: str) -> re.Match[str]:
        found = re.compile(pattern).match(self.text, self.at)
        if found is None:
            raise UnreadableError
        self.at = found.end()
        return found

    def _expect(self, closing: str) -> None:
        if not self.text.startswith(closing, self.at):
            raise UnreadableError
        self.at += len(closing)


def arithmetic_end(text: str, start: int) -> int | None:
    """Where the `((` at `start` ends. None if it opens two subshells, as in `((a); b)`."""
    depth = 0
    for bracket in re.compile("[()]").finditer(text, start + 1):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            return bracket.end() + 1 if text.startswith(")", bracket.end()) else None
    return None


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
    return [_folded(each) for each in (_expand_braces(parts, source) if has_braces else [parts])]


def _folded(parts: list[Part]) -> Template:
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
    return [_restored(each, parts) for each in expanded]


def _restored(pattern: str, parts: list[Part]) -> list[Part]:
    pieces = enumerate(pattern.split("\0"))
    return [parts[int(piece)] if at % 2 else Text(piece) for at, piece in pieces if piece]
