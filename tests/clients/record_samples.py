"""Record samples/ again from the real Claude Code: `make samples`."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from curt.log import frames
from curt.redaction.redactor import Redactor
from curt.store.store import Store
from tests.clients.sandbox import play_claude

SAMPLES = Path(__file__).parents[2] / "samples"
CURT = Path(sys.executable).with_name("curt")


def record(scenario_path):
    with TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        project, store = home / "shop", Store(home / "store")
        project.mkdir()
        init = [CURT, "init", "--local", "--store", store.root]
        subprocess.run(init, cwd=project, env={"HOME": folder}, check=True, capture_output=True)
        scenario = json.loads((SAMPLES / "scenarios" / "shop.json").read_text())
        out = play_claude(scenario | json.loads(scenario_path.read_text()), home, project)

        def moved(data):
            flat = str(home).replace("/", "-").replace("_", "-")
            return data.replace(bytes(home), b"/home/dev").replace(flat.encode(), b"-home-dev")

        [log] = store.logs()
        lines = frames.scan(Path(log).read_bytes()).lines
        (SAMPLES / f"{scenario_path.stem}.curt").write_bytes(frames.pack(map(moved, lines)))
        redactor = Redactor(store.redaction_key)
        with (SAMPLES / "payloads" / f"{scenario_path.stem}.jsonl").open("w") as file:
            for payload in moved((out / "hooks.jsonl").read_bytes()).splitlines():
                print(json.dumps(redactor.value(json.loads(payload)), separators=",:"), file=file)


if __name__ == "__main__":
    for path in sorted((SAMPLES / "scenarios").glob("*.json")):
        if path.stem != "shop":
            record(path)
