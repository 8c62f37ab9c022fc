"""Suites, on the toy games: their files, their runs and their figures."""

import json
import shutil

import pytest
from hypothesis import given, settings, strategies

import tales_benchmark
from support.cli import episodes
from support.needs import ROOT, needs_our_agents
from support.stored_runs import episode, write_run
from tales import registry
from tales.errors import UsageError
from tales.store import Reply
from tales.suites import Prediction, Suite, SuiteGame, load_suite
from tales_benchmark.results import summarize

CLIMB = """
name = "climb"
steps = 3
restart = false
average = "episodes"
measure = "won"

[[games]]
envs = "ladder"
instances = [4, 0, 2]
group = "Long"

[[games]]
envs = ["ToyStairs"]
steps = 2
group = "Short"
"""
KEYS = ["ToyLadder.i2.r0", "ToyLadder.i4.r0", "ToyLadder.r0", "ToyStairs.r0"]


@pytest.fixture
def climb(cli, workdir):
    """The walkthrough wins the three ladders, and has too few steps for the stairs."""
    (workdir / "climb.toml").write_text(CLIMB)
    return lambda *args, **how: cli("run", "walkthrough", "--suite", "climb.toml", *args, **how)


@pytest.fixture
def report(cli):
    return lambda *args, folder="logs": json.loads(cli("report", folder, "--json", *args))["runs"]


@needs_our_agents
def test_a_suite_is_played_and_scored_by_its_own_rules_and_needs_its_file_no_more(
    climb, cli, report, workdir
):
    assert "4 episodes to play, at most 11 steps" in climb("--dry-run")
    assert "Overall 75.0%" in climb()
    (workdir / "climb.toml").unlink()
    (run,) = report()
    assert (run["suite"], run["overall"], run["groups"]) == ("climb", 0.75, {"Long": 1, "Short": 0})
    assert (run["coverage"], run["complete"]) == ({"scored": 2, "total": 2}, True)
    assert run["curve"] == pytest.approx([0, 0, 0, 0.75])
    played = [(e["instance"], e["steps"], e["won"]) for e in run["episodes"]]
    assert played == [("test-0", 3, True), ("test-2", 3, True), ("test-4", 3, True), ("test-0", 2, False)]
    assert "The verified score is 75.0%" in cli("verify", "logs")
    cli("run", "walkthrough", "--envs", "ladder")  # it is in another table, so it changes no row's label
    latex = cli("export", "logs", "--format", "latex")
    assert r"\label{tab:climb}" in latex and r"climb & Long & Short & All \\" in latex
    assert r"walkthrough & 100.0 & 0.0 & 75.0 \\" in latex
    cli("report", "logs", "--html", "page.html")
    assert "<td>100.0</td><td>0.0</td><td>75.0</td>" in (workdir / "page.html").read_text()


@pytest.mark.parametrize(("restart", "steps"), [("false", 2), ("true", 3)])
def test_a_loss_ends_the_episode_and_keeps_its_best_score(toy, workdir, restart, steps):
    class Jumper:
        def __init__(self, nb_steps):
            self.commands = iter(["up", "jump", "down"][:nb_steps])

        def act(self, obs, reward, done, infos):
            return next(self.commands)

    (workdir / "s.toml").write_text(f'name="s"\nrestart={restart}\ngames=[{{envs="ladder", steps=3}}]')
    (played,) = tales_benchmark.run(Jumper, suite=workdir / "s.toml", quiet=True, tag="t").finished
    assert (played.steps, played.highscore, played.resigned) == (steps, 1, False)


@needs_our_agents
def test_narrowed_runs_and_shards_add_up_to_the_whole(climb, cli, report):
    printed = climb("--envs", "ladder", "--instances", 2)
    assert "part of the suite: 2 of its 4 episodes" in printed and "walkthrough (partial)" in printed
    assert "walkthrough (partial) & 100.0 & - & 100.0" in cli("export", "logs", "--format", "latex")
    assert "(partial)" in climb("--shard", "1/2")
    climb("--shard", "2/2")
    (run,) = report()
    assert (run["overall"], run["narrowed"], run["complete"], list(episodes("logs"))) == (0.75, 0, True, KEYS)


