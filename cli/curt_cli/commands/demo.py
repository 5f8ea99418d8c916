import json
import os
import shlex
import shutil
from contextlib import chdir
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.text import Text
from typer import Context, Exit

from curt.errors import CurtError
from curt.model.profiles import DEFAULT
from curt.report.wording import count
from curt.store.store import Store
from curt_cli.terminal import show, wrap

# A wheel carries the samples inside the package. A checkout has them at its top.
_PACKAGED = Path(__file__).parents[1] / "samples"
_SAMPLES = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "samples"

_STEPS = (
    ("See what the hasty session came to.", "show hasty.curt --summary"),
    ("Replay it under a policy. Nothing is executed.", "replay hasty.curt --rules team.pr"),
    ("Compare it with a careful run of the same task.", "diff careful.curt hasty.curt"),
    ("Find who changed a file, and at whose prompt.", "log -p shop/cart.py"),
    ("Search all that was said and done.", "grep -F .env --in inputs"),
    (
        "Ask across all sessions in SQL. Which command kept failing?",
        'sql "select command, count(*) as failures from calls'
        " where outcome = 'failed' group by 1 order by 2 desc\"",
    ),
)
_NEXT = (
    "To record your own sessions, run `curt init` in a project. "
    "`curt import` brings in past ones, and `curt cost` then prices their tokens."
)


def command(context: Context) -> None:
    """Record, replay, diff, query and restore. It uses a temporary store."""
    with TemporaryDirectory(prefix="curt-demo-") as scratch, chdir(scratch):
        folder = os.path.join(scratch, "store")
        _heading(1, f"Record. {DEFAULT.title} hands each event to `curt record`.")
        _record_samples(Store(folder))
        for policy in _SAMPLES.glob("*.pr"):
            shutil.copy(policy, scratch)
        for number, (explanation, step) in enumerate(_STEPS, 2):
            _heading(number, explanation)
            _run(context, step, folder)
        _heading(len(_STEPS) + 2, "Get lost work back. The hook keeps copies before each call.")
        _lose_and_restore(context, folder)
    show([Text(), *wrap(Text(_NEXT, "bold"), 0)])


def _run(context: Context, step: str, store: str) -> None:
    show([Text(f"$ curt {step}", "cyan"), Text()])
    if status := context.obj.run_curt([*shlex.split(step), "--store", store]):
        raise Exit(status)


def _lose_and_restore(context: Context, store: str) -> None:
    """Stage an accident in a scratch project, with the real hook before and after it."""
    accident = json.loads((_SAMPLES / "accident.json").read_text())
    project = Path(store).resolve().with_name("shop")
    notes = project / accident["file"]
    project.mkdir()
    notes.write_text(accident["text"])
    call = accident["call"] | {"cwd": str(project)}
    with chdir(project):
        _record(json.dumps(call | accident["before"]).encode(), store)
        notes.unlink()
        _record(json.dumps(call | accident["after"]).encode(), store)
        show([*wrap(Text(f"In a scratch project, a call has deleted {notes.name}."), 0), Text()])
        _run(context, "restore last --call 1 --yes", store)
    show([Text(), Text(f"$ cat {notes.name}", "cyan"), Text(), Text(notes.read_text().rstrip())])


def _record(payload: bytes, store: str) -> None:
    from curt.recorder import handler, options

    flags = options.HookOptions(store=store)
    if failure := handler.record(BytesIO(payload), flags, options.Context({})).stderr:
        raise CurtError(failure.strip())


def _heading(number: int, explanation: str) -> None:
    show([Text(), *wrap(Text(f"{number}. {explanation}", "bold"), 0), Text()])


def _record_samples(store: Store) -> None:
    origin = "These events came from the real client. The model's turns were scripted."
    show([*wrap(Text(origin), 0), Text()])
    for capture in sorted((_SAMPLES / "payloads").glob("*.jsonl")):
        payloads = capture.read_bytes().splitlines()
        earlier = set(store.logs())
        for payload in payloads:
            _record(payload, store.root)
        [log] = map(Path, set(store.logs()) - earlier)
        shutil.copy(log, f"{capture.stem}.curt")
        sizes = f"{capture.stat().st_size:,} bytes in, {log.stat().st_size:,} stored"
        show([Text(f"  {capture.stem + '.curt':<13} {count(len(payloads), 'event')}, {sizes}")])
