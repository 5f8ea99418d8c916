"""Sessions to look at, and what a reader can see of them."""

import json
from pathlib import Path

from tests.helpers import PROJECT, bash, payload, payloads_of, tool


def edit(path):
    return "Edit", {"file_path": f"{PROJECT}/{path}", "old_string": "a", "new_string": "b"}, "ok"


def steps(number):
    return [bash(f"echo step-{n}-done") for n in range(1, number + 1)]


def told(turns, id="s1", subagents=None, outputs=None):
    """Saves a session whose `turns` map each prompt to its calls. The rest go by call number."""
    calls = [call for own in turns.values() for call in own]
    starts, n = {}, 1
    for prompt, own in turns.items():
        starts[n] = prompt
        n += len(own)
    sent = []
    for each in payloads_of(calls, id):
        n = int(each.get("tool_use_id", "-0").rpartition("-")[2])
        if n in starts:
            sent.append(payload("UserPromptSubmit", id, prompt=starts.pop(n)))
        if n in (subagents or {}):
            each["agent_id"] = subagents[n]
        if n in (outputs or {}) and "tool_response" in each:
            each["tool_response"] = {"stdout": outputs[n]}
        sent.append(each)
    path = Path(f"{id}.jsonl")
    path.write_text("\n".join(map(json.dumps, sent)))
    return path


def two_turns():
    first = [tool("Read", "cart.py"), bash("pytest", "failed"), edit("cart.py"), edit("cart.pyi")]
    second = [bash("ls"), bash("pwd"), bash("sed -i s/a/b/ cart.py"), bash("make", "refused")]
    return told({"Fix the cart": first, "Now tidy up": second}, subagents={5: "x", 6: "y"})


def numbers(page):
    return page.locator(".call:visible .number").all_inner_texts()


def row(page, n, session="s1"):
    return page.locator(f'[id="{session}:{n}"]')


def chip(page, kind):
    return page.locator(f".chip [value={kind}]")


def wait_until_in_view(page, locator):
    """Its first line is on the screen, with nothing over it."""
    page.wait_for_function(
        """element => {
            const box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.left + 12, box.top + 6));
        }""",
        arg=locator.element_handle(),
    )
