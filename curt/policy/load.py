"""From a file or a built-in name to a policy that curt can enforce.

`--rules` can also name a client's own rules or a `hook:` command. `curt.permissions` loads those.
This module only recognises them, by the agents' profiles, and refuses to enforce them.
"""

import codecs
import copyreg
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from curt.errors import CurtError, PolicyError, about_lookalikes, did_you_mean
from curt.model.events import PolicySource
from curt.model.profiles import PROFILES
from curt.policy.file import HOOK, is_built_in
from curt.policy.nets.engine import NetFile
from curt.policy.nets.net import Net
from curt.policy.policy import Policy
from curt.support.codec import decode_text
from curt.support.limits import INCLUDE_DEPTH, POLICY_BYTES, too_large

if TYPE_CHECKING:
    from curt.policy.pr.syntax import Include
    from curt.policy.revision import Revision

CATALOG = "catalog"
_LEFT_OUT = "# built in"  # stored in place of the catalogue's text
_KINDS = ("pr", "rules", "json", "toml", "py")
_TYPESCRIPT_HINT = (
    "pass what it lists: `--rules team.rules` for loadRules(), `--rules safe-coding` for the"
    " default net, `--rules nets.py` with curt.Net for defineSkillNet(), and `--mode` for its"
    " mode. docs/reference/petriflow.md has an example"
)
_BUILT_IN_FOLDER = os.path.join(os.path.dirname(__file__), "builtin")

# The agents whose rules curt can replay, by the kind of source that holds them.
AGENT_OF_KIND = {profile.rules.kind: name for name, profile in PROFILES.items() if profile.rules}
CLIENTS = tuple(AGENT_OF_KIND.values())  # each stands for that client's files in `--rules`

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def load_built_in(name: str) -> Policy:
    return compile_enforceable((read_source(name),))


def load_policy_at(root: str, names: Sequence[str], scopes: Sequence[str] = ()) -> Policy:
    """Load a policy to enforce. Relative paths start at `root`. `scopes` narrow `guardrails`."""
    sources = [read_source(name, root) for name in names]
    folders = tuple(scope.removesuffix("/**") for scope in scopes)
    for folder in folders:
        if not folder or "*" in folder:
            raise CurtError(
                f"a scope is a folder or a file, not a glob: `{folder}`", "name the folder"
            )
    sources = [
        replace(source, scopes=folders) if source.name == "guardrails" else source
        for source in sources
    ]
    if any(source.kind == "py" for source in sources):
        # Python code can keep state, so it bypasses the cache and starts afresh each time.
        return compile_enforceable.__wrapped__(tuple(sources))
    return compile_enforceable(tuple(sources))


@lru_cache(maxsize=8)
def compile_enforceable(sources: tuple[PolicySource, ...]) -> Policy:
    """Compile sources to a policy that curt can enforce. A client's own rules are refused."""
    return Policy([compile_source(source) for source in sources])


# A worker process is sent a policy's text, and compiles it once.
copyreg.pickle(Policy, lambda policy: (compile_enforceable, (tuple(policy.sources),)))


def policy_files(root: str, names: Sequence[str]) -> list[str]:
    """The path of the file behind each policy name."""
    return [_path_of(name, root) for name in names]


def _path_of(name: str, root: str) -> str:
    if name.startswith(f"{CATALOG}/") and is_built_in(name):
        return os.path.join(_BUILT_IN_FOLDER, f"{name}.pr")
    return built_in_policies().get(name) or os.path.join(root, os.path.expanduser(name))


@cache
def built_in_policies() -> dict[str, str]:
    """The file of each built-in policy, by name."""
    return {
        name.partition(".")[0]: os.path.join(_BUILT_IN_FOLDER, name)
        for name in sorted(os.listdir(_BUILT_IN_FOLDER))
        if "." in name
    }


def _comes_with_curt(path: str) -> bool:
    return path.startswith(_BUILT_IN_FOLDER + os.sep)


# A resident worker loads its policy for each call, but quits if one of curt's own files changes.
_real_built_in_path = cache(os.path.realpath)


@cache
def _read_built_in(name: str) -> PolicySource:
    return _read_anew(name, _Disk(""))


class _Disk:
    """Policy files as they are now. A `Revision` has the same methods."""

    def __init__(self, root: str) -> None:
        self._root = root

    def beside(self, name: str, target: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(name), target))

    def path_of(self, name: str) -> str:
        return _path_of(name, self._root)

    def real_path(self, name: str) -> str:
        path = self.path_of(name)
        return _real_built_in_path(path) if _comes_with_curt(path) else os.path.realpath(path)

    def read(self, name: str) -> bytes:
        with open(self.path_of(name), "rb") as file:
            return file.read(POLICY_BYTES + 1)


