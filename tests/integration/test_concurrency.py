"""How many calls a run puts on a server at once. The server's clock counts its work, so nothing is timed."""

import threading
import time
from queue import SimpleQueue
from types import SimpleNamespace

import pytest

import tales_benchmark
from support.cli import episodes
from support.model_server import Failure, ModelServer
from tales.agent import register
from tales_agents.llm_agents import ZeroShotAgent
from tales_benchmark._runner import concurrency
from tales_models import _retries

EPISODES, STEPS = 12, 12
pytestmark = pytest.mark.slow


class SlotServer(ModelServer):
    """Once every episode with a turn has called, it answers the oldest `slots` calls, which takes a second.

    `busy_over` is the number of calls beyond which it answers 429 instead of queueing.
    """

    def __init__(self, slots, busy_over=None):
        super().__init__(self.serve)
        self.slots, self.busy_over, self.now, self.queue, self.lock = (
            slots,
            busy_over,
            0,
            [],
            threading.Lock(),
        )
        self.turns, self.served, self.ended = None, [], 0

    def serve(self, request):
        with self.lock:
            if self.busy_over and len(self.queue) >= self.busy_over:
                return Failure(429)
            self.queue.append(answered := threading.Event())
        patience = time.monotonic() + (0.01 if self.busy_over or request.number == 1 else 2)
        while not answered.wait(0.002):
            with self.lock:
                due = len(self.queue) >= min(self.turns.limit, EPISODES - self.ended)
                if not answered.is_set() and (due or time.monotonic() > patience):
                    self.now += 1
                    self.served.append(len(self.queue))
                    for each in self.queue[: self.slots]:
                        each.set()
                    del self.queue[: self.slots]
        self.ended += request.raw.count(b'"assistant"') == STEPS - 1
        return "look"


@pytest.fixture
def run(toy, tmp_path, monkeypatch):
    def run(server, agent="zero-shot", flags=None, **options):
        def of(*args):
            server.turns = choose(*args)
            return server.turns

        clock, choose = SimpleNamespace(monotonic=lambda: server.now), concurrency.Concurrency.of
        monkeypatch.setattr("tales_hosting._agent.journal.time", clock)
        monkeypatch.setattr(concurrency, "time", clock)
        monkeypatch.setattr(concurrency, "LEVELS", (2, 6, 16))
        monkeypatch.setattr(concurrency.Concurrency, "of", of)
        monkeypatch.setattr(_retries, "FIRST_WAIT", 0.001)
        args = {"llm": "m", "api_base": server.url, **(flags or {})}
        options |= {"repeats": EPISODES, "nb_steps": STEPS, "log_dir": tmp_path / "logs", "quiet": True}
        with server:
            tales_benchmark.run(agent, "ToyLadder", agent_args=args, **options)
        logs = episodes(tmp_path / "logs").values()
        assert [len(log.steps) for log in logs] == [STEPS] * EPISODES or "max_tokens" in options
        return [call.seconds for log in logs for call in log.calls]

    return run


def test_a_server_that_keeps_up_gets_all_the_episodes(run):
    run(server := SlotServer(100))
    assert max(server.served) == EPISODES


@pytest.mark.parametrize("slots", [1, 2])
def test_a_small_server_is_tried_with_more_and_then_left_alone(run, slots):
    run(server := SlotServer(slots))
    assert max(server.served) == 6
    assert sum(queued <= 2 for queued in server.served) > len(server.served) / 2


def test_no_more_is_tried_if_a_queue_would_come_near_the_time_out(run):
    seconds = run(server := SlotServer(1), flags={"request_timeout": 10})
    assert (max(server.served), max(seconds) <= 3) == (2, True)


def test_a_rate_limit_is_met_with_fewer_calls(run):
    run(server := SlotServer(100, busy_over=2))
    assert server.most_in_flight <= 6
    assert server.count < 1.5 * EPISODES * STEPS


def test_a_budget_is_overshot_by_no_more_than_the_lowest_level(run):
    run(server := SlotServer(100), max_tokens=15_000)
    tokens = [len(request.raw) // 4 + 2 for request in server.requests]
    assert max(server.served) == 2
    assert sum(sorted(tokens)[:-2]) < 15_000 <= sum(tokens)


def test_a_subclass_may_have_a_client_of_its_own_so_it_stays_at_the_lowest_level(run):
    class Own(ZeroShotAgent):
        pass

    register("own", "", Own, Own.add_arguments)
    run(server := SlotServer(100), "own")
    assert max(server.served) == server.turns.most == 2


@pytest.mark.parametrize("given", [1, 9])
def test_a_number_that_is_given_holds_from_the_start_to_the_end(run, given):
    run(server := SlotServer(1), concurrency=given)
    assert server.served[1] == max(server.served) == given


def test_a_free_turn_goes_to_the_framework_with_the_fewest():
    turns, entered = concurrency.Concurrency([2]), SimpleQueue()
    turns.enter("first", "quick")
    turns.enter("second", "quick")
    for count, (episode, framework) in enumerate([("third", "quick"), ("fourth", "slow")], 1):
        wait = lambda *who: (turns.enter(*who), entered.put(who[0]))  # noqa: E731
        threading.Thread(target=wait, args=(episode, framework), daemon=True).start()
        while len(turns._waiting) < count:
            time.sleep(0.001)
    turns.leave("first")
    assert entered.get(timeout=60) == "fourth"
    turns.leave("second")
    assert entered.get(timeout=60) == "third"
