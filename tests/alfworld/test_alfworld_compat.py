import json
import pickle
import re
import shutil
import sys
from inspect import signature
from pathlib import Path

import pytest
import yaml

from support.needs import need_games
from tales.errors import GameOver, Unavailable, UsageError
from tales_alfworld._adapter import ARCHIVE, ALFWorldAdapter
from tales_alfworld.compat import AlfworldEnvs, build_alfworld_envs, get_environment

LIMIT = 7
# The package runs its expert when it trains, and the expert needs some task.
EXPERTS_TASK = {
    "object_target": "Pen",
    "parent_target": "Desk",
    "toggle_target": "",
    "mrecep_target": "",
    "object_sliced": False,
}
SPLITS = ["train", "eval_in_distribution", "eval_out_of_distribution"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """ALFWorld's layout with five small games, and one of each kind that it leaves out."""
    need_games("alfworld")
    root = tmp_path_factory.mktemp("data")
    files = sorted(ARCHIVE.files("valid_seen"), key=lambda file: file.stat().st_size)
    games = [json.loads(file.read_bytes()) for file in files[:40] if file.name == "game.tw-pddl"]
    games = [game for game in games if len(game["walkthrough"]) < LIMIT - 1][:5]

    def add(name, game, task_type="pick_and_place_simple"):
        (folder := root / "games" / name / "trial").mkdir(parents=True)
        if game:
            (folder / "game.tw-pddl").write_text(json.dumps(game))
        if task_type:
            trajectory = {"task_type": task_type, "pddl_params": EXPERTS_TASK}
            (folder / "traj_data.json").write_text(json.dumps(trajectory))

    for number, game in enumerate(games):
        add(f"game{number}", game)
    add("movable", games[0])
    add("AppleSliced", games[0])
    add("other-type", games[0], "pick_two_obj_and_place")
    add("no-trajectory", games[0], None)
    add("no-game", None)
    add("unsolvable", games[0] | {"solvable": False})
    add("unchecked", {key: value for key, value in games[0].items() if key != "solvable"})
    return root


@pytest.fixture
def config(data, monkeypatch):
    monkeypatch.setenv("ALFWORLD_DATA", str(data))
    monkeypatch.setattr(sys, "argv", sys.argv[:])
    return {
        "dataset": dict.fromkeys(
            ["data_path", "eval_id_data_path", "eval_ood_data_path"], "$ALFWORLD_DATA/games"
        )
        | {"num_train_games": 3, "num_eval_games": -1},
        "env": {
            "type": "AlfredTWEnv",
            "task_types": [1, 2],
            "domain_randomization": False,
            "expert_type": "handcoded",
            "goal_desc_human_anns_prob": 0,
        },
        "general": {"training_method": "dagger"},
        "dagger": {"training": {"max_nb_steps_per_episode": LIMIT}},
        "rl": {"training": {"max_nb_steps_per_episode": 2}},
    }


def theirs(config, split):
    from alfworld.agents.environment import get_environment

    return get_environment("AlfredTWEnv")(config, train_eval=split)


def ours(config, split="eval_in_distribution"):
    return get_environment("AlfredTWEnv")(config, train_eval=split)


def build(config, folder, *args, **kwargs):
    (path := folder / "config.yaml").write_text(yaml.safe_dump(config))
    return build_alfworld_envs(path, *args, **kwargs)


def script(file, wins):
    """Commands for more steps than the limit. The first is refused for its line break."""
    plan = ALFWorldAdapter().open_file(Path(file), "standard").walkthrough()
    played = [plan[0].replace(" ", "\n"), *(f" {each}\n" for each in (plan if wins else plan[:-1]))]
    return (played + ["inventory", "look"] * LIMIT)[: LIMIT + 2]


@pytest.mark.parametrize("split", SPLITS)
def test_the_games_are_those_that_alfworld_lists(config, split):
    real, mine = theirs(config, split), pickle.loads(pickle.dumps(ours(config, split)))
    assert (mine.game_files, mine.num_games) == (real.game_files, real.num_games)
    assert mine.num_games == (3 if split == "train" else 5)


@pytest.mark.parametrize("seed", [None, 0, 42])
def test_the_order_is_alfworlds_over_several_passes(config, seed, monkeypatch):
    real, mine = (each(config, SPLITS[1]).init_env(batch_size=1) for each in (theirs, ours))
    loaded = []
    monkeypatch.setattr(real.batch_env, "load", loaded.extend)  # loading takes it seconds
    monkeypatch.setattr(real.batch_env, "reset", lambda: (None, None))
    if seed is not None:
        assert mine.seed(seed) == real.seed(seed)
    for skipped in [0, 0, 2, 0, 0, 0, 7, 0, 0, 0]:
        for env in real, mine:
            env.skip(skipped)
        real.reset()
        assert mine.reset()[1]["extra.gamefile"] == loaded[-1:]


@pytest.mark.parametrize(
    ("split", "method", "size", "resets"),
    [
        pytest.param(SPLITS[2], "dagger", 1, 1, marks=pytest.mark.slow),
        pytest.param(SPLITS[1], "dagger", 2, 3, marks=pytest.mark.exhaustive),
        pytest.param("train", "dagger", 1, 2, marks=pytest.mark.exhaustive),
        pytest.param("train", "dqn", 1, 1, marks=pytest.mark.exhaustive),
    ],
)
def test_each_step_equals_alfworlds_also_after_the_end(config, split, method, size, resets):
    config["general"]["training_method"] = method
    real, mine = (each(config, split).init_env(batch_size=size) for each in (theirs, ours))

    def same(one, other):
        if (split, method) == ("train", "dagger"):
            assert [set(each) for each in one[-1].pop("facts")] == [
                set(each) for each in other[-1].pop("facts")
            ]
            for infos in one[-1], other[-1]:  # the experts differ: ours knows where things are
                for (command,), allowed in zip(
                    infos.pop("extra.expert_plan"), infos["admissible_commands"], strict=True
                ):
                    assert command in allowed
        assert one == other
        return one

    for count in range(resets):
        files = same(mine.reset(), real.reset())[1]["extra.gamefile"]
        wins = [(count + place) % 2 == 0 for place in range(size)]
        for commands in zip(*map(script, files, wins), strict=True):
            _, _, dones, infos = same(mine.step(commands), real.step(commands))
        assert all(dones)
        assert infos["won"] == [each and method == "dagger" for each in wins]


@pytest.mark.slow
def test_verl_agents_groups_play_as_its_workers_do(config, tmp_path):
    """Each of its workers is a batch of one, whose seed is that of its group."""
    workers = [ours(config, "train").init_env(batch_size=1) for _ in range(4)]
    for place, worker in enumerate(workers):
        worker.seed(5 + place // 2)

    expert = []

    def infos_of(results):
        infos = [{k: v[0] for k, v in (each[-1] | {"observation_text": each[0]}).items()} for each in results]
        expert[:] = [(info.pop("extra.expert_plan"), info.pop("facts")) for info in infos]
        return infos

    envs = build(config, tmp_path, 5, 2, 2, {"num_cpus": 0.1}, is_train=True)
    with pytest.raises(GameOver):
        envs.step(["look"] * 4)
    for _ in range(4):
        results = [worker.reset() for worker in workers]
        infos = infos_of(results)
        assert envs.reset() == ([each[0][0] for each in results], None, infos)
        wins = [True, False, False, True]
        for commands in zip(*map(script, [each["extra.gamefile"] for each in infos], wins), strict=True):
            results = [worker.step([command]) for worker, command in zip(workers, commands, strict=True)]
            texts, scores, dones = ([each[part][0] for each in results] for part in range(3))
            rewards, infos = [10.0 * score for score in scores], infos_of(results)
            assert (stepped := envs.step(commands)) == (texts, None, rewards, dones, infos)
            assert [(info["extra.expert_plan"], info["facts"]) for info in stepped[-1]] == expert
            assert envs.get_admissible_commands == [each["admissible_commands"] for each in infos]
        assert rewards == [10.0 * each for each in wins]
    envs.close()


@pytest.mark.parametrize(
    ("part", "change", "arguments", "named"),
    [
        ("env", {"type": "AlfredThorEnv"}, {}, "AlfredThorEnv"),
        ("env", {"type": "AlfredHybrid"}, {}, "AlfredHybrid"),
        ("env", {"domain_randomization": True}, {}, "domain_randomization"),
        ("env", {"old_put": "no"}, {}, "old_put"),
        ("general", {"training_method": "ppo"}, {}, "training_method is 'ppo'"),
        ("dataset", {"data_path": None}, {}, "dataset.data_path"),
        ("env", {}, {"is_train": False, "env_kwargs": {"eval_dataset": "test"}}, "eval_out_of_distribution"),
        ("env", {}, {"env_kwargs": {"start_idx": 3}}, "start_idx"),
        ("env", {}, {"resources_per_worker": False}, "is_train"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(config, tmp_path, part, change, arguments, named):
    config[part] |= change
    with pytest.raises(UsageError, match=named):
        build(config, tmp_path, 0, 1, 1, **arguments)


def test_wrong_calls_change_nothing(config):
    env = ours(config, "train").init_env(batch_size=2)
    with pytest.raises(GameOver):
        env.step(["look"] * 2)
    _, infos = env.reset()
    going = infos["admissible_commands"][0][0]
    for commands in ("go", [going], [going, None]) * LIMIT:
        with pytest.raises(UsageError, match="2 strings"):
            env.step(commands)
    _, _, dones, after = env.step(["look"] * 2)
    assert (dones, after["admissible_commands"]) == ((False, False), infos["admissible_commands"])


def test_it_has_the_public_members_of_alfworlds_class(config, tmp_path):
    for name in "domain", "grammar":
        (tmp_path / name).write_text(f"the {name}")
    config["logic"] = {name: str(tmp_path / name) for name in ("domain", "grammar")}
    real, mine = theirs(config, "train"), ours(config, "train")
    real.get_game_logic(), mine.get_game_logic()
    assert vars(mine) == vars(real)
    for name in (name for name in vars(type(real)) if not name.startswith("_")):
        assert list(signature(getattr(mine, name)).parameters) == list(
            signature(getattr(real, name)).parameters
        )
    assert mine.is_solvable(None, mine.game_files[0])


@pytest.mark.parametrize("old_put", [False, True])
@pytest.mark.parametrize("grouped", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_expert_wins_in_reacts_wording_only_with_old_put(config, tmp_path, old_put, grouped):
    config["env"] |= {"old_put": old_put, "expert_type": "planner"}
    games = ours(config, "train")
    games.game_files = [file for file in games.game_files if "move" in games.is_solvable(None, file)[-1]]
    env = AlfworldEnvs(games, 0, 1, 1) if grouped else games.init_env(1)

    def read(result, key):
        return result[-1][0][key] if grouped else result[-1][key][0]

    for command in read(env.reset(), "extra.expert_plan"):
        result = env.step([re.sub("^move (.+) to ", r"put \1 in/on ", command)])
    env.close()
    assert read(result, "won") == old_put


def test_the_data_folder_is_by_default_in_the_home_folder(config, data, tmp_path, monkeypatch):
    monkeypatch.delenv("ALFWORLD_DATA")
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(Unavailable, match=r"\.cache/alfworld/games has no game"):
        ours(config).init_env(batch_size=1)
    shutil.copytree(data, tmp_path / ".cache/alfworld")
    games = ours(config)
    assert games.num_games == 5
    Path(games.game_files[0]).write_text("{")
    with pytest.raises(UsageError, match=r"game\.tw-pddl can't be played"):
        games.init_env(batch_size=5).reset()
    with pytest.raises(Unavailable, match=r"Can't read .*game\.tw-pddl"):
        ours(config)
