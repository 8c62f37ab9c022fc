import ast
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support.cli import tales
from support.plugins import write_package
from tales_benchmark.cli import main

pytestmark = pytest.mark.usefixtures("toy", "workdir")


@pytest.mark.parametrize("name", ["word-maze", "Word_Maze", "tales-word-maze"])
def test_new_writes_a_package_that_names_nothing_for_an_index(name, capsys):
    assert main(["adapter", "new", name]) == 0
    assert "tales adapter check word_maze" in capsys.readouterr().out
    folder = Path("tales-word-maze")
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert project["dependencies"] == []
    assert project["entry-points"] == {
        "tales.adapters": {"word_maze": "tales_word_maze.adapter:WordMazeAdapter"}
    }
    assert len([ast.parse(path.read_text()) for path in folder.rglob("*.py")]) == 4


@pytest.mark.parametrize("name", ["", "2d", "tales-2d", "my maze", "../up", "a--b", "café", "a\n", "x" * 300])
def test_a_bad_name_is_refused(name, capsys):
    assert main(["adapter", "new", name]) == 2
    assert "can't name an adapter" in capsys.readouterr().err
    assert os.listdir() == []


OUR_PACKAGES = sorted(path.name for path in Path(__file__).parents[2].glob("packages/tales-*"))


@pytest.mark.parametrize("name", ["toy", "Ladder", "core", "textworld-express", "agents", *OUR_PACKAGES])
def test_a_taken_name_is_refused(name, capsys):
    assert main(["adapter", "new", name]) == 2
    assert "is taken" in capsys.readouterr().err
    assert os.listdir() == []


def test_nothing_is_overwritten_but_a_fresh_clone_will_do(capsys):
    Path("tales-maze/.git").mkdir(parents=True)
    assert main(["adapter", "new", "maze"]) == 0
    Path("tales-maze/README.md").write_text("mine")
    for out in ("tales-maze", "tales-maze/README.md"):
        assert main(["adapter", "new", "maze", "--out", out]) == 2
        assert "already exists" in capsys.readouterr().err
    assert Path("tales-maze/README.md").read_text() == "mine"


def test_the_new_package_may_be_imported_before_tales(toy):
    main(["adapter", "new", "maze"])
    write_package(toy, "stand_in", "tales.adapters", {"maze": "tales_maze.adapter:MazeAdapter"}, "")
    script = "import tales_maze.adapter, tales; print(tales.envs_per_task['maze'])"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd="tales-maze/src", capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("['MazeVault']\n", "")


def test_check_gives_each_outcome_and_exits_with_1_on_a_failure(toy, capsys):
    assert main(["adapter", "check", "ladder", "--only", "walkthrough", "snapshots"]) == 0
    assert capsys.readouterr().out.endswith("restored by replay\n1 passed, 0 failed, 1 skipped\n")
    source = toy / "toy.py"
    source.write_text(source.read_text().replace('["up"] * 3', '["up", "jump"]'))
    said = tales("adapter", "check", "ladder", "--only", "walkthrough", code=1).stdout
    assert "walkthrough   FAILED   it loses at command 2, play('jump'), with 1 of 3 points" in said


@pytest.mark.parametrize(
    ("words", "cause"), [(["tyo"], "Did you mean toy"), (["toy", "--only", "speed"], "no check 'speed'")]
)
def test_check_names_a_mistake(words, cause, capsys):
    assert main(["adapter", "check", *words]) == 2
    assert cause in capsys.readouterr().err
