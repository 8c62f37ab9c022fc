"""The explorer on real games: under `tales run`, and as a client of `tales mcp`."""

import json
import logging
import re
import shlex
import subprocess
import sys
from statistics import fmean

import pytest

from support.cli import command, episodes, tales
from support.model_server import ModelServer
from support.needs import need_games, slow_ones_in_sweeps
from tales.episode import Episode
from tales.mapping import GameMap
from tales_agents.baselines import RandomAgent
from tales_agents.explorer import ExplorerAgent, connect
from tales_agents.explorer.__main__ import main

ALL_ASSISTS = ("admissible-commands", "inspect")
ONE_OF_EACH = [
    "JerichoEnvZork1",
    "TWCookingLevel4",
    "TWXMapReader",
    "ScienceWorldFindLivingThing",
    "ALFWorldLookAtObjInLightSeen",
]


@pytest.fixture(autouse=True)
def _keep_the_logger(monkeypatch):
    """`main` sets it up for a terminal."""
    logger = logging.getLogger("tales")
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(logger, name, getattr(logger, name))


def play(agent, game, steps, assists=()):
    with Episode(game, nb_steps=steps, assists=assists) as episode:
        while not episode.over:
            episode.step(agent.act(episode.observation, episode.info["score"], False, episode.info))
        return episode


def commands(log):
    return [step.command for step in log.steps]


@pytest.mark.slow
@pytest.mark.parametrize("game", slow_ones_in_sweeps(ONE_OF_EACH))
def test_rooms_read_from_the_text_are_the_engines(game):
    need_games(game)
    with Episode(game) as episode:
        world, session = GameMap(), episode.session
        pairs = {(world.start(episode.observation).id, session.inspect().room_id)}
        for action in session.walkthrough()[:15]:
            if not episode.over:
                room = world.record(action, episode.step(action).text)
                pairs |= set() if episode.over else {(room.id, session.inspect().room_id)}
    assert len(pairs) == len({read for read, _ in pairs}) == len({known for _, known in pairs}) > 1


@pytest.mark.parametrize("game", slow_ones_in_sweeps(ONE_OF_EACH))
def test_finds_other_rooms_with_no_assist(game):
    need_games(game)
    agent = ExplorerAgent()
    play(agent, game, 30)
    assert len(agent.explorer.memory.map.rooms) > 1


@pytest.mark.slow
def test_does_not_die_the_same_way_twice():
    need_games("detective")
    agent = ExplorerAgent()
    episode = play(agent, "detective", 100, ALL_ASSISTS)
    deaths = [(step.room, step.command) for step in agent.explorer.memory.history if step.fatal]
    assert len(deaths) == len(set(deaths)) > 0
    assert episode.highscore > play(RandomAgent(), "detective", 100, ALL_ASSISTS).highscore


@pytest.mark.slow
def test_later_attempts_score_more_and_can_be_extended_and_verified(workdir):
    need_games("detective")
    run = ["run", "explorer", "--envs", "detective", "--admissible-commands", "--nb-steps", 15]
    tales(*run, "--log-dir", "plain")
    tales(*run, "--attempts", 2)
    assert "in another way" not in tales(*run, "--attempts", 4).stderr
    (plain,), (first, *_, last) = episodes("plain").values(), episodes("logs").values()
    assert first.steps == plain.steps
    assert last.summary.highscore > first.summary.highscore
    report = tales("report", "logs").stdout
    assert "assists: admissible-commands" in report
    assert report.count("tuned on the 54 Jericho games") == 1
    tales("verify", "logs")


@pytest.mark.exhaustive
def test_a_continued_run_pays_for_no_call_twice(workdir):
    need_games("detective")
    answers = ['{"action": "north"}', "Hmm.", '{"tool": "get_map"}', "take all"]
    with ModelServer(lambda request: answers[len(request.raw) % 4]) as server:
        run = ["run", "explorer", "--envs", "detective", "--llm", "local", "--api-base", server.url]
        shown = tales(*run, "--nb-steps", 12, "--log-dir", "whole", "-v").stderr
        calls = server.count
        tales(*run, "--nb-steps", 6, "--log-dir", "parts")
        done = tales(*run, "--nb-steps", 12, "--log-dir", "parts", "--continue-from")
        assert server.count == 2 * calls
    assert "other commands" not in done.stderr
    assert "raw reply" in shown and "parsed reply" in shown and "12. [" in shown


@pytest.mark.slow
def test_plays_over_stdio_as_it_does_in_a_run(workdir, capsys):
    need_games("detective")
    server = shlex.join(command("mcp", "--game", "detective", "--log-dir", "served"))
    assert main(["--server", server, "--nb-steps", "30"]) == 0
    direct = play(ExplorerAgent(), "detective", 30, ALL_ASSISTS)
    (served,) = episodes(workdir / "served").values()
    assert commands(served) == commands(direct)
    assert any(step.restart for step in served.steps)
    assert capsys.readouterr().out == f"Highest score: {direct.highscore} of 360, in 30 steps.\n"


@pytest.mark.slow
def test_a_client_that_sees_no_opening_knows_the_score_after_a_restart(workdir):
    need_games("detective")
    with connect(shlex.join(command("mcp", "--game", "detective", "--tools", "play_action"))) as game:
        assert game.play("take paper").score == 20
        *_, death = map(game.play, ["north", "west", "north"])
    assert (bool(death.restart), death.score) == (True, 10)


@pytest.mark.slow
def test_plays_over_http_with_few_tools_and_a_model(workdir):
    need_games("detective")
    flags = ["--http", "--port", 0, "--tools", "play_action", "--nb-steps", 3, "--log-dir", "served"]
    with subprocess.Popen(command("mcp", *flags), stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+/mcp", line)))
            client = [sys.executable, "-m", "tales_agents.explorer", "--server", url]
            with ModelServer(lambda request: json.dumps({"action": "take paper"})) as model:
                llm = ["--llm", "local", "--api-base", model.url]
                done = subprocess.run(
                    [*client, "--game", "detective", "-v", *llm], capture_output=True, text=True
                )
            refused = subprocess.run([*client, "--game", "detectiv"], capture_output=True, text=True)
        finally:
            server.terminate()
    assert re.fullmatch(r"Highest score: \d+ of 360, in 3 steps.\n", done.stdout), done.stderr
    assert "take paper (score +10" in done.stderr
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False)
    assert "detectiv" in refused.stderr


@pytest.mark.parametrize(
    "server", ["no-such-program", "", "'unclosed", shlex.join([sys.executable, "-c", "pass"])]
)
def test_a_server_that_does_not_start_is_an_error(server, capsys):
    assert main(["--server", server]) == 2
    assert "No MCP server answers" in capsys.readouterr().err


@pytest.mark.exhaustive
@pytest.mark.timeout(7200)
def test_scores_twice_as_much_as_random_on_jericho(workdir):
    need_games("jericho")
    means = {}
    for agent in ("random", "explorer"):
        tales("run", agent, "--envs", "jericho", "--admissible-commands", "--log-dir", agent)
        (run,) = json.loads(tales("report", agent, "--json").stdout)["runs"]
        means[agent] = fmean(episode["norm_score"] for episode in run["episodes"])
    assert means["explorer"] >= 2 * means["random"]
