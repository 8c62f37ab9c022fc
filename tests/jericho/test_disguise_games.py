"""A disguise changes what a game says, and nothing of what happens in it."""

import hashlib
import pickle
import re

import gymnasium as gym
import pytest

import tales
from support.needs import need_games
from tales import Episode, registry
from tales._game.session import Session
from tales.errors import UsageError
from tales.mapping import GameMap
from tales_jericho import fetch_story
from tales_jericho._adapter import _STORY_OF
from tales_jericho._disguise.translation import shown_names, tables
from tales_jericho._zcode import Story


@pytest.fixture(autouse=True, scope="module")
def games():
    need_games("jericho")


def disguised(game, number, **settings):
    session = Session(game, options={"disguise": number}, **settings)
    session.reset()
    return session


def walk(game, number, steps=None, **rules):
    """Each command of the walkthrough, with what the player and what the interpreter then have."""
    with disguised(game, number, **rules) as session:
        yield "", session.turn, session.handle.machine.text
        for command in session.walkthrough()[:steps]:
            if not session.turn.done:
                yield command, session.play(command), session.handle.machine.text


def map_of(game, steps):
    drawn = GameMap(registry.adapter_of(game))
    rooms = [drawn.record(command, turn.text).id for command, turn, _ in steps if not turn.done]
    return [rooms.index(room) for room in rooms]


def check_walkthrough(game, numbers, **rules):
    """Returns all that the player saw and typed."""

    def events(steps):
        is_refusal = registry.adapter_of(game).is_refusal
        return [(real, turn.score, turn.moves, turn.won, is_refusal(turn.text)) for _, turn, real in steps]

    plain, seen = list(walk(game, 0, **rules)), []
    for number in numbers:
        steps = list(walk(game, number, **rules))
        assert events(steps) == events(plain), (game, number)
        if game != "JerichoEnvMurdac":  # it has no titles, so a map guesses one from the opening
            assert map_of(game, steps[:100]) == map_of(game, plain[:100]), (game, number)
        text = "".join(f"{command}\n{turn.text}\n" for command, turn, _ in steps)
        names = shown_names(_STORY_OF[game], number)
        assert not {*names, "infocom"} & set(re.findall(r"[a-z]+", text.lower())), (game, number)
        assert not re.search(r"(?i)serial number \d{6}|all rights reserved", text), (game, number)
        assert not set(names.values()) & set(re.findall(r"\w+", " ".join(real for *_, real in plain).lower()))
        seen.append(text)
    return "".join(seen)


@pytest.mark.slow
def test_a_sample_of_walkthroughs_plays_alike_and_reads_as_it_always_has():
    """Stored runs replay through the disguise's rules, so the digest must never change."""
    sample = "advent anchor ballyhoo curses deephome enchanter hhgg murdac seastalker spellbrkr zork2 zork3"
    games = map(registry.resolve, sample.split())
    seen = "".join(
        check_walkthrough(game, [1 + index % 5], score_revision=registry.spec(game).misread_before)
        for index, game in enumerate(games)
    )
    assert hashlib.sha256(seen.encode()).hexdigest()[:16] == "b0e7194535b214b1"


@pytest.mark.exhaustive
@pytest.mark.parametrize("protocol", ["standard", "paper"])
@pytest.mark.parametrize("game", _STORY_OF)
def test_every_walkthrough_plays_alike_in_all_five_ways(game, protocol):
    assert check_walkthrough(game, range(1, 6), protocol=protocol)


@pytest.mark.slow
def test_no_game_knows_a_replacement():
    replacements = " ".join(tables()["replacements"].values()).lower().split()
    for name in _STORY_OF.values():
        story = Story(fetch_story(name).read_bytes())
        assert not [word for word in replacements if story.knows(word) or story.knows(f"{word}s")], name
        assert not [word for word in story.dictionary if word.startswith("xqz")]


@pytest.mark.parametrize(
    ("game", "title"),
    [
        *((name, name) for name in ("ballyhoo", "afflicted", "balances", "detective")),
        *(("hhgg", "hitchhiker"), ("lurking", "horror"), ("loose", "mother loose"), ("plundered", "hearts")),
        ("zork2", "zork"),
    ],
)
def test_nothing_that_the_player_receives_has_the_title(game, title):
    with disguised(game, 1) as session:
        start, seen = session.snapshot(), [session.turn.text, repr(session.inspect())]
        for commands in ("script unscript", "verbose brief version", "about n q", "credits walkthrough"):
            session.restore(start)
            seen += [session.play(command).text for command in commands.split()]
    assert title not in " ".join(" ".join(seen).lower().split())


