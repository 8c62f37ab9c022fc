import csv
import json
import subprocess
import sys

import pytest

from support.needs import needs_our_agents
from support.stored_runs import episode, reply, tales_here, write_run
from support.toy_adapter import ToyAdapter
from tales import registry
from tales.store import Note
from tales_benchmark.results import summarize

HOSTILE = "\x1b]0;title\x07\x1b[2J[bold red]x[/] [/nope] :smile:"


@pytest.fixture
def mixed(tmp_path):
    episodes = [
        episode("JerichoEnvZork1", [0, 20, 5]),
        episode("JerichoEnvZork1", [40], repeat=1),
        episode("JerichoEnvZork2", [-5], extra=[Note(step=1, kind="incident", message="It broke.")]),
        episode("TWCookingLevel1", [150], source="generated"),
        episode("TWXCoin", [90], status="failed", error="KeyError: 'x'"),
        episode("TWXMap", [{"score": 90, "reply": reply(prompt=7, reply=2)}], status="unfinished"),
    ]
    games = {header["game"]: header["framework"] for header, _ in episodes}
    manifest = {
        "games": games | {"ALFWorldA": "alfworld", "ALFWorldB": "alfworld", "TWXLate": "textworld_express"},
        "unavailable": dict.fromkeys(["ALFWorldA", "ALFWorldB"], "No data. Import it."),
        "warnings": ("The seed was left out.",),
    }
    return write_run(tmp_path, episodes, manifest=manifest, assists=("inspect",))


def reported(capsys, *args, **how):
    return json.loads(tales_here(capsys, "report", *args, "--json", **how).out)["runs"]


def test_overall_is_the_mean_over_games_of_finished_episodes(mixed, tmp_path, capsys):
    (run,) = reported(capsys, tmp_path)
    assert (run["id"], run["agent"], run["ci95"]) == (mixed.manifest.id, "tester", None)
    assert run["overall"] == pytest.approx((0.3 + 0 + 1) / 3)
    assert run["frameworks"] == pytest.approx({"jericho": 0.15, "textworld": 1})
    assert run["coverage"] == {"scored": 3, "total": 122}
    first = {"env": "JerichoEnvZork1", "repeat": 0, "status": "finished", "steps": 3, "highscore": 20}
    assert run["episodes"][0].items() >= (first | {"max_score": 100, "norm_score": 0.2, "tokens": 0}).items()


def test_the_score_stands_beside_all_that_qualifies_it(mixed, tmp_path, capsys):
    out = tales_here(capsys, "report", tmp_path).out
    for expected in [
        "Overall 43.3% on 3 of 122 games; 100 steps; standard protocol; assists: inspect; generated cooking",
        "2 games unavailable (ALFWorldA, ALFWorldB):\n  No data. Import it.",
        "TWXCoin.r0: KeyError: 'x'",
        "1 episode unfinished, not in the score: TWXMap.r0",
        "1 game not started: TWXLate",
        "It broke.",
        "The seed was left out.",
        "Cost: unknown",
    ]:
        assert expected in out


def test_a_run_with_no_episode_has_no_score(tmp_path, capsys):
    write_run(tmp_path, [], nb_steps=None)
    out = tales_here(capsys, "report", tmp_path, "--published", "--why").out
    assert "No score yet on 0 of 122 games; no step limit" in out
    assert reported(capsys, tmp_path)[0]["overall"] is None


def test_other_games_add_to_the_coverage(tmp_path):
    assert str(summarize(write_run(tmp_path, [episode("Mine", [1])])).coverage) == "1 of 123"


def test_shards_and_instances_read_as_one_run(tmp_path, capsys):
    for variant in range(5):
        write_run(tmp_path, [episode("TWXCoin", [39 + variant], variant=variant)], shard=str(variant))
    (run,) = reported(capsys, tmp_path)
    assert run["ci95"][0] < run["overall"] == pytest.approx(0.41)
    assert run["overall"] < run["ci95"][1]


def test_rescoring_cuts_steps_and_tokens(tmp_path, capsys):
    steps = [{"score": score, "reply": reply(prompt=10)} for score in (10, 20, 80)]
    episodes = [
        episode("TWXA", steps),
        episode("TWXB", [100]),
        episode("TWXC", [30, 30], status="failed"),
        episode("TWXD", [30], status="failed"),
    ]
    write_run(tmp_path, episodes)
    (run,) = reported(capsys, tmp_path, "--at-steps", 2)
    assert run["games"] == {"TWXA": 0.2, "TWXB": 1, "TWXC": 0.3}
    assert (run["tokens"], run["nb_steps"], run["failed"]) == (20, 2, 1)
    assert run["curve"] == pytest.approx([0, 1.4 / 3, 0.5])


