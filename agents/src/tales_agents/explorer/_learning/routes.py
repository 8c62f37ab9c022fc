"""A route is the steps of one life from the opening. Playing it again gives the same answers."""

from collections.abc import Sequence
from dataclasses import dataclass

Deed = tuple[str, str]
"""A room id and a command, by which a step is known in another life."""


@dataclass(frozen=True, eq=False)
class RouteStep:
    """One command, and what to expect of it."""

    command: str
    origin: str
    """The id of the room where it was played."""
    room: str
    """The id of the room where it left the player."""
    room_name: str | None
    text: str
    score: int
    gain: int
    failed: bool
    fatal: bool
    offered: frozenset[str]
    """The admissible commands before it, if they are granted."""
    then_offered: frozenset[str]

    @property
    def moved(self) -> bool:
        return self.room != self.origin

    @property
    def deed(self) -> Deed:
        """A move has no command, since a room gives its points by whichever way one comes."""
        return (self.room, "") if self.moved else (self.origin, self.command)

    def ends_like(self, other: "RouteStep") -> bool:
        """Whether both leave the player in one place. Passing remarks and chance events may differ."""
        same_room = other.text == self.text or other.room == self.room or other.room_name == self.room_name
        return same_room and other.fatal == self.fatal


Route = Sequence[RouteStep]


def stages(route: Route) -> list[Route]:
    """Split a route after each step that scored."""
    ends = [index for index, step in enumerate(route, 1) if step.gain > 0 or index == len(route)]
    return [route[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def commands(route: Route) -> tuple[str, ...]:
    return tuple(step.command for step in route)
