"""A policy that learns from `plan()` by DAgger beats random play in rooms that it has not seen."""

import random
from collections import Counter

import pytest

import tales
from support.needs import need_games


def random_play(seed):
    rng = random.Random(seed)
    with tales.Episode("ALFWorldPickAndPlaceSimpleUnseen", seed=seed, nb_steps=30) as episode:
        while not episode.over:
            episode.step(rng.choice(episode.admissible_commands()))
        return episode.highscore


@pytest.mark.slow
def test_dagger_beats_random_play():
    need_games("alfworld")
    weights, examples = Counter(), []

    def features(episode, command):
        task, (verb, *words) = (
            episode.opening.text.split("task is to:")[1].strip(" .").split(),
            command.split(),
        )
        named = tuple(word in task for word in words if word.isalpha())  # which of its words are in the task
        done = [step.action for step in episode.steps]
        last = next((each.split()[0] for each in reversed(done) if not each.startswith(("go", "open"))), "")
        return [(verb, named), (verb, named, last), (verb, command in done)]

    def value(choice):
        return sum(weights[feature] for feature in choice)

    def play(game, split, seed, expert=False):
        with tales.Episode(game, split=split, seed=seed, nb_steps=30) as episode:
            while not episode.over:
                choices = {command: features(episode, command) for command in episode.admissible_commands()}
                if split != "test":  # wherever the learner has got to, ask what the expert would do
                    examples.append((choices[episode.plan()[0]], [*choices.values()]))
                episode.step(
                    episode.plan()[0] if expert else max(choices, key=lambda each: value(choices[each]))
                )
            return episode.highscore

    for seed in range(15):
        play("ALFWorldPickAndPlaceSimpleSeen", "valid", seed, expert=seed < 5)
        for right, choices in random.Random(seed).choices(
            examples, k=200
        ):  # a perceptron learns from all so far
            weights.subtract(max(choices, key=value))
            weights.update(right)

    wins = sum(play("ALFWorldPickAndPlaceSimpleUnseen", "test", seed) for seed in range(24))
    assert wins >= sum(map(random_play, range(24))) + 5
