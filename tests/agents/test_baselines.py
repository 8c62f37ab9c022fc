import pytest

from tales.agent import Resign
from tales_agents.baselines import RandomAgent, WalkthroughAgent


def commands(agent, infos, obs="A brass lamp."):
    return [agent.act(obs, 0, False, infos) for _ in range(200)]


def test_random_repeats_with_its_seed_and_uses_what_it_sees():
    played = commands(RandomAgent(seed=1), {})
    assert played == commands(RandomAgent(seed=1), {}) != commands(RandomAgent(seed=2), {})
    assert {"take lamp", "north"} <= set(played)
    assert "look" in commands(RandomAgent(), {"admissible_commands": []}, obs="")


def test_random_keeps_to_the_admissible_commands():
    assert set(commands(RandomAgent(), {"admissible_commands": ["a", "b"]})) == {"a", "b"}


def test_the_walkthrough_resigns_where_it_ends():
    agent, infos = WalkthroughAgent(), {"extra.walkthrough": ["north", ""]}
    assert [agent.act("", 0, False, infos) for _ in range(2)] == ["north", ""]
    with pytest.raises(Resign):
        agent.act("", 0, False, infos)
