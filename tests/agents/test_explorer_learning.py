"""The explorer over several attempts, in small games that are made for each lesson."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tales.adapter import Inspection
from tales.agent import Resign
from tales_agents.explorer import Explorer, View

BANNER = "A Tale\nRelease 1 / Serial number 010101\n\n"


@dataclass(frozen=True)
class Act:
    to: str | None = None
    points: int = 0
    needs: str | None = None
    """A command that has to have been played."""
    fatal: bool = False
    listed: bool = True


@dataclass
class Game:
    rooms: dict[str, dict[str, Act]]
    banner: str = BANNER
    restarts_after_death: bool = False
    obeys_restart: bool = True
    max_score: int = 100
    scores: list[int] = field(default_factory=list)
    """The final score of each attempt."""
    played: list[list[str]] = field(default_factory=list)

    def start(self):
        self.room, self.score, self.done = next(iter(self.rooms)), 0, []
        return self.view(f"{self.banner}{self.room}\nBare.")

    def acts(self):
        return {c: act for c, act in self.rooms[self.room].items() if act.needs in (None, *self.done)}

    def view(self, text):
        valid = tuple(command for command, act in self.acts().items() if act.listed) or ("wait",)
        return View(text, self.score, 0, valid, Inspection(self.room, self.room), max_score=self.max_score)

    def play(self, command):
        if command == "restart" and self.obeys_restart:
            return self.start()
        if (act := self.acts().get(command)) is None:
            return self.view("Are you sure?" if command == "restart" else "You can't do that.")
        self.score += act.points * ((self.room, command) not in self.done)
        self.done += [command, (self.room, command)]
        self.room = act.to or self.room
        if not act.fatal:
            return self.view(f"{self.room}\nBare." if act.to else f"You {command}.")
        ending = f"The end. You scored {self.score}."
        if not self.restarts_after_death:
            return replace(self.view(ending), over=True)
        opening = self.start()
        return replace(opening, text=ending, restart=opening.text)

    def attempts(self, count, steps=40, **options):
        explorer = Explorer(self.start(), **options)
        for attempt in range(count):
            if attempt:
                explorer.start_attempt(self.start())
            self.played.append(commands := [])
            with suppress(Resign):
                while len(commands) < steps:
                    commands.append(explorer.decide())
                    explorer.observe(commands[-1], view := self.play(commands[-1]))
                    if view.over:
                        break
            self.scores.append(self.score)
        return self


def corridor(length, **last):
    """A dead end lies beside each room, and looks the more promising."""
    rooms = {}
    for number in range(length):
        back = {"south": Act(f"Hall {number - 1}")} if number else {}
        rooms[f"Hall {number}"] = {
            "down": Act(f"Pit {number}"),
            "north": Act(f"Hall {number + 1}", 1),
            **back,
        }
        rooms[f"Pit {number}"] = {"up": Act(f"Hall {number}")}
    return rooms | {f"Hall {length}": last}


def test_a_shortened_route_leaves_steps_to_go_further():
    game = Game(corridor(12)).attempts(2, steps=24)
    first = game.scores[0]
    assert game.played[1][:first] == ["north"] * first
    assert game.scores[1] > first > 0


def test_a_step_with_a_hidden_effect_is_put_back():
    rooms = {
        "Yard": {"pull cord": Act(), "north": Act("Hall")},
        "Hall": {"south": Act("Yard"), "north": Act("Vault", 5, needs="pull cord")},
        "Vault": {},
    }
    game = Game(rooms, banner="").attempts(4, steps=6)
    assert game.played[1][:2] == ["north", "north"]
    assert game.played[3][:3] == ["pull cord", "north", "north"]
    assert game.scores[2:] == [5, 5]


def test_no_death_is_repeated():
    rooms = {
        "Ledge": {way: Act(fatal=True) for way in ("down", "east", "west")} | {"up": Act("Top", 3)},
        "Top": {},
    }
    game = Game(rooms, banner="").attempts(6)
    deaths = [commands[0] for commands in game.played if commands[0] != "up"]
    assert len(deaths) == len(set(deaths)) > 1
    assert game.scores[-1] == 3


ONE_WAY = {
    "Yard": {"down": Act("Cave", 5), "north": Act("Shed")},
    "Shed": {"south": Act("Yard"), "ring bell": Act(points=2)},
    "Cave": {},
}


def test_points_from_different_lives_are_combined():
    game = Game(ONE_WAY).attempts(5)
    assert game.played[0][0] == "down"
    assert game.scores[-1] == 7


def test_it_restarts_in_time_to_end_on_its_best_score():
    rooms = {"Yard": {"down": Act("Cave", 5), "north": Act("Hall 0")}, "Cave": {}}
    rooms |= {f"Hall {number}": {"north": Act(f"Hall {number + 1}")} for number in range(999)}
    game = Game(rooms).attempts(5)
    assert any(commands.count("north") > 20 for commands in game.played[1:])
    assert game.scores[1:] == [5] * 4


@pytest.mark.parametrize("options", [{"without": ["escape"]}, {}])
def test_it_types_restart_only_where_it_may(options):
    game = Game(ONE_WAY, banner=BANNER if options else "").attempts(5, **options)
    assert not any("restart" in commands for commands in game.played)
    assert game.scores == [5] * 5


def test_a_restart_that_does_nothing_is_not_relied_on():
    game = Game(ONE_WAY, obeys_restart=False).attempts(9)
    assert any("restart" in commands for commands in game.played)
    assert not any("restart" in commands for commands in game.played[4:])
    assert game.scores[4:] == [max(game.scores)] * 5


def test_the_points_of_an_ending_are_read_from_its_text():
    rooms = {"Yard": {"down": Act("Cave", 1)}, "Cave": {"pull cord": Act(points=9, fatal=True)}}
    game = Game(rooms, banner="", restarts_after_death=True).attempts(2, steps=5)
    assert game.played[1][:2] == ["down", "pull cord"]


def test_it_asks_people_about_things_once_all_else_is_tried():
    class Inn(Game):
        def view(self, text):
            return super().view(text.replace("Bare.", "An old man sits by a stack of barrels."))

    unlisted = ("examine man", "examine barrels", "ask man about man")
    acts = {command: Act(listed=False) for command in unlisted}
    rooms = {"Inn": acts | {"ask man about barrels": Act(points=4, listed=False)}}
    assert Inn(rooms).attempts(2).scores == [0, 4]


def test_it_stops_at_the_full_score():
    game = Game(corridor(3), max_score=3).attempts(3)
    assert game.scores[2] == 3
    assert game.played[2][-1] == "north" and len(game.played[2]) < 12


def test_a_model_is_asked_only_beyond_the_known_route():
    asked_at = []

    def ask(messages):
        asked_at.append((len(game.played), len(game.played[-1])))
        return "north"

    game = Game(corridor(12))
    game.attempts(2, steps=5, ask=ask)
    assert game.scores == [5, 5]
    assert asked_at == [(1, step) for step in range(5)]


def test_a_route_that_no_longer_works_is_given_up():
    class Changing(Game):
        def start(self):
            if self.played:
                self.rooms = {**self.rooms, "Yard": {"north": Act("Shed")}}
            return super().start()

    game = Changing(ONE_WAY, banner="").attempts(4, steps=8)
    assert game.played[1][0] == "down"
    assert game.played[3][:2] == ["north", "ring bell"]


ROOMS = st.sampled_from("ABCDE")
COMMANDS = st.sampled_from(["north", "south", "down", "take key", "open box", "pull cord", "kill rat", "yes"])
ACTS = st.builds(
    Act, st.none() | ROOMS, st.integers(-1, 3), st.none() | COMMANDS, st.sampled_from([0, 0, 0, 1])
)


@settings(max_examples=8, deadline=None)
@given(
    st.fixed_dictionaries({room: st.dictionaries(COMMANDS, ACTS, max_size=5) for room in "ABCDE"}),
    st.booleans(),
)
def test_any_game_is_played_alike_twice(rooms, restarts):
    first, second = (
        Game(rooms, restarts_after_death=restarts).attempts(4, steps=25).played for _ in range(2)
    )
    assert first == second
    assert all(first)
