"""What has been tried in one room, and what is left to try."""

from collections import Counter
from dataclasses import dataclass, field

from tales_agents.explorer.commands import key


@dataclass
class RoomNotes:
    """Sets and counters hold commands as `key` spells them, and the rest as they are typed."""

    tried: Counter[str] = field(default_factory=Counter)
    tried_among: Counter[tuple[tuple[str, ...], str]] = field(default_factory=Counter)
    """The same, by the admissible commands at the time, which stand for the room's state."""
    failed: set[str] = field(default_factory=set)
    fatal: set[str] = field(default_factory=set)
    pardons: Counter[str] = field(default_factory=Counter)
    """How often, in this life, a failure was forgotten because the room had changed."""
    scored: dict[str, None] = field(default_factory=dict)
    """What has brought points."""
    unbarred: dict[str, None] = field(default_factory=dict)
    """What has uncovered a thing or a way out."""
    valid: tuple[str, ...] = ()
    """The admissible commands when the room was last seen."""
    revealed: set[str] = field(default_factory=set)
    """Those that appeared when something was done here."""
    proposed: tuple[str, ...] | None = None
    """What a model has proposed, once it has been asked."""
    guessed: dict[str, None] = field(default_factory=dict)
    """What the text suggests."""
    owned: int = 0
    """How many things the player had ever had when the room was last seen."""
    reoffered: Counter[str] = field(default_factory=Counter)
    """How often, in this life, a command has come back on offer after it was played."""
    entered_by: str = ""
    """The way that first led here."""
    idle: int = 0
    """The commands spent here since the last that achieved something."""

    def lists(self, name: str) -> bool:
        return name in map(key, self.valid)

    def forget(self, name: str) -> None:
        self.failed.discard(name)
        self.tried.pop(name, None)
