"""The checks that play. They run in a process of their own: see `sandbox.py`."""

import gc
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from tales.adapter import Inspection, Protocol, Turn
from tales.conformance import CHECKS
from tales.errors import EngineError, UsageError
from tales_hosting._conformance.commands import ORDINARY, bad_commands
from tales_hosting._conformance.result import Skipped, require
from tales_hosting._conformance.sandbox import processes_in
from tales_hosting._conformance.tested_game import (
    OpenGame,
    TestedGame,
    Transcript,
    require_commands,
    require_same,
)

_TYPES = {"text": str, "score": int, "max_score": int, "moves": int, "won": bool, "lost": bool}
_QUERIES = ("admissible_commands", "inspect", "walkthrough")
_MAX_HALTS = 10


def scoring(tested: TestedGame) -> None:
    opening = tested.expected[0][1]
    _require_valid(tested.expected, opening)
    require(opening.max_score > 0, f"max_score is {opening.max_score}, so no play could score")
    require(not opening.done, "the game is over as it starts")
    for label, turn in tested.expected:
        require(turn.score <= turn.max_score, f"{label} scored {turn.score} of {turn.max_score}")


def walkthrough(tested: TestedGame) -> None:
    if not tested.walkthrough:
        raise Skipped("it has none")
    with tested.open() as copy:
        played = list(copy.run(tested.walkthrough))
    first, (label, last) = played[0][1], played[-1]
    _require_valid(played, first)
    require(
        last.won,
        f"it {'loses' if last.lost else 'ends without a win'} at command {len(played) - 1}, {label}, "
        f"with {last.score} of {last.max_score} points",
    )


def determinism(tested: TestedGame) -> None:
    script, expected = tested.script, tested.expected
    with tested.open() as copy:
        require_same(expected, copy.run(script), "on a second copy")
        seeded = list(copy.run(script, seed=7))
        require_same(expected, copy.run(script), "after a new start")
        require_same(seeded, copy.run(script, seed=7), "with the same seed again")


def interleaving(tested: TestedGame) -> None:
    script, expected = tested.script, tested.expected

    def disturbed(copy: OpenGame, others: list[OpenGame]) -> Iterator[tuple[str, Turn]]:
        for place, answer in enumerate(copy.run(script)):
            yield answer
            for other in others:
                if other.over or place % 5 == 0:
                    other.move("start", place)
                other.move("play", script[place % 5 % len(script)])

    with tested.open() as copy, tested.open() as twin, tested.open(tested.neighbour) as neighbour:
        require_same(expected, disturbed(copy, [twin, neighbour]), "with other games in play")


def threads(tested: TestedGame) -> None:
    if not tested.adapter.thread_safe:
        raise Skipped("the adapter does not claim to be thread_safe")
    script, expected = tested.script, tested.expected

    def play(_: int) -> None:
        with tested.open() as copy:
            for _ in range(2):
                require_same(expected, copy.run(script), "with games on other threads")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(play, range(2)))


def queries(tested: TestedGame) -> None:
    expected = tested.expected
    played = _run_with_queries(tested)
    for label, answer in played:
        if label == "inspect()":
            require(isinstance(answer, Inspection | None), f"{label} returned {answer!r}, not an Inspection")
        elif label in ("admissible_commands()", "plan()"):
            require_commands(label, answer)
    require_same(expected, (entry for entry in played if isinstance(entry[1], Turn)), "after queries")
    if any(label == "plan()" for label, _ in played):
        require(tested.walkthrough, "it has a planner, but no walkthrough")
        with tested.open() as copy:
            list(copy.run(_halves(tested)[0]))
            if plan := copy.ask("plan"):
                require(list(copy.follow(plan))[-1][1].won, "the commands of plan() do not win")


def commands(tested: TestedGame) -> None:
    script, expected = tested.script, tested.expected
    waiting, halts = bad_commands(), 0
    while waiting:
        with tested.open() as copy:
            played: Transcript = []
            tried = waiting[:]
            try:
                played.extend(_play_all(copy, waiting))
            except EngineError:  # the adapter says that its engine has halted, which a run survives
                halts += 1
                if halts > _MAX_HALTS:
                    raise
                continue
            finally:
                _require_valid(played, expected[0][1])
            require_same(played, _play_all(copy, tried), "when the bad commands were played again")
            require_same(expected, copy.run(script), "after bad commands and a new start")


