import pytest

from support.plans import check_plans
from tales.env import TextEnv
from tales.errors import UsageError
from tales_textworld._planning import plan

STRAY = [
    "save",
    "restore",
    "quit",
    "restart",
    "y",
    "undo",
    "take all",
    "drop all",
    "n",
    "s",
    "take",
    "open door",
]


def cooking(level, **settings):
    env = TextEnv(f"TWCookingLevel{level}", **settings)
    env.reset(seed=0)
    return env


@pytest.mark.slow
@pytest.mark.parametrize(
    ("level", "rounds"),
    [(7, 2), (10, 1), *(pytest.param(level, 15, marks=pytest.mark.exhaustive) for level in range(1, 11))],
)
def test_plans_win_after_random_play(level, rounds):
    with cooking(level) as env:
        check_plans(env, 0, rounds, STRAY)


def test_a_plan_first_answers_the_games_question():
    with cooking(1) as env:
        key, plan = env.state_key(), env.plan()
        env.step("restart")
        assert (env.plan(), env.state_key() == key) == (["no", *plan], False)
        env.step("no")
        assert (env.plan(), env.state_key()) == (plan, key)


def test_spoiling_the_meal_leaves_no_plan_and_never_pays():
    with cooking(2, plan_reward=1, walkthrough=True) as env:
        *lead_in, cook, _, _ = env.plan()
        infos = [env.step(command) for command in (*lead_in, cook, cook)]
        assert env.plan() is None
        assert sum(step[1] for step in infos) < infos[-1][-1]["score"]


KITCHEN = "at P kitchen, cooking_location kitchen RECIPE, out meal RECIPE, base leek wanted"


def plan_in(more):
    facts = {tuple(fact.split()) for fact in f"{KITCHEN}, {more}".split(", ")}
    return plan(facts, {thing: thing for fact in facts for thing in fact})


@pytest.mark.parametrize(
    "facts", ["in leek I, fried leek", "in leek I, diced leek, sliced wanted", "consumed leek"]
)
def test_a_wrong_ingredient_leaves_no_plan_even_if_the_game_goes_on(facts):
    assert plan_in(facts) is None


def test_full_hands_are_freed_first():
    commands = plan_in("at leek kitchen, in pen I, used slot_0")
    assert commands == ["drop pen", "take leek", "prepare meal", "eat meal"]
    with pytest.raises(UsageError, match="can carry"):
        plan_in("in leek I, used slot_0, sliced wanted, sharp knife, at knife kitchen")
