"""A saved moment of a game, as `TextEnv.snapshot` returns it."""

from dataclasses import dataclass
from typing import Any

from tales.adapter import Instance, OptionValue, Protocol, Turn

__all__ = ["Snapshot"]

_MURDAC = "JerichoEnvMurdac"


@dataclass(frozen=True)
class Snapshot:
    """A moment in a game. It can be pickled, and an env of the same game and settings can restore it.

    Attributes:
        instance: The instance in play.
        protocol: The protocol that it is played under.
        seed: The seed that the game was started with.
        commands: The commands since the last reset. `None` stands where an episode restarted the game.
        turn: The game's last answer.
        native: The engine's own saved state. If it has none, restoring replays the commands.
        options: The name and value of each engine option that is not at its default.
        score_revision: The rules that it was played by, which hold after `restore` until the next `reset`.
    """

    instance: Instance
    protocol: Protocol
    seed: int | None
    commands: tuple[str | None, ...]
    turn: Turn
    native: object | None = None
    options: tuple[tuple[str, OptionValue], ...] = ()
    score_revision: int = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Before the revision was recorded only Murdac had one, and with it no state of the engine's.
        revised = (state["instance"].game, state["protocol"], state["native"]) == (_MURDAC, "standard", None)
        vars(self).update({"score_revision": int(revised)} | state)
