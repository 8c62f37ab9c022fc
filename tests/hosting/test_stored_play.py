"""Snapshots, assists and storing, which an env, an episode and a batch have in common."""

import pickle
from dataclasses import replace

import pytest

from tales import Batch, Episode
from tales.adapter import Option
from tales.agent import Thought
from tales.batch import store_rollouts
from tales.env import TextEnv
from tales.errors import GameOver, UsageError
from tales.store import RunSettings, find_runs
from tales_hosting import Recorder, open_episode, replay

pytestmark = pytest.mark.usefixtures("toy")


def played(*commands, **options):
    episode = Episode("ladder", **options)
    for command in commands:
        episode.step(command)
    return episode


def verified(rollouts, folder):
    """The assists of the one run that they make, and its episodes' commands."""
    (run,) = find_runs(store_rollouts(rollouts, folder, "mine"))
    for log in run.episodes():
        episode = open_episode(log, run.manifest.settings, None)
        assert (list(replay(log, episode)), episode.finish()) == ([], log.end)
    return run.manifest.settings.assists, [[step.command for step in log.steps] for log in run.episodes()]


def test_an_episode_is_stored_with_what_it_asked(tmp_path):
    with played("up", "jump", "up\nup", Thought("hm"), "halt", seed=3) as episode:
        assert verified(episode, tmp_path) == ((), [["up", "jump", "up\nup", "hm", "halt"]])
        assert episode.admissible_commands() == ["down", "up"]
        episode.inspect()
    assert verified([episode], tmp_path)[0] == ("admissible-commands", "inspect")


def test_a_restored_episode_is_one_route_with_the_simulator(tmp_path):
    episode = played("up", "jump", Thought("hm"), seed=3, nb_steps=5)
    snapshot, then = pickle.loads(pickle.dumps(episode.snapshot())), (episode.steps[:], episode.info)
    episode.step("up"), episode.step("up")
    assert (episode.over, episode.highscore) == (True, 2)
    for each in (episode, played("down", nb_steps=5)):
        each.restore(snapshot)
        assert (each.over, each.highscore, each.info) == (False, 1, then[1])
        assert each.step("down").step == 4
        assert (each.steps[:3], each.opening.text) == (then[0], "Ladder test-3, seed 3.")
        assert verified(each, tmp_path) == (("simulator",), [["up", "jump", "hm", "down"]])


def test_an_env_that_has_searched_keeps_the_assist_after_a_reset(tmp_path):
    env = TextEnv("ladder")
    with pytest.raises(GameOver):
        env.rollout()
    env.reset(seed=1), env.step("up")
    assert verified([env.rollout()], tmp_path) == ((), [["up"]])
    env.snapshot(), env.reset(), env.step("jump")
    assert verified([env.rollout()], tmp_path) == (("simulator",), [["jump"]])


def test_a_snapshot_brings_its_assists_and_one_without_a_history_is_replayed(tmp_path):
    snapshot, episode = played("up", "down", assists=["walkthrough"]).snapshot(), played()
    episode.restore(replace(snapshot, history=None))
    assert (episode.highscore, verified(episode, tmp_path)) == (1, (("simulator",), [["up", "down"]]))
    episode.restore(snapshot)
    assert verified(episode, tmp_path)[0] == ("simulator", "walkthrough")


def test_a_game_that_no_seed_finds_again_is_not_stored():
    env = TextEnv("ladder", protocol="paper")
    env.reset(seed=1), env.reset()
    with pytest.raises(UsageError, match="Give reset"):
        env.rollout()


@pytest.mark.parametrize(
    ("taken", "here", "message"),
    [
        ({}, {"restart": False}, "restart=True"),
        ({"restart": False}, {}, "restart=False"),
        ({}, {"nb_steps": 1}, "limit here is 1"),
        ({"protocol": "paper"}, {}, "paper protocol"),
    ],
)
def test_a_snapshot_under_other_rules_is_refused(taken, here, message):
    episode = played("down", **here)
    with pytest.raises(UsageError, match=message):
        episode.restore(played("up", "jump", **taken).snapshot())
    assert (len(episode.steps), episode.info["score"]) == (1, -1)


def test_a_recorded_episode_uses_only_its_runs_assists(tmp_path):
    episode = played()
    episode.inspect()
    Recorder(tmp_path).begin(RunSettings(agent="mine", assists=("simulator",)), episode)
    assert find_runs([tmp_path])[0].manifest.settings.assists == ("inspect", "simulator")
    with pytest.raises(UsageError, match="without the assist admissible-commands"):
        episode.admissible_commands()
    with pytest.raises(UsageError, match="in another"):
        episode.restore(episode.snapshot())


@pytest.mark.parametrize("processes", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_batchs_groups_branch_from_snapshots(tmp_path, processes):
    with Batch("ladder", 4, group_size=2, max_steps=2, processes=processes) as batch:
        batch.reset(options={"instances": [1, 2]})
        batch.step(["up", "down", "jump", "up\nup"])
        snapshots = batch.snapshot([1, 2])
        batch.step(["up"] * 4)
        for wrong in (snapshots[:1], [None, None], [played("up", "up", "down").snapshot()] * 2):
            with pytest.raises(UsageError):
                batch.restore(wrong)
        with Batch("ToyLift", 2, processes=0) as other:
            assert other.restore(snapshots)[0] == batch.restore(snapshots)[0][::2]
        _, rewards, terminated, truncated, infos = batch.step(["up", "down", None, None])
        assert (list(rewards), list(infos["seed"])) == ([1, -1, 0, 0], [1, 1, 2, 2])
        assert list(terminated) == list(~truncated) == [False, False, True, True]
        routes = [["down", "up"], ["down", "down"], ["jump"], ["jump"]]
        assert verified(batch.rollouts(), tmp_path) == (("simulator",), routes)
        batch.reset()
        assert verified(batch.rollouts(), tmp_path)[0] == ("simulator",)


def test_a_disguised_game_is_not_named(monkeypatch):
    monkeypatch.setattr("toy.ToyAdapter.engine_options", {"mask": Option(hides_game=True)})
    monkeypatch.setattr("toy.Ladder.set_options", lambda *_: None)
    episode, infos = played(options={"mask": True}), Batch("ladder", 1, processes=0, mask=True).reset()[1]
    names = episode.shown_name, episode.info["instance"], *infos["game"], *infos["instance"]
    assert names == ("hidden",) * 4
    assert (played().shown_name, episode.opening.instance) == ("ToyLadder", "test-0")


def test_stored_rollouts_replay(tmp_path):
    batch, rollouts = Batch("ladder", 4, processes=0, split="train", max_steps=3), []
    for seeds, steps in (([0, 0, 3, 8], 3), ([3, "ladder", 2**40, 0], 1)):
        batch.reset(options={"instances": seeds})
        for _ in range(steps):
            batch.step(["up", "jump", "halt", "up\nup \ud800"])
        batch.admissible_commands([0])
        rollouts += pickle.loads(pickle.dumps(batch.rollouts()))
    runs = find_runs(store_rollouts(rollouts, tmp_path, "mine"))
    assert [len(run.keys()) for run in runs] == [6, 1, 1]
    assert [run.manifest.settings.assists for run in runs] == [("admissible-commands",)] * 3
    for run in runs:
        for log in run.episodes():
            episode = open_episode(log, run.manifest.settings, None)
            assert (list(replay(log, episode)), episode.finish()) == ([], log.end)
            assert (
                run.manifest.settings.seed_of(log.header.repeat, log.header.variant) == log.header.game_seed
            )
