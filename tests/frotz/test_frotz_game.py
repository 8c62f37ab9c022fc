import gc
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest
from jericho import FrotzEnv

from support.needs import missing_games
from tales.adapter import NOT_UNDERSTOOD
from tales.data import find
from tales.errors import EngineError, Unavailable
from tales_frotz import FrotzGame


def story(file):
    return find(f"jericho/{file}") or missing_games(f"{file} is not in the cache")


def started(file="zork1.z5", protocol="standard", seed=None):
    game = FrotzGame(story(file), protocol)
    game.start(seed)
    return game


def texts(game, commands):
    return [game.play(command).text for command in commands]


@pytest.mark.parametrize(
    ("hostile", "plain"),
    [
        (r"\boxed{north}", "boxed{north}"),
        (r"look \U", "look  U"),
        ("look\x0e", "look"),
        ("\0look", "look"),
        ("look\ud800", "look"),
        ("open\nmailbox", "open mailbox"),
        ("a" + "é" * 200, "a" + "é" * 98),
    ],
    ids=ascii,
)
def test_unsafe_characters_are_blanked_and_long_commands_cut(hostile, plain):
    assert texts(started(), [hostile, "north"]) == texts(started(), [plain, "north"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("sherlock.z5", "undo"),
        ("sherlock.z5", " UNDO. "),
        ("detective.z5", "showverb eight"),
        ("zork1.z5", "save. restore"),
    ],
)
def test_a_crash_or_a_hang_is_not_understood_and_changes_nothing(file, command):
    game = started(file, "standard" if file == "sherlock.z5" else "paper")  # or the rules would come first
    texts(game, ["no", "look"])
    before = game.machine.image()
    assert game.play(command).text == NOT_UNDERSTOOD
    assert game.machine.image() == before


def test_a_halt_is_an_error_and_not_a_loss():
    game = started("detective.z5", "paper")
    before = game.machine.image()
    with pytest.raises(EngineError, match="halted"):
        game.play("take " + ", ".join(["paper", "gun"] * 10))
    assert game.machine.image() == before


def test_queued_keys_do_not_survive_a_start():
    game = started("advent.z5", "paper")
    texts(game, ["help", "nnnnnnnnnn"])
    game.start(None)
    assert texts(game, ["help", "q", "east"]) == texts(started("advent.z5", "paper"), ["help", "q", "east"])


@pytest.mark.parametrize("file", ["zork1.z5", "trinity.z4", "advent.z5", "lostpig.z8"])
def test_file_commands_answer_as_jericho_does_and_touch_no_file(file, workdir):
    commands = ["restore", "script", "north", "save", "east", "restore", "look", "unscript", "script"]
    commands += ["recording on", "look", "recording off", "replay", "look"]
    game, ours = started(file, seed=5), []
    for command in commands:  # each on a new machine, so a snapshot has to hold it all
        ours.append(game.play(command).text)
        snapshot, game = pickle.dumps(game.snapshot()), started(file)
        game.restore(pickle.loads(snapshot))
    assert not os.listdir(workdir)
    raw = FrotzEnv(str(story(file)), 5)
    raw.reset()
    assert ours == [raw.step(command)[0] for command in commands]


def test_a_save_reaches_neither_another_game_nor_the_next_start():
    game, failure = started(), started().play("restore")
    texts(game, ["north", "save"])
    assert started().play("restore") == failure
    assert game.play("restore") != failure
    game.start(None)
    assert game.play("restore") == failure


def test_a_snapshot_of_another_build_is_replayed():
    game, other = started(), started()
    texts(game, ["north", "save", "east"])
    snapshot = game.snapshot()
    other.restore(replace(snapshot, image=replace(snapshot.image, build=0, memory=b"")))
    assert texts(other, ["look", "restore", "look"]) == texts(game, ["look", "restore", "look"])


def dice(seed):
    return texts(started(seed=seed), ["jump"] * 20)


@pytest.mark.parametrize(("seed", "twin"), [(0, None), (2**32 - 1, 2**31 - 1), (2**70 + 9, 9)])
def test_no_seed_means_the_clock(seed, twin):
    assert dice(seed) == dice(twin) != dice(1234)


def test_games_play_in_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(dice, range(8))) == [dice(seed) for seed in range(8)]


@pytest.mark.parametrize("length", [0, 5000])
def test_a_damaged_story_is_refused(length, tmp_path):
    (damaged := tmp_path / "cut.z5").write_bytes(story("zork1.z5").read_bytes()[:length])
    with pytest.raises(Unavailable, match="damaged"):
        FrotzGame(damaged)


@pytest.mark.slow
@pytest.mark.parametrize("rounds", [200, pytest.param(10_000, marks=pytest.mark.exhaustive)])
def test_opening_and_starting_leak_nothing(rounds):
    process = psutil.Process()

    def use(times):
        for seed in range(times):
            game = started()
            game.start(seed + 2)
            texts(game, ["script", "save"])
            game.close()
        gc.collect()
        return process.num_fds(), process.memory_info().rss

    handles, memory = use(20)
    handles_after, memory_after = use(rounds)
    assert handles_after <= handles
    assert memory_after - memory < 4 << 20


def test_a_survey_tells_lines_apart_by_what_they_do_and_leaves_no_trace():
    game = started()
    machine, lines = game.machine, ["wait", "open mailbox", "save", "restore", "open box", "xyzzy", "north"]
    before, costs = machine.image(), []
    objects = int.from_bytes(machine.story[0x0A:0x0C])
    table = slice(objects, objects + 2000)
    for line in lines:
        machine.run(line)
        costs.append(machine.instructions)
        machine.load(before)

    digests, instructions = machine.survey(lines * 20, table, "Fool", 10**6, 10**8)
    assert (digests, instructions) == (digests[:7] * 20, 20 * sum(costs))
    assert [digests.index(digest) for digest in digests[:7]] == [0, 1, 2, 2, 1, 5, 6]
    assert machine.survey(["xyzzy"], table, "Sage", 10**6, 10**8)[0] != digests[5:6]
    assert machine.image() == before
    assert machine.survey(lines, table, "Fool", 10**6, costs[0]) == (digests[:2], sum(costs[:2]))
    assert machine.survey(lines[:2], table, "Fool", 10, 10**8) == ([0, 0], 22)
