"""What is kept of an episode's last request never changes what the next one gives."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tales.journal import Message
from tales_models._request import EachMessage

MESSAGES = [
    Message("user", "a"),
    Message("tool", "a", tool_call_id="1"),
    Message("tool", "a", tool_call_id="2"),
]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 6), st.lists(st.sampled_from(MESSAGES), max_size=3))))
def test_it_gives_what_map_gives(edits):
    each, messages = EachMessage(repr), []
    for kept, added in edits:
        messages[kept:] = added
        results = each(messages)
        assert results == list(map(repr, messages))
        results.clear()


def test_a_growing_history_is_read_once():
    read, messages = [], MESSAGES * 5
    each = EachMessage(read.append)
    for length in range(len(messages) + 1):
        each(messages[:length])
    assert read == messages