def read_source_or_revision(name: str | os.PathLike[str]) -> PolicySource:
    """Like `read_source`, but the name may also be git's `REV:PATH`.

    The hook never uses this: it enforces only files on disk.
    """
    if not isinstance(name, str) or ":" not in name:
        return read_source(name)
    from curt.policy.revision import Revision

    if os.path.lexists(os.path.expanduser(name)):
        # A pull request could add such a file, to stand in for the policy that it is held to.
        if Revision.is_named_in(name):
            message = "this is both a file's name and a file at a revision"
            raise PolicyError(message, f"remove the file, or write `./{name}` for it", path=name)
        return read_source(name)
    try:
        revision, from_top = Revision.named_in(name)
        source = _read_file(from_top, revision)
    except PolicyError as error:
        error.path = name
        raise
    return _with_includes(source, revision, including=(), seen=set())


def read_source(name: str | os.PathLike[str], root: str = "") -> PolicySource:
    """The text of a policy and of all that it includes. A relative name starts at `root`."""
    if hook := hook_named(name):
        raise _refusal_of_hook(hook.name)
    if names_a_client(name):
        raise _refusal_of_client_rules(os.fspath(name))
    return with_includes_read(_read_file(os.fspath(name), _Disk(root)), root)


def with_includes_read(source: PolicySource, root: str = "") -> PolicySource:
    """The source, with the files that it includes read from disk."""
    return _with_includes(source, _Disk(root), including=(), seen=set())


def for_storage(source: PolicySource) -> PolicySource:
    """The source without the catalogue's text, which is long and comes with curt."""
    if source.name == CATALOG and source.text:
        return PolicySource(CATALOG, source.kind, _LEFT_OUT)
    return replace(source, includes=tuple(map(for_storage, source.includes)))


def from_storage(source: PolicySource) -> PolicySource:
    """Undo `for_storage`, with the catalogue of this version of curt."""
    if (source.name, source.text) == (CATALOG, _LEFT_OUT):
        return read_source(CATALOG)
    return replace(source, includes=tuple(map(from_storage, source.includes)))


def _with_includes(
    source: PolicySource, files: "_Disk | Revision", including: tuple[str, ...], seen: set[str]
) -> PolicySource:
    """Read a source's includes, at any depth.

    `including` is the chain of files that led here. A file already in `seen` is included as empty.
    """
    if source.kind != "pr":
        return source
    from curt.policy.pr.parse import includes_in

    including = (*including, files.real_path(source.name))
    includes = []
    for statement in includes_in(source):
        line, name = statement.line, _included_name(statement, source, files)
        origin = files if statement.is_file else _Disk("")  # a built-in policy has no revisions
        with _blamed_on(statement, name):
            path = origin.real_path(name)
        if path in including:
            raise line.error(statement.target, f"`{name}` includes this file, so this is a circle")
        if len(including) > INCLUDE_DEPTH:
            message = f"includes nest deeper than the limit of {INCLUDE_DEPTH}"
            raise line.error(statement.target, message)
        if path in seen:
            includes.append(PolicySource(name, "pr", ""))
            continue
        seen.add(path)
        with _blamed_on(statement, name):
            file = _read_file(name, origin)
        if file.kind != "pr":
            hint = "give it to curt with another --rules"
            raise line.error(statement.target, "only a .pr policy can be included", hint)
        includes.append(_with_includes(file, origin, including, seen))
    return replace(source, includes=tuple(includes))


@contextmanager
def _blamed_on(statement: "Include", name: str) -> Iterator[None]:
    """Report an error in reading the file `name` at the line that includes it."""
    try:
        yield
    except PolicyError as error:
        message = f"{name}: {error.message}"
        raise statement.line.error(statement.target, message, error.hint) from None


def _included_name(statement: "Include", source: PolicySource, files: "_Disk | Revision") -> str:
    target = statement.target.text
    if statement.is_file == is_built_in(os.path.basename(target)):
        hint = 'write `include "FILE.pr"` with quotes, and `include NAME` for a built-in without'
        raise statement.line.error(statement.target, f"cannot include `{target}` like this", hint)
    return files.beside(source.name, os.path.expanduser(target)) if statement.is_file else target


def _read_file(name: str, files: "_Disk | Revision") -> PolicySource:
    is_ours = is_built_in(name) and _comes_with_curt(files.path_of(name))
    return _read_built_in(name) if is_ours else _read_anew(name, files)


