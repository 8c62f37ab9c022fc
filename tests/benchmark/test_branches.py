"""`--continue-from RUN --at-step N`."""

import io
import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import tales_benchmark
from support.model_server import ModelServer
from support.needs import ROOT, needs_our_agents
from tales.errors import RunStopped
from tales.store import find_runs
from tales_benchmark._report.leaderboard import ranked
from tales_benchmark.results import summarize

pytestmark = needs_our_agents


@pytest.fixture
def parent(scripted, paid):
    scripted("--envs", "ladder", "--script", "up,xyzzy,down,up", "--nb-steps", 6, "--log-dir", "parent")
    paid()
    return find_runs(["parent"])[0]


def only(folder="logs"):
    (run,) = find_runs([folder])
    (log,) = run.episodes()
    return log


def commands(log):
    return [step.command for step in log.steps]


def test_a_branch_pays_and_is_credited_only_for_its_own_steps(parent, scripted, paid, cli):
    flags = "--script", "up", "--continue-from", "parent", "--at-step", 2
    assert "at most 2 steps" in scripted(*flags, "--dry-run")
    said = scripted(*flags)
    log = only()
    assert commands(log) == ["up", "xyzzy", "up", "up"]
    assert (len(paid()), log.usage.total, log.header.inherited) == (2, 20, 2)
    assert log.header.parent == parent.manifest.id
    assert "> xyzzy" in next(log.requests())[1][0].content
    assert "(branch)" in said
    assert f"a branch of {parent.manifest.id} after step 2, which added 66.7" in said
    (run,) = json.loads(cli("report", "logs", "--json"))["runs"]
    assert (run["overall"], run["gained"]) == (1, pytest.approx(2 / 3))
    assert run["episodes"][0]["inherited_score"] == 1
    assert "Nothing is left" in scripted(*flags)


def test_inherited_points_win_no_comparison_and_keep_their_assists(parent, cli):
    cli("run", "walkthrough", "--envs", "ladder", "--nb-steps", 4)
    cli("run", "random", "--continue-from", "logs", "--at-step", 2, "--log-dir", "a")
    cli("run", "random", "--continue-from", "logs", "--at-step", 2, "--log-dir", "b", "--seed", 1)
    cli("run", "random", "--continue-from", "a", "--at-step", 3, "--nb-steps", 5, "--log-dir", "c")
    for folder in "ac":
        said = cli("verify", folder)
        assert "walkthrough (in inherited steps)" in said and "verified against the game alone" in said
    others = "logs", "b", "parent", "c"
    found = [json.loads(cli("compare", "a", other, "--json"))["comparable"] for other in others]
    assert found == [True, True, False, True]
    assert "not comparable" in cli("compare", "a", "b", "parent")
    branch, plain = (summarize(find_runs([folder])[0]) for folder in ("a", "parent"))
    plain = replace(
        plain, episodes=tuple(replace(each, highscore=0, norm_score=0) for each in plain.episodes)
    )
    assert branch.overall > plain.overall
    assert [result for _, result in ranked([branch, plain])] == [plain, branch]


def test_a_branch_has_no_rank_among_the_papers_models(parent, cli, monkeypatch):
    published = {"ToyLadder": {"a model": 0.1}}
    monkeypatch.setattr("tales_benchmark._report.published.published_scores", lambda: published)
    cli("run", "random", "--continue-from", "parent", "--at-step", 2)
    assert "Rank 1 of 2" in cli("report", "parent", "--published")
    assert "inherited some of its steps, so it has no rank" in cli("report", "logs", "--published")


def test_a_branch_is_in_no_chart_of_score_against_cost(parent, scripted, cli):
    scripted("--script", "up", "--continue-from", "parent", "--at-step", 2)
    for folder, drawn in ("parent", True), ("logs", False):
        cli("report", folder, "--html", "page.html")
        assert ("Cost against score" in Path("page.html").read_text(encoding="utf-8")) == drawn


def test_each_step_and_the_plain_run_are_runs_of_their_own(parent, scripted, paid):
    for step in (1, 2):
        scripted("--continue-from", "parent", "--at-step", step)
    scripted("--envs", "ladder", "--continue-from")
    assert len(paid()) == 3 + 2 + 4
    found = {(run.manifest.settings.at_step, run.manifest.is_branch) for run in find_runs(["logs"])}
    assert found == {(1, True), (2, True), (None, False)}


def test_a_branch_resumes_and_is_extended_without_paying_twice(parent, scripted, paid, monkeypatch):
    flags = "--continue-from", "parent", "--at-step", 2
    with monkeypatch.context() as patch:
        patch.setenv("FAIL_AT", "ToyLadder 2")
        scripted(*flags, code=1)
    scripted(*flags, "-f")
    scripted("--continue-from", "logs", "--nb-steps", 5, "--log-dir", "longer")
    assert paid() == ["ToyLadder 1", "ToyLadder 2", "ToyLadder 3"]
    assert (only("longer").header.inherited, len(only("longer").steps)) == (2, 5)


