"""No agent is given the stored results of another."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import tales
import tales_benchmark
import tales_hosting._agent.identity as identity
from support.cli import episodes
from support.needs import ROOT, needs_our_agents
from tales.errors import Unavailable
from tales.store import find_runs
from tales_hosting import agent_build
from tales_hosting._agent import file_flags


def score(agent, **how):
    return tales_benchmark.run(agent, "ladder", nb_steps=3, quiet=True, **how).overall


def test_a_class_resumes_only_under_a_tag(toy, workdir):
    weights = ["down"]

    class Policy(tales.Agent):
        def act(self, *_):
            return weights[0]

    assert [score(Policy), score(Policy, tag="first")] == [0, 0]
    weights[0] = "up"
    assert [score(Policy), score(Policy, tag="first"), score(Policy, tag="second")] == [1, 0, 1]
    assert len(find_runs(["logs"])) == 4


LOADER = """
from pathlib import Path
import scripted

class Loader(scripted.Scripted):
    operational = {"journal"}

    def __init__(self, checkpoint, **flags):
        files = [file for path in map(Path, checkpoint) for file in (path, *path.glob("*/*.pt"))]
        super().__init__(next((file.read_text() for file in files if file.is_file()), "jump"), 1)
        self.outputs = [flags[name] for name in ("out_file", "journal", "story") if flags[name]]

    def pay(self):
        for name in self.outputs:
            with open(name, "a") as file:
                file.write("step")
        return super().pay()

def flags(parser):
    parser.add_argument("--checkpoint", nargs="*", default=[])
    for name in ("--out-file", "--journal", "--story", "--place", "--run-token"):
        parser.add_argument(name)

