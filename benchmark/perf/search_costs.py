"""Measure what lists, inspections, snapshots and restores cost. `docs/performance.md` has the results.

    python benchmark/perf/search_costs.py [RELEASE_PYTHON] [--only PART ...]

Figures are CPU milliseconds of a fresh process and its children. Given the Python of an installed 0.1.0,
it measures that too, and exits with 1 if a target is missed or the two differ in any text or list.
"""

import argparse
import hashlib
import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import partial
from importlib.util import find_spec
from typing import Any

import gymnasium as gym
from process_tree import cpu

TARGETS = {"zork": 2.0, "branch": 5.0, "inspect": 10.0, "groups": 3.0}
"""How many times as fast as the release."""
GAMES = (
    *("JerichoEnvZork1", "TWCookingLevel10", "TWXCookingWorld"),
    *("ScienceWorldBoil", "ALFWorldPickAndPlaceSimpleSeen"),
)
Figures = dict[str, Any]


def each(action: Callable[[Any], object], items: Iterable[Any]) -> float:
    """The mean cost of an action, in milliseconds."""
    began = cpu()
    count = len([action(item) for item in items])
    return 1000 * (cpu() - began) / count


def make(game: str, **options: Any) -> Any:
    return gym.make(f"tales:tales/{game}-v0", **options).unwrapped


def zork() -> Figures:
    """The first 100 steps of the walkthrough, in which no state comes twice."""
    seen = hashlib.sha256()

    def step(command: str) -> None:
        text, *_, info = env.step(command)
        seen.update(repr((text, info["admissible_commands"])).encode())

    with make("JerichoEnvZork1", admissible_commands=True, walkthrough=True) as env:
        return {"ms": each(step, env.reset()[1]["extra.walkthrough"][:100]), "seen": seen.hexdigest()}


def jericho() -> Figures:
    """Jericho's own search, at every tenth of the same steps."""
    from jericho import FrotzEnv

    from tales_jericho import fetch_story

    env, costs = FrotzEnv(str(fetch_story("zork1"))), []
    env.reset()
    env.get_valid_actions()  # loads spaCy, and starts a pool of processes
    for step, command in enumerate(env.get_walkthrough()[:100]):
        env.step(command)
        if step % 10 == 5:
            costs.append(each(FrotzEnv.get_valid_actions, [env]))
    return {"ms": sum(costs) / len(costs)}


def scienceworld() -> Figures:
    """32 live games of all the tasks take 20 random steps in turn in a new JVM, and then 20 more."""
    seen, rng = hashlib.sha256(), random.Random(0)
    tasks = sorted(name[6:-3] for name in gym.registry if name.startswith("tales/ScienceWorld"))

    def step(env: Any) -> None:
        # A wrong focus would end the game.
        text, *_, info = env.step(rng.choice([line for line in lists[env] if not line.startswith("focus")]))
        lists[env] = info["admissible_commands"] or env.reset()[1]["admissible_commands"]  # if it has ended
        seen.update("\n".join([text, *lists[env]]).encode())

    with ExitStack() as stack:
        envs = [stack.enter_context(make(task, admissible_commands=True)) for task in (tasks * 2)[:32]]
        lists = {env: env.reset(seed=seed)[1]["admissible_commands"] for seed, env in enumerate(envs)}
        return {"ms": each(step, envs * 20), "later ms": each(step, envs * 20), "seen": seen.hexdigest()}


def branch() -> Figures:
    """A tree search in ScienceWorld: back to step 40 of the walkthrough, and then one other step."""
    seen = hashlib.sha256()

    def attempt(command: str) -> None:
        env.restore(moment)
        seen.update(env.step(command)[0].encode())

    with make("ScienceWorldMendelianGeneticsKnownPlant", walkthrough=True) as env:
        for command in env.reset(seed=0)[1]["extra.walkthrough"][:40]:
            env.step(command)
        moment, commands = env.snapshot(), ["look around", "inventory", "wait1", "go to hallway"] * 25
        each(attempt, commands)  # Java compiles
        return {"ms": each(attempt, commands), "seen": seen.hexdigest()}


