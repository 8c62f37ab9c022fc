"""An MCP client on the real engines."""

import json

import pytest

from support import cli
from support.mcp_servers import QUERIES, connect, listening, stdio, stored
from support.needs import need_games, slow_ones_in_sweeps
from tales import Episode
from tales._game.hosts import EnginePool

pytestmark = pytest.mark.slow

GAMES = {
    "JerichoEnvZork1": 14,
    "TWCookingLevel1": 20,
    "TWXCoinCollector": 60,
    "ScienceWorldFindLivingThing": 20,
    "ALFWorldPickAndPlaceSimpleSeen": 20,
}


def undisturbed(game, steps):
    """The start of the walkthrough, played with no query between moves."""
    with EnginePool() as engines, Episode(game, engines=engines) as episode:
        for command in episode.session.walkthrough()[:steps]:
            if not episode.over:
                episode.step(command)
        return episode.steps


def play_with_every_query(player, game, steps):
    player.call("new_game", game=game)
    rooms = set()
    for step in steps:
        answers = {tool: player.data(tool) for tool in QUERIES}
        assert answers["valid_actions"]["items"]
        assert answers["memory"]["steps"] == step.step - 1
        rooms.add(answers["location"]["id"])
        answer = player.play(step.command)
        assert step.text.strip() in answer
        assert f"\n\n[Score: {step.score} | Moves: {step.moves}]" in answer
    assert rooms - {None} <= {room["id"] for room in player.data("get_map")["rooms"]}
    return rooms - {None}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    with listening(*cli.command("mcp", "--http", "--log-dir", logs)) as process:
        process.logs = logs
        yield process


@pytest.mark.parametrize("game", slow_ones_in_sweeps(GAMES))
def test_a_client_scores_and_its_queries_change_nothing(server, game):
    need_games(game)
    steps = undisturbed(game, GAMES[game])
    with connect(server.url) as player:
        assert play_with_every_query(player, game, steps)
    (log,) = [log for log in stored(server.logs) if log.header.game == game]
    assert log.steps == steps
    assert log.summary.highscore > max(log.opening.score, 0)


def test_the_inventory_is_the_games_own(workdir):
    need_games("enchanter")
    with stdio("mcp", command=cli.command(), env={"GAME": "enchanter"}) as player:
        told = player.text("inventory")
        assert player.data("inventory")["text"] == told
        assert (
            told.split()
            == player.data("play_action", action="inventory")["text"].split()[: len(told.split())]
        )
        assert "spell book" in told


def test_play_over_stdio_reports_and_verifies(workdir):
    need_games("zork1")
    with stdio("mcp", command=cli.command(), env={"GAME": "zork1"}) as player:
        start = player.data("location")
        assert "mailbox" in player.text("objects_here")
        assert "open mailbox" in player.data("valid_actions")["items"]
        player.play("open mailbox", "take leaflet")
        assert player.data("inventory")["items"] == ["leaflet"]
        assert player.data("location") == start

        forests = []
        for ways in (["west"], ["east", "east"]):
            player.play(*ways)
            forests.append(player.data("location"))
        assert forests[0]["name"] == forests[1]["name"]
        assert forests[0]["id"] != forests[1]["id"]
        assert player.data("get_map")["rooms"][0]["exits"] == {"west": forests[0]["id"]}

        assert player.play("west", "up", "take egg").endswith("[Score: 5 | Moves: 8]")
        for seed in (None, 5):
            player.call("new_game", seed=seed)
            player.play("north")
    cli.tales("verify", "logs")
    runs = json.loads(cli.tales("report", "logs", "--json").stdout)["runs"]
    scores = sorted([episode["highscore"] for episode in run["episodes"]] for run in runs)
    assert scores == [[0], [5, 0]]