def snapshots(tested: TestedGame) -> None:
    before, after, expected = _halves(tested)
    with tested.open() as copy:
        list(copy.run(before))
        if (snapshot := copy.ask("snapshot")) is None:
            raise Skipped("it has none of its own, so it is restored by replay")
        pickled = pickle.dumps(snapshot)
        require_same(expected, copy.follow(after), "after a snapshot was taken")
        for when in ("after a restore", "after a second restore of one snapshot"):
            copy.restore(snapshot)
            require_same(expected, copy.follow(after), when)
    _require_restores(tested, pickled, "after a restore on another copy")


def close(tested: TestedGame) -> None:
    held = []
    kept = []  # or the garbage collector would do the work of `close`
    protocols: list[Protocol] = ["standard", *get_args(Protocol)]
    for protocol in protocols:
        with tested.open(protocol=protocol) as copy:
            list(copy.run(ORDINARY[:1]))
        kept.append(copy)
        gc.collect()
        files = os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()
        held.append({"open files": len(files), "processes": len(processes_in(os.getpid(), Path.cwd()))})
    for kind in held[0]:
        counts = [counted[kind] for counted in held]
        require(not counts[0] < counts[1] < counts[2], f"each closed game leaves more {kind}: {counts}")


def processes(tested: TestedGame) -> None:
    """It runs in two processes: the first leaves its answers, and the second compares its own."""
    played = [("walkthrough()", tested.walkthrough), *_run_with_queries(tested)]
    if (record := tested.shared / "first-process").exists():
        expected, pickled = pickle.loads(record.read_bytes())
        require_same(expected, played, "in another process")
        if pickled:
            _require_restores(tested, pickled, "after a restore in another process")
        return
    before = _halves(tested)[0]
    with tested.open() as copy:
        list(copy.run(before))
        snapshot = copy.ask("snapshot")
        record.write_bytes(pickle.dumps((played, None if snapshot is None else pickle.dumps(snapshot))))


PLAYING: dict[str, Callable[[TestedGame], None]] = {name: globals()[name] for name in CHECKS[1:-1]}
"""The function of each check between `catalogue` and `clean-up`."""


def _require_valid(played: Iterable[tuple[str, Turn]], opening: Turn) -> None:
    for label, turn in played:
        for name, kind in _TYPES.items():
            value = getattr(turn, name)
            require(type(value) is kind, f"{label} gave the {name} {value!r}, not a plain {kind.__name__}")
        require(not (turn.won and turn.lost), f"{label} both won and lost")
        require(turn.max_score == opening.max_score, f"{label} changed max_score to {turn.max_score}")


def _run_with_queries(tested: TestedGame) -> Transcript:
    script = tested.script
    played: list[tuple[str, Any]] = []
    with tested.open() as copy:
        for place, answer in enumerate(copy.run(script)):
            played.append(answer)
            if place % 5 < 2 and place < 7 and not copy.over:  # not at every step: a search can be slow
                played += [copy.call(query) for query in _QUERIES]
                facts = copy.ask("facts") or ()
                strings = not isinstance(facts, str) and all(isinstance(fact, str) for fact in facts)
                require(strings, f"facts() returned {facts!r:.60}, not a collection of strings or None")
                played.append(("facts()", sorted(facts)))
                with suppress(UsageError):  # it has no planner
                    played.append(copy.call("plan"))
        return [*played, ("name", copy.game.name), ("data_sha256", copy.game.data_sha256)]


def _play_all(copy: OpenGame, waiting: list[str]) -> Iterator[tuple[str, Turn]]:
    """Take commands off the list and play them, on through the game's endings."""
    yield copy.move("start", None)
    while waiting:
        if copy.over:
            yield copy.move("start", None)
        yield copy.move("play", waiting.pop(0))


def _halves(tested: TestedGame) -> tuple[list[str], list[str], Transcript]:
    """The script cut where the game is still going, and how its second half goes."""
    middle = (len(tested.expected) - 1) // 2
    return tested.script[:middle], tested.script[middle:], tested.expected[middle + 1 :]


def _require_restores(tested: TestedGame, pickled: bytes, when: str) -> None:
    _, after, expected = _halves(tested)
    with tested.open() as copy:
        copy.move("start", None)
        copy.restore(pickle.loads(pickled))
        require_same(expected, copy.follow(after), when)
