import pickle

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

from tales.adapter import NOT_UNDERSTOOD
from tales.errors import GameOver, UsageError

pytestmark = pytest.mark.usefixtures("toy")


def make(**options):
    return gym.make("tales/ToyLadder-v0", **options)


def test_the_contract():
    env = make()
    check_env(env.unwrapped)
    env.reset(seed=0)
    expected = {"score": 1, "max_score": 3, "moves": 1, "won": False, "lost": False, "instance": "test-0"}
    text = "Move 1: rung 1."
    assert env.step("up") == (text, 1, False, False, expected | {"feedback": text})
    assert env.step("down")[1] == -1


def test_assists_come_only_on_request():
    info = make(admissible_commands=True, walkthrough=True).reset()[1]
    assert (info["admissible_commands"], info["extra.walkthrough"]) == (["down", "up"], ["up"] * 3)


@pytest.mark.parametrize(("protocol", "seed"), [("standard", 7), ("paper", None)])
def test_a_seed_picks_the_instance_and_a_bare_reset_repeats_it(protocol, seed):
    env = make(protocol=protocol)
    assert env.unwrapped.n_instances == 5
    assert env.reset()[0] == "Ladder test-0, seed None."
    assert env.reset(seed=7)[0] == "Ladder test-2, seed 7."
    assert env.reset()[0] == f"Ladder test-2, seed {seed}."


def test_a_training_env_draws_instances_from_its_generator():
    def visit():
        env = gym.make("tales/ToyLadder_train-v0")
        env.reset(seed=1)
        return [env.reset()[1]["instance"] for _ in range(30)]

    assert visit() == visit()
    assert set(visit()) == {f"train-{index}" for index in range(5)}


def test_stepping_needs_a_game_in_play():
    env = make(done_step=True, normalize_reward=True)
    with pytest.raises(GameOver, match="not been started"):
        env.step("up")
    env.reset()
    assert env.step("up")[1:3] == (pytest.approx(1 / 3), False)
    _, _, done, info = env.step("jump")
    assert done and info["lost"]
    with pytest.raises(GameOver, match="has ended"):
        env.step("up")


@pytest.mark.parametrize("options", [{"protocol": "papre"}, {"split": "valid"}])
def test_bad_options_are_named(options):
    with pytest.raises(UsageError, match=next(iter(options.values()))):
        make(**options)


def test_bad_arguments_lose_nothing():
    env = make()
    env.reset()
    env.step("up")
    with pytest.raises(UsageError):
        env.reset(seed=-1)
    with pytest.raises(UsageError):
        env.step(3)
    assert env.step("up")[0] == "Move 2: rung 2."


def test_a_snapshot_moves_to_another_env():
    env, other = make(), make(render_mode="ansi")
    env.reset(seed=3)
    env.step("up")
    assert (
        other.unwrapped.restore(pickle.loads(pickle.dumps(env.unwrapped.snapshot())))[0] == "Move 1: rung 1."
    )
    assert other.step("up") == env.step("up")
    assert other.unwrapped.render() == "Move 2: rung 2."
    with pytest.raises(UsageError, match="snapshot is of ToyLadder"):
        gym.make("tales/ToyLift-v0").unwrapped.restore(env.unwrapped.snapshot())


@pytest.mark.parametrize(("isolated", "command"), [(False, "halt"), (True, "crash")])
def test_a_command_that_breaks_the_engine_is_not_understood(isolated, command):
    with make(isolated=isolated) as env:
        env.reset()
        env.step("up")
        assert env.step(command)[:3] == (NOT_UNDERSTOOD, 0, False)
        assert env.step("up")[0] == "Move 2: rung 2."


@pytest.mark.parametrize("copy", [True, False])
def test_any_text_crosses_an_async_vector_envs_shared_memory(copy, monkeypatch):
    monkeypatch.setenv("TOY_TEXT", " Caf\u00e9 \U0001f409")
    envs = gym.make_vec("tales/ToyLadder-v0", 2, "async", {"copy": copy})
    assert envs.reset(seed=0)[0][1] == "Ladder test-1, seed 1. Caf\u00e9 \U0001f409"
    assert tuple(envs.step(("up", "down"))[0]) == ("Move 1: rung 1.", "Move 1: rung -1.")
    envs.close()
