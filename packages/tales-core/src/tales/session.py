"""A saved moment of a game, as the `snapshot` of an env, an episode or a batch returns it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tales.adapter import Instance, OptionValue, Protocol, Turn

__all__ = ["Snapshot"]

_MURDAC = "JerichoEnvMurdac"


Skipped = Literal["multiline", "incident", "thought"]


class Played(NamedTuple):
    """A step, kept in a form that is quicker to make than the record that stores it."""

    command: str
    turn: Turn
    highscore: int
    skipped: Skipped | None = None
    restart: str | None = None


class History(NamedTuple):
    opening: Turn
    steps: tuple[Played, ...]
    assists: frozenset[str]


@dataclass(frozen=True)
class Snapshot:
    """A moment in a game. It can be pickled, and restored wherever the same game and settings are played.

    Attributes:
        instance: The instance in play.
        protocol: The protocol that it is played under.
        seed: The seed that the game was started with.
        commands: The commands since the last reset. `None` stands where an episode restarted the game.
        turn: The game's last answer.
        native: The engine's own saved state. If it has none, restoring replays the commands.
        options: The name and value of each engine option that is not at its default.
        score_revision: The rules that it was played by, which hold after `restore` until the next `reset`.
        history: The steps and assists that led here, so that play that goes on from it can be stored.
    """

    instance: Instance
    protocol: Protocol
    seed: int | None
    commands: tuple[str | None, ...]
    turn: Turn
    native: object | None = None
    options: tuple[tuple[str, OptionValue], ...] = ()
    score_revision: int = 0
    history: History | None = field(default=None, repr=False, compare=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Before the revision was recorded only Murdac had one, and with it no state of the engine's.
        revised = (state["instance"].game, state["protocol"], state["native"]) == (_MURDAC, "standard", None)
        vars(self).update({"score_revision": int(revised)} | state)
