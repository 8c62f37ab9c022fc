"""What has been tried in one room, and what came of it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from tales.mapping import COMPASS, Exit
from tales_agents.explorer._knowledge.commands import (
    Kind,
    is_fighting,
    kind_of,
    normalize,
    target_of,
    verb_of,
)

# A new thing to drop is a thing gained.
_FINDS = {Kind.TREASURE, Kind.TAKE, Kind.OPEN, Kind.MOVE, Kind.DROP}
_WORTH_REDOING = (Kind.TREASURE, Kind.TAKE, Kind.LIGHT)


@dataclass
class RoomNotes:
    """Sets and counters hold commands as `normalize` spells them, and the rest as they are typed."""

    tried: Counter[str] = field(default_factory=Counter)
    _tried_among: Counter[tuple[frozenset[str], str]] = field(default_factory=Counter)
    """The same, by the admissible commands at the time, which stand for the room's state."""
    failed: set[str] = field(default_factory=set)
    fatal: set[str] = field(default_factory=set)
    forgotten: Counter[str] = field(default_factory=Counter)
    """How often, in this life, a failure was forgotten because the room had changed."""
    scored: dict[str, None] = field(default_factory=dict)
    """What has brought points."""
    uncovering: dict[str, None] = field(default_factory=dict)
    """What has uncovered a thing or a way out."""
    valid: tuple[str, ...] = ()
    """The admissible commands when the room was last seen."""
    current: bool = False
    """It has been seen in this life."""
    dangerous: bool = False
    """Merely staying here has been fatal."""
    revealed: set[str] = field(default_factory=set)
    """The admissible commands that appeared when something was done here."""
    proposed: tuple[str, ...] | None = None
    """What a model has proposed, once it has been asked."""
    guessed: dict[str, None] = field(default_factory=dict)
    """What the text suggests."""
    owned: int = 0
    """How many things the player had ever had when the room was last seen."""
    solved: int = 0
    """How many puzzles had been solved by then."""
    reoffered: Counter[str] = field(default_factory=Counter)
    """How often, in this life, a command has come back on offer after it was played."""
    entered_by: str = ""
    """The way that first led here."""
    idle: int = 0
    """The commands spent here since the last that achieved something."""

    def lists(self, name: str) -> bool:
        return name in map(normalize, self.valid)

    def may_offer(self, name: str) -> bool:
        """Whether a command is listed, or nothing is."""
        return not self.valid or self.lists(name)

    def note_try(self, name: str) -> None:
        self.tried[name] += 1
        self._tried_among[self._state(), name] += 1

    def tried_now(self, name: str) -> int:
        """How often a command has been tried with the room as it now is."""
        return self._tried_among[self._state(), name]

    def note_finds(self, name: str, valid: Iterable[str], *, failed: bool) -> bool:
        """Whether a command that led nowhere has brought a thing or a way out within reach."""
        kind, revealed = kind_of(name), set(valid) - set(self.valid)
        if kind is Kind.MOVE:  # into a booth, or onto a chair
            return name not in COMPASS and any(kind_of(new) <= Kind.TAKE for new in revealed)
        if failed or not Kind.TAKE < kind < Kind.MOVE or kind in (Kind.GIVE, Kind.PUT):
            return False
        self.revealed |= set(map(normalize, revealed))
        return not _FINDS.isdisjoint(map(kind_of, revealed))

    def note_reoffers(self, valid: Iterable[str], cause: Kind) -> None:
        """A door has been shut again, a thing has left the player's hands, or a menu is back."""
        deposits = [command for command in self.scored if kind_of(command) in (Kind.DROP, Kind.PUT)]
        for name in {*map(normalize, valid)} - {*map(normalize, self.valid)}:
            kind = kind_of(name)
            lost = kind <= Kind.TAKE < cause and cause is not Kind.MOVE and name != "take all"
            lost &= not any(target_of(name) in deposit.split() for deposit in deposits)
            again = kind in (Kind.OPEN, Kind.UNLOCK) or name.isdigit() or verb_of(name) == "stand"
            undone = kind is not Kind.MOVE and name in map(normalize, self.scored) and kind > Kind.TAKE
            if self.tried[name] and name not in self.failed and (lost or again or undone):
                self.reoffered[name] += 1

    def forget_failure(self, name: str, out: Exit | None) -> None:
        """Forget a failure, since the room has changed, unless that has been done too often."""
        self.forgotten[name] += 1
        if self.forgotten[name] <= (4 if out and out.to else 2 if name in COMPASS else 1):
            self._forget(name)
            if out:
                out.blocked = False

    def start_again(self, walked: Iterable[str]) -> None:
        """The world is as it began, so what was taken, opened or rewarded has to be done again."""
        self.current = False
        self.forgotten.clear()
        self.reoffered.clear()
        # Until the room is seen again, what has scored or been taken there is presumed to be on offer.
        takes = [name for name in self.tried if kind_of(name) <= Kind.TAKE and name not in self.failed]
        self.valid = self.valid and tuple(
            dict.fromkeys((*self.valid, *self.scored, *self.uncovering, *takes))
        )
        to_redo = {name for name in self.tried if kind_of(name) in _WORTH_REDOING or verb_of(name) == "wear"}
        for name in to_redo - self.failed | {*walked, *map(normalize, self.scored | self.uncovering)}:
            self._forget(name)

    def reconsider(self, *, thoroughly: bool) -> None:
        """What an earlier life did here is undone, and may be what a later step needs."""
        self.idle = 0
        self.fatal = {name for name in self.fatal if not is_fighting(name)}
        for name in list(self.tried):
            kind = kind_of(name)
            due = kind in (Kind.OPEN, Kind.UNLOCK) or (thoroughly and kind < Kind.MOVE)
            idle = name in self.failed or verb_of(name) in ("ask", "examine")
            if is_fighting(name) or (due and (self.lists(name) or not idle)):
                self._forget(name)

    def _state(self) -> frozenset[str]:
        return frozenset(
            c for c in self.valid if kind_of(c) not in (Kind.PUT, Kind.WASTEFUL, Kind.TREASURE, Kind.TAKE)
        )

    def _forget(self, name: str) -> None:
        self.failed.discard(name)
        self.tried.pop(name, None)
