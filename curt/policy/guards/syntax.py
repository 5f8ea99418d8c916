"""The ast guard: what the code that a call adds would do."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from curt.actions.action import Action
from curt.actions.request import Request
from curt.model.calls import Edit
from curt.model.events import Decision
from curt.policy.engine import SOME_OTHER_FILE, Tags
from curt.policy.guards.base import ActionGuard, Setting, words
from curt.policy.verdict import Objection
from curt.support.codec import list_of, object_of, parse_json

if TYPE_CHECKING:
    from curt.support.uses import Use

_GRAMMARS = {
    **dict.fromkeys(("py", "pyi", "pyw", "ipynb"), "python"),
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
    **dict.fromkeys(("js", "mjs", "cjs", "jsx", "tsx"), "tsx"),  # a .js file may hold JSX
}

# A name that starts with `py:` or `js:` is looked for in that language only. Bare functions
# such as `rmtree` are for edits, whose imports are out of sight.
_IMPORTS = "py:subprocess py:pexpect child_process js:execa js:shelljs js:cross-spawn js:zx"
_PROCESS = """
    subprocess.run subprocess.call subprocess.check_* subprocess.Popen subprocess.get*output
    os.system os.popen os.exec[lv]* os.spawn* os.posix_spawn* pty.spawn pexpect.spawn pexpect.run
    asyncio.create_subprocess_* py:Popen py:check_output py:check_call child_process.*
    js:execSync js:spawnSync js:execFileSync Bun.spawn* Deno.Command Deno.run
"""
_DELETE = """
    shutil.rmtree os.remove os.removedirs os.unlink os.rmdir *Path*().unlink *Path*().rmdir
    py:rmtree fs*.rm fs*.rmSync fs*.rmdir* fs*.unlink* js:rmSync js:unlinkSync js:rimraf*
    Deno.remove*
"""
_VERBS = words("get post put patch delete head options request")
_NETWORK = """
    requests.Session httpx.*Client httpx.stream urllib.request.urlopen urllib.request.urlretrieve
    py:urlopen urllib3.PoolManager urllib3.request http.client.HTTP*Connection aiohttp.ClientSession
    aiohttp.request socket.socket socket.create_connection smtplib.SMTP* ftplib.FTP* js:fetch
    js:node-fetch js:axios js:got js:http.get js:http.request js:https.get js:https.request
    js:XMLHttpRequest js:WebSocket js:net.connect js:net.createConnection
"""
_CLIENTS = words("py:requests py:httpx js:axios js:got js:superagent")

_CONCERNS: dict[str, tuple[Decision, str]] = {
    "imports": ("deny", "imports {}, which starts other programs"),
    "process": ("deny", "calls {}, which starts another program"),
    "delete": ("warn", "calls {} on a path outside the project"),
    "eval": ("warn", "calls {}, which runs text as code"),
    "network": ("warn", "calls {}, which uses the network"),
}


class AstGuard(ActionGuard):
    DEFAULTS: ClassVar[Mapping[str, Setting]] = {
        "imports": words(_IMPORTS),
        "process": words(_PROCESS),
        "delete": words(_DELETE),
        "eval": words("py:eval py:exec"),
        "network": (
            *words(_NETWORK),
            *(f"{client}.{verb}" for client in _CLIENTS for verb in _VERBS),
        ),
    }

    def inspect(self, request: Request, tags: Tags) -> Iterator[Objection | None]:
        is_prose = isinstance(request.decoded, Edit) and request.decoded.is_prose
        for action, names in zip(request.actions, tags, strict=True):
            if action.remote_op or action.source:
                continue
            grammar = _GRAMMARS.get((action.path or action.text).rpartition(".")[2].lower())
            if request.input is None and SOME_OTHER_FILE in names and "write" in action.names:
                yield Objection("deny", self.rule, "It may add any code.")
            elif grammar and action.added and not is_prose:
                yield self._judge(action, grammar, request)

    def _judge(self, action: Action, grammar: str, request: Request) -> Objection | None:
        """The objection to what an action adds. Code that was in the replaced text is not added."""
        added = self._concerns(_code_in(action, action.added), grammar, request)
        if added:
            added -= self._concerns(_code_in(action, action.removed), grammar, request)
        if not added:
            return None
        concern, name = min(added, key=lambda finding: list(_CONCERNS).index(finding[0]))
        decision, what = _CONCERNS[concern]
        file = request.site.shorten(action.path) if action.path else action.text
        advice = " Use a library call, or ask the user." if decision == "deny" else ""
        return Objection(
            decision, self.rule, f"The code added to {file} {what.format(name)}.{advice}"
        )

    def _concerns(
        self, code: Sequence[str], grammar: str, request: Request
    ) -> Counter[tuple[str, str]]:
        """Count what is of concern in some code, by the kind of concern and the name used."""
        if not any(needle in text for text in code for needle in self._needles):
            return Counter()
        from curt.support.uses import uses_in  # loads a parser

        language = "py" if grammar == "python" else "js"
        return Counter(
            (concern, use.name)
            for use in uses_in(code, grammar)
            for concern in _CONCERNS
            if self._raises_concern(concern, use, language)
            and (concern != "delete" or _is_outside(use, request))
        )

    def _raises_concern(self, concern: str, use: "Use", language: str) -> bool:
        if use.is_import != (concern == "imports"):
            return False
        patterns = (name.removeprefix(f"{language}:") for name in self.listed(concern))
        return any(use.name == p or ("*" in p and fnmatchcase(use.name, p)) for p in patterns)

    @cached_property
    def _needles(self) -> set[str]:
        """For each listed name, a word that any use of it contains.

        Code with none of these words, which is most code, need not be parsed.
        """
        patterns = (
            name.rpartition(":")[2] for concern in _CONCERNS for name in self.listed(concern)
        )
        return {max(re.split(r"\[.*?\]|\W", pattern), key=len) for pattern in patterns}


def _is_outside(use: "Use", request: Request) -> bool:
    site = request.site
    return use.path is not None and not site.holds(site.project, site.resolve(use.path))


def _code_in(action: Action, texts: Sequence[str]) -> Sequence[str]:
    """The code in texts that are written to a file. For a whole notebook, that of its cells."""
    if not (action.path or "").lower().endswith(".ipynb") or not texts:
        return texts
    try:
        cells = [
            object_of(cell)
            for cell in list_of(object_of(parse_json(texts[0].encode())).get("cells"))
        ]
    except ValueError:
        return texts
    sources = (cell.get("source") for cell in cells if cell.get("cell_type") == "code")
    return [
        source if isinstance(source, str) else "".join(map(str, list_of(source)))
        for source in sources
    ]
