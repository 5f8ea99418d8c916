"""Outcomes that no hook event reports, looked up in the agent's own transcript."""

import os

from msgspec.structs import replace

from curt.agents.payload import Payload
from curt.agents.registry import transcripts_of
from curt.model.events import Event
from curt.store.ledger import Ledger
from curt.support.codec import fingerprint


def missing_results(
    agent: str, payload: Payload, ledger: Ledger, last_bytes: int | None = None
) -> list[Event]:
    """Results for the calls that are still open, from the transcript or from its `last_bytes`."""
    if not ledger.open or not os.path.isfile(payload.transcript):
        return []
    from curt.agents.jsonl import records

    try:
        with open(payload.transcript, "rb") as file:
            first_line = file.readline()  # it says how to read the rest
            if last_bytes and os.fstat(file.fileno()).st_size - last_bytes > file.tell():
                file.seek(-last_bytes, os.SEEK_END)
            data = first_line + file.read()
    except OSError:
        return []
    reader = transcripts_of(agent)
    sessions = reader.read(records(data, reader.recognises, []), payload.transcript)
    transcribed = [call for session in sessions for call in session.calls]
    # A call that left no item has another id in a Codex rollout, so it is found by its input.
    unmatched = [call for call in transcribed if not ledger.knows(call.id)]
    by_id = {call.id: call for call in transcribed}
    results = []
    for id, wanted in reversed(ledger.open.items()):
        same_tool = (call for call in reversed(unmatched) if call.tool == wanted.tool)
        same_input = (call for call in same_tool if fingerprint(call.input) == wanted.input_hash)
        call = by_id.get(id) or next(same_input, None)
        if call and call.result and call.outcome != "unknown":
            unmatched = [other for other in unmatched if other is not call]
            result = replace(call.result, call=id, subagent=wanted.subagent)
            results.append(replace(result, ts=payload.ts, origin="hook"))
    return [*reversed(results)]
