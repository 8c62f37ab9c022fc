"""Folders with the same settings are one run only if they are its shards or its copies."""

import json
import shutil
from pathlib import Path

import pytest

from tales.store import find_runs


def folders(*paths):
    return [sorted(folder.parts[0] for folder in run.folders) for run in find_runs(paths)]


def replace_in(log_dir, pattern, old, new):
    for path in Path(log_dir).rglob(pattern):
        assert old in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(old, new))


@pytest.fixture
def play(scripted, monkeypatch):
    """Each log folder is played as if within one second, and with replies of its own."""

    def run(log_dir, *flags):
        with monkeypatch.context() as patch:
            if log_dir == "second":
                patch.setenv("NO_PRICE", "1")
            scripted("--log-dir", log_dir, "--concurrency", 1, *flags)
        for path in Path(log_dir).rglob("run.json"):
            path.write_text(json.dumps(json.loads(path.read_text()) | {"created": "2026-01-01T00:00:00Z"}))

    return run


@pytest.mark.parametrize("flags", [(), ("--max-tokens", 20), ("--attempts", 2)])
def test_two_plays_are_two_runs(play, cli, flags):
    play("first", *flags)
    play("second", *flags)
    assert folders("first", "second") == [["first"], ["second"]]
    assert len(json.loads(cli("report", "first", "second", "--json"))["runs"]) == 2
    assert cli("verify", "first", "second").count("episodes verified") == 2


def test_two_plays_that_agree_are_two_runs(play, scripted):
    play("first")
    scripted("--log-dir", "again")
    assert folders("first", "again") == [["first"], ["again"]]


def test_the_shards_of_two_runs_stay_with_their_own(play):
    play("first", "--shard", "1/2")
    for shard in ("2/2", "1/2"):
        play("second", "--shard", shard)
    assert folders("first", "second") == [["first"], ["second", "second"]]


def test_shards_from_two_machines_are_one_run(play):
    play("first", "--shard", "1/2")
    play("second", "--shard", "2/2")
    assert folders("first", "second") == [["first", "second"]]


@pytest.mark.parametrize("flags", [(), ("--attempts", 2)])
def test_a_copy_is_the_same_run_whenever_it_was_taken(play, cli, flags):
    play("first", "--max-tokens", 20, "-ff", *flags)
    play("first", "--max-tokens", 60, "-ff", *flags)
    shutil.copytree("first", "early")
    play("first", *flags)
    shutil.copytree("first", "late")
    replace_in("late", "episodes/*.jsonl", b"\n", b"\r\n")
    (alone,) = json.loads(cli("report", "first", "--json"))["runs"]
    (run,) = json.loads(cli("report", "early", "first", "late", "--json"))["runs"]
    for name in ("overall", "tokens", "superseded", "complete"):
        assert run[name] == alone[name]
    assert cli("verify", "early", "first", "late").count("episodes verified") == 1


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("ToyLadder*", b"rung 1", b"rung 9"),
        ("ToyLadder*", b'"check":"', b'"check":"0'),
        ("ToyLadder*", b'"type":"step"', b'"type":"stop"'),
        ("run.json", b'"scripted"', b'"genius"'),
    ],
)
def test_no_edited_copy_passes(play, cli, pattern, old, new):
    play("first")
    shutil.copytree("first", "copy")
    replace_in("copy", pattern, old, new)
    for order in (["first", "copy"], ["copy", "first"]):
        assert "MISMATCH" in cli("verify", *order, code=1)


def test_a_shard_takes_up_what_the_whole_run_added_and_pays_for_nothing_twice(play, paid):
    play("first", "--shard", "1/1", "--max-tokens", 10)
    play("first", "--max-tokens", 30)
    play("first", "--shard", "1/1")
    assert (len(paid()), folders("first")) == (12, [["first", "first"]])


def test_a_run_is_resumed_from_its_own_folder_and_not_from_its_twin(play, paid):
    play("second")
    play("first", "--max-tokens", 20)
    shutil.move("second", "first/earlier")
    paid()
    play("first")
    assert len(paid()) == 10