def test_an_env_hides_its_game_and_turns_its_compass():
    with gym.make("tales/JerichoEnvZork1-v0", disguise=1) as env:
        opening, info = env.reset()
        assert opening.strip().startswith("North of House")
        assert not re.search("(?i)zork|infocom|revision", repr(info) + env.step("version")[0])
        assert env.step("e")[0].startswith("East of House")
        assert "East of House" not in env.step("restart")[0]
        assert not re.search("(?i)zork|infocom|revision", again := env.step("y")[0])
        assert "North of House" in again


@pytest.mark.parametrize(("game", "real"), [("hhgg", "prosser"), ("hhgg", "ford"), ("lostpig", "grunk")])
def test_a_real_name_is_answered_as_any_unknown_word(game, real):
    def answer(number, word):
        with disguised(game, number) as session:
            session.play("turn on light")
            return session.play(f"examine {word}").text

    shown = shown_names(game, 3)[real]
    assert answer(3, real) == answer(3, "wombat").replace("wombat", real) != answer(3, shown)
    assert answer(3, shown).lower() == answer(0, real).lower().replace(real, shown)


@pytest.mark.parametrize("number", range(1, 6))
def test_n_stays_no_at_a_question_and_stays_a_key_in_a_menu(number):
    def answers(number, *commands):
        with disguised("advent", number) as session:
            return [session.play(command).text for command in commands]

    asked, again, declined, moved = answers(number, "restart", "e", "n", "n")
    assert [asked, again, declined] == answers(0, "restart", "e", "n")
    assert moved == answers(number, "north")[0]
    assert answers(number, "help", "n", "")[2] != answers(number, "help", "")[1]


def test_a_scene_that_ignores_commands_is_not_taken_for_a_question():
    with disguised("hhgg", 2) as session:
        commands = session.walkthrough()
        way_out = commands.index("examine shadow")
    with disguised("hhgg", 0) as session:
        pairs = set(zip(session.walkthrough()[:way_out], commands, strict=False))
    assert {("n", "s"), ("s", "n")} <= pairs
    assert ("n", "n") not in pairs


@pytest.mark.parametrize("number", range(1, 6))
def test_assists_are_in_the_words_of_the_disguise(number):
    with disguised("jewel", 0) as plain, disguised("jewel", number) as session:
        commands, seen = session.admissible_commands(), session.inspect()
        assert commands == sorted(commands) != plain.admissible_commands()
        assert shown_names("jewel", number)["jacob"].capitalize() in seen.objects
        assert "jacob" not in repr((commands, seen)).lower()
        assert list(seen.objects) == sorted(seen.objects)

        def effects(session):
            start = session.snapshot()
            for command in session.admissible_commands():
                session.restore(start)
                session.play(command)
                yield session.handle.machine.text

        assert sorted(effects(session)) == sorted(effects(plain))


def test_a_snapshot_belongs_to_its_disguise():
    with disguised("zork1", 4) as first, disguised("zork1", 4) as second, disguised("zork1", 5) as other:
        first.play("east")
        snapshot = pickle.loads(pickle.dumps(first.snapshot()))
        second.restore(snapshot)
        assert second.play("north") == first.play("north")
        with pytest.raises(UsageError, match="disguise"):
            other.check(snapshot)


def test_a_batch_is_disguised():
    with tales.Batch(["zork1"], 2, split="test", disguise=2) as batch:
        assert all(text.strip().startswith("East of House") for text in batch.reset()[0])


@pytest.mark.parametrize("number", [-1, 1.5, True, "one"])
def test_a_disguise_is_a_whole_number(number):
    with pytest.raises(UsageError, match="Use a whole number"):
        Episode("zork1", options={"disguise": number})


def test_a_story_file_is_refused():
    with pytest.raises(UsageError, match="only with the 54 games of jericho"):
        Episode(fetch_story("hollywood"), options={"disguise": 1})
