"""Where a command runs, if that is another machine or a container."""

import re
from collections.abc import Iterator

from curt.actions.action import Word
from curt.actions.shell.invocation import Arguments, Elsewhere, Invocation
from curt.actions.shell.readers.derive import derived
from curt.actions.shell.readers.row import run_line

# Images whose entry point is a tool, so that the words after the image are its arguments.
_TOOL_IMAGES = {
    "aws-cli": "aws",
    "curl": "curl",
    "git": "git",
    "helm": "helm",
    "kubectl": "kubectl",
    "opentofu": "tofu",
    "terraform": "terraform",
}


def read_ssh(found: Invocation, given: Arguments) -> None:
    """ssh, and the tools that wrap it, run the command on the machine in the first operand."""
    if not given.operands and given.syntax.key in ("ssh", "autossh"):
        found.runs_stdin = False
        return
    destination = given.operands[0].text if given.operands else given.command.program
    found.elsewhere = Elsewhere(destination.removeprefix("ssh://").rpartition("@")[2])
    if given.syntax.key in ("ssh", "autossh") and given.has("-n -f"):  # stdin is not passed on
        found.runs_stdin = False


def read_ansible(found: Invocation, given: Arguments) -> None:
    """ansible runs one task on the hosts that match a pattern: a line of shell, or a removal."""
    task = given.value("-a --args")
    if not task or not given.operands:
        return
    hosts = given.operands[0].text
    named = given.value("-m --module-name")
    module = named.text.rpartition(".")[2] if named else "command"
    if module in ("command", "shell", "raw"):
        found.script = task
        found.elsewhere = None if hosts == "localhost" else Elsewhere(hosts)
    elif module == "file" and "state=absent" in task.text.split():
        for path in re.findall(r"""\b(?:path|dest|name)=['"]?([^\s'"]+)""", task.text):
            if hosts == "localhost":
                found.files.append(("delete", derived(path, task)))
            else:
                found.remote_files.append(("delete", hosts, derived(path, task)))


def read_platform(found: Invocation, given: Arguments) -> None:
    """A hosting platform's tool runs the command in the app or service that an option names."""
    app = given.value("-a --app -s --service --codespace")
    found.elsewhere = Elsewhere(app.text if app else given.command.program)


def read_heroku(found: Invocation, given: Arguments) -> None:
    """heroku is a platform whose options may follow the command, unless `--` comes before it."""
    if given.rest and not given.has("--"):
        command = []
        heroku_words = given.command.words[: -len(given.rest)]
        words = iter(given.rest)
        for word in words:
            if word.text in ("-a", "-r", "--app", "--remote"):
                heroku_words += [word, next(words, Word(""))]
            elif word.text.startswith(("--app=", "--remote=")):
                heroku_words.append(word)
            else:
                command.append(word)
        found.script = None
        found.inner = []
        run_line(found, command)
        given = Arguments(heroku_words)
        found.command.options |= given.options
    read_platform(found, given)


def read_chroot(found: Invocation, given: Arguments) -> None:
    if given.operands:
        root = given.operands[0]
        found.elsewhere = Elsewhere(root.text, folder="/", mounts=((root, "/"),))


def read_container(found: Invocation, given: Arguments, is_disposable: bool = False) -> None:
    """The command runs in the container that the first operand names.

    An existing container, or a service's, may have volumes that we cannot see.
    """
    if not given.operands:
        return
    name = given.operands[0].text
    daemon = given.value("-H --host --context --connection")
    folder = given.value("-w --workdir --cwd")
    found.elsewhere = Elsewhere(
        host=f"{daemon.text}/{name}" if daemon else name,
        folder=folder.text if folder else None,
        mounts=tuple(_mounts(given)),
        is_disposable=is_disposable,
    )
    command = _entry_point(given, name) + given.rest
    found.inner = [command] if command else []


def read_new_container(found: Invocation, given: Arguments) -> None:
    read_container(found, given, is_disposable=not given.has("--volumes-from"))


def _entry_point(given: Arguments, image: str) -> list[Word]:
    """The program that a container gives its arguments to, if they are not a command themselves."""
    if named := given.value("--entrypoint"):
        return [named] if named.text else []
    if not given.rest or not given.syntax.key.endswith(" run"):
        return []
    name = re.split("[:@]", image.rpartition("/")[2])[0]
    if name in _TOOL_IMAGES and given.rest[0].text not in ("sh", "bash", _TOOL_IMAGES[name]):
        return [Word(_TOOL_IMAGES[name])]
    return [Word(name)] if given.rest[0].text.startswith("-") else []


def _mounts(given: Arguments) -> Iterator[tuple[Word, str]]:
    """Each mounted path or volume, with its path in the container."""
    for volume in given.values("-v --volume"):
        if parts := re.fullmatch(r"(.+?):([/.~$][^:]*)(?::[\w,]+)?", volume.text):
            yield derived(parts[1], volume), parts[2]
    for mount in given.values("--mount"):
        fields = dict(field.partition("=")[::2] for field in mount.text.split(","))
        source = fields.get("source") or fields.get("src")
        target = fields.get("target") or fields.get("destination") or fields.get("dst")
        if source and target:
            yield derived(source, mount), target


def read_pod(found: Invocation, given: Arguments) -> None:
    """The command runs in a pod, whose host is the given parts of `context/namespace/pod`."""
    parts = [given.value("--context"), given.value("-n --namespace"), *given.operands[:1]]
    found.elsewhere = Elsewhere(
        host="/".join(part.text for part in parts if part) or "pod",
        is_disposable=given.syntax.key.endswith(" run"),
    )
    if given.rest and given.rest[0].text.startswith("-"):  # arguments for the image's own command
        found.inner = []
