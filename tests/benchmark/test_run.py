import json
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.cli import command, episodes, tales, transcripts
from tales.store import RunWriter, find_runs
from tales_hosting.redaction import recordable


def test_a_run_plays_every_game_and_reports(scripted, cli, paid):
    output = scripted()
    assert "ToyStairs" in output and "33.3" in output
    assert len(paid()) == 12
    (run,) = json.loads(cli("report", "logs", "--json"))["runs"]
    assert run["overall"] == pytest.approx(1 / 3)
    assert [episode["tokens"] for episode in run["episodes"]] == [40] * 3


def test_what_cannot_change_a_result_is_outside_the_identity(scripted, paid):
    scripted("--envs", "ladder")
    paid()
    assert "--tag" in scripted("--envs", "LADDER", "--concurrency", 2, "--api-key", "sk-0123456789")
    assert paid() == []
    scripted("--envs", "ladder,ToyLift", "--repeats", 2)
    assert (len(paid()), len(find_runs(["logs"]))) == (12, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--seed 1",
        "--tag new",
        "--protocol paper",
        "--admissible-commands",
        "--game-seed 1",
        "--split train",
        "",
    ],
)
def test_what_can_change_a_result_makes_another_run(scripted, flags):
    scripted("--envs", "ladder")
    if not flags:
        Path("scripted.py").write_text(Path("scripted.py").read_text() + "# better\n")
    scripted("--envs", "ladder", *flags.split())
    assert len(find_runs(["logs"])) == 2


@pytest.mark.parametrize(
    ("flags", "seeds"),
    [
        ("--repeats 3", [(None, 10), (None, 11), (None, 12)]),
        ("--repeats 3 --vary-games", [(None, 10), (1, 11), (2, 12)]),
        ("--repeats 2 --vary-games --game-seed 7", [(7, 10), (8, 11)]),
        ("--instances 9 --split train", [(1, 10), (2, 10), (3, 10), (4, 10), (None, 10)]),
    ],
)
def test_seeds(scripted, cli, flags, seeds):
    scripted("--envs", "ladder", *flags.split())
    logs = episodes("logs").values()
    assert [(log.header.game_seed, log.calls[0].options["seed"]) for log in logs] == seeds
    assert all(f"seed {log.header.game_seed}." in log.opening.text for log in logs)
    cli("verify", "logs")


def test_a_game_that_cannot_be_had(scripted, paid, monkeypatch):
    monkeypatch.setenv("TOY_MISSING", "ToyLift")
    assert "ToyLift can't be played. Its file is missing" in scripted("--envs", "toy", code=2)
    assert (paid(), Path("logs").exists()) == ([], False)
    output = scripted()
    assert "ToyLift" in output and "Ask the caretaker" in output
    monkeypatch.delenv("TOY_MISSING")
    assert "caretaker" not in scripted()


def test_a_run_keeps_its_source(scripted, monkeypatch):
    monkeypatch.setenv("TOY_SOURCE", "generated")
    scripted("--envs", "ladder")
    monkeypatch.delenv("TOY_SOURCE")
    scripted("--envs", "ladder", "--repeats", 2)
    assert [log.opening.source for log in episodes("logs").values()] == ["generated"] * 2


def test_a_failure_costs_its_episode_and_f_goes_on_from_there(scripted, paid, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "ToyLift 3")
    monkeypatch.setenv("MY_API_KEY", "sk-very-secret")
    scripted("--api-key", "sk-also-secret", code=1)
    end = episodes("logs")["ToyLift.r0"].end
    assert (end.error, "in pay" in end.traceback, len(paid())) == (
        "ValueError: no luck with [hidden]",
        True,
        10,
    )
    assert not any(b"secret" in file.read_bytes() for file in Path("logs").rglob("*.json*"))
    monkeypatch.delenv("FAIL_AT")
    assert "Add -f" in scripted(code=1)
    scripted("-f")
    assert paid() == ["ToyLift 3", "ToyLift 4"]
    assert "no luck" in episodes("logs")["ToyLift.r0"].path.read_text()


def test_ff_starts_again_and_keeps_the_earlier_log(scripted, paid):
    scripted()
    earlier = episodes("logs")["ToyLift.r0"].path.read_bytes()
    paid()
    scripted("-ff", "--envs", "ToyLift")
    assert (len(paid()), len(episodes("logs"))) == (4, 3)
    assert [file.read_bytes() for file in Path("logs").glob("*/superseded/1/*")] == [earlier]


@pytest.mark.parametrize(("flag", "low", "high"), [("--max-cost", 2.5, 99), ("--max-tokens", 50, 999)])
def test_a_budget_stops_the_run_and_a_higher_one_resumes_it(scripted, paid, flag, low, high):
    assert f"A higher {flag} resumes it" in scripted(flag, low, "--concurrency", 1)
    assert len(paid()) == 5
    scripted(flag, low)
    assert paid() == []
    scripted(flag, high)
    assert len(paid()) == 7


