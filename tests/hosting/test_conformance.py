import re
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from support.plugins import write_package
from support.processes import marked, wait_until
from tales import registry
from tales.conformance import CHECKS, assert_conforms, check
from tales.errors import Unavailable, UsageError

FAULTS = [
    ("NoSplit", "catalogue", "has to hold one or more of 'test'"),
    ("Empty", "catalogue", "has 0 instances"),
    ("FloatScore", "scoring", r"start\(None\) gave the score 0.0, not a plain int"),
    ("WinsAndLoses", "scoring", "both won and lost"),
    ("ShortWalkthrough", "walkthrough", "without a win at command 5.* 5 of 6 points"),
    ("Clock", "determinism", r"on a second copy, start\(None\) gave the text 'It is"),
    ("Remembers", "determinism", "after a new start.* gave the moves"),
    ("Global", "interleaving", "with other games in play"),
    ("MainThreadOnly", "threads", "ValueError: signal only works in main thread"),
    ("Peeks", "queries", r"after queries, play\('up'\) gave the moves 2 in place of 1"),
    ("FactsCostAMove", "queries", "after queries, .* gave the moves"),
    ("PlanCostsAMove", "queries", "after queries, .* gave the moves"),
    ("PlansBadly", "queries", r"plan\(\) do not win"),
    ("AsciiOnly", "commands", r"UnicodeEncodeError.* in play\(.*faulty.py:\d+"),
    ("AlwaysHalts", "commands", "EngineError: it halted"),
    ("Hangs", "commands", r"it hung in play\(.*boxed"),
    ("KeepsSaves", "commands", r"played again, play\('restore'\)"),
    ("HalfRestores", "snapshots", "after a restore, .* gave the moves"),
    ("KeepsFiles", "close", "more open files"),
    ("HashOrder", "processes", r"in another process, admissible_commands\(\) gave"),
    ("LocalSnapshot", "processes", r"KeyError.* in restore\("),
    ("Scribbles", "clean-up", "it left the file 'game.sav'"),
]


@pytest.fixture(autouse=True)
def faulty(toy):
    source = Path(__file__).with_name("faulty_adapter.py")
    write_package(toy, "faulty", "tales.adapters", {"faulty": "faulty:FaultyAdapter"}, source)
    sys.path_importer_cache.pop(str(toy), None)
    registry._add(entry_points(group="tales.adapters")["faulty"], "faulty")
    yield
    del sys.modules["faulty"]


def outcomes(game, **options):
    return {result.check: result for result in check(game, **options)}


def test_a_sound_game_passes_every_check():
    assert [(r.check, r.status) for r in check("Sound")] == [(name, "passed") for name in CHECKS]


def test_what_is_optional_is_skipped():
    others = {r.check: r.status for r in check("Bare") if r.status != "passed"}
    assert others == {"walkthrough": "skipped", "snapshots": "skipped"}


def test_an_adapter_may_say_now_and_then_that_its_engine_halted():
    assert outcomes("Halts", only=["commands"])["commands"].status == "passed"


def test_every_check_has_a_fault_that_it_finds():
    assert {name for _, name, _ in FAULTS} == set(CHECKS)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "name", "cause"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_fault_is_found_and_named(game, name, cause, monkeypatch):
    if game == "Hangs":
        monkeypatch.setenv("TALES_ENGINE_TIMEOUT", "1")
    with pytest.raises(AssertionError, match=f"^{game}: {name} failed: .*{cause}"):
        assert_conforms(game, only=[name])


def test_a_crash_fails_one_check_and_the_others_still_run():
    results = outcomes("Crashes", only=["scoring", "commands", "snapshots"])
    assert [result.status for result in results.values()] == ["passed", "failed", "passed"]
    assert re.fullmatch(r"it crashed \(Killed.*\) in play\('undo'\)", results["commands"].cause)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="processes are found through /proc")
def test_processes_that_a_game_leaves_are_named_and_ended(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setenv("CONFORMANCE_MARK", str(tmp_path))
    results = outcomes("Spawns", only=["close", "clean-up"])
    assert "more processes" in results["close"].cause
    assert "it left the process 'python" in results["clean-up"].cause
    wait_until(lambda: not marked("CONFORMANCE_MARK", tmp_path), seconds=20)
    assert list(temporary.iterdir()) == []


def test_what_is_not_the_adapters_fault_raises(monkeypatch):
    with pytest.raises(UsageError, match="no check 'speed'"):
        check("Sound", only=["speed"])
    with pytest.raises(UsageError, match="Did you mean Sound"):
        check("Suond")
    with pytest.raises(UsageError, match="nothing to check"):
        assert_conforms()
    monkeypatch.setenv("TOY_MISSING", "ToyLift")
    with pytest.raises(Unavailable, match="caretaker"):
        assert_conforms("ToyLift")
