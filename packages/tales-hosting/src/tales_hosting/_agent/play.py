"""An agent plays an episode, from the start or from where its log ends."""

import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from tales._game.info import ASSIST_KEYS, build_info
from tales._game.steps import End, Step
from tales._run.episodes import EpisodeLog, Sink
from tales._run.records import Choice, Note, Record
from tales.agent import PastStep, Resign, Thought
from tales.episode import Episode
from tales.errors import RunStopped, TalesError
from tales.text import storable
from tales_hosting._agent.calling import (
    NO_WAY_BACK,
    MemoryLost,
    call_act,
    call_hook,
    has_restore,
    is_replayable,
    reported_call,
)
from tales_hosting._agent.info import WatchedInfo, flag_for
from tales_hosting._agent.journal import Diverged, Journal, OutOfCalls
from tales_hosting._replay import other_setup, replay
from tales_hosting.redaction import scrub
from tales_hosting.simulator import simulate


def play(
    build: Callable[[], Any], episode: Episode, past: EpisodeLog, sink: Sink, max_calls: int | None = None
) -> None:
    """Let an agent play an episode to its end, and store all of it.

    Args:
        build: Makes the agent.
        episode: A new episode.
        past: What is stored of it. The game and the agent first catch up with that, with no model call.
        sink: Takes the new records.
        max_calls: The episode ends after this many model calls.

    Raises:
        MemoryLost: The agent can't get back its memory of `past`. Set that log aside, and play a new one.
        RunStopped: The sink refuses to go on.
        TalesError: The game no longer answers as it did in `past`.
        Exception: Whatever the agent raises. `failure` makes a record of that.
    """
    began = time.monotonic()
    if past.opening is None:
        sink.append(episode.opening)
    player = Player(build, episode, past, Journal(past, sink, max_calls))
    player.play_on()
    if episode.over:
        player.say_goodbye()
    sink.append(episode.finish(time.monotonic() - began))


def play_step(episode: Episode, command: str, sink: Sink) -> Step:
    """Play one command and store its step, with a note if it broke the engine.

    Args:
        episode: The episode.
        command: What the player typed.
        sink: Takes the records.

    Returns:
        The step.

    Raises:
        GameOver: The episode has ended.
        RunStopped: The step can't be stored.
    """
    sink.append(step := episode.step(command))
    if episode.incident:
        message = f"Step {step.step} was not played. {episode.incident}"
        sink.append(Note(step=step.step, kind="incident", message=message))
    return step


def failure(error: BaseException, flags: Mapping[str, Any]) -> End:
    """Make the last record of an episode that failed.

    Args:
        error: What was raised.
        flags: The agent's flags, so that the secrets in them are left out.

    Returns:
        The record, with the message and the traceback.
    """
    message = str(error) if isinstance(error, TalesError) else f"{type(error).__name__}: {error}"
    if isinstance(error, KeyError) and (flag := flag_for(*error.args[:1])):
        message += f". If the agent needs that, add {flag}."
    trace = "".join(traceback.format_exception(error))
    return End(status="failed", error=scrub(message, flags), traceback=scrub(trace, flags))


