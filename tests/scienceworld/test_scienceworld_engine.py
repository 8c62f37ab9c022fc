"""Our tables and short cuts against the engine's own front end, driven as tale-suite drives it."""

import pickle
import random
import re

import pytest

from support.needs import need_games
from tales_jvm.bridge import Jvm
from tales_jvm.shared import shared_jvm
from tales_scienceworld._adapter import ENGINE
from tales_scienceworld._catalogue import FAMILIES, FAMILY_OF, variations
from tales_scienceworld._game import ScienceGame
from tales_scienceworld._simulator import simulator_in
from tales_scienceworld._world import World, _each

pytestmark = pytest.mark.slow

CONSOLE = "scienceworld.runtime.pythonapi.PythonInterface"
STRAY = [
    "help",
    "Objects",
    "task",
    "",
    "0",
    "1",
    "xyzzy",
    "wait",
    "reset task",
    "inventory",
    "teleport to kitchen",
]


@pytest.fixture(scope="module")
def console():
    """In a JVM of its own, whose globals nothing else touches."""
    need_games("scienceworld")
    jvm = Jvm(ENGINE)
    yield jvm.new(CONSOLE)
    jvm.stop()


@pytest.fixture
def simulator():
    need_games("scienceworld")
    return simulator_in(shared_jvm(ENGINE))


def whole_world(simulator, task, variation):
    with simulator.using(simulator.new_globals()):
        interface = simulator.build(task, variation)
    return interface.call("getTaskDescription"), interface.get("universe", "toJSON")


def test_the_splits_are_the_engines_and_disjoint(console):
    assert console.jvm.strings(console.call("getTaskNames")) == sorted(FAMILY_OF)
    for task in FAMILY_OF:
        console.call("taskStr_$eq", task)
        for split, getter in ("train", "Train"), ("valid", "Dev"), ("test", "Test"):
            assert console.get(f"getVariations{getter}", "toString") == str(list(variations(task, split)))
        assert not set(variations(task, "test")) & {*variations(task, "train"), *variations(task, "valid")}


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_a_world_is_built_as_the_engine_loads_it(console, simulator, family):
    task = max(family.variations)
    variation = variations(task, "valid")[-1]
    assert console.call("load", task, variation, "", False) == ""
    loaded = console.call("getTaskDescription"), console.call("getObjectTree", "")
    assert whole_world(simulator, task, variation) == loaded


def assert_random_play_agrees(console, simulator, task, steps):
    chance = random.Random(f"{task} {steps}")
    variation = chance.choice(variations(task, "test"))
    console.call("load", task, variation, "", False)
    console.call("step", "look around")
    world = World(simulator, task, variation)
    for step in range(steps):
        if step % 4 == 0:
            by_verb = {}
            for command in world.admissible_commands():
                by_verb.setdefault(command.split()[0], []).append(command)
            by_verb.pop("focus", None)  # it would mostly lose at once
        command = chance.choice(chance.choice([STRAY, STRAY, *by_verb.values()]))
        turn = world.play(command)
        assert turn.text == console.call("step", command), command
        assert (turn.score, turn.moves) == (
            round(100 * console.call("getScore")),
            console.call("getNumMoves"),
        )
        assert turn.done == (console.call("getCompleted") or turn.score < 0)
        if turn.done:
            break


@pytest.mark.parametrize("task", ["freeze", "find-animal", "power-component"])
def test_random_play_agrees_with_the_engine(console, simulator, task):
    assert_random_play_agrees(console, simulator, task, steps=40)


@pytest.mark.exhaustive
@pytest.mark.parametrize("task", FAMILY_OF)
def test_random_play_agrees_with_the_engine_in_every_task(console, simulator, task):
    assert_random_play_agrees(console, simulator, task, steps=60)


@pytest.mark.parametrize("task", ["identify-life-stages-2", "power-component", "boil"])
def test_no_training_world_is_a_test_world(simulator, task):
    def content(variation):
        description, objects = whole_world(simulator, task, variation)
        return description, re.sub(r'"uuid":"\d+"|-\d+":', "", objects)

    test, train = (set(map(content, variations(task, split))) for split in ("test", "train"))
    assert not test & train


