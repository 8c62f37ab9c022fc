"""The plainest LLM agent, which the others extend."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from tales import journal
from tales.adapter import Protocol
from tales.agent import Agent, Estimate, PastStep, Thought
from tales.journal import Reply
from tales.rollout import SYSTEM_PROMPT, History, parse_command, split_thinking
from tales.store import RESTARTING
from tales_agents import _system_prompt as system_prompts
from tales_agents._growth import growth
from tales_models import Flags, Model, Temperature, add_model_arguments, estimate_tokens

COMMAND_TOKENS = 100
EXPLAINED_TOKENS = 1024
"""The limit with `--extract`, where a reply may explain itself before its command."""

# Rough sizes in tokens, for estimates.
_OPENING, _STEP, _COMMAND, _EXPLANATION = 300, 60, 5, 100


class _Flags(Flags):
    act_temp: Temperature = 0.0
    context_limit: int | None = None
    conversation: bool = True
    system_prompt: system_prompts.Flag = None
    extract: str | None = None
    protocol: Protocol = "standard"


class ZeroShotAgent(Agent):
    """Shows a model the episode so far, and plays its answer.

    It takes its flags as keywords, all optional: `ZeroShotAgent(llm="gpt-4o", context_limit=20)`. With
    `--attempts` its history goes on from one attempt to the next, as after a restart.
    """

    paced = True
    replayable = True
    optional_assists = ("admissible-commands",)
    operational = Model.operational | {"system_prompt"}
    default_system_prompt: ClassVar[str] = SYSTEM_PROMPT
    _ending: str | None = None
    """The last words of an attempt, which the model sees with the next opening."""

    def __init__(self, **flags: Any) -> None:
        self._flags = own = _Flags.of(flags)
        parse_command("", extract=own.extract)  # a bad form is refused before anything is paid for
        self._system_prompt = system_prompts.text_of(own.system_prompt, self.default_system_prompt)
        self._begin_history(self._system_prompt)
        self.model = Model(**{"cache": own.conversation and not own.context_limit, **flags})

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        """Add the agent's flags to a parser."""
        add_model_arguments(parser)
        group = parser.add_argument_group("prompt")
        add = group.add_argument
        add("--act-temp", type=float, default=0.0, metavar="T", help="a command's temperature (default: 0)")
        add("--context-limit", type=int, metavar="N", help="show the opening and last N steps (default: all)")
        add(
            "--conversation",
            action=BooleanOptionalAction,
            default=True,
            help="send the steps as turns (the default), or all in one message",
        )
        system_prompts.add_argument(group)
        add(
            "--extract",
            default=SUPPRESS,  # so that it is in no id unless it is given
            metavar="HOW",
            help="find the command in a longer reply: auto, tag[:NAME], json[:FIELD], line[:LABEL] or "
            "regex:PATTERN",
        )

    def _begin_history(self, system_prompt: str) -> None:
        how = self._flags.model_dump(include={"context_limit", "conversation", "protocol"})
        self.history = History(system_prompt, **how)

    def act(self, obs: str, reward: int, done: bool, infos: dict[str, Any]) -> str:
        obs = self._with_ending(obs)
        reply = self.decide(obs, infos)
        command = "" if reply.finish == "refusal" else self.read(reply.text)
        if reply.finish == "length" and not command:
            journal.note(
                "no-command",
                "The model ran out of tokens before it gave a command. If it thinks first, use the "
                "reasoning agent, with a larger budget.",
            )
        self._remember(obs, command, reply.text)
        return command

    def episode_over(self, obs: str, info: dict[str, Any]) -> Any:
        self._ending = obs

    def _with_ending(self, obs: str) -> str:
        ending, self._ending = self._ending, None
        return obs if ending is None else ending + RESTARTING + obs

    def _remember(self, obs: str, command: str, reply: str) -> None:
        # A model that is shown bare commands as its own replies soon drops the form that it was asked for.
        as_written = self._flags.extract and not isinstance(command, Thought)
        self.history.add(obs, split_thinking(reply)[1].strip() if as_written else command)

    def read(self, reply: str) -> str:
        """Find the command in a reply's text. It may be a `Thought`, and is empty if there is none."""
        return parse_command(reply, self._flags.protocol, self._flags.extract)

    def decide(self, obs: str, infos: dict[str, Any]) -> Reply:
        """The reply that holds this step's command."""
        return self._ask_for_command(obs, infos)

    def _ask_for_command(self, obs: str, infos: dict[str, Any], *aside: str, **options: Any) -> Reply:
        limit = EXPLAINED_TOKENS if self._flags.extract else COMMAND_TOKENS
        options |= {"temperature": self._flags.act_temp, "max_tokens": limit, "answer_only": True}
        return self.ask(obs, infos, *aside, **options)

    def ask(self, obs: str, infos: dict[str, Any], *aside: str, **options: Any) -> Reply:
        """Call the model with the history, dropping its oldest steps until it fits.

        `aside` is that of `History.messages`, and `options` are those of `Model.complete`.
        """
        commands = infos.get("admissible_commands")
        while True:
            messages = self.history.messages(obs, admissible_commands=commands, aside=aside)
            reply = self.model.complete(messages, must_fit=not self.history.kept, **options)
            if reply.finish != "overflow":
                return reply
            self.history.shorten()
            journal.note("context-cut", "The model's context overflowed, so the oldest steps were dropped.")

    def restore(self, steps: Sequence[PastStep]) -> None:
        """Rebuild the history from the steps of an interrupted episode, with no model call."""
        for step in steps:
            # A subclass's last call of a step need not be the one that gave the command.
            reply = step.reply if step.reply and self.read(step.reply) == step.command else step.command
            self._remember(self._with_ending(step.observation), step.command, reply)

    def check_setup(self) -> None:
        self.model.check_setup()

    def estimate(self, steps: int) -> Estimate:
        return self.model.estimate(self._episode_calls(steps))

    def estimate_attempts(self, steps: int, attempts: int) -> Estimate | None:
        return self.estimate(steps * attempts)

    def _episode_calls(self, steps: int) -> Counter[tuple[int, ...]]:
        calls: Counter[tuple[int, ...]] = Counter()
        for kept, times in growth(steps, self._flags.context_limit):
            for call in self._calls(self._prompt_tokens(kept)):
                calls[call] += times
        return calls

    def _prompt_tokens(self, kept: int) -> int:
        step = _STEP + (_EXPLANATION if self._flags.extract else 0)
        return estimate_tokens(self._system_prompt) + _OPENING + kept * step

    def _calls(self, prompt: int) -> Iterator[tuple[int, int]]:
        """The rough (prompt, reply) tokens of one step's calls."""
        yield prompt, _EXPLANATION if self._flags.extract else _COMMAND

    @property
    def params(self) -> dict[str, Any]:
        return {
            **self.model.params,
            **self._flags.model_dump(include={"act_temp", "context_limit", "conversation"}),
            **self._flags.model_dump(include={"extract"}, exclude_none=True),
            **system_prompts.params(self._system_prompt),
        }

    @property
    def param_labels(self) -> dict[str, str]:
        return system_prompts.labels(self._flags.system_prompt)
