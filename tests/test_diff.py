from hypothesis import given
from hypothesis import strategies as st

import curt
from curt.jobs.align import align
from tests.helpers import bash, session_of, tool


def changes(a, b):
    report = curt.diff(session_of(*a, id="a"), session_of(*b, id="b"))
    return [(change.kind, change.a, change.b, [*change.fields]) for change in report.changes]


def test_ids_times_key_order_and_the_checkout_are_not_differences(cli):
    session_of(("Bash", {"command": "ls /w/a/src", "timeout": 5}, "ok"), id="a", project="/w/a")
    session_of(("Bash", {"timeout": 5, "command": "ls /w/b/src"}, "ok"), id="b", project="/w/b")
    assert cli.json("diff", "a", "b", "--check") == {
        "same": True,
        "summary": {"equal": 1, "changed": 0, "added": 0, "removed": 0},
        "changes": [],
    }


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


keys = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 1)).map(lambda k: (k, k[1])))


@given(keys, keys)
def test_alignment_uses_every_item_once_and_pairs_only_like_with_like(a, b):
    pairs = align(a, b)
    assert sorted(i for i, _ in pairs if i is not None) == list(range(len(a)))
    assert sorted(j for _, j in pairs if j is not None) == list(range(len(b)))
    assert all(a[i][1] == b[j][1] for i, j in pairs if None not in (i, j))
    assert align(a, a) == [(i, i) for i in range(len(a))]
