"""Games that are given as files."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tales_benchmark
from support import ray_cluster
from support.cli import episodes, tales, transcripts
from support.needs import ROOT, need_games
from tales import Episode, registry
from tales.adapter import Instance
from tales.errors import Unavailable, UsageError
from tales.store import RunSettings
from tales_benchmark.cli import main
from tales_hosting import open_episode

DOOR = re.search(r"```python\n(.*?)```", (ROOT / "docs/adapters.md").read_text(), re.DOTALL)[1]


class Opener:
    def act(self, obs, reward, done, infos):
        return "open door"


def forget_files():
    """As in a new process."""
    for game in list(registry._own):
        del registry._own[game], registry._specs[game], registry.env2task[game]


@pytest.fixture(autouse=True)
def cache(request, workdir, tmp_path, monkeypatch):
    """An empty cache, once the test's files have been taken from the real one."""
    for name in {"story", "household", "cooking"} & set(request.fixturenames):
        request.getfixturevalue(name)
    monkeypatch.setenv("TALES_CACHE_HOME", str(tmp_path / "cache"))
    Path("door.py").write_text(DOOR)
    yield tmp_path / "cache"
    forget_files()


@pytest.fixture
def story():
    from tales_jericho import fetch_story

    need_games("detective", "zork1")
    return {name: fetch_story(name).read_bytes() for name in ("detective", "zork1")}


@pytest.fixture
def household():
    from tales_alfworld._adapter import _files

    need_games(game := "ALFWorldPickAndPlaceSimpleUnseen")
    return _files(game, "test")[0]


@pytest.fixture
def cooking():
    from tales_textworld._adapter import _story

    return _story(Instance("TWCookingLevel1", source=registry.locate("TWCookingLevel1").source))


def run(*games, **options):
    return tales_benchmark.run(Opener, games, nb_steps=2, quiet=True, **options)


def test_a_python_game_is_played_from_its_path_and_its_hash_is_recorded():
    with Episode(Path("door.py")) as episode:
        assert episode.step("open door").won
    sha256 = hashlib.sha256(Path("door.py").read_bytes()).hexdigest()
    assert (episode.game, episode.opening.data_sha256) == (f"door.py-{sha256[:12]}", sha256)
    assert episode.game not in registry.select(["*"])


@pytest.mark.parametrize("name", [".py.py", "a b,[c]*?.i1.r0.py", "日本語.py", "x" * 250 + ".py", "-rf\n.PY"])
def test_any_file_name_gives_a_plain_name(name):
    Path(name).write_text(DOOR)
    assert re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,60}-[0-9a-f]{12}", registry.resolve(name))


@pytest.mark.slow
def test_an_edited_file_is_played_anew_and_a_moved_one_is_not():
    (first,) = run("door.py").episodes
    stored = first.path.read_bytes()
    Path("other").mkdir()
    shutil.copy("door.py", "other")
    Path("door.py").write_text(DOOR.replace("open door", "knock"))
    result = run("**/door.py")
    assert sorted(result.games.values()) == [0, 1]
    assert (result.games[first.env], first.path.read_bytes()) == (1, stored)
    assert str(result.coverage) == "2 of 124"


@pytest.mark.slow
def test_verify_runs_python_only_if_it_is_named(cache, capsys):
    mark = Path("ran").absolute()
    Path("door.py").write_text(f"{DOOR}\nopen({str(mark)!r}, 'w').close()")
    run("door.py")
    mark.unlink()
    forget_files()
    assert main(["verify", "logs"]) == 2
    assert "--envs FILE to allow it" in capsys.readouterr().out
    assert not mark.exists()

    shutil.rmtree(cache)
    Path("door.py").rename("renamed.py")
    assert main(["verify", "logs", "--envs", "renamed.py"]) == 0
    assert mark.exists()


def test_a_name_from_a_log_or_a_client_is_never_a_path():
    from tales_mcp._answers import list_games

    for ask in (registry.recall, list_games, lambda name: open_episode(name, RunSettings(agent="a"), None)):
        with pytest.raises(UsageError, match="No game"):
            ask("door.py")
    assert not registry._own


