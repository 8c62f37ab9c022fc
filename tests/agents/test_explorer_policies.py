"""Each policy, on and off, in a situation that calls for it."""

import pytest

from tales.adapter import Inspection
from tales.errors import UsageError
from tales_agents.explorer import POLICIES, Memory, Policies, View

REFUSED = "You can't see any such thing."


def room(name, *valid, score=0, carrying=(), text=None):
    return View(text or f"{name}\nBare.", score, 0, valid, Inspection(name, name, carrying))


def after(opening, *steps):
    memory = Memory(opening)
    for command, view in steps:
        memory.learn(command, view)
    return memory


def death(opening):
    return View("You fall.", 0, 0, opening.valid, opening.inspection, restart=opening.text)


def said(view, text):
    return View(text, view.score, view.moves, view.valid, view.inspection)


YARD = room("Yard", "north", "east")
SHED = room("Shed", "south", "take coin")
NOOK = room("Nook", "south", "close box")
KNOBS = room("Lab", "north", *(f"push knob {number}" for number in range(9)))
CELLAR = room("Cellar", "south", "down", text="It is pitch black.")
TOOLS = ("drop fuse", "drop cup", "drop map")
SHELF = room("Pantry", *TOOLS, "north", "put cup on shelf", "put map on shelf", "put fuse on shelf")
DUEL = room("Bridge", "north", "hit ogre with sword")
IDLING = [(command, room("Study", "drop pen", text=f"You {command}.")) for command in ("stand up", "wait")]
TITLE = room("Yard", "north", "east", text="A Tale\nRelease 1 / Serial number 010101\n\nYard\nBare.")
PIT = room("Pit", "wait")
TRAPPED = (TITLE, ("north", PIT), *[("wait", said(PIT, "Time passes."))] * 8)
A, B = room("A", "north"), room("B", "south")

# The memory, what is chosen with the policy, and what is chosen without it.
CASES = {
    "treasure": lambda: (after(room("Den", "take ruby", "open box")), "take ruby", "open box"),
    "verbs": lambda: (after(room("Den", "pull long cord", "sing")), "pull long cord", "sing"),
    "untried": lambda: (after(room("Den", "sing", "north")), "sing", "north"),
    "restraint": lambda: (after(room("Den", "drop key", "north")), "north", "drop key"),
    "routing": lambda: (after(YARD, ("north", NOOK), ("south", YARD), ("north", NOOK)), "south", "north"),
    "patience": lambda: (
        after(KNOBS, *((f"push knob {n}", said(KNOBS, f"Click {n}.")) for n in range(8))),
        "north",
        "push knob 8",
    ),
    "darkness": lambda: (after(YARD, ("north", CELLAR)), "south", "down"),
    "hints": lambda: (after(YARD, ("north", said(YARD, "The iron gate is closed."))), "open gate", "east"),
    "selection": lambda: (after(SHELF), "north", "put fuse on shelf"),
    "persistence": lambda: (
        after(DUEL, ("hit ogre with sword", said(DUEL, "He reels."))),
        "hit ogre with sword",
        "north",
    ),
    "guesses": lambda: (
        after(room("Study", "drop pen", text="Study\nA desk stands here."), *IDLING),
        "open desk",
        "wait",
    ),
    "escape": lambda: (after(*TRAPPED), "restart", "stand up"),
    "retrace": lambda: (
        after(
            YARD,
            ("north", SHED),
            ("take coin", room("Shed", "south", score=5)),
            ("wait", death(YARD)),
        ),
        "north",
        "east",
    ),
}

# The memory, and a command that the policy rules out.
VETOES = {
    "failures": lambda: (after(YARD, ("take rake", said(YARD, REFUSED))), "take the rake"),
    "loops": lambda: (after(A, ("north", B), ("south", A), ("north", B), ("south", A)), "north"),
    "deaths": lambda: (after(YARD, ("north", death(YARD))), "n"),
}


def test_every_policy_has_a_case():
    assert {*CASES, *VETOES} == set(POLICIES)


@pytest.mark.parametrize("policy", CASES)
def test_a_policy_changes_the_choice(policy):
    memory, with_it, without_it = CASES[policy]()
    assert Policies(memory).choose().command == with_it
    assert Policies(memory, without=[policy]).choose().command == without_it


@pytest.mark.parametrize("policy", VETOES)
def test_a_policy_rules_a_command_out(policy):
    memory, command = VETOES[policy]()
    assert Policies(memory).objection(command)
    assert Policies(memory, without=[policy]).objection(command) is None


