"""Find the value that belongs to a telling name, in whatever syntax joins the two.

A form is read in three parts: the name (`names.py`), a joint from the table below, and the value
(`values.py`). Outside a line of its own, no value spans a quote or an operator: redaction must not
change how a command parses.
"""

import re
import string
from collections.abc import Iterator
from functools import cache

from curt.redaction.names import Hint, hint_of, kind_of
from curt.redaction.values import JUDGED_CHARS, Place, is_secret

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
        r"| --(?:value|body|secret-string) | -b |</\w+>\s{0,60}+<(?:string|value)>|>\s{0,60}+<value>) *"
    ),
    "typed": r"(?:\??: *[A-Za-z&][\w &'<>\[\]|.?]{0,40}?| (?:string|\[\]byte|As String)|\[\d*\]) *= *(?![=>])",
    "sign": r"[ \t]{0,40}+(?:=>|[:?]=|<-|=(?!=)|:(?!:))[ \t]{0,80}+(?:\r?\n[ \t]{1,40}+(?=[\"']))?",
    "element": r"(?: [\w:]+=\"[^\"]{0,80}\"){0,3}>(?:<!\[CDATA\[)?(?=[^<\n]{4,200}+<[/])",
    "argument": r"(?:, *|\(|\)\.\w{1,20}\()(?=[bu@]?\\?[\"'])",  # set("NAME", "x"), setName("x")
    "word": r"(?: is:?| to| *[|│])?[ \t]{1,40}+",  # --name x, the name is x, a table's row
}
_REST_OF_NAME = (
    rf"(?P<rest>[\w.-]{{0,60}}+){_QUOTE}?(?:\]|\*\*)?(?:"
    + "|".join(f"(?P<{joint}>{pattern})" for joint, pattern in _JOINTS.items())
    + ")"
)

_BARE = r"""[^\s"'`\\;&|<>(){}\[\],]"""
QUOTED = (
    r"""(?:\\++"([^"\\\n]++)\\++"|"(?:"")?((?:[^"\\\n]|\\.)++)"|'(?:'')?([^'\n]++)')"""
)
WORD = rf"(?:{QUOTED}|({_BARE}++))"
_WRAPPER = r"(?P<wrapper>(?:new )?[\w.:\[\]]{1,40}+\((?:[bu])?|[bru@](?=[\"'])|\[ ?)?"
_VALUE = rf"{_WRAPPER}(?:{QUOTED}|(?<=[ *])`({_BARE}++)`)|(?P<bare>{_BARE}{{1,{JUDGED_CHARS}}}+)"

# What may stand before a name that begins its line: a line number, a file's name, a diff's mark.
_MARGIN = r"(?:[\w./-]+:)?(?:\s*\d+[\t→:|-])?[\s+>#-]*(?:export |ENV |set )?"
_TO_LINE_END = r"""([^\s"'`][^\n`]{0,%d}?)(?:[ \t]++#[^\n]{0,200}+)?[ \t]{0,40}+\r?$""" % JUDGED_CHARS
# After an operator, this is the next command or parameter rather than more of a password.
_NEXT_THING = (
    r"[;&|>](?:[a-z]{2,}\d?|[.~]?/[\w./-]+|[a-z]+\.[a-z]+)(?:$|[;&|>])|[;&][A-Za-z_]{3,}=|[,;{(]$"
    r"|&&|\|\|"
)


def assigned_secrets(text: str, hits: list[int]) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each secret. `hits` are the places, in order, of telling words."""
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
    """`lead` is what stands before the name on its line."""
    text, start, form = joint.string, joint.end(), joint.lastgroup
    if hint is Hint.PARAMETER and joint["sign"] != "=":
        return None
    if form == "block":
        return _block(text, start, joint["indent"], hint)
    if form == "element":
        end = text.index("<", start)
        value = text[start:end].removesuffix("]]>")
        is_plain = lead.endswith("<") and not re.search(r"""["'|]|[;&] """, value)
        return (start, start + len(value)) if is_plain and is_secret(value, hint, Place.DATA) else None
    if not (value := compiled(_VALUE).match(text, start)) or not value["bare"]:
        return value and _quoted(value, hint, _place_of_string(joint, name, value)) or None
    place = _place_of_bare(joint, name, lead)
    if form in ("sign", "pair") and re.fullmatch(_MARGIN, lead):
        if whole := _rest_of_line(text, start, joint[form]):
            place = Place.LINE if place is Place.LOOSE and ":" in joint[form] else place
            if is_secret(whole[1], hint, place):
                return whole.span(1)
            if " " not in whole[1]:
                return None
            place = Place.LOOSE
    return _bare(value, hint, place)


