"""Secrets known by their shape, or by their place in a URL, a header or a program's arguments.

To teach curt another kind, add a row and a case in the tests. Each detector names the literals
that its secrets begin at, and its pattern is tried only there. To keep time linear, a pattern that
reads far must match, and leave it to `confirm` to refuse: the search goes on from its end.
No secret may span a quote or an operator: redaction must not change how a command parses.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from curt.redaction.assignments import WORD
from curt.redaction.names import Hint
from curt.redaction.quoting import is_between_strings
from curt.redaction.values import Place, is_literal, is_secret, is_stand_in, looks_generated
from curt.redaction.web import AFTER_SCHEME, SLASH


def _secret_of(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _is_real(match: re.Match[str]) -> bool:
    return not is_stand_in(_secret_of(match))


class Detector(NamedTuple):
    kind: str
    needles: tuple[str, ...]  # lower case
    pattern: str  # matched at a needle; the last group that takes part is the secret
    confirm: Callable[[re.Match[str]], bool] = _is_real  # whether a match is a secret
    behind: int = 0  # for a secret that ends at its needle: how far back to search


def _looks_random(match: re.Match[str]) -> bool:
    """Tells a key from a name that happens to share its prefix, like `sk-learn-pipeline-demo`."""
    return _is_real(match) and looks_generated(_secret_of(match))


def _is_password(match: re.Match[str]) -> bool:
    """For a place that holds only passwords: whether this is one, and no stand-in or variable."""
    value = _secret_of(match)
    return (
        is_literal(value)
        and any(map(str.isalnum, value))
        and not re.fullmatch(r"(?i)pass(?:word)?|pwd|secret|token|(?-i:[A-Z]+(?:_[A-Z]+)+)", value)
        and not match.string.startswith(("$(", "${"), match.end(match.lastindex or 0) - 1)
        and not is_between_strings(match.string, *match.span(match.lastindex or 0))
    )


def _is_credential(match: re.Match[str]) -> bool:
    """Whether it is more than an ordinary word or a variable."""
    return is_secret(_secret_of(match), Hint.SECRET, Place.LOOSE) and _is_password(match)


def _is_stored_secret(match: re.Match[str]) -> bool:
    return is_secret(_secret_of(match), Hint.PASSWORD, Place.DATA) and _is_password(match)


def _creates_secret(option: re.Match[str]) -> bool:
    """Whether the option belongs to `kubectl create secret`, and not to `create configmap`."""
    command = option.string[max(option.start() - 1000, 0) : option.start()]
    return bool(re.search(r"\bsecret[\s\\]+generic\b", command.rpartition(" create ")[2]))


_EDGE = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_URL_SAFE = r"[A-Za-z0-9_-]"
# The words of one command, up to the option that matters.
_ARGUMENTS = (
    r"""(?>\\\n|"[^"\n]{0,500}+"|'[^'\n]{0,500}+'|[^\s|;&"'\\]{1,200}+|[ \t\\"']){0,120}?(?<=\s)"""
)
_QUOTED_PAIR = (  # 'name=value'
    r"""'[\w.-]{1,253}+=([^'\n]++)'|"[\w.-]{1,253}+=((?:[^"\\\n]|\\.)++)"|"""
    r'\\++"[\w.-]{1,253}+=([^\s"\\;&|<>()]++)\\++"'
)
_PROGRAM = r"(?:(?<![\w./-])|(?<=bin/))"
_SECRET_STORE = (
    r"(?:secrets?(?::| (?:put|set|create|add|versions add))|secret-tool store|env add|pass insert"
    r"|vault (?:kv put|write|login)|--(?:password|token|passphrase)-(?:stdin|fd)|--with-token"
    r"|sudo -S|passwd --stdin|kinit)"
)

# Prefixes that their issuers put before a long random tail.
_PREFIXES = """
    dop_v1_ doo_v1_ dor_v1_ shpat_ shpss_ shpca_ shppa_ glrt- gldt- glptt- glsa_ glc_ gsk_ xai-
    pplx- r8_ lin_api_ ntn_ dckr_pat_ hvs. hvb. dp.st. dp.pt. sbp_ sb_secret_ sq0atp- sq0csp- nrak-
    pmak- figd_ pscale_tkn_ pscale_pw_ tskey- sntrys_ sntryu_ atatt rubygems_ xkeysib- pul- fo1_
    nfp_ bkua_ sqp_ squ_ lsv2_ pcsk_ nvapi- tvly- dapi age-secret-key-1
""".split()  # noqa: SIM905

