"""A batch builds its next instances while it plays, and draws from any number of them."""

import threading
from queue import Queue

import pytest

import tales
from tales import registry
from tales._batch import stream
from tales.errors import Unavailable

pytestmark = pytest.mark.usefixtures("toy")


def preparers():
    return [thread for thread in threading.enumerate() if thread.name == "tales-prepare"]


@pytest.fixture
def ahead(monkeypatch):
    """Set what a build does, and get the indices that were built ahead."""

    def set_build(build=lambda instance: None):
        def prepare(self, instance):
            if threading.current_thread() in preparers():
                built.put(instance.index)
            build(instance)

        monkeypatch.setattr(type(registry.adapter_of("ToyLadder")), "prepare", prepare)
        return built

    built = Queue()
    return set_build


def test_the_next_round_is_built_before_it_is_asked_for(ahead):
    built = ahead()
    with tales.Batch("ladder", 4, split="train", group_size=2, processes=0) as batch:
        first = set(batch.reset(seed=1)[1]["seed"])
        ready = {built.get(timeout=60) for _ in range(4)}
        assert batch.state_dict()["position"] == 2
        assert set(batch.reset()[1]["seed"]) == ready - first
    assert not preparers()


def test_closing_waits_for_the_builds_in_hand_and_begins_no_other(ahead, monkeypatch):
    monkeypatch.setattr("tales._batch.preparer.cores", lambda: 0)
    go_on = threading.Event()
    built = ahead(lambda _: threading.current_thread() in preparers() and go_on.wait(60))
    with tales.Batch("ladder", 2, split="train", processes=0) as batch:
        batch.reset()
        built.get(timeout=60)
        (thread,) = preparers()
        monkeypatch.setattr(thread, "join", lambda join=thread.join: (go_on.set(), join()))
    assert built.empty()
    assert not preparers()


def test_a_failed_build_is_raised_by_the_reset_that_needs_it(ahead):
    with tales.Batch("ladder", 1, split="train", processes=0) as batch:
        first = batch.reset(seed=1)[1]["seed"][0]

    def build(instance):
        if instance.index != first:
            raise Unavailable("It can't be built.")

    ahead(build)
    with tales.Batch("ladder", 1, split="train", processes=0) as batch:
        batch.reset(seed=1)
        with pytest.raises(Unavailable, match="can't be built"):
            batch.reset()


def test_test_instances_are_built_only_when_they_are_played(ahead):
    built = ahead()
    with tales.Batch("ladder", 2, processes=0) as batch:
        batch.reset()
    assert built.empty()


@pytest.mark.parametrize("size", [1, 2, 48, 49, 50, 300])
def test_a_computed_order_has_each_instance_once_in_a_pass(size, monkeypatch):
    monkeypatch.setattr(stream, "_MOST_LISTED", 0)
    order = stream.InstanceStream({"game": size}, "train", 7)
    assert sorted(order.at(place)[1] for place in range(2 * size)) == list(range(2 * size))


def test_billions_of_instances_are_shuffled_without_a_list():
    counts = dict.fromkeys("abcd", 10**15)
    one, other = (stream.InstanceStream(counts, "train", seed) for seed in (0, 1))
    drawn = [one.at(place) for place in range(50)]
    assert {game for game, _ in drawn} == set(counts)
    assert not set(drawn) & {other.at(place) for place in range(50)}
