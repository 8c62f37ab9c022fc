"""What holds in every room of a game, and outlasts a restart."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tales.mapping import COMPASS, is_dark, movement, opposite
from tales_agents.explorer._knowledge.answers import lacks_verb
from tales_agents.explorer._knowledge.commands import (
    Kind,
    is_fighting,
    kind_of,
    target_of,
    verb_group,
    verb_of,
)
from tales_agents.explorer._knowledge.nouns import has_tool

DROP_AFTER_ROOMS = 3


@dataclass
class Lessons:
    """Commands are as `normalize` spells them."""

    dropped: list[str] = field(default_factory=list)
    """The commands that have failed in many rooms and worked in none. A direction is never one."""
    deadly: set[str] = field(default_factory=set)
    """The commands, other than movements, that ended the game and have never been survived."""
    costly: set[str] = field(default_factory=set)
    """The commands that lost points."""
    trap_entries: set[tuple[str, str]] = field(default_factory=set)
    """Each (room id, command) that has led into a trap, since the last new tool was found."""
    unknown_verbs: set[str] = field(default_factory=set)
    fruitless: Counter[str] = field(default_factory=Counter)
    """How often each group of verbs has been used since it last achieved something."""
    fruitless_targets: Counter[str] = field(default_factory=Counter)
    """How many commands that end in each word have achieved nothing since one last did."""
    scoring_ways: Counter[str] = field(default_factory=Counter)
    """How many exits in each direction have brought points."""
    looped: Counter[str | None] = field(default_factory=Counter)
    """By a room's name, how many of its new exits have led to known rooms since one last did not."""
    rewarded: dict[str, set[str]] = field(default_factory=dict)
    """By group of verbs, the commands that have brought points."""
    scoring_things: set[str] = field(default_factory=set)
    """The things that brought points when they were taken."""
    owned: list[str] = field(default_factory=list)
    """All that has ever been carried, in the order of finding."""
    milestones: dict[tuple[str, str], None] = field(default_factory=dict)
    """Each (room id, command as typed) that scored, took a thing or uncovered one, in order."""
    solved: int = 0
    """How many commands, other than moving and taking, have brought points."""
    fruitless_lives: int = 0
    """How many lives in a row have won no new points, or have been through a hazard."""
    _worked: set[str] = field(default_factory=set)
    _failed_in: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def has_played(self, name: str) -> bool:
        return name in self._worked or name in self._failed_in

    def has_failed(self, name: str) -> bool:
        return name in self._failed_in

    def is_scoring(self, verb: str) -> bool:
        return verb in self.rewarded and self.fruitless[verb] < 2

    def note_points(self, name: str) -> None:
        """A command has scored in a room for the first time."""
        kind = kind_of(name)
        self.rewarded.setdefault(verb_group(name), set()).add(name)
        self.scoring_ways[name] += name in COMPASS
        self.solved += Kind.TAKE < kind < Kind.MOVE
        self.scoring_things.update(name.split()[-1:] if kind <= Kind.TAKE else ())

    def note_outcome(self, name: str, *, achieved: bool, failed: bool) -> None:
        verb, thing = verb_group(name), target_of(name)
        self.fruitless[verb] = 0 if achieved else self.fruitless[verb] + 1
        self.fruitless_targets[thing] = 0 if achieved else self.fruitless_targets[thing] + 1 + failed

    def note_success(self, name: str) -> None:
        self._worked.add(name)
        self.dropped = [other for other in self.dropped if other != name]

    def note_failure(self, name: str, room_id: str, answer: str) -> None:
        if not (is_dark(answer) or opposite(name) or name in self._worked or name in self.dropped):
            self._failed_in[name].add(room_id)
            self.dropped += [name] * (len(self._failed_in[name]) >= DROP_AFTER_ROOMS)
        if lacks_verb(answer, verb_of(name)):
            self.unknown_verbs.add(verb_of(name))

    def note_death(self, name: str) -> None:
        if not (movement(name) or name in self._worked):
            self.deadly.add(name)

    def reconsider(self, *, thoroughly: bool) -> None:
        """A fight goes by chance, and a command that was deadly in one room may be needed in another."""
        self.deadly = {name for name in self.deadly if not (thoroughly or is_fighting(name))}
        self.fruitless.clear()
        self.fruitless_targets.clear()
        if thoroughly:
            self.trap_entries.clear()

    def note_carried(self, inventory: tuple[str, ...]) -> None:
        gained = sorted({word for thing in inventory for word in thing.split()[-1:]} - set(self.owned))
        if any(map(has_tool, gained)):
            self.trap_entries.clear()
        self.owned += gained
