"""A command names the run that it named in the first release, so that stored runs are still resumed.

Every id here was given by that release. If one differs, mend the code and leave the id.
"""

import shlex
import signal
import sys
from pathlib import Path

import pytest

import tales_benchmark
from support.model_server import ModelServer
from tales.store import find_runs
from tales_benchmark.cli import main

pytestmark = pytest.mark.usefixtures("toy", "workdir")

CLIMBER = """\
import tales
from tales.agent import register

from moves import UP


class Climber(tales.Agent):
    def __init__(self, **flags):
        pass

    def act(self, obs, reward, done, infos):
        return UP


def add_arguments(parser):
    for name in ("sort-key", "stop-token", "api-key", "anthropic-key", "password", "endpoint", "notes"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--max-tokens", type=int, default=5)


register("climber", "climbs", Climber, add_arguments)
"""
CLASSES = """\
import tales

UP = "up"


class Climber(tales.Agent):
    def __init__(self, pace=1, **flags):
        self.pace = pace

    def act(self, obs, reward, done, infos):
        return UP
"""
KEY = "0123456789abcdef0123"
MODEL = "--llm small --api-base URL"
CHAT = f"{MODEL} --conversation"
COMMANDS = {
    "random": "5f91f3238b4f",
    "random --protocol paper": "46e0709a227b",
    "random --seed 7 --game-seed 3 --vary-games --split train --tag é --nb-steps 2": "3bb67a5e8479",
    "random --admissible-commands --repeats 2": "3f31a8f62095",
    "walkthrough": "bcf1ca119a5b",
    "explorer": "ca4ca5f66dd6",
    "explorer --seed 1 --admissible-commands": "8e9214fcd66b",
    "explorer --without loops hints": "85c2fcc203bf",
    f"explorer {MODEL}": "8e1edaf8f285",
    f"zero-shot {CHAT}": "b8d2c6edaad0",
    f"zero-shot {CHAT} --protocol paper": "3f6209502510",
    f"zero-shot {CHAT} --key {KEY} --max-retries 1 --price-input 1 --price-output 2": "b8d2c6edaad0",
    f"zero-shot {MODEL} --no-conversation --act-temp 0.5 --context-limit 3 --seed 1": "2028e9c530a4",
    f"zero-shot {CHAT} -o top_p 0.9 -o max_tokens 20": "2b640102759f",
    f"""zero-shot {CHAT} --extra-body '{{"top_k": 20, "template": {{"think": false}}}}'""": "c726aef91707",
    f"""zero-shot {CHAT} --extra-body '{{"api_key": "{KEY}"}}'""": "3b4951e27589",
    f"""zero-shot {CHAT} --extra-body '{{"session_token": "{KEY}"}}'""": "0a7dddb3f930",
    f"react {CHAT}": "457d4fa2102b",
    f"react {CHAT} --cot-temp 0.7 --cot-max-tokens 64": "de9fd2e1e6d1",
    f"reasoning {CHAT} --reasoning-effort low": "22bfd16ee363",
    f"reasoning {CHAT} --cot-max-tokens 2048": "f51db9f66180",
    f"llm-walkthrough {CHAT} --wlkthr-limit 2": "4c10bc8baeab",
    "--agent climber.py climber": "d47f49e2e6c5",
    f"--agent climber.py climber --api-key a --anthropic-key {KEY} --password b --endpoint c": "d47f49e2e6c5",
    "--agent climber.py climber --sort-key score": "eac7188eb6cf",
    "--agent climber.py climber --stop-token END --max-tokens 9": "de9bdb03ec7d",
    "--agent climber.py climber --notes 'http://me:word@host/a?key=1&b=2'": "926a480a8cbb",
}


def stored_id():
    (run,) = find_runs([Path("logs")])
    return run.manifest.id


@pytest.fixture
def classes():
    """As in a notebook."""
    namespace = {"__name__": "notebook"}
    exec(CLASSES, namespace)
    return namespace


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_keeps_its_id(command, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("climber.py").write_text(CLIMBER)
    Path("moves.py").write_text('UP = "up"\n')
    handler = signal.getsignal(signal.SIGTERM)
    with ModelServer(lambda request: "jump") as server:
        code = main(["run", *shlex.split(command.replace("URL", server.url)), "--envs", "ToyLadder"])
    signal.signal(signal.SIGTERM, handler)
    assert (code, stored_id()) == (0, COMMANDS[command])


def test_a_name_given_to_run_keeps_its_id():
    tales_benchmark.run("random", "ToyLadder")
    assert stored_id() == COMMANDS["random"]


def test_a_tagged_instance_keeps_its_id(classes):
    tales_benchmark.run(classes["Climber"](), "ToyLadder", tag="first")
    assert stored_id() == "ce0311b8a5b8"
