import gymnasium as gym
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tales
from support.needs import need_games, slow_ones_in_sweeps
from support.samples import SAMPLES
from tales.conformance import assert_conforms
from tales.registry import SUITE

pytestmark = pytest.mark.slow

OTHERS = [game for game in tales.envs if tales.env2task[game] in SUITE and game not in SAMPLES.values()]
TEXT = st.text(st.characters(exclude_categories=()), max_size=40)  # lone surrogates too
COMMAND = st.one_of(
    TEXT,
    st.builds("{} {}".format, st.sampled_from(["take", "go", "open", "look at", "say"]), TEXT),
    st.builds(str.__mul__, TEXT, st.integers(2, 400)),
)


@pytest.mark.parametrize(
    "game",
    [
        *slow_ones_in_sweeps(SAMPLES.values()),
        *(pytest.param(game, marks=pytest.mark.exhaustive) for game in OTHERS),
    ],
)
def test_it_conforms(game):
    need_games(game)
    assert_conforms(game)


@pytest.mark.parametrize("game", SAMPLES.values())
@pytest.mark.parametrize("examples", [12, pytest.param(1000, marks=pytest.mark.exhaustive)])
def test_any_commands_are_answered_and_replay(game, examples, workdir):
    need_games(game)

    def play(commands):
        answers = [env.reset()]
        for command in commands:
            text, reward, ended, cut, info = answer = env.step(command)
            assert isinstance(text, str) and not cut and ended == (info["won"] or info["lost"])
            assert reward == info["score"] - answers[-1][-1]["score"]
            text.encode()
            answers.append(env.reset() if ended else answer)
        return answers

    @settings(max_examples=examples)
    @given(st.lists(COMMAND, min_size=1, max_size=6))
    @example(["\\boxed{north}", "look \\U", "\x0e\x00", "\ud800", "look\nnorth", "a" + "é" * 5000])
    def holds(commands):
        answers = play(commands)
        assert answers[0] == opening
        assert play(commands) == answers

    with gym.make(f"tales/{game}-v0") as env:
        opening = env.reset()
        holds()
    assert [path.name for path in workdir.iterdir() if path.name != ".hypothesis"] == []
