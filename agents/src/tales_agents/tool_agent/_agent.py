"""The agent's loop: ask the model, carry out its calls, and hand each `play` to the game."""

from argparse import ArgumentParser
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import Field

from tales import journal
from tales.agent import Agent, Estimate, Resign
from tales.journal import Message, Reply, ToolCall
from tales.mapping import GameMap
from tales.store import RESTARTING
from tales_agents import _system_prompt as system_prompts
from tales_agents._effort import Effort, add_effort_argument, thinking_tokens
from tales_agents._growth import growth
from tales_agents.tool_agent import _prompts as prompts
from tales_agents.tool_agent._history import KEPT_STEPS, History
from tales_agents.tool_agent._tools import carry_out, tool, tools_of
from tales_models import Flags, Model, Temperature, add_model_arguments, estimate_tokens

_COMPACT_AT = 50_000

# Rough sizes in tokens, for estimates.
_OPENING, _RESULT, _CALL, _SUMMARY = 300, 80, 30, 800


class _Flags(Flags):
    compact_at: int = Field(_COMPACT_AT, ge=1000)
    act_temp: Temperature | None = None
    reasoning_effort: Effort = "medium"
    system_prompt: system_prompts.Flag = None


class ToolAgent(Agent):
    """Gives a model the tools `play`, `note` and `map`, and has it summarise its history when that is long.

    It takes its flags as keywords, all optional: `ToolAgent(llm="gpt-5", compact_at=9000)`. A subclass adds
    a tool with `@tool`, and takes one away by setting it to `None`. With `--attempts` the history, the notes
    and the map go on from one attempt to the next.
    """

    paced = True
    replayable = True
    max_calls = 10_000
    optional_assists = ("admissible-commands",)
    operational = Model.operational | {"system_prompt"}
    default_system_prompt: ClassVar[str] = prompts.SYSTEM
    max_idle_replies: ClassVar[int] = 30
    """After this many replies in a row that play nothing, the episode ends with its score so far."""

    def __init__(self, **flags: Any) -> None:
        self._flags = own = _Flags.of(flags)
        self._system_prompt = system_prompts.text_of(own.system_prompt, self.default_system_prompt)
        self._tools = tools_of(type(self))
        self._schemas = [each.schema for each in self._tools.values()]
        self._history = History(self._system_prompt, own.compact_at)
        self._waiting: deque[ToolCall] = deque()
        """The last reply's calls that have no result yet."""
        self._playing: tuple[ToolCall | None, str] | None = None
        """The call that the game is to answer, and its command. An inherited step has no call."""
        self._score: int | None = None
        self.model = Model(**flags)
        self.game_map = GameMap()
        """The map, drawn from the game's text alone."""

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        """Add the agent's flags to a parser."""
        add_model_arguments(parser)
        group = parser.add_argument_group("prompt")
        group.add_argument(
            "--compact-at",
            type=int,
            default=_COMPACT_AT,
            metavar="TOKENS",
            help="have the history summarised when it is this long (default: %(default)s)",
        )
        group.add_argument("--act-temp", type=float, metavar="T", help="temperature (default: the model's)")
        add_effort_argument(group)
        system_prompts.add_argument(group)

    @tool
    def play(self, command: str) -> str:
        """Send the game one command, and get its answer. This uses up a step.

        Args:
            command: One short command, such as: take lamp
        """
        return command.strip()  # `act` plays it, and the game's answer is the result

    @tool
    def note(self, text: str, replace: int = 0) -> str:
        """Write a note to yourself. Notes outlast summaries of your history, and restarts of the game.

        Args:
            text: What to remember. If it is empty, the note to replace is deleted.
            replace: The number of a note to replace, or 0 for a new one.
        """
        notes, text = self._history.notes, text.strip()
        if replace and replace not in notes:
            raise ValueError(f"There is no note {replace}. To write a new one, leave out `replace`.")
        if not text:
            if not replace:
                raise ValueError("The note is empty.")
            del notes[replace]
            return f"Deleted note {replace}."
        growth = len(text) - len(notes.get(replace, ""))
        if growth > max(room := self._history.limit - sum(map(len, notes.values())), 0):
            raise ValueError(
                f"Your notes have room for {max(room, 0)} more characters. Shorten or delete some."
            )
        notes[number := replace or max(notes, default=0) + 1] = text
        return f"Saved as note {number}."

    @tool
    def map(self) -> str:
        """List the rooms that you have seen, and their exits. It is read from the game's text, so may err."""
        return self.game_map.render()

    def act(self, obs: str, reward: int, done: bool, infos: dict[str, Any]) -> str:
        self._observe(obs, done, infos)
        if done:  # the commands were meant for the game that has ended
            self._answer_rest(prompts.GAME_ENDED)
        replies = 0
        while (command := self._next_command()) is None:
            if (replies := replies + 1) > self.max_idle_replies:
                journal.note(
                    "never-played",
                    f"The model played nothing in {self.max_idle_replies} replies in a row, so the episode "
                    "ended. Check that the model and its server can call tools.",
                )
                raise Resign
            self._ask()
        return command

    def watch_step(self, obs: str, info: dict[str, Any], command: str) -> None:
        """Tell the model of an inherited step in text, as a provider may refuse a made-up call."""
        self._observe(obs, RESTARTING in obs, info)
        self._playing = None, command

    def episode_over(self, obs: str, info: dict[str, Any]) -> Any:
        if self._playing:
            self._observe(obs, info["won"] or info["lost"] or "ended" in info or RESTARTING in obs, info)
        self._answer_rest(prompts.NO_STEPS)
        self._score = None

    def _observe(self, obs: str, ended: bool, infos: dict[str, Any]) -> None:
        """Take in an opening, or the game's answer to a call of `play`."""
        history, lines = self._history, [obs.strip()]
        if (score := infos.get("score")) != self._score:
            self._score = score
            lines.append(f"[Score: {score}]")  # its maximum would give away a disguised game
        if commands := infos.get("admissible_commands"):
            lines.append("\n".join(["Admissible commands:", *commands]))
        text = "\n\n".join(filter(None, lines))
        if self._playing is None:
            self.game_map.start(obs)
            history.steps.append(f"{prompts.NEW_ATTEMPT}\n\n{text}" if history.steps else text)
            history.say(history.steps[-1])
            return
        (call, command), self._playing = self._playing, None
        if ended:
            self.game_map.start(obs.partition(RESTARTING)[2])
        else:
            self.game_map.record(command, obs)
        history.steps.append(f"> {command}\n{text}")
        if call:
            history.add_result(call, text or "(The game says nothing.)")
        else:
            history.say(history.steps[-1])

    def _next_command(self) -> str | None:
        """Carry out the waiting calls, as far as the first that is a move."""
        while self._waiting:
            result, is_move = self._carry_out(call := self._waiting.popleft())
            if is_move:
                self._playing = call, result
                return result
            self._history.add_result(call, result)
        return None

    def _answer_rest(self, why_not_played: str) -> None:
        while self._waiting:
            call = self._waiting.popleft()
            self._history.add_result(call, self._without_playing(call, why_not_played))

    def _without_playing(self, call: ToolCall, why: str = prompts.SUMMARY_FIRST) -> str:
        return why if call.name == "play" else self._carry_out(call)[0]

    def _carry_out(self, call: ToolCall) -> tuple[str, bool]:
        try:
            return carry_out(self, self._tools, call), call.name == "play"
        except ValueError as error:
            return f"Error: {error}", False

    def _ask(self) -> None:
        history = self._history
        if history.full and len(history.messages) > 2:
            history.compact(self._complete, self._without_playing, overflowed=False)
        while (reply := self._complete(history.messages, must_fit=history.shortest)).finish == "overflow":
            history.compact(self._complete, self._without_playing, overflowed=True)
        history.add_reply(reply)
        self._waiting += reply.tool_calls
        if not reply.tool_calls:
            history.say(prompts.CUT_SHORT if reply.finish == "length" else prompts.NO_CALL)

    def _complete(self, messages: Sequence[Message], **options: Any) -> Reply:
        own = {"temperature": self._flags.act_temp, "reasoning": self._flags.reasoning_effort}
        return self.model.complete(messages, **{"tools": self._schemas, **own, **options})

    def check_setup(self) -> None:
        self.model.check_setup()

    def estimate(self, steps: int) -> Estimate:
        return self.model.estimate(self._calls(steps))

    def estimate_attempts(self, steps: int, attempts: int) -> Estimate:
        return self.estimate(steps * attempts)

    def _calls(self, steps: int) -> Counter[tuple[int, ...]]:
        """Rough (prompt, reply, cached) tokens of each call, if each plays a step and keeps its thinking."""
        thinking = thinking_tokens(self._flags.reasoning_effort)
        start = estimate_tokens(self._system_prompt, str(self._schemas)) + _OPENING
        afresh, step = start + _SUMMARY + KEPT_STEPS * _RESULT, thinking + _CALL + _RESULT
        calls: Counter[tuple[int, ...]] = Counter()
        while steps:  # the steps up to a summary, with all the later stretches that are the same
            sizes = range(start, max(self._flags.compact_at, afresh * 3 // 2), step)[:steps]
            alike = max((steps - 1) // len(sizes), 1) if start == afresh else 1
            calls[start, thinking + _CALL, 0] += alike
            for place, times in growth(len(sizes) - 1):
                calls[sizes[place + 1], thinking + _CALL, sizes[place]] += alike * times
            if steps := steps - alike * len(sizes):
                calls[sizes[-1] + step, thinking + _SUMMARY, sizes[-1]] += alike
            start = afresh
        return calls

    @property
    def params(self) -> dict[str, Any]:
        own = self._flags.model_dump(exclude={"system_prompt"})
        return {**self.model.params, **own, **system_prompts.params(self._system_prompt)}

    @property
    def param_labels(self) -> dict[str, str]:
        return system_prompts.labels(self._flags.system_prompt)
