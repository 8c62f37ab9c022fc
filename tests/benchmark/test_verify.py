import json

import pytest

from support.cli import episodes
from support.needs import ROOT
from tales.store.lines import decode, encode


@pytest.fixture
def path(scripted):
    scripted("--envs", "ladder", "--script", "up,wait,halt,down")
    return episodes("logs")["ToyLadder.r0"].path


def edit(path, change, forge):
    """Change the lines, and as a forger would, make their checks fit."""
    lines, check, content = [json.loads(line) for line in path.read_text().splitlines()], "", b""
    change(lines)
    for fields in lines:
        line = json.dumps(fields).encode() + b"\n"
        if forge:
            line, check = encode(decode(line, path, 0), check)
        content += line
    path.write_bytes(content)


def step(lines, number):
    return next(line for line in lines if line["type"] == "step" and line["step"] == number)


@pytest.mark.parametrize("forge", [False, True])
@pytest.mark.parametrize("fields", [{"text": "You win."}, {"score": 3}, {"command": "up"}, {"won": True}])
def test_an_edited_step_is_named(cli, path, fields, forge):
    assert "1 of 1 episodes verified" in cli("verify", "logs")
    edit(path, lambda lines: step(lines, 2).update(fields), forge)
    assert "the log was edited: at step 2" in cli("verify", "logs", code=1)


def test_an_edited_command_with_the_same_answer_is_named(cli, path):
    edit(path, lambda lines: step(lines, 2).update(command="rest"), forge=False)
    assert "the log was edited at step 2" in cli("verify", "logs", code=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[-1]["summary"].update(norm_score=1.0), "the summary says"),
        (lambda lines: lines[0].update(game_seed=5), "another run, game, repeat or seed"),
        (lambda lines: lines[1].update(max_score=1), "max_score"),
        (lambda lines: lines.insert(-1, step(lines, 4) | {"step": 5}), "no more steps"),
        (lambda lines: lines.remove(step(lines, 2)), "out of order"),
    ],
)
def test_other_forgeries(cli, path, change, message):
    edit(path, change, forge=True)
    assert message in cli("verify", "logs", code=1)


def test_edited_settings(cli, path):
    manifest = path.parents[1] / "run.json"
    manifest.write_text(manifest.read_text().replace('"scripted"', '"genius"'))
    assert "settings were edited" in cli("verify", "logs", code=1)


def test_other_data_and_another_engine_are_not_called_edits(cli, path, toy, monkeypatch):
    monkeypatch.setenv("TOY_TEXT", " It rains.")
    metadata = toy / "toy-1.0.dist-info/METADATA"
    metadata.write_text(metadata.read_text().replace("Version: 1.0", "Version: 2.0"))
    assert "another engine version (toy 1.0; here toy 2.0)" in cli("verify", "logs", code=1)
    monkeypatch.setenv("TOY_DATA", "b" * 64)
    assert "other game data" in cli("verify", "logs", code=1)


def test_what_cannot_be_replayed_does_not_pass(cli, path, monkeypatch):
    monkeypatch.setenv("TOY_MISSING", "ToyLadder")
    assert "NOT CHECKED ToyLadder.r0" in cli("verify", "logs", code=2)


def test_a_version_1_run_verifies_and_reports(cli):
    assert "3 of 3 episodes verified" in cli("verify", ROOT / "tests/fixtures/format-1")
    assert json.loads(cli("report", ROOT / "tests/fixtures/format-1", "--json"))["runs"][0]["overall"] == 1


def test_a_dropped_episode_is_named(cli, scripted):
    scripted()
    episodes("logs")["ToyLift.r0"].path.unlink()
    output = cli("verify", "logs")
    assert "33.3%, on 2 games" in output and "missing, unfinished or failed: ToyLift." in output
