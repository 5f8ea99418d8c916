"""One name for a git repository, however its remote is spelt."""

import re

# Hosts whose ssh address differs from the https one by more than the scheme.
_SSH_ADDRESSES = (
    (r"^(?:alt)?ssh\.(github\.com|gitlab\.com|bitbucket\.org)/", r"\1/"),
    (r"^ssh\.dev\.azure\.com/v3/([^/]+/[^/]+)/", r"dev.azure.com/\1/_git/"),
)


def repo_name(remote: str) -> str | None:
    """`host/path`, without scheme, credentials, port or `.git`. A local remote stays a path."""
    remote = re.sub(r"^\w+::", "", remote.strip())  # the name of a remote helper
    scheme, is_url, address = remote.partition("://")
    if scheme == "file" and is_url:
        return _without_ending(address)
    if not is_url and not re.match(r"[^/\\:]{2,}:", remote):
        return None if re.match(r"[\w-]+ ", remote) else _without_ending(remote)  # `ext::` command
    # Up to the last `@`, since people leave a password's own `@` and `/` unescaped.
    address = re.sub(r"(?s)^.*[^/]@", "", address if is_url else remote)
    port = r"(?::\d*)?" if is_url else ""
    parts = re.match(rf"(\[[^\]]*\]|[^/:?#]+){port}[:/]+([^?#]+)", address)
    if parts is None:
        return None
    name = f"{parts[1].lower()}/{parts[2]}"
    for pattern, https_form in _SSH_ADDRESSES:
        name = re.sub(pattern, https_form, name)
    return _without_ending(name)


def _without_ending(name: str) -> str | None:
    return name.rstrip("/").removesuffix(".git").rstrip("/") or None
