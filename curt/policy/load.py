"""From a file or a built-in name to a policy."""

import copyreg
import os
from collections.abc import Sequence
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from curt.errors import CurtError, PolicyError, about_lookalikes, did_you_mean
from curt.model.events import PolicySource
from curt.policy.nets.engine import NetFile
from curt.policy.nets.net import Net
from curt.policy.nets.scripted import nets_in
from curt.policy.policy import Policy
from curt.support.codec import decode_text
from curt.support.limits import POLICY_BYTES, too_large

_KINDS = ("pr", "rules", "json", "toml", "py")
_INSTEAD = (
    "pass what it lists: `--rules team.rules` for loadRules(), `--rules safe-coding` for the"
    " default net, `--rules nets.py` with curt.Net for defineSkillNet(), and `--mode` for its"
    " mode. docs/petriflow.md has an example"
)
_BUILT_IN_FOLDER = os.path.join(os.path.dirname(__file__), "builtin")


def load_policy(*sources: str | os.PathLike[str] | Net) -> Policy:
    """Load policy files, built-in policies and `Net`s. A call must satisfy all of them."""
    return Policy(
        [
            _from_net(source) if isinstance(source, Net) else compile_source(read_source(source))
            for source in sources
        ]
    )


def load_policy_at(root: str, names: Sequence[str], scopes: Sequence[str] = ()) -> Policy:
    """As the hook does it: a relative path starts at the root, and `scopes` narrow `guardrails`."""
    sources = [read_source(name, root) for name in names]
    folders = tuple(scope.removesuffix("/**") for scope in scopes)
    for folder in folders:
        if not folder or "*" in folder:
            raise CurtError(
                f"a scope is a folder or a file, not a glob: `{folder}`", "name the folder"
            )
    sources = [
        replace(each, scopes=folders) if each.name == "guardrails" else each for each in sources
    ]
    has_code = any(source.kind == "py" for source in sources)  # it must start afresh each time
    return (compile_sources.__wrapped__ if has_code else compile_sources)(tuple(sources))


@lru_cache(maxsize=8)
def compile_sources(sources: tuple[PolicySource, ...]) -> Policy:
    return Policy([compile_source(source) for source in sources])


# A worker process is sent a policy's text, and compiles it once.
copyreg.pickle(Policy, lambda policy: (compile_sources, (tuple(policy.sources),)))


def policy_files(root: str, names: Sequence[str]) -> list[str]:
    built_in = built_in_policies()
    return [built_in.get(name) or os.path.join(root, os.path.expanduser(name)) for name in names]


def built_in_policies() -> dict[str, str]:
    """The file of each built-in policy, by name."""
    return {
        name.partition(".")[0]: os.path.join(_BUILT_IN_FOLDER, name)
        for name in sorted(os.listdir(_BUILT_IN_FOLDER))
    }


def read_source(name: str | os.PathLike[str], root: str = "") -> PolicySource:
    name = os.fspath(name)
    built_in = built_in_policies()
    [path] = policy_files(root, [name])
    if name.endswith((".ts", ".js", ".mjs", ".cjs", ".mts")):
        raise PolicyError("curt cannot load PetriFlow's TypeScript config", _INSTEAD, path=name)
    try:
        with open(path, "rb") as file:
            data = file.read(POLICY_BYTES + 1)
        if len(data) > POLICY_BYTES:
            raise PolicyError(too_large("it", POLICY_BYTES).message, path=name)
        text = decode_text(data)
    except FileNotFoundError:
        nearby = [f"{name}.{kind}" for kind in _KINDS if os.path.exists(f"{path}.{kind}")]
        hint = (
            did_you_mean(name, [*nearby, *built_in])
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
    return PolicySource(name, kind, text)


def compile_source(source: PolicySource) -> NetFile:
    # A hook process loads only the front end that its policy needs.
    if source.kind == "pr":
        from curt.policy.pr.file import PrRules

        return PrRules(source)
    if source.kind == "rules":
        from curt.policy.petriflow.parse import compile_rules

        return compile_rules(source)
    from curt.policy.nets.netfile import HandWrittenNets, compile_nets

    if source.kind == "py":
        return HandWrittenNets(source, nets_in(source))
    return compile_nets(source)


def _from_net(net: Net) -> NetFile:
    from curt.policy.nets.netfile import HandWrittenNets

    text = msgspec.json.encode(net, enc_hook=lambda function: function.__qualname__).decode()
    return HandWrittenNets(PolicySource(net.name, "json", text), [net])
