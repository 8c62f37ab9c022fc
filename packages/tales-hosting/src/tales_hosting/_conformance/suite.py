"""Runs the checks on one game. `tales.conformance` finds `check_game` through an entry point."""

import tempfile
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from tales import registry
from tales.adapter import Instance
from tales.conformance import CHECKS, Result
from tales.errors import TalesError
from tales_hosting._conformance.catalogue import catalogue
from tales_hosting._conformance.checks import PLAYING
from tales_hosting._conformance.result import attempt
from tales_hosting._conformance.sandbox import run_checks


def check_game(game: str, only: Collection[str]) -> Iterator[Result]:
    listing = attempt(game, "catalogue", partial(catalogue, game))
    if "catalogue" in only or listing.status == "failed":
        yield listing
    rest = [name for name in CHECKS[1:] if name in only]
    if listing.status == "failed":
        yield from (Result(game, name, "skipped", "the catalogue has to pass first") for name in rest)
        return
    split = registry.spec(game).main_split
    found = registry.locate(game, split)
    if not rest:
        return
    instance = Instance(game, split, 0, found.source)
    try:
        for index in range(min(found.count, 2)):
            registry.adapter_of(game).prepare(Instance(game, split, index, found.source))
    except TalesError:
        raise
    except Exception as error:
        yield from (Result(game, name, "failed", f"{error!r}, in prepare()") for name in rest)
        return
    with tempfile.TemporaryDirectory(prefix="tales-check-", ignore_cleanup_errors=True) as shared:
        results = _play(instance, found.count, rest, Path(shared))
    yield from (results[name] for name in rest)


def _play(instance: Instance, count: int, names: list[str], shared: Path) -> dict[str, Result]:
    game = instance.game
    results: dict[str, Result] = {}
    leftovers: list[str] = []
    exits = 0

    def run(waiting: list[str], hash_seed: int) -> None:
        nonlocal exits
        while waiting:  # after a crash or a hang, a new process takes the checks that remain
            seen = run_checks(instance, count, waiting, shared, hash_seed)
            results.update({result.check: result for result in seen.results})
            leftovers.extend(f"it left {thing}" for thing in seen.leftovers)
            waiting = waiting[len(seen.results) :]
            exits += not waiting
            if seen.death and waiting:
                name = waiting.pop(0)
                results[name] = Result(game, name, "failed", seen.death)
            elif seen.death:
                leftovers.append(seen.death)

    # Clean-up is judged on what the other checks leave, and bad commands leave the most.
    run([name for name in PLAYING if name in names] or ["commands"], hash_seed=1)
    if "processes" in results and results["processes"].status == "passed":
        run(["processes"], hash_seed=2)
    if leftovers:
        results["clean-up"] = Result(game, "clean-up", "failed", "; ".join(dict.fromkeys(leftovers)))
    elif exits:
        results["clean-up"] = Result(game, "clean-up", "passed")
    else:
        results["clean-up"] = Result(
            game, "clean-up", "skipped", "every process crashed or hung before its end"
        )
    return results
