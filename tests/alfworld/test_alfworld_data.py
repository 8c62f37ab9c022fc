import shutil

import gymnasium as gym
import pytest

from support.needs import need_games, reference_rows
from tales import registry
from tales.data.transfer import digest
from tales.errors import Unavailable
from tales_alfworld.adapter import _GAMES, ARCHIVE, _files

GAME = "ALFWorldLookAtObjInLightSeen"


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """A cache whose `train` folder holds copies of the validation games."""
    need_games("alfworld")
    root = tmp_path / "alfworld" / "json_2.1.1"
    for file in _files(GAME, "valid"):
        folder = root.joinpath("train", *file.parts[-3:-1])
        folder.mkdir(parents=True)
        shutil.copyfile(file, folder / file.name)
    monkeypatch.setenv("TALES_CACHE_HOME", str(tmp_path))
    return root


def test_the_catalogue_is_the_benchmarks():
    rows = [row for row in reference_rows("games.csv") if row["framework"] == "alfworld"]
    assert list(_GAMES.items()) == [
        (row["name"], (row["engine_name"], row["engine_settings"])) for row in rows
    ]


def test_the_test_split_has_all_instances():
    need_games("alfworld")
    counts = [registry.locate(game).count for game in _GAMES]
    assert (sum(counts[:6]), sum(counts[6:])) == (140, 134)


def test_no_other_split_holds_a_test_instance():
    need_games("alfworld")

    def marks(split):
        files = {file for game in _GAMES for file in _files(game, split)}
        return {mark for file in files for mark in (file.parent.name, digest(file))}

    test = marks("test")
    for split in ["valid", "train"] if ARCHIVE.find("train") else ["valid"]:
        assert not marks(split) & test


def test_training_draws_from_the_train_folder(own_cache):
    with gym.make(f"tales/{GAME}_train-v0") as env:
        names = {env.reset(seed=0)[1]["instance"], *(env.reset()[1]["instance"] for _ in range(6))}
    assert len(names) > 1
    assert all(name.startswith("train/") for name in names)


def test_a_missing_split_is_never_replaced_by_another(own_cache):
    with pytest.raises(Unavailable, match="TALES_OFFLINE"):
        gym.make(f"tales/{GAME}-v0")
    with pytest.raises(Unavailable, match="no pick_two_obj_and_place games"):
        gym.make("tales/ALFWorldPickTwoObjAndPlaceSeen_train-v0")


def test_a_damaged_file_is_named(own_cache):
    file = _files(GAME, "train")[0]
    file.write_bytes(file.read_bytes()[:1000])
    with gym.make(f"tales/{GAME}_train-v0") as env, pytest.raises(Unavailable, match=file.parent.name):
        env.reset(seed=0)
