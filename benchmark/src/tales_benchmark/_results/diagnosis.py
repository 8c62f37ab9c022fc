"""Why an episode went as it did, from its log alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tales import registry
from tales.store import EpisodeLog, Step

Fault = Literal["no-command", "rejected", "unknown"]

_LONGEST_LOOP = 25
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class Diagnosis:
    progress: tuple[tuple[int, int], ...]
    """Each step that set a new high score, with that score."""
    deaths: int
    """How often the game was lost."""
    restarts: int
    rejected: int | None
    """Commands that the game did not understand, or that named something it could not find.
    `None` where the game's adapter can't tell, or is not installed."""
    no_command: int
    """Steps at which no command could be read. They are not among the rejected."""
    multiline: int
    """Those of them that had several lines, which are not played."""
    thoughts: int
    incidents: int
    """Commands that broke the engine, and were not played."""
    loops: int
    looping: int
    """Steps spent going round a loop again."""
    last_progress: int
    """The last step that raised the high score, or 0. The score that a game starts with is no progress."""


def diagnose(log: EpisodeLog) -> Diagnosis:
    progress, best = [], 0
    for step in log.steps:
        if step.score > best:
            best = step.score
            progress.append((step.step, best))
    inherited = log.header.inherited  # another agent's mistakes
    own, found = log.steps[inherited:], faults(log)[inherited:]
    looping = {number for number in looping_steps(log.steps) if number > inherited}
    return Diagnosis(
        progress=tuple(progress),
        deaths=sum(step.lost and not step.won for step in own),
        restarts=sum(step.restart is not None for step in own),
        rejected=None if "unknown" in found else found.count("rejected"),
        no_command=found.count("no-command"),
        multiline=sum(step.skipped == "multiline" for step in own),
        thoughts=sum(step.skipped == "thought" for step in own),
        incidents=sum(step.skipped == "incident" for step in own),
        loops=sum(number - 1 not in looping for number in looping),
        looping=len(looping),
        last_progress=progress[-1][0] if progress and log.opening and best > log.opening.score else 0,
    )


def faults(log: EpisodeLog) -> list[Fault | None]:
    asked = {call.step for call in log.calls}
    return [fault_of(step, log.header.framework, step.step in asked) for step in log.steps]


def fault_of(step: Step, framework: str, by_model: bool) -> Fault | None:
    """What was wrong with a step, if anything. It is `unknown` where the game's adapter can't tell."""
    if step.skipped:
        return "no-command" if step.skipped == "multiline" else None
    if by_model and not step.command.strip():  # a script or a person may mean to press Enter
        return "no-command"
    adapter = registry.adapters().get(framework)
    try:
        refused = adapter.is_refusal(step.text) if adapter else None
    except Exception:  # an adapter may be anybody's, and must not break a report
        refused = None
    return "unknown" if refused is None else "rejected" if refused else None


def advice(no_command: int, rejected: int, steps: int) -> str | None:
    """A warning, if so many steps went wrong that the score says little about the play."""
    if steps >= 5 and no_command > steps / 2:
        problem = f"No command could be read in {no_command:,} of {steps:,} replies."
    elif steps >= 10 and rejected and no_command + rejected >= 0.9 * steps:
        problem = f"The game rejected {rejected:,} of {steps - no_command:,} commands."
    else:
        return None
    return (
        f"{problem} If the model writes more than the command, use --extract to say where the command is "
        "(try --extract auto), or --system-prompt to ask for another form."
    )


def looping_steps(steps: Sequence[Step]) -> set[int]:
    """The steps that repeat a cycle, where it goes round three times or more with the same answers."""
    # Numbers are left out of the answers, as a status line counts the moves.
    seen: dict[tuple[str, str, int], int] = {}
    turns = [
        seen.setdefault((step.command.strip().lower(), _NUMBER.sub("", step.text), step.score), len(seen))
        for step in steps
    ]
    looping: set[int] = set()
    for period in range(1, min(_LONGEST_LOOP, len(turns) // 3) + 1):
        streak = 0
        for number, (earlier, turn) in enumerate(zip(turns, turns[period:], strict=False), period + 1):
            streak = streak + 1 if turn == earlier else 0
            if streak == 2 * period:
                looping.update(range(number - streak + 1, number))
            if streak >= 2 * period:
                looping.add(number)
    return looping
