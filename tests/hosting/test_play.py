import asyncio
import logging
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

import pytest

from tales import Agent, Episode, journal
from tales.agent import PastStep, Resign
from tales.errors import RunStopped
from tales.store import EpisodeLog, Header, Message, Reply
from tales_hosting._agent.calling import MemoryLost, build_agent, can_resume, is_replayable
from tales_hosting._agent.journal import Diverged
from tales_hosting._agent.play import play

pytestmark = pytest.mark.usefixtures("toy")

SCRIPT = ["up", "up\nup", "jump", "up", "down", "up"]


class Memory:
    """A sink that fails, like a crash, once it holds so many records."""

    def __init__(self, records=(), room=999):
        self.records, self.room = list(records), room

    def append(self, *records):
        self.records += records
        if len(self.records) >= self.room:
            raise RunStopped("crash")

    def check(self):
        pass

    @property
    def log(self):
        return EpisodeLog(Header(run="r", game="ToyLadder", framework="toy"), self.records[:])


def run(agent, sink=None):
    sink = sink or Memory()
    play(lambda: agent, Episode("ladder", nb_steps=len(SCRIPT)), sink.log, sink)
    return sink.log


class Thinker(Agent):
    replayable = True

    def __init__(self, paid):
        self.paid, self.seen = paid, []

    def act(self, obs, reward, done, infos):
        self.seen.append(Message("user", f"{obs} {reward} {done}"))
        journal.call(self.seen, {"call": "think"}, lambda: self.pay("Hmm."))
        return journal.call(self.seen, {"call": "act"}, lambda: self.pay(SCRIPT[len(self.seen) - 1])).text

    def pay(self, text):
        self.paid.append(text)
        return Reply(text=text)


class Custom:
    def __init__(self, paid):
        self.paid, self.memory = paid, []

    async def act(self, obs, reward, done, infos):
        await asyncio.sleep(0)
        self.paid.append(SCRIPT[len(self.memory)])
        self.memory.append(obs)
        return self.paid[-1], {"prompt": "".join(self.memory), "response": self.paid[-1], "nb_tokens": 5}

    def restore(self, steps):
        self.memory = [step.observation for step in steps]


@pytest.mark.parametrize("kind", [Thinker, Custom])
def test_a_crash_after_any_record_loses_nothing_and_pays_for_nothing_twice(kind):
    clean = run(kind(expected := []))
    for room in range(1, len(clean.records)):
        paid, crashing = [], Memory(room=room)
        with pytest.raises(RunStopped):
            run(kind(paid), crashing)
        resumed = run(kind(paid), Memory(crashing.records))
        assert (paid, resumed.steps, resumed.notes, resumed.status) == (expected, clean.steps, [], "finished")
        assert [sent[1:] for sent in resumed.requests()] == [sent[1:] for sent in clean.requests()]


class Reflector(Thinker):
    def episode_over(self, obs, info):
        journal.call([Message("user", f"Lessons? {obs}")], {}, lambda: self.pay("Climb."))


def test_a_call_after_the_last_step_is_stored_and_paid_for_once():
    clean = run(Reflector(expected := []))
    assert (len(clean.calls), len(expected), clean.calls[-1].step) == (13, 13, 7)
    for room in (len(clean.records) - 2, len(clean.records) - 1):
        paid, crashing = [], Memory(room=room)
        with pytest.raises(RunStopped):
            run(Reflector(paid), crashing)
        resumed = run(Reflector(paid), Memory(crashing.records))
        assert (paid, len(resumed.calls), resumed.notes, resumed.status) == (expected, 13, [], "finished")


def test_a_call_made_as_the_agent_is_built_is_stored_and_paid_for_once():
    def build():
        agent = Thinker(paid)
        journal.call([Message("user", "Plan ahead.")], {}, lambda: agent.pay("Climb."))
        return agent

    paid, sink = [], Memory(room=6)
    with pytest.raises(RunStopped):
        play(build, Episode("ladder", nb_steps=6), sink.log, sink)
    sink.room = 999
    play(build, Episode("ladder", nb_steps=6), sink.log, sink)
    assert len(paid) == len(sink.log.calls) == 13


def test_a_call_in_restore_is_stored():
    class Summarizer(Custom):
        def restore(self, steps):
            super().restore(steps)
            journal.call([Message("user", "Sum up.")], {}, lambda: Reply(text="Short."))

    log = run(Summarizer([]), Memory(run(Custom([])).records[:4]))
    assert [call.step for call in log.calls if call.reply.text == "Short."] == [2]


@pytest.mark.parametrize(
    ("look", "flag"),
    [
        (lambda info: info.get("admissible_commands"), "add --admissible-commands."),
        (lambda info: "extra.walkthrough" in info, "add --assist walkthrough."),
        (lambda info: info["inspection"], "add --assist inspect."),
    ],
)
def test_looking_for_an_assist_that_was_not_given_is_noted_once(look, flag):
    class Hopeful(Agent):
        def act(self, obs, reward, done, infos):
            assert infos.get("colour", 7) == 7 and pickle.loads(pickle.dumps(infos)) == infos
            with suppress(KeyError):
                look(infos)
            return "look"

    (note,) = run(Hopeful()).notes
    assert note.message.endswith(flag)
    Hopeful.optional_assists = ("admissible-commands", "walkthrough", "inspect")
    assert run(Hopeful()).notes == []


