"""Under a disguise, nothing that an agent is given names its game."""

import pytest

import tales
import tales_benchmark
from support.cli import episodes
from support.needs import need_games, needs_our_agents

OPTIONS = {"engine_options": {"disguise": 1}, "nb_steps": 2, "quiet": True}


@pytest.mark.slow
def test_no_argument_of_an_agent_names_the_game(workdir):
    pytest.importorskip("tales_jericho")
    need_games("detective")
    given = []

    class Spy(tales.Agent):
        def __init__(self, **flags):
            given.append(flags)

        def act(self, obs, *rest):
            given.append(rest)
            return "wait"

        def reset(self, obs, info, env_name):
            given.append((info, env_name))

        def episode_over(self, obs, info):
            given.append(info)

        def check_games(self, games):
            given.append(games)

    tales_benchmark.run(Spy, "detective", attempts=2, **OPTIONS)
    assert ["hidden"] in given and "detective" not in repr(given).lower()


@pytest.mark.slow
@needs_our_agents
def test_an_agent_that_has_to_be_told_the_name_says_so_in_its_log(workdir):
    need_games("detective")
    tales_benchmark.run("reciter", "detective", **OPTIONS)
    (log,) = episodes("logs").values()
    assert (len(log.steps), [note.kind for note in log.notes]) == (2, ["game-named"])
