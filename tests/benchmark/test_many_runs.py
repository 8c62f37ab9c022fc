"""`tales compare` with many runs. `pytest --exhaustive -s` prints how often equal agents are told apart."""

import json
from itertools import combinations, product

import numpy as np
import pytest

from support.stored_runs import episode, tales_here, write_run
from tales_benchmark._results.intervals import difference_over_games, difference_over_repeats, holm


def folder(log_dir, agent, gain, games=range(12), repeats=3):
    played = product(games, range(repeats))
    episodes = [episode(f"TWX{game}", [game + repeat + gain], repeat=repeat) for game, repeat in played]
    return write_run(log_dir, episodes, agent=agent).folders[0]


def pairs(capsys, *paths):
    found = json.loads(tales_here(capsys, "compare", *paths, "--json").out)
    names = {key: run["label"] for key, run in found["runs"].items()}
    return {names[pair["a"]] + names[pair["b"]]: pair for pair in found["pairs"]}


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])
    assert holm([0.01, 0.7, 0.01, 0.6]) == pytest.approx([0.04, 1, 0.04, 1])


def test_p_is_where_the_interval_reaches_zero():
    estimate = difference_over_repeats([[0.1, 0.2, 0.4]] * 9, [[0.3, 0.5, 0.4]] * 9)
    assert estimate.interval(estimate.p)[0] == pytest.approx(0, abs=1e-6)
    assert difference_over_games([0.0] * 9).p == 1


def test_a_log_folder_says_which_runs_differ(tmp_path, capsys):
    a, b, c = (folder(tmp_path, *run) for run in [("a", 0), ("b", 1), ("c", 60)])
    found = pairs(capsys, a, b, c)
    assert {name: pair["differ"] for name, pair in found.items()} == {"ab": False, "ac": True, "bc": True}
    assert pairs(capsys, a, b, tmp_path) == found
    two = json.loads(tales_here(capsys, "compare", a, c, "--json").out)
    assert found["ac"]["overall"] == two["overall"] and "pairs" not in two
    out = tales_here(capsys, "compare", tmp_path).out
    assert "2 of 3 pairs" in out
    assert any(line.startswith("1: c") and line.rstrip().endswith("2, 3") for line in out.splitlines())


def test_a_pair_that_differs_alone_may_not_among_many(tmp_path, capsys):
    a, b = folder(tmp_path, "a", 0), folder(tmp_path, "b", 9)
    assert "excludes 0" in tales_here(capsys, "compare", a, b).out
    pair = pairs(capsys, a, b, folder(tmp_path, "c", 4))["ab"]
    assert pair["p"] < 0.05 < pair["p_holm"] and pair["differ"] is False


def test_pairs_that_cannot_be_tested_say_why(tmp_path, capsys):
    runs = [folder(tmp_path, "a", 0), folder(tmp_path, "b", 80, repeats=1)]
    runs += [folder(tmp_path, "c", 0, [0], repeats=1), folder(tmp_path, "d", 0, [15])]
    found = pairs(capsys, *runs)
    assert (found["ab"]["over"], found["ab"]["p_holm"]) == ("games", found["ab"]["p"])
    assert found["ac"]["differ"] is found["ad"]["overall"] is None
    out = " ".join(tales_here(capsys, "compare", *runs).out.split())
    assert "too little play" in out and "cover different games" in out


def test_an_unfair_run_is_called_better_than_none(tmp_path, capsys):
    pytest.importorskip("tales_jericho")  # it knows what a chain is
    for agent, command, score in [("a", "north", 0), ("b", "north", 1), ("c", "north. east", 100)]:
        steps = [{"command": command, "score": score}]
        played = [episode("JerichoEnvZork1", steps, repeat=repeat) for repeat in range(9)]
        write_run(tmp_path, played, agent=agent, protocol="paper")
    verdicts = [(pair["comparable"], pair["differ"]) for pair in pairs(capsys, tmp_path).values()]
    assert sorted(verdicts) == [(False, None), (False, None), (True, False)]


def false_alarms(runs, games, repeats, points, trials):
    """How often any pair of equal agents is called different, with the correction and without."""
    chance, alarms = np.random.default_rng(0), []
    for _ in range(trials):
        skills = chance.beta(0.7, 0.7, (games, 1))
        played = chance.binomial(points, skills, (runs, games, repeats)) / points
        p_values = [
            (
                difference_over_repeats(a.tolist(), b.tolist())
                or difference_over_games((b - a).mean(axis=1).tolist())
            ).p
            for a, b in combinations(played, 2)
        ]
        alarms.append([min(holm(p_values)) < 0.05, min(p_values) < 0.05])
    return np.mean(alarms, axis=0)


@pytest.mark.slow
def test_equal_agents_are_seldom_called_different():
    corrected, uncorrected = false_alarms(runs=6, games=100, repeats=1, points=1, trials=150)
    assert corrected <= 0.05 and uncorrected > 0.15


@pytest.mark.exhaustive
@pytest.mark.parametrize("points", [1, 10])
@pytest.mark.parametrize(
    ("runs", "games", "repeats", "trials"),
    [(3, 122, 3, 500), (3, 122, 1, 1000), (5, 10, 5, 500), (5, 1, 30, 500), (17, 122, 2, 150)],
)
def test_equal_agents_in_every_design(runs, games, repeats, trials, points):
    corrected, uncorrected = false_alarms(runs, games, repeats, points, trials)
    print(f"\n{runs=} {games=} {repeats=} {points=}: {corrected:.1%}, uncorrected {uncorrected:.1%}")
    assert corrected <= 0.05 + 2 * (0.05 * 0.95 / trials) ** 0.5
