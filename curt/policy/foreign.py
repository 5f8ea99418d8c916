"""What `--rules` can name that is not curt's to enforce: a client's own rules, and a `hook:`.

`curt.permissions` loads those. This package only tells them from a policy, by the profiles.
"""

import codecs
import os
import re

from curt.errors import PolicyError
from curt.model.events import PolicySource
from curt.model.profiles import PROFILES
from curt.policy.file import HOOK

# The agents whose rules curt can replay, by the kind of source that holds them.
AGENT_OF_KIND = {profile.rules.kind: name for name, profile in PROFILES.items() if profile.rules}
CLIENTS = tuple(AGENT_OF_KIND.values())  # each stands for that client's files in `--rules`

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def names_a_client(name: str | os.PathLike[str]) -> bool:
    return name in CLIENTS


def hook_named(name: str | os.PathLike[str]) -> PolicySource | None:
    """The source for `hook:COMMAND`. A `Path` is always a file."""
    if not isinstance(name, str) or not name.startswith(f"{HOOK}:"):
        return None
    if not (command := name.partition(":")[2].strip()):
        raise PolicyError("it names no command", "write `hook:./guard.sh`", path=name)
    return PolicySource(f"{HOOK}:{command}", HOOK, command)


def client_kind(source: PolicySource, path: str, data: bytes) -> str | None:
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


def refusal_of_hook(name: str) -> PolicyError:
    hint = "give it to `curt replay --rules`, or add it to the client's own hooks"
    return PolicyError("only replay runs a hook", hint, path=name)


def refusal_of_client_rules(name: str) -> PolicyError:
    message = "the client enforces these rules itself, so curt only replays them"
    hint = "give them to `curt replay --rules`, and give curt a .pr policy to enforce"
    return PolicyError(message, hint, path=name)
