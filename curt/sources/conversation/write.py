"""Write a session as a conversation file. Any reader can open it, and curt reads it back whole."""

import msgspec

from curt.model.events import Call, Event, Message, Note, Result, Unknown, Usage
from curt.model.session import Session
from curt.sources.conversation.standard import EXTRA, FOREIGN_FIELDS, MAGIC, SHOWN_FIELDS
from curt.support.codec import Json, object_of
from curt.version import __version__

_TITLE_CHARS = 80


def as_conversation(session: Session) -> Json:
    notes = (e for e in session.events if isinstance(e, Note) and e.name == FOREIGN_FIELDS)
    foreign = next((note.data for note in notes), {})
    conversation = {
        "id": session.id,
        "title": " ".join(session.title.split())[:_TITLE_CHARS],
        "createdAt": session.started,
        "updatedAt": session.ended,
        **({"cwd": session.project} if session.project else {}),
        **object_of(foreign.get("conversation")),
        EXTRA: _extra_fields(session.header),
    }
    conversation["messages"] = _messages(session, conversation, object_of(foreign.get("messages")))
    return {
        "curt": MAGIC,
        "version": 1,
        "conversation": conversation,
        "generator": f"curt@{__version__}",
        "extensions": ["tool-linkage", "usage-metadata"],
        **object_of(foreign.get("document")),
    }


def _messages(session: Session, conversation: Json, foreign: Json) -> list[Json]:
    # A repeated call or a replaced result is no message of its own.
    current = {id(event) for call in session.calls for event in (call.event, call.result)}
    messages: list[Json] = []
    for event in session.events:
        if isinstance(event, Message) or id(event) in current:
            given_id = event.id if isinstance(event, Message) else None
            message_id = given_id or f"m{len(messages) + 1}"
            kept = object_of(foreign.get(message_id)) if isinstance(event, Message) else {}
            shown = {"id": message_id, **_standard_fields(event), "timestamp": event.ts}
            messages.append(shown | kept | {EXTRA: _extra_fields(event)})
            continue
        holder = messages[-1] if messages else conversation
        holder[EXTRA].setdefault("then", []).append(_fields(event))
        if isinstance(event, Usage) and holder.get("role") == "assistant":
            holder.setdefault(
                "tokens", {"input": event.input_tokens, "output": event.output_tokens}
            )
            if event.model:
                holder["model"] = event.model
    return messages


def _standard_fields(event: Event) -> Json:
    if isinstance(event, Call):
        call = {"id": event.id, "name": event.tool, "arguments": event.input}
        return {"role": "assistant", "content": "", "toolCalls": [call]}
    if isinstance(event, Result):
        is_error = event.outcome in ("failed", "refused")
        return {
            "role": "tool",
            "content": event.output,
            "toolCallId": event.call,
            "isError": is_error,
        }
    assert isinstance(event, Message)
    role = event.role if event.role in ("user", "assistant") else "system"
    return {"role": role, "content": event.text}


def _fields(event: Event) -> Json:
    fields: Json = event.data if isinstance(event, Unknown) else msgspec.to_builtins(event)
    return fields


def _extra_fields(event: Event) -> Json:
    """The fields of an event for which the standard has no place."""
    fields = _fields(event)
    shown = ("ts", *SHOWN_FIELDS[fields["type"]])
    return {name: value for name, value in fields.items() if name not in shown}
