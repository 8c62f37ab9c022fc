"""What an engine keeps over an episode's restarts, and the rules that a snapshot carries."""

import pickle
from dataclasses import replace

import pytest

from tales import Episode, registry
from tales.env import TextEnv
from tales.errors import UsageError

pytestmark = pytest.mark.usefixtures("toy")


@pytest.mark.parametrize(("protocol", "seed"), [("standard", 7), ("paper", None)])
def test_what_a_restart_keeps_outlasts_a_rebuild(monkeypatch, protocol, seed):
    def restart(self, seed):
        kept, opening = self.rung, self.start(seed)
        self.rung = kept
        return opening

    monkeypatch.setattr("toy.Ladder.restart", restart)
    with Episode("ladder", seed=7, protocol=protocol) as episode:
        steps = [episode.step(command) for command in ("up", "jump", "halt", "up")]
    assert steps[1].restart == f"Ladder test-2, seed {seed}."
    assert (steps[2].skipped, steps[3].text) == ("incident", "Move 1: rung 2.")


def test_a_snapshots_rules_hold_until_the_next_reset(monkeypatch):
    monkeypatch.setattr("toy.Ladder.revert_score", lambda self, revision: setattr(self, "name", "old"))
    old = TextEnv("ladder")
    old.reset()
    snapshot = old.snapshot()
    del vars(snapshot)["score_revision"], vars(snapshot)["history"]
    monkeypatch.setattr(registry, "latest_score_revision", lambda *_: 1)
    env = TextEnv("ladder")
    assert "old" in env.restore(pickle.loads(pickle.dumps(snapshot)))[0]
    assert env.snapshot().score_revision == 0
    assert "old" not in env.reset()[0]
    assert env.snapshot().score_revision == 1
    with pytest.raises(UsageError, match="Upgrade"):
        env.restore(replace(snapshot, score_revision=2))
