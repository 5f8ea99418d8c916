"""Models that answer from a script, in OpenAI's and Google's formats. harness.py serves them.

Each gives (status, content type, body). A reply takes 1,000 tokens in, of which 600 are cached, and
50 out, of which 10 are reasoning.
"""

import itertools
import json
import time

CALL_IDS = itertools.count(1)


def next_turn(scripts, messages):
    """The scripted reply to a conversation of (role, text) pairs."""
    replies = 0
    for role, text in reversed(messages):
        if role == "assistant":
            replies += 1
        elif role == "user" and (hits := [trigger for trigger in scripts if trigger in text]):
            turns = scripts[max(hits, key=text.rfind)]
            return turns[replies] if replies < len(turns) else ["Done."]
    return ["Done."]


def failure(status):
    error = {"code": status, "message": "A scripted error."}
    return status, "application/json", json.dumps({"error": error})


def whole(body):
    return 200, "application/json", json.dumps(body)


def streamed(*chunks):
    return 200, "text/event-stream", "".join(f"data: {chunk}\n\n" for chunk in chunks)


def text_in(parts):
    return parts if isinstance(parts, str) else "\n".join(p.get("text", "") for p in parts or [])


def chat_completions(scripts, path, request):
    if not path.endswith("/chat/completions"):
        return failure(404)
    messages = [(each["role"], text_in(each.get("content"))) for each in request["messages"]]
    turn = next_turn(scripts, messages) if request.get("tools") else ["Shop session"]  # a title
    if isinstance(turn, int):
        return failure(turn)
    message = {"role": "assistant", "content": "".join(i for i in turn if isinstance(i, str))}
    for index, call in enumerate(item for item in turn if isinstance(item, dict)):
        function = {"name": call["name"], "arguments": json.dumps(call["input"])}
        entry = {"index": index, "id": call.get("id", f"call_{next(CALL_IDS)}"), "type": "function"}
        message.setdefault("tool_calls", []).append(entry | {"function": function})
    end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    head = {"id": f"chatcmpl-{time.time_ns()}", "created": int(time.time())}
    head["model"] = request["model"]
    usage = {
        "prompt_tokens": 1000,
        "prompt_tokens_details": {"cached_tokens": 600},
        "completion_tokens": 50,
        "completion_tokens_details": {"reasoning_tokens": 10},
        "total_tokens": 1050,
    }
    if not request.get("stream"):
        choices = [end | {"message": message}]
        return whole(head | {"object": "chat.completion", "choices": choices, "usage": usage})
    head["object"] = "chat.completion.chunk"
    return streamed(
        json.dumps(head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]}),
        json.dumps(head | {"choices": [end | {"delta": {}}], "usage": usage}),
        "[DONE]",
    )


def generate_content(scripts, path, request):
    if ":countTokens" in path:
        return whole({"totalTokens": 1000})
    messages = [
        ("assistant" if each.get("role") == "model" else "user", text_in(each["parts"]))
        for each in request["contents"]
    ]
    is_streamed = ":streamGenerateContent" in path  # the others are the client's own questions
    turn = next_turn(scripts, messages) if is_streamed else ["{}"]
    if isinstance(turn, int):
        return failure(turn)
    parts = [
        {"text": item}
        if isinstance(item, str)
        else {"functionCall": {"args" if key == "input" else key: item[key] for key in item}}
        for item in turn
    ]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
    usage = {
        "promptTokenCount": 1000,
        "cachedContentTokenCount": 600,
        "candidatesTokenCount": 40,
        "thoughtsTokenCount": 10,
        "totalTokenCount": 1050,
    }
    model = path.rpartition("/")[2].partition(":")[0]
    body = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}
    return streamed(json.dumps(body)) if is_streamed else whole(body)
