"""The disguise's rules, on sentences of our own."""

import hashlib
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tales_jericho._adapter import _STORY_OF
from tales_jericho._disguise.compass import WAYS, Compass, inverse
from tales_jericho._disguise.names import Names
from tales_jericho._disguise.translation import shown_names, tables, translation

QUARTER = Compass(WAYS[0], 9)
NAMES = Names({"flathead": "ormerod", "ida": "greta", "charles": "rupert"}, 6)
FORMS = """north south east west n s e w ne nw se sw northeast southwest north-west south-east northern
    southeastern eastward westwards southerly northside westmost northernmost n/s e/w"""
OTHERS = """least beast lowest feast westminster unorthodox new see no take then troll's e-mail ne'er
    rock'n'roll Irène s2 left clockwise port aft up"""


def sentences(words):
    word = st.builds(lambda word, case: case(word), st.sampled_from(words.split()), st.sampled_from(CASES))
    pairs = st.lists(st.tuples(word, st.sampled_from([" ", ". ", ", ", " then "])), max_size=8)
    return pairs.map(lambda pairs: "".join(map("".join, pairs)))


CASES = [str.lower, str.upper, str.capitalize]


def test_the_ways_are_all_that_move_the_four_directions_and_keep_the_map():
    turns = ["nesw"[start:] + "nesw"[:start] for start in range(4)]
    symmetries = turns + [turn[::-1] for turn in turns]
    assert sorted(WAYS) == sorted(way for way in symmetries if all(map(str.__ne__, way, "nesw")))


@pytest.mark.parametrize(
    ("real", "shown"),
    [
        ("North, NORTHEAST, south-west or South East.", "East, SOUTHEAST, north-west or South West."),
        ("a north-south hall, an east/west one", "an east-west hall, a south/north one"),
        ("An east-to-west wind. A northern door.", "A south-to-north wind. An eastern door."),
        ("AN EASTERLY GALE", "A SOUTHERLY GALE"),
        ("northwards, southside, westmost, northeastern", "eastwards, westside, northmost, southeastern"),
        ("It bears north-northeast.", "It bears east-southeast."),
        ("Long E/W Ditch (NW end), an E-W cut", "Long S/N Ditch (NE end), a S-N cut"),
        ("Exits: N, E or SW. Try north (n).", "Exits: E, S or NW. Try east (e)."),
        ('You used the word "w" oddly.', 'You used the word "n" oddly.'),
        ("in a\nnorth-\neast corner", "in a\nsouth-\neast corner"),
        ("Far North\nEast of you is a wall.", "Far East\nSouth of you is a wall."),
        ("Take exit A north.", "Take exit A east."),
        ("To the north, E. Smith waits.", "To the east, E. Smith waits."),
        ("The beast's key(s), at least, per se. Go on (Y/N)? Press N.", None),
        ("J. S. Bach spells C-A-K-E-S, e.g. by e-mail.", None),
    ],
)
def test_text_is_turned(real, shown):
    assert QUARTER.text(real) == (shown or real)


@pytest.mark.parametrize(
    ("typed", "turned"),
    [
        ("n. e. take lamp", "e. s. take lamp"),
        ("N then E.SW", "E then S.NW"),
        ("troll, n", "troll, e"),
        ("push eastern wall north", "push southern wall east"),
        ("take troll's axe", "take troll's axe"),
        ("ask about E. Smith", "ask about E. Smith"),
        ("no", "no"),
    ],
)
def test_commands_are_turned(typed, turned):
    assert QUARTER.command(typed) == turned


def test_a_word_counts_as_far_as_the_parser_reads_it():
    assert Compass(WAYS[0], 6).command("northe. SOUTHWE. wester") == "southeast. NORTHWEST. northern"
    assert QUARTER.command("northe. northeaster") == "northe. southeast"


@given(st.sampled_from(WAYS), sentences(f"{FORMS} {OTHERS}"))
def test_a_command_comes_back_as_it_was(way, command):
    assert Compass(inverse(way), 9).command(Compass(way, 9).command(command)) == command


@given(st.sampled_from(WAYS), st.sampled_from(FORMS.split()), st.sampled_from(CASES))
def test_a_word_that_is_read_can_be_typed(way, word, case):
    shown = Compass(way, 6).text(f'"{case(word)}"').strip('"')
    assert Compass(inverse(way), 6).command(shown) == case(word)


@given(st.sampled_from(WAYS), sentences(OTHERS))
def test_other_words_are_untouched(way, text):
    compass = Compass(way, 6)
    assert compass.text(text) == compass.command(text) == NAMES.text(text) == NAMES.command(text) == text


@given(
    st.lists(st.text(max_size=3) | st.sampled_from([*FORMS.split(), "an ", "Floyd", "\u017f"])).map("".join)
)
def test_any_text_keeps_its_lines_and_digits(text):
    disguise = translation("planetfall", 1, 6)
    for translate in (disguise.phrase, disguise.real_command, disguise.shown_command):
        assert re.findall(r"[\n\d]", translate(text)) == re.findall(r"[\n\d]", text)


def test_names_read_naturally():
    real = "A Flathead and an Ida met the FLATHEADS in Charles' hut, Ida's idea. Idaho!"
    assert NAMES.text(real) == "An Ormerod and a Greta met the ORMERODS in Rupert's hut, Greta's idea. Idaho!"


def test_only_a_shown_name_reaches_the_game():
    assert NAMES.command("Greta, give ormero greta's hat") == "Ida, give flathead ida's hat"
    for word in ("ida", "flathead", "flathe", "flatheads", "flathexx"):
        sent = NAMES.command(word)
        assert not sent.startswith(("ida", "flathe", "greta", "ormero"))
        assert NAMES.text(f'What is "{sent}"?') == f'What is "{word}"?'


def test_a_banner_line_goes_and_a_paragraph_loses_only_its_credit():
    disguise, advice = translation("dragon", 1, 9), "Look at everything twice, and draw a map. " * 3
    banner = "Dragon Adventure\nCopyright 1999\nRelease 7 / Serial number 990101\nWrite to a@example.org\n"
    assert disguise.text(f"Once.\n{banner}\nHall") == "Once.\n\nHall"
    assert disguise.text(f"Dragon Adventure is hard. {advice}") == f"[...] is hard. {advice}"


def test_each_number_gives_each_name_a_replacement_of_its_own():
    assert set(tables()["games"]) == set(_STORY_OF.values())
    replacements = " ".join(tables()["replacements"].values()).lower().split()
    assert len({name[:6] for name in replacements}) == len(replacements)
    drawn = [shown_names("hhgg", number) for number in range(1, 11)]
    assert len({tuple(names.values()) for names in drawn}) == 10
    assert all(len(set(names.values())) == len(names) > 10 for names in drawn)


def test_the_tables_never_change():
    """Stored runs replay through them. Other tables need another option."""
    content = [tables(), [shown_names(story, 7) for story in sorted(tables()["games"])]]
    assert hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16] == "cd90ccd304f680cb"
