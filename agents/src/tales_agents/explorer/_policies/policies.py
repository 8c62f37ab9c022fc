"""Chooses a command with no model."""

from collections.abc import Callable, Collection

from tales.mapping import COMPASS
from tales_agents.explorer._knowledge.commands import Kind, kind_of, normalize
from tales_agents.explorer._memory.memory import Memory
from tales_agents.explorer._policies import candidates, reactions
from tales_agents.explorer._policies.objections import objection, policies_on
from tales_agents.explorer._policies.routing import Decision, Router
from tales_agents.explorer._policies.scene import Scene

_TRAPPED_AFTER = 14


class Policies:
    """Chooses and checks commands by rule, with no model. `POLICIES` lists the rules.

    Args:
        memory: What is known of the game. It is read at each call, and never told of a choice.
        seed: Breaks ties between equally good commands, in another way at each attempt.
        without: The names of the policies to switch off.

    Raises:
        UsageError: A name in `without` is not in `POLICIES`.
    """

    def __init__(self, memory: Memory, seed: int = 0, without: Collection[str] = ()) -> None:
        self._memory, self._seed, self._on = memory, seed, policies_on(without)

    def choose(self) -> Decision:
        """Return the best command to play now. The same memory and seed give the same command."""
        memory, here = self._memory, self._here()
        router, stalled = Router(here), bool(memory.last and memory.last.stalled)
        return (
            self._react("escape", lambda here: reactions.escape(here, memory.life.confined >= _TRAPPED_AFTER))
            or self.in_darkness()
            or self._react("hints", reactions.hints)
            or self._react("persistence", reactions.persistence)
            or router.redo()
            or _best_here(here)
            or (None if memory.lessons.fruitless_lives else router.retrace)
            or router.best()
            or self._react("escape", lambda here: reactions.escape(here, stalled))
            or _wander(here)
        )

    def objection(self, command: str) -> str | None:
        """Check a command that was chosen elsewhere, such as by a model.

        Returns:
            Why it should not be played now, such as "it has failed here", or `None` if it may be.
        """
        return objection(self._memory, command, self._memory.room, self._on)

    def in_darkness(self) -> Decision | None:
        """Return a command that makes light or leaves a dark room, or `None` if none is called for."""
        return self._react("darkness", reactions.darkness)

    def _react(self, policy: str, reaction: Callable[[Scene], list[str]]) -> Decision | None:
        commands = reaction(self._here()) if policy in self._on else []
        return Decision(commands[0], policy) if commands else None

    def _here(self) -> Scene:
        return Scene(self._memory, self._memory.room, self._seed + self._memory.attempt, self._on)


def _best_here(here: Scene) -> Decision | None:
    promising = candidates.promising(here)
    for policy, first, last in (("treasure", Kind.TREASURE, Kind.TAKE), ("verbs", Kind.OPEN, Kind.PUT)):
        if policy in here.on and (wanted := [c for c in promising if first <= kind_of(c) <= last]):
            return Decision(min(wanted, key=kind_of), policy)
    return Decision(promising[0], "untried") if promising and "untried" in here.on else None


def _wander(here: Scene) -> Decision:
    """All has been tried, so try it again in other circumstances."""
    notes = here.notes
    exits = [out.command for out in here.room.exits.values() if out.to and not out.blocked]
    commands = [*notes.valid, *exits, "wait", *(() if notes.valid else (*COMPASS, "look"))]

    def cost(command: str) -> int:
        kind, name = kind_of(command), normalize(command)
        dull = 6 if kind is Kind.DROP else 3 * (kind in (Kind.PUT, Kind.UNDO) or command not in notes.valid)
        turning_back = command == here.memory.life.way_back
        return notes.tried[name] + 2 * notes.tried_now(name) + dull + 4 * turning_back

    return Decision(min(here.shuffled(here.allowed(commands) or commands), key=cost), "wander")
