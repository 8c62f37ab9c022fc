"""Walkthroughs, from the engine's scripted solvers."""

from tales_scienceworld.simulator import Simulator
from tales_scienceworld.world import World

_ATTEMPTS = 1


def find_walkthrough(simulator: Simulator, task: str, variation: int) -> list[str]:
    return _solve(simulator, task, variation, 0)


def _solve(simulator: Simulator, task: str, variation: int, attempt: int) -> list[str]:
    jvm = simulator.jvm
    with simulator.using(state := simulator.new_globals()):
        console = simulator.console(simulator.build(task, variation))
        history = jvm.new("scienceworld.goldagent.RunHistory", task, 0, variation, "", "", "")
        console.call("currentHistory_$eq", history)
        if attempt:
            state.random.call("setSeed", attempt)
        # It would otherwise reuse the routes of an earlier game.
        jvm.singleton("scienceworld.goldagent.PathFinder").get("precomputedExhaustivePaths", "clear")
        commands = console.call("taskMaker").call("createGoldActions", task, variation, console).call("_1")
        return jvm.elements(commands)
