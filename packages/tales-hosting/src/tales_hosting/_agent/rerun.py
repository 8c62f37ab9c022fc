"""Run an agent again on a log's stored replies, to see that it did what the log says."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import zip_longest
from typing import Any

from pydantic import JsonValue

from tales._game.steps import End, Step
from tales._run.episodes import EpisodeLog, Sink
from tales._run.messages import storable_json
from tales._run.migrations import as_asked_then
from tales._run.records import Message, Reply
from tales.agent import Thought
from tales.episode import Episode
from tales.errors import EngineError
from tales_hosting._agent.journal import Journal, same_message, same_request
from tales_hosting._agent.play import Player
from tales_hosting._replay import Difference


class Rerun:
    """Runs an agent again on a log's stored replies. Nothing is sent and nothing is stored.

    Give its `check` to `replay` as `before`, then read `problem`.

    Args:
        build: Makes the agent.
        log: The stored episode.
        episode: The episode that `replay` is given.
        model_seed: The seed that the calls must have been sent with, if any.
        learning: Whether the episode is one of several attempts. `build` must then give the same agent for
            each of them, in order, and `check_end` must follow each replay.
        max_calls: The run's limit on an episode's model calls.
    """

    def __init__(
        self,
        build: Callable[[], Any],
        log: EpisodeLog,
        episode: Episode,
        model_seed: int | None,
        learning: bool = False,
        max_calls: int | None = None,
    ) -> None:
        self._journal = _StoredReplies(log, model_seed, max_calls)
        self._episode = episode
        self._player = cache(partial(Player, build, episode, log, self._journal, learning))
        self.problem: str | None = None
        """The first thing in the log that the agent does not do."""

    def check(self, stored: Step) -> None:
        """Let the agent choose the coming step, and compare its calls and its command with the log's.

        Args:
            stored: That step, as the log has it.

        Raises:
            EngineError: The engine failed.
        """
        self._try(stored.step, partial(self._compare_step, stored))

    def check_end(self, stored: End) -> None:
        """Let the agent end a finished attempt, and compare its calls and its reflection with the log's.

        Args:
            stored: The log's last record.

        Raises:
            EngineError: The engine failed.
        """
        step = len(self._episode.steps) + 1
        self._try(step, partial(self._compare_end, step, stored))

    def _compare_step(self, stored: Step) -> None:
        if self._player().is_inherited(stored):
            self._player().watch(stored)
            return
        command = self._player().act_again()
        self._journal.require_all_used()
        if command != stored.command:
            raise _Differs(Difference(stored.step, "command", stored.command, command, "the agent"))
        if (thinks := isinstance(command, Thought)) != (stored.skipped == "thought"):
            kinds = ("command", "thought") if thinks else ("thought", "command")
            raise _Differs(Difference(stored.step, "kind of step", *kinds, "the agent"))

    def _compare_end(self, step: int, stored: End) -> None:
        player = self._player()
        player.reset_if_new()
        if not self._episode.over and (command := player.act_again()) is not None:
            raise _Differs(Difference(step, "command", None, command, "the agent"))
        reflection = player.reflect()
        self._journal.require_all_used()
        if reflection != stored.reflection:
            raise _Differs(Difference(step, "reflection", stored.reflection, reflection, "the agent"))

    def _try(self, step: int, compare: Callable[[], None]) -> None:
        if self.problem:
            return
        try:
            compare()
        except _Differs as difference:
            self.problem = str(difference)
        except EngineError:
            raise
        except Exception as error:  # the settings and the replies may be anything
            self.problem = f"at step {step}, the agent fails ({type(error).__name__}: {error})"


class _Differs(Exception):
    pass


class _StoredReplies(Journal):
    """Answers only the stored requests, in their order."""

    def __init__(self, log: EpisodeLog, seed: int | None, max_calls: int | None) -> None:
        super().__init__(EpisodeLog(log.header), Sink(), max_calls)
        self._call_steps = [call.step for call in log.calls]
        self._requests, self._seed = log.requests(), seed
        self._next = next(self._requests, None)

    def recall(self, messages: list[Message], options: Mapping[str, JsonValue]) -> Reply:
        step = self._step
        if self._next is None or self._next[0].step != step:
            raise _Differs(f"at step {step}, the agent calls its model, and the log has no such call")
        call, sent, sent_options = self._next
        messages = as_asked_then(self._past.header.format, sent, messages)
        pairs = zip_longest(sent, messages, fillvalue=Message("", ""))
        for stored, made in () if same_request(sent, messages) else pairs:
            if not same_message(stored, made):
                differing = (pair for pair in zip(stored, made, strict=True) if pair[0] != pair[1])
                pair = next(differing, (repr(stored), repr(made)))
                raise _Differs(Difference(step, "request", *pair, "the agent"))
        if "tools" in options and (tools := storable_json(options["tools"])) != sent_options.get("tools"):
            raise _Differs(Difference(step, "tools", str(sent_options.get("tools")), str(tools), "the agent"))
        if self._seed is not None and sent_options.get("seed", self._seed) != self._seed:
            raise _Differs(Difference(step, "model seed", sent_options["seed"], self._seed, "the agent"))
        self._next = next(self._requests, None)
        return call.reply

    def require_all_used(self) -> None:
        if self._next and self._next[0].step <= self._step:
            raise _Differs(f"at step {self._step}, the log has a model call that the agent does not make")
