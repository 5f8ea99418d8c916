import json

from hypothesis import given
from hypothesis import strategies as st

from curt.support.jsontext import comments_in, rewritten, without_comments

WORDS = st.sampled_from(["a", "b", "c", "http://x", '/* "', "é\\"])
VALUES = st.recursive(
    WORDS | st.integers(2, 4) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=3)
GAPS = ["", "", " ", "\n\t", '// a "note", {\n', "/* ], */", "\r\n"]


def typed(value, random):
    """The value's text, with space and comments between any two tokens."""
    tokens = json.JSONEncoder(separators=(",", ":"), indent="").iterencode(value)
    return "".join(token + random.choice(GAPS) for token in tokens)


@given(OBJECTS, OBJECTS, st.randoms(use_true_random=False))
def test_any_text_comes_to_hold_any_value_and_keeps_its_comments(before, after, random):
    text = typed(before, random)
    result = rewritten(text, after)
    assert json.loads(without_comments(result)) == after
    assert comments_in(result) == comments_in(text)


@given(OBJECTS.filter(bool), VALUES, st.randoms(use_true_random=False))
def test_adding_a_member_and_removing_it_changes_nothing(before, value, random):
    text = typed(before, random)
    assert rewritten(rewritten(text, before | {"hooks": value}), before) == text
