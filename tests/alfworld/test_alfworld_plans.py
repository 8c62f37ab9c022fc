import json
import random

import pytest

from support.needs import need_games
from support.plans import check_plans
from tales import Batch, Episode
from tales.env import TextEnv
from tales.errors import UsageError
from tales_alfworld._adapter import ARCHIVE, ALFWorldAdapter

GAMES = [game.name for game in ALFWorldAdapter.games]
SIMPLE = "ALFWorldPickAndPlaceSimpleSeen"


@pytest.fixture(autouse=True)
def games():
    need_games("alfworld")


@pytest.mark.parametrize("game", GAMES[:6])
def test_plans_win_after_random_play(game):
    check_plans(TextEnv(game), seed=0, rounds=1)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("game", "split"), [*((game, "test") for game in GAMES), *((game, "valid") for game in GAMES[:6])]
)
def test_plans_win_in_every_game_and_are_no_longer_than_the_published_ones(game, split):
    env = TextEnv(game, split=split, walkthrough=True)
    for seed in range(env.n_instances):
        walkthrough = env.reset(seed=seed)[1]["extra.walkthrough"]
        assert len(env.plan()) <= len(walkthrough)
        check_plans(env, seed, rounds=3)


def with_goal(goal, folder):
    data = json.loads(
        next(file for file in ARCHIVE.files("valid_seen") if file.suffix == ".tw-pddl").read_bytes()
    )
    data["pddl_problem"] = data["pddl_problem"].partition("(:goal")[0] + f"(:goal {goal}))"
    (file := folder / "game.tw-pddl").write_text(json.dumps(data))
    return Episode(file)


def test_a_goal_that_cannot_be_met_has_no_plan(tmp_path):
    goal = "(exists (?o - object ?a - agent) (and (objectType ?o DeskLampType) (holds ?a ?o)))"
    assert with_goal(goal, tmp_path).plan() is None


def test_a_goal_of_another_kind_is_not_called_unwinnable(tmp_path):
    with pytest.raises(UsageError, match="six kinds"):
        with_goal("(exists (?r - receptacle) (opened ?r))", tmp_path).plan()


def test_no_play_earns_more_than_its_progress():
    env, rng = TextEnv(SIMPLE, plan_reward=1), random.Random(0)
    env.reset(seed=0)
    start, (go, take, *_) = env.snapshot(), (plan := env.plan())
    put_back = take.replace("take", "move").replace("from", "to")
    assert [env.step(command)[1] for command in [go, *[take, put_back] * 3]] == [1, *[1, -1] * 3]
    env.restore(start)
    rewards = [env.step(rng.choice(env.admissible_commands()))[1] for _ in range(20)]
    assert sum(rewards) + sum(env.step(command)[1] for command in env.plan()) == len(plan) + 1


@pytest.mark.slow
def test_a_batch_answers_as_an_env_does_and_records_what_was_asked():
    env = TextEnv(SIMPLE, plan_reward=0.5)
    env.reset(seed=1)
    plan = env.plan()
    with Batch(SIMPLE, 2, max_steps=len(plan), admissible_commands=True, plan_reward=0.5) as batch:
        batch.reset(options={"instances": [1, 1]})
        for command in plan:
            assert (batch.plan([0]), batch.state_key([0])) == ([env.plan()], [env.state_key()])
            assert batch.step([command, "look"])[1].tolist() == [env.step(command)[1], 0]
        assert (batch.plan(), batch.facts([0])) == ([[], plan], [env.facts()])
        assert batch.step(["look", plan[0]])[1].tolist() == [0, 0]
        batch.reset()
        assert batch.rollouts()[1]._rules.assists == ("admissible-commands", "simulator", "walkthrough")
