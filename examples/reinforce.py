"""Train a linear policy with REINFORCE on training splits, and score it on the test splits.

The policy picks among the admissible commands. It is told nothing of any game: its features only say
how a command relates to what the player has just read and done. It needs tales-twx and tales-agents.
"""

import argparse
import math
import random
import re
from collections import Counter, defaultdict
from statistics import fmean, stdev

import gymnasium as gym

import tales
from tales_agents.baselines import RandomAgent

GAMES = ("TWXSimonSays10", "TWXPeckingOrder", "TWXCookingWorld")
TRAINING_STEPS = 20  # in one episode
DISCOUNT = 0.6
LEARNING_RATE = 0.4


def words(text):
    return re.findall(r"\w+", text.lower())


class Policy(tales.Agent):
    """A softmax over the admissible commands, each scored by the sum of its features' weights."""

    def __init__(self, weights, seed):
        self.weights, self.random = weights, random.Random(seed)

    def reset(self, obs, info, env_name):
        self.tried, self.last_verb = Counter(), ""
        self.gradients = []  # of the log-probability of each choice

    def features(self, command, seen):
        verb, *rest = words(command)
        mentioned = round(2 * fmean(word in seen for word in rest)) if rest else None
        return (
            ("all in the text", verb in seen and mentioned in (2, None)),
            ("verb", verb),
            ("object in the text", verb, mentioned),
            ("after", self.last_verb, verb, mentioned),
            ("tried", verb, min(self.tried[command], 2)),
        )

    def act(self, obs, reward, done, infos):
        commands, seen = infos["admissible_commands"], set(words(obs))
        options = [self.features(command, seen) for command in commands]
        # `sum` rounds differently from Python 3.12 on, and a seed should give one result.
        scores = [math.fsum(self.weights.get(feature, 0) for feature in option) for option in options]
        best = max(scores)
        odds = [math.exp(score - best) for score in scores]
        (choice,) = self.random.choices(range(len(commands)), odds)

        gradient, total = defaultdict(float, dict.fromkeys(options[choice], 1.0)), math.fsum(odds)
        for option, odd in zip(options, odds, strict=True):
            for feature in option:
                gradient[feature] -= odd / total
        self.gradients.append(gradient)
        self.tried[commands[choice]] += 1
        self.last_verb = words(commands[choice])[0]
        return commands[choice]


def train(game, episodes, seed):
    """Return the weights. Only the training split is played."""
    weights, squares, baseline = defaultdict(float), defaultdict(float), 0.0
    policy = Policy(weights, seed)
    with gym.make(
        f"tales/{game}_train-v0", admissible_commands=True, max_episode_steps=TRAINING_STEPS
    ) as env:
        env.reset(seed=seed)  # from here on, each reset draws another instance
        for _ in range(episodes):
            obs, info = env.reset()
            policy.reset(obs, info, game)
            rewards, ended, cut = [], False, False
            while not (ended or cut):
                obs, reward, ended, cut, info = env.step(policy.act(obs, info["score"], False, info))
                # A loss costs up to 200 points. Taken at that weight, it teaches only to do nothing.
                rewards.append(1.0 if reward > 0 else -0.2 if reward < 0 else 0.0)

            update, gain = defaultdict(float), 0.0
            for reward, gradient in zip(reversed(rewards), reversed(policy.gradients), strict=True):
                gain = reward + DISCOUNT * gain
                for feature, slope in gradient.items():
                    update[feature] += (gain - baseline) * slope
                baseline += 0.01 * (gain - baseline)
            for feature, slope in update.items():  # AdaGrad
                squares[feature] += slope**2
                weights[feature] += LEARNING_RATE * slope / math.sqrt(squares[feature] + 0.01)
    return weights


def evaluate(agent, game, instance):
    """One test instance's score, from 0 to 1, under the benchmark's rules: 100 steps, with restarts."""
    with tales.Episode(game, seed=instance, assists=["admissible-commands"]) as episode:
        fresh = True
        while not episode.over:
            if fresh:
                agent.reset(episode.observation, episode.info, game)
            step = episode.step(agent.act(episode.observation, episode.info["score"], False, episode.info))
            fresh = step.restart is not None
        return episode.summary.norm_score


def percent(scores):
    """The mean and its standard error."""
    return f"{100 * fmean(scores):5.1f} ± {100 * stdev(scores) / math.sqrt(len(scores)):.1f}"


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=GAMES, choices=tales.envs, metavar="GAME")
    parser.add_argument("--episodes", type=int, default=600, help="of training, for each game")
    parser.add_argument("--instances", type=int, default=50, help="of each game's test split")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    if args.instances < 2:
        parser.error("--instances has to be 2 or more, for a standard error")

    print(f"{'test score, %':20}{'random':16}trained")
    for game in args.games:
        weights = train(game, args.episodes, args.seed)
        instances = range(args.instances)
        chance = [evaluate(RandomAgent(seed=args.seed + i), game, i) for i in instances]
        trained = [evaluate(Policy(weights, args.seed + i), game, i) for i in instances]
        print(f"{game:20}{percent(chance):16}{percent(trained)}", flush=True)


if __name__ == "__main__":
    main()