def test_a_call_with_no_price_does_not_reset_the_budget(scripted, paid, monkeypatch):
    scripted("--max-cost", 2.5, "--concurrency", 1)
    with monkeypatch.context() as patch:
        patch.setenv("NO_PRICE", "1")
        scripted("--max-tokens", 60, "--concurrency", 1)
    assert len(paid()) == 6
    assert "calls of 10 tokens have no price" in scripted("--max-cost", 3, code=2)
    scripted("--max-cost", 3, "--max-tokens", 999, "--concurrency", 1)
    assert len(paid()) == 1


def test_a_dry_run_counts_what_is_left_and_writes_nothing(scripted, paid):
    assert "At most 24 model calls: roughly 240 tokens, roughly $12.00" in scripted(
        "--dry-run", "--repeats", 2
    )
    assert (paid(), Path("logs").exists()) == ([], False)
    scripted("--max-tokens", 50, "--concurrency", 1)
    assert "At most 7 model calls" in scripted("--dry-run")


@pytest.mark.slow
@pytest.mark.parametrize("first", [0, 1])
def test_shards_report_and_verify_as_one_run(scripted, cli, paid, first):
    for shard in (first, first + 1):
        scripted("--shard", f"{shard}/2", "--repeats", 2)
        assert len(paid()) == 12
    assert "6 of 6 episodes verified" in cli("verify", *Path("logs").iterdir())
    scripted("--repeats", 2)
    assert paid() == []
    scripted("--repeats", 2, "--log-dir", "whole")
    assert transcripts("logs") == transcripts("whole")


def test_a_second_process_is_told(scripted):
    scripted("--envs", "ladder")
    with RunWriter(Path("logs"), find_runs(["logs"])[0].manifest):
        assert "Another process is playing" in scripted(code=2)


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_it_resumes(scripted, paid):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    flags = ("--envs", "ladder", "--nb-steps", 20)
    done = tales("run", "--agent", "scripted.py", "scripted", *flags, code=2, preexec_fn=fill_disk)
    assert "Can't write" in done.stderr and "Make room" in done.stderr
    scripted(*flags)
    assert len(paid()) in (20, 21)  # the one that could not be stored
    scripted(*flags, "--log-dir", "clean")
    assert transcripts("logs") == transcripts("clean")


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_waits_for_the_reply_on_its_way(scripted, paid, stop):
    slow = (
        Path("scripted.py")
        .read_text()
        .replace("        usage =", "        __import__('time').sleep(0.4)\n        usage =")
    )
    Path("scripted.py").write_text(slow)
    flags = ("--envs", "ladder", "--nb-steps", 6)
    with subprocess.Popen(
        command("run", "--agent", "scripted.py", "scripted", *flags),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        while not Path("paid.txt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert "The same command resumes" in process.communicate()[1]
    assert (process.returncode, episodes("logs")["ToyLadder.r0"].status) == (130, "unfinished")
    scripted(*flags)
    assert len(paid()) == 6


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--envs ToyLader", "Did you mean ToyLadder"),
        ("--nb-steps 0", "--nb-steps is 0. Use 1 or more"),
        ("--max-cost nan", "--max-cost is nan"),
        ("--shard 5/4", "Use I/N"),
        ("--envs ToyLift --split train", "ToyLift has no train split"),
        ("--log-dir scripted.py", "Can't write scripted.py"),
    ],
)
def test_bad_usage_is_explained(scripted, paid, flags, message):
    assert message in scripted(*flags.split(), code=2)
    assert paid() == []


def test_a_shard_and_a_whole_run_do_not_play_at_once(scripted):
    scripted("--envs", "ladder")
    with RunWriter(Path("logs"), find_runs(["logs"])[0].manifest, "shard-1-of-2"):
        assert "some of the same episodes" in scripted(code=2)
        assert "some of the same episodes" in scripted("--shard", "1/3", code=2)
        scripted("--shard", "2/2")


def test_a_closed_pipe_fails_no_episode(scripted):
    arguments = command("run", "--agent", "scripted.py", "scripted", "--envs", "toy", "--nb-steps", 2)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert [log.status for log in episodes("logs").values()] == ["finished"] * 3


def test_keys_are_left_out_of_the_record_and_settings_are_not():
    key = "sk-abcdefgh12345678"
    secrets = {
        "api_keys": ["k"],
        "header": "x",
        "anthropic_key": key,
        "nested": {"hf_token": "t"},
        "key": None,
    }
    settings = {"stop_token": "<|eot_id|>", "sort_key": "name", "max_tokens": 5, "monkey": "see"}
    assert recordable(secrets | settings) == settings | {"nested": {}}
    assert recordable({"url": f"http://me:pw@host/v1?key={key}&a=1"}) == {"url": "http://host/v1?&a=1"}
