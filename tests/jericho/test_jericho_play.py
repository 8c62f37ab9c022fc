from contextlib import closing

import gymnasium as gym
import pytest
from jericho import FrotzEnv

from support.needs import need_games, reference_rows
from support.routes import INTO_THE_PIT
from support.traces import replay, traces_of
from tales import Episode
from tales.adapter import NOT_UNDERSTOOD, Instance
from tales.errors import UsageError
from tales_jericho import STORIES, fetch_story, score
from tales_jericho._adapter import JerichoAdapter
from tales_jericho._unknown import UnknownStory


@pytest.fixture(autouse=True, scope="module")
def games():
    need_games("jericho")


def test_the_stories_are_those_of_the_reference():
    expected = {row["game"]: f"md5:{row['md5']}" for row in reference_rows("jericho.csv")}
    assert {name: file.checksum for name, file in STORIES.items()} == expected
    with pytest.raises(UsageError, match="zork1"):
        fetch_story("zork9")


@pytest.mark.slow
def test_the_traces_of_tale_suite_replay():
    traces = traces_of("jericho")
    assert len(traces) == 54
    for trace in traces:
        # Under `standard`, Murdac's score is its own, and a chain in Zork II's walkthrough is split.
        protocol = "paper" if trace["env"] in ("JerichoEnvMurdac", "JerichoEnvZork2") else trace["protocol"]
        assert list(replay(trace | {"protocol": protocol}))


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_the_walkthroughs_reach_the_published_scores(protocol):
    facts = {row["game"]: row for row in reference_rows("jericho.csv")}
    published = {row["game"]: float(row["100"]) for row in reference_rows("published_walkthrough.csv")}
    for spec in JerichoAdapter.games:
        with closing(JerichoAdapter().open(Instance(spec.name), protocol)) as game:
            if spec.misread_before and protocol == "standard":
                game.revert_score(0)
            game.start(None)
            turns = [game.play(command) for command in game.walkthrough()]
        assert turns[-1].score == int(facts[spec.aliases[0]]["walkthrough_score"]), spec.name
        split = (spec.name, protocol) == ("JerichoEnvZork2", "standard")  # it has a chain at step 28
        best = max(turn.score for turn in turns[: 100 + split])
        assert 100 * best / turns[0].max_score == pytest.approx(published[spec.name], abs=0.06), spec.name
        assert not any(turn.won and turn.lost for turn in turns)


def test_only_the_paper_protocol_is_trapped_by_menus():
    menus = 0
    for spec in JerichoAdapter.games:
        with closing(JerichoAdapter().open(Instance(spec.name), "standard")) as game:
            game.revert_score(0)  # or it would hold to the protocol that it was opened with
            game.start(None)
            game.play("help")
            if not game.machine.waits_for_key:
                continue
            menus += 1
            menu = game.snapshot()
            game.protocol = "paper"
            game.play("look")
            assert game.machine.waits_for_key, spec.name
            game.protocol = "standard"
            game.restore(menu)
            text = game.play("look").text
            assert not game.machine.waits_for_key, spec.name
            game.restore(menu)
            assert text == game.play("q").text + game.play("look").text, spec.name
    assert menus == 18


def test_a_halt_is_not_understood_and_play_goes_on():
    with gym.make("tales/JerichoEnvBalances-v0") as env:
        env.reset()
        text, reward, done, _, _ = env.step("take her")
        assert (text, reward, done) == (NOT_UNDERSTOOD, 0, False)
        assert "spell book" in env.step("inventory")[0]


@pytest.mark.parametrize("game", ["anchor", "deephome"])
def test_a_win_that_jericho_misses_is_a_win(game):
    need_games(game)
    with Episode(game, nb_steps=None) as episode:
        for command in episode.session.walkthrough():
            if (step := episode.step(command)).won or step.lost:
                break
    assert (step.won, step.lost) == (True, False)


@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_a_negative_score_is_not_taken_for_a_full_one(protocol):
    with Episode("wishbringer", protocol=protocol) as episode:
        steps = [episode.step(command) for command in INTO_THE_PIT]
    assert "total score is -6" in steps[-1].text
    assert (steps[-1].score, episode.highscore) == (-6, 4)


def test_a_raw_env_has_its_score_read_with_the_sign():
    env = FrotzEnv(str(fetch_story("wishbringer")))
    for command in INTO_THE_PIT:
        env.step(command)
    assert (score(env), env.get_score()) == (-6, 250)


def test_a_score_above_the_maximum_stays_positive():
    with closing(JerichoAdapter().open(Instance("JerichoEnvBallyhoo"), "standard")) as game:
        game.start(None)
        turns = [game.play(command) for command in [*game.walkthrough()[:40], *["guard, hello"] * 60]]
    assert max(turn.score for turn in turns) > 200
    assert min(turn.score for turn in turns) == 0


def test_an_unknown_story_restores_its_score_and_moves_without_a_replay():
    need_games("JerichoEnvZork1")
    game = UnknownStory(fetch_story("zork1"), "standard")
    game.start(None)
    for command in ("north", "east", "open window", "west"):
        game.play(command)
    snapshot, turn = game.snapshot(), game.play("look")
    game.start(None)
    game.restore(snapshot)
    assert game.play("look") == turn
    assert (turn.score, turn.moves) == (10, 5)
