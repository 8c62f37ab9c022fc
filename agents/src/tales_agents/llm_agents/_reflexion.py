"""Reflexion (Shinn et al., 2023): after an attempt the model writes itself advice for the next."""

from argparse import ArgumentParser
from collections import Counter, deque
from typing import Any

from pydantic import PositiveInt

from tales import journal
from tales.agent import Estimate
from tales.rollout import split_thinking
from tales.scoring import out_of
from tales_agents._growth import growth
from tales_agents.llm_agents._zero_shot import ZeroShotAgent
from tales_models import Flags

REFLECT = (
    "[This attempt is over, with a score of {score}. You will play the same game again from its opening, and "
    "all that you will have of this attempt is the note that you write now. Give no command. In a few "
    "sentences, say which commands gained points, what went wrong or wasted steps, and what you will do "
    "differently.]\n"
)
NOTES = "You have played this game before, and wrote these notes for yourself."
_NOTE_TOKENS = 150
"""A reflection's rough size, for estimates."""


class _Flags(Flags):
    reflections: PositiveInt = 3
    reflection_tokens: PositiveInt = 512


class ReflexionAgent(ZeroShotAgent):
    """`zero-shot`, which begins each attempt with no history, but with its latest reflections in the prompt.

    It reflects after every attempt that is not a full win. In a run without `--attempts` it never does.
    """

    paced = True

    def __init__(self, **flags: Any) -> None:
        super().__init__(**flags)
        self._own = _Flags.of(flags)
        self._notes: deque[str] = deque(maxlen=self._own.reflections)

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument_group("reflection").add_argument
        add("--reflections", type=int, default=3, metavar="N", help="show the last N of them (default: 3)")
        add("--reflection-tokens", type=int, default=512, metavar="N", help="the most in one (default: 512)")

    def episode_over(self, obs: str, info: dict[str, Any]) -> str | None:
        if "attempt" not in info:
            return None
        solved = info["won"] and info["score"] >= info["max_score"]
        reflection = None if solved else self._reflect(obs, info)
        if reflection:
            self._notes.append(f"After attempt {info['attempt'] + 1}: {reflection}")
        parts = [self._system_prompt, *([NOTES, *self._notes] if self._notes else [])]
        self._begin_history("\n\n".join(filter(None, parts)))
        return reflection

    def _reflect(self, obs: str, info: dict[str, Any]) -> str:
        question = REFLECT.format(score=out_of(info["score"], info["max_score"]))
        limits = {"temperature": self._flags.act_temp, "max_tokens": self._own.reflection_tokens}
        reply = self.ask(obs, {}, question, answer_only=True, **limits)
        reflection = "" if reply.finish == "refusal" else split_thinking(reply.text)[1].strip()
        if not reflection:
            journal.note(
                "no-reflection",
                "The model gave no reflection, so the agent learned nothing from the attempt. If the model "
                "thinks first, raise --reflection-tokens.",
            )
        return reflection

    def estimate_attempts(self, steps: int, attempts: int) -> Estimate:
        one, note = self._episode_calls(steps), min(_NOTE_TOKENS, self._own.reflection_tokens)
        one[self._prompt_tokens(min(steps, self._flags.context_limit or steps)), note] += 1
        calls: Counter[tuple[int, ...]] = Counter()
        for notes, alike in growth(attempts, self._own.reflections, parts=10):
            for (prompt, reply), times in one.items():
                calls[prompt + notes * note, reply] += alike * times
        return self.model.estimate(calls)

    @property
    def params(self) -> dict[str, Any]:
        return super().params | self._own.model_dump()
