"""The agents that think before they act."""

from argparse import SUPPRESS, ArgumentParser
from collections.abc import Iterator
from typing import Any

from pydantic import PositiveInt

from tales.journal import Reply
from tales.rollout import split_thinking
from tales_agents._effort import THOUGHT, Effort, add_effort_argument, thinking_tokens
from tales_agents.llm_agents._zero_shot import ZeroShotAgent
from tales_models import Flags, Temperature

REACT_SYSTEM_PROMPT = (
    "You are the player of a text adventure. Score as many points as you can, and win if you can.\n"
    "Each move has two parts. First you are asked to think: take stock, and plan your next goals. Then you "
    "are asked for a command: write one short command alone, on one line, such as: open door\n"
    "If you are at a loss, the command help may list what the game understands."
)
THINK = "[Think it over: where do you stand, and what is the best next move?]\n"
ACT = "[Now write that move as one command, and nothing else.]\n> "
OUT_OF_TIME = "[Your time to think is up. Write one command, and nothing else.]\n> "

_RECALLED = 16_000
"""The most characters of unfinished thinking to send back: it may have filled the context."""


class _ReactFlags(Flags):
    cot_temp: Temperature = 0.0
    cot_max_tokens: PositiveInt = 1024


class ReactAgent(ZeroShotAgent):
    """Makes one call to think and one to act. Only the command stays in the history."""

    paced = True
    default_system_prompt = REACT_SYSTEM_PROMPT

    def __init__(self, **flags: Any) -> None:
        super().__init__(**flags)
        self._cot = _ReactFlags.of(flags)

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument_group("thinking").add_argument
        add("--cot-temp", type=float, default=0.0, metavar="T", help="a thought's temperature (default: 0)")
        add("--cot-max-tokens", type=int, default=1024, metavar="N", help="its most tokens (default: 1024)")

    def decide(self, obs: str, infos: dict[str, Any]) -> Reply:
        thought = self.ask(
            obs, infos, THINK, temperature=self._cot.cot_temp, max_tokens=self._cot.cot_max_tokens
        )
        said = thought.text.strip() or (thought.thinking or "").strip()
        return self._ask_for_command(obs, infos, THINK, f"{said}\n", ACT)

    def _calls(self, prompt: int) -> Iterator[tuple[int, int]]:
        thought = min(THOUGHT, self._cot.cot_max_tokens)
        yield prompt, thought
        yield from super()._calls(prompt + thought)

    @property
    def params(self) -> dict[str, Any]:
        return super().params | self._cot.model_dump()


class _ReasoningFlags(Flags):
    cot_temp: Temperature = 0.0
    reasoning_effort: Effort = "medium"


class ReasoningAgent(ZeroShotAgent):
    """For models that think natively. Their thinking is stored, and is neither played nor remembered."""

    paced = True

    def __init__(self, **flags: Any) -> None:
        super().__init__(**flags)
        self._cot = _ReasoningFlags.of({"reasoning_effort": flags.get("cot_max_tokens"), **flags})

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        group = parser.add_argument_group("thinking")
        group.add_argument(
            "--cot-temp", type=float, default=0.0, metavar="T", help="its temperature (default: 0)"
        )
        add_effort_argument(either := group.add_mutually_exclusive_group())
        either.add_argument(
            "--cot-max-tokens",
            dest="reasoning_effort",
            type=int,
            default=SUPPRESS,
            metavar="N",
            help="the same as --reasoning-effort N",
        )

    def decide(self, obs: str, infos: dict[str, Any]) -> Reply:
        reply = self.ask(obs, infos, temperature=self._cot.cot_temp, reasoning=self._cot.reasoning_effort)
        tagged, text = split_thinking(reply.text)  # an imported reply still has its tags
        thinking = reply.thinking or tagged
        if reply.finish == "refusal" or (reply.finish == "stop" and (text.strip() or not thinking)):
            return reply.model_copy(update={"text": text})

        so_far = (thinking or text).strip()[-_RECALLED:]
        aside = ("", f"{so_far}\n", OUT_OF_TIME) if so_far else (OUT_OF_TIME,)
        reply = self._ask_for_command(obs, infos, *aside, reasoning=False)
        # Cut short with no tag in sight, it is more thinking: the template opened it.
        still_thinking = reply.finish == "length" and reply.thinking is None
        return reply.model_copy(update={"text": ""}) if still_thinking else reply

    def _calls(self, prompt: int) -> Iterator[tuple[int, int]]:
        yield prompt, thinking_tokens(self._cot.reasoning_effort)

    @property
    def params(self) -> dict[str, Any]:
        return super().params | self._cot.model_dump()
