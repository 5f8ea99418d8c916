"""What secrets look like. To teach curt another kind, add a row and a case in the tests.

Each detector names the literals that its secrets begin at, and its pattern is tried only there.
No secret may span a quote or an operator: redaction must not change how a command parses.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from curt.model.placeholders import PLACEHOLDER_PREFIX


class Detector(NamedTuple):
    kind: str
    needles: tuple[str, ...]  # lower case
    pattern: str  # matched at a needle; the last group that takes part is the secret
    confirm: Callable[[re.Match[str]], bool] | None = None


def _secret_of(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _looks_random(match: re.Match[str]) -> bool:
    """Tells a key from a name that happens to share its prefix, like `sk-learn-pipeline-demo`."""
    return bool(re.search(r"[0-9][A-Za-z]|[a-z][A-Z]", _secret_of(match)[3:]))


def _is_literal(match: re.Match[str]) -> bool:
    """False for variables, templates and masks, which say where a secret is but hold none."""
    value = _secret_of(match)
    start = match.start(match.lastindex or 0)
    # A shell expands nothing in single quotes, so `'$2abc'` is a value.
    is_quoted_dollar = match.string[start - 1 : start] == "'" and re.match(r"\$\w*[0-9]", value)
    return not (
        (re.match(r"""\\?[$<{]|%(?![0-9A-F]{2})|[*xX.•]+$""", value) and not is_quoted_dollar)
        or any(opening in value for opening in ("${", "$(", "`"))
        or _is_between_strings(value, match.string[max(start - 2000, 0) : start])
        or value.startswith(PLACEHOLDER_PREFIX)
    )


def _is_between_strings(value: str, before: str) -> bool:
    """In `grep "password=" a | tee "b"`, what seems to be a quoted value is code."""
    if not re.search(r"[\s;|&()<>]", value):
        return False
    line = re.sub(r"\\.|(?<=[A-Za-z])'(?=[a-z].)", "", before.rpartition("\n")[2])
    quote_closes = line.count(before[-1:]) % 2 == 0 and before[-2:-1] != "\\"
    return quote_closes or bool(re.search("[;|&] ", value))


def _is_credential(match: re.Match[str]) -> bool:
    """Whether what follows `Bearer` or `Authorization:` is more than an ordinary word."""
    return _is_literal(match) and not re.fullmatch(r"[A-Za-z]?[a-z_.-]*|[A-Z_]+", _secret_of(match))


_NOT_VALUES = {"true", "false", "none", "null", "nil", "undefined", "required", "optional"}


def _is_secret_value(match: re.Match[str]) -> bool:
    """Whether a value assigned to `token`, `password` or the like is a secret, and not code."""
    name, sign = match.group("name", "sign")
    value = _secret_of(match)
    if not _is_literal(match) or value.lower() in _NOT_VALUES:
        return False
    if re.match(r"~?\.{0,2}/[\w.-]*[a-z]/|~?\.{0,2}/[a-z.]+$|\w+://", value):
        return False  # where the secret is kept
    is_password = name.lower().startswith(("pass", "pwd"))
    is_mixed = bool(re.search(r"[0-9]", value) and re.search(r"[A-Za-z]", value))
    is_bare = match["bare"] is not None
    if is_bare and (value[0] == "-" or sign.startswith("= ")) and sign[-1].isspace():
        return False  # in a command, that is the next word
    if is_bare and match.string[match.end() : match.end() + 1] in ("(", "["):
        return False  # a call or a lookup
    if sign == " " or (sign == "=" and name.isupper()):  # an option, or the environment
        is_constant = bool(re.fullmatch(r"[A-Z]+(_[A-Z]+)+", value))
        return not is_constant and (is_password or len(value) >= 8 or is_mixed)
    if is_bare:
        is_name = re.fullmatch(r"[A-Za-z_]\w*(\??\.[A-Za-z_]\w*)+!?|[a-z_]+\d?(_[a-z]+\d*)+", value)
        return is_mixed and not is_name and len(value) >= (6 if is_password else 8)
    if is_password:
        return not re.search(r"(?i)passw|\w \w+ \w+[.:!?]", value) or is_mixed
    return " " not in value and len(value) >= 8 and (is_mixed or _looks_random(match))


_EDGE = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_URL_SAFE = r"[A-Za-z0-9_-]"
_HEADER_VALUE = r"([A-Za-z0-9._~+/=:-]{6,})"
_BARE_VALUE = r"""(?P<bare>[^\s"'`\\;&|<>(){}\[\],]{4,})"""
_VALUE = (
    rf"""(?:\\?"([^"\\\n]{{4,500}})\\?"|"([^"\n]{{4,500}})"|'([^'\n]{{4,500}})'|{_BARE_VALUE})"""
)
_SECRET_NAME = (
    r"(?P<name>(?i:passw(?:or)?d|passphrase|(?<=_)(?:pass|pwd)|secret|token|credentials?"
    r"|(?:(?<=api)|(?<=api[_-])|(?<=access)|(?<=access[_-])|(?<=private)|(?<=private[_-])"
    r"|(?<=secret)|(?<=secret[_-])|(?<=account)|(?<=auth[_-])|(?<=signing[_-])"
    r"|(?<=encryption[_-])|(?<=master[_-])|(?<=license[_-]))key|(?-i:(?<=[A-Z]_)KEY))"
    r"(?i:_(?:base|prod|production|dev|test|live|staging|\d+))?)"
)
_ASSIGNMENT = (
    _SECRET_NAME + r"""(?P<sign>(?:\\?["'])?\]?[ \t]*(?:=>|:=|: ?str =|=(?!=)|:)[ \t]*)""" + _VALUE
)
_ARGUMENTS = (
    r"""(?:(?>\\\n|"[^"\n]{0,500}"|'[^'\n]{0,500}'|[^\n|;&]){0,500}?\s)?"""  # of one command
)
_PROGRAM = r"(?:(?<![\w./-])|(?<=bin/))"
# A key's lines may be indented, numbered, marked as a diff, or joined by escaped newlines.
_KEY_GAP = r"(?:\\+[nr]|[\s→])+(?:\d{1,6}[\t→:-]|[+-](?!-))?"
_KEY_LINE = r"(?:Proc-Type: [\w,]+|DEK-Info: [\w,-]+|Version: [\w. ]+|[A-Za-z0-9+/=]+)"

# Earlier detectors win where two overlap, so a token has one kind wherever it stands.
DETECTORS = (
    Detector(
        "private-key",
        ("-----begin",),
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
        rf"(?:(?:(?>{_KEY_GAP})(?>{_KEY_LINE})?)*?-----END [A-Z0-9 ]+-----"
        rf"|(?:(?>{_KEY_GAP})+[A-Za-z0-9+/=]{{20,}})+)",
    ),
    Detector(
        "github-token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        _EDGE + r"(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,})",
    ),
    Detector("gitlab-token", ("glpat-",), _EDGE + rf"glpat-{_URL_SAFE}{{20,}}"),
    Detector("anthropic-key", ("sk-ant-",), _EDGE + rf"sk-ant-{_URL_SAFE}{{20,}}"),
    Detector(
        "openai-key",
        ("sk-",),
        _EDGE + rf"(?<![_-])sk-(?:[A-Za-z0-9]{{32,}}|{_URL_SAFE}{{20,}})",
        _looks_random,
    ),
    Detector("aws-key", ("akia", "asia"), _EDGE + r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    Detector(
        "google-key",
        ("aiza", "ya29.", "gocspx-"),
        _EDGE + rf"(?:AIza{_URL_SAFE}{{35,}}|(?:ya29\.|GOCSPX-){_URL_SAFE}{{24,}})",
    ),
    Detector("slack-token", ("xox", "xapp-"), _EDGE + r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}"),
    Detector("slack-webhook", ("hooks.slack.com/",), r"hooks\.slack\.com/\w+/([\w/]{20,})"),
    Detector(
        "stripe-key",
        ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"),
        _EDGE + r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    ),
    Detector("npm-token", ("npm_",), _EDGE + r"npm_[A-Za-z0-9]{36,}"),
    Detector("pypi-token", ("pypi-ag",), _EDGE + rf"pypi-Ag{_URL_SAFE}{{40,}}"),
    Detector("huggingface-token", ("hf_",), _EDGE + r"hf_[A-Za-z0-9]{30,}"),
    Detector("sendgrid-key", ("sg.",), _EDGE + rf"SG\.{_URL_SAFE}{{20,}}\.{_URL_SAFE}{{20,}}"),
    Detector("jwt", ("eyj",), _EDGE + rf"eyJ{_URL_SAFE}{{8,}}\.{_URL_SAFE}{{3,}}\.{_URL_SAFE}*"),
    Detector(
        "authorization",
        ("authorization",),
        r"""(?i:authorization)\\?["']?\]?[ \t]*[:=,][ \t]*\\?["']?(?:[A-Za-z]{3,10} +)?+"""
        + _HEADER_VALUE
        + r"(?![\w(\[])",
        _is_credential,
    ),
    Detector("authorization", ("bearer ",), r"[Bb]earer ([A-Za-z0-9._~+/=-]{16,})", _is_credential),
    Detector(
        "password",
        ("://",),
        r"""://[^\s/:@"'`]{0,200}:([^\s/"'`\\<>]{1,200})@(?=[\w\[$])""",
        _is_literal,
    ),
    Detector(
        "password",
        ("curl ",),
        "curl " + _ARGUMENTS + r"""(?:-u ?|--user[ =])["']?[^\s:"']*:([^\s"'`;&|<>()]+)""",
        _is_literal,
    ),
    Detector("password", ("pass", "pwd"), _ASSIGNMENT, _is_secret_value),
    Detector("secret", ("secret", "token", "credential", "key"), _ASSIGNMENT, _is_secret_value),
    Detector(
        "password", ("--password ",), rf"--(?P<name>password)(?P<sign> )(?!-){_VALUE}", _is_literal
    ),
    # Programs that take a password after a single letter, which elsewhere means something else.
    Detector(
        "password",
        ("mysql", "mariadb"),
        rf"{_PROGRAM}\w+ {_ARGUMENTS}-p(?!(?:rint0?|rune|ath|erm)\b){_VALUE}",
        _is_literal,
    ),
    Detector("password", ("sshpass ",), rf"sshpass -p ?{_VALUE}", _is_literal),
    Detector("password", (" login ",), rf" login {_ARGUMENTS}-p (?!-){_VALUE}", _is_literal),
    Detector("password", ("redis-cli ",), rf"redis-cli {_ARGUMENTS}-a {_VALUE}", _is_literal),
    Detector("password", (" login ",), rf" login \S+ password {_BARE_VALUE}", _is_credential),
    Detector("secret", ("aws_secret_access_key ", "aws_session_token "), r"\w+ ([\w/+=]{30,})"),
    Detector("password", ("<password>",), r"(?i:<password>)([^\s<\"';&|]{4,500})</", _is_literal),
    Detector(
        "cookie",
        ("cookie:", 'cookie":'),
        r"""(?i:cookie)"?: ?"?(?:[\w.-]+=[^\s;"']{0,15}; ){0,20}[\w.-]+=([\w.%+/=-]{12,})""",
        lambda match: _is_literal(match) and _looks_random(match),
    ),
    Detector(
        "secret",
        ("--token ", "--api-key ", "--secret "),
        rf"--(?P<name>token|api-key|secret)(?P<sign> )(?!-){_VALUE}",
        _is_credential,
    ),
)
