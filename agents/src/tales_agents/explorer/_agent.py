"""The explorer as an agent of `tales run`."""

from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

from pydantic import PositiveInt

from tales import journal
from tales.adapter import Protocol
from tales.agent import Agent, Estimate
from tales.errors import UsageError
from tales.journal import Message
from tales.store import RESTARTING
from tales_agents import _system_prompt as system_prompts
from tales_agents.explorer._memory.steps import View
from tales_agents.explorer._model.explorer import Explorer
from tales_agents.explorer._model.prompt import SYSTEM_PROMPT
from tales_agents.explorer._policies.objections import POLICIES, policies_on
from tales_models import DEFAULT_SEED, Flags, Model, Temperature, add_model_arguments

# Rough sizes in tokens, for estimates.
_PROMPT, _REPLY = 900, 90
_NEED_A_MODEL = ("api_base", "key", "option", "extra_body", "leave_out", "system_prompt")


class _Flags(Flags):
    protocol: Protocol = "standard"
    seed: int = DEFAULT_SEED
    without: frozenset[str] = frozenset()
    act_temp: Temperature = 0.0
    reply_tokens: PositiveInt = 1024
    system_prompt: system_prompts.Flag = None


class ExplorerAgent(Agent):
    """The explorer as an agent for `tales run` and `tales_benchmark.run`.

    Args:
        **flags: Those of `tales run explorer`, all optional, as in `llm="gpt-4o", without=["loops"]`.
            With no `llm` it plays by its policies alone.

    Raises:
        UsageError: A flag has a bad value, or a model's flag is given without `llm`.
    """

    replayable = True
    caveat = "The explorer was tuned on the 54 Jericho games, so expect lower scores on other games."
    optional_assists = ("admissible-commands", "inspect")
    operational = Model.operational | {"system_prompt"}

    def __init__(self, **flags: Any) -> None:
        self._flags = own = _Flags.of(flags)
        policies_on(own.without)
        self._model = Model(**{"cache": False, **flags}) if flags.get("llm") is not None else None
        if not self._model and (given := [name for name in _NEED_A_MODEL if flags.get(name)]):
            raise UsageError(f"--{given[0].replace('_', '-')} is for a model. Name one with --llm.")
        self._system_prompt = system_prompts.text_of(own.system_prompt, SYSTEM_PROMPT)
        self._game = ""
        self._command: str | None = None
        """The command whose answer has yet to be seen."""
        self.explorer: Explorer | None = None
        """That of the game in play, with its memory."""

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        """Add the model's flags and the explorer's own to `parser`."""
        add_model_arguments(parser)
        parser.set_defaults(llm=None)
        group = parser.add_argument_group("explorer", "With no --llm it plays by its policies alone.")
        add = group.add_argument
        names = ", ".join(POLICIES)
        add("--without", nargs="+", action="extend", metavar="POLICY", help=f"switch policies off: {names}")
        add("--act-temp", type=float, default=0.0, metavar="T", help="the model's temperature (default: 0)")
        add("--reply-tokens", type=int, default=1024, metavar="N", help="a reply's limit (default: 1024)")
        system_prompts.add_argument(group)

    def begin(self, opening: View, game: str = "") -> Explorer:
        """Return a new `Explorer` with this agent's model and flags.

        Args:
            opening: What the game showed at its start.
            game: The game's name, for the log.
        """
        return Explorer(
            opening,
            self._ask if self._model else None,
            seed=self._flags.seed,
            without=self._flags.without,
            system_prompt=self._system_prompt,
            name=game,
            protocol=self._flags.protocol,
        )

    def reset(self, obs: str, info: dict[str, Any], env_name: str) -> None:
        self._game = env_name
        if RESTARTING in obs:
            return
        if self.explorer and info.get("attempt"):
            self.explorer.start_attempt(_view(obs, info))
        else:
            self.explorer = None

    def act(self, obs: str, reward: int, done: bool, infos: dict[str, Any]) -> str:
        self._command = self._up_to_date(obs, infos).decide()
        return self._command

    def watch_step(self, obs: str, info: dict[str, Any], command: str) -> None:
        """Learn from a step that a branch inherits, as from one of its own."""
        self._up_to_date(obs, info)
        self._command = command

    def _up_to_date(self, obs: str, info: dict[str, Any]) -> Explorer:
        if self.explorer is None:
            self.explorer = self.begin(_view(obs, info), self._game)
            self._command = None
        self._observe(obs, info)
        return self.explorer

    def episode_over(self, obs: str, info: dict[str, Any]) -> None:
        self._observe(obs, info)

    def check_setup(self) -> None:
        if self._model:
            self._model.check_setup()

    def estimate(self, steps: int) -> Estimate | None:
        return self._model.estimate({(_PROMPT, _REPLY): steps}) if self._model else None

    @property
    def params(self) -> dict[str, Any]:
        params: dict[str, Any] = {"seed": self._flags.seed, "without": sorted(self._flags.without) or None}
        if self._model:
            params |= self._model.params | system_prompts.params(self._system_prompt)
        return params

    def _observe(self, obs: str, info: dict[str, Any]) -> None:
        if self.explorer and self._command is not None:
            self.explorer.observe(self._command, _view(obs, info))
        self._command = None

    def _ask(self, messages: Sequence[Message]) -> str:
        assert self._model
        own = self._flags
        reply = self._model.complete(messages, temperature=own.act_temp, max_tokens=own.reply_tokens)
        if reply.finish == "overflow":
            journal.note(
                "context-overflow", "A prompt did not fit the model's context, so the policies chose."
            )
        elif reply.finish == "length":
            journal.note("reply-cut", "The model ran out of tokens in a reply. Raise --reply-tokens.")
        return reply.text


def _view(obs: str, info: dict[str, Any]) -> View:
    text, restarted, opening = obs.partition(RESTARTING)
    valid = info.get("admissible_commands")
    return View(
        text=text,
        score=info["score"],
        moves=info["moves"],
        valid=None if valid is None else tuple(valid),
        inspection=info.get("inspection"),
        restart=opening if restarted else None,
        over=bool(info.get("won") or info.get("lost") or info.get("ended")),
        max_score=info.get("max_score") or 0,
    )
