"""Gymnasium's wrappers over a batch, rollouts as coroutines, and tale-suite's lists of training games."""

import asyncio
import gc
import threading

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

import tales
from support.processes import wait_until
from tales import registry
from tales.batch import store_rollouts
from tales.errors import GameOver, UsageError
from tales.store import find_runs


@pytest.mark.parametrize("mode", AutoresetMode)
def test_wrappers_count_as_over_gymnasiums_own_vector_env(toy, mode):
    def played(vector):
        counted, seen = RecordEpisodeStatistics(vector), []
        counted.reset(seed=0)
        for _ in range(12):
            _, rewards, terminated, truncated, infos = counted.step(("up", "jump", "wait"))
            final = infos.get("final_info", {"score": np.zeros(3), "_score": np.zeros(3, bool)})
            seen.append([rewards, terminated, truncated, infos["score"], final["score"] * final["_score"]])
            seen[-1].append([bool(text) for text in infos.get("final_obs", [None] * 3)])
            if mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
                counted.reset(options={"reset_mask": ended})
        vector.close()
        returns[:] = counted.return_queue
        return np.array(seen).tolist(), counted.episode_count

    returns, envs = [], [lambda: gym.make("tales/ToyLadder-v0", max_episode_steps=5)] * 3
    theirs = played(gym.vector.SyncVectorEnv(envs, autoreset_mode=mode))
    assert played(tales.Batch("ladder", 3, max_steps=5, autoreset_mode=mode, processes=0)) == theirs
    assert theirs[1] == (11 if mode is AutoresetMode.NEXT_STEP else 18) and set(returns) == {0, 3}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_autoreset_goes_through_the_instances_and_hands_over_each_ended_game(toy, mode):
    with tales.Batch("ladder", 2, autoreset_mode=mode, processes=0) as batch:
        listed, ended = DictInfoToList(batch), []
        kept = listed.reset(seed=0)[1][1]["seed"]
        while len(ended) < 4:
            ended += [info["rollout"] for info in listed.step(["jump", "wait"])[4] if "rollout" in info]
    assert sorted([kept, *(rollout.seed for rollout in ended)]) == [0, 1, 2, 3, 4]
    assert [[step.command for step in rollout.steps] for rollout in ended] == [["jump"]] * 4


def test_a_mask_restarts_whole_groups_and_leaves_the_rest(toy):
    with tales.Batch("ladder", 4, group_size=2, processes=2) as batch:
        with pytest.raises(GameOver):
            batch.reset(options={"reset_mask": [True] * 4})
        before = batch.reset(seed=0)[1]["seed"].tolist()
        batch.step(["up"] * 4)
        for wrong in ([True], [1, 1, 0, 0], None, [[True]] * 4, [True, False, False, False]):
            with pytest.raises(UsageError, match="reset_mask"):
                batch.reset(options={"reset_mask": wrong})
        seeds = batch.reset(options={"reset_mask": np.array([False, False, True, True])})[1]["seed"].tolist()
        assert seeds[:2] == before[:2] and seeds[2] == seeds[3] not in before
        batch.reset(options={"reset_mask": [True, False, False, False], "instances": [7, 8]})
        infos = batch.step(["up"] * 4)[4]
        assert infos["score"].tolist() == [1, 2, 1, 1] and infos["seed"].tolist() == [7, *seeds[1:]]
        assert batch.state_dict()["position"] == 3


@pytest.mark.parametrize(
    "settings", [{"autoreset_mode": "x"}, {"autoreset_mode": "NextStep", "group_size": 2}]
)
def test_an_autoreset_that_cannot_work_is_refused(toy, settings):
    with pytest.raises(UsageError, match=r"NextStep|whole groups"):
        tales.Batch("ladder", 2, **settings)


def test_coroutines_share_an_engine_and_are_stored_as_a_batch_is(toy, tmp_path):
    async def roll_out(seed):
        async with tales.AsyncEpisode("ladder", seed=seed, nb_steps=3, restart=False) as episode:
            while not episode.over:
                await episode.step("up" if seed else "wait")
                engines.update(set(psutil.Process().children()) - others)
        return episode

    async def main():
        return await asyncio.gather(*map(roll_out, range(3)))

    engines, others = set(), set(psutil.Process().children())
    episodes = asyncio.run(main())
    assert [episode.summary.norm_score for episode in episodes] == [0, 1, 1] and len(engines) == 1
    wait_until(lambda: gc.collect() >= 0 and not engines & set(psutil.Process().children()))

    with tales.Batch("ladder", 3, max_steps=3, processes=0) as batch:
        batch.reset(options={"instances": [0, 1, 2]})
        for _ in range(3):
            batch.step(["wait", "up", "up"])
        runs = [find_runs(store_rollouts(each, tmp_path, "mine"))[0] for each in (episodes, batch.rollouts())]
    ours, theirs = ([(log.header.key, log.records) for log in run.episodes()] for run in runs)
    assert ours == theirs and len(ours) == 3


def test_a_new_loop_ends_the_engines_of_a_closed_one(toy):
    async def engines():
        async with tales.AsyncEpisode("ladder") as episode:
            kept.extend([episode, asyncio.get_running_loop()])
            return set(psutil.Process().children()) - others

    kept, others = [], set(psutil.Process().children())
    first, second = asyncio.run(engines()), asyncio.run(engines())
    assert len(first) == len(second) == 1 and first != second


def test_a_slow_call_holds_up_no_other_episode_and_a_cancelled_one_is_closed(toy):
    began, release, closed = threading.Event(), threading.Event(), []

    def slow(episode):
        close = episode.close
        episode.close = lambda: closed.append(close())
        began.set()
        assert release.wait(60)

    async def stuck():
        async with tales.AsyncEpisode("ladder") as episode:
            await episode.call(slow)

    async def main():
        task = asyncio.create_task(stuck())
        await asyncio.to_thread(began.wait, 60)
        async with (episode := tales.AsyncEpisode("ladder", assists=["admissible-commands"])):
            assert (await episode.step("up")).score == 1
        assert episode.info["admissible_commands"] == ["down", "up"]
        with pytest.raises(GameOver, match="async with"):
            await episode.step("up")
        with pytest.raises(UsageError, match="lader"):
            await tales.AsyncEpisode("lader").__aenter__()
        task.cancel()
        release.set()
        await asyncio.wait([task])
        assert task.cancelled() and closed

    asyncio.run(main())


def test_the_training_games_are_listed_and_never_the_test_games(toy):
    for framework, games in {"some": ["ToyLadder", "ToyLift"], "none": ["ToyLift"]}.items():
        registry._offer_as_submodule(framework, games)
    some, none = (vars(tales).pop(name) for name in ("some", "none"))
    ((name, version),) = some.train_environments
    with gym.make(f"tales/{name}-{version}", done_step=True) as env:
        assert "train-" in env.reset(seed=0)[0] and len(env.step("up")) == 4
    with pytest.raises(UsageError, match="no train split"):
        getattr(none, "train_environments", None)
    assert not hasattr(none, "other")
