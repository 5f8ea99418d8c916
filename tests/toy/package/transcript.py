"""The made-up agent's history: one line for each call, with its result."""

from pathlib import Path

from curt.model.profiles.toy import PROFILE

from curt.model.events import FORMAT, Call, Header, Result
from curt.model.session import Session

SIGNS = (b'"diary"',)


def history(environment):
    return sorted(Path(PROFILE.user_folder(environment)).glob("*.diary"))


def companions(path):
    return []


def kept_elsewhere(path):
    return None


def reaches_hooks(call):
    return True


def recognises(record):
    return "diary" in record


def read(records, path):
    lines = [line for _, line in records]
    events = []
    for line in lines:
        at, step = line["at"], line["step"]
        events.append(Call(at, step, line["verb"], line["args"], line["dir"], origin="transcript"))
        events.append(Result(at, step, "ok", line["words"], origin="transcript"))
    header = Header(lines[0]["at"], FORMAT, lines[0]["diary"], PROFILE.name, lines[0]["dir"])
    return [Session(header, events, path)]