def test_a_fallback_is_not_played_when_the_run_is_stopping():
    class Careless(Thinker):
        def act(self, *args):
            try:
                return super().act(*args)
            except Exception:
                return "look"

        def pay(self, text):
            raise RunStopped("bad key")

    with pytest.raises(RunStopped, match="bad key"):
        run(Careless([]), sink := Memory())
    assert sink.log.steps == []


def test_calls_made_side_by_side_each_get_their_own_stored_reply():
    class Council(Thinker):
        replayable = True

        async def act(self, obs, reward, done, infos):
            def ask(member):
                def send():
                    time.sleep((3 - member) / 100)  # the last to ask is the first to be answered
                    return self.pay(f"m{member}")

                return journal.call([{"role": "user", "content": f"{member}{obs}"}], {"stop": ("\n",)}, send)

            replies = await asyncio.gather(*(asyncio.to_thread(ask, member) for member in range(3)))
            return " ".join(reply.text for reply in replies)

    paid, crashing = [], Memory(room=12)
    with pytest.raises(RunStopped):
        run(Council(paid), crashing)
    log = run(Council(paid), Memory(crashing.records))
    assert ({step.command for step in log.steps}, log.notes, len(paid)) == ({"m0 m1 m2"}, [], 18)
    assert all(call.reply.text[1] == messages[0].content[0] for call, messages, _ in log.requests())


def test_a_call_from_a_thread_of_no_episode_is_warned_of(monkeypatch):
    class Spawner(Thinker):
        def act(self, *args):
            with ThreadPoolExecutor() as threads:
                return threads.submit(journal.call, [], {}, Reply).result().text

    monkeypatch.setattr(logging.getLogger("tales"), "warning", (warnings := []).append)
    run(Spawner([]))
    assert len(warnings) == 1 and "copy_context" in warnings[0]


def test_agents_see_the_score_and_are_reset_after_a_restart():
    class Watcher(Thinker):
        def reset(self, obs, info):
            resets.append(obs)

    resets, agent = [], Watcher([])
    run(agent)
    restarted = "Move 2: rung 1.\n\n-= Restarting =-\nLadder test-0, seed None."
    assert resets == ["Ladder test-0, seed None.", restarted]
    assert [seen.content for seen in agent.seen[3:5]] == [f"{restarted} 0 True", "Move 1: rung 1. 1 False"]


def test_restore_gets_the_past_and_without_it_the_agent_does_not_go_on():
    class Forgetful(Agent):
        def act(self, obs, reward, done, infos):
            raise Resign

    past = run(Thinker([])).records[:4]
    with pytest.raises(MemoryLost, match="no restore"):
        run(Forgetful(), sink := Memory(past))
    assert sink.records == past
    agent = Forgetful()
    agent.restore = (restored := []).extend
    assert run(agent, Memory(past)).notes == []
    assert restored == [PastStep("Ladder test-0, seed None.", "up", "Move 1: rung 1.", 1, False)]


def test_resuming_on_other_game_data_is_refused(monkeypatch):
    past = run(Thinker([])).records[:4]
    monkeypatch.setenv("TOY_TEXT", " It rains.")
    monkeypatch.setenv("TOY_DATA", "b" * 64)
    with pytest.raises(Diverged, match=r"other game data.*It rains"):
        run(Thinker([]), Memory(past))


def test_a_subclass_with_its_own_act_has_to_promise_again():
    class Heir(Thinker):
        pass

    class Spender(Thinker):
        def act(self, *args):
            return "up"

    assert (is_replayable(Heir([])), is_replayable(Spender([]))) == (True, False)


def test_an_agent_gets_the_flags_that_it_takes():
    agent = build_agent(Custom, {"paid": ["x"], "seed": 1})
    assert agent.paid == agent.new().paid == ["x"]
    assert build_agent(Agent, {"seed": 1}).new() is not None


def count_steps(self, *_):
    self.steps = getattr(self, "steps", 0) + 1


@pytest.mark.parametrize(
    ("added", "resumes"),
    [
        ({}, True),
        ({"caveat": "Tuned.", "helper": lambda self: 1}, True),
        ({"steps": 0}, False),
        ({"act": count_steps}, False),
        ({"helper": lambda self: vars(self).setdefault("seen", [])}, False),
        ({"helper": property(lambda self: [setattr(self, name, 0) for name in "ab"])}, False),
        ({"seen": cached_property(lambda self: [])}, False),
        ({"__init__": lambda self, paid: None}, False),
        ({"reset": lambda self: None}, False),
        ({"steps": 0, "restore": Custom.restore}, True),
    ],
)
def test_an_inherited_restore_does_not_cover_a_subclasses_own_state(added, resumes):
    assert can_resume(type("Heir", (Custom,), {"act": lambda *_: "up", **added})([])) == resumes
