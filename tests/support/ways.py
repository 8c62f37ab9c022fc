"""The six ways to play a game, and what all of them have to answer.

Each way takes a game, commands and engine options. It gives the text and the score after each command, and
all that the player was sent. OpenEnv can't be installed beside MCP, so `tests/openenv` plays that one.
"""

import json
import sys
from contextlib import closing
from urllib.request import ProxyHandler, Request, build_opener

import tales
from support.needs import need_games
from tales.adapter import NOT_UNDERSTOOD
from tales.env import TextEnv
from tales.episode import ONE_LINE_ONLY


def flags(game, options):
    return ["--game", game, *(f"--engine-option={name}={value}" for name, value in options.items())]


def env(game, commands, **options):
    with closing(TextEnv(game, **options)) as env:
        sent = [env.reset(), *map(env.step, commands)]
    return [(text, info["score"]) for text, *_, info in sent[1:]], sent


def episode(game, commands, **options):
    with tales.Episode(game, options=options) as episode:
        steps = [episode.step(command) for command in commands]
        return [(step.text, step.score) for step in steps], [episode.shown_name, episode.info, steps]


def batch(game, commands, **options):
    with tales.Batch(game, 1, **options) as batch:
        sent = [batch.reset(options={"instances": [game]}), *(batch.step([each]) for each in commands)]
    return [(texts[0], infos["score"][0]) for texts, *_, infos in sent[1:]], sent


def mcp(game, commands, **options):
    from support.mcp_servers import stdio

    with stdio(*flags(game, options)) as player:
        steps = [player.data("play_action", action=command) for command in commands]
        sent = [player.client.instructions, steps, player.call("memory"), player.call("new_game")]
    return [(step["text"], step["score"]) for step in steps], sent


def web(game, commands, **options):
    from support.mcp_servers import listening

    def ask(method, path, **body):
        url, headers = f"{server.url}/api/games/{'a' * 32}{path}", {"Content-Type": "application/json"}
        request = Request(url, json.dumps(body).encode(), headers, method=method)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.load(response)

    with listening(
        sys.executable, "-m", "tales_benchmark", "web", *flags(game, options), "--agents"
    ) as server:
        ask("PUT", "")
        views = [ask("POST", "/steps", step=step, command=each) for step, each in enumerate(commands, 1)]
    return [(view["steps"][-1]["text"], view["score"]) for view in views], views


def keeps_the_rules_of_a_step(way):
    commands = ["up", "up\nup", "\ndown\n", "halt", "up\x1bx", "wait", "up", "up"]
    assert way("ladder", commands)[0] == [
        ("Move 1: rung 1.", 1),
        (ONE_LINE_ONLY, 1),
        ("Move 2: rung 0.", 0),
        (NOT_UNDERSTOOD, 0),
        ("Move 3: rung 1.", 1),
        ("Move 4: rung 1.", 1),
        ("Move 5: rung 2.", 2),
        ("Move 6: rung 3.", 3),
    ]


def plays_no_chain_and_no_debugging_verb(way):
    need_games("detective")
    commands = ["take paper. west. take gun", "goto 36", "goto 37"]
    assert [score for _, score in env("detective", commands, protocol="paper")[0]] == [30, 30, 40]
    answers = way("detective", commands)[0]
    assert answers == episode("detective", commands)[0]
    assert max(score for _, score in answers) <= 20  # the paper alone


def names_no_disguised_game(way):
    need_games("zork1")
    assert "zork" not in str(way("zork1", ["look"], disguise=1)[1]).lower()