def inspect() -> Figures:
    """At step 40 of the same walkthrough."""
    from tales import registry
    from tales.adapter import Instance

    game = "ScienceWorldMendelianGeneticsKnownPlant"
    engine = registry.adapter_of(game).open(Instance(game, source=registry.locate(game).source), "standard")
    with closing(engine):
        engine.start(0)
        for command in engine.walkthrough()[:40]:
            engine.play(command)
        *_, cost = (each(lambda _: engine.inspect(), range(200)) for _ in range(2))
        return {"ms": cost}


def groups() -> Figures:
    """A reset of 8 groups of 8 ScienceWorld games, each time to new instances."""
    import tales

    seen = hashlib.sha256()
    with tales.Batch("scienceworld", 64, split="train", group_size=8) as batch:
        batch.reset(seed=0)
        cost = each(lambda _: seen.update(repr([*batch.reset()[0]]).encode()), range(8))
        return {"ms": cost, "seen": seen.hexdigest()}


def calls(game: str) -> Figures:
    """Each call at 40 steps of random play, after the same play to warm up. A step's own cost is left out."""
    from tales import registry
    from tales.adapter import Instance

    commands: list[str] = []
    with make(game, admissible_commands=True) as env:
        rng, info = random.Random(0), env.reset(seed=0)[1]
        while len(commands) < 40:
            before, command = env.snapshot(), rng.choice(info["admissible_commands"])
            *_, ended, _, info = env.step(command)
            if ended:
                info = env.restore(before)[1]
            else:
                commands.append(command)

    engine = registry.adapter_of(game).open(Instance(game, source=registry.locate(game).source), "standard")

    def play(query: Callable[[], object]) -> float:
        engine.start(0)
        return each(lambda command: (engine.play(command), query()), commands)

    figures = {"step": min(play(tuple), play(tuple))}
    for name, query in (("list", engine.admissible_commands), ("inspection", engine.inspect)):
        figures[name] = max(play(query) - figures["step"], 0)
    engine.close()
    with make(game) as env:
        env.reset(seed=0)
        snapshots = []
        for command in commands:
            env.step(command)
            snapshots.append(env.snapshot())
        figures["snapshot"] = each(lambda _: env.snapshot(), range(200))
        for depth in (5, 40):  # two in turn, so that no restore finds the game where it should be
            figures[f"restore at {depth}"] = each(
                env.restore, [snapshots[depth - 1], snapshots[depth - 2]] * 3
            )
    return figures


PARTS: dict[str, Callable[[], Figures]] = {
    part.__name__: part for part in (zork, jericho, scienceworld, branch, inspect, groups)
}
PARTS |= {game: partial(calls, game) for game in GAMES}


def measure(python: str, part: str) -> Figures:
    done = subprocess.run([python, __file__, "--child", part], stdout=subprocess.PIPE, check=True)
    figures: Figures = json.loads(done.stdout.splitlines()[-1])
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("release", nargs="?", help="the Python of an installed release, with psutil")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--child", choices=PARTS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        import tales  # noqa: F401  # registers the games

        print(json.dumps(PARTS[args.child]()))
        return 0
    missed = False
    for part in args.only:
        if part == "jericho" and not find_spec("en_core_web_sm"):  # or Jericho would download it
            print("jericho: not measured. Install spaCy's model en_core_web_sm.")
            continue
        now = measure(sys.executable, part)
        line = ", ".join(f"{name} {cost:.3g}" for name, cost in now.items() if name != "seen")
        if args.release and (part in TARGETS or "seen" in now):
            then = measure(args.release, part)
            ratio, same = then["ms"] / now["ms"], then.get("seen") == now.get("seen")
            line += f"; release's ms {then['ms']:.3g}, {ratio:.2f} times ours"
            line += f" (target {TARGETS[part]:g})" if part in TARGETS else ""
            line += "" if same else "; OTHER TEXTS OR LISTS"
            missed |= ratio < TARGETS.get(part, 0) or not same
        print(f"{part}: {line}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
