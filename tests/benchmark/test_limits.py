import json
import resource
import threading
from pathlib import Path

import pytest

import tales_benchmark
from support.cli import episodes, tales
from support.needs import ROOT, needs_our_agents
from support.stored_runs import episode, write_run
from tales import limits
from tales.errors import RunStopped, UsageError
from tales.store import Call, Header, Reply, RunWriter, read_episode
from tales.text import read_text


def little_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nb_steps": 10**12}, "--nb-steps asks for 1,000,000,000,000 steps, and the limit is 1,000,000"),
        ({"repeats": 10**9}, "--repeats asks for"),
        ({"instances": 10**9}, "--instances asks for"),
        ({"concurrency": 100_000}, "--concurrency asks for"),
        ({"repeats": 100_000}, "The run asks for 300,000 episodes"),
        ({"repeats": 20_000, "instances": 5}, "The run asks for 300,000 episodes"),
    ],
)
@needs_our_agents
def test_too_much_is_refused_before_anything_is_written(cli, options, message):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert (
        message
        in tales("run", "random", "--envs=toy", "--dry-run", *flags, code=2, preexec_fn=little_memory).stderr
    )
    assert message in cli("run", "random", "--envs=toy", *flags, code=2)
    with pytest.raises(UsageError, match=message):
        tales_benchmark.run("random", "toy", **options)
    assert not Path("logs").exists()


@pytest.mark.parametrize(
    "claim",
    [
        {"repeats": 10**9},
        {"repeats": 10**5, "games": {"A": "a", "B": "a", "C": "a"}},
        {"planned": {"TWXA": [10**9, -(10**9)]}},
    ],
)
def test_a_manifest_that_claims_too_much_is_refused(tmp_path, claim):
    path = write_run(tmp_path, [episode("TWXA", [1])]).folders[0] / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | claim))
    assert f"{path} asks for" in tales("report", tmp_path, code=2, preexec_fn=little_memory).stderr


def test_an_early_run_that_said_all_with_a_huge_number_still_opens(tmp_path):
    path = write_run(tmp_path, [episode("TWXA", [1])]).folders[0] / "run.json"
    claim = {"instances": 10**9, "settings": {"agent": "tester", "nb_steps": 10**12}}
    path.write_text(json.dumps(json.loads(path.read_text()) | claim))
    shown = tales("report", tmp_path, "--html", tmp_path / "page.html", preexec_fn=little_memory)
    assert "1 of 122  1,000,000,000,000 steps" in shown.stdout


@pytest.mark.slow
def test_a_huge_file_is_not_read_whole(tmp_path):
    (folder,) = write_run(tmp_path, [episode("TWXA", [1])]).folders
    for path in (folder / "episodes/TWXA.r0.jsonl", folder / "run.json"):
        with path.open("ab") as file:
            file.truncate(2**31)
        assert "the limit of 64 MiB" in tales("report", tmp_path, code=2, preexec_fn=little_memory).stderr
    with pytest.raises(UsageError, match="the limit of 64 MiB"):
        read_text(path)


def test_a_line_that_could_not_be_read_is_never_written(tmp_path):
    run = write_run(tmp_path, [])

    def call(depth, text=""):
        options = {"deep": json.loads("[" * depth + "]" * depth)}
        return Call(step=1, request=[], options=options, reply=Reply(text=text))

    with RunWriter(tmp_path, run.manifest) as writer:
        file = writer.episode(Header(run=run.manifest.id, game="Toy", framework="toy"))
        for record in (call(200), call(1, "x" * limits.TEXT_BYTES)):
            with pytest.raises(RunStopped, match="A call can't be stored"):
                file.append(call(1), record)
        file.append(call(198))
    stored = read_episode(file.path)
    assert (stored.calls, stored.first_edit()) == ([call(198)], None)


def test_a_reply_too_long_to_store_fails_its_episode_once(scripted, paid, monkeypatch):
    monkeypatch.setattr("tales._run.lines.TEXT_BYTES", 20_000)
    Path("scripted.py").write_text(Path("scripted.py").read_text().replace("text=self", "text=20_000 * self"))
    for _ in range(2):
        assert "longer than the limit" in scripted("--envs", "ladder", code=1)
    assert (paid(), episodes("logs")["ToyLadder.r0"].status) == (["ToyLadder 1"], "failed")


def test_a_machine_that_has_no_more_threads_is_named(scripted, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert "Lower --concurrency" in scripted(code=2)


def test_the_manual_states_each_limit():
    page = (ROOT / "docs/limits.md").read_text()
    stated = [f"{most:,}" for most in limits.COUNTS.values()]
    stated += [f"{size >> 20} MiB" for size in (limits.TEXT_BYTES, limits.REQUEST_BYTES)]
    assert [limit for limit in stated if f"| {limit} |" not in page] == []
