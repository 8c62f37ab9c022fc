"""A score never depends on whether its run was interrupted."""

import json
import shutil
from pathlib import Path

import pytest

from support.cli import episodes, transcripts
from tales.store import find_runs, read_episode

COUNTERS = '''
import os
import tales
from tales.agent import register
from tales.errors import RunStopped


class Counter(tales.Agent):
    """It counts its steps by itself, and pays 10 tokens for each."""

    def __init__(self, **flags):
        self.steps = 0

    def act(self, obs, reward, done, infos):
        self.steps += 1
        if os.environ.get("STOP_AT") == str(self.steps):
            raise RunStopped("Enough.")
        return self.choose(), {"nb_tokens": 10}

    def choose(self):
        return "wait" if self.steps < 3 else "up"


class Fickle(Counter):
    """It promises more than it keeps."""

    replayable = True

    def choose(self):
        return os.environ.get("FIRST", "wait") if self.steps == 1 else super().choose()


class Base(tales.Agent):
    def restore(self, steps):
        pass


class Heir(Base):
    __init__, act, choose = Counter.__init__, Counter.act, Counter.choose


for klass in (Counter, Fickle, Heir):
    register(klass.__name__.lower(), "", klass)
'''


@pytest.fixture
def count(cli, workdir, monkeypatch):
    (workdir / "counters.py").write_text(COUNTERS)

    def run(*args, agent="counter", steps=4, stop_at=None):
        with monkeypatch.context() as patch:
            patch.setenv("STOP_AT", str(stop_at))
            flags = "--envs", "ladder", "--nb-steps", steps, *args
            return cli("run", "--agent", "counters.py", agent, *flags, code=2 if stop_at else 0)

    return run


def commands(log):
    return [step.command for step in log.steps]


@pytest.mark.parametrize("agent", ["counter", "heir"])
def test_an_agent_with_no_way_back_starts_again_and_its_old_log_is_kept(count, cli, agent):
    count(agent=agent, stop_at=3)
    before = episodes("logs")["ToyLadder.r0"].path.read_bytes()
    assert "at most 4 steps" in count("--dry-run", agent=agent)
    assert "[1/1] ToyLadder: 2/3" in count(agent=agent)
    count("--log-dir", "clean", agent=agent)
    assert transcripts("logs") == transcripts("clean")
    assert [path.read_bytes() for path in find_runs(["logs"])[0].superseded()] == [before]
    assert "1 of 1 episodes verified" in cli("verify", "logs")


def test_a_replayable_agent_that_does_not_repeat_itself_starts_again(count, monkeypatch):
    count(agent="fickle", stop_at=3)
    monkeypatch.setenv("FIRST", "down")
    assert "another command at step 1" in count(agent="fickle")
    log = episodes("logs")["ToyLadder.r0"]
    assert (commands(log), log.notes) == (["down", "wait", "up", "up"], [])


def test_what_was_set_aside_counts_in_the_budget_until_ff(count):
    count(stop_at=3)
    count(stop_at=2)
    assert "The run has used 30 tokens" in count("--max-tokens", 30)
    assert len(find_runs(["logs"])[0].superseded()) == 1  # with nothing left to spend, nothing was moved
    assert "The run has used 50 tokens" in count("--max-tokens", 50)
    assert "[1/1]" in count("--max-tokens", 45, "-ff")


def test_a_parents_steps_are_not_given_to_an_agent_that_cannot_recall_them(count):
    count(steps=2)
    assert "is played from the start" in count("--continue-from")
    (run,) = (run for run in find_runs(["logs"]) if run.manifest.settings.nb_steps == 4)
    log = run.episode("ToyLadder.r0")
    assert (commands(log), log.header.parent, run.manifest.parents) == (
        ["wait", "wait", "up", "up"],
        None,
        (),
    )


def test_a_parent_that_the_agent_does_not_follow_is_tried_once(count, monkeypatch):
    count(agent="fickle", steps=3)
    monkeypatch.setenv("FIRST", "down")
    assert "starts again" in count("--continue-from", agent="fickle", stop_at=2)
    assert "starts again" not in count("--continue-from", agent="fickle")
    (run,) = (run for run in find_runs(["logs"]) if run.manifest.settings.nb_steps == 4)
    assert commands(run.episode("ToyLadder.r0")) == ["down", "wait", "up", "up"]
    assert [commands(read_episode(path)) for path in run.superseded()] == [["wait", "wait", "up"]]


def test_a_copy_from_before_the_new_start_is_the_same_run(count, cli, monkeypatch):
    count(agent="fickle", stop_at=3)
    shutil.copytree("logs", "backup")
    monkeypatch.setenv("FIRST", "down")
    count(agent="fickle")
    (run,) = json.loads(cli("report", "backup", "logs", "--json"))["runs"]
    assert run["complete"]


def test_an_episode_that_a_shard_left_starts_again_in_the_whole_run(count, cli, monkeypatch):
    count("--shard", "1/1", agent="fickle", stop_at=4)
    monkeypatch.setenv("FIRST", "down")
    count(agent="fickle")
    (run,) = find_runs(["logs"])
    assert (len(run.folders), commands(run.episode("ToyLadder.r0"))[0]) == (2, "down")
    assert "1 of 1 episodes verified" in cli("verify", Path("logs"))