@needs_our_agents
def test_other_steps_make_another_run_which_says_so(climb, cli, report):
    climb()
    printed = climb("--nb-steps", 3, "--continue-from")
    assert "not the suite's step limit" in printed and "walkthrough (altered)" in printed
    assert sorted((run["overall"], run["altered"]) for run in report()) == [(0.75, []), (1, ["step limit"])]
    assert [(run["overall"], run["altered"]) for run in report("--at-steps", 2)] == [(0, ["step limit"])] * 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--game-seed", 1], "--game-seed and --suite both"),
        (["--vary-games"], "--vary-games and --suite both"),
        (["--split", "train"], "plays the test split"),
        (["--envs", "ladder", "ToyLift"], "ToyLift is not in the suite climb"),
        (["--suite", "tales-minni"], "Did you mean tales-mini?"),
        (["--suite", "gone.toml"], "gone.toml can't be read"),
    ],
)
@needs_our_agents
def test_flags_that_clash_with_a_suite_are_refused(climb, workdir, flags, message):
    assert message in climb(*flags, code=2)
    assert not (workdir / "logs").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"won"', '"wins"', "measure: it is 'wins'. Input should be 'score', 'final' or 'won'"),
        ("average", "avrage", "avrage is not a key here. Did you mean average?"),
        ('name = "climb"', "", "name: it is missing"),
        ("false", '"no"', "restart: it is 'no'"),
        ("steps = 2", "steps = 0", "steps of [[games]] 2: it is 0"),
        ("steps = 2", "steps = true", "steps of [[games]] 2: it is True"),
        ("steps = 2", "restart = true", "They are: envs, group, instances, steps"),
        ("[4, 0, 2]", "[-1]", 'instances of [[games]] 1: it is [-1]. Use "all", a count'),
        ("[4, 0, 2]", "6", "asks for instance 5 of ToyLadder"),
        ('"ladder"', '"ladr"', "envs of [[games]] 1: No game or framework matches 'ladr'"),
        ('"ladder"', '"toy"', "ToyStairs is in an earlier [[games]] too"),
        ('"Long"', '"All"', "All is the last column"),
        ("steps = 3", 'split = "valid"', "ToyLadder has no 'valid' split"),
        ("steps = 3", "options.toy.slippery = true", "options.toy: slippery is not an engine option"),
        ("steps = 3", "options.tyo.slippery = true", "They are: toy"),
        ("steps = 3", "steps =", "is not valid TOML"),
    ],
)
@needs_our_agents
def test_a_bad_file_is_named_with_its_key_before_anything_is_played(climb, workdir, old, new, message):
    (workdir / "climb.toml").write_text(CLIMB.replace(old, new))
    printed = climb(code=2)
    assert "climb.toml" in printed and message in printed
    assert not (workdir / "logs").exists()


def test_any_value_of_any_key_gives_a_suite_or_names_the_file(toy, workdir):
    keys = "name steps split options options.toy prediction prediction.slope games envs instances group"
    values = strategies.sampled_from(
        ["0", "2", "9" * 5000, "nan", "true", "1999-01-01", '""', '"toy"', '"\\u0000"']
    )
    values = strategies.recursive(
        values, lambda inner: inner.map("[{}]".format) | inner.map("{{envs={}}}".format)
    )

    @settings(max_examples=150, derandomize=True, deadline=None)
    @given(strategies.sampled_from(keys.split()), values)
    def check(key, value):
        top, entry = {"name": '"s"'}, {"envs": '"ladder"'}
        (entry if key in ("envs", "instances", "group") else top)[key] = value
        top.setdefault("games", f"[{{{', '.join(map('='.join, entry.items()))}}}]")
        (workdir / "s.toml").write_text("\n".join(map("=".join, top.items())))
        try:
            assert load_suite("s.toml").episodes > 0
        except UsageError as error:
            assert str(error).startswith("s.toml")

    check()


def test_only_what_can_change_a_number_is_in_the_id(toy, workdir):
    def load(text):
        (workdir / "s.toml").write_text(text)
        return load_suite("s.toml")

    reworded = '# Mine\ndescription = "a"\ncitation = "b"\n' + CLIMB.replace('"ladder"', '["ToyLadder"]')
    assert load(reworded.replace("4, 0, 2", "0, 2, 4")).id == load(CLIMB).id
    edits = [("false", "true"), ("= 2", "= 1"), ("4, ", ""), ("won", "score"), ("episodes", "games")]
    assert len({load(CLIMB.replace(*edit)).id for edit in [("", ""), ("Long", "Short"), *edits]}) == 7
    assert load(CLIMB.replace("[4, 0, 2]", '"all"')).episodes == 6
    assert load(CLIMB.replace("climb", "tales")).name == "tales (edited)"


def test_a_games_file_is_found_beside_the_suites(toy, workdir):
    (folder := workdir / "a [b]").mkdir()
    for place in (workdir, folder):
        (place / "own.py").write_text(f"class Own(Game): ...  # {place}")
    for pattern in ("own.py", "*.py"):
        (folder / "s.toml").write_text(f'name = "s"\ngames = [{{envs = "{pattern}"}}]')
        assert list(load_suite(folder / "s.toml").games) == [registry.resolve(folder / "own.py")]


