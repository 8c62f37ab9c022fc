"""What holds only until the game restarts."""

from collections import Counter
from dataclasses import dataclass, field

from tales_agents.explorer._knowledge.answers import things_taken
from tales_agents.explorer._knowledge.commands import Kind, kind_of


@dataclass
class Life:
    """Commands are as `normalize` spells them."""

    steps: int = 0
    advanced: bool = False
    """Points have been won that no earlier life had."""
    taken: list[str] = field(default_factory=list)
    """What has been picked up, going by the commands."""
    abandoned: bool = False
    """It is being restarted by plan, and not because of a trap."""
    hands_full: bool = False
    """The game has had to make room in the player's hands."""
    trail: list[tuple[str, str]] = field(default_factory=list)
    """Each (room id, command) that has led to another room."""
    way_back: str | None = None
    entered_dark: bool = False
    """The last step led from a lit room into darkness that was not expected."""
    walked: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How often each (room id, way) has been walked since something new was last tried."""
    portable: set[str] = field(default_factory=set)
    """The commands that were on offer in the last room too."""
    following: set[str] = field(default_factory=set)
    """The commands that have been played, and have stayed on offer ever since."""
    done: Counter[str] = field(default_factory=Counter)
    confined: int = 0
    """It grows with each step that has no light or no way out, and faster when the answers repeat."""

    def is_used_up(self, name: str) -> bool:
        """Whether a command has done all that it can: it followed the player here, or was done often."""
        return name in self.following or (self.done[name] >= 2 and kind_of(name) is not Kind.OPEN)

    def note_success(self, name: str, answer: str, *, took: bool) -> None:
        kind, thing = kind_of(name), name.partition(" ")[2]
        if kind is not Kind.MOVE and not name.endswith(" all"):
            self.following.add(name)
            self.done[name] += 1
        if took:
            self.taken += [new for new in things_taken(answer, name) if new not in ("all", *self.taken)]
        elif kind is Kind.DROP:
            self.done.pop(f"take {thing}", None)
            self.taken = [kept for kept in self.taken if thing not in ("all", kept)]
