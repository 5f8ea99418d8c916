"""Redact the bytes of a whole file, and leave every byte outside a secret as it is."""

import codecs
import os
import re
from contextlib import suppress
from typing import NamedTuple

from curt.model.events import PLACEHOLDER, PLACEHOLDER_PREFIX
from curt.redaction import archives
from curt.redaction.names import hint_of
from curt.redaction.redactor import Redactor
from curt.redaction.values import looks_random

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16le",
    codecs.BOM_UTF16_BE: "utf-16be",
}

# In these files, any value that looks random is a secret, whatever its name.
_FILE_OF_SECRETS = (
    r"(?i)/(?:\.env(?!.*\.(?:example|sample|template|dist|defaults)$)(?:[._-][^/]*)?|[^/]+\.env"
    r"|\.envrc|\.dev\.vars|\.npmrc|\.pypirc|[._]netrc|\.git-credentials|\.htpasswd"
    r"|\.?(?:secrets?|credentials)(?:\.(?:json|ya?ml|toml|ini|txt|properties|tfvars))?"
    r"|[^/]+\.(?:key|secret|token))$"
)
# A file here may hold a secret and nothing else, under any name.
_FOLDER_OF_SECRETS = r"/\.?secrets/[^/]+$"
_WORD = r"[\w+/~!@#$%^*.-]{12,}=*"

# These hold credentials. If one is not text, there is no telling which bytes are secret.
_CREDENTIAL_FILE = (
    r"(?i)(?:\.(?:p12|pfx|p8|pk8|pkcs8|pkcs12|jks|jceks|bks|keystore|keyring|keychain(?:-db)?"
    r"|kdbx?|keyx|keyfile|keytab|kwl|psafe3|pvk|snk|key|secret|token|binarycookies)"
    r"|/(?:cookies(?:\.sqlite)?|login data|web data|key[34]\.db|secring\.gpg|wallet\.dat"
    r"|(?:credentials|access_tokens)\.db|krb5cc_\w+|\.mylogin\.cnf|\.xauthority|\.(?:ssh|gnupg)/.+)"
    r"(?:-wal|-journal)?)(?:\.(?:bak|old|orig))?$"
)
# How they begin, under any name: Java's keystores, KeePass, a keychain, git-crypt's key, and
# a private key or PKCS #12 in DER.
_CREDENTIAL_START = (
    rb"(?s)\xfe\xed\xfe\xed|\xce\xce\xce\xce|\x03\xd9\xa2\x9a|kych\0|\0GITCRYPTKEY"
    rb"|\x30(?:[\x20-\x80]|\x81.|\x82..)\x02\x01[\x00\x01\x03][\x02\x04\x30]"
)


class _Text(NamedTuple):
    """A file's text, and what it takes to get the same bytes again."""

    mark: bytes
    text: str
    encoding: str


def redacted(data: bytes, redactor: Redactor, path: str = "") -> bytes | None:
    """The bytes with placeholders for secrets. None for a binary file that may hold any."""
    if archives.is_archive(data):  # even if it is named `.key`, as a Keynote presentation is
        return data if _is_clean_archive(data, redactor, path) else None
    mark, text, encoding = _decoded(data)
    is_binary = "\0" in text
    if (is_binary or encoding == "latin-1") and _is_credential_file(data, path):
        return None
    if is_binary:  # a placeholder would ruin it
        readable = _readable_parts(data)
        return data if redactor.text(readable) == readable else None
    clean = redactor.text(text, _label(text, path))
    if re.search(_FILE_OF_SECRETS, f"/{path}"):
        clean = re.sub(_WORD, lambda word: _hidden_if_random(word[0], redactor), clean)
    return data if clean == text else mark + clean.encode(encoding)


def refilled(data: bytes, source: bytes, redactor: Redactor, path: str = "") -> bytes:
    """Redacted bytes, with each secret put back that another version of the file still holds."""
    known = _decoded(source).text
    label = _label(known, path)
    secrets = redactor.secrets(known, label)
    if re.search(_FILE_OF_SECRETS, f"/{path}"):
        words = re.findall(_WORD, redactor.text(known, label))
        secrets |= {redactor.hidden(word): word for word in words}
    mark, text, encoding = _decoded(data)
    text = re.sub(PLACEHOLDER, lambda found: secrets.get(found[0], found[0]), text)
    with suppress(UnicodeEncodeError):
        return mark + text.encode(encoding)
    return data


def placeholder_lines(data: bytes) -> tuple[int, ...]:
    """The numbers, from 1, of the lines that hold a placeholder."""
    lines = enumerate(_decoded(data).text.split("\n"), 1)
    return tuple(
        n for n, line in lines if PLACEHOLDER_PREFIX in line and re.search(PLACEHOLDER, line)
    )


def _decoded(data: bytes) -> _Text:
    """Latin-1 stands for every other encoding, since it gives any bytes back unchanged."""
    mark = next(filter(data.startswith, _MARKS), b"")
    encoding = _MARKS.get(mark, "utf-8")
    with suppress(UnicodeDecodeError):
        return _Text(mark, data[len(mark) :].decode(encoding), encoding)
    return _Text(b"", data.decode("latin-1"), "latin-1")


def _is_credential_file(data: bytes, path: str) -> bool:
    return bool(re.search(_CREDENTIAL_FILE, f"/{path}") or re.match(_CREDENTIAL_START, data))


def _is_clean_archive(data: bytes, redactor: Redactor, path: str) -> bool:
    with suppress(archives.UnopenedError):
        files = archives.files_in(data, path)
        return all(redacted(inner, redactor, name) == inner for name, inner in files)
    return False


def _readable_parts(data: bytes) -> str:
    """The runs of ASCII in a binary file, with those in UTF-16 that has no byte order mark."""
    runs = re.findall(rb"[\t\n\r -~]{6,}", data) + re.findall(rb"(?:[\t\n\r -~]\0){6,}[ -~]?", data)
    return b"\n".join(runs).replace(b"\0", b"").decode()


def _label(text: str, path: str) -> str:
    """For a file that is one word, such as `db_password.txt`, the name that says what it is."""
    if not re.fullmatch(r"\S++\s*", text):
        return ""
    if re.search(_FOLDER_OF_SECRETS, f"/{path}"):
        return "password"
    name = os.path.basename(path).removesuffix(".txt")
    return name if hint_of(name) else ""


def _hidden_if_random(word: str, redactor: Redactor) -> str:
    return redactor.hidden(word) if looks_random(word) else word
