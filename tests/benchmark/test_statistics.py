"""The intervals cover what they claim to, by simulation. `pytest --exhaustive -s` prints the figures."""

from dataclasses import replace
from itertools import product
from math import comb

import numpy as np
import pytest

from support.stored_runs import episode, write_run
from tales_benchmark._report.comparison import compare
from tales_benchmark._results.intervals import difference_over_games, difference_over_repeats, over_repeats
from tales_benchmark.results import summarize


def all_or_nothing(chance, skills):
    return chance.binomial(1, skills) * 1.0


def skewed(chance, skills):
    """Mostly a few points, and now and then a win."""
    wins = chance.random(skills.shape) < skills / 5
    return np.where(wins, 1.0, chance.random(skills.shape) * 0.2)


def graded(chance, skills):
    return chance.binomial(10, skills) / 10


SCORES = (all_or_nothing, skewed, graded)


def expected(scores, skill):
    return 0.1 + 0.9 * np.mean(skill) / 5 if scores is skewed else np.mean(skill)


def play(chance, scores, skills, repeats):
    return scores(chance, np.repeat(skills[:, None], repeats, axis=1))


# A trial gives an interval, the estimate that it stands beside, and the truth.


def score(chance, scores, games, repeats):
    """Overall, a framework, a game, a suite, and each point of a learning curve."""
    skills = chance.beta(0.7, 0.7, games)
    played = play(chance, scores, skills, repeats)
    return over_repeats(played.tolist()), played.mean(), expected(scores, skills)


def score_with_gaps(chance, scores, games, repeats):
    skills = chance.beta(0.7, 0.7, games)
    played = [
        own[:1] if game % 2 else own
        for game, own in enumerate(play(chance, scores, skills, repeats).tolist())
    ]
    return over_repeats(played), np.mean(list(map(np.mean, played))), expected(scores, skills)


def two_runs(chance, scores, games, repeats):
    skills = chance.beta(0.7, 0.7, games)
    a, b = play(chance, scores, skills, repeats), play(chance, scores, skills**0.7, repeats)
    return a, b, expected(scores, skills**0.7) - expected(scores, skills)


def difference(chance, scores, games, repeats):
    """`tales compare` and the recall gap, over repeats."""
    a, b, truth = two_runs(chance, scores, games, repeats)
    found = difference_over_repeats(a.tolist(), b.tolist())
    return found and found.interval(), (b - a).mean(), truth


def gain(chance, scores, games, repeats):
    a, b, truth = two_runs(chance, scores, games, repeats)
    return over_repeats((b - a).tolist(), lowest=-1.0), (b - a).mean(), truth


def over_games(chance, scores, games, repeats):
    skills = chance.uniform(size=games)
    changes = (play(chance, scores, skills**0.5, repeats) - play(chance, scores, skills, repeats)).mean(
        axis=1
    )
    truth = expected(scores, 2 / 3) - expected(scores, 1 / 2)
    found = difference_over_games(changes.tolist())
    return found and found.interval(), changes.mean(), truth


def measure(trial, scores, games, repeats, trials):
    """The coverage, and the mean width against that of an interval that knew the true variance."""
    chance = np.random.default_rng(1)
    intervals, estimates, truths = zip(
        *(trial(chance, scores, games, repeats) for _ in range(trials)), strict=True
    )
    if not any(intervals):
        return None
    low, high = np.transpose(intervals)
    covered = np.mean((low <= truths) & (truths <= high))
    width = np.mean(high - low) / (3.92 * np.std(np.subtract(estimates, truths)))
    print(f"\n{trial.__name__} {scores.__name__} {games}x{repeats}: {covered:.1%}, width {width:.2f}")
    return covered, width


def check(trial, scores, games, repeats, trials):
    found = measure(trial, scores, games, repeats, trials)
    draws = games if trial is over_games else games * repeats
    assert (found is None) == (draws < 5)
    if found:
        covered, width = found
        assert covered >= 0.94 - 2.5 * (0.95 * 0.05 / trials) ** 0.5
        # Few graded draws can't be told from skewed ones that missed their rare win, so they get room for it.
        assert width <= (
            1.3 if draws >= 240 else 2 if draws >= 100 else 5 if scores is not all_or_nothing else 2.5
        )