@pytest.mark.parametrize("steps", [0, -1, 101])
def test_rescoring_stays_within_the_run(mixed, tmp_path, capsys, steps):
    assert "from 1 to 100" in tales_here(capsys, "report", tmp_path, f"--at-steps={steps}", code=2).err


@pytest.mark.parametrize("framework", ["toy", "not-installed"])
@needs_our_agents
def test_a_rejected_share_that_no_adapter_can_tell_is_unknown(tmp_path, capsys, monkeypatch, framework):
    monkeypatch.setitem(registry.adapters(), "toy", ToyAdapter())
    steps = [{"text": "Unknown action."}]
    write_run(tmp_path / "logs", [episode("TWXA", steps), episode("Maze", steps, framework=framework)])
    assert reported(capsys, tmp_path / "logs")[0]["behaviour"]["rejected_share"] is None
    rows = [
        line.split() for line in tales_here(capsys, "report", tmp_path / "logs", "--why").out.splitlines()
    ]
    last = {row[0]: row for row in rows if row}
    assert (last["TWXA"][3], last["Maze"][3]) == ("100.0", "-")
    tales_here(capsys, "export", tmp_path / "logs", "--format", "csv", "--out", tmp_path)
    for name, known in (("episodes.csv", "1"), ("steps.csv", "True")):
        table = csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines())
        assert {row["env"]: row["rejected"] for row in table} == {"TWXA": known, "Maze": ""}


@needs_our_agents
def test_a_refusal_is_in_the_wording_of_the_games_own_engine(tmp_path, capsys):
    steps = [{"text": "Nothing happens."}]
    write_run(tmp_path, [episode("ALFWorldA", steps), episode("JerichoEnvA", steps)])
    assert reported(capsys, tmp_path)[0]["behaviour"]["rejected_share"] == 0.5


@needs_our_agents
def test_why_it_failed(tmp_path, capsys):
    there_and_back = [{"command": way, "text": f"Moves: {n}"} for n, way in enumerate(["north", "south"] * 3)]
    steps = [
        {"score": 4, "reply": reply(prompt=100, cost=0.5)},
        {"lost": True, "restart": "A small room."},
        {"won": True, "lost": True, "restart": "A small room."},
        {"text": "Unknown action."},
        {"command": "a\nb", "skipped": "multiline"},
        *there_and_back,
    ]
    write_run(tmp_path, [episode("TWXA", steps)])
    assert reported(capsys, tmp_path)[0]["behaviour"] == {
        "estimated": False,
        "steps": 11,
        "deaths": 1,
        "restarts": 2,
        "rejected_share": 0.1,
        "no_command": 1,
        "multiline": 1,
        "thoughts": 0,
        "loops": 1,
        "looping_share": 4 / 11,
        "last_progress": 1,
        "tokens_per_point": 25,
        "cost_per_point": 0.125,
    }
    assert tales_here(capsys, "report", tmp_path, "--why").out.count("TWXA") == 3


@pytest.mark.parametrize(
    "steps", [[{"command": "wait"}] * 2, [{"command": "dig", "score": score} for score in range(9)]]
)
def test_two_tries_or_a_rising_score_is_no_loop(tmp_path, steps):
    assert summarize(write_run(tmp_path, [episode("TWXA", steps)])).episodes[0].diagnosis.loops == 0


@pytest.mark.parametrize("command", ["report", "compare"])
def test_text_stays_text_in_the_terminal(tmp_path, capsys, command):
    episodes = [episode("[red]A", [1]), episode("B", [], status="failed", error=HOSTILE)]
    write_run(tmp_path, episodes, tag=HOSTILE)
    out = tales_here(capsys, command, tmp_path, tmp_path).out
    assert "\x1b" not in out and "\x07" not in out
    assert out.count("[bold red]x[/] [/nope] :smile:") >= 2


def test_a_damaged_episode_is_named_and_the_rest_reported(mixed, tmp_path, capsys):
    path = mixed.folders[0] / "episodes" / "TWCookingLevel1.r0.jsonl"
    path.write_text(path.read_text().replace('"score":150', "oops"))
    printed = tales_here(capsys, "report", tmp_path, code=2)
    assert "Overall 15.0%" in printed.out and "on 2 of 122 games" in printed.out
    assert f"{path}, line 3, is damaged" in printed.err


def test_a_folder_with_no_run_is_an_error(tmp_path, capsys):
    assert "holds no TALES run" in tales_here(capsys, "report", tmp_path, code=2).err


def test_scipy_is_imported_only_for_repeats(mixed, tmp_path):
    write_run(tmp_path / "single", [episode("TWXA", [1]), episode("TWXB", [2])])
    code = "import sys, tales_benchmark.cli as c; sys.exit(c.main(sys.argv[1:]) or 'scipy' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code, "report", tmp_path / "single"], check=True, capture_output=True
    )