def _place_of_string(joint: re.Match[str], name: str, value: re.Match[str]) -> Place:
    if joint.lastgroup == "word":  # an option, or SQL's `PASSWORD 'x'`
        return Place.DATA if _takes_next_word(name) or name.isupper() else Place.LOOSE
    is_argument = joint.lastgroup == "argument" or "(" in (value["wrapper"] or "")
    return Place.LOOSE if is_argument else Place.DATA


def _place_of_bare(joint: re.Match[str], name: str, lead: str) -> Place:
    if joint.lastgroup == "word":
        return Place.DATA if _takes_next_word(name) and joint["word"] == " " else Place.LOOSE
    if joint["sign"] == "=":  # as against a keyword argument
        is_setting = name.isupper() or name.startswith("-") or lead[-1:] in ("", "?", "&", ";")
        return Place.DATA if is_setting else Place.LOOSE
    is_data = joint["fallback"] == ":-" or (joint["pair"] or "").strip().startswith(("-", "<"))
    return Place.DATA if is_data else Place.LOOSE


def _takes_next_word(name: str) -> bool:
    return bool(re.fullmatch(r"--?(?!no-|ask-)[\w-]*pass(?:word|phrase)?|requirepass|masterauth", name))


def _quoted(match: re.Match[str], hint: Hint, place: Place) -> Span | None:
    start, end = match.span(match.lastindex or 0)
    is_found = is_secret(match.string[start:end], hint, place)
    return (start, end) if is_found and not is_between_strings(match.string, start, end) else None


def _bare(match: re.Match[str], hint: Hint, place: Place) -> Span | None:
    text, (start, end) = match.string, match.span()
    if text[end : end + 1] in ("(", "[") or text[end : end + 2] == "<'" or match[0].endswith("$"):
        return None  # a call, a lookup or a substitution
    if text[start - 1].isspace() and (text[start] == "-" or re.fullmatch(r"\w= ", text[start - 3 : start])):
        return None  # in a command, that is the next word
    value = match[0] if place is Place.DATA else match[0].rstrip(".:")
    if not is_secret(value, hint, place):
        return None
    rest = compiled(_BARE + "+").match(text, end)
    return start, rest.end() if rest else start + len(value)


def _rest_of_line(text: str, start: int, sign: str) -> re.Match[str] | None:
    """In a file of settings a value runs to the end of its line, whatever marks it holds."""
    whole = compiled(_TO_LINE_END, re.MULTILINE).match(text, start)
    if not whole or re.search(_NEXT_THING, whole[1]) or re.search(r"""["']|\\n""", whole[1]):
        return None
    if " " in whole[1] and (":" not in sign or not re.fullmatch(r"[a-z ]{16,}", whole[1])):
        return None
    return whole


def _block(text: str, start: int, indent: str, hint: Hint) -> Span | None:
    """The lines of a block scalar, if each is one word. Nested settings are read on their own."""
    line = r"[^\s:]++(?=\r?\n|\Z)"
    first = compiled(line).match(text, start)
    if not first or not is_secret(first[0], hint, Place.DATA):
        return None
    lines = compiled(rf"(?:\r?\n[ \t]{{{len(indent)}}}{line})*+").match(text, first.end())
    return start, (lines or first).end()


def is_between_strings(text: str, start: int, end: int) -> bool:
    """In `grep "password=" a | tee "b"`, what seems to be a quoted value is code."""
    value, before = text[start:end], text[max(start - 2000, 0) : start]
    if not re.search(r"""[\s;|&()<>"']""", value):
        return False
    line = re.sub(r"\\.|(?<=[A-Za-z])'(?=[a-z].)", "", before.rpartition("\n")[2])
    quote_closes = line.count(before[-1:]) % 2 == 0 and before[-2:-1] != "\\"
    return quote_closes or bool(re.search("[;|&] ", value))
