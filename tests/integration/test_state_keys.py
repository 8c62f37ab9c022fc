"""The same world by two routes has one key, and asking changes nothing."""

import pytest

from support.needs import need_games
from tales import Batch, Episode, registry
from tales.env import TextEnv
from tales.errors import UsageError


def opening(episode):
    """Commands that lead to something that is shut, and the command that opens it."""
    start = episode.snapshot()
    for lead_in in [
        [],
        *([command] for command in episode.admissible_commands() if command.startswith("go to")),
    ]:
        episode.restore(start)
        for command in lead_in:
            episode.step(command)
        for command in episode.admissible_commands():
            if command.startswith(("open door", "open fridge", "open drawer ", "open cabinet ")):
                return command
    raise AssertionError("nothing can be opened")


@pytest.mark.slow
@pytest.mark.parametrize(
    "game", ["ALFWorldPickCoolThenPlaceInRecepSeen", "TWCookingLevel1", "TWXCookingWorld", "ScienceWorldBoil"]
)
def test_opening_changes_the_key_and_closing_brings_it_back(game):
    need_games(registry.env2task[game])
    with Episode(game) as episode, Episode(game) as unasked:
        command = opening(episode)
        keys = [episode.state_key()]
        for each in command, "inventory", command.replace("open", "close"), "xyzzy", command:
            episode.step(each)
            keys.append(episode.state_key())
        shut, opened = keys[:2]
        assert keys == [shut, opened, opened, shut, shut, opened]
        assert shut != opened
        assert [unasked.step(step.action) for step in episode.steps] == episode.steps


@pytest.mark.slow
@pytest.mark.parametrize(
    "game",
    [
        "TWXSimonSays10",
        "ScienceWorldPowerComponent",
        *(
            pytest.param(game, marks=pytest.mark.exhaustive)
            for game in [*registry.select(["TWX*"]), "ScienceWorldBoil"]
        ),
    ],
)
def test_each_command_of_a_walkthrough_that_does_something_changes_the_key(game):
    need_games(registry.env2task[game])
    with Episode(game, assists=["walkthrough"], nb_steps=None) as episode:
        for command in episode.info["extra.walkthrough"]:
            if episode.over:
                break
            key, carried = episode.state_key(), episode.inspect().inventory or ()
            text = episode.step(command).text
            idle = "already" in text or "broken" in text or command.removeprefix("pick up ") in carried
            if episode.state_key() == key and not idle:
                assert command.startswith(("look", "read", "wait", "examine", "inventory", "task")), command


@pytest.mark.slow
def test_an_engine_with_no_planner_says_so_and_its_games_go_on():
    need_games("textworld_express")
    with Batch("TWXSimonSays10", 2) as batch:
        batch.reset()
        keys = batch.state_key()
        with pytest.raises(UsageError, match="no planner"):
            batch.plan()
        assert batch.state_key() == keys
        assert "walkthrough" not in batch.rollouts()[0]._rules.assists


@pytest.mark.parametrize("value", [-1, float("nan"), float("inf"), "1", None])
def test_a_plan_reward_must_be_a_number(value):
    with pytest.raises(UsageError, match="plan_reward"):
        TextEnv("TWCookingLevel1", plan_reward=value)
