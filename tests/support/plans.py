"""What must hold of any planner and any state key."""

import random
from collections import defaultdict


def wander(env, rng, steps, stray=()):
    """Each kind of command is as likely as any other. Returns whether the game is still going."""
    for _ in range(steps):
        kinds = defaultdict(list)
        for command in env.admissible_commands():
            kinds[command.split()[0]].append(command)
        plan = env.plan()
        if env.step(rng.choice(rng.choice([*kinds.values(), plan or ["look"], stray or ["look"]])))[2]:
            return False
    return True


def check_plans(env, seed, rounds, stray=()):
    """After random play the plan wins, and each of its commands leaves a plan that is one shorter."""
    rng, followed = random.Random(seed), 0
    while followed < rounds:
        env.reset(seed=seed)
        if not wander(env, rng, rng.randint(3, 25), stray) or (plan := env.plan()) is None:
            continue
        for left, command in zip(reversed(range(len(plan))), plan, strict=True):
            info = env.step(command)[-1]
            assert len(env.plan()) == left, (seed, plan, command, env.plan())
        assert info["won"], (seed, plan)
        followed += 1
