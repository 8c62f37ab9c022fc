"""`--attempts`: one agent plays an instance several times, and its memory survives all that a run does."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import tales_benchmark
from support.cli import episodes, transcripts
from support.needs import ROOT, needs_our_agents
from tales._run.records import FORMAT
from tales.errors import StoreError
from tales.store import find_runs, read_episode

LEARNERS = '''
import os
import tales
from tales import journal
from tales.agent import Estimate, Resign, register


class Learner(tales.Agent):
    """Climbs one rung for each lesson that it has paid for, and then waits."""

    replayable = True

    def __init__(self, seed, **flags):
        self.lessons, self.seed = [], seed

    def reset(self, obs, info, env_name):
        self.game = env_name

    def act(self, obs, reward, done, infos):
        assert infos["attempt"] == len(self.lessons)
        if reward >= len(self.lessons) and os.environ.get("RESIGN"):
            raise Resign
        return "up" if reward < len(self.lessons) else "wait"

    def episode_over(self, obs, info):
        self.place = f"{self.game} {info['attempt']}"
        asked = [journal.Message("user", text) for text in [*self.lessons, obs]]
        self.lessons.append(info.get("reflection") or journal.call(asked, {}, self.pay).text)
        return self.lessons[-1] + os.environ.get("MOOD", "")

    def pay(self):
        if os.environ.get("FAIL_AT") == self.place:
            raise ValueError("no luck")
        with open("paid.txt", "a") as file:
            print(self.place, file=file)
        text = f"Lesson of {self.place}." + " Climb." * int(os.environ.get("WORDS", 0))
        return journal.Reply(text=text, usage=journal.Usage(prompt=9, reply=1, cost=0.5))

    def estimate(self, steps):
        return Estimate(1, 10, 0.5)


class Forgetful(Learner):
    replayable = False


class Restoring(Forgetful):
    def restore(self, steps):
        assert [step.command for step in steps].count("up") == min(len(self.lessons), 3)


for klass in (Learner, Forgetful, Restoring):
    register(klass.__name__.lower(), "learns", klass, lambda p: p.add_argument("--seed", type=int, default=1))
'''
LADDER = ["ToyLadder.r0", *(f"ToyLadder.r0.a{attempt}" for attempt in range(1, 5))]


@pytest.fixture
def learn(cli, workdir):
    (workdir / "learners.py").write_text(LEARNERS)

    def run(attempts, *args, agent="learner", envs=("--envs", "ladder", "--nb-steps", 4), **how):
        return cli("run", "--agent", "learners.py", agent, *envs, "--attempts", attempts, *args, **how)

    return run


@pytest.fixture
def report(cli):
    return lambda folder="logs": json.loads(cli("report", folder, "--json"))["runs"][0]


def thirds(scores):
    return [round(3 * score, 6) for score in scores]


@pytest.mark.parametrize(("agent", "resigns"), [("learner", ""), ("learner", "yes"), ("restoring", "yes")])
def test_three_attempts_extend_to_five_with_the_memory_whole(
    learn, report, paid, monkeypatch, agent, resigns
):
    monkeypatch.setenv("RESIGN", resigns)
    learn(3, agent=agent)
    assert (thirds(report()["learning"]["curve"]), len(paid())) == ([0, 1, 2], 3)
    learn(5, agent=agent)
    run = report()
    assert paid() == ["ToyLadder 3", "ToyLadder 4"]
    assert thirds(run["learning"]["curve"]) == [0, 1, 2, 3, 3]
    assert run["learning"]["solved"] == [0, 0, 0, 1, 1]
    assert run["overall"] == run["learning"]["auc"] == pytest.approx(0.6)
    assert [(e["attempt"], e["reflection"], e["notes"]) for e in run["episodes"]] == [
        (attempt, f"Lesson of ToyLadder {attempt}.", []) for attempt in range(5)
    ]
    assert (run["complete"], run["tokens"], run["ci95"]) == (True, 50, None)
    learn(5, "--log-dir", "clean", agent=agent)
    assert transcripts("logs") == transcripts("clean")


def test_an_agent_that_cannot_remember_makes_all_its_attempts_again(learn, report, paid):
    assert "starts again" not in learn(3, agent="forgetful")
    assert "ToyLadder.r0 starts again" in learn(5, agent="forgetful")
    run = report()
    assert (thirds(run["learning"]["curve"]), run["superseded"]["episodes"]) == ([0, 1, 2, 3, 3], 3)
    assert (len(paid()), [each["notes"] for each in run["episodes"]]) == (8, 5 * [[]])


def test_memory_that_is_lost_just_before_the_first_reflection_starts_the_attempt_again(learn, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "ToyLadder 0")
    learn(2, agent="forgetful", code=1)
    monkeypatch.delenv("FAIL_AT")
    assert "ToyLadder.r0 starts again" in learn(2, "-f", agent="forgetful")


def test_an_agent_that_reflects_in_another_way_on_replay_starts_again(learn, report, monkeypatch):
    learn(2)
    monkeypatch.setenv("MOOD", "!")
    assert "ended an earlier attempt in another way" in learn(3)
    assert [each["reflection"][-1] for each in report()["episodes"]] == 3 * ["!"]


def test_a_failed_reflection_holds_back_the_later_attempts(learn, report, paid, monkeypatch):
    both = "--envs", "ladder", "ToyStairs", "--nb-steps", 4
    monkeypatch.setenv("FAIL_AT", "ToyLadder 1")
    assert "ToyLadder, attempt 2: failed. ValueError: no luck" in learn(4, envs=both, code=1)
    monkeypatch.delenv("FAIL_AT")
    assert "1 finished attempt not in the score" in learn(4, envs=both, code=1)
    run = report()
    assert (list(run["games"]), thirds(run["learning"]["curve"])) == (["ToyStairs"], [0, 1, 2, 3])
    assert (run["completion"]["missing"]["not_started"], len(paid())) == (LADDER[2:4], 5)
    learn(4, "-f", envs=both)
    assert paid() == ["ToyLadder 1", "ToyLadder 2", "ToyLadder 3"]
    assert report()["games"] == {"ToyLadder": 0.5, "ToyStairs": 0.5}


def test_a_budget_counts_the_calls_between_attempts_and_the_curve_is_of_the_same_agents(learn, report, paid):
    both = "--envs", "ladder", "ToyStairs", "--nb-steps", 4, "--concurrency", 1
    assert "at most 40 steps.\nAt most 10 model calls: roughly 100 tokens" in learn(5, "--dry-run", envs=both)
    assert "The run has cost $3.5" in learn(5, "--max-cost", 3.5, envs=both)
    run = report()
    assert (thirds(run["learning"]["curve"]), len(run["games"]), run["complete"]) == ([0, 1], 2, False)
    assert "3 episodes to play, at most 12 steps.\nAt most 3 model calls" in learn(5, "--dry-run", envs=both)
    learn(5, envs=both)
    assert (len(paid()), report()["complete"]) == (10, True)


def test_fewer_attempts_show_the_start_of_the_curve_and_ff_sets_all_aside(learn, report, paid):
    learn(5)
    assert "Overall 16.7% on 1 of 123 games; 4 steps; mean over 2 attempts" in learn(2)
    assert (len(paid()), len(report()["learning"]["curve"])) == (5, 5)
    learn(2, "-ff")
    assert (list(episodes("logs")), report()["superseded"]["episodes"]) == (LADDER[:2], 5)


def test_the_attempts_after_a_missing_one_are_played_again(learn, cli, report, paid):
    learn(4)
    paid()
    episodes("logs")[LADDER[1]].path.unlink()
    assert f"MISMATCH {LADDER[2]}: an attempt before it is missing" in cli("verify", "logs", code=1)
    assert report()["learning"]["curve"] == [0]
    assert "those after it are played again" in learn(4)
    assert (len(paid()), report()["superseded"]["episodes"], report()["overall"]) == (3, 2, 0.5)


@pytest.mark.slow
def test_a_series_stays_in_one_shard_and_can_move_to_another(learn, cli, report, paid):
    for shard in ("1/2", "2/2"):
        learn(2, "--repeats", 2, "--shard", shard)
    assert sorted(len(list(folder.glob("episodes/*"))) for folder in Path("logs").iterdir()) == [2, 2]
    learn(3, "--repeats", 2)
    for shard in ("1/2", "2/2"):
        learn(4, "--repeats", 2, "--shard", shard)
    assert paid() == sorted(2 * [f"ToyLadder {attempt}" for attempt in range(4)])
    assert (thirds(report()["learning"]["curve"]), report()["tokens"]) == ([0, 1, 2, 3], 80)
    assert "8 of 8 episodes verified" in cli("verify", "logs")


def test_a_plain_run_is_another_run_and_can_lend_its_steps_to_the_first_attempt(scripted, paid, report):
    scripted("--envs", "ladder")
    ((plain,), before) = find_runs(["logs"]), transcripts("logs")
    assert (report()["learning"], plain.manifest.format, len(paid())) == (None, FORMAT, 4)
    assert "Add --continue-from" in scripted("--envs", "ladder", "--attempts", 2, "--dry-run")
    scripted("--envs", "ladder", "--attempts", 2, "--continue-from")
    assert paid() == [f"ToyLadder {step}" for step in range(5, 9)]
    (other,) = (run for run in find_runs(["logs"]) if run.manifest.id != plain.manifest.id)
    assert (transcripts(plain.folders[0]), other.manifest.format, other.keys()) == (
        before,
        FORMAT,
        LADDER[:2],
    )


def suite(*lines):
    games = 'games = [{ envs = "ladder" }]'
    Path("own.toml").write_text("\n".join(['name = "own"', "steps = 4", "restart = false", *lines, games]))
    return "--suite", "own.toml"


@pytest.mark.parametrize("rule", ['measure = "won"', "until_won = true"])
def test_a_win_that_ends_the_attempts_is_carried_forward(learn, cli, report, paid, rule):
    assert "[4/4] ToyLadder, attempt 4" in learn(6, envs=suite(rule))
    assert "Nothing is left to play" in learn(8, envs=suite(rule))
    run, start = report(), [0, 0, 0] if "measure" in rule else [0, 1, 2]
    assert (thirds(run["learning"]["curve"]), run["learning"]["solved"]) == (
        start + [3] * 5,
        [0] * 3 + [1] * 5,
    )
    assert run["overall"] == pytest.approx((sum(start) + 15) / 24) == run["curve"][-1]
    assert (run["complete"], len(paid()), run["altered"]) == (True, 4, ["attempts"])
    assert "4 of 4 episodes verified" in cli("verify", "logs")


def test_a_suite_gives_the_attempts_and_may_count_final_scores(scripted, report):
    printed = scripted(*suite("attempts = 2", 'measure = "final"'), "--script", "up,up,down,wait,up,jump")
    run = report()
    assert [(each["highscore"], each["final_score"]) for each in run["episodes"]] == [(2, 1), (1, 1)]
    assert (thirds([*run["learning"]["curve"], run["overall"], run["curve"][-1]]), run["altered"]) == (
        [1] * 4,
        [],
    )
    assert "Assists" in printed and "mean final score over games" in printed


def test_intervals_are_over_agents_and_not_over_their_attempts(learn, report):
    learn(4, "--repeats", 2)
    assert report()["ci95"] is None  # eight episodes, but two agents
    learn(4, "--repeats", 5)
    learning, unseen = report()["learning"], 1 - 0.05 ** (1 / 5)
    assert report()["ci95"] == learning["auc_ci95"] == pytest.approx([0.5 - unseen / 2, 0.5 + unseen / 2])
    assert [learning["gain"], *learning["gain_ci95"]] == pytest.approx([1, 1 - 2 * unseen, 1])
    assert learning["curve_ci95"][0] == pytest.approx([0, unseen])


@needs_our_agents
def test_the_intervals_of_an_attempt_are_those_of_a_plain_run(toy, workdir):
    options = {"nb_steps": 6, "repeats": 6, "assists": ["admissible-commands"], "quiet": True}
    plain = tales_benchmark.run("random", "ladder", **options)
    learning = tales_benchmark.run("random", "ladder", attempts=2, **options).learning
    assert (learning.curve[0], learning.curve_ci95[0]) == (plain.overall, plain.ci95)
    assert plain.ci95[0] < plain.ci95[1]
    assert learning.gain_ci95[0] < learning.gain < learning.gain_ci95[1]


@needs_our_agents
def test_the_walkthrough_starts_again_at_each_attempt(toy, workdir):
    assert tales_benchmark.run("walkthrough", "ladder", attempts=2, quiet=True).learning.curve == [1, 1]


@needs_our_agents
def test_two_curves_are_compared_on_the_attempts_that_both_have(learn, cli):
    learn(2, "--log-dir", "a")
    learn(5, "--log-dir", "b")
    found = json.loads(cli("compare", "a", "b", "--json"))
    assert (found["attempts"], found["overall"]["difference"]) == ([2, 2], 0)
    cli("run", "walkthrough", "--envs", "ladder", "--log-dir", "plain")
    found = json.loads(cli("compare", "plain", "b", "--json"))
    assert (found["attempts"], found["overall"]["difference"]) == ([1, 5], pytest.approx(-0.4))


def test_reports_and_exports_show_the_attempts_or_refuse(learn, cli):
    learn(3)
    printed = cli("report", "logs", "--why")
    assert "area under the curve is 33.3%" in printed and "moves by +66.7 points" in printed
    assert "ToyLadder.r0, after attempt 1:\n  Lesson of ToyLadder 0." in printed
    assert "Lesson of ToyLadder 0." not in cli("report", "logs")
    assert "| 3 | 66.7 | 0.0 |" in cli("export", "logs", "--format", "markdown")
    assert "3 & 66.7 & 0.0" in cli("export", "logs", "--format", "latex")
    cli("export", "logs", "--format", "csv", "--out", "tables")
    rows = csv.DictReader(Path("tables/episodes.csv").read_text("utf-8-sig").splitlines())
    assert [(row["attempt"], row["reflection"][-2]) for row in rows] == [(n, n) for n in "012"]
    cli("export", "logs", "--format", "chat-calls", "--out", "calls.jsonl")
    calls = map(json.loads, Path("calls.jsonl").read_text().splitlines())
    assert [(call["attempt"], call["outcome"]) for call in calls] == [(n, "after-attempt") for n in range(3)]
    assert "pass off as first tries" in cli("export", "logs", "--format", "tale-suite", "--out", "x", code=2)
    assert "learned from whole attempts" in cli("report", "logs", "--at-steps", 2, code=2)


def test_a_prompt_that_holds_all_the_attempts_is_stored_once(learn, monkeypatch):
    monkeypatch.setenv("WORDS", "300")
    learn(6)
    learn(12)
    logs = list(episodes("logs").values())
    assert logs[11].path.stat().st_size < 1.05 * logs[2].path.stat().st_size
    lessons = [log.end.reflection for log in logs]
    for attempt in (11, 3, 4):
        ((_, messages, _),) = logs[attempt].requests()
        assert [message.content for message in messages[:-1]] == lessons[:attempt]
    with pytest.raises(StoreError, match="builds on the attempt before"):
        next(read_episode(logs[3].path).requests())


@pytest.mark.parametrize(("count", "message"), [(0, "Use 1 or more"), (10_001, "the limit is 10,000")])
def test_a_bad_count_is_refused(learn, count, message):
    assert message in learn(count, code=2)


@needs_our_agents
def test_stored_attempts_open_verify_and_extend(cli, report, workdir):
    name = "random_cc3ae0cf7b53"
    shutil.copytree(ROOT / "tests/fixtures/format-2" / name, workdir / "logs" / name)
    assert "2 of 2 episodes verified against the game and the agent" in cli("verify", "logs")
    again = "run", "random", "--envs", "ladder", "--nb-steps", 4, "--admissible-commands", "--attempts", 3
    assert "Resuming: 2 episodes are finished, and 1 are left" in cli(*again)
    assert [each["notes"] for each in report()["episodes"]] == [[]] * 3
