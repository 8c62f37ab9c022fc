import os
import subprocess
import sys

import pytest

from support.plugins import write_package, write_toy
from tales import registry
from tales.errors import Unavailable, UsageError


def python(code, site):
    env = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    ("patterns", "games"),
    [
        (["TOYLADDER"], ["ToyLadder"]),
        (["tales/ToyLift-v0", "ladder", "ladder"], ["ToyLift", "ToyLadder"]),
        (["toyl*"], ["ToyLadder", "ToyLift"]),
        (["Toy"], ["ToyLadder", "ToyStairs", "ToyLift"]),
    ],
)
def test_select(toy, patterns, games):
    assert registry.select(patterns) == games


def test_a_typo_gets_a_suggestion(toy):
    with pytest.raises(UsageError, match="Did you mean ToyStairs"):
        registry.select(["ToyStars"])


def test_one_game_is_needed_where_one_is_played(toy):
    with pytest.raises(UsageError, match="stands for 3 games"):
        registry.resolve("toy")


@pytest.mark.parametrize("name", ["jericho", "JerichoEnvZork1", "twx"])
def test_a_missing_adapter_is_named_with_its_package(toy, name):
    with pytest.raises(Unavailable, match=r"not installed.*packages/tales-(jericho|twx)"):
        registry.select([name])


def test_a_broken_adapter_is_one_warning(tmp_path):
    write_toy(tmp_path)
    write_package(tmp_path, "bad", "tales.adapters", {"bad": "bad:Adapter"}, "import no_such_engine")
    done = python("import tales.toy; print(tales.envs_per_task['toy'], tales.env2task['ToyLift'])", tmp_path)
    assert done.stdout == "['ToyLadder', 'ToyStairs', 'ToyLift'] toy\n"
    assert done.stderr.count("no_such_engine") == 1
    assert "Reinstall or remove bad" in done.stderr


def test_two_adapters_cannot_claim_one_name(tmp_path):
    write_toy(tmp_path)
    write_toy(tmp_path, "twin")
    code = "import tales, pytest; print(pytest.raises(ValueError, tales.Episode, 'ToyLadder').value)"
    assert "toy and twin both claim the name ToyLadder" in python(code, tmp_path).stdout


def test_an_adapter_may_be_imported_before_tales(tmp_path):
    done = python("import toy, tales; print(tales.Episode('ladder').observation)", write_toy(tmp_path))
    assert (done.stdout, done.stderr) == ("Ladder test-0, seed None.\n", "")


def test_import_loads_no_engine_starts_nothing_and_writes_nothing(tmp_path):
    code = """
import sys
events = []
def watch(event, args):
    writes = event == "open" and isinstance(args[1], str) and set(args[1]) & set("wax+")
    if writes or event in ("subprocess.Popen", "os.fork", "os.exec", "os.mkdir", "socket.connect"):
        events.append((event, args[0]))
sys.dont_write_bytecode = True
sys.addaudithook(watch)
import tales
heavy = "jericho textworld textworld_express scienceworld alfworld py4j llm pandas pydantic spacy".split()
print(events, [name for name in heavy if name in sys.modules])
"""
    assert python(code, tmp_path).stdout == "[] []\n"
