"""A user's observers see all that a run stores, and can stop it."""

import pytest

import tales
import tales_benchmark
from support.cli import episodes
from tales import journal
from tales.agent import Estimate
from tales.errors import RunStopped


class Climber(tales.Agent):
    replayable = True

    def act(self, obs, reward, done, infos):
        return journal.call([], {}, lambda: journal.Reply(text="up", usage=journal.Usage(prompt=10))).text

    def estimate(self, steps):
        return Estimate(steps, 10 * steps, 0.5 * steps)


class Diary(tales_benchmark.Observer):
    def __init__(self):
        self.events, self.records = [], []

    def on_run_start(self, run, todo):
        self.events.append([header.key for header in todo])

    def on_record(self, header, record):
        self.records.append((header.key, record))

    def on_agent_exit(self, header):
        self.events.append(header.key)

    def on_run_end(self, stopped):
        self.events.append(stopped)


@pytest.fixture
def run(cli):
    return lambda *observers, **options: tales_benchmark.run(
        Climber, "ladder", tag="t", quiet=True, observers=observers, **options
    )


def test_an_observer_sees_each_record_of_each_attempt(run):
    run(diary := Diary(), attempts=2)
    assert diary.events == [["ToyLadder.r0", "ToyLadder.r0.a1"], "ToyLadder.r0.a1", None]
    assert diary.records == [(key, record) for key, log in episodes("logs").items() for record in log.records]
    run(diary := Diary(), attempts=2)
    assert (diary.events, diary.records) == ([[], None], [])


@pytest.mark.parametrize("error", [RunStopped("Enough."), KeyError("a bug")])
@pytest.mark.parametrize("method", ["on_run_start", "check", "on_record"])
def test_an_observer_that_raises_stops_the_run_and_fails_no_episode(run, method, error):
    def fail(*_):
        raise error

    setattr(faulty := tales_benchmark.Observer(), method, fail)
    with pytest.raises(type(error)):
        run(faulty, diary := Diary())
    assert diary.events[-1] is error
    assert not any(log.calls or log.end for log in episodes("logs").values())
    assert run().overall == 1


def test_a_limit_on_cost_is_not_passed_by_calls_with_no_price(run):
    with pytest.raises(RunStopped, match="no known price"):
        run(max_cost=5)
    assert len(episodes("logs")["ToyLadder.r0"].calls) == 1
    assert run(max_cost=5, max_tokens=999).overall == 1
