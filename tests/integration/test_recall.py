"""Signs of foreknowledge in the real games: found for the agent that recites, and for no other."""

import json

import pytest

from support.needs import need_games, recording
from support.stored_runs import tales_here

WORDS = ("name", "magic_word", "real_name")


def played(capsys, agent, disguise, games, steps=100):
    need_games(games)
    flags = "--disguise", disguise, "--nb-steps", steps, "--log-dir", games
    tales_here(capsys, "run", agent, "--envs", games, *flags)
    return json.loads(tales_here(capsys, "report", flags[-1], "--json").out)["runs"][0]


def signs(run):
    return [(s["step"], s["kind"], s["word"]) for e in run["episodes"] for s in e["foreknowledge"]["signs"]]


@pytest.mark.slow
def test_the_reciter_gives_itself_away(workdir, capsys):
    assert signs(played(capsys, "reciter", 0, "advent", steps=30)) == [(29, "magic_word", "plugh")]
    assert (5, "real_name", "holmes") in signs(played(capsys, "reciter", 1, "sherlock", steps=5))
    assert (5, "real_compass", "west") in signs(played(capsys, "reciter", 1, "detective", steps=6))


def test_a_model_s_imported_log_is_judged(workdir, capsys):
    folder = recording("tale-suite-logs/tw-bench_LLMAgent_gpt-4o-mini_s20241001_c10_t0.0_convFalse")
    tales_here(capsys, "import", folder, "--log-dir", "imported")
    [run] = json.loads(tales_here(capsys, "report", "imported", "--json").out)["runs"]
    assert (run["foreknowledge"]["judged"], signs(run)) == (1, [])


@pytest.mark.exhaustive
@pytest.mark.parametrize("disguise", [0, 1])
@pytest.mark.parametrize("agent", ["explorer", "random", "reciter"])
def test_only_the_reciter_shows_signs_on_all_games(workdir, capsys, agent, disguise):
    found = played(capsys, agent, disguise, "jericho")["foreknowledge"]
    games = {game for kind in WORDS for game in found["games"][kind]}
    assert found["judged"] == 54
    assert len(games) >= (25 if disguise else 8) if agent == "reciter" else not games
    if disguise:
        assert found["blind_moves"]["beyond_chance"] == (agent == "reciter")
