"""An estimate prices a sample of the calls, and must come to what pricing each of them gives."""

from itertools import pairwise

import pytest

from tales_agents._growth import growth
from tales_agents.llm_agents import ReactAgent, ReflexionAgent, ZeroShotAgent
from tales_agents.tool_agent import ToolAgent
from tales_benchmark.cli import main

PRICES = {"price_input": 2, "price_cached": 1, "price_output": 8}


@pytest.mark.parametrize("limit", [None, 1, 7, 450])
@pytest.mark.parametrize("count", [0, 1, 2, 199, 200, 451, 12_345])
def test_a_sample_keeps_the_count_and_the_sum(count, limit):
    sample = list(growth(count, limit))
    assert len(sample) <= 200
    assert sum(times for _, times in sample) == count
    assert sum(value * times for value, times in sample) == sum(min(n, limit or n) for n in range(count))


def test_tools_summarises_as_often_as_its_history_fills():
    agent, compactions, last = ToolAgent(compact_at=9000, **PRICES), [], 0
    for steps in range(1, 60):
        calls = agent.estimate(steps).calls
        compactions += [steps] * (calls - last - 1)
        last = calls
    gaps = {later - earlier for earlier, later in pairwise(compactions)}
    assert len(gaps) == 1 and compactions[0] > gaps.pop()


@pytest.mark.parametrize("klass", [ZeroShotAgent, ReactAgent, ReflexionAgent, ToolAgent])
def test_the_largest_run_has_an_estimate(klass):
    estimate = klass(**PRICES).estimate_attempts(1_000_000, 10_000)
    assert 10**10 <= estimate.calls <= 2 * 10**10
    assert estimate.tokens / 1e6 < estimate.cost < 8 * estimate.tokens / 1e6


def test_a_dry_run_counts_every_attempt(tmp_path, capsys):
    sizes = "--nb-steps", "1000000", "--attempts", "10000", "--repeats", "25"
    assert (
        main(["run", "random", "--envs", "TWXCoinCollector", "--dry-run", "--log-dir", str(tmp_path), *sizes])
        == 0
    )
    assert "250,000 episodes to play, at most 250,000,000,000 steps" in capsys.readouterr().out
