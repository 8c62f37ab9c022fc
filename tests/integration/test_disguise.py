"""Disguised games in runs and over MCP."""

import json

import pytest

from support import cli
from support.mcp_servers import QUERIES, stdio
from support.needs import need_games
from support.stored_runs import tales_here


@pytest.fixture(autouse=True, scope="module")
def games():
    need_games("jericho")


def overall(capsys, agent, number, *games):
    folder = f"{agent}-{number}"
    tales_here(capsys, "run", agent, "--envs", *games, "--disguise", number, "--log-dir", folder)
    return json.loads(tales_here(capsys, "report", folder, "--json").out)["runs"][0]["overall"]


@pytest.mark.slow
def test_a_disguise_stops_reciting_and_is_reported_and_verified(workdir, capsys):
    assert overall(capsys, "reciter", 0, "detective") == overall(capsys, "walkthrough", 1, "detective")
    assert overall(capsys, "reciter", 1, "detective") < overall(capsys, "reciter", 0, "detective") / 4
    assert "disguise=1" in tales_here(capsys, "report", "reciter-1").out
    tales_here(capsys, "verify", "reciter-1", "walkthrough-1")


@pytest.mark.exhaustive
@pytest.mark.parametrize("number", range(1, 6))
def test_reciting_scores_at_most_15_percent(workdir, capsys, number):
    assert overall(capsys, "reciter", number, "jericho") <= 0.15


def test_games_that_it_cannot_disguise_are_refused_before_a_run_begins(workdir, capsys):
    need_games("TWXCoinCollector")
    done = tales_here(capsys, "run", "random", "--envs", "zork1", "TWXCoinCollector", "--disguise", 1, code=2)
    assert "TWXCoinCollector is not one of them" in done.err
    assert not list(workdir.glob("logs/*"))


@pytest.mark.slow
def test_the_mcp_server_does_not_name_the_game(workdir):
    need_games("TWXCoinCollector")
    with stdio("mcp", "--game", "zork1", "--disguise", "1", command=cli.command()) as player:
        assert "East of House" in player.play("e")
        told = [player.client.instructions, *(player.call(tool) for tool in [*QUERIES, "new_game"])]
        assert "The game is hidden" in told[0]
        assert "zork1" not in repr(told).lower()
        assert "not one of them" in player.error("new_game", game="TWXCoinCollector")
