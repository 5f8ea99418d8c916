"""What the libraries of clouds, clusters and HTTP delete, as the command that would do the same."""

import re
from collections.abc import Callable

from curt.actions.operations import operation_words
from curt.actions.shell.languages.values import (
    Call,
    Foreign,
    Items,
    Record,
    Value,
    concatenated,
    is_plain,
    spread,
    text_of,
    unknown,
)

Words = list[Value]

_REMOVES = re.compile(r"(batch-|begin-)?(delete|terminate|deregister|purge)\b|schedule-.*-deletion")
_AWS_NAMES = {"s3": "s3api", "secrets-manager": "secretsmanager", "route-53": "route53"}


def service_command(result: Foreign) -> Words | None:
    """The command that equals the last call in a chain, if that deletes something."""
    for library, translate in _LIBRARIES.items():
        if re.match(library, result.name) and (steps := result.steps()):
            method, call = steps[-1]
            return translate(result, _dashed(method), call)
    return None


def _dashed(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_", "-", name).lower()


def _given(result: Foreign, *names: str) -> Value:
    """An option of any call in the chain."""
    return next(filter(None, (call.option(*names) for call in result.calls)), None)


def _named(result: Foreign, function: str) -> Value:
    """The first argument of a call in the chain, as `a` is in `s3.Bucket("a").delete()`."""
    calls = [call for name, call in result.steps() if re.fullmatch(function, name)]
    return calls[-1].get(0, "name", "service_name") if calls else None


def _option(option: str, value: Value) -> Words:
    return [] if value is None else [option, value]


def _url(scheme: str, bucket: Value, key: Value = "") -> Value:
    return spread(concatenated, f"{scheme}://", bucket, "/", key or "")


def _is_listed(key: Value) -> bool:
    """Whether a key was taken from a listing, so that it stands for many."""
    return (
        isinstance(key, Foreign) and re.search(r"(?i)list|paginat|Contents", key.name) is not None
    )


def _aws(result: Foreign, method: str, call: Call) -> Words | None:
    command = call.get(0)
    service = _named(result, "client|resource")
    if method == "send" and isinstance(command, Foreign) and command.steps():
        name, call = command.steps()[-1]
        method = _dashed(name.removesuffix("Command"))
    elif method.endswith("-command"):
        return None
    if not _REMOVES.match(method):
        return None
    if module := re.match(r"@aws-sdk\.client-([\w-]+)|aws-sdk\.(\w+)", result.name):
        service = module[1] or module[2].lower()
    target = _option("--endpoint-url", _given(result, "endpoint_url", "endpoint"))
    target += _option("--profile", _given(result, "profile_name", "profile"))
    bucket, key = call.option("Bucket") or _named(result, "Bucket|Object"), call.option("Key")
    if service == "s3" and (re.search(r"\.object(s|_versions)\b", result.name) or _is_listed(key)):
        return [
            "aws",
            "s3",
            "rm",
            _url("s3", bucket, _given(result, "Prefix")),
            "--recursive",
            *target,
        ]
    if service == "s3" and (method == "delete-object" or ".Object()" in result.name):
        return ["aws", "s3", "rm", _url("s3", bucket, key), *target]
    if "-" not in method:  # of a resource, as in `Table("a").delete()`
        kind, call = result.steps()[-2:][0]
        kind = kind.removeprefix("receive_")
        method = f"{method}-{_dashed(kind)}"
        target = [call.get(0), *target]
    fields = command.fields if isinstance(command, Record) else call.keywords
    fields = call.get(0).fields if isinstance(call.get(0), Record) else fields
    for name, value in fields.items():
        if isinstance(value, str):
            target += [f"--{_dashed(name)}", value]
    target += ["--dry-run"] if call.option("DryRun") is True else []
    return [
        "aws",
        _AWS_NAMES.get(service, service) if is_plain(service) else service,
        method,
        *target,
    ]


def _google(result: Foreign, method: str, call: Call) -> Words | None:
    if not _REMOVES.match(method) and method != "recursive-delete":
        return None
    service = re.split(r"[._(]", re.sub(r"^@?google.cloud\.", "", result.name))[0]
    if "firestore" in result.name.lower():
        document = call.get(0) if isinstance(call.get(0), Foreign) else result
        is_each = re.search(r"collection\(\)\.(stream|get|list)", document.name)
        words = ["firebase", "firestore:delete", _named(document, "collection")]
        return words if is_each or method == "recursive-delete" else None
    if service != "storage":
        return ["gcloud", service, "delete", call.get(0, "name", "instance", "dataset", "table")]
    bucket = _named(result, "bucket|get_bucket|list_blobs")
    if blob := _named(result, "blob|file|delete_blob"):
        return ["gcloud", "storage", "rm", _url("gs", bucket, blob)]
    return ["gcloud", "storage", "rm", "-r", _url("gs", bucket, _given(result, "prefix"))]


def _azure(result: Foreign, method: str, call: Call) -> Words | None:
    if not _REMOVES.match(method) or re.search("message|entity|item", method):
        return None
    if method == "delete-blob" and not _is_listed(call.get(0)):
        return None
    kind = _dashed(result.name.split(".")[-2]) if method.endswith("delete") else method[7:]
    return ["az", kind.strip("()"), "delete", "--name", call.get(0)]


def _kubernetes(result: Foreign, method: str, call: Call) -> Words | None:
    found = re.fullmatch(r"delete-(collection-)?(?:namespaced-)?(.+)", method)
    if not found:
        return None
    name = "--all" if found[1] else call.option("name") or call.get(0)
    namespace = call.option("namespace") or call.get(0 if found[1] else 1)
    words = ["kubectl", "delete", found[2].replace("-", ""), name, *_option("-n", namespace)]
    return words + (["--dry-run=server"] if call.option("dry_run", "dryRun") else [])


def _docker(result: Foreign, method: str, call: Call) -> Words | None:
    is_volume = "volume" in result.name.lower()
    if is_volume and method.startswith("prune"):
        return ["docker", "volume", "prune"]
    if is_volume and method == "remove":
        return ["docker", "volume", "rm", _named(result, "get|getVolume")]
    if method == "remove" and call.option("v") is True:
        return ["docker", "rm", "-v", _named(result, "get|getContainer")]
    return None


def _http(result: Foreign, method: str, call: Call) -> Words | None:
    url, verb = call.get(0, "url"), call.option("method") or method
    if method == "request" and len(call.arguments) > 1 and is_plain(url) and url.isalpha():
        verb, url = call.arguments[:2]
    elif isinstance(url, Record):
        url = call.option("url")
    if text_of(verb).upper() not in ("DELETE", "DEL"):
        return None
    if base := _given(result, "base_url", "baseURL", "prefixUrl"):
        url = spread(concatenated, base, "" if text_of(url).startswith("/") else "/", url)
    return ["curl", "-X", "DELETE", url]


def _elasticsearch(result: Foreign, method: str, call: Call) -> Words | None:
    if not result.name.endswith(".indices.delete()"):
        return None
    server = result.calls[0].option("node") or result.calls[0].get(0, "hosts")
    return ["curl", "-X", "DELETE", spread(concatenated, server, "/", call.option("index"))]


def _platform(result: Foreign, method: str, call: Call) -> Words | None:
    """An operation of a hosted service, which the catalogue judges by its name."""
    names = [name for name in re.findall(r"[A-Za-z_]+", result.name) if name != "item"]
    service, owner = names[0], names[-2:][0].removeprefix("get_")
    if not _REMOVES.match(method):
        return None
    return [*operation_words(method, service, kind=owner)] or None


def _git(result: Foreign, method: str, call: Call) -> Words | None:
    """GitPython's `repo.git.reset("--hard")`, or simple-git's `git.reset(["--hard"])`."""
    words = [
        item
        for given in call.arguments
        for item in (given.values if isinstance(given, Items) else [given])
    ]
    words += [f"--{_dashed(name)}" for name, value in call.keywords.items() if value is True]
    if method in ("push", "reset", "clean", "checkout", "restore", "stash", "branch"):
        return ["git", method, *words]
    return ["git", *words] if method == "raw" else None


def _ssh(result: Foreign, method: str, call: Call) -> Words | None:
    if method in ("exec-command", "run", "sudo") and isinstance(call.get(0), str):
        return ["ssh", _named(result, "Connection") or unknown("host"), call.get(0)]
    return None


_LIBRARIES: dict[str, Callable[[Foreign, str, Call], Words | None]] = {
    r"(aio)?boto3\.|@?aws-sdk\.": _aws,
    r"@?google.cloud\.|firebase.admin\.": _google,
    r"@?azure\.": _azure,
    r"@?kubernetes\.": _kubernetes,
    r"docker(ode)?\b": _docker,
    r"(requests|httpx|aiohttp|urllib3?|axios|got|ky|superagent|undici|(node-)?fetch)\b": _http,
    r"elasticsearch\.|@elastic\.|opensearchpy\.": _elasticsearch,
    r"@?(github|gitlab|octokit|stripe|pinecone"
    r"|qdrant|weaviate|cloudflare|digitalocean|hcloud|huggingface_hub)": _platform,
    r"git\.Repo\(\)\.git\.|simple-git\b": _git,
    r"(paramiko|fabric)\.": _ssh,
}
