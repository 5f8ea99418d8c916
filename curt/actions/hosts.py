"""The hosts in each form of address. Rows of the table of programs name these functions.

In an address, `UNKNOWN` stands for a part that is not known. A host that comes back as `UNKNOWN`
could be any. So could one that no resolver would take: an allow-list must not pass what we may
have misread.
"""

import re
from collections.abc import Callable
from itertools import product
from math import prod

from curt.actions.action import Action, Word
from curt.model.events import PLACEHOLDER

UNKNOWN = "\0"
Form = Callable[[str], list[str]]

_MOST_GLOBBED = 100
_SCHEME = r"(?:[A-Za-z\0][\w+.\0-]*+:(?=//)|(?i:https?|ftps?|wss?):(?!\d+(?:/|$)))"
_BARE_IPV6 = r"(?i)[\da-f]*+:[\da-f]*+:[\da-f:.]++(?:%\w+)?"
_BEFORE_A_PATH = r"(?:[^/:\[]*@)?(\[[^\]/]*\]|[^/:@]+):"


def hosts_in(word: Word, form: Form) -> list[str]:
    return form(re.sub(PLACEHOLDER, UNKNOWN, word.outline(UNKNOWN)))


def host_action(host: str, written: str) -> Action:
    return Action("host", ("host",), text=written, destination=None if host == UNKNOWN else host)


def normal_host(name: str) -> str:
    """The canonical form of a host name or IP address, or UNKNOWN if it is neither.

    The caller must already have removed any `user@` and `:port`.
    """
    if not name.isascii():
        from unicodedata import normalize

        name = normalize("NFKC", name).replace("\u3002", ".")
    name = name.lower().removesuffix(".")
    if ":" not in name:
        return name if re.fullmatch(r"[\w.-]{1,253}", name) else UNKNOWN
    from ipaddress import IPv6Address

    try:
        address = IPv6Address(name.strip("[]").partition("%")[0])
    except ValueError:
        return UNKNOWN
    return str(address.ipv4_mapped or address)


def login(text: str) -> list[str]:
    """`[user@]host[:port]`, or a URL."""
    if re.fullmatch(_BARE_IPV6, address := text.rpartition("@")[2]):
        return [normal_host(address)]
    return url(text) if re.match(r"\w+://", text) else _authority(text)


def logins(text: str) -> list[str]:
    """Several logins, separated by commas, as in ssh's `-J`."""
    if text == "none":
        return []
    return [host for part in text.split(",") for host in login(part)]


def url(text: str) -> list[str]:
    """A URL, whose scheme may be left out.

    Clients disagree on whether a backslash ends the host, so both readings count.
    """
    text = re.sub(r"[\t\r\n]", "", text).strip()
    if scheme := re.match(_SCHEME, text):
        if scheme[0].lower().endswith(("file:", "unix:")):
            return []
        text = text[scheme.end() :].lstrip("/\\")
    elif text.startswith(("./", "../", "file:")):
        return []
    readings = dict.fromkeys(re.split(end, text, maxsplit=1)[0] for end in ("[/?#]", r"[/?#\\]"))
    return [host for reading in readings for host in _authority(_unescaped(reading))]


def full_url(text: str) -> list[str]:
    """A URL with a scheme. A package may be named before it: `cart @ https://...`."""
    found = re.match(r"(?:[\w.\[\],-]+ ?@ ?)?([\w+\0]+://.*)", text)
    return url(found[1]) if found else []


def curl_url(text: str) -> list[str]:
    """A URL of curl's, in which `{a,b}` makes several."""
    if not re.match(rf"{_SCHEME}?/*+[^/?#{{]*+\{{", text):
        return url(text)
    pieces = re.split(r"\{([^{}]*)\}", text)  # every second one was in braces
    parts = [piece.split(",") if at % 2 else [piece] for at, piece in enumerate(pieces)]
    if len(parts) > _MOST_GLOBBED or prod(map(len, parts)) > _MOST_GLOBBED:
        return [UNKNOWN]
    return [host for choice in product(*parts) for host in url("".join(choice))]


def httpie_url(text: str) -> list[str]:
    """A URL of HTTPie's, in which `:3000/a` is on localhost and `://host` was pasted."""
    text = text.removeprefix("://")
    return url(f"localhost{text}" if re.match(":(?!:)", text) else text)


def httpie_proxy(text: str) -> list[str]:
    """`PROTOCOL:URL`."""
    return url(text.partition(":")[2] or text)


def location(text: str) -> list[str]:
    """A URL or `[user@]host:path`. Anything else is a local path."""
    if re.match(r"[\w+\0]+://", text):
        return url(text)
    remote = re.match(_BEFORE_A_PATH, text)
    is_local = re.match(r"[A-Za-z]:[/\\]|[.~]", text)
    if not remote or is_local:
        return []
    return [normal_host(remote[1].strip("[]").rpartition("@")[2])]


def server(text: str) -> list[str]:
    """A location, whose path may be left out."""
    return location(text) or login(text)


def repository(text: str) -> list[str]:
    """A git repository. A remote's name has no host, and `helper::address` may lead anywhere."""
    if re.match(r"\w+::", text):
        return [UNKNOWN]
    return location(text) or ([UNKNOWN] if text.startswith(UNKNOWN) else [])


def ssh_setting(text: str) -> list[str]:
    """The value of ssh's `-o`, if it says where to connect."""
    setting = re.match(r"(?is)\s*(hostname|proxyjump|proxycommand)[\s=]+(.+)", text)
    if not setting or setting[2] == "none":
        return []
    return [UNKNOWN] if setting[1].lower() == "proxycommand" else logins(setting[2])


def rerouted(text: str) -> list[str]:
    """curl's `HOST:PORT:ADDRESS,...` and `HOST:PORT:OTHER:PORT`."""
    route = re.match(r"(?:\[[^\]]*\]|[^:]*):[^:]*:(.*)", text)
    if not route:
        return [UNKNOWN] if UNKNOWN in text else []
    return logins(route[1])


def socat_address(text: str) -> list[str]:
    kinds = r"(?i)(?:(?:tcp|udp|sctp)[46]?|openssl|ssl)(?:-connect|-sendto)?:"
    if proxied := re.match(r"(?i)(?:proxy|socks4a?)(?:-connect)?:([^:]*):([^,]*)", text):
        return login(proxied[1]) + login(proxied[2])
    kind = re.match(kinds, text)
    return login(text[kind.end() :].partition(",")[0]) if kind else []


def socket_path(text: str) -> list[str]:
    """bash opens a connection for a redirection to `/dev/tcp/HOST/PORT`."""
    path = re.match(r"/dev/(?:tcp|udp)/([^/]+)", text)
    return login(path[1]) if path else []


def listed(text: str) -> list[str]:
    """A file of addresses, which may itself be fetched."""
    return [*full_url(text), UNKNOWN]


def _authority(text: str) -> list[str]:
    host = re.match(r"\[[^\]]*\]|[^:]+", text.rpartition("@")[2])
    return [normal_host(host[0])] if host else []


def _unescaped(authority: str) -> str:
    """Decode only the escapes of characters that a host can hold, so that `%40` starts no host."""
    return re.sub(r"(?i)%(2[de]|3\d|[46][1-9a-f]|[57][\da])", _character, authority)


def _character(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))