@pytest.mark.parametrize("scores", SCORES)
@pytest.mark.parametrize(("games", "repeats"), [(1, 2), (1, 3), (1, 5), (10, 2), (10, 3)])
@pytest.mark.parametrize("trial", [score, difference, gain, over_games])
def test_an_interval_covers_the_truth_and_is_not_needlessly_wide(trial, scores, games, repeats):
    check(trial, scores, games, repeats, 150)


@pytest.mark.exhaustive
@pytest.mark.parametrize("scores", SCORES)
@pytest.mark.parametrize("trial", [score, difference, gain, over_games])
def test_coverage_across_sizes(trial, scores):
    for games, repeats in product((1, 3, 10, 122), (2, 3, 5)):
        check(trial, scores, games, repeats, 1000)


@pytest.mark.parametrize("scores", SCORES)
def test_coverage_when_half_the_games_have_one_episode(scores):
    check(score_with_gaps, scores, 20, 2, 150)


@pytest.mark.parametrize("repeats", [5, 6, 10, 30])
def test_one_game_that_is_won_or_lost_is_covered_at_every_rate(repeats):
    """Exactly, with no simulation. Whole counts of wins make any method's coverage dip at some rates."""
    intervals = [over_repeats([[1] * wins + [0] * (repeats - wins)]) for wins in range(repeats + 1)]
    covered = [
        sum(
            comb(repeats, wins) * rate**wins * (1 - rate) ** (repeats - wins)
            for wins, (low, high) in enumerate(intervals)
            if low <= rate <= high
        )
        for rate in np.linspace(0.005, 0.995, 199)
    ]
    print(f"\n{repeats} repeats: least {min(covered):.1%}, mean {np.mean(covered):.1%}")
    assert min(covered) > 0.9
    assert 0.95 <= np.mean(covered) < 0.99


def test_the_simulation_catches_an_interval_from_the_spread_alone():
    def plain(chance, scores, games, repeats):
        skills = chance.beta(0.7, 0.7, games)
        played = play(chance, scores, skills, repeats)
        half = 2.78 * played.std(ddof=1) / repeats**0.5  # Student's t
        return (played.mean() - half, played.mean() + half), played.mean(), expected(scores, skills)

    assert measure(plain, all_or_nothing, 1, 5, 150)[0] < 0.8


def test_repeats_that_agree_get_the_exact_binomial_bound():
    assert over_repeats([[0] * 5]) == pytest.approx((0, 1 - 0.05 ** (1 / 5)))
    assert over_repeats([[1] * 5]) == pytest.approx((0.05 ** (1 / 5), 1))


def test_differences_between_games_do_not_widen_it():
    assert over_repeats([[0, 0], [1, 1]] * 61) == pytest.approx((0.5 - 3 / 244, 0.5 + 3 / 244), abs=1e-3)


def test_it_stays_within_the_possible_scores():
    assert over_repeats([[0, 1, 0, 1, 1]]) == pytest.approx((0, 1), abs=0.05)
    assert difference_over_games([1] * 5).interval()[1] == 1


@pytest.mark.parametrize(
    "games", [[], [[0, 1, 0, 1]], [[0.1, 0.2]] * 2, [[0.5]] * 9, [[0.1, 0.2, 0.3], [0.5], [0.7]]]
)
def test_there_is_none_without_five_draws_and_repeats_of_half_the_games(games):
    assert over_repeats(games) is None


def instances(folder, scores, repeats):
    played = [
        episode("Maze", [points], variant=variant, repeat=repeat)
        for variant, points in enumerate(scores)
        for repeat in range(repeats)
    ]
    return summarize(write_run(folder, played))


def test_repeats_of_an_instance_are_not_taken_for_more_instances(tmp_path):
    scores = [0, 100, 20, 70, 0, 100]
    once, often = instances(tmp_path / "a", scores, 1), instances(tmp_path / "b", scores, 4)
    assert often.ci95 == pytest.approx(once.ci95)
    uneven = replace(often, episodes=often.episodes[3:])
    assert uneven.ci95[0] < uneven.overall == pytest.approx(4 * 2.9 / 21)


def test_two_runs_of_the_same_instances_are_compared_in_pairs(tmp_path):
    scores = [0, 80] * 20
    a, b = instances(tmp_path / "a", scores, 1), instances(tmp_path / "b", [n + 15 for n in scores], 1)
    low, high = compare(a, b).overall.ci95_repeats
    assert 0 < low < 0.15 < high
