"""Sessions whose calls have outputs, recorded through the hook."""

from tests.helpers import PROJECT, feed, payload


def shell(command, output="", outcome="ok"):
    return "Bash", {"command": command}, {"stdout": output}, outcome


def edit(path, old="a", new="b", outcome="ok"):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new}, {}, outcome


def write(path, content, before=None):
    response = {"type": "create" if before is None else "update", "originalFile": before}
    return "Write", {"file_path": path, "content": content}, response, "ok"


def read(path, content, first=1):
    lines = content.count("\n") + 1
    file = {"content": content, "startLine": first, "numLines": lines}
    file["totalLines"] = lines + first - 1
    return "Read", {"file_path": path}, {"type": "text", "file": file}, "ok"


def patch(body):
    return "apply_patch", {"command": f"*** Begin Patch\n{body}\n*** End Patch"}, {}, "ok"


def record(steps, session="s1", project=PROJECT):
    """A step is a prompt, or a call as (tool, input, response, outcome)."""
    for n, step in enumerate(steps):
        if isinstance(step, str):
            feed([payload("UserPromptSubmit", session, prompt=step, cwd=project)])
            continue
        tool, fields, response, outcome = step
        call = {"tool_name": tool, "tool_input": fields, "tool_use_id": f"c{n}", "cwd": project}
        error = f"Exit code 1\n{response.get('stdout', '')}"
        ends = {
            "ok": payload("PostToolUse", session, **call, tool_response=response),
            "failed": payload("PostToolUseFailure", session, **call, error=error),
            "refused": payload("PostToolBatch", session, cwd=project, tool_calls=[call]),
        }
        feed([payload("PreToolUse", session, **call), ends[outcome]])
