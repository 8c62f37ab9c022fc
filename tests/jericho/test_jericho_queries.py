import sys

import pytest
from jericho import FrotzEnv

from support.needs import need_games
from support.routes import INTO_THE_PIT
from tales.adapter import Instance
from tales_jericho import admissible_commands, fetch_story
from tales_jericho._adapter import JerichoAdapter
from tales_jericho._grammar import templates
from tales_jericho._search import _Effects
from tales_jericho._trial import Trial
from tales_jericho._zcode import Story

GAMES = [spec.name.removeprefix("JerichoEnv") for spec in JerichoAdapter.games]
KITCHEN = ["north", "east", "open window", "west"]


def after(name, commands=()):
    need_games(f"JerichoEnv{name}")
    game = JerichoAdapter().open(Instance(f"JerichoEnv{name}"), "standard")
    game.start(None)
    for command in commands:
        game.play(command)
    return game


def test_closed_things_and_darkness_hide_what_is_in_them():
    assert "leaflet" not in after("Zork1").inspect().objects_here
    assert "leaflet" in after("Zork1", ["open mailbox"]).inspect().objects_here
    assert "trap door" not in after("Zork1", [*KITCHEN, "west"]).inspect().objects_here
    attic = after("Zork1", [*KITCHEN, "take sack", "up"]).inspect()
    assert (attic.room, attic.objects_here, attic.inventory) == ("Darkness", (), ("brown sack",))
    assert "rope" in attic.objects


def test_two_rooms_with_one_title_stay_apart():
    first, second = after("Zork1", ["west"]).inspect(), after("Zork1", ["south", "south"]).inspect()
    assert first.room == second.room == "Forest"
    assert first.room_id != second.room_id


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("steps", [15, pytest.param(None, marks=pytest.mark.exhaustive)])
def test_inspection_finds_the_room_and_changes_nothing(name, steps):
    game = after(name)
    for command in game.walkthrough()[:-1][:steps]:
        game.play(command)
        before = game.machine.image()
        assert game.inspect().room_id is not None
        assert game.machine.image() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "every"),
    [
        (["Zork1", "Enchanter", "Detective", "Library", "Trinity"], 7),
        pytest.param(GAMES, 12, marks=pytest.mark.exhaustive),
    ],
)
def test_the_search_finds_most_walkthrough_moves_and_changes_nothing(names, every):
    found = []
    for name in names:
        game = after(name)
        story = Story(game.machine.story)
        for step, command in enumerate(game.walkthrough()[:100]):
            if step % every == 3 and not game.machine.waits_for_key:
                before = game.machine.image()
                commands = game.admissible_commands()
                assert game.machine.image() == before
                assert commands == sorted(set(commands)) != []
                with Trial(game.machine, story) as trial:
                    effects = _Effects(trial, None)
                    if (wanted := effects.of(command)) is not None:
                        found.append(wanted in map(effects.of, commands))
            game.play(command)
    print(f"recall: {sum(found)} of {len(found)}")
    assert sum(found) / len(found) > 0.85
    assert "spacy" not in sys.modules


@pytest.mark.parametrize(
    ("name", "commands", "listed"),
    [
        ("Wishbringer", INTO_THE_PIT[:13], "give bone to poodle"),
        ("Zork1", KITCHEN, "take bottle"),
        ("Library", [], "give card to attendant"),
    ],
)
def test_an_effect_is_listed_under_its_plainest_name(name, commands, listed):
    assert listed in after(name, commands).admissible_commands()


def test_each_action_has_one_template_and_a_games_own_verbs_come_early():
    grammar = "get/take OBJ;pick up OBJ;drop/throw OBJ at/on OBJ;frobnicate OBJ;squeeze OBJ;save;sorry"
    found = sorted(templates(grammar, 9), key=lambda template: -template.weight)
    assert [template.pattern for template in found] == [
        "take {}",
        "frobnicate {}",
        "throw {} at {}",
        "squeeze {}",
    ]


def test_the_search_survives_two_things_inside_each_other():
    moves = ["north", "north", "up", "take egg", "down", "south", "east", "open window", "west"]
    game = after("Zork1", [*moves, "take sack", "open sack", "put egg in sack", "put sack in egg"])
    assert "west" in game.admissible_commands()


def test_a_raw_env_gets_the_same_commands_and_is_only_read():
    expected = after("Zork1", KITCHEN).admissible_commands()
    env = FrotzEnv(str(fetch_story("zork1")))
    assert "open mailbox" in admissible_commands(env)
    for command in KITCHEN:
        env.step(command)
    before = env.get_state()[0].tobytes()
    assert admissible_commands(env) == expected
    assert env.get_state()[0].tobytes() == before
