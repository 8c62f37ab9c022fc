"""The agent `search`, on real games."""

import json
import re

import pytest

import tales
from support import cli
from support.needs import need_games
from tales.errors import UsageError
from tales.store import find_runs
from tales_agents.search import find_route
from tales_hosting.simulator import simulate

DETECTIVE = ("--envs", "detective", "--nb-steps", 12, "--effort", 3000)


def searched(game, steps, effort, first=(), **rules):
    with tales.Episode(game, nb_steps=steps, **rules) as episode:
        for command in first:
            episode.step(command)
        key = episode.state_key()
        with simulate(episode) as copy:
            route = find_route(copy, effort)
            assert copy.state_key() == key == episode.state_key()
        for command in route.commands:
            episode.step(command)
        assert episode.highscore == route.score
        return route


def test_it_finds_the_shortest_way_into_the_house():
    need_games("zork1")
    route = searched("zork1", 4, 4000, first=["north"])
    assert (route.score, len(route.commands)) == (10, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "rules"),
    [
        ("TWXCoinCollector", {}),
        pytest.param("TWCookingLevel1", {"source": "generated"}, marks=pytest.mark.exhaustive),
        ("ALFWorldPickAndPlaceSimpleSeen", {}),
    ],
)
def test_it_scores_in_the_other_frameworks(game, rules):
    if not rules:
        need_games(game)
    assert searched(game, 100, 1500 if rules else 40_000, **rules).score > 0


def test_a_copy_in_disguise_shows_nothing_of_the_real_game():
    need_games("zork1")
    with tales.Episode("zork1", options={"disguise": 1}) as episode, simulate(episode) as copy:
        shown = [copy.step("look"), copy.snapshot(), copy.facts(), copy.admissible_commands()]
    assert "zork" not in str(shown).lower() and not re.search(
        "[a-z]", re.sub("is in|has attribute", "", "".join(shown[2]))
    )
    assert searched("zork1", 4, 6000, options={"disguise": 1}).score == 10


def test_no_effort_is_refused():
    need_games("zork1")
    with pytest.raises(UsageError, match="1 or more"):
        searched("zork1", 4, 0)


@pytest.mark.slow
def test_a_run_has_its_assists_and_resumes_and_verifies_in_other_processes(tmp_path):
    need_games("detective")
    cli.tales("run", "search", *DETECTIVE, "--log-dir", tmp_path, env={"PYTHONHASHSEED": 1})
    (run,), whole = find_runs([tmp_path]), cli.transcripts(tmp_path)
    assert run.manifest.settings.assists == ("admissible-commands", "simulator")
    assert next(run.episodes()).summary.highscore >= 50

    (log,) = tmp_path.rglob("*Detective*.jsonl")
    lines = log.read_text().splitlines(keepends=True)
    third = [at for at, line in enumerate(lines) if json.loads(line).get("type") == "step"][2]
    log.write_text("".join(lines[:third]))
    cli.tales("run", "search", *DETECTIVE, "--log-dir", tmp_path, env={"PYTHONHASHSEED": 2})
    assert cli.transcripts(tmp_path) == whole
    assert "agent" in cli.tales("verify", tmp_path, env={"PYTHONHASHSEED": 3}).stdout
