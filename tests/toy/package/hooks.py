"""The made-up agent's hook payloads and replies."""

from curt.agents.payload import Payload, required
from curt.model.events import Call, End, Message, Result, Start

KINDS = {"hello": "start", "may-i": "call", "finished": "stop", "bye": "end"}
ANSWERS = {"allow": None, "warn": None, "ask": "ask", "deny": "deny"}
IDENTIFYING_FIELDS = ("chat", "moment", "step", "verb", "dir")
INPUT_FIELDS = ("args",)


def recognises(fields):
    return "moment" in fields and "chat" in fields


def payload_of(fields, ts):
    moment = required(fields, "moment")
    kind = KINDS.get(moment, "other")
    return Payload(fields, ts, required(fields, "chat"), moment, kind, (fields["dir"],))


def situate(payload, environment):
    payload.can_ask = "TOY_ALONE" not in environment


def project_root(payload, environment, recorded):
    return recorded or payload.folder


def call_of(payload):
    step, verb = payload.text("step"), payload.text("verb")
    return Call(payload.ts, step, verb, payload.fields.get("args"), payload.folder)


def translate(payload, ledger):
    match payload.event:
        case "hello":
            return [Start(payload.ts)]
        case "heard":
            return [Message(payload.ts, "user", payload.text("words"))]
        case "may-i":
            return [call_of(payload)]
        case "did":
            outcome = "ok" if payload.fields["fine"] else "failed"
            return [Result(payload.ts, payload.text("step"), outcome, payload.text("words"))]
        case "finished":
            return [Message(payload.ts, "assistant", payload.text("words"))]
    return [End(payload.ts)]


def reply(answer, payload):
    word = {"ask": "maybe", "deny": "no"}.get(answer.decision)
    fields = {"say": word, "why": answer.reason, "instead": answer.rewritten, "psst": answer.notice}
    return {name: value for name, value in fields.items() if value}
