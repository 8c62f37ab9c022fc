"""A story that ends with neither a win nor a loss."""

import pytest

import tales_benchmark
from support.needs import need_games
from tales_agents.explorer._learning.planner import Planner
from tales_jericho import fetch_story


@pytest.mark.slow
def test_the_explorer_learns_that_the_game_has_ended(tmp_path, monkeypatch):
    need_games("detective")
    story, suite = tmp_path / "unknown.z5", tmp_path / "suite.toml"
    story.write_bytes(fetch_story("detective").read_bytes() + b"\0")
    suite.write_text(f'name = "once"\nsteps = 5\nrestart = false\n[[games]]\nenvs = ["{story.as_posix()}"]\n')
    script, seen, learn = iter(["quit", "y"]), [], Planner.learn
    monkeypatch.setattr("tales_agents.explorer.Explorer.decide", lambda _: next(script))
    monkeypatch.setattr(
        Planner, "learn", lambda self, command, view: seen.append(view.over) or learn(self, command, view)
    )
    tales_benchmark.run("explorer", suite=suite, attempts=1, log_dir=tmp_path / "logs", quiet=True)
    assert seen == [False, True]