class Player:
    """With `learning`, the episode is one of the agent's attempts, and the agent is told which."""

    def __init__(
        self,
        build: Callable[[], Any],
        episode: Episode,
        past: EpisodeLog,
        journal: Journal,
        learning: bool = False,
    ) -> None:
        self._attempt = {"attempt": past.header.attempt} if learning else {}
        self.episode, self.past, self.journal = episode, past, journal
        self._inherited = past.header.inherited
        with self._calling():
            self.agent = build()
        self.replayable = is_replayable(self.agent)
        # To resume, `restore` is given all the steps, so it must not have been shown some already.
        self._watches = hasattr(self.agent, "watch_step") and (self.replayable or not has_restore(self.agent))
        self._reset_at = -1

    def play_on(self) -> None:
        """From where the log ends, until the episode is over or the agent resigns."""
        try:
            self.catch_up()
            with suppress(Resign):
                while not self.episode.over:
                    self.journal.sink.check()
                    self.take_step()
        finally:
            if sys.exception() or not self.episode.over:
                with self.journal.active():
                    call_hook(self.agent, "play_interrupted")

    def catch_up(self) -> None:
        def follow(stored: Step) -> None:
            if self.is_inherited(stored):
                self.watch(stored)
            elif self.replayable and self.act_again() != stored.command:
                raise MemoryLost(f"On replay the agent chose another command at step {stored.step}.")

        self.reset_if_new()
        for difference in replay(self.past, self.episode, follow):
            raise Diverged(
                f"It can't be resumed, as {other_setup(self.past, self.episode) or 'the log was edited'}: "
                f"{difference}. Put back what changed and use -f, or start again with -ff."
            )
        if self.replayable:
            self.reset_if_new()
        else:
            self._play_stored_choice()
            self._restore_memory()

    def is_inherited(self, stored: Step) -> bool:
        return stored.step <= self._inherited

    def watch(self, stored: Step) -> None:
        """Before a step that another agent played. One with no `watch_step` is told of them all later."""
        if self._watches or stored.step == 1:
            self.reset_if_new()
        if self._watches:
            with self._calling():
                call_hook(self.agent, "watch_step", self.episode.observation, self._info(), stored.action)

    def take_step(self) -> None:
        began = time.monotonic()
        command, stats = self._act()
        records: list[Record] = []
        if not self.journal.calls_this_step and (reported := reported_call(stats)):
            records.append(self.journal.encode(reported[0], {}, reported[1], time.monotonic() - began))
        if not self.replayable:
            step = len(self.episode.steps) + 1
            records.append(Choice(step=step, command=command, thought=isinstance(command, Thought)))
        if records:
            self.journal.sink.append(*records)
        play_step(self.episode, command, self.journal.sink)
        self.reset_if_new()

    def reflect(self, **more_info: object) -> str | None:
        """Call the agent's `episode_over`, and give the text that it returns."""
        with self._calling():
            info = build_info(self.episode.session, ()) | self._attempt | more_info
            if self.episode.session.turn.ended:
                info["ended"] = True
            answer = call_hook(self.agent, "episode_over", self.episode.observation, info)
        return storable(str(answer)) if isinstance(answer, str) and answer else None

    def say_goodbye(self) -> None:
        try:
            self.reflect()
        except RunStopped:
            raise
        except Exception as error:  # the score is earned by now
            self.journal.note("episode-over", f"The agent's episode_over raised {type(error).__name__}.")

    def _act(self) -> tuple[str, Any]:
        episode = self.episode
        info, ended = self._info(), bool(episode.steps) and episode.steps[-1].restart is not None
        observation = episode.observation
        if 0 < len(episode.steps) == self._inherited and not self._watches:
            if has_restore(self.agent):
                self._restore()
            else:  # all that any agent is sure to read is its observation
                played = (f"> {step.command}\n{step.next_observation.strip()}" for step in episode.steps)
                observation = "\n\n".join([episode.opening.text.strip(), *played])
        with self.journal.limited(), self._calling():
            if not self.replayable:  # it may call a model by itself, and tell us only afterwards
                self.journal.require_calls_left()
            return call_act(self.agent, observation, info["score"], ended, info)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """Around all of the agent's code. A model call in it belongs to the coming step, live or replayed."""
        if len(self.episode.steps) < self._inherited:  # the coming step is the first of its own
            self.journal.begin(self._inherited + 1, self.past.observation(self._inherited + 1))
        else:
            self.journal.begin(len(self.episode.steps) + 1, self.episode.observation)
        with self.journal.active():
            yield
        if self.journal.stopped:  # what the agent fell back on must not be played
            raise self.journal.stopped

    def _info(self) -> WatchedInfo:
        info = WatchedInfo(self.episode.info, **self._attempt)
        if "simulator" in self.episode.assists:
            info["simulator"] = partial(simulate, self.episode)
        info.update({"inherited_steps": self._inherited} if self._inherited else {})
        info.on_missing = self._note_missing
        return info

    def _note_missing(self, key: object) -> None:
        optional = [ASSIST_KEYS.get(assist) for assist in getattr(self.agent, "optional_assists", ())]
        if key not in optional and (flag := flag_for(key)):
            self.journal.note(
                "assist-missing",
                f"The agent looked for info[{key!r}], which this run does not give. To give it, add {flag}.",
            )

    def act_again(self) -> str | None:
        """The command for a step that the log has, or `None` if the agent resigns."""
        self.reset_if_new()
        try:
            return self._act()[0]
        except Resign:  # an imported log may go on where our agent would stop
            return None

    def reset_if_new(self) -> None:
        """Call the agent's `reset`, once, if the game has just started or restarted."""
        steps = self.episode.steps
        if self._reset_at < len(steps) and (not steps or steps[-1].restart is not None):
            self._reset_at = len(steps)
            with suppress(OutOfCalls), self.journal.limited(), self._calling():
                call_hook(self.agent, "reset", self.episode.observation, self._info(), self._game_name())

    def _game_name(self) -> str:
        episode = self.episode
        if episode.shown_name == episode.game or not getattr(self.agent, "needs_game_name", False):
            return episode.shown_name
        self.journal.note("game-named", "The agent was told which game is in disguise.")
        return episode.game

    def _play_stored_choice(self) -> None:
        pending = len(self.past.steps) + 1
        choices = (record for record in self.past.records if isinstance(record, Choice))
        if choice := next((choice for choice in choices if choice.step == pending), None):
            command = Thought(choice.command) if choice.thought else choice.command
            play_step(self.episode, command, self.journal.sink)

    def _restore_memory(self) -> None:
        if len(self.episode.steps) == self._inherited:  # it has played none
            return
        if has_restore(self.agent):
            self._restore()
        elif self._attempt or not self.episode.over:
            raise MemoryLost(NO_WAY_BACK)

    def _restore(self) -> None:
        steps = self.episode.steps
        seen = [self.episode.opening.text, *(step.next_observation for step in steps)]
        replies = {call.step: call.reply.text for call in self.past.calls}
        memory = [
            PastStep(observation, step.action, step.text, step.score, step.done, replies.get(step.step))
            for observation, step in zip(seen, steps, strict=False)
        ]
        with self._calling():
            call_hook(self.agent, "restore", memory)