@needs_our_agents
def test_another_description_resumes_the_run(climb, workdir):
    climb()
    (workdir / "climb.toml").write_text('description = "Up."' + CLIMB)
    assert "Nothing is left to play" in climb()


@needs_our_agents
def test_an_edited_suite_fails_verification(climb, cli, workdir):
    climb()
    (manifest,) = workdir.glob("logs/*/run.json")
    manifest.write_text(manifest.read_text().replace('"won"', '"score"'))
    assert "its settings were edited" in cli("verify", "logs", code=1)


def stored(folder, scores, **rules):
    """`scores` has a list of repeats for each instance of each game."""
    games = {game: SuiteGame(instances=range(len(own)), steps=5) for game, own in scores.items()}
    played = [
        episode(game, [score], variant=variant, repeat=repeat)
        for game, own in scores.items()
        for variant, repeats in enumerate(own)
        for repeat, score in enumerate(repeats)
    ]
    planned = {game: tuple(map(len, own)) for game, own in scores.items()}
    suite = Suite(name="s", games=games, **rules)
    return summarize(write_run(folder, played, suite=suite, nb_steps=None, manifest={"planned": planned}))


def test_an_instance_counts_once_however_often_it_is_repeated(tmp_path):
    scores = {"A": [[100, 100, 100], [0], [20]], "B": [[80]]}
    assert stored(tmp_path, scores, average="episodes").overall == pytest.approx(0.5)
    assert stored(tmp_path, scores).overall == pytest.approx(0.6)


def test_intervals_and_compare_use_the_suites_average(cli, workdir):
    a = stored(workdir / "a", {"A": [[0], [20]] * 19, "B": [[100]] * 2}, average="episodes")
    stored(workdir / "b", {"A": [[0], [20]] * 19, "B": [[0]] * 2})
    # By games, the score would be 0.55. The spread alone gives 1.96 * 0.95 * 0.1 / sqrt(37) on each side.
    assert 0.145 - 0.07 < a.ci95[0] < 0.145 - 0.0306 and 0.145 + 0.0306 < a.ci95[1] < 0.145 + 0.08
    overall = json.loads(cli("compare", "a", "b", "--json"))["overall"]
    assert [overall[key] for key in ("a", "b", "difference")] == pytest.approx([0.145, 0.095, -0.05])
    assert "interval over episodes" in cli("compare", "a", "b")


def test_only_a_whole_suite_predicts(cli, workdir):
    line = Prediction(slope=0.5, intercept=0.1, error=0.03)
    assert stored(workdir, {"A": [[40]], "B": [[80]]}, prediction=line).predicted == pytest.approx(0.4)
    assert "40.0 (mean error 3.0)" in cli("report", workdir)
    next(workdir.glob("*/episodes/A.r0.jsonl")).unlink()
    assert "mean error" not in cli("report", workdir)


@needs_our_agents
def test_only_a_run_of_a_suite_stores_one(climb, cli, workdir):
    climb("--log-dir", "new")
    cli("run", "walkthrough", "--envs", "ladder", "--log-dir", "old")
    for folder in ("old", "new"):
        manifest = json.loads(next(workdir.glob(f"{folder}/*/run.json")).read_text())
        assert ("suite" in manifest["settings"]) == (folder == "new")
        assert {log.header.format for log in episodes(folder).values()} == {manifest["format"]}


@needs_our_agents
def test_a_version_2_run_opens_verifies_and_resumes(climb, cli, report, workdir):
    name = "walkthrough_24502678f30b"
    shutil.copytree(ROOT / "tests/fixtures/format-2" / name, workdir / "logs" / name)
    assert "3 of 3 episodes verified" in cli("verify", "logs")
    assert "Resuming: 3 episodes are finished, and 1 are left" in climb()
    assert [run["overall"] for run in report()] == [0.75]


def test_compare_leaves_out_a_game_that_only_a_suite_of_wins_can_score(cli, workdir):
    played = [episode("Endless", [7], max_score=0), episode("Short", [{"score": 100, "won": True}])]
    games = dict.fromkeys(["Endless", "Short"], SuiteGame(instances=(0,), steps=100))
    write_run(workdir / "a", played)
    write_run(workdir / "b", played, suite=Suite(name="wins", measure="won", games=games))
    assert "on the 1 game that both finished" in cli("compare", "a", "b")
    assert "on the 1 game that both finished" in cli("compare", "b", "a")


def test_the_calls_of_a_game_with_no_maximum_have_no_share_of_it(cli, workdir):
    write_run(workdir / "logs", [episode("Endless", [{"score": 7, "reply": Reply(text="go")}], max_score=0)])
    cli("export", "logs", "--format", "chat-calls", "--out", "calls.jsonl")
    row = json.loads((workdir / "calls.jsonl").read_text())
    assert (row["score"], row["norm_score"]) == (7, None)
