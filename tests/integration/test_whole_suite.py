"""The main job, on all 122 real games."""

import json
import shutil

import pytest

import tales as core
from support.cli import episodes, tales
from support.model_server import ModelServer
from support.needs import need_games, reference_rows

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def all_games(workdir):
    need_games("jericho", "textworld", "twx", "scienceworld", "alfworld")


def report(folder="logs"):
    (run,) = json.loads(tales("report", folder, "--json").stdout)["runs"]
    return run


def test_the_games_are_the_papers():
    expected = {(row["name"], row["framework"]) for row in reference_rows("games.csv")}
    listed = json.loads(tales("list", "--json").stdout)
    assert len(listed) == 122
    assert (
        {(game["name"], game["framework"]) for game in listed}
        == expected
        == {(e, core.env2task[e]) for e in core.envs}
    )


def test_jericho_walkthroughs_score_as_in_the_paper():
    published = {row["game"]: float(row["100"]) for row in reference_rows("published_walkthrough.csv")}
    tales("run", "walkthrough", "--envs", "jericho", "--protocol", "paper")
    run = report()
    scores = {episode["env"]: 100 * episode["norm_score"] for episode in run["episodes"]}
    assert scores == pytest.approx(published, abs=0.0501)  # the paper rounds to a tenth
    assert round(100 * run["overall"], 1) == 58.2


# ScienceWorld's solvers take two minutes for all 30 tasks.
@pytest.mark.parametrize(
    ("science", "games"),
    [("ScienceWorldFind*", 42), pytest.param("scienceworld", 68, marks=pytest.mark.exhaustive)],
)
def test_the_other_walkthroughs_win(science, games):
    tales("run", "walkthrough", "--nb-steps", 250, "--envs", "textworld", "twx", science, "alfworld")
    assert [log.steps[-1].won and log.summary.norm_score for log in episodes("logs").values()] == [1] * games


@pytest.mark.parametrize("steps", [8, pytest.param(100, marks=pytest.mark.exhaustive)])
def test_zero_shot_finishes_every_game_and_verify_catches_one_edit(steps):
    with ModelServer(record=False) as server:
        tales("run", "zero-shot", "--llm", "loopback", "--api-base", server.url, "--nb-steps", steps)
    played = report()["episodes"]
    assert [episode["status"] for episode in played] == ["finished"] * 122
    assert server.count == sum(episode["steps"] for episode in played) > 120 * steps

    shutil.copytree("logs", "edited")
    logs = episodes("edited")
    edits = {
        "JerichoEnvZork1": {"text": "Won."},
        "TWXSorting": {"score": 99},
        "TWCookingLevel1": {"command": "z"},
    }
    for game, fields in edits.items():
        lines = [json.loads(line) for line in logs[f"{game}.r0"].path.read_bytes().splitlines()]
        next(line for line in lines if (line["type"], line.get("step")) == ("step", 7)).update(fields)
        logs[f"{game}.r0"].path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    for log in logs.values():
        if log.header.game not in edits:
            log.path.unlink()
    assert "122 of 122 episodes verified" in tales("verify", "logs").stdout
    assert tales("verify", "edited", code=1).stdout.count("the log was edited: at step 7") == 3


def test_without_java_or_data_the_rest_still_runs(tmp_path):
    env = {"PATH": tmp_path, "JAVA_HOME": ""}
    done = tales("run", "random", "--nb-steps", 1, env=env)
    assert "76 of 122" in done.stdout and "Java" in done.stdout
    assert "Java" in tales("run", "random", "--envs", "twx", env=env, code=2).stderr
    assert "Java" in tales("doctor", env=env, code=1).stdout
    env = {"TALES_CACHE_HOME": tmp_path / "empty"}
    assert "tales data import" in tales("run", "random", "--envs", "zork1", env=env, code=2).stderr


def test_data_is_imported_from_a_folder_an_archive_or_a_file(tmp_path):
    story = core.registry.adapter_of("JerichoEnvZork1").datasets[0].fetch()
    (usb := tmp_path / "usb").mkdir()
    shutil.copy(story, usb)
    for number, source in enumerate([usb, shutil.make_archive(tmp_path / "games", "gztar", usb), story]):
        env = {"TALES_CACHE_HOME": tmp_path / f"cache{number}"}
        assert "1 of 54 downloads cached" in tales("data", "import", source, env=env).stdout
    assert "TALES_OFFLINE" in tales("data", "download", "jericho", env=env, code=2).stderr
    assert "holds no game file" in tales("data", "import", ".", env=env, code=2).stderr


def test_play_by_hand_is_a_new_run_each_time():
    for _ in range(2):
        done = tales("play", "detective", input="take paper\n")
    assert "Best score: 20 of 360. Steps: 1." in done.stdout
    assert tales("verify", "logs").stdout.count("1 of 1 episodes verified") == 2
    done = tales("run", "human", "--envs", "twxcoincollector", "--log-dir", "human", input="take coin\n")
    assert "100.0" in done.stdout