# Programs that take a password after an option which elsewhere means something else.
_PASSWORD_OPTIONS = {
    ("mysql", "mariadb"): r"-p(?!(?:rint0?|rune|ath|erm)\b|\d+:\d)",
    ("sshpass",): "(?<=sshpass )-p ?",
    ("login", "mongo"): "-p ",
    ("redis-cli", "valkey-cli"): "-a ",
    ("sqlcmd", "bcp ", "zip ", "unzip ", "mosquitto_", "ipmitool"): "-P ",
    ("ldap", "security"): "-w ",
    ("7z ", "7za ", "unrar "): "-p",
    ("openssl",): "-k |-pass(?:in|out)? pass:",
    ("ssh-keygen",): "-[NP] ",
    ("htpasswd",): r"-\w*b\w* (?:\S{1,200}+ )?\w{1,60}+ (?=\S{1,200}+(?:$|\n| [|>&]))",
    ("rabbitmqctl",): r"(?:add_user|change_password) \w{1,60}+ ",
    ("smbclient",): r"-U ?[\w/\\]{1,60}+%",
}

# Earlier detectors win where two overlap, so a token has one kind wherever it stands.
DETECTORS = (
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
    Detector(
        "slack-webhook",
        ("hooks.slack.com",),
        rf"hooks\.slack\.com{SLASH}\w+{SLASH}((?:\w|{SLASH}){{20,}})",
    ),
    Detector(
        "stripe-key",
        ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"),
        _EDGE + r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    ),
    Detector("npm-token", ("npm_",), _EDGE + r"npm_[A-Za-z0-9]{36,}"),
    Detector("pypi-token", ("pypi-ag",), _EDGE + rf"pypi-Ag{_URL_SAFE}{{40,}}"),
    Detector("huggingface-token", ("hf_",), _EDGE + r"hf_[A-Za-z0-9]{30,}"),
    Detector("sendgrid-key", ("sg.",), _EDGE + rf"SG\.{_URL_SAFE}{{20,}}\.{_URL_SAFE}{{20,}}"),
    Detector(
        "jwt",
        ("eyj",),
        _EDGE + rf"eyJ{_URL_SAFE}{{8,}}+(?:\.{_URL_SAFE}{{3,}}+\.{_URL_SAFE}*+)?",
        lambda match: "." in match[0],
    ),
    Detector(
        "provider-token",
        tuple(_PREFIXES),
        _EDGE + r"(?<!sha256=)[\w.-]{4,16}?[\w-]{26,}+=*",
        lambda match: _looks_random(match) and bool(re.search(r"[A-Za-z0-9]{20}", match[0])),
    ),
    Detector("provider-token", ("/bot",), rf"/bot\d{{6,12}}:({_URL_SAFE}{{30,}})"),  # Telegram
    Detector(
        "webhook",
        ("/webhooks", "/incomingwebhook"),  # Discord, Teams
        rf"/(?:webhooks{SLASH}\d{{10,30}}|IncomingWebhook){SLASH}([\w-]{{30,}})",
    ),
    Detector(
        "webhook",  # Vercel
        ("/integrations",),
        rf"/integrations{SLASH}deploy{SLASH}\w{{20,60}}+{SLASH}([A-Za-z\d]{{8,}}+)",
    ),
    Detector(
        "provider-token",
        ("dl.cloudsmith.",),
        rf"dl\.cloudsmith\.[a-z.]{{2,20}}+{SLASH}([A-Za-z\d]{{12,}}+){SLASH}",
    ),
    Detector(
        "provider-token",  # of a conda channel
        ("/t/", "/t\\"),
        rf"/t{SLASH}(\w\w-[\da-f]{{8}}(?:-[\da-f]{{4}}){{3}}-[\da-f]{{12}})",
    ),
    Detector(
        "private-key",  # the private members of a JSON Web Key
        tuple(f'"{member}":' for member in ("d", "p", "q", "dp", "dq", "qi", "k")),
        rf'"\w+": ?"({_URL_SAFE}{{40,}}+)"',
        _looks_random,
    ),
    Detector(
        "authorization",
        ("authorization",),
        r"""(?i:authorization)\\?["']?\]?[ \t]*+[:=, ][ \t]*+\\?["']?(?:[A-Za-z-]{3,12} ++)?+"""
        r"([A-Za-z0-9._~+/=:-]{6,}+)",
        _is_credential,
    ),
    Detector("authorization", ("bearer ",), r"[Bb]earer ([A-Za-z0-9._~+/=-]{16,})", _is_credential),
    Detector(
        "password",
        AFTER_SCHEME,
        rf":{SLASH}{SLASH}"
        r"""[^\s/:"'`]{0,200}+:(?!\d+/)([^\s/"'`\\<>]{1,2000}|[\w+/=]{12,200})@(?=[\w\[$])""",
        _is_password,
    ),
    Detector(
        "secret",
        AFTER_SCHEME,
        rf":{SLASH}{SLASH}([\w-]{{20,}}+)(?::(?:x-oauth-basic)?)?@",
        _looks_random,
    ),
    Detector(
        "password",  # Go's MySQL driver
        ("@tcp(", "@unix("),
        r"""(?<![^\s"'=])\w++:([^\s"'`]+)@(?:tcp|unix)\(""",
        _is_password,
        behind=200,
    ),
    Detector(
        "password",  # Oracle
        ("jdbc:oracle:", "sqlplus "),
        r"""(?:jdbc:oracle:\w+:|sqlplus (?:-\w )?)\w{1,60}/([^\s"'`@;&|]{1,200})@""",
        _is_password,
    ),
    Detector(
        "password",  # a line of .pgpass
        (":5432:", ":5433:", ":6432:", ":*:"),
        r"""(?m):(?:\d+|\*):(?!\d+:)[\w*-]{1,63}:[\w*.@-]{1,63}:([^\s"'`]{4,500}+)(?=["'\r]|$)""",
        _is_password,
    ),
    Detector(
        "password",
        ("identified ",),
        rf"(?i:identified (?:with \w{{1,40}} )?by )(?=\\?[\"']|\S{{0,40}}\d){WORD}",
        lambda match: _is_password(match) and (match[0][0] == "I" or _is_credential(match)),
    ),
    Detector(
        "password",
        ("curl ",),
        rf"""curl {_ARGUMENTS}(?:-[A-Za-z]{{0,4}}u ?|--(?:proxy-)?user[ =])"""
        r"""(?:'[^\s:']{0,200}+:([^\s']++)'|"[^\s:"]{0,200}+:([^\s"]++)"|"""
        r"""[^\s:"']{0,200}+:([^\s"'`;&|<>()]++))""",
        _is_password,
    ),
    *(
        Detector(
            "password",
            programs,
            rf"{_PROGRAM}\w{{1,30}}+(?:-cli|-keygen)? {_ARGUMENTS}(?:{option})(?!-){WORD}",
            _is_password,
        )
        for programs, option in _PASSWORD_OPTIONS.items()
    ),
    Detector(
        "password", (" login ",), rf" login \S{{1,200}}+\s{{1,9}}password {WORD}", _is_credential
    ),
    Detector(
        "password",
        ("echo ",),
        r"""echo ["']?\w{1,32}:([^\s"'`]{4,200}+)["']? *\| *(?:sudo )?chpasswd""",
        _is_password,
    ),
    Detector(
        "password",
        ("convertto-securestring ",),
        rf"(?i:convertto-securestring (?:-string )?)(?!-){WORD}",
        _is_password,
    ),
    Detector(
        "password",  # a user and a password, as two arguments
        ("auth(", "auth=(", "login(", "credential(", "credentials(", "authentication("),
        r"""\w+=?\((?:"[^"\n]{1,80}"|'[^'\n]{1,80}'|\w{1,40}), *(?=["'])""" + WORD,
        _is_credential,
    ),
    Detector(
        "secret",  # a generated string among the arguments of a call that signs or connects
        ("jwt.", "hmac", "connect", "fernet(", "cipheriv(", "wallet(", "client("),
        r"""[\w.]{1,30}+\((?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[^"'\n;)]){0,120}?"""
        r"""(?:(?<=[(,])|(?<=, ))b?["']([\w+/=-]{16,}+)["']""",
        lambda match: is_secret(match[1], Hint.MAYBE, Place.NEARBY),
    ),
    Detector(
        "kubernetes-secret",
        ("--from-literal",),
        rf"--from-literal[= ](?:[\w.-]{{1,253}}+={WORD}|{_QUOTED_PAIR})",
        lambda match: _creates_secret(match) and _is_credential(match),
    ),
    Detector(
        "private-key",  # of a wallet
        ("accounts: [",),
        r"""accounts: \[\s{0,40}["'](0x[0-9a-fA-F]{64})""",
    ),
    Detector(
        "secret",
        ("echo ", "printf "),
        rf"""\w+ (?:-n |["']?%s(?:\\n)?["']? )?{WORD}"""
        rf"""(?= *+(?:\\\n *+)?\|[^\n|;&]{{0,120}}?{_SECRET_STORE})""",
        _is_stored_secret,
    ),
    Detector(
        "secret",
        ("secret set ", "secret put ", "secret create ", "-secret ", "-secret-value ", "-stdin "),
        rf"[\w-]+ {_ARGUMENTS}(?:<<< ?|-b |--(?:body|value|secret-string)[ =])"
        rf"(?![\"']?[{{\[]){WORD}",
        _is_stored_secret,
    ),
)
