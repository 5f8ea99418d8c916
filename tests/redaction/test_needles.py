from hypothesis import given
from hypothesis import strategies as st

from curt.redaction.secrets import one_by_one, searcher


@given(st.lists(st.text("abé", min_size=1, max_size=3), min_size=1), st.text("abé"))
def test_every_python_finds_the_same_needles(needles, text):
    assert sorted(one_by_one(needles, text)) == sorted(searcher(needles)(text))