scripted.register("loader", "", Loader, flags)
"""


@pytest.fixture
def loader(scripted, cli, paid, monkeypatch):
    """Runs an agent that plays what its checkpoint holds, and counts the replies that were paid for."""
    Path("loader.py").write_text(LOADER)
    monkeypatch.setattr(sys, "path", sys.path[:])

    def run(*args, code=0):
        cli("run", "--agent", "loader.py", "loader", "--envs", "ladder", "--nb-steps", 2, *args, code=code)
        return len(paid())

    yield run
    sys.modules.pop("scripted", None)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(("flag", "file"), [("w.pt", "w.pt"), ("ckpt", "ckpt/actor/w.pt")])
def test_a_flag_counts_by_the_content_that_it_names(loader, workdir, monkeypatch, flag, file, large):
    monkeypatch.setattr(file_flags, "_LARGE", 0 if large else 1 << 20)
    monkeypatch.setattr(file_flags, "writable_cache", lambda: workdir / "cache")
    (file := Path(file)).parent.mkdir(parents=True, exist_ok=True)
    counts = []
    for content in ("down", "down", "jump", "down"):
        file.write_text(content)
        os.utime(file, (0, 0))  # as an archive or `cp -p` leaves it
        counts.append(loader("--checkpoint", flag, "--log-dir", "ckpt/scores"))
    assert counts == [2, 0, 2, 0]


def test_weights_that_are_overwritten_during_play_stop_the_run(loader):
    Path("w.pt").write_text("down")
    flags = "--checkpoint", "w.pt", "--journal", "w.pt", "--repeats", 2, "--concurrency", 1
    assert loader(*flags, code=2) == 2
    Path("w.pt").write_text("down")
    assert (loader(*flags), len(find_runs(["logs"]))) == (2, 1)


def test_a_large_file_is_read_once(workdir, monkeypatch):
    monkeypatch.setattr(file_flags, "_LARGE", 0)
    monkeypatch.setattr(file_flags, "writable_cache", lambda: workdir / "cache")
    Path("w.pt").write_text("up")
    first = file_flags.contents_of({"weights": "w.pt"})
    monkeypatch.delattr(file_flags.hashlib, "file_digest")
    assert first and file_flags.contents_of({"weights": Path("w.pt")}) == first


@pytest.mark.parametrize(("suffix", "again"), [(".pt", 0), (".json", 2)])
def test_a_copy_is_the_same_run_unless_it_may_name_its_neighbours(loader, suffix, again):
    for name in "ab":
        Path(name + suffix).write_text("down")
    assert [loader("--checkpoint", name + suffix) for name in "ab"] == [2, again]


def test_a_checkpoint_that_was_missing_is_played_once_it_is_there(loader):
    assert [loader("--checkpoint", "w.pt") for _ in range(2)] == [2, 0]
    Path("w.pt").write_text("down")
    assert loader("--checkpoint", "w.pt") == 2


@pytest.mark.parametrize(
    "flags",
    [("--out-file", "old.txt"), ("--journal", "old.txt"), ("--story", "new.txt"), ("--place", "logs")],
)
def test_what_a_run_writes_does_not_start_another(loader, flags):
    Path("old.txt").write_text("before")
    assert [loader(*flags, "--max-tokens", 10), loader(*flags), loader(*flags)] == [1, 1, 0]


def test_odd_values_and_folders_are_no_trouble(workdir):
    Path("loop").mkdir()
    Path("loop/again").symlink_to(workdir / "loop")
    os.mkfifo("pipe")
    values = ["", "/", "a\0b", "x" * 9999, "loop", "pipe", "~nobody-at-all", None, 1.5, {1: {2}}]
    assert file_flags.contents_of({"values": values}) == {}


def test_a_tagged_class_of_format_2_resumes_under_its_id(toy, workdir, monkeypatch):
    class Policy(tales.Agent):
        def act(self, *_):
            return "up"

    with monkeypatch.context() as early:
        early.setattr(identity, "recordable", lambda params: {"source_sha256": "of its byte code"})
        score(Policy, tag="first")
    (file,) = Path("logs").glob("*/run.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    for repeats in (2, 3):
        score(Policy, tag="first", repeats=repeats)
    assert [len(run.keys()) for run in find_runs(["logs"])] == [3]


def test_a_built_in_agent_does_not_resume_a_users_agent_of_its_name(cli, monkeypatch):
    pytest.importorskip("tales_agents")
    play = "run", "random", "--envs", "ladder", "--nb-steps", 1, "--tag", "first"
    with monkeypatch.context() as own:
        own.setattr(identity, "recordable", lambda params: params | {"source_sha256": "of a file"})
        cli(*play)
    (file,) = Path("logs").glob("*/run.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    cli(*play)
    assert len(find_runs(["logs"])) == 2


def test_a_run_of_format_3_opens_whole(cli):
    runs = {run.manifest.settings.agent: run for run in find_runs([ROOT / "tests/fixtures/format-3"])}
    assert all(run.manifest.id == run.manifest.settings.id for run in runs.values())
    assert runs["random"].episode("ToyLadder.r0").agent_builds == ["97ea5d29d5826b78"]
    assert runs["caller"].manifest.settings.files == {"notes": "b49db26b85a54d28"}
    call, (_, turn, result), _ = list(runs["caller"].episode("ToyLadder.r0").requests())[1]
    assert (call.reply.thinking, call.reply.tool_calls[0].arguments) == ("Higher.", '{"command": "up"}')
    assert (turn.tool_calls[0].id, result.tool_call_id, result.content) == (
        "call-1",
        "call-1",
        "Move 1: rung 1.",
    )
    cli("verify", runs["caller"].folders[0])


def test_an_unfinished_run_of_format_2_resumes_and_records_the_new_build(cli):
    tales_agents = pytest.importorskip("tales_agents.baselines")
    name = "random_cc3ae0cf7b53"
    folder = shutil.copytree(ROOT / "tests/fixtures/format-2" / name, Path("logs", name))
    whole = episodes("logs")["ToyLadder.r0.a1"]
    whole.path.write_text("".join(whole.path.read_text().splitlines(keepends=True)[:4]))
    cli("run", "random", "--envs", "ladder", "--nb-steps", 4, "--admissible-commands", "--attempts", 3)
    logs, build = episodes("logs"), agent_build(tales_agents.RandomAgent)
    assert [log.agent_builds for log in logs.values()] == [[None], [None, build], [build]] and build
    resumed = logs["ToyLadder.r0.a1"]
    assert (resumed.steps, resumed.notes, resumed.path.parents[1]) == (whole.steps, [], folder)
    assert [log.header.format for log in logs.values()] == [2, 2, 3]
    cli("verify", "logs")


def test_a_build_changes_with_any_of_its_code(workdir, monkeypatch):
    monkeypatch.syspath_prepend(workdir)
    Path("pack/deep").mkdir(parents=True)
    hashes = []
    for code in (b"A = 1\n", b"A = 1\r\n", b"A = 2\n"):
        Path("pack/deep/rule.py").write_bytes(code)
        hashes.append(identity._hash_packages.__wrapped__("pack"))
    assert hashes[0] == hashes[1] != hashes[2]
    assert agent_build(tales.Agent) is None


@needs_our_agents
def test_a_suite_is_played_whole_or_not_at_all(cli, monkeypatch):
    locate = tales.registry.locate

    def without_the_lift(game, *args):
        if game == "ToyLift":
            raise Unavailable("Its file is missing.")
        return locate(game, *args)

    monkeypatch.setattr(tales.registry, "locate", without_the_lift)
    Path("two.toml").write_text('name = "two"\nsteps = 2\n[[games]]\nenvs = ["ToyLadder", "ToyLift"]\n')
    assert "ToyLift can't be played" in cli("run", "random", "--suite", "two.toml", code=2)
    assert not Path("logs").exists()
    cli("run", "random", "--suite", "two.toml", "--envs", "ladder")
    assert "can't be played here" in cli("run", "random", "--nb-steps", 1)


OPTIONED = """
import json
from tales_hosting.redaction import hide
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


def test_a_changed_value_that_was_taken_for_a_key_stops_the_run(loader):
    first, second = (("--run-token", f"experiment-2026-0{number}") for number in (1, 2))
    assert [loader(*first), loader(*first), loader(*second, code=2), loader(*second, "--same-run")] == [
        2,
        0,
        0,
        0,
    ]
    assert "experiment" not in next(Path("logs").glob("*/run.json")).read_text()
