import pickle

import gymnasium as gym
import pytest

import tales
from tales import registry
from tales.adapter import Option
from tales.errors import UsageError
from tales.store import RunSettings
from tales_hosting import open_episode


@pytest.fixture(autouse=True)
def ladder(toy, monkeypatch):
    from toy import Ladder, ToyAdapter

    def set_options(self, options):
        self.name = str(dict(options))

    options = {"wet": Option(), "rungs": Option(3, "a whole number", int)}
    monkeypatch.setattr(ToyAdapter, "engine_options", options)
    monkeypatch.setattr(Ladder, "set_options", set_options, raising=False)


def test_a_game_gets_every_option_from_an_env_an_episode_or_a_run():
    settings = RunSettings(agent="a", options={"toy": {"wet": True}})
    assert {
        gym.make("tales/ToyLadder-v0", wet=True).reset()[1]["instance"],
        tales.Episode("ladder", options={"wet": "True"}).opening.instance,
        open_episode("ladder", settings, None).opening.instance,
    } == {"{'wet': True, 'rungs': 3}"}
    assert tales.Episode("ladder", options={"wet": False}).opening.instance == "test-0"


def test_two_spellings_share_an_id_and_defaults_leave_no_trace():
    def settings(**options):
        return RunSettings(agent="a", options={"toy": options})

    assert settings(rungs="05", wet="false").id == settings(rungs=5).id != settings().id
    assert settings(rungs=3).id == RunSettings(agent="a").id
    assert "options" not in settings(rungs=3).model_dump()


def test_a_run_with_options_that_are_unknown_here_can_be_read_but_not_played():
    options = {"toy": {"icy": True}, "absent": {"fast": 1}}
    settings = RunSettings(agent="a", options=options)
    assert settings.options == options
    with pytest.raises(UsageError, match="icy is not an engine option"):
        open_episode("ladder", settings, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"wett": True},
            r"Did you mean wet\? The options are: wet \(true or false\); rungs \(a whole number",
        ),
        ({"wet": "maybe"}, "wet can't be 'maybe'. Use true or false"),
        ({"rungs": None}, "Use a whole number"),
    ],
)
def test_an_error_gives_what_is_allowed(options, message):
    with pytest.raises(UsageError, match=message):
        registry.options_by_framework(options, ["ToyLadder"])
    with pytest.raises(UsageError, match=message):
        gym.make("tales/ToyLadder-v0", **options)


def test_a_snapshot_restores_only_under_its_options():
    wet, dry = (gym.make("tales/ToyLadder-v0", wet=wet).unwrapped for wet in (True, False))
    wet.reset(), dry.reset(), dry.step("up")
    snapshot = pickle.loads(pickle.dumps(wet.snapshot()))
    assert "'wet': True" in wet.restore(snapshot)[0]
    with pytest.raises(UsageError, match="same options"):
        dry.restore(snapshot)

    released = dry.snapshot()
    del vars(released)["options"]
    assert dry.restore(pickle.loads(pickle.dumps(released)))[1]["score"] == 1
