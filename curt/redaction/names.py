"""What the name of a setting, a variable, a header or an option says about its value."""

import re
from enum import Enum
from functools import lru_cache


class Hint(Enum):
    """What a name suggests about its value."""

    PASSWORD = "a person may have chosen it, so it can look like anything"
    SECRET = "a key or a token, unless it reads as a name or a word"
    MAYBE = "a secret only if it looks generated"
    KEY = "as MAYBE, but `key` alone is as often given an id"
    PARAMETER = "as MAYBE, but only as `name=value`, in a URL or a cookie"


_LONGEST_NAME = 180

# Every name that has a hint holds one of these.
NEEDLES = (
    *("pass", "pw", "pin", "phrase", "psk", "mnemonic", "secret", "token", "key", "cred", "auth"),
    *("_pat", "-pat", "salt", "pepper", "hmac", "jwt", "bearer", "cookie", "community", "appid="),
    *("sig=", "signature=", "sid=", "code=", "sess=", "session=", "sessionid=", "session_id="),
)

# Matched against a name's words, joined by `_`. The first row that is found decides.
_HINTS = (
    (Hint.PASSWORD, r"pass_?(?:word|wd|phrase|code)|(?:require|store|key|db|root|admin|ssh)pass"),
    (Hint.PASSWORD, r"(?<=_)(?:pass|pwd?)|bindpw|rootpw|masterauth|\bpwd|(?<![a-z])(?:psk|pin)"),
    (Hint.PASSWORD, r"mnemonic|(?:seed|recovery)_?phrase"),
    (Hint.SECRET, r"secret(?:_access)?(?:_?key)?|token|credentials?|(?<![a-z])(?:pat|creds?)"),
    (
        Hint.SECRET,
        r"(?:api|access|private|priv|account|auth|signing|encryption|master|licen[sc]e|app|client"
        r"|subscription|shared|service|admin|hmac|jwt|aes)_?key",
    ),
    (Hint.PARAMETER, r"(?<![a-z])(?:sig|signature|sid|code|appid)|session(?:_?id)?|sess(?:id)?"),
    (Hint.KEY, r"^keys?$"),
    (Hint.MAYBE, r"keys?|secrets|tokens|auth|pass|pw|salt|pepper|hmac|jwt|bearer|cookie|community"),
)
# Before the word that gave the hint, these make it another thing: `public_key`, `next_page_token`.
_OTHER_THING = (
    r"(?:\b|_)(?:public(?:_key)?|pub|recv|socket|publishable|site|host|cache|sort|partition|row|foreign|object|s3|"
    r"idempotency|dedupe?|routing|translation|gpg|page|next|continuation|cursor|sync|cancellation|"
    r"eos|bos|pad|unk|render|first|second|compiler|gpio|led|ask|by|commit|status|error)_?$"
)
# After it, these make the value a fact about the secret: `token_url`, `password_min_length`.
_ABOUT = (
    r"_(?:ids?|names?|file|filename|path|dir|url|uri|endpoint|address|type|kind|len|length|size|"
    r"count|limit|ttl|timeout|expir\w+|at|field|label|prefix|policy|regex|pattern|arn|ref|alias|"
    r"version|alg|algorithm|method|mode|format|fingerprint|thumbprint|digest|checksum|sha\d*|hash|"
    r"env|var|prompt|placeholder|hint|error|message|user|username|provider|class|chars)(?:\b|_)"
)
# And these change nothing: `SECRET_KEY_BASE`, `password2`.
_NEUTRAL = (
    r"(?:_(?:value|string|data|base|b|hex|plain|text|raw|confirm\w*|prod|production|dev|test|live|"
    r"staging|old|new|\d+))*"
)


@lru_cache(maxsize=4096)
def hint_of(name: str) -> Hint | None:
    """What a name suggests about its value, or None if it suggests no secret."""
    if len(name) > _LONGEST_NAME:
        return None
    if not any(needle.rstrip("=") in name.lower() for needle in NEEDLES):
        return None
    words = "_".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)).lower()
    words = words.replace("s_3", "s3")
    for hint, pattern in _HINTS:
        if found := re.search(rf"(?:{pattern})(?![a-z])", words):
            before, after = words[: found.start()], words[found.end() :]
            if re.search(_OTHER_THING, before) or re.search(_ABOUT, after):
                return None
            if re.fullmatch(_NEUTRAL, after):
                return hint
            return None if hint is Hint.PARAMETER else Hint.MAYBE
    return None


def kind_of(name: str) -> str:
    return "password" if hint_of(name) is Hint.PASSWORD else "secret"