@pytest.mark.parametrize("agent", ["zero-shot", "reasoning", "tools", "explorer"])
def test_a_model_is_told_the_history_and_its_branch_verifies(parent, cli, agent):
    with ModelServer(lambda request: "down") as server:
        model = "--llm", "mock", "--api-base", server.url
        model += ("--reasoning-effort", 100) * (agent == "reasoning")
        cli("run", agent, *model, "--continue-from", "parent", "--at-step", 3)
    assert any("xyzzy" in str(request.messages) for request in server.requests[:2])
    assert commands(only())[:3] == ["up", "xyzzy", "down"]
    assert only().calls[0].step == 4
    assert "NOT CHECKED" not in cli("verify", "logs")


def test_verify_runs_the_new_agent_again(parent, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("tales_agents.baselines.RandomAgent.act", lambda *_: "up")
        cli("run", "random", "--continue-from", "parent", "--at-step", 2)
    assert "did not play this: at step 3" in cli("verify", "logs", code=1)


def test_the_walkthrough_goes_on_where_it_was(parent, cli):
    cli("run", "walkthrough", "--continue-from", "parent", "--at-step", 2)
    assert commands(only()) == ["up", "xyzzy", "up", "up"]


def test_an_agent_with_no_restore_starts_again_from_the_step(parent, cli):
    seen = []

    class Forgetful:
        def act(self, obs, reward, done, infos):
            seen.append(obs)
            if len(seen) == 2:
                raise RunStopped("Out of money.")
            return "down"

    def run():
        tales_benchmark.run(Forgetful, continue_from="parent", at_step=2, tag="t", quiet=True)

    with pytest.raises(RunStopped):
        run()
    run()
    assert ["> xyzzy" in obs for obs in seen] == [True, False, True, False, False, False]
    assert commands(only()) == ["up", "xyzzy", *["down"] * 4]


@pytest.mark.slow
def test_a_harness_is_told_the_history_and_the_steps_left(parent, cli):
    words = shlex.join(
        [
            sys.executable,
            str(ROOT / "tests/support/scripted_harness.py"),
            "{url}",
            "{prompt}",
            "!print(prompt)",
            "up",
        ]
    )
    cli("run", "harness", "--command", words, "--continue-from", "parent", "--at-step", 2)
    (output,) = (note.message for note in only().notes if note.kind == "harness-output")
    assert "You have 4 steps" in output
    assert "> xyzzy" in output
    assert commands(only()) == ["up", "xyzzy", "up"]


def test_a_person_takes_over(parent, cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("up\n"))
    said = cli("play", "--continue-from", only("parent").path, "--at-step", 2)
    assert "> xyzzy" in said
    assert "of which 1 inherited" in said
    assert commands(only()) == ["up", "xyzzy", "up"]
    cli("verify", "logs")


def test_every_repeat_of_one_episodes_branch_plays_its_instance(cli):
    cli(
        "run",
        "random",
        "--envs",
        "ladder",
        "--nb-steps",
        4,
        "--repeats",
        3,
        "--vary-games",
        "--log-dir",
        "all",
    )
    past = find_runs(["all"])[0].episode("ToyLadder.r2")
    cli("run", "random", "--continue-from", past.path, "--at-step", 3, "--repeats", 2)
    (run,) = find_runs(["logs"])
    assert [(log.header.game_seed, log.steps[:3]) for log in run.episodes()] == [(2, past.steps[:3])] * 2
    assert not summarize(run).completion.gaps
    cli("verify", "logs")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at-step 0", "Use 1 or more"),
        ("--at-step 6", "Raise --nb-steps"),
        ("--at-step 7 --nb-steps 9", "end by step 6"),
        ("--at-step 2 --game-seed 4", "Leave --game-seed out"),
        ("--at-step 2 --protocol paper", "Leave --protocol out"),
        ("--at-step 2 --envs ToyLift", "none of these games"),
        ("--at-step 2 --attempts 2", "can't go with --attempts"),
        ("--at-step 2 --continue-from", "needs the run"),
    ],
)
def test_what_makes_no_branch_is_refused(parent, cli, flags, message):
    assert message in cli("run", "random", "--continue-from", "parent", *flags.split(), code=2)
    assert not Path("logs").exists()


def test_a_parent_with_the_same_id_and_other_steps_is_not_taken_for_the_first(cli, monkeypatch):
    for folder, command in (("one", "up"), ("two", "down")):
        with monkeypatch.context() as patch:
            patch.setattr("tales_agents.baselines.RandomAgent.act", lambda *_, command=command: command)
            cli("run", "random", "--envs", "ladder", "--nb-steps", 2, "--log-dir", folder)
    cli("run", "random", "--continue-from", "one", "--at-step", 1)
    assert "Add --tag" in cli("run", "random", "--continue-from", "two", "--at-step", 1, code=2)
