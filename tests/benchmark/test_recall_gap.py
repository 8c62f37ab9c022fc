import json

import pytest

from support.stored_runs import episode, tales_here, write_run
from tales_benchmark._report.labels import labels

PLAIN = {"JerichoEnvA": [80, 90, 70], "JerichoEnvB": [20, 30, 40]}
DISGUISED = {"JerichoEnvA": [10, 20, 30], "JerichoEnvB": [30, 40, 50]}


def folder(log_dir, scores, disguise=0, **settings):
    episodes = [episode(game, [s], repeat=r) for game, row in scores.items() for r, s in enumerate(row)]
    options = {"jericho": {"disguise": disguise}} if disguise else {}
    return write_run(log_dir, episodes, options=options, **settings).folders[0]


def gap_of(capsys, *folders):
    return json.loads(tales_here(capsys, "compare", *folders, "--json").out)["recall_gap"]


def test_the_gap_is_plain_less_disguised_in_either_order(tmp_path, capsys):
    often = [{game: row * 4 for game, row in scores.items()} for scores in (PLAIN, DISGUISED)]
    plain, disguised = folder(tmp_path, often[0] | {"TWXC": [100]}), folder(tmp_path, often[1], 2)
    found = gap_of(capsys, plain, disguised)
    assert found == gap_of(capsys, disguised, plain)
    assert [found["overall"][key] for key in ("plain", "disguised", "gap")] == pytest.approx(
        [0.55, 0.3, 0.25]
    )
    assert [gap["gap"] for gap in found["games"].values()] == pytest.approx([0.6, -0.1])
    (low, high), (other_low, other_high) = (gap["ci95_repeats"] for gap in found["games"].values())
    assert 0.3 < low < 0.6 < high < 0.9
    assert other_low < -0.1 < 0 < other_high
    assert (found["left_out"], found["disguised"][0]["other_differences"]) == (["TWXC"], {})
    for order in ((plain, disguised), (disguised, plain)):
        out = tales_here(capsys, "compare", *order).out
        assert "Recall gap: +25.0 points" in out
        assert "too few repeats" not in out
        assert "more than its disguise" not in out


def test_one_plain_episode_gives_a_game_no_interval(tmp_path, capsys):
    runs = folder(tmp_path, {"JerichoEnvA": [80], "JerichoEnvB": [20]}), folder(tmp_path, DISGUISED, 1)
    found = gap_of(capsys, *runs)
    assert [gap["ci95_repeats"] for gap in (found["overall"], *found["games"].values())] == [None] * 3
    assert found["overall"]["ci95"] is None  # two games say little of others
    assert "2 games with too few repeats" in tales_here(capsys, "compare", *runs).out


def test_other_differences_are_named(tmp_path, capsys):
    plain = folder(tmp_path, PLAIN, params={"llm": "x"}, origin="1a")
    disguised = folder(tmp_path, DISGUISED, 1, params={"llm": "y"}, nb_steps=50, origin="2b")
    differences = gap_of(capsys, disguised, plain)["disguised"][0]["other_differences"]
    assert differences == {"llm": ["x", "y"], "nb_steps": [100, 50]}
    assert "in more than its disguise" in tales_here(capsys, "compare", plain, disguised).out


def test_several_disguises_count_as_repeats(tmp_path, capsys):
    plain = folder(tmp_path, PLAIN)
    each = [folder(tmp_path, {game: [row[n]] for game, row in DISGUISED.items()}, n + 1) for n in range(3)]
    found, whole = (
        gap_of(capsys, each[0], plain, *each[1:]),
        gap_of(capsys, plain, folder(tmp_path, DISGUISED, 4)),
    )
    assert (found["overall"], found["games"]) == (whole["overall"], whole["games"])
    assert [own["overall"]["gap"] for own in found["disguised"]] == pytest.approx([0.35, 0.25, 0.15])
    assert "Recall gap: +25.0 points" in tales_here(capsys, "compare", plain, *each).out


def test_attempts_are_cut_to_the_fewest_and_stay_with_their_agent(tmp_path, capsys):
    def learner(scores, disguise):
        episodes = [episode("JerichoEnvA", [score], attempt=n) for n, score in enumerate(scores)]
        options = {"jericho": {"disguise": disguise}} if disguise else {}
        manifest = {"attempts": len(scores)}
        return write_run(tmp_path, episodes, options=options, learning=True, manifest=manifest).folders[0]

    found = gap_of(capsys, learner([50, 70, 100], 0), learner([10, 30, 100], 1), learner([20, 60], 2))
    assert (found["overall"]["gap"], found["attempts"]) == (pytest.approx(0.3), [2, 2])


def test_other_runs_have_no_gap(tmp_path, capsys):
    plain, other = folder(tmp_path, PLAIN), folder(tmp_path, PLAIN, tag="b")
    one, two = folder(tmp_path, DISGUISED, 1), folder(tmp_path, DISGUISED, 2)
    assert gap_of(capsys, plain, other) is gap_of(capsys, one, two) is None
    assert gap_of(capsys, plain, other, one) is gap_of(capsys, one, two, one) is None
    assert gap_of(capsys, plain, one, one) == gap_of(capsys, plain, one)  # named twice, it counts once
    elsewhere = folder(tmp_path, {"JerichoEnvZ": [1]}, 3)
    assert "no finished game in common" in tales_here(capsys, "compare", plain, one, elsewhere, code=2).err


def test_a_label_names_the_disguise(tmp_path):
    disguises = [{}, {"jericho": {"disguise": 3}}, {"jericho": {"disguise": 4}}]
    runs = [write_run(tmp_path, [], options=options) for options in disguises]
    assert labels(runs) == ["tester", "tester (disguise=3)", "tester (disguise=4)"]
