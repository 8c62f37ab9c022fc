"""`--attempts`: one agent plays an instance several times, and its memory survives all that a run does."""

import json
from pathlib import Path

import pytest

from support.cli import transcripts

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
        assert infos["attempt"] == len(self.lessons) or os.environ.get("FORGETS")
        if reward >= len(self.lessons) and os.environ.get("RESIGN"):
            raise Resign
        return "up" if reward < len(self.lessons) else "wait"

    def episode_over(self, obs, info):
        self.place = f"{self.game} {info['attempt']}"
        asked = [journal.Message("user", text) for text in [*self.lessons, obs]]
        self.lessons.append(info.get("reflection") or journal.call(asked, {}, self.pay).text)
        return self.lessons[-1]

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
        assert steps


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


@pytest.mark.parametrize("agent", ["learner", "restoring"])
@pytest.mark.parametrize("resigns", ["", "yes"])
def test_three_attempts_extend_to_five_with_the_memory_whole(
    learn, report, paid, monkeypatch, agent, resigns
):
    if (agent, resigns) == ("restoring", "yes"):
        Path("learners.py").write_text(LEARNERS.replace("assert steps", "pass"))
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
