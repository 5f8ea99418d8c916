"""How Codex splits a script. It is far less than a shell does, and that is the point."""

import re

Words = tuple[str, ...]

_BARE = r"""[^ \t\r\n'"\\$`;&|<>()*?\[\]{}~^#]++"""
_QUOTED = r"""'[^']*+'|"(?:[^"\\$`]|\\[^"\\$`\n])*+\""""
_TOKEN = re.compile(
    rf"(?P<gap>[ \t\r]+|\\\n)|(?P<operator>&&|\|\||[|;\n])|(?P<word>(?:{_BARE}|{_QUOTED})++)|.",
    re.DOTALL,
)
_PIECE = re.compile(f"{_BARE}|{_QUOTED}")
_PROGRAM = re.compile(rf"(?![A-Za-z_]\w*\+?=|-?[0-9]+$){_BARE}")  # no assignment or number
# These begin something other than a plain command in the grammar that Codex parses with.
_KEYWORDS = frozenset(
    [
        "!",
        "case",
        "declare",
        "export",
        "for",
        "function",
        "if",
        "local",
        "readonly",
        "select",
        "typeset",
        "unset",
        "unsetenv",
        "until",
        "while",
    ]
)


def split(script: str) -> list[Words] | None:
    """Its commands, if it is only literal words joined by `&&`, `||`, `;`, `|` or newlines."""
    commands: list[Words] = []
    words: list[str] = []
    is_open = False  # an operator awaits its right side
    for token in _TOKEN.finditer(f"{script}\n"):
        text = token[0]
        if token.lastgroup == "word":
            pieces = _PIECE.findall(text)
            if any(piece[0] == "=" for piece in pieces) or not (words or _is_program(text)):
                return None
            words.append("".join(piece[1:-1] if piece[0] in "'\"" else piece for piece in pieces))
        elif token.lastgroup == "operator" and words:
            commands.append(tuple(words))
            words, is_open = [], text not in ";\n"
        elif token.lastgroup != "gap" and text != "\n":
            return None
    return commands if commands and not (is_open or words) else None


def _is_program(text: str) -> bool:
    return text not in _KEYWORDS and _PROGRAM.fullmatch(text) is not None