def test_a_changed_copy_is_never_played(cache):
    game = registry.resolve("door.py")
    (copy,) = cache.glob("own-games/*/game.py")
    copy.write_text(DOOR + "\n")
    forget_files()
    with pytest.raises(Unavailable, match="no copy"):
        registry.recall(game, run_python=True)
    assert (registry.resolve("door.py"), copy.read_text()) == (game, DOOR)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", "Hello.", "not a Python file .* nor a Z-machine story .* tw-make .* .tw-pddl"),
        ("agent.py", "x = 1", "is not a game"),
        ("cut.z5", "\5" * 100, "not a whole Z-machine story"),
        ("bad.py", "class (", "not valid Python"),
        ("two.py", DOOR + "class Gate(Game): ...", "defines 2 subclasses"),
        ("exits.py", DOOR + "raise SystemExit", "failed at line 14"),
        ("text.py", DOOR.replace('Turn("You face', 'dict(text="You face'), "returns a dict"),
        ("parts.py", "import door\n" + DOOR, "imports door, which lies beside it"),
        pytest.param("empty.tw-pddl", "{}", "not a whole ALFWorld game", marks=pytest.mark.slow),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_is_no_game_is_refused(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(UsageError, match=message):
        Episode(name)


@pytest.mark.slow
def test_a_game_with_no_maximum_is_in_no_mean(capsys):
    Path("endless.py").write_text(DOOR.replace("max_score=1", "max_score=0").replace("int(won)", "7"))
    result = run("*.py", repeats=2)
    assert (result.overall, len(result.games), len(result.finished)) == (1, 1, 4)
    run("*.py", tag="again")

    assert main(["report", "logs", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)["runs"][0]
    assert (printed["curve"][-1], list(printed["raw_points"].values())) == (1, [7])
    assert {episode["norm_score"] for episode in printed["episodes"]} == {1, None}
    for command in (["report", "logs"], ["verify", "logs", "--envs", "*.py"]):
        assert main(command) == 0
        assert re.search(r"(?s)100\.0.*no\s+known\s+maximum", capsys.readouterr().out)
    assert main(["report", "logs", "--html", "page.html"]) == 0
    assert '7 points with no known maximum">7p</a>' in Path("page.html").read_text()
    assert main(["export", "logs", "--format", "tale-suite", "--out", "theirs"]) == 0
    assert {path.parent.name for path in Path("theirs").rglob("*.jsonl")} == set(result.games)
    assert main(["compare", *map(str, Path("logs").glob("*_*"))]) == 0


@pytest.mark.parametrize("name", ["detective", "zork1"])
@pytest.mark.slow
def test_a_story_is_known_by_its_content_and_an_altered_one_is_read_alike(story, name):
    Path("tw-same.dat").write_bytes(story[name])
    Path("altered.z5").write_bytes(story[name] + b"\0")
    with Episode("tw-same.dat", assists=["walkthrough"]) as known, Episode("altered.z5") as altered:
        assert altered.opening.max_score == known.opening.max_score > 0
        for command in [
            "\\boxed{north}",
            *known.info["extra.walkthrough"][: 15 if name == "zork1" else None],
        ]:
            ours, theirs = altered.step(command), known.step(command)
            assert (ours.score, ours.won, ours.lost) == (theirs.score, theirs.won, theirs.lost)
        assert altered.highscore > 0


@pytest.mark.slow
def test_a_story_that_would_end_the_process_is_refused(story):
    Path("broken.z5").write_bytes(story["detective"][:64].ljust(len(story["detective"]), b"\0"))
    with pytest.raises(UsageError, match="before its first prompt"):
        Episode("broken.z5")


@pytest.mark.slow
def test_textworld_and_alfworld_files_are_won(cooking, household):
    shutil.copy(cooking, "mine.z8")
    shutil.copy(cooking.with_suffix(".json"), "mine.json")
    for path, framework, points in (("mine.z8", "textworld", 3), (household, "alfworld", 1)):
        with Episode(path, assists=["walkthrough"]) as episode:
            assert [episode.step(command).won for command in episode.info["extra.walkthrough"]][-1]
            assert (episode.session.framework, episode.highscore) == (framework, points)
            assert episode.summary.norm_score == 1


@pytest.mark.exhaustive
def test_shards_and_ray_nodes_play_files_as_one_machine_does(story, tmp_path):

    Path("altered.z5").write_bytes(story["detective"] + b"\0")
    same = ("run", "random", "--envs", "door.py", "altered.z5", "--nb-steps", 5, "--repeats", 2)
    tales(*same, "--log-dir", "local")
    for shard in ("1/2", "2/2"):
        tales(*same, "--log-dir", "shards", "--shard", shard)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with subprocess.Popen([sys.executable, ray_cluster.__file__, tmp_path], **pipes) as cluster:
        on_ray = ("--executor", "ray", "--ray-address", cluster.stdout.readline().strip())
        tales(*same, *on_ray, env=ray_cluster.environment(tmp_path / "home"))
    assert len(episodes("local")) == 4
    assert transcripts("local") == transcripts("shards") == transcripts("logs")
