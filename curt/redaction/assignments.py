"""Find secrets that are assigned to a name such as `password`, in whatever syntax joins the two.

An assignment is read in three parts: the name (`names.py`), a joint from the table below, and the
value (`values.py`). Unless it has a line to itself, no value spans a quote or an operator:
redaction must not change how a command parses.
"""

import re
import string
from collections.abc import Iterator
from functools import cache

from curt.redaction.names import Hint, hint_of, kind_of
from curt.redaction.quoting import is_between_strings, is_data
from curt.redaction.values import JUDGED_CHARS, Place, is_literal, is_secret

Span = tuple[int, int]
compiled = cache(re.compile)

_NAME_CHARS = string.ascii_letters + string.digits + "_.-"
_QUOTE = r"""(?:\\*+["'`])"""
_VALUE_WORD = r"(?i:(?:parameter|string|default)?value|default|secret-string|body|data)"
_OTHER_FIELD = r"""["']?(?i:type|description|sensitive)["']? *[:=][^\n,]{1,100}+[\s,]{1,40}+"""
_JOINTS = {
    "block": r": *[|>][+-]?\r?\n(?P<indent>[ \t]{1,40}+)",  # YAML
    "fallback": r"\)? *(?::-|\|\||\?\?|\?:| or ) *",  # ${NAME:-x}, env.NAME || "x"
    "pair": (  # name: NAME, value: x
        rf"(?:[\s,{{]{{1,60}}+(?:{_OTHER_FIELD}){{0,3}}(?:--)?{_QUOTE}?{_VALUE_WORD}{_QUOTE}? *[:=]"
        r"| --(?:value|body|secret-string) | -b "
        r"|</\w+>\s{0,60}+<(?:string|value)>|>\s{0,60}+<value>) *"
    ),
    "typed": (  # name: Type = x, name string = x, name[] = x
        r"(?:\??: *[A-Za-z&][\w &'<>\[\]|.?]{0,40}?| (?:string|\[\]byte|As String)|\[\d*\])"
        r" {0,40}+= *(?![=>])"
    ),
    "sign": r"[ \t]{0,40}+(?:=>|[:?+]=|::=|<-|=(?!=)|:(?!:))[ \t]*+(?:\r?\n[ \t]++(?=[\"']))?",
    "element": r"(?: [\w:]+=\"[^\"]{0,80}\"){0,3}>(?:<!\[CDATA\[)?",
    # set("NAME", "x"), setName("x"), field("NAME").fill("x")
    "argument": r"(?:, *|\(|\)\.(?:fill|type|send_?[kK]eys)\()(?=[bu@]?\\?[\"'])",
    "word": (  # --name x, the name for staging is x, a table's row
        r"(?:(?: (?:for|of|on|in)(?: [\w.-]{1,30}+){1,3}?)?(?: is:?|:)| to| {0,40}+[|│])?"
        r"[ \t]{1,40}+"
    ),
}
_REST_OF_NAME = (
    rf"(?P<rest>[\w.-]{{0,60}}+){_QUOTE}?(?:\]|\*\*)?(?:"
    + "|".join(f"(?P<{joint}>{pattern})" for joint, pattern in _JOINTS.items())
    + ")"
)

_BARE = r"""[^\s"'`\\;&|<>(){}\[\],]"""
QUOTED = r"""(?:\\++"([^"\\\n]++)\\++"|"(?:"")?((?:[^"\\\n]|\\.)++)"|'(?:'')?([^'\n]++)')"""
WORD = rf"(?:{QUOTED}|({_BARE}++))"
_WRAPPER = r"(?P<wrapper>(?:new )?[\w.:\[\]]{1,40}+\((?:[bu])?|[bru@](?=[\"'])|\[ ?)?"
_VALUE = rf"{_WRAPPER}(?:{QUOTED}|(?<=[ *])`({_BARE}++)`)|(?P<bare>{_BARE}{{1,{JUDGED_CHARS}}}+)"

# What may stand before a name that begins its line: a line number, a file's name, a diff's mark.
_MARGIN = r"(?:[\w./-]+:)?(?:\s*\d+[\t→:|-])?[\s+>#-]*(?:export |ENV |set )?"
_TO_LINE_END = (
    rf"""([^\s"'`][^\n`]{{0,{JUDGED_CHARS}}}?)"""
    r"(?:[ \t]{1,40}+#[^\n]{0,200}+)?[ \t]{0,40}+\r?$"
)
# After an operator, this is the next command or parameter rather than more of a password.
_NEXT_THING = (
    r"[;&|>](?:[a-z]{2,}\d?|[.~]?/[\w./-]+|[\w-]+\.[a-z]{1,4})(?:$|[;&|<>$])|[;&][A-Za-z_]{3,}=|[,;{(]$"
    r"|&&|\|\||[;&|][({][a-z]{2}|^[^(]*\)$"
)


