import pytest
from hypothesis import given
from hypothesis import strategies as st

import curt
from curt.differ.align import Item, align
from curt.differ.words import by_word
from tests.helpers import DATA, PROJECT, bash, feed, payload, payloads_of, pre, session_of, tool


def changes(a, b):
    report = curt.diff(session_of(*a, id="a"), session_of(*b, id="b"))
    return [(change.kind, change.a, change.b, [*change.fields]) for change in report.changes]


def test_ids_times_key_order_and_the_checkout_are_not_differences(cli):
    session_of(("Bash", {"command": "ls /w/a/src", "timeout": 5}, "ok"), id="a", project="/w/a")
    session_of(("Bash", {"timeout": 5, "command": "ls /w/b/src"}, "ok"), id="b", project="/w/b")
    report = cli.json("diff", "a", "b", "--check")
    assert (report["same"], report["changes"], report["files"]) == (True, [], [])
    assert report["summary"] == {"equal": 1, "changed": 0, "added": 0, "removed": 0}


def test_added_removed_and_changed(cli):
    session_of(tool("Read"), bash("make"), bash("pytest"), id="a")
    session_of(bash("make"), bash("pytest -x", "failed"), tool("Write"), id="b")
    report = cli.json("diff", "a", "b", "--check", status=1)
    assert report["summary"] == {"equal": 1, "changed": 1, "added": 1, "removed": 1}
    assert [(c["kind"], c["a"], c["b"]) for c in report["changes"]] == [
        ("removed", 1, None),
        ("changed", 3, 2),
        ("added", None, 3),
    ]
    assert report["changes"][1]["fields"] == {
        "input.command": {"a": "pytest", "b": "pytest -x"},
        "outcome": {"a": "ok", "b": "failed"},
    }
    assert "ok → failed" in cli("diff", "a", "b").stdout


def test_an_edit_is_paired_with_the_edit_of_the_same_file():
    def edit(path, text):
        return "Edit", {"file_path": path, "new_string": text}, "ok"

    assert changes([edit("b", "1")], [edit("a", "2"), edit("b", "3")]) == [
        ("added", None, 1, []),
        ("changed", 1, 2, ["input.new_string"]),
    ]


def test_nested_missing_and_private_looking_fields():
    a, b = {"rows": [{"x": 1}], "__id": 1, "gone": 1}, {"rows": [{"x": True}], "__id": 2}
    assert changes([("T", a, "ok")], [("T", b, "ok")]) == [
        ("changed", 1, 1, ["input.__id", "input.gone", "input.rows.0.x"])
    ]


def test_where_they_part_and_what_became_of_the_files(cli):
    same = [bash("cat a.py b.py"), tool("Write", "c.py")]
    session_of(*same, bash("git commit -m 'Fix the cart'"), tool("Read", "c.py"), id="a")
    session_of(*same, bash("git commit -m 'Fix the till'"), bash("rm b.py"), id="b")
    report = cli.json("diff", "a", "b")
    assert (report["a"]["parts_at"], report["b"]["parts_at"]) == (3, 3)
    assert report["files"] == [{"path": "b.py", "a": "read", "b": "delete"}]
    shown = cli("diff", "a", "b").stdout
    assert "first part at a#3 and b#3" in shown and "'Fix the [-cart-]{+till+}'" in shown


def test_a_run_that_stops_early(cli):
    session_of(bash("ls"), id="a")
    session_of(bash("ls"), bash("make"), id="b")
    assert "part at the end of a and b#2" in cli("diff", "a", "b").stdout


def test_outputs_count_only_when_asked_for(cli):
    for id, text in (("a", "1 passed"), ("b", "2 passed")):
        sent = list(payloads_of([bash("pytest")], id, f"/w/{id}"))
        sent[1]["tool_response"] = {"stdout": f"/w/{id}: {text}"}
        feed(sent)
    assert cli.json("diff", "a", "b")["same"]
    [change] = cli.json("diff", "a", "b", "--outputs")["changes"]
    assert change["fields"] == {"output": {"a": "$PROJECT: 1 passed", "b": "$PROJECT: 2 passed"}}


def test_tokens_come_from_transcripts(cli):
    [transcript] = (DATA / "claude" / "bugfix").rglob("????????-*.jsonl")
    query = "select sum(output_tokens) n from usage"
    [total] = cli.json("sql", query, transcript)
    assert cli.json("diff", transcript, transcript)["a"]["tokens_out"] == total["n"] > 0


def turns(id, *batches, overlap):
    """Reads that run at once, or one after another within a turn."""
    for turn, names in enumerate(batches):
        calls = [
            {"tool_name": "Read", "tool_input": {"file_path": name}, "tool_use_id": f"{turn}{name}"}
            for name in names
        ]
        events = [(event, call) for call in calls for event in ("PreToolUse", "PostToolUse")]
        ordered = sorted(events, key=lambda pair: pair[0], reverse=True) if overlap else events
        feed(payload(event, id, **call) for event, call in ordered)
        feed([] if overlap else [payload("PostToolBatch", id, tool_calls=calls)])
    return curt.read(id)


@pytest.mark.parametrize("overlap", [True, False])
@pytest.mark.parametrize(
    ("a", "b", "kinds"),
    [
        ("xyz", "zyx", []),
        ("xy xy", "yx yx", []),
        ("zyx", "x y z", []),
        ("xyz", "zwyx", ["added"]),
        ("x y", "y x", ["added", "removed"]),
        ("xy z", "z xy", ["added", "removed"]),
    ],
)
def test_only_the_order_of_parallel_calls_is_free(a, b, kinds, overlap):
    report = curt.diff(
        *(turns(id, *own.split(), overlap=overlap) for id, own in (("a", a), ("b", b)))
    )
    assert sorted(change.kind for change in report.changes) == kinds