def _read_anew(name: str, files: "_Disk | Revision") -> PolicySource:
    built_in = built_in_policies()
    path = files.path_of(name)
    if name.endswith((".ts", ".js", ".mjs", ".cjs", ".mts")):
        raise PolicyError(
            "curt cannot load PetriFlow's TypeScript config", _TYPESCRIPT_HINT, path=name
        )
    try:
        data = files.read(name)
        if len(data) > POLICY_BYTES:
            raise PolicyError(too_large("it", POLICY_BYTES).message, path=name)
        text = decode_text(data)
    except FileNotFoundError:
        nearby = [f"{name}.{kind}" for kind in _KINDS if os.path.exists(f"{path}.{kind}")]
        hint = (
            did_you_mean(name, [*nearby, *built_in, *CLIENTS])
            or f"the built-in policies are {', '.join(built_in)}"
        )
        is_file_name = bool(os.path.splitext(name)[1])
        raise PolicyError("no such policy", None if is_file_name else hint, path=name) from None
    except OSError as error:
        raise PolicyError(f"cannot be read: {error.strerror}", path=name) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PolicyError("this is not UTF-8", "save it as UTF-8", path=name, line=line) from None
    if "\0" in text:
        raise PolicyError("this is not UTF-8", about_lookalikes(text), path=name)
    kind = os.path.splitext(path)[1][1:].lower()
    if kind not in _KINDS:
        endings = ", ".join(f".{kind}" for kind in _KINDS)
        raise PolicyError("not a kind of policy", f"a policy's name ends in {endings}", path=name)
    source = PolicySource(name, kind, text)
    return replace(source, kind=_client_kind(source, path, data) or kind)


def compile_source(source: PolicySource) -> NetFile:
    if source.kind in AGENT_OF_KIND:
        raise _refusal_of_client_rules(source.name)
    # A hook process loads only the front end that its policy needs.
    if source.kind == "pr":
        from curt.policy.pr.file import PrRules

        return PrRules(source, _catalog_names)
    if source.kind == "rules":
        from curt.policy.petriflow.parse import compile_rules

        return compile_rules(source)
    from curt.policy.nets.netfile import compile_nets

    return compile_nets(source)


@cache
def _catalog_names() -> set[str]:
    return compile_source(read_source(CATALOG)).mapped_names()


def compile_net(net: Net) -> NetFile:
    from curt.policy.nets.netfile import HandWrittenNets

    text = msgspec.json.encode(net, enc_hook=lambda function: function.__qualname__).decode()
    return HandWrittenNets(PolicySource(net.name, "json", text), [net])


def names_a_client(name: str | os.PathLike[str]) -> bool:
    return name in CLIENTS


def hook_named(name: str | os.PathLike[str]) -> PolicySource | None:
    """The source for a name of the form `hook:COMMAND`, or None. A `Path` always names a file."""
    if not isinstance(name, str) or not name.startswith(f"{HOOK}:"):
        return None
    if not (command := name.partition(":")[2].strip()):
        raise PolicyError("it names no command", "write `hook:./guard.sh`", path=name)
    return PolicySource(f"{HOOK}:{command}", HOOK, command)


def _client_kind(source: PolicySource, path: str, data: bytes) -> str | None:
    """The source's kind, if it holds a client's rules. `data` is the file as it is saved."""
    folders = os.path.abspath(path).split(os.sep)[-3:-1]
    for profile in PROFILES.values():
        rules = profile.rules
        if not rules or rules.suffix != source.kind:
            continue
        if rules.unless and re.search(rules.unless, source.text):
            continue
        if folders == [profile.folder, rules.folder] or re.search(rules.sign, source.text):
            if not rules.takes_byte_order_mark and data.startswith(_BYTE_ORDER_MARKS):
                trouble = "does not start with a rules file that has a byte-order mark"
                hint = "save it as UTF-8 without one"
                raise PolicyError(f"{profile.title} {trouble}", hint, path=source.name, line=1)
            return rules.kind
    return None


def _refusal_of_hook(name: str) -> PolicyError:
    hint = "give it to `curt replay --rules`, or add it to the client's own hooks"
    return PolicyError("only replay runs a hook", hint, path=name)


def _refusal_of_client_rules(name: str) -> PolicyError:
    message = "the client enforces these rules itself, so curt only replays them"
    hint = "give them to `curt replay --rules`, and give curt a .pr policy to enforce"
    return PolicyError(message, hint, path=name)
