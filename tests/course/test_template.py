"""`tales submission new`, and the course's commands in the folder that it writes."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from importlib.util import find_spec

import pytest

from support.model_server import ModelServer
from support.needs import need_games
from support.submissions import wheel
from tales_course.command import main
from tales_jericho import fetch_story


@pytest.fixture
def folder(tmp_path):
    assert main("new", [str(tmp_path / "s")]) == 0
    return tmp_path / "s"


def python(folder, *args, **env):
    done = subprocess.run(
        [sys.executable, *args], cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_it_is_graded_with_no_key(folder):
    need_games("lostpig")
    python(folder, *"-m evaluation.evaluate -s . -g lostpig -t 1 --max-steps 3 -o out.json".split())  # noqa: SIM905
    result = json.loads((folder / "out.json").read_text())
    (trial,) = result["trials"]
    assert (result["status"], trial["moves"], trial["max_score"], trial["flags"]) == ("graded", 3, 7, [])


@pytest.mark.slow
def test_one_with_requirements_is_graded_in_an_environment_of_its_own(folder, tmp_path):
    need_games("lostpig")
    story = fetch_story("lostpig")
    wheel(folder / "vendor", "lantern", "1.0")
    (folder / "requirements.txt").write_text("--no-index\n-f vendor\nlantern")
    shutil.copytree(
        story.parent, tmp_path / "cache" / "jericho", ignore=lambda _, names: set(names) - {story.name}
    )
    arguments = ["-m", "evaluation.evaluate", "-s", ".", "-t", "1", "-n", "2", "-o", "out.json"]
    python(folder, *arguments, TALES_CACHE_HOME=str(tmp_path / "cache"))
    assert json.loads((folder / "out.json").read_text())["trials"][0]["moves"] == 2
    assert list(tmp_path.glob("cache/submission-envs/*/ready"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "encoding",
    ["utf-16", *(pytest.param(name, marks=pytest.mark.exhaustive) for name in ("utf-8-sig", "cp1251"))],
)
def test_its_dotenv_is_read_as_windows_saved_it(folder, encoding):
    need_games("zork1")
    (folder / ".env").write_bytes("GREETING=Привет, Иван Петров\r\n".encode(encoding))
    with (folder / "agent.py").open("a") as agent:
        agent.write("print(ascii(os.environ['GREETING']))")
    assert ascii("Привет, Иван Петров") in python(folder, "run_agent.py", "--game", "zork1", "-v", "-n", "1")


@pytest.mark.slow
def test_it_plays_what_a_model_says(folder):
    need_games("zork1")
    with ModelServer(lambda request: "THOUGHT: Mail!\n**ACTION:** open mailbox") as server:
        flags = ["--agent", ".", "--game", "zork1", "-v", "-n", "2", "--llm", "m", "--api-base", server.url]
        shown = python(folder, "run_agent.py", *flags)
    assert "(Mail!)\n> open mailbox" in shown
    assert shown.endswith("score 0 of 350 (highest 0), moves 2, rooms 1\n")


@pytest.mark.exhaustive
def test_its_page_starts(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = os.environ | {"GRADIO_SERVER_PORT": str(port), "GRADIO_SERVER_NAME": "127.0.0.1"}
    with subprocess.Popen([sys.executable, "app.py"], cwd=folder, env=env) as app:
        try:
            while app.poll() is None:
                try:
                    config = urllib.request.urlopen(f"http://127.0.0.1:{port}/config").read().decode()
                    break
                except OSError:
                    time.sleep(0.2)
            assert app.poll() is None
        finally:
            app.kill()
    assert '"Play"' in config
    assert "My approach" in config
    assert "colorFrom" not in config


def test_it_is_a_space_and_needs_nothing_that_we_lack(folder):
    from tales_course._trial.requirements import Installed, read_requirements

    front_matter = (folder / "README.md").read_text().split("---\n")[1]
    keys = {line.partition(":")[0] for line in front_matter.splitlines()}
    assert keys == {
        *("title", "emoji", "colorFrom", "colorTo", "sdk", "sdk_version", "app_file", "pinned", "license")
    }
    assert ".env\n" in (folder / ".gitignore").read_text()
    assert all(map(Installed(sys.path).satisfies, read_requirements(folder / "requirements.txt").named))
    assert find_spec("games") is None


def test_nothing_is_written_over(folder, capsys):
    (folder / "agent.py").write_text("mine")
    assert main("new", [str(folder)]) == 2
    assert "already has" in capsys.readouterr().err
    assert (folder / "agent.py").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-s", "nowhere"], "There is no nowhere"),
        (["-s", ".", "-g", "lostpg"], "Did you mean lostpig?"),
        (["-s", "."], "there is no agent.py"),
        (["-s", ".", "-o", "."], "-o would write over"),
        (["--submissions-dir", "."], "holds no submission"),
        (["--roster", "class.csv"], "There is no roster file"),
    ],
)
def test_bad_input_names_its_cause(workdir, capsys, arguments, message):
    need_games("lostpig")
    assert main("evaluate", arguments) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(("action", "flag"), [("run", "-a"), ("evaluate", "-s")])
@pytest.mark.parametrize("game", ["murdac", "JerichoEnvMurdac"])
def test_murdac_is_refused_before_anything_is_played(tmp_path, capsys, action, flag, game):
    assert main(action, [flag, str(tmp_path), "-g", game, "--log-dir", str(tmp_path / "logs")]) == 2
    assert "murdac can't be graded, because Jericho reads its score wrongly" in capsys.readouterr().err
    assert not (tmp_path / "logs").exists()
    assert main(action, ["--list-games"]) == 0
    listed = capsys.readouterr().out.split()
    assert (len(listed), "zork1" in listed, "murdac" in listed) == (55, True, False)
