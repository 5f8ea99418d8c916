"""What a database client is told to run, as one plain line for each statement."""

import re

from curt.actions.action import Word
from curt.actions.shell.invocation import Arguments, Invocation

# Each pattern also ends at the end of the text, so that an unclosed one is scanned only once.
_BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)"
_DOUBLED_QUOTES = r"'[^']*(?:''[^']*)*'?"
_BACKSLASHES = r"""'(?:[^'\\]|\\.|'')*+'?|"(?:[^"\\]|\\.|"")*+"?"""
_DOLLAR_QUOTES = r"(?P<tag>\$(?:[A-Za-z_]\w*)?\$)(?P<body>.*?)(?:(?P=tag)|\Z)"
_NEVER = r"(?!)"


def _tokens(comment: str, string: str, kept: str, end: str = ";", command: str = _NEVER) -> str:
    """A pattern for a language's tokens. `kept` is quoted text that stays, such as a name."""
    return (
        f"(?P<comment>{_BLOCK_COMMENT}|(?:{comment})[^\\n]*)|(?P<string>{string})"
        f"|(?P<kept>{kept})|(?P<command>{command})|(?P<end>{end})"
    )


_LANGUAGES = {
    "sql": _tokens(
        comment="--",
        string=rf"\b[Ee]'(?:[^'\\]|\\.|'')*+'?|{_DOUBLED_QUOTES}|{_DOLLAR_QUOTES}",
        kept=r'"[^"]*"?',
        end=r";|^[ \t]*(?i:go)[ \t]*$",
        command=r"(?:\\|^[ \t]*\.)[A-Za-z!][^\n]*",  # for the client, such as `\dt` or `.tables`
    ),
    "mysql": _tokens(comment="--|#", string=_BACKSLASHES, kept="`[^`]*`?", end=r";|\\[gG]"),
    "cypher": _tokens(comment="//", string=_BACKSLASHES, kept="`[^`]*`?"),
    # In JavaScript a line ends a statement, unless it or the next is plainly unfinished.
    "mongo": _tokens(
        comment="//",
        string=_NEVER,
        kept=f"{_BACKSLASHES}|`[^`]*`?",
        end=r";|(?<=[\w)'\"])[ \t]*+\n(?=[ \t]*+\w)",
    ),
}


_NAME = r"""[\w."`\[\]${}-]+"""
# How statements begin, closely enough to tell them from prose such as "update the docs".
_STATEMENT = (
    rf"(?i)(SELECT .* FROM|INSERT INTO|UPDATE {_NAME} (\w+ ){{,2}}SET|WITH .* AS ?\("
    rf"|(CREATE|ALTER) TABLE|MATCH ?\()|DELETE FROM {_NAME}($| (WHERE|USING|RETURNING|AS) )"
    rf"|(DROP (TABLE|SCHEMA|DATABASE|KEYSPACE|OWNED BY|USER|ROLE)( IF EXISTS)?|TRUNCATE( TABLE)?)"
    rf" {_NAME}( ?, ?{_NAME})*($| (CASCADE|RESTRICT|RESTART|SYNC|ON CLUSTER|WITH ?\())"
)


def looks_like_sql(text: str) -> bool:
    """Whether a text has a statement. One that begins as a sentence does, "Drop", is prose."""
    lines = (line[:1000] for line in split_statements(text, "sql"))
    return any(re.match(_STATEMENT, line) and not line.split()[0].istitle() for line in lines)


def changes_in(text: str) -> list[str]:
    """The statements of a file that change or remove what exists. A dump's rows are left out."""
    statements = split_statements(re.sub(r"(?ms) FROM stdin;$.*?(^\\\.|\Z)", ";", text), "sql")
    changing = r"(?i)(ALTER .*\bDROP|DELETE|DROP|TRUNCATE|UPDATE|WITH)\b"
    return list(dict.fromkeys(line for line in statements if re.match(changing, line)))


def read_statements(found: Invocation, given: Arguments) -> None:
    operands = [word for role, word in given.operands_by_role() if role == "code"]
    texts = [word.text for word in given.values_in("code") + operands]
    if given.stdin and (not texts or given.has("-cmd")):
        texts.append(given.stdin)
    for text in texts:
        found.statements += split_statements(text, given.program.language)
    found.statements = _without_temporary_tables(found.statements)
    for statement in found.statements:
        if escape := re.match(r"(?:\\!|\.shell |\.system )(.+)", statement):
            found.scripts.append(Word(escape[1].strip()))
            found.hides_failure = True


def read_redis(found: Invocation, given: Arguments) -> None:
    if given.operands:
        lines = [" ".join(word.text for word in given.operands)]
    else:
        lines = (given.stdin or "").splitlines()
    found.statements = _tidy(lines)


def split_statements(text: str, language: str) -> list[str]:
    """Split text into statements.

    Comments are dropped and strings emptied, so that neither is mistaken for a keyword.
    """
    statements = []
    pieces: list[str] = []  # of the statement so far
    position = 0
    for token in re.finditer(_LANGUAGES[language], text, re.DOTALL | re.MULTILINE):
        pieces.append(text[position : token.start()])
        position = token.end()
        if token["comment"]:
            pieces.append(" ")
        elif token["kept"]:
            pieces.append(token[0])
        elif token["string"]:
            body = token.groupdict().get("body")
            if body and re.search(r"(?i)\bDO(\s+LANGUAGE\s+\w+)?\s*$", pieces[-1][-40:]):
                statements += _in_block(body)
            pieces.append("''")
        else:
            statements += ["".join(pieces), token["command"] or ""]
            pieces = []
    return _tidy([*statements, "".join(pieces) + text[position:]])


def _without_temporary_tables(statements: list[str]) -> list[str]:
    """The statements, less those that drop or empty a temporary table that an earlier one made."""
    temporary, kept = set(), []
    for statement in statements:
        if made := re.match(r"(?i)CREATE TEMP(?:ORARY)? TABLE (?:IF NOT EXISTS )?(\w+)", statement):
            temporary.add(made[1])
        emptying = r"(?i)(?:DROP TABLE(?: IF EXISTS)?|TRUNCATE(?: TABLE)?|DELETE FROM) (\w+)"
        if (gone := re.fullmatch(emptying, statement)) and gone[1] in temporary:
            temporary.remove(gone[1])  # the name may now stand for a lasting table
        else:
            kept.append(statement)
    return kept


def _in_block(body: str) -> list[str]:
    """The statements in the body of PostgreSQL's `DO`, which runs at once."""
    statements = split_statements(re.sub(r"\$\w*\$", "'", body), "sql")
    opening = r"(?i)^(BEGIN\b ?)?(IF .*? THEN |FOR .*? LOOP )?"
    plain = [re.sub(opening, "", statement) for statement in statements]
    return [statement for statement in plain if not re.match(r"(?i)END\b", statement)]


def _tidy(statements: list[str]) -> list[str]:
    return [" ".join(statement.split()) for statement in statements if statement.strip()]
