import pytest

from tales.errors import UsageError
from tales.rollout import History


def played(steps, **how):
    history = History("Play.", **how)
    for number in range(1, steps + 1):
        history.add(f"Room {number}.", f"go {number}")
    return history


def test_a_conversation_has_a_turn_for_each_observation_and_command():
    assert played(1).messages("Now.") == [
        ("system", "Play."),
        ("user", "Room 1.\n> "),
        ("assistant", "go 1\n"),
        ("user", "Now.\n> "),
    ]


def test_without_conversation_it_is_one_message():
    assert played(2, conversation=False).messages("Now.") == [
        ("system", "Play."),
        ("user", "Room 1.\n> go 1\nRoom 2.\n> go 2\nNow.\n> "),
    ]


def test_a_limit_keeps_the_last_steps_and_says_so_only_once_it_cuts():
    assert played(2, context_limit=2).messages("Now.") == played(2).messages("Now.")
    assert played(5, context_limit=1).messages("Now.") == [
        ("system", "Play."),
        ("user", "Room 1.\n\n[Earlier steps have been cut.]\n\nRoom 5.\n> "),
        ("assistant", "go 5\n"),
        ("user", "Now.\n> "),
    ]


@pytest.mark.parametrize("conversation", [True, False])
@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_the_opening_outlasts_every_cut_except_under_paper(protocol, conversation):
    history = played(5, context_limit=3, protocol=protocol, conversation=conversation)
    for _ in range(3):
        while history.shorten():
            pass
        history.add("Later.", "wait")
        assert str(history.messages("Now.")).count("Room 1.") == (protocol == "standard")


def test_a_limit_below_one_is_refused():
    with pytest.raises(UsageError, match="--context-limit"):
        History(context_limit=0)


def test_shortening_drops_a_quarter_until_nothing_is_left():
    history, kept = played(8), []
    while history.shorten():
        kept.append(history.kept)
    assert kept == [6, 4, 3, 2, 1, 0]
    assert history.messages("Now.")[1:] == [("user", "Room 1.\n\n[Earlier steps have been cut.]\n\nNow.\n> ")]


def test_each_request_begins_with_the_last_one_after_a_cut_too():
    history = played(8)
    history.shorten()
    before = history.messages("Now.")
    history.add("Now.", "wait")
    assert history.messages("Later.")[: len(before)] == before


def test_admissible_commands_and_asides_are_shown_once_and_not_remembered():
    history = played(0)
    assert history.messages("Now.", admissible_commands=["a", "b"], aside=["Why?", "So.", "And?"])[1:] == [
        ("user", "Now.\n\nAdmissible commands:\na\nb\n\nWhy?"),
        ("assistant", "So."),
        ("user", "And?"),
    ]
    history.add("Now.", "a")
    assert history.messages("Later.")[1] == ("user", "Now.\n> ")
