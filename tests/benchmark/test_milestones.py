"""A suite whose table gives the score along the way."""

from statistics import fmean

import pytest

from support.stored_runs import episode, reply, tales_here, write_run
from tales.errors import UsageError
from tales.store import find_runs
from tales.suites import Suite, SuiteGame, load_suite
from tales_benchmark._report.behaviour import Behaviour
from tales_benchmark._report.published import walkthrough_scores
from tales_benchmark.results import summarize

GAMES = ("JerichoEnvZork1", "JerichoEnvDetective")


def write(logs, games=GAMES, **settings):
    suite = Suite(
        name="long", milestones=[40, 10], games=dict.fromkeys(GAMES, SuiteGame(instances=(0,), steps=40))
    )
    steps = [{"score": number, "reply": reply(prompt=1, cost=0.01)} for number in range(1, 41)]
    played = [episode(game, steps[:length]) for game, length in zip(games, (40, 20), strict=False)]
    manifest = {"planned": dict.fromkeys(games, (1,))}
    write_run(logs, played, suite=suite, nb_steps=None, manifest=manifest, **settings)


def ceiling(steps, games=GAMES):
    return f"{100 * fmean(walkthrough_scores(steps, 'standard')[game] for game in games):.1f}"


def test_the_table_has_the_scores_the_calls_the_cost_and_the_walkthroughs(tmp_path, capsys):
    write(tmp_path)
    write(tmp_path, GAMES[:1], agent="one")
    table = tales_here(capsys, "export", tmp_path, "--format", "markdown").out
    assert "| long | Step 10 | Step 40 | Calls | Cost |" in table
    assert r"| tester | 10.0 | 30.0 | 60 | \$0.60 |" in table
    assert f"| Walkthroughs | {ceiling(10)} | {ceiling(40)} | - | - |" in table
    assert f"on the games of one | {ceiling(10, GAMES[:1])} | {ceiling(40, GAMES[:1])} |" in table
    assert "Walkthroughs" in tales_here(capsys, "report", tmp_path).out


def test_a_step_that_was_not_reached_has_no_score(tmp_path, capsys):
    write(tmp_path)
    table = tales_here(capsys, "export", tmp_path, "--format", "markdown", "--at-steps", 15).out
    assert "| tester (altered) | 15.0 | 10.0 | - | 30 |" in table


def test_milestones_are_in_no_id_and_are_stored_only_if_given():
    suite = load_suite("tales-long")
    plain = suite.model_copy(update={"milestones": []})
    assert suite.id == plain.id
    assert "milestones" not in plain.model_dump()


def test_tales_long_is_the_benchmarks_jericho_games():
    jericho = [name for name, game in load_suite("tales").games.items() if game.group == "Jericho"]
    assert len(jericho) == 54
    assert load_suite("tales-long").games == dict.fromkeys(jericho, SuiteGame(instances=(0,), steps=500))


@pytest.mark.parametrize("steps", ["[101]", "[0]", '["a"]', "5"])
def test_a_milestone_that_no_game_reaches_is_refused(tmp_path, toy, steps):
    (tmp_path / "own.toml").write_text(f'name = "own"\nmilestones = {steps}\n[[games]]\nenvs = "ToyLadder"')
    with pytest.raises(UsageError, match="milestones"):
        load_suite(tmp_path / "own.toml")


def test_figures_from_estimated_tokens_say_so(tmp_path):
    steps = [{"score": 2, "reply": reply(prompt=8, cost=1, estimated=True)}]
    write_run(tmp_path, [episode("TWXA", steps)])
    cells = Behaviour.of(summarize(*find_runs([tmp_path]))).cells()
    assert (cells["Tokens/point"], cells["Cost/point"]) == ("4 (estimated)", "$0.50 (estimated)")
