"""A session goes by the same rules as every other way to play."""

import re
import subprocess
import sys

import pytest
from openenv import GenericEnvClient

from support import ways

pytestmark = pytest.mark.slow


def openenv(game, commands, **options):
    words = [sys.executable, "-m", "tales_openenv", "--port", "0", *ways.flags(game, options)]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            with GenericEnvClient(re.search(r" at (http://\S+)", server.stderr.readline())[1]) as env:
                results = [env.reset(), *(env.step({"command": command}) for command in commands)]
                seen = [result.observation for result in results]
                return [(each["text"], each["score"]) for each in seen[1:]], [seen, env.state()]
        finally:
            server.terminate()


def test_the_rules_of_a_step(toy):
    ways.keeps_the_rules_of_a_step(openenv)


def test_fair_play():
    ways.plays_no_chain_and_no_debugging_verb(openenv)


def test_a_disguise():
    ways.names_no_disguised_game(openenv)