def test_subagents_may_interleave_and_start_in_any_order():
    def run(id, steps):
        for n, (agent, command) in enumerate(steps):
            own = {"agent_id": f"{id}-agent-{agent}", "tool_use_id": str(n)}
            feed(each | own for each in [*payloads_of([bash(command)], id)][:2])
        return curt.read(id)

    a = run("a", [(1, "ls"), (2, "pwd"), (1, "make"), (2, "id")])
    assert curt.diff(a, run("b", [(1, "pwd"), (1, "id"), (2, "ls"), (2, "make")])).same


def items(batches):
    return [Item((key, key % 2), n) for n, batch in enumerate(batches) for key in batch]


batches = st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=4), max_size=8)


@given(batches, batches, st.randoms())
def test_alignment_pairs_like_with_like_once_and_ignores_order_within_a_batch(a, b, random):
    left, right = items(a), items(b)
    partners = align(left, right)
    assert len(set(partners.values())) == len(partners)
    assert all(left[i].keys[1] == right[j].keys[1] for i, j in partners.items())
    shuffled = items([random.sample(batch, len(batch)) for batch in a])
    assert [shuffled[j].keys for _, j in sorted(align(left, shuffled).items())] == [
        item.keys for item in left
    ]


@given(*[st.text("ab ,\n\ré", max_size=30)] * 2)
def test_the_words_of_a_change_add_up_to_both_texts(a, b):
    pieces = by_word(a, b)
    assert "".join(text for kind, text in pieces if kind != "added") == a
    assert "".join(text for kind, text in pieces if kind != "removed") == b


def test_the_same_command_in_another_folder_differs():
    feed([pre("rm -rf *", "a")])
    feed([payload("SessionStart", "b"), pre("rm -rf *", "b") | {"cwd": f"{PROJECT}/src"}])
    [change] = curt.diff(curt.read("a"), curt.read("b")).changes
    assert change.fields["cwd"].b == "$PROJECT/src"


@pytest.mark.parametrize(
    ("one", "other", "is_alike"),
    [
        ("pytest", "pytest -x -q tests/test_cart.py", True),
        ("pytest -q tests", "uv run pytest -q tests", True),
        ("git push", "git push --force origin main", True),
        ("git commit -m 'Fix it'", "git commit -m 'Apply the discount as a percentage'", True),
        ("sed -n 1,20p src/cart.py", "sed -n 40,90p src/cart.py", True),
        ("sed -n 1,20p src/shop/cart.py", "sed -n 40,90p docs/manual.md", False),
        ("cat src/shop/cart.py", "rm src/shop/cart.py", False),
        ("git add src/shop/cart.py", "git diff src/shop/cart.py", False),
        ("cd services/billing && ls", "cd services/billing && make", False),
        ("git status", "make", False),
    ],
)
def test_calls_are_paired_only_if_they_are_alike(one, other, is_alike):
    kinds = [kind for kind, *_ in changes([bash(one)], [bash(other)])]
    assert kinds == (["changed"] if is_alike else ["removed", "added"])


def test_the_most_alike_call_is_chosen_and_other_files_are_never_alike():
    a = [tool("Read", "src/cart.py"), bash("pytest -q tests/test_cart.py")]
    b = [tool("Read", "src/carts.py"), bash("pytest -x"), bash("pytest -x tests/test_cart.py")]
    assert [each[1:3] for each in changes(a, b) if each[0] == "changed"] == [(2, 3)]


@given(batches, batches)
def test_likeness_pairs_each_item_once_and_in_order(a, b):
    left = [Item(((0, n),), n) for n, _ in enumerate(a)]
    right = [Item(((1, n),), n) for n, _ in enumerate(b)]
    partners = align(left, right, lambda i, j: len({*a[i]} & {*b[j]}))
    assert all({*a[i]} & {*b[j]} for i, j in partners.items())
    assert [j for _, j in sorted(partners.items())] == sorted(set(partners.values()))


def test_results_come_first_and_a_changed_call_shows_its_error(cli):
    def write(path, text):
        return "Write", {"file_path": path, "content": text}, "ok"

    session_of(write("same", "1"), write("cart", "right"), bash("pytest"), id="a")
    b = [write("same", "draft"), write("same", "1"), write("cart", "<wrong>"), write("new", "x")]
    session_of(*b, bash("pytest", "failed"), bash("git push", "refused"), id="b")
    report = cli.json("diff", "a", "b")
    texts = {e["path"]: [e[side] and e[side]["text"] for side in "ab"] for e in report["edits"]}
    assert texts == {"cart": ["right", "<wrong>"], "new": [None, "x"]}
    assert [report[side]["tests"]["state"] for side in "ab"] == ["passed", "failed"]
    assert [len(report[side]["denials"]) for side in "ab"] == [0, 1]
    [change] = (each for each in report["changes"] if each["target"] == "pytest")
    assert (change["outcome_a"], change["outcome_b"], change["error_a"]) == ("ok", "failed", None)
    for form, error in (("text", "Exit code 1"), ("html", "no")):
        shown = cli("diff", "a", "b", "-f", form).stdout
        assert shown.index("failed after the last edit") < shown.index("first part at")
        assert f"error in b: {error}" in shown
    assert "<wrong>" not in shown
