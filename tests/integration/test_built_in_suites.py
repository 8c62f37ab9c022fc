"""The built-in suites, against the papers' own lists and figures."""

import json
import runpy

import pytest

import tales_benchmark
from support.needs import ROOT, need_games, reference_rows
from support.stored_runs import episode, tales_here, write_run
from tales import registry
from tales.agent import Resign
from tales.suites import built_in_suites, load_suite
from tales_agents.baselines import WalkthroughAgent
from tales_scienceworld._catalogue import TASKS, variations

EPISODES = {
    "tales": 122,
    "tales-mini": 24,
    "alfworld-unseen": 134,
    "alfworld-seen": 140,
    "scienceworld-eto": 211,
    "jttl": 6,
    "stories": 100,
}
WINS = {"Pick": 19, "Clean": 19, "Heat": 7, "Cool": 17, "Look": 16, "Pick2": 8}


def test_the_list_has_each_suite_with_its_episodes(capsys):
    rows = json.loads(tales_here(capsys, "list", "--suites", "--json").out)
    assert {row["name"]: row["episodes"] for row in rows}.items() >= EPISODES.items()


def test_each_file_is_one_that_a_user_could_have_written():
    for name, path in built_in_suites().items():
        assert (load_suite(path).name, load_suite(path).id) == (name, load_suite(name).id)


def test_tales_is_the_122_games_whatever_else_is_installed(toy):
    assert "ToyLadder" in registry.envs
    assert set(load_suite("tales").games) == {row["name"] for row in reference_rows("games.csv")}


def test_scienceworld_has_etos_variations_and_limits():
    games = load_suite("scienceworld-eto").games
    ours = {
        name: (game.steps, [variations(TASKS[name], "test")[place] for place in game.instances])
        for name, game in games.items()
    }
    assert ours == {
        row["name"]: (int(row["steps"]), list(map(int, row["test_variations"].split())))
        for row in reference_rows("scienceworld_eto.csv")
    }


def test_alfworld_has_every_task():
    need_games("alfworld")
    games = load_suite("alfworld-seen").games | load_suite("alfworld-unseen").games
    assert {name: game.instances for name, game in games.items()} == {
        name: tuple(range(registry.locate(name).count)) for name in registry.envs_per_task["alfworld"]
    }


@pytest.mark.slow
def test_alfworld_prints_the_papers_row(tmp_path, capsys):
    suite = load_suite("alfworld-unseen")
    played = [
        episode(name, [{"score": int(won), "won": won}], max_score=1, variant=place)
        for name, game in suite.games.items()
        for place in game.instances
        for won in [place < WINS[game.group]]
    ]
    planned = {name: (1,) * len(game.instances) for name, game in suite.games.items()}
    settings = {"suite": suite, "options": suite.options, "nb_steps": None}
    write_run(tmp_path, played, manifest={"planned": planned}, **settings)
    (run,) = json.loads(tales_here(capsys, "report", tmp_path, "--json").out)["runs"]
    assert run["overall"] == pytest.approx(0.6418, abs=5e-5)
    latex = tales_here(capsys, "export", tmp_path, "--format", "latex").out
    assert r"alfworld-unseen & Pick & Look & Clean & Heat & Cool & Pick2 & All \\" in latex
    assert r"tester & 79.2 & 88.9 & 61.3 & 30.4 & 81.0 & 47.1 & 64.2 \\" in latex


@pytest.mark.exhaustive
def test_a_live_agent_with_the_papers_wins_gets_the_papers_score(tmp_path, capsys):
    need_games("alfworld")
    groups = {name: game.group for name, game in load_suite("alfworld-unseen").games.items()}
    tickets = {group: iter(range(wins)) for group, wins in WINS.items()}

    class Chooser(WalkthroughAgent):
        def reset(self, obs, info, env_name):
            self.plays = next(tickets[groups[env_name]], None) is not None

        def act(self, *args):
            if not self.plays:
                raise Resign
            return super().act(*args)

    result = tales_benchmark.run(Chooser, suite="alfworld-unseen", log_dir=tmp_path, quiet=True, tag="live")
    assert (len(result.finished), f"{result.overall:.2%}") == (134, "64.18%")
    latex = tales_here(capsys, "export", tmp_path, "--format", "latex").out
    assert r"live & 79.2 & 88.9 & 61.3 & 30.4 & 81.0 & 47.1 & 64.2 \\" in latex


def test_tales_mini_is_what_its_script_chooses():
    script = runpy.run_path(ROOT / "scripts/choose_mini_suite.py")
    assert script["suite_text"]() == built_in_suites()["tales-mini"].read_text(encoding="utf-8")
