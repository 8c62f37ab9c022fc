"""No agent is given the stored results of another."""

import sys
import types
from pathlib import Path

import pytest

import tales._run.identity as identity
import tales_benchmark
import tales_hosting._agent.spec as spec
from support.cli import episodes
from tales._run.fingerprint import fingerprint
from tales.store import find_runs

IMPORTS = "import dataclasses, enum, functools, re, string, types\n"
HELPERS = {
    "cache": "@functools.cache\ndef say(): return WORD",
    "lru_cache": "@functools.lru_cache(8)\ndef inner(): return WORD\ndef say(): return inner()",
    "partial": "say = functools.partial(str, WORD)",
    "bound method": "class H:\n  def say(self): return WORD\nsay = H().say",
    "callable object": "class H:\n  def __call__(self): return WORD\nsay = H()",
    "special method": "class H:\n  def __str__(self): return WORD\ndef say(): return str(H())",
    "attribute": "class H:\n  def __init__(self, w): self.w = w\nC = H(WORD)\ndef say(): return C.w",
    "cached method": "class H:\n  @functools.cache\n  def it(self): return WORD\ndef say(): return H().it()",
    "cached member": "class H:\n  @functools.cached_property\n  def it(_): return WORD\nsay = lambda: H().it",
    "dataclass": "C = dataclasses.make_dataclass('C', ['word'])(WORD)\ndef say(): return C.word",
    "namespace": "C = types.SimpleNamespace(word=WORD)\ndef say(): return C.word",
    "enum": "class E(enum.Enum):\n  GO = WORD\ndef say(): return E.GO.value",
    "pattern": "P = re.compile(WORD)\ndef say(): return P.pattern",
    "template": "T = string.Template(WORD)\ndef say(): return T.substitute()",
    "module": "m = types.ModuleType('mine')\nm.word = WORD\ndef say(): return m.word",
}


def cell(helper, word):
    notebook = {"__name__": "notebook"}
    agent = "\nclass Cell:\n  def act(self, *_): return say()"
    exec(IMPORTS + HELPERS[helper].replace("WORD", repr(word)) + agent, notebook)
    return notebook["Cell"]


def score(agent, **how):
    return tales_benchmark.run(agent, "ladder", nb_steps=3, quiet=True, **how).overall


@pytest.fixture(autouse=True)
def notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", types.ModuleType("notebook"))


@pytest.mark.parametrize("helper", HELPERS)
def test_an_edit_to_any_kind_of_helper_changes_the_fingerprint(helper):
    used = cell(helper, "up")
    before = fingerprint(used)
    assert used().act() == "up"
    assert before == fingerprint(used) == fingerprint(cell(helper, "up")) != fingerprint(cell(helper, "down"))


def test_an_edited_helper_or_argument_gets_scores_of_its_own(toy, workdir):
    assert [score(cell("cache", word)) for word in ("down", "up", "down")] == [0, 1, 0]

    class Caller:
        def __init__(self, policy):
            self.act = lambda *_: policy()

    assert [score(Caller, agent_args={"policy": p}) for p in (lambda: "down", lambda: "up")] == [0, 1]
    assert len(find_runs(["logs"])) == 4


def test_a_run_whose_helpers_were_not_recorded_is_reused_only_on_request(toy, workdir, monkeypatch, capsys):
    from tales_hosting.commandline import show_logs

    show_logs("WARNING")
    with monkeypatch.context() as early:
        early.setattr(spec, "fingerprint", lambda *objects, deep=True: fingerprint(*objects, deep=False))
        score(cell("cache", "down"))
    (stored,) = find_runs(["logs"])
    assert score(cell("cache", "up")) == 1
    assert f"add --continue-from {stored.manifest.id}" in capsys.readouterr().err
    assert score(cell("cache", "jump"), continue_from=stored.manifest.id) == 0
    assert [run.manifest.parents for run in find_runs(["logs"]) if run.manifest.parents] == [
        (stored.manifest.id,)
    ]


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