@pytest.mark.parametrize(
    ("task", "simplifications"),
    [
        ("find-animal", "teleportAction"),
        ("power-component", ""),
        *(pytest.param(task, "openDoors,teleportAction", marks=pytest.mark.exhaustive) for task in FAMILY_OF),
    ],
)
def test_the_list_is_the_one_that_the_engine_makes_from_the_whole_house(simulator, task, simplifications):
    chance = random.Random(task)
    world = World(simulator, task, variations(task, "test")[0], simplifications)
    for step in range(8):
        commands = world.admissible_commands()
        with world._without_effect():
            theirs = simulator.console(world._interface).call("getValidActionObjectCombinations")
        assert commands == simulator.jvm.strings(theirs)
        verbs = ("teleport", "go", "0") if step % 3 == 0 else ("open", "pick", "move", "0")
        world.play(chance.choice([command for command in commands if command.startswith(verbs)] or commands))


def test_a_world_is_the_same_when_its_generator_is_remembered(console, simulator):
    task, variation = "mendelian-genetics-unknown-plant", 77
    console.call("load", task, variation, "", False)
    loaded = console.call("getTaskDescription"), console.call("getObjectTree", "")
    assert [whole_world(simulator, task, variation) for _ in range(2)] == [loaded, loaded]


def test_a_function_applied_in_java_gives_what_single_calls_give(simulator):
    things = World(simulator, "find-animal", 3)._universe.call("getContainedObjectsRecursive")
    each = list(_each(things))
    assert simulator.apply(simulator.shown_name, things) == [
        thing.call("getDescriptName", "") for thing in each
    ]
    assert simulator.apply(simulator.uuid, things) == [str(thing.call("uuid")) for thing in each]


def assert_restoring_agrees_with_playing(simulator, task, simplifications, steps):
    """It strays from the walkthrough, which makes new objects, such as mixtures and seedlings."""
    chance, variation = random.Random(task), variations(task, "test")[0]
    played, restored = (ScienceGame(simulator, task, variation) for _ in range(2))
    for game in (played, restored):
        game.set_options({"simplifications": simplifications, "max_moves": 0})
        game.start(None)
    opening, route = played.snapshot(), iter(played.walkthrough())
    for step in range(steps):
        listed = [each for each in played.admissible_commands() if not each.startswith("focus")]
        command = chance.choice([chance.choice(STRAY), chance.choice(listed), *[None] * 4]) or next(route, "")
        if step % 3 == 0:  # or else it goes on from where it is
            restored.restore(opening)
        restored.restore(pickle.loads(pickle.dumps(played.snapshot())))
        assert restored._world._universe.call("toJSON") == played._world._universe.call("toJSON"), step
        assert sorted(restored.facts()) == sorted(played.facts())
        turn = played.play(command)
        assert restored.play(command) == turn, command
        if turn.done:
            break


@pytest.mark.parametrize(
    ("task", "simplifications"),
    [("chemistry-mix-paint-secondary-color", ""), ("grow-fruit", "teleportAction")],
)
def test_a_restored_world_is_the_one_that_was_played(simulator, task, simplifications):
    assert_restoring_agrees_with_playing(simulator, task, simplifications, steps=40)


@pytest.mark.exhaustive
@pytest.mark.parametrize("simplifications", ["", "openDoors,teleportAction"])
@pytest.mark.parametrize("task", FAMILY_OF)
def test_a_restored_world_is_the_one_that_was_played_in_every_task(simulator, task, simplifications):
    assert_restoring_agrees_with_playing(simulator, task, simplifications, steps=90)


def test_a_restore_keeps_an_open_menu_and_finds_objects_that_play_has_made(simulator):
    task = "chemistry-mix-paint-secondary-color"
    played, restored = (ScienceGame(simulator, task, variations(task, "test")[0]) for _ in range(2))
    played.start(None), restored.start(None)
    *route, focus = played.walkthrough()
    for command in [*route, "look at paint"]:
        played.play(command)
    restored.restore(played.snapshot())
    assert restored.admissible_commands()[:2] == ["0", "1"]
    for command in ("0", focus):
        played.play(command)
    restored.restore(played.snapshot())
    assert restored.play("xyzzy").won
