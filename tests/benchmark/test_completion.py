"""What a run lacks or hides is said, the same in every report."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.cli import episodes
from support.stored_runs import episode, write_run
from tales import Episode
from tales._run.records import episode_key, parse_episode_key
from tales.store import Reply, RunSettings, Usage
from tales_hosting import Recorder
from tales_hosting._agent.calling import reported_call


def report(cli):
    return json.loads(cli("report", "logs", "--json"))["runs"][0]


def everywhere(cli):
    """What each kind of report says."""
    cli("report", "logs", "--html", "page.html")
    folder = next(Path("logs").iterdir())
    return [
        cli("report", "logs"),
        Path("page.html").read_text(),
        cli("export", "logs", "--format", "markdown"),
        cli("export", "logs", "--format", "csv", "--out", "tables"),
        cli("compare", folder, folder),
    ]


def forget_the_plan():
    """Leave run.json as the first release wrote it."""
    for file in Path("logs").glob("*/run.json"):
        file.write_text(json.dumps({k: v for k, v in json.loads(file.read_text()).items() if k != "planned"}))


@pytest.mark.slow
def test_a_shard_is_incomplete_until_the_others_join_it(cli, scripted):
    flags = ["--envs", "ladder", "ToyStairs", "--repeats", 3, "--shard"]
    printed = [scripted(*flags, "1/2"), *everywhere(cli), cli("verify", "logs")]
    assert all("incomplete: 3 of 6 episodes finished, 3 not started" in text for text in printed)
    assert (report(cli)["complete"], report(cli)["completion"]["not_started"]) == (False, 3)
    assert "3 of 6 episodes finished, 3 in other shards" in scripted(*flags, "2/2")
    assert report(cli)["complete"] and "incomplete" not in cli("verify", "logs")


def test_a_run_that_was_extended_unevenly_lacks_nothing(cli, scripted):
    scripted("--envs", "ladder", "--repeats", 3)
    scripted("--envs", "ladder", "--instances", 2)
    assert "incomplete" not in scripted("--envs", "ToyLift", "--instances", 9)  # it has 5
    completion = report(cli)["completion"]
    assert (completion["total"], completion["missing"], completion["uncertain"]) == (9, {}, [])

    forget_the_plan()
    completion = report(cli)["completion"]
    assert (completion["missing"], completion["uncertain"]) == ({}, ["ToyLadder", "ToyLift"])


def test_removed_and_unreadable_instances_are_missing(cli, scripted):
    scripted("--envs", "ladder", "--instances", 4)
    logs = episodes("logs")
    logs["ToyLadder.i3.r0"].path.unlink()
    assert "3 of 4 episodes verified" in cli("verify", "logs")
    logs["ToyLadder.i1.r0"].path.write_text("junk\n")
    assert "2 of 4 episodes finished, 1 unreadable, 1 not started" in cli("report", "logs", code=2)


@pytest.mark.parametrize(
    ("removed", "missing", "uncertain"),
    [
        ([], [], []),
        (["ToyLift.r0"], ["ToyLift.r0"], []),
        (["ToyLift.r1"], [], ["ToyLift"]),
        (["ToyLadder.r1", "ToyLift.r1"], ["ToyLadder.r1", "ToyLift.r1"], []),
    ],
)
def test_an_early_manifest_gives_what_can_be_inferred(cli, scripted, removed, missing, uncertain):
    scripted("--envs", "ladder", "ToyLift", "--repeats", 2)
    forget_the_plan()
    for key in removed:
        episodes("logs")[key].path.unlink()
    scripted("--envs", "ladder")  # asking for less hides nothing
    completion = report(cli)["completion"]
    assert (completion["missing"].get("not_started", []), completion["uncertain"]) == (missing, uncertain)


@pytest.mark.parametrize("early", [False, True])
def test_games_played_at_will_lack_nothing(cli, early):
    recorder = Recorder(Path("logs"))
    for game in ("ToyLadder", "ToyLift", "ToyLadder"):
        with Episode(game, nb_steps=None) as played:
            file = recorder.begin(RunSettings(agent="mcp", nb_steps=None), played)
            file.append(played.step("up"), played.finish())
    if early:
        forget_the_plan()
    output = cli("verify", "logs")
    assert "3 of 3 episodes verified" in output
    assert not any(word in output for word in ("incomplete", "uneven", "not started"))


@pytest.mark.slow
def test_playing_again_is_counted_with_its_cost(cli, scripted):
    for flags in ([], ["-ff"], ["-ff"]):
        scripted("--envs", "ladder", *flags)
    assert all("2 episodes superseded" in text for text in everywhere(cli))
    assert "They had scored 33.3%. Tokens: 80 " in cli("verify", "logs")
    run = report(cli)
    assert (run["superseded"]["usage"]["cost"], run["usage"]["cost"]) == (4, 2)


def test_refusals_and_replies_cut_off_are_counted(cli):
    endings = ["refusal", "refusal", "length", "stop", "overflow"]
    write_run(Path("logs"), [episode("A", [{"reply": Reply(finish=finish)} for finish in endings])])
    for text in everywhere(cli):
        assert "2 of 4 replies refused" in text and "1 of 4 replies cut off" in text
    assert report(cli)["replies"] == {"total": 4, "refused": 2, "cut_off": 1}


@pytest.mark.parametrize(
    ("stats", "usage"),
    [
        ({"nb_tokens": 9}, Usage(unknown=9)),
        ({"nb_tokens": 9, "nb_tokens_prompt": 7}, Usage(prompt=7, unknown=2)),
        ({"nb_tokens": 9, "nb_tokens_response": 2}, Usage(prompt=7, reply=2)),
        ({"nb_tokens_prompt": 7, "nb_tokens_thinking": 2}, Usage(prompt=7, thinking=2)),
    ],
)
def test_reported_tokens_keep_their_kind(stats, usage):
    assert (reported_call(stats)[1].usage, usage.total) == (usage, 9)


def test_tokens_of_unknown_kind_are_shown_so_and_count_in_a_budget(cli):
    Path("bare.py").write_text(
        "from tales.agent import register\n"
        "class Bare:\n    def act(self, *_): return 'wait', {'nb_tokens': 9}\n"
        "register('bare', '', Bare)\n"
    )
    output = cli("run", "--agent", "bare.py", "bare", "--envs", "ladder", "--max-tokens", 18)
    assert "Tokens: 18 (18 of unknown kind)" in output


@given(st.from_regex(r"[A-Za-z0-9_-]+(\.z5)?", fullmatch=True), st.integers(0, 999), st.integers(0, 999))
def test_a_key_reads_back(game, variant, repeat):
    assert parse_episode_key(episode_key(game, variant, repeat)) == (game, variant, repeat, 0)
