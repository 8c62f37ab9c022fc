import json
import tempfile
from collections import Counter

import gymnasium as gym
import psutil
import pytest

import tales
from tales._game.engine_process import EngineProcess
from tales.adapter import NOT_UNDERSTOOD, Inspection
from tales.batch import store_rollouts
from tales.errors import EngineError, GameOver, UsageError

pytestmark = pytest.mark.usefixtures("toy")
GAMES = ["ToyLadder", "ToyStairs"]


def local(games="ladder", size=2, **keywords):
    return tales.Batch(games, size, processes=0, **keywords)


def drawn(batch, **keywords):
    infos = batch.reset(**keywords)[1]
    return list(zip(infos["game"], infos["seed"], strict=True))


def workers():
    return [child for child in psutil.Process().children() if "tales._game.worker" in child.cmdline()]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder of temporary files. Neither a file nor a process may be left."""
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    yield temporary
    assert (workers(), list(temporary.iterdir())) == ([], [])


def test_an_ended_game_waits_unchanged_for_the_next_reset():
    batch = local(size=3, max_steps=3, normalize_reward=True)
    assert isinstance(batch, gym.vector.VectorEnv)
    assert batch.reset()[0] in batch.observation_space
    answers = [batch.step(["up", "jump", "down"]) for _ in range(3)] + [batch.step([None] * 3)]
    assert [list(answer[1] * 3) for answer in answers] == [[1, 0, -1]] * 3 + [[0, 0, 0]]
    for texts, _, terminated, truncated, infos in answers[2:]:
        assert texts == ("Move 3: rung 3.", "Move 1: rung 0.", "Move 3: rung -3.")
        assert (list(terminated), list(truncated)) == ([True, True, False], [False, False, True])
        assert list(infos["won"]) == [True, False, False]
    batch.reset()
    assert list(batch.step(["up"] * 3)[4]["score"]) == [1, 1, 1]


def test_each_pass_has_every_instance_once_and_a_group_shares_one():
    batch = local(GAMES, 8, split="train", group_size=2)
    slots = drawn(batch, seed=3) + [each for _ in range(4) for each in drawn(batch)]
    groups = slots[::2]
    assert groups == slots[1::2]
    passes = [[(game, seed % 5) for game, seed in part] for part in (groups[:10], groups[10:])]
    assert sorted(passes[0]) == sorted(passes[1]) == [(game, index) for game in GAMES for index in range(5)]
    assert (passes[0] != passes[1], len(set(groups))) == (True, 20)
    assert drawn(batch, seed=3) == slots[:8] != drawn(batch, seed=4)


def test_a_saved_position_goes_on_in_a_batch_of_another_size():
    first, second = local(GAMES, 4, split="train"), local(GAMES, 8, split="train")
    first.reset(), first.reset()
    second.load_state_dict(state := json.loads(json.dumps(first.state_dict())))
    assert drawn(second) == drawn(first) + drawn(first)
    for other in (local(GAMES), local(split="train")):
        with pytest.raises(UsageError, match="of other games, another split"):
            other.load_state_dict(state)
    with pytest.raises(UsageError, match="what state_dict"):
        first.load_state_dict({})


def test_instances_can_be_chosen_for_each_game_or_each_group():
    batch = local(size=4, group_size=2)
    state = batch.state_dict()
    texts, _ = batch.reset(options={"instances": [7, "ladder", ("ToyLift", 3), ["ToyStairs", None]]})
    assert texts == tuple(f"Ladder test-{i}, seed {s}." for i, s in [(2, 7), (0, None), (3, 3), (0, None)])
    assert drawn(batch, options={"instances": [4, 1]}) == [("ToyLadder", seed) for seed in (4, 4, 1, 1)]
    assert batch.state_dict() == state


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda batch: batch.step(["up"]), "list of 2 commands"),
        (lambda batch: batch.step("up"), "list of 2 commands"),
        (lambda batch: batch.step(["up", None]), "as a string"),
        (lambda batch: batch.reset(seed=-1), "whole number"),
        (lambda batch: batch.reset(options={"instance": [0, 1]}), "no option 'instance'"),
        (lambda batch: batch.reset(options={"instances": [0]}), "list of 2 instances"),
        (lambda batch: batch.reset(options={"instances": [0, -1]}), "whole number"),
        (lambda batch: batch.reset(options={"instances": [0, 1.5]}), "An instance is 1.5"),
        (lambda batch: batch.reset(options={"instances": [0, "no/such.z5"]}), "No game or game file"),
        (lambda batch: batch.inspect([2]), "There is no game 2"),
        (lambda batch: batch.admissible_commands(0), "list of places"),
        (lambda _: local(size=3, group_size=2), "groups of 2"),
        (lambda _: local(size=0), "num_envs is 0"),
        (lambda _: local([]), "No game was given"),
        (lambda _: local("ToyLift", split="train"), "no 'train' split"),
        (lambda _: local(max_step=3), "max_step is not an engine option"),
        (lambda _: store_rollouts([], ".", "mine"), "no rollouts"),
        (lambda batch: store_rollouts([batch.rollouts()], ".", "mine"), "not a rollout"),
    ],
)
def test_a_mistake_is_named_and_changes_no_game(mistake, message):
    batch = local()
    batch.reset()
    with pytest.raises(UsageError, match=message):
        mistake(batch)
    assert batch.step(["up", "up"])[0] == ("Move 1: rung 1.",) * 2


def test_a_batch_is_played_only_between_reset_and_close():
    with local() as batch, pytest.raises(GameOver, match="Call reset"):
        batch.step(["up", "up"])
    with pytest.raises(GameOver, match="closed"):
        batch.reset()


def test_commands_and_inspections_are_given_on_demand():
    batch, env = local(), gym.make("tales/ToyLadder-v0").unwrapped
    with pytest.raises(GameOver):
        env.inspect()
    assert "admissible_commands" not in batch.reset()[1] | env.reset()[1]
    batch.step(["jump", "up"])
    assert batch.admissible_commands() == [[], env.admissible_commands()] == [[], ["down", "up"]]
    assert batch.admissible_commands([1, 0, 1]) == [["down", "up"], [], ["down", "up"]]
    assert batch.inspect([0]) == [env.inspect()] == [Inspection()]


def test_each_game_gets_the_engine_options_that_it_has(monkeypatch):
    from toy import Ladder, ToyAdapter

    monkeypatch.setattr(ToyAdapter, "engine_options", {"wet": tales.adapter.Option()})
    monkeypatch.setattr(Ladder, "set_options", lambda game, options: setattr(game, "name", str(options)))
    assert list(local(wet=True).reset()[1]["instance"]) == ["{'wet': True}"] * 2


@pytest.mark.slow
def test_a_step_is_one_request_to_each_process_and_answers_as_envs_do(scratch, monkeypatch):
    assists = {"admissible_commands": True, "walkthrough": True, "inspect": True}
    requests, request = [], EngineProcess.request
    monkeypatch.setattr(EngineProcess, "request", lambda *args: requests.append(args[:2]) or request(*args))
    with tales.Batch("ladder", 6, processes=2, **assists) as batch:
        batch.reset(options={"instances": (seeds := [0, 1, 2, 0, 1, 2])})
        opened = {(process, games[0][1][0][1][0].index) for process, games in requests if games[0][0] is None}
        assert Counter(index for _, index in opened) == {0: 1, 1: 2, 2: 1}  # only the cut divides a group

        requests.clear()
        batch.step(["up\n"] * 6)
        assert [len(games) for _, games in requests] == [3, 3]
        infos = batch.step(commands := ["up", "jump", "down", "leave", "", "\0"])[4]
        for place, (seed, command) in enumerate(zip(seeds, commands, strict=True)):
            env = gym.make("tales/ToyLadder-v0", **assists)
            env.reset(seed=seed), env.step("up\n")
            expected = env.step(command)[4]
            assert {key: infos[key][place] for key in expected} == expected
        assert batch.admissible_commands() == list(infos["admissible_commands"])

        requests.clear()
        batch.reset()
        closed = [key for _, games in requests for key, calls in games if calls[0][0] == "close"]
        assert (len(closed), len(workers()), len(list(scratch.iterdir()))) == (6, 2, 2)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["crash", "halt", pytest.param("hang", marks=pytest.mark.exhaustive)])
def test_a_command_that_breaks_the_engine_costs_no_game_its_place(scratch, monkeypatch, command):
    monkeypatch.setenv("TALES_ENGINE_TIMEOUT", "3")
    with tales.Batch("ladder", 3, processes=1, admissible_commands=True) as batch:
        batch.reset(options={"instances": [0, 1, 2]})
        batch.step(["up", "up", "down"])
        texts, rewards, *_ = batch.step(["down", command, "down"])
        assert (texts, list(rewards)) == (
            ("Move 2: rung 0.", NOT_UNDERSTOOD, "Move 2: rung -2."),
            [-1, 0, -1],
        )
        texts, *_, infos = batch.step(["up"] * 3)
        assert texts == ("Move 3: rung 1.", "Move 2: rung 2.", "Move 3: rung -1.")
        assert list(infos["admissible_commands"]) == [["down", "up"]] * 3
        assert [step.skipped for step in batch.rollouts()[1].steps] == [None, "incident", None]


def test_a_step_that_fails_half_way_calls_for_a_reset(monkeypatch):
    batch = local()
    batch.reset()
    monkeypatch.setenv("TOY_TEXT", " It rains.")
    with pytest.raises(EngineError, match="not deterministic"):
        batch.step(["up", "halt"])
    with pytest.raises(GameOver, match="Call reset"):
        batch.step(["up", "up"])
    assert batch.reset()[0][0].endswith("It rains.")
