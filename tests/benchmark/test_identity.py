"""No agent is given the stored results of another."""

import sys
from pathlib import Path

import pytest

import tales_hosting._agent.identity as identity
from support.cli import episodes
from tales.store import find_runs

OPTIONED = """
import json
from tales.redaction import hide
import scripted

class Optioned(scripted.Scripted):
    operational = {"option"}

    def __init__(self, option, **flags):
        super().__init__("up,down", 1)
        self.option = json.loads(option)

    @property
    def params(self):
        return {"option": hide(self.option)}

scripted.register("optioned", "", Optioned, lambda parser: parser.add_argument("--option"))
"""


@pytest.fixture
def optioned(scripted, cli, monkeypatch):
    """Runs an agent with a model's options. `recorded` is what an early run held of them."""
    Path("optioned.py").write_text(OPTIONED)
    monkeypatch.setattr(sys, "path", sys.path[:])

    def run(option, *args, recorded=None):
        with monkeypatch.context() as early:
            if recorded:
                early.setattr(identity, "recordable", lambda params: {"option": recorded})
            play = "run", "--agent", "optioned.py", "optioned", "--envs", "ladder", "--nb-steps", 4
            return cli(*play, "--option", option, *args)

    yield run
    sys.modules.pop("scripted", None)


def test_a_run_that_hid_a_setting_is_resumed_only_when_it_is_named(optioned, paid):
    optioned('{"stop_token": "A"}', "--max-tokens", 20, recorded={"stop_token": "[hidden]"})
    (early,), _ = find_runs(["logs"]), paid()
    assert "did not record the agent's stop_token" in optioned('{"stop_token": "B"}')
    assert len(paid()) == 4
    optioned('{"stop_token": "A"}', "--continue-from", early.manifest.id)
    assert paid() == ["ToyLadder 3", "ToyLadder 4"]
    assert "Nothing is left" in optioned('{"stop_token": "A"}')


def test_a_run_that_recorded_a_key_resumes_under_its_id(optioned, paid):
    option = '{"fallbacks": [{"model": "m", "api_key": "%s"}]}'
    optioned(option % "one", "--max-tokens", 20, recorded={"fallbacks": [{"model": "m", "api_key": "one"}]})
    paid()
    optioned(option % "two")
    assert (paid(), episodes("logs")["ToyLadder.r0"].status) == (["ToyLadder 3", "ToyLadder 4"], "finished")


def test_resuming_past_a_value_that_was_taken_for_a_key_is_warned_of(optioned):
    assert "looks like a key" not in optioned('{"run_token": "experiment-2026-01"}')
    assert "run_token looks like a key" in optioned('{"run_token": "experiment-2026-02"}')