def assigned_secrets(text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each secret. `hits` are the places, in order, of the needles."""
    resume_at = 0
    for hit in hits:
        if hit < resume_at or not (joint := compiled(_REST_OF_NAME).match(text, hit)):
            continue
        resume_at = joint.end("rest")
        before = text[max(hit - 120, 0) : hit]
        lead = before.rstrip(_NAME_CHARS)
        name = before[len(lead) :] + joint["rest"]
        if lead.endswith("\\"):
            name = name[1:]  # the `n` of an escaped newline
        elif name.lower() == "key" and lead.lower().endswith(("api ", "access ", "secret ")):
            name = "api_key"
        hint = hint_of(name)
        if hint and (span := _secret_after(joint, name, hint, lead.rpartition("\n")[2])):
            resume_at = span[1]
            yield *span, kind_of(name)


def _secret_after(joint: re.Match[str], name: str, hint: Hint, lead: str) -> Span | None:
    """The span of the value assigned to `name`, or None if the value is not a secret.

    `joint` matched what joins the name to the value, such as `=` or `:`. `lead` is the text to
    the left of the name, on the same line.
    """
    text, start, form = joint.string, joint.end(), joint.lastgroup
    if hint is Hint.PARAMETER and joint["sign"] != "=":
        return None
    if lead.endswith("/") and joint["sign"] != "=":
        return None  # the name of a file
    if "|" in (joint["word"] or "") and "|" not in lead:
        return None  # a pipe, not a table
    if form == "block":
        return _block_secret(text, start, joint["indent"], hint)
    if form == "element":
        return _element_secret(text, start, hint) if lead.endswith("<") else None
    value = compiled(_VALUE).match(text, start)
    if value and not value["bare"]:
        return _quoted_secret(value, hint, _place_of_string(joint, name, value))
    if not value:
        return None
    place = _place_of_bare(joint, name, lead)
    sign = joint["sign"] or joint["pair"]
    if sign and re.fullmatch(_MARGIN, lead) and (whole := _rest_of_line(text, start, sign)):
        is_yaml = place is Place.LOOSE and ":" in sign
        return (
            whole.span(1) if is_secret(whole[1], hint, Place.LINE if is_yaml else place) else None
        )
    return _bare_secret(value, hint, place)


def _place_of_string(joint: re.Match[str], name: str, value: re.Match[str]) -> Place:
    if joint.lastgroup == "word":  # an option, or SQL's `PASSWORD 'x'`
        return Place.DATA if _takes_next_word(name) or name.isupper() else Place.NEARBY
    is_argument = joint.lastgroup == "argument" or "(" in (value["wrapper"] or "")
    return Place.NEARBY if is_argument else Place.DATA


def _place_of_bare(joint: re.Match[str], name: str, lead: str) -> Place:
    if joint.lastgroup == "word":
        return Place.DATA if _takes_next_word(name) and joint["word"] == " " else Place.NEARBY
    if joint["sign"] == "=":  # a setting, or else a keyword argument in code
        is_setting = name.isupper() or name.startswith("-") or lead[-1:] in ("", "?", "&", ";", "=")
        return Place.DATA if is_setting else Place.LOOSE
    is_text = joint["fallback"] == ":-" or (joint["pair"] or "").strip().startswith(("-", "<"))
    return Place.DATA if is_text else Place.LOOSE


def _takes_next_word(name: str) -> bool:
    return bool(
        re.fullmatch(r"--?(?!no-|ask-)[\w-]*pass(?:word|phrase)?|requirepass|masterauth", name)
    )


def _quoted_secret(match: re.Match[str], hint: Hint, place: Place) -> Span | None:
    start, end = match.span(match.lastindex or 0)
    value = match.string[start:end]
    is_unclosed = ("$(" in value and ")" not in value) or value.count("`") == 1
    if is_unclosed and match.string[end] == "'" and is_data(match.string, start, end):
        value = re.sub(r"\$\(|`", "!", value)  # marks in a password, and no substitution
    is_found = is_secret(value, hint, place) and is_literal(value)
    return (start, end) if is_found and not is_between_strings(match.string, start, end) else None


def _bare_secret(match: re.Match[str], hint: Hint, place: Place) -> Span | None:
    text, (start, end) = match.string, match.span()
    if text[end : end + 1] in ("(", "[") or text[end : end + 2] == "<'" or match[0].endswith("$"):
        return None  # a call, a lookup or a substitution
    if text[start - 1].isspace() and (
        text[start] == "-" or re.fullmatch(r"\w= ", text[start - 3 : start])
    ):
        return None  # in a command, that is the next word
    value = match[0] if place is Place.DATA else match[0].rstrip(".:")
    if not is_secret(value, hint, place):
        return None
    rest = compiled(_BARE + "+").match(text, end)
    return start, rest.end() if rest else start + len(value)


def _rest_of_line(text: str, start: int, sign: str) -> re.Match[str] | None:
    """The rest of the line, if it is one value. In a file of settings that may hold any mark."""
    whole = compiled(_TO_LINE_END, re.MULTILINE).match(text, start)
    if not whole or re.search(_NEXT_THING, whole[1]) or re.search(r"""["']|\\n""", whole[1]):
        return None
    if " " in whole[1] and (":" not in sign or not re.fullmatch(r"[a-z ]{16,}", whole[1])):
        return None
    return whole


def _element_secret(text: str, start: int, hint: Hint) -> Span | None:
    """The span of an XML element's text, if it is secret."""
    content = compiled(r"[^<\n]*+(?=</)").match(text, start)
    value = content[0].removesuffix("]]>") if content else ""
    is_found = is_secret(value, hint, Place.DATA) and not re.search(r"""["'|]|[;&] """, value)
    return (start, start + len(value)) if is_found else None


def _block_secret(text: str, start: int, indent: str, hint: Hint) -> Span | None:
    """The span of a YAML block scalar whose lines are single words, if it is secret.

    Nested settings are read separately.
    """
    line = r"""[^\s:"'`;&|<>()]++(?=[\r\n"']|\Z)"""
    first = compiled(line).match(text, start)
    if not first or not is_secret(first[0], hint, Place.DATA):
        return None
    lines = compiled(rf"(?:\r?\n[ \t]{{{len(indent)}}}{line})*+").match(text, first.end())
    return start, (lines or first).end()
