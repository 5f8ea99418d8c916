"""Outcomes that no hook event reports, looked up in the agent's own transcript."""

import os

import msgspec

from curt.agents.payload import Payload
from curt.agents.registry import transcripts_of
from curt.model.events import Event
from curt.store.ledger import Ledger
from curt.support.codec import fingerprint


def settle_from_transcript(
    agent: str, payload: Payload, ledger: Ledger, last_bytes: int | None = None
) -> list[Event]:
    """Results for the calls that are still open, from the transcript or from just its end."""
    if not ledger.open or not os.path.isfile(payload.transcript):
        return []
    from curt.agents.jsonl import records

    try:
        with open(payload.transcript, "rb") as file:
            first = file.readline()  # it says how to read the rest
            if last_bytes and os.fstat(file.fileno()).st_size - last_bytes > file.tell():
                file.seek(-last_bytes, os.SEEK_END)
            data = first + file.read()
    except OSError:
        return []
    reader = transcripts_of(agent)
    sessions = reader.read(records(data, reader.recognises, []), payload.transcript)
    written = [call for session in sessions for call in session.calls]
    # A call that left no item has another id in a Codex rollout, so it is found by its input.
    strays = [call for call in written if not ledger.knows(call.id)]
    by_id, results = {call.id: call for call in written}, []
    for id, wanted in reversed(ledger.open.items()):
        alike = (
            c
            for c in reversed(strays)
            if (c.tool, fingerprint(c.input)) == (wanted.tool, wanted.input_hash)
        )
        call = by_id.get(id) or next(alike, None)
        if call and call.result and call.outcome != "unknown":
            strays = [each for each in strays if each is not call]
            own = {"ts": payload.ts, "call": id, "subagent": wanted.subagent, "origin": "hook"}
            results.append(msgspec.structs.replace(call.result, **own))
    return [*reversed(results)]
