"""The library `stories`: its catalogue, and a sample of its games."""

import csv
import json
import re
from contextlib import closing

import gymnasium as gym
import pytest

import tales
from support.cli import tales as cli
from support.needs import ROOT, missing_games
from tales import registry
from tales.errors import Unavailable, UsageError
from tales.suites import load_suite
from tales_frotz import special_commands
from tales_jericho import STORIES
from tales_jericho._library.catalogue import read_catalogue

ENTRIES = read_catalogue()
TEST, TRAIN = ([name for name in ENTRIES if ENTRIES[name].split == split] for split in ("test", "train"))
SAMPLE = ["StoryEnlightenment", "StoryDeepBreathing", "StoryCandy"]


def need(*names):
    try:
        for name in names:
            ENTRIES[name].download.fetch()
    except Unavailable as error:
        missing_games(str(error))


def test_no_author_and_no_work_is_on_both_sides():
    def marks(names):
        entries = [ENTRIES[name] for name in names]
        return {mark for e in entries for mark in (e.title, e.md5, *re.split(", | and ", e.author))}

    assert not marks(TEST) & marks(TRAIN)
    assert not {f"md5:{e.md5}" for e in ENTRIES.values()} & {file.checksum for file in STORIES.values()}


def test_the_catalogue_follows_the_labels():
    labels = csv.DictReader((ROOT / "scripts/story_labels.csv").read_text(encoding="utf-8").splitlines())
    allowed = {
        (row["file"], row["md5"], row["title"], row["author"]) for row in labels if not row["left_out"]
    }
    assert {(e.file, e.md5, e.title, e.author) for e in ENTRIES.values()} <= allowed


def test_every_route_is_fair_and_earns_points():
    for entry in ENTRIES.values():
        assert entry.start < entry.reached <= entry.maximum
        assert not any(map(special_commands, entry.route.split("/")))


def test_the_library_is_played_only_when_named():
    assert not ENTRIES.keys() & {*tales.envs, *registry.select(["*", "s*"])}
    assert registry.select(["stories"]) == registry.select(["Story*"]) == list(ENTRIES)
    assert registry.select(["stories"], split="test") == list(load_suite("stories").games) == TEST
    assert registry.select(["stories"], split="train") == TRAIN
    assert len(TEST) == 100 <= len(TRAIN)
    assert [game for games in tales.envs_per_task.values() for game in games] == tales.envs
    assert tales.envs_per_task["stories"] == list(ENTRIES)
    assert not [name for name in gym.registry if name.startswith("tales/Story")]


def test_a_story_has_only_its_own_split():
    assert f"tales-stories/{TRAIN[0]}-v0" not in gym.registry
    with pytest.raises(UsageError, match="no 'train' split"):
        tales.Batch(TEST[0], 1, split="train")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.exhaustive] * (name not in SAMPLE)) for name in ENTRIES]
)
def test_a_route_earns_what_the_catalogue_says_above_the_start(name):
    need(name)
    entry = ENTRIES[name]
    with closing(gym.make(f"tales-stories/{name}{'_train' * (name in TRAIN)}-v0", walkthrough=True)) as env:
        _, info = env.reset()
        assert (info["score"], info["max_score"]) == (0, entry.maximum - entry.start)
        for command in info["extra.walkthrough"]:
            info = env.step(command)[-1]
    assert (info["score"], info["won"]) == (entry.reached - entry.start, entry.wins)


@pytest.mark.slow
def test_a_report_says_what_the_known_routes_reach(workdir):
    need("StoryEnlightenment")
    said = cli("run", "walkthrough", "--suite", "stories", "--envs", "StoryEnlightenment").stdout
    assert re.search(r"Known routes.* 10\.0", said)  # it goes from 240 to 241, of 250
    assert json.loads(cli("report", "logs", "--json").stdout)["runs"][0]["overall"] == pytest.approx(0.1)