def test_the_order_of_the_fallback():
    order = ["take gold", "take rag", "open a", "unlock b", "read c", "light d", "push e", "pull f"]
    order += ["give g to h", "put i in j", "sing", "north"]
    den = room("Den", *sorted(order))
    memory = Memory(den)
    for expected in order:
        assert Policies(memory, without=["patience"]).choose().command == expected
        memory.learn(expected, said(den, f"You {expected}."))


def test_a_use_that_one_thing_has_outlasts_its_patience():
    lab = room("Lab", *KNOBS.valid, *TOOLS)
    memory = after(lab, *((f"push knob {n}", said(lab, f"Click {n}.")) for n in range(7)))
    memory.learn("push knob 7", room("Lab", *lab.valid, "push fuse to socket", text="Click."))
    assert Policies(memory).choose().command == "push fuse to socket"


def test_reopens_a_door_that_was_shut_again():
    shut, ajar = room("Cell", "open door", "sing"), room("Cell", "close door", "sing", text="Opened.")
    memory = after(shut, ("open door", ajar), ("sing", said(shut, "A guard slams the door.")))
    assert Policies(memory).choose().command == "open door"


def test_after_an_escape_it_avoids_the_way_into_the_trap():
    memory = after(*TRAPPED, ("restart", said(PIT, "Are you sure?")))
    assert Policies(memory).choose().command == "yes"
    memory.learn("yes", TITLE)
    assert memory.room.name == "Yard"
    assert Policies(memory).objection("north") == "it led into a trap"
    memory.learn("east", room("Shed", "west", carrying=("oil lamp",)))
    memory.learn("west", YARD)
    assert Policies(memory).objection("north") is None


def test_never_restarts_a_game_that_shows_no_banner():
    assert Policies(after(YARD, *TRAPPED[1:])).choose().command != "restart"


def test_works_through_a_menu_and_leaves_it():
    menu = said(YARD, "[1] Hello.\n[2] Nice day.\n\nSelect an option or 0 to end >>")
    memory, played = after(YARD, ("talk to gardener", menu)), []
    for number in range(5):
        played.append(Policies(memory, without=["loops"]).choose().command)
        memory.learn(played[-1], said(menu, f"Reply {number}.\n{menu.text}"))
    assert played == ["1", "2", "1", "2", "0"]


def test_lights_what_it_carries_in_the_dark():
    cellar = room("Cellar", "south", text="It is pitch black.", carrying=("old lantern",))
    assert Policies(after(YARD, ("north", cellar))).choose() == ("turn on lantern", "darkness")


def test_a_command_that_fails_in_three_rooms_is_dropped_but_a_direction_is_not():
    memory = Memory(room("0"))
    for number in range(3):
        assert Policies(memory).objection("dig") is None
        memory.learn("dig", said(memory.view, "You can't dig here."))
        memory.learn("up", said(memory.view, "No way up."))
        memory.learn("north", room(str(number + 1)))
    assert memory.dropped == ["dig"]
    assert Policies(memory).objection("dig") == "it has failed in several rooms"
    assert Policies(memory).objection("up") is None


def test_learns_which_verbs_the_parser_lacks():
    memory = after(
        YARD,
        ("use rake", said(YARD, 'I don\'t know the word "use".')),
        ("take moon", said(YARD, 'I don\'t know the word "moon".')),
    )
    assert memory.unknown_verbs == {"use"}


def test_an_opened_door_gets_another_try():
    porch = View("Porch\nA door is north.")
    memory = after(porch, ("north", View("The door is closed.")))
    assert Policies(memory).objection("north") == "it has failed here"
    memory.learn("open door", View("It swings wide."))
    assert Policies(memory, without=["untried"]).choose().command == "north"


def test_makes_commands_up_from_the_text():
    memory = Memory(View("Attic\nThere is a dusty chest here. A silver ring lies on the floor."))
    assert Policies(memory).choose().command == "take ring"
    assert "open chest" in memory.here.guessed


def test_the_history_of_a_step():
    memory = after(SHED, ("take coin", View("Taken.", 5, 1)), ("take rag", View("Taken.", 5, 2)))
    first, second = memory.history
    assert (first.room, first.before, first.after) == ("Shed", SHED.text, "Taken.")
    assert (first.score_change, first.moves_change, second.failed) == (5, 1, False)
    marks = [memory.learn("hum", View("Hmm.", 5, 2)) for _ in range(10)]
    assert [(mark.failed, mark.stalled) for mark in (marks[0], marks[1], marks[-1])] == [
        (False, False),
        (True, False),
        (True, True),
    ]


def test_an_unknown_policy_is_named():
    with pytest.raises(UsageError, match=r"no policy 'luck'.*treasure"):
        Policies(Memory(YARD), without=["luck"])
