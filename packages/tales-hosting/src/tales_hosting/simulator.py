"""A private copy of a game, for an agent that searches."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from tales._game.hosts import EnginePool
from tales._game.session import Incident, Session
from tales.adapter import NOT_UNDERSTOOD, Turn
from tales.episode import Episode
from tales.session import Snapshot

__all__ = ["Moment", "Simulator", "simulate"]


@dataclass(frozen=True)
class Moment:
    """A simulator's snapshot. Unlike an env's, it does not show which game it is of."""

    _snapshot: Snapshot = field(repr=False)

    @property
    def replayed_steps(self) -> int | None:
        """How many steps a restore replays from a new start, or `None` if the engine copies its state."""
        return len(self._snapshot.commands) if self._snapshot.native is None else None


class Simulator:
    """A copy of a game, from `simulate`. It has no limit on steps, never restarts, and is not stored."""

    def __init__(self, session: Session, steps_left: int | None) -> None:
        self._session = session
        self.steps_left = steps_left
        """How many steps the episode had left when it was copied, if it has a limit."""

    @property
    def turn(self) -> Turn:
        """The game's last answer, with the score and whether it has ended."""
        return self._session.turn

    def step(self, command: str) -> Turn:
        """Play one line, and return the answer. Raises `GameOver` after an ending."""
        try:
            return self._session.play(command)
        except Incident:
            return replace(self.turn, text=NOT_UNDERSTOOD)

    def admissible_commands(self) -> list[str]:
        """The commands that do something now."""
        return self._session.admissible_commands()

    def facts(self) -> frozenset[str]:
        """The world's state, as `TextEnv.facts` gives it. Raises `UsageError` if the engine gives none."""
        return self._session.facts()

    def state_key(self) -> str:
        """A string that is equal for the same world by any route. Raises as `facts` does."""
        return self._session.state_key()

    def snapshot(self) -> Moment:
        """Save the game as it is now, for `restore`."""
        return Moment(self._session.snapshot())

    def restore(self, moment: Moment) -> None:
        """Return to what this simulator's `snapshot` gave."""
        self._session.restore(moment._snapshot)


@contextmanager
def simulate(episode: Episode) -> Iterator[Simulator]:
    """Copy an episode's game as it is now, for a `with` block. This counts as the assist `simulator`.

    An agent with that assist gets the same by `with infos["simulator"]() as game:`.

    Args:
        episode: It stays as it is, whatever is played in the copy.

    Yields:
        The copy.

    Raises:
        UsageError: The episode is being stored in a run without that assist.
    """
    now, original = episode.snapshot(), episode.session
    with (
        EnginePool() as engines,
        Session(
            original.game,
            split=now.instance.split,
            protocol=now.protocol,
            source=now.instance.source,
            engines=None if original.adapter.thread_safe else engines,  # many times faster in this process
            options=original.options,
        ) as session,
    ):
        session.restore(now)
        yield Simulator(session, episode.nb_steps and episode.nb_steps - len(episode.steps))
